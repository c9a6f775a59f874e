"""A task declares its goal, and a transition keeps how its episode ended."""

import math

import numpy as np
import pytest

import nac_control
from nac_control.storage.checkpoint import read_checkpoint
from nac_control.training.configure import resolve
from nac_control.training.train import Training
from nac_control.world.objective import Objective, make_objective
from nac_control.world.spaces import End
from nac_control.world.tasks import CartPole


class Plain(nac_control.Task):
    def reward(self, observation, action):
        return math.cos(observation[2])


class Toppling(Plain):
    def failed(self, observation):
        return abs(observation[2]) > 0.4


class Hanging(Toppling):
    def start(self, rng):
        return np.array([0.0, 0.0, math.pi, 0.0])


class Crane(nac_control.Task):
    """Keep a hanging load over a spot. Only the rail has an end."""

    observation_names = ("position", "velocity", "sway", "rate")
    defaults = {"start_angle": math.pi, "cart.limit": 1, "episode_steps": 300, "features": "polynomial"}
    goal_state, balances = (0.2, 0.0, math.pi, 0.0), True

    def observe(self, state):
        return [state[0], state[1], math.sin(state[2]), state[3]]

    def reward(self, observation, action):
        return -((observation[0] - 0.2) ** 2) - observation[2] ** 2


@pytest.mark.parametrize(
    ("task", "given", "balances"),
    [
        ("cartpole", {}, True),
        ("cartpole", {"pole.limit": math.inf}, True),
        ("pendulum", {"pole.limit": math.inf, "start_angle": math.pi}, None),
        ("swingup", {"pole.limit": 3.0, "start_angle": 0}, False),
        ("acrobot", {}, False),
        ("gym:CartPole-v1", {}, None),
        (f"{__name__}:Crane", {}, True),
        (f"{__name__}:Plain", {}, None),
        (f"{__name__}:Toppling", {}, True),
        (f"{__name__}:Hanging", {}, None),
    ],
)
def test_whether_a_task_balances(task, given, balances):
    assert make_objective(resolve({"task": task, **given})).balances is balances


def test_a_declared_balance_is_rehearsed_about_its_goal():
    training = Training({"task": f"{__name__}:Crane", "seed": 0, "episodes": 6})
    assert training.run().first_balanced <= 4
    assert training.trainer.memory.batch(100).observations[:, 0].mean() == pytest.approx(0.2, abs=0.05)


class Band(nac_control.Task):
    """As a task could be written before goals: upside down it reads as upright."""

    observation_names = ("position", "velocity", "lean", "rate")
    goal, end = 0.3, 0.8

    def observe(self, state):
        return [state[0], state[1], math.sin(state[2]), state[3]]

    def failed(self, observation):
        return abs(observation[2]) > 0.4

    def reward(self, observation, action):
        return 1 - observation[2] ** 2


class Elsewhere(CartPole):
    """Its parent's goal is not its own."""

    defaults = {"cart.limit": 3}

    def start(self, rng):
        return super().start(rng) + np.array([1.5, 0, 0, 0])

    def failed(self, observation):
        return abs(observation[0] - 1.5) > 0.5

    def reward(self, observation, action):
        return 1.0


@pytest.mark.parametrize("task", [Band, Elsewhere])
def test_a_task_that_declares_no_goal_balances_where_it_starts(task):
    assert nac_control.train(task, seed=0, episodes=6, episode_steps=500).first_balanced <= 5


class Lopsided(Plain):
    goal_state = (0.0, 0.0)


def test_a_goal_of_the_wrong_length_is_refused():
    with pytest.raises(nac_control.InputError, match=r"`goal_state` must be \[cart_position, cart_velocity"):
        nac_control.train(Lopsided)


class Errand(Toppling):
    """A success pays less than an ordinary step, and a fall more."""

    defaults = {"episode_steps": 12, "start_spread": 0.1}

    def succeeded(self, observation):
        return observation[0] > 0.15

    def reward(self, observation, action):
        return 5.0 if self.failed(observation) else 0.0 if self.succeeded(observation) else 1.0


def test_each_end_is_kept_in_the_memory_the_checkpoint_and_the_bag_whatever_it_pays():
    given = {"seed": 0, "algorithm": "ntd"}
    result = nac_control.train(Errand, **given, episodes=40, record=True, out="run")
    ends = [episode.end for episode in result.episodes]
    assert set(ends) == {End.TIME_LIMIT, End.FAILED, End.SUCCEEDED}
    fitted = nac_control.fit("run", Errand, seed=0)
    for batch in (read_checkpoint("run").batch(), fitted.bags[0].batch):
        assert batch.ends[batch.ends > 0].tolist() == ends
        falls = make_objective(result.settings).falls(batch.rewards, batch.ends)
        assert falls.sum() == ends.count(End.FAILED)
    assert "end at a goal" in fitted.warnings[-1]


@pytest.mark.parametrize(
    ("step", "last", "fell"), [(1, 1, True), (0, -1, True), (-1, -1, False), (-1, 100, False)]
)
def test_only_where_nothing_is_declared_is_a_fall_told_by_its_reward(step, last, fell):
    rewards, ends = np.array([step] * 9 + [last], float), np.array([0] * 9 + [End.FAILED])
    assert Objective().falls(rewards, ends).any() == fell
    assert Objective(tells_falls=True).falls(rewards, ends).any()
