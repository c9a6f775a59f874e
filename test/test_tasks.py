import copy
import math
import pickle
import warnings
from pathlib import Path

import numpy as np
import pytest

import nac_control
from nac_control.errors import InputError
from nac_control.training.configure import resolve
from nac_control.training.train import Training
from nac_control.world.spaces import End
from nac_control.world.tasks import make_task

gymnasium = pytest.importorskip("gymnasium")
STILL = np.zeros(1)


class Unnamed(nac_control.Task):
    def observe(self, state):
        return state[:3]

    def reward(self, observation, action):
        return 0.0


class Glitchy(nac_control.Task):
    defaults = {"pole.limit": 0.5}

    def reward(self, observation, action):
        return math.nan if observation[3] > 0.5 else 1 - observation[2] ** 2


@pytest.mark.parametrize(
    ("task", "state", "end"),
    [
        ("pendulum", [500, 0, 1.5, 0], End.RUNNING),
        ("pendulum", [0, 0, -1.6, 0], End.FAILED),
        ("cartpole", [0.99, 0, -0.49, 0], End.RUNNING),
        ("cartpole", [-1.01, 0, 0, 0], End.FAILED),
        ("cartpole", [0, 0, 0.51, 0], End.FAILED),
        ("swingup", [1.9, 0, 3.1, 0], End.RUNNING),
        ("swingup", [2.1, 0, 0, 0], End.FAILED),
        ("acrobot", [0.05, 0, 0.05, 0], End.SUCCEEDED),
        ("acrobot", [0.5, 0, 0, 0], End.RUNNING),
    ],
)
def test_where_each_task_ends(task, state, end):
    made = make_task(resolve({"task": task}))
    assert made.assess(np.array(state, float), STILL)[2] == end


def test_the_acrobot_pays_its_best_height_at_the_time_limit():
    acrobot = make_task(resolve({"task": "acrobot", "episode_steps": 3}))
    hanging, level = np.array([0, 0, math.pi, 0]), np.array([0, 0, math.pi / 2, 0])
    rewards = [acrobot.assess(state, STILL)[1] for state in (hanging, level, hanging)]
    assert rewards == pytest.approx([0, 0, 0.5])


def test_the_worked_example_learns_to_park(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1])
    training = Training({"task": "examples.park:Park", "seed": 0, "stop_when_balanced": 3, "episodes": 60})
    assert training.run().episodes[-1].steps == 750
    positions = training.trainer.memory.batch().observations[-300:, 0] + 0.3
    assert positions.mean() == pytest.approx(0.3, abs=0.1)


@pytest.mark.parametrize(
    ("task", "cause"),
    [
        (Unnamed, "gives 3 numbers, but `observation_names` has 4"),
        ("nowhere:Task", "No module named 'nowhere'"),
        ("pathlib:Path", "must be a subclass of nac_control.Task"),
        ("gym:Nothing-v0", "Nothing"),
        ("gym:FrozenLake-v1", "must be a Box"),
    ],
)
def test_a_task_that_cannot_work_is_refused(task, cause):
    with pytest.raises(InputError, match=cause):
        nac_control.train(task, episodes=1)


def test_rewards_that_are_not_finite_are_dropped_and_counted():
    training = Training({"task": f"{__name__}:Glitchy", "seed": 0, "episodes": 4, "episode_steps": 100})
    result = training.run()
    assert result.dropped_updates >= result.steps - len(training.trainer.memory) > 0
    assert all(np.isfinite(layer.weights).all() for layer in result.policy.layers)


def test_an_impossible_pairing_lists_the_choices_that_work():
    with pytest.raises(InputError, match=r"only continuous actions; choose from .*cacla, nfac, fac"):
        nac_control.train("swingup", algorithm="nfq")
    with pytest.raises(InputError, match=r"only discrete actions; choose from .*aknac, nfq$"):
        nac_control.train("gym:CartPole-v1", algorithm="fac")


@pytest.mark.parametrize("name", ["Pendulum", "CartPole", "SwingUp", "Acrobot"])
def test_built_in_tasks_pass_gymnasiums_checker(name):
    from gymnasium.utils.env_checker import check_env

    env = gymnasium.make(f"nac_control.envs:nac_control/{name}-v0")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*(infinity|symmetric and normalized)")
        check_env(env.unwrapped)
    assert env.reset(seed=0)[0] in env.observation_space


@pytest.mark.parametrize("name", ["CartPole-v1", "Pendulum-v1", "Reacher-v5"])
def test_a_policy_gives_actions_that_its_environment_takes(name):
    env = gymnasium.make(name)
    policy = nac_control.train(env, steps=60, seed=0).policy
    assert policy.act(env.reset(seed=0)[0]) in env.action_space


def test_a_copy_of_an_environment_goes_on_by_itself():
    env = pytest.importorskip("gymnasium").make("nac_control.envs:nac_control/CartPole-v0")
    env.reset(seed=0)
    copies = [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    expected = [env.step([3.0])[0] for _ in range(5)]
    for other in copies:
        np.testing.assert_array_equal([other.step([3.0])[0] for _ in range(5)], expected)


class Tracker(nac_control.Task):
    def __init__(self, settings):
        super().__init__(settings)
        self.reference, self.limits, self.follow = 0.3, (1, 2), True

    def reward(self, observation, action):
        return -abs(observation[0] - self.reference)


def test_a_task_may_have_members_with_everyday_names():
    assert nac_control.train(Tracker, steps=20, seed=0).steps == 20
