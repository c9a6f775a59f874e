"""A figure says what it is of, or is not given."""

import json
import math
from pathlib import Path

import numpy as np
import pytest

import nac_control
from nac_control.cli import main
from nac_control.storage.run_folder import RunFolder
from nac_control.training.train import Training

gym_robots, onnx = pytest.importorskip("gym_robots"), pytest.importorskip("onnx")


def printed(capsys, *words):
    assert main([*words, "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_a_policy_from_a_bag_is_scored_in_the_simulator_only_on_request_and_with_a_label(capsys):
    nac_control.train("cartpole", episodes=3, episode_steps=100, seed=1, record=True, out="run")
    nac_control.fit("run", out="fitted", episode_steps=100)
    nac_control.train(policy="fitted", episodes=1, out="resumed")
    nac_control.train(policy="fitted", episodes=1, learn=False, out="frozen")
    nac_control.train("cartpole", bags="run", episodes=1, episode_steps=100, out="started")
    assert printed(capsys, "eval", "run")["scored_in"] == "the built-in simulator"
    for name in ("fitted", "resumed", "frozen", "started"):
        assert main(["eval", name]) == 2
        assert "learned from a bag" in capsys.readouterr().err
        assert (
            "not the robot that it learned from" in printed(capsys, "eval", name, "--sim=true")["scored_in"]
        )


def test_a_rigs_config_does_not_make_a_run_in_the_simulator_one_on_hardware():
    nac_control.train(config=Path(__file__).parents[1] / "config/ros2_control.yaml", episodes=1, out="run")
    assert nac_control.evaluate("run", episodes=1).scored_in == "the built-in simulator"


def exported(run):
    assert main(["export", run, "--out", "policy.h"]) == main(["export", run, "--out", "policy.onnx"]) == 0
    return Path("policy.h").read_text(), {
        each.key: each.value for each in onnx.load("policy.onnx").metadata_props
    }


@pytest.mark.parametrize(("name", "rate"), [("Pendulum-v1", 20.0), ("CartPole-v1", 50.0)])
def test_an_environment_gives_its_own_rate(name, rate, capsys):
    (episode,) = nac_control.train(f"gym:{name}", episodes=1, seed=0, out="run").episodes
    assert episode.seconds == pytest.approx(episode.steps / rate)
    assert printed(capsys, "inspect", "run")["checkpoint"]["control_rate"] == rate
    header, metadata = exported("run")
    assert f"#define POLICY_CONTROL_RATE {rate}\n" in header
    assert metadata["control_rate"] == str(rate)


def test_an_environment_that_gives_no_rate_is_given_none(capsys):
    nac_control.train(gym_robots.Motor(), episodes=1, episode_steps=10, out="run")
    assert math.isnan(RunFolder("run").read_episodes()[0].seconds)
    assert printed(capsys, "inspect", "run")["seconds"] is None
    header, metadata = exported("run")
    assert "CONTROL_RATE" not in header and "control_rate" not in metadata


@pytest.mark.parametrize("task", ["gym:Pendulum-v1", "gym:MountainCar-v0", "swingup", "acrobot"])
def test_to_last_is_not_to_balance_where_nothing_is_balanced(task, capsys):
    figures = printed(capsys, "train", "--task", task, "--episodes=2", "--episode_steps=10", "--out=run")
    assert (figures["falls"], figures["first_balanced"]) == (0, None)
    assert printed(capsys, "inspect", "run")["first_balanced"] is None


@pytest.mark.parametrize(
    "given",
    [
        {"task": "cartpole"},
        {"task": "cartpole", "discrete": True},
        {"task": "cartpole", "stages": "[{until_episodes: 1}, {}]"},
        {"task": "gym:InvertedPendulum-v5"},
        {"task": "pendulum", "algorithm": "fac", "discrete": False},
    ],
    ids=str,
)
def test_exploration_fades_while_a_balance_lasts(given):
    training = Training({**given, "seed": 1, "episode_steps": 1000, "stop_when_balanced": 7})
    policies = []
    training.trainer.on_episode.append(lambda _: policies.append(training.trainer.agent.policy()))
    training.run()
    policy, last = policies[-2], training.trainer.memory.batch(1000)
    explored = last.actions - policy.actions(last.observations)
    near_ties = 0.04 * (policy.spaces.choices is not None)
    assert np.sqrt(np.mean(explored**2)) < (0.01 + near_ties) * policy.spaces.high


def test_a_fall_brings_exploration_back():
    nac_control.train("cartpole", seed=1, stop_when_balanced=4, out="balanced")
    given = {"policy": "balanced", "plant": {"half_length": 1.0, "pole_mass": 0.2, "cart_mass": 3.0}}
    result = nac_control.train(**given, stop_when_balanced=1, episodes=15)
    assert result.episodes[0].failed and result.first_balanced


@pytest.mark.parametrize(
    ("given", "named"),
    [
        ({"action_noise": 0.01}, "action_noise has no effect: knac does not read it"),
        ({"algorithm": "fac", "actor_step": 0.5}, "actor_step has no effect"),
        ({"algorithm": "nfac", "first_discount": 0.5}, "first_discount has no effect"),
        ({"task": "gym:Pendulum-v1", "max_force": 0.5}, "max_force has no effect"),
        ({"task": "gym:Pendulum-v1", "plant.pole_mass": 3}, "plant.pole_mass has no effect"),
    ],
)
def test_a_setting_that_has_no_effect_is_named(given, named, caplog):
    nac_control.train(**given, steps=1)
    (message,) = caplog.messages
    assert named in message


def test_a_saved_config_has_no_setting_named(caplog):
    nac_control.train("acrobot", steps=1, out="run")
    nac_control.train(config="run/config.yaml")
    assert not caplog.messages


def test_without_rehearsal_the_stored_steps_are_read_a_bounded_number_of_times():
    training, sizes = (
        Training(
            {"task": "cartpole", "algorithm": "td-nac", "episode_steps": 20, "episodes": 3000, "seed": 0}
        ),
        [],
    )
    training.trainer.request_fit = lambda: (
        sizes.append(len(training.trainer.memory)),
        training.trainer.fit(),
    )
    steps = training.run().steps
    assert 0 < sum(sizes) < 100 * steps
