import math
from pathlib import Path

import numpy as np
import pytest

import nac_control
from nac_control.agents.stage_view import stage_views
from nac_control.data.transitions import Batch
from nac_control.errors import InputError
from nac_control.settings import parse
from nac_control.settings.run import ALGORITHMS
from nac_control.settings.stages import Stage
from nac_control.storage.checkpoint import read_checkpoint
from nac_control.training.curriculum import is_over
from nac_control.training.train import Training
from nac_control.world.spaces import Spaces
from nac_control.world.tasks import CartPole

POLE_THEN_CART = [
    {"observations": ["angle", "rate"], "reward": "1 - 2 * angle**2", "until_episodes": 2},
    {"until_episodes": 1},
    {"start_spread": 0.1},
]
SMALL = {"task": "cartpole", "seed": 3, "episode_steps": 40}


class PoleOnly(CartPole):
    observation_names = ("angle", "rate")

    def observe(self, state):
        return state[2:]

    def reward(self, observation, action):
        return 1 - 2 * observation[0] ** 2


class Upright(CartPole):
    def reward(self, observation, action):
        return -abs(observation[2])


def actions(policy, observations):
    return np.array([policy.action(observation) for observation in observations])


def probes(size):
    return np.random.default_rng(0).normal(0, 0.2, (30, size))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_opening_a_sensor_leaves_the_policy_as_it_was(algorithm):
    stages = [{"observations": ["angle", "rate"], "until_episodes": 9}, {}]
    training = Training({**SMALL, "algorithm": algorithm, "stages": stages, "episodes": 3})
    before = actions(training.run().policy, probes(4))
    training.trainer.agent.open(1)
    assert np.ptp(before) > 0
    assert actions(training.trainer.agent.policy(), probes(4)) == pytest.approx(before, abs=1e-4)


@pytest.mark.parametrize("algorithm", ["knac", "nfac", "fac"])
def test_a_closed_motor_is_held_still_and_stays_so_when_it_opens(algorithm):
    pytest.importorskip("gymnasium")
    stages = [{"actions": ["a1"], "observations": ["o1", "o3", "o7"], "until_episodes": 9}, {}]
    training = Training({"task": "gym:Reacher-v5", "algorithm": algorithm, "stages": stages, "episodes": 2})
    before = actions(training.run().policy, probes(10))
    assert not training.trainer.memory.batch().actions[:, 0].any()
    assert not before[:, 0].any()
    assert before[:, 1].any()
    training.trainer.agent.open(1)
    assert actions(training.trainer.agent.policy(), probes(10)) == pytest.approx(before, abs=1e-4)


@pytest.mark.parametrize("algorithm", ["knac", "fac"])
@pytest.mark.parametrize("cut", [1, 2, 3])
def test_a_staged_run_resumes_in_any_stage(algorithm, cut):
    given = {**SMALL, "algorithm": algorithm, "stages": POLE_THEN_CART}
    whole = nac_control.train(**given, episodes=5)
    first = nac_control.train(**given, episodes=cut, out="first")
    second = nac_control.train(policy="first", episodes=5 - cut)
    assert [episode.stage for episode in whole.episodes] == [1, 1, 2, 3, 3]
    assert first.episodes + second.episodes == whole.episodes


def test_a_stage_sets_its_start_its_limits_and_its_length():
    stages = [
        {"start_angle": 0, "limits": {"cos_angle": [0.9, 1]}, "until_episodes": 1},
        {"episode_steps": 5, "reward": "2"},
    ]
    training = Training({"task": "swingup", "stages": stages, "episodes": 2, "seed": 0})
    fall, hang = training.run().episodes
    stored = training.trainer.memory.batch()
    assert stored.observations[stored.first, 2] == pytest.approx([1, -1], abs=0.1)
    assert fall.failed
    assert stored.next_observations[fall.steps - 1, 2] < 0.9 < stored.observations[fall.steps - 1, 2]
    assert not stored.terminal.any()
    assert (hang.steps, hang.total_reward, hang.failed) == (5, 10.0, False)


def test_stored_transitions_are_scored_again_under_the_new_stage():
    spaces = Spaces(("x", "y"), ("push",), -np.ones(1), np.ones(1))
    text = parse(
        {"stages": [{"observations": ["y"], "reward": "reward - x**2 + push", "limits": {"x": 2.5}}]}
    )
    (view,) = stage_views(text["stages"], spaces)
    path = np.array([[0.0, 10], [1, 11], [3, 12], [2, 13], [0, 14]])
    flags = np.zeros(4, bool)
    shown = view.batch(
        Batch(path[:-1], np.full((4, 1), 0.5), np.ones(4), np.ones(4), path[1:], flags, flags, 2)
    )
    assert shown.observations.tolist() == [[10], [11], [13]]
    assert shown.rewards.tolist() == [0.5, -7.5, 1.5]
    assert shown.terminal.tolist() == [False, True, False]
    assert shown.first[1:].tolist() == [False, True]
    assert shown.fresh == 1


def test_a_fit_that_comes_back_from_an_earlier_stage_does_not_undo_the_opening():
    training = Training({**SMALL, "stages": POLE_THEN_CART, "episodes": 1})
    before = actions(training.run().policy, probes(4))
    agent = training.trainer.agent
    late = agent.state()
    agent.open(1)
    agent.restore(late)
    assert agent.stage == 1
    assert actions(agent.policy(), probes(4)) == pytest.approx(before)


@pytest.mark.parametrize(
    ("stage", "returns"),
    [
        (Stage(until_episodes=2), [0, 0]),
        (Stage(until_return=5, window=2), [9, 0, 4, 6]),
        (Stage(until_stalled=2, window=1), [1, 2, 1, 3, 3, 2]),
    ],
)
def test_a_stage_ends_when_its_condition_is_first_met(stage, returns):
    assert [is_over(stage, returns[: count + 1]) for count in range(len(returns))].index(True) == len(
        returns
    ) - 1


@pytest.mark.parametrize(
    ("stages", "cause"),
    [
        ([{"observations": ["angel"]}], "stage 1: unknown observation 'angel'; choose from position"),
        ([{"until_episodes": 1}, {"actions": ["torque"]}], "stage 2: unknown action 'torque'"),
        ([{"limits": {"height": 1}}], "unknown observation 'height'"),
        ([{"limits": {"angle": [1, -1]}}], "limits.angle must be"),
        ([{"reward": "1 - hieght"}], "unknown name 'hieght'"),
        ([{"reward": "open('file')"}], "is not allowed"),
        ([{"reward": "angle^2"}], "is not allowed"),
        ([{"reward": "1 +"}], "is not a formula"),
        ([{"until_episode": 3}], "unknown key 'until_episode'"),
        ([{}, {}], "stage 1: it never ends"),
        ([{"until_episodes": 1}, {"observations": ["angle"]}], "stage 2: it closes position, velocity, rate"),
        ({"observations": ["angle"]}, "must be a list"),
    ],
)
def test_a_bad_stage_is_refused_before_the_run_starts(stages, cause):
    with pytest.raises(InputError, match=cause):
        nac_control.train("cartpole", stages=stages, out="run")
    assert not Path("run").exists()


@pytest.mark.parametrize("algorithm", ["knac", "fac"])
def test_a_checkpoint_grows_when_the_robot_gains_a_sensor(algorithm):
    small = nac_control.train(
        PoleOnly, algorithm=algorithm, seed=0, episodes=3, episode_steps=40, out="small"
    )
    with pytest.raises(InputError, match="grow true"):
        nac_control.train("cartpole", policy="small")
    training = Training({"task": "cartpole", "policy": "small", "grow": True, "steps": 60})
    grown = actions(training.trainer.agent.policy(), probes(4))
    assert grown == pytest.approx(actions(small.policy, probes(4)[:, 2:]), abs=1e-4)
    assert training.run().steps == 60


def test_growth_scores_the_old_transitions_under_the_new_task():
    nac_control.train(**SMALL, episodes=2, out="small")
    stored = Training({"task": f"{__name__}:Upright", "policy": "small", "grow": True}).trainer.memory.batch()
    assert len(stored) == read_checkpoint("small").progress.steps
    assert stored.rewards.tolist() == (-abs(stored.next_observations[:, 2])).tolist()


def test_a_checkpoint_does_not_grow_into_a_task_that_lacks_a_sensor():
    nac_control.train(**SMALL, episodes=1, out="large")
    with pytest.raises(InputError, match="uses position, velocity"):
        nac_control.train(PoleOnly, policy="large", grow=True)


def test_a_reward_formula_that_is_not_finite_never_reaches_the_parameters():
    result = nac_control.train(**SMALL, stages=[{"reward": "sqrt(angle)"}], episodes=4)
    assert result.dropped_updates > 0
    assert math.isfinite(result.policy.act([0.1, 0, 0.1, 0]))


def test_a_fall_past_a_stages_limit_leaves_the_papers_episodes_as_released():
    stages = [{"limits": {"angle": 0.3}, "until_episodes": 5}, {}]
    episodes = nac_control.train(preset="paper", stages=stages, seed=0, episodes=8).episodes
    assert [episode.steps for episode in episodes] == [4, 5, 5, 7, 4, 8, 7, 6]
