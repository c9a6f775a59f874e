"""The one interface to a model, and the history that every model and critic shares."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nac_control
from nac_control import dynamics
from nac_control.data.history import History, push
from nac_control.data.scaling import Scaling
from nac_control.data.transitions import Batch
from nac_control.dynamics.environment import ModelEnvironment, can_ask
from nac_control.dynamics.linear import LinearDynamics
from nac_control.dynamics.model import Dynamics, Prediction
from nac_control.dynamics.neural import NeuralDynamics
from nac_control.dynamics.polynomial import PolynomialDynamics
from nac_control.training.train import Training
from nac_control.world.objective import make_objective
from nac_control.world.tasks import CartPole

RNG = np.random.default_rng


def random_steps(task, episodes, seed=0, **more):
    training = Training({"task": task, "episodes": episodes, "seed": seed, **more})
    training.trainer.request_fit = lambda: None
    training.run()
    return training.trainer.take_batch(), training.world.spaces, training.settings


def wander(firsts, size, motors):
    rng, first = RNG(0), np.array([True, *firsts])
    reached, actions = rng.normal(size=(len(first), size)), rng.normal(size=(len(first), motors))
    observations = np.where(first[:, None], rng.normal(size=reached.shape), np.roll(reached, 1, 0))
    return Batch(observations, actions, *np.zeros((2, len(first))), reached, first * 0, first)


poles = st.lists(st.sampled_from([0.0, 0.3, 0.6]), max_size=4)
breaks = st.lists(st.sampled_from([False, False, False, True]), max_size=20)


@given(breaks, st.integers(1, 3), st.integers(1, 3), poles, poles)
def test_a_history_is_the_same_stacked_at_once_or_step_by_step(firsts, size, motors, of_actions, of_seen):
    history, batch = History(size, motors, of_actions, of_seen), wander(firsts, size, motors)
    states = history.states(batch)
    following = np.roll(history.advance(states, batch.actions, batch.next_observations), 1, 0)
    expected = np.where(batch.first[:, None], history.steady(batch.observations), following)
    np.testing.assert_allclose(states, expected, atol=1e-9)


@pytest.mark.parametrize("lag", [0, 1, 3])
def test_a_kernel_keeps_the_same_history(lag):
    history, batch = History(3, 2, [0.0] * lag), wander([False] * 6, 3, 2)
    states = history.states(batch)
    state = states[0].copy()
    for row in range(6):
        push(state, batch.actions[row], batch.next_observations[row])
        assert state.tolist() == states[row + 1].tolist()


def fitted_model(kind, batch, spaces):
    seeing = Scaling.between(-np.abs(batch.observations).max(0), np.abs(batch.observations).max(0))
    model = {
        "linear": lambda: LinearDynamics(spaces, seeing),
        "polynomial": lambda: PolynomialDynamics(History(4, 1, [0.0] * 2, [0.0])),
        "neural": lambda: NeuralDynamics(spaces, seeing, 2, (48, 48), RNG(0)),
    }[kind]()
    for pace in (1.0, 0.5, 0.2):
        model.fit(batch, np.ones(len(batch)), RNG(0), pace)
    return model, model.history.scaling(seeing, Scaling.between(spaces.low, spaces.high), with_action=True)


@pytest.mark.parametrize("kind", ["linear", "polynomial", "neural"])
def test_each_model_predicts_new_motion_and_finds_the_motors_lag(kind):
    batch, spaces, _ = random_steps("cartpole", 60, plant={"sensor_noise": 0})
    new = random_steps("cartpole", 10, seed=1, plant={"sensor_noise": 0})[0]
    model, about = fitted_model(kind, batch, spaces)
    assert (model.error(new).std(0) < 0.1 * (new.next_observations - new.observations).std(0)).all()
    stepped, _ = model.step(model.history.states(new), new.actions)
    np.testing.assert_allclose(stepped[:, :4] + model.error(new), new.next_observations)
    # 10 N on 1.025 kg of effective mass for 40 ms, and only in the step after it is commanded.
    on_velocity = model.linearise(about).mean(0)[1]
    assert on_velocity[1 + model.history.first_action] == pytest.approx(0.39, abs=0.05)
    assert on_velocity[-1] == pytest.approx(0.0, abs=0.05)


class Mechanical(Dynamics):
    """A pendulum's equation with three unknown constants. It learns neither rewards nor ends."""

    history, fits = History(2, 1), 0

    def terms(self, states, actions):
        angle, rate = states.T
        return np.column_stack([np.sin(angle), np.cos(angle) * actions[:, 0], rate * np.cos(angle)])

    def fit(self, batch, weights, rng, pace=1.0):
        Mechanical.fits += 1
        root, changes = np.sqrt(weights)[:, None], batch.next_observations - batch.observations
        self.constants = np.linalg.lstsq(
            root * self.terms(batch.observations, batch.actions), root * changes
        )[0]

    def predict(self, states, actions):
        return Prediction(self.terms(states, actions) @ self.constants)


@pytest.mark.parametrize(
    ("algorithm", "source"), [("knac", "local_model"), ("nfac", "global_model"), ("fac", "global_model")]
)
def test_a_new_kind_of_model_serves_the_agents_unchanged(algorithm, source, monkeypatch):
    monkeypatch.setattr(dynamics, source, lambda *_: Mechanical())
    monkeypatch.setattr(Mechanical, "fits", 0)
    result = nac_control.train(
        algorithm=algorithm, seed=0, episodes=20, episode_steps=300, stop_when_balanced=1
    )
    assert result.first_balanced and Mechanical.fits >= result.first_balanced - 1 > 0


def environment_for(task, **more):
    batch, spaces, settings = random_steps(task, 30, **more)
    environment = ModelEnvironment(fitted_model("neural", batch, spaces)[0], make_objective(settings))
    for _ in range(3):
        environment.fit(batch, np.ones(len(batch)), RNG(0))
    return environment, batch


def test_the_task_gives_the_rewards_and_the_ends_even_where_the_robot_has_never_been():
    environment, batch = environment_for("cartpole", cart={"limit": 3})
    assert np.abs(batch.next_observations[:, 0]).max() < 2
    starts = environment.dynamics.history.steady(np.array([[2.5, 0, 0, 0], [3.5, 0, 0, 0]]))
    states, rewards, ended = environment.step(starts, np.zeros((2, 1)), (-math.inf, math.inf))
    assert ended.tolist() == [False, True]
    assert rewards == pytest.approx(1 - 0.5 * ((states[:, 0] / 3) ** 2 + (states[:, 2] / 0.5) ** 2))


class Smooth(CartPole):
    """Its reward remembers the last action."""

    last = 0.0

    def reward(self, observation, action):
        change, self.last = action[0] - self.last, action[0]
        return 1 - 0.01 * change**2


def test_a_reward_that_remembers_is_learned_with_the_ends():
    environment, batch = environment_for(f"{__name__}:Smooth")
    states = environment.dynamics.history.states(batch)
    _, rewards, ended = environment.step(states[::-1], batch.actions[::-1], (-math.inf, math.inf))
    assert np.abs(rewards[::-1] - batch.rewards).mean() < 0.3 * batch.rewards.std()
    assert np.mean(ended[::-1] == batch.terminal) > 0.97


class Fussy(CartPole):
    def reward(self, observation, action):
        return math.sqrt(1 - observation[0] ** 2)


def test_a_reward_that_fails_on_an_imagined_step_counts_as_the_worst_seen():
    environment, batch = environment_for(f"{__name__}:Fussy")
    start = environment.dynamics.history.steady(np.array([[1.5, 0, 0, 0]]))
    assert environment.step(start, np.zeros((1, 1)), (-math.inf, math.inf))[1] == batch.rewards.min()


def test_rewards_stored_under_another_limit_are_not_mixed_with_the_tasks():
    batch, _, settings = random_steps("cartpole", 3)
    assert can_ask(make_objective(settings), batch)
    assert not can_ask(make_objective(settings.updated({"cart.limit": 2})), batch)
