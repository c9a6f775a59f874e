"""From bags to a policy that works, or to a plain statement that it will not."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from recordings import SESSIONS, drive, float_array, random_pendulum, try_policy, write_bag
from shared_data import shared_folder

import nac_control
from nac_control.cli import main
from nac_control.errors import InputError
from nac_control.policies.policy import Layer, Policy
from nac_control.storage.checkpoint import read_checkpoint
from nac_control.training.estimate import Trials
from nac_control.training.offline import hold_out

LAB = SESSIONS["lab"]


@pytest.fixture(scope="module")
def lab_bag(tmp_path_factory):
    return write_bag(tmp_path_factory.mktemp("lab") / "bag", drive(LAB, 60, seed=0)[0])


@pytest.fixture(scope="module")
def lab_fit(lab_bag):
    return nac_control.fit([lab_bag], seed=0, **LAB.settings())


@pytest.fixture(scope="module")
def random_bag(tmp_path_factory):
    return write_bag(tmp_path_factory.mktemp("random") / "bag", random_pendulum(30, seed=0))


def test_a_poor_controllers_bag_gives_a_policy_that_balances_the_rig(lab_fit):
    assert try_policy(lab_fit.policy, LAB, seed=1)[0] == 30
    assert lab_fit.estimate.lasted == 1 and lab_fit.warnings == []
    assert lab_fit.fitted + lab_fit.held_out == len(lab_fit.bags[0].batch)


def test_the_estimate_orders_policies_as_the_rig_does(lab_fit):
    batch = lab_fit.bags[0].batch
    in_model = Trials(batch, batch, lab_fit.settings, lab_fit.policy.spaces)
    backwards, drifting, balancing = [0, 0, -30, -6], [-0.5, -0.5, 30, 6], [1, 2, 30, 6]
    policies = [
        Policy(lab_fit.policy.spaces, [Layer(np.array(gains)[:, None], np.zeros(1))])
        for gains in (backwards, drifting, balancing)
    ]
    truth = [try_policy(policy, LAB, seed=1)[0] for policy in policies]
    estimates = [in_model.estimate(policy).mean_seconds for policy in policies]
    for seconds in (truth, estimates):
        assert seconds[0] < 1.5 < seconds[1] < 10 and seconds[2] == 30


def test_whole_episodes_are_held_out(lab_fit):
    batch = lab_fit.bags[0].batch
    held = hold_out(batch, np.random.default_rng(0))
    assert 0.2 <= held.mean() < 0.3
    assert batch.first[1:][np.diff(held)].all()


def test_thirty_random_episodes_teach_the_pendulum_without_ros(random_bag):
    script = (
        "import sys; from nac_control.cli import main; "
        f"sys.exit(main(['fit', {str(random_bag)!r}, '--out', 'fitted', '--seed', '0', '--json']) "
        "or 'rclpy' in sys.modules)"
    )
    figures = json.loads(
        subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    )
    assert figures == json.loads(Path("fitted/fit.json").read_text())
    assert figures["bags"][str(random_bag)]["terminal"] == 30
    assert nac_control.evaluate("fitted", episodes=2, sim=True).figures()["steps"] == [3000, 3000]


@pytest.mark.parametrize("algorithm", ["aknac", "nfq", "nfac", "fac"])
def test_every_fitted_algorithm_far_outdoes_the_random_forces_that_it_saw(algorithm, random_bag):
    nac_control.fit(random_bag, algorithm=algorithm, seed=0, out="fitted")
    assert (
        nac_control.evaluate("fitted", sim=True, episodes=3, episode_steps=200).figures()["mean_steps"] > 100
    )


def test_many_bags_add_to_a_checkpoints_experience_and_each_counts_once(random_bag):
    first = nac_control.fit(random_bag, seed=0, out="first")
    other = write_bag(Path("other"), random_pendulum(10, seed=1), "sqlite3")
    second = nac_control.fit([other, other / "other.db3", other], policy="first", out="second")
    assert len(second.bags) == 1
    stored = len(first.bags[0].batch) + len(second.bags[0].batch)
    assert len(read_checkpoint("second").memory["rows"]) == stored


def test_a_fit_from_a_checkpoint_shows_what_it_gained(lab_bag):
    nac_control.train("cartpole", steps=1, seed=0, out="novice", **{"cart.limit": 0.8})
    result = nac_control.fit(lab_bag, policy="novice", **LAB.settings())
    assert result.estimate_before.mean_seconds < 3 and result.estimate.mean_seconds == 30


def test_a_fit_with_stages_learns_the_last(lab_bag):
    stages = [{"observations": ["angle", "rate"], "until_episodes": 5}, {}]
    result = nac_control.fit(lab_bag, stages=stages, seed=0, **LAB.settings())
    assert result.policy.act([0.1, 0, 0, 0]) > result.policy.act([0, 0, 0, 0])


def test_a_run_can_start_from_bags(random_bag):
    result = nac_control.train("pendulum", bags=[random_bag], episodes=1, seed=0)
    assert result.first_balanced == 1


def test_our_own_bag_needs_no_config():
    nac_control.train("cartpole", control_rate=40, steps=400, seed=0, record=True, out="run")
    result = nac_control.fit("run", seed=0)
    assert (result.settings.task, result.settings.control_rate) == ("cartpole", 40)
    assert len(result.bags[0].batch) == 400


def test_a_bag_of_a_task_that_imports_code_fits_once_the_user_names_it():
    pytest.importorskip("gymnasium")
    nac_control.train("gym:CartPole-v1", steps=150, seed=0, record=True, out="run")
    with pytest.raises(InputError, match="holds the task gym:CartPole-v1"):
        nac_control.fit("run")
    assert len(nac_control.fit("run", "gym:CartPole-v1").bags[0].batch) == 150


def test_a_force_that_never_varies_is_refused_and_nothing_is_written():
    steady = [
        (topic, time, float_array([5]) if "commands" in topic else payload)
        for topic, time, payload in random_pendulum(10, seed=0)
    ]
    with pytest.raises(InputError, match="no variation in the force"):
        nac_control.fit(write_bag(Path("bag"), steady), out="fitted")
    assert not Path("fitted").exists()


def test_too_little_data_is_refused_and_a_little_is_flagged():
    with pytest.raises(InputError, match="too little data"):
        nac_control.fit(write_bag(Path("tiny"), random_pendulum(1, seed=0)))
    result = nac_control.fit(write_bag(Path("small"), random_pendulum(5, seed=0)), seed=0)
    assert result.estimate is None and "too little data" in result.warnings[0]


def test_an_algorithm_without_a_fitted_update_is_refused(random_bag):
    with pytest.raises(InputError, match="choose from knac"):
        nac_control.fit(random_bag, algorithm="cacla")


def test_inspect_describes_a_run_its_checkpoint_and_its_bag(capsys):
    result = nac_control.train("pendulum", episodes=2, episode_steps=50, seed=0, record=True, out="run")
    assert main(["inspect", "run", "--json"]) == 0
    run = json.loads(capsys.readouterr().out)
    assert (run["episodes"], run["steps"]) == (2, result.steps)
    assert run["bag"]["topics"]["/nac/transitions"] == result.steps
    assert run["bag"]["joints"] == {"/nac/joint_states": ["cart_to_pendulum", "slider_to_cart"]}
    assert main(["inspect", "run/policy.npz", "--json"]) == 0
    checkpoint = json.loads(capsys.readouterr().out)
    assert checkpoint == run["checkpoint"] | {"warnings": []} and checkpoint["observations"] == [
        "angle",
        "rate",
    ]


@pytest.mark.parametrize("name", ["velocity-wrong-sign", "velocity-turns-per-s", "velocity-always-zero"])
def test_a_bag_with_wrong_velocities_is_fitted_on_its_positions(name):
    bags = shared_folder("NAC_FAULTS") / "bags"
    fitted, clean = (
        nac_control.fit(bags / each, config=bags / "rig.yaml", seed=0) for each in (name, "untouched")
    )
    assert any("pivot_joint: its velocity" in warning for warning in fitted.warnings)
    assert not any("velocity" in warning for warning in clean.warnings)
    rates = [result.bags[0].batch.observations[:, 3] for result in (fitted, clean)]
    assert rates[0].std() == pytest.approx(rates[1].std(), rel=0.2)
