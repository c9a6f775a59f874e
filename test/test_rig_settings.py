"""On real nodes: what a rig's file must say, and that it says the same however it is given."""

import re
from pathlib import Path

import pytest
from rcl_interfaces.srv import GetParameters
from standin.rig import HERE, Rig

import nac_control
from nac_control.errors import InputError
from nac_control.ros.graph import describe
from nac_control.storage.checkpoint import read_checkpoint
from nac_control.training.configure import resolve

pytestmark = pytest.mark.ros

LAB = (HERE / "lab.yaml").read_text()


def section(node, lines):
    return f"{node}:\n  ros__parameters:\n    {lines}\n"


def without(pattern):
    return re.sub(pattern, "", LAB)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (without(r" +(task|max_force):.*\n"), "you must state max_force"),
        (without(", limit: 1.0"), "you must state cart.limit"),
        (LAB.replace("limit: 0.5", "limit: 30"), "if that is in degrees, set it to 0.524"),
        (without(r" +max_force:.*\n") + section("nac_gaurd", "max_force: 3"), "did you mean nac_guard?"),
        (LAB + section("nac_guard", "max_force: 2"), "max_force is both 10.0 and 2.0"),
        (LAB.replace("task: cartpole", "task: gym:Pendulum-v1"), "only in process"),
    ],
    ids=["no force limit", "no cart limit", "degrees", "misspelt node", "two limits", "gym"],
)
def test_an_unsafe_file_is_refused_by_every_way_in(ros, text, cause):
    Path("rig.yaml").write_text(text)
    ways = [ros.nac(command, config="rig.yaml", sim=False) for command in ("run", "check")]
    ways += [
        ros.executable(node, "--params-file", "rig.yaml", "-p", "sim:=false")
        for node in ("nac_guard", "nac_learner")
    ]
    for way in ways:
        assert way.finish() == 2
        (message,) = way.output.splitlines()
        assert cause in message


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"pole.offset": 180}, "if that is in degrees, set it to 3.141593"),
        ({"cart.limit": 400}, "give it in metres"),
        ({"cart.joint": ""}, "cannot be kept without cart.joint"),
        ({"namespace": "/"}, "namespace must be a ROS name"),
    ],
)
def test_other_slips_are_refused(given, cause):
    with pytest.raises(InputError, match=cause):
        describe({"config": HERE / "lab.yaml", "sim": False, **given})


def test_neither_a_checkpoint_nor_a_simulations_config_gives_a_rig_its_limits_or_arms_it():
    nac_control.train("cartpole", episodes=1, arm=True, out="run")
    for given in ({"policy": "run"}, {"config": "run/config.yaml"}):
        with pytest.raises(InputError, match=r"you must state max_force .* and cart.limit"):
            describe({**given, "sim": False})
        assert not describe(
            {**given, "sim": False, "max_force": 10, "cart.limit": ".inf"}
        ).settings.starts_armed


def test_an_older_rigs_saved_config_counts_only_where_it_differs_from_the_task():
    nac_control.train("pendulum", episodes=1, cart={"limit": 0.4}, out="run")
    saved = Path("run/config.yaml").read_text()
    Path("old.yaml").write_text(
        saved.replace("    namespace: nac\n", "").replace(" sim: true", " sim: false")
    )
    with pytest.raises(InputError, match=r"you must state max_force \([^)]*\), in"):
        describe({"config": "old.yaml"})


def test_one_file_may_describe_two_robots():
    Path("two.yaml").write_text(
        section("/left/**", "max_force: 2") + section("/right/nac_guard", "max_force: 3")
    )
    assert [resolve({"config": "two.yaml", "namespace": name}).max_force for name in ("left", "right")] == [
        2,
        3,
    ]
    with pytest.raises(InputError, match="the namespace is middle"):
        resolve({"config": "two.yaml", "namespace": "middle"})


def test_a_limit_under_a_nodes_name_holds_for_nodes_started_one_by_one(ros):
    rig = Rig(ros)
    rig.event("hold")
    limits = section("nac_guard", "max_force: 2.0") + section("nac_learner", "max_force: 2.0")
    Path("rig.yaml").write_text(without(r" +max_force:.*\n") + limits)
    for node in ("nac_guard", "nac_learner"):
        learner = ros.executable(node, "--params-file", "rig.yaml", "-p", "arm:=true")
    learner.until(lambda: len(rig.moves()) > 50)
    assert max(abs(force) for _, force in rig.forces()) <= 2.0
    (limit,) = ros.call("/nac/nac_guard/get_parameters", GetParameters, names=["max_force"]).values
    assert limit.double_value == 2.0


def test_a_learner_whose_settings_are_not_the_guards_is_told_so(ros):
    rig = Rig(ros)
    arguments = "--params-file", rig.config, "-p", "arm:=true", "-r", "__ns:=/left"
    ros.executable("nac_guard", *arguments)
    learner = ros.executable("nac_learner", *arguments, "-p", "max_force:=20")
    learner.says("max_force is 10.0 for the guard and 20.0 for the learner")
    assert rig.moves() == []


def test_wrong_velocities_are_named_and_what_is_learned_on_a_rig_is_not_scored_in_the_simulator(ros):
    rig = Rig(ros, "lab", "--velocity-scale=-1")
    check = ros.nac("check", config=rig.config, seconds=2)
    assert check.finish() == 1
    assert "pivot_joint: its velocity has the wrong sign" in check.output
    run = rig.start(out="run", seed=0, episode_steps=50, action_noise=0.01)
    run.says("action_noise has no effect")
    run.says("pivot_joint: its velocity has the wrong sign, so it is estimated from the positions")
    run.says("episode 2:")
    run.terminate()
    assert run.finish() == 0
    angle, rate, _, _, next_angle = read_checkpoint("run").memory["rows"][-10:, 6:11].T
    assert (next_angle - angle) @ rate > 0
    scored = ros.nac("eval", "run")
    assert scored.finish() == 2
    assert "learned from hardware" in scored.output


def test_a_task_with_two_actions_is_refused(ros):
    Path("two.py").write_text(
        "import dataclasses, numpy, nac_control\n"
        "class Two(nac_control.Task):\n"
        "    def __init__(self, settings):\n"
        "        super().__init__(settings)\n"
        "        two = dict(action_names=('a', 'b'), low=-numpy.ones(2), high=numpy.ones(2))\n"
        "        self.spaces = dataclasses.replace(self.spaces, **two)\n"
        "    def reward(self, observation, action): return 0.0\n"
    )
    for command in ("run", "train"):
        refused = ros.nac(command, task="two:Two", episodes=1)
        assert refused.finish() == 2
        assert "has 2 actions" in refused.output
