"""A policy's worth, judged without a robot: it runs in a model of the dynamics that recorded steps show."""

import math
from dataclasses import dataclass

import numpy as np

from nac_control.data.history import History
from nac_control.data.transitions import Batch
from nac_control.dynamics.environment import ModelEnvironment
from nac_control.dynamics.polynomial import PolynomialDynamics
from nac_control.policies.policy import Policy
from nac_control.settings import Settings
from nac_control.world.objective import Objective, make_objective
from nac_control.world.spaces import Array, Spaces

TRIALS = 40
HORIZON = 30.0  # s
MAX_STEPS = 1500
FEWEST_STEPS = 30
AMPLE_STEPS = 200  # with fewer, even the steps of falls are needed
HISTORY = 0.12  # s of earlier steps that the model sees, which covers the lag of commands and velocities
REACH = 0.1  # how far past the recorded observations the model is trusted, as a share of their range


@dataclass(frozen=True)
class Estimate:
    """Of trials that start as recorded episodes did. One that leaves the recorded states ends there."""

    mean_return: float
    mean_seconds: float | None  # None if the world has no known rate
    lasted: float  # the share of trials that ran to the horizon
    horizon_seconds: float | None


class Trials:
    """In a model of the steps in `batch`, with their noise. `seen` gives the starts and the bounds."""

    def __init__(self, batch: Batch, seen: Batch, settings: Settings, spaces: Spaces) -> None:
        self._rate, rate = spaces.rate, spaces.rate or settings.control_rate
        self._steps = min(round(HORIZON * rate), settings.episode_steps or MAX_STEPS, MAX_STEPS)
        delays = [0.0] * min(math.floor(HISTORY * rate), 12, len(batch) // FEWEST_STEPS)
        model = PolynomialDynamics(History(spaces.observation_size, spaces.action_size, delays, delays))
        usable = ~batch.terminal | (len(batch) < AMPLE_STEPS)  # at a fall the motors may have been stopped
        self._environment = ModelEnvironment(model, make_objective(settings))
        self._environment.fit(batch, usable, np.random.default_rng(0))
        self._noise, self._bounds = model.error(batch, usable), _trusted_region(seen)
        self._starts = model.history.steady(_starts(seen))

    def estimate(self, policy: Policy) -> Estimate:
        rng = np.random.default_rng(0)  # every policy meets the same starts and the same noise
        states, size = rng.choice(self._starts, TRIALS), policy.spaces.observation_size
        running, total_reward, total_steps = np.arange(TRIALS), 0.0, 0
        for noise in rng.choice(self._noise, (self._steps, TRIALS)):
            actions = policy.actions(states[:, :size])
            states, rewards, ended = self._environment.step(states, actions, self._bounds, noise[running])
            total_reward, total_steps = total_reward + rewards.sum(), total_steps + len(running)
            (low, high), observations = self._bounds, states[:, :size]
            inside = ((low < observations) & (observations < high) | (low == high)).all(axis=1) & ~ended
            running, states = running[inside], states[inside]
            if not len(running):
                break
        mean, horizon = (self._rate and steps / self._rate for steps in (total_steps / TRIALS, self._steps))
        return Estimate(float(total_reward) / TRIALS, mean, len(running) / TRIALS, horizon)


def ends_in_goals(batch: Batch, objective: Objective) -> bool:
    """A trial here would take such an end for a fall."""
    return bool((batch.terminal & ~objective.falls(batch.rewards, batch.ends)).any())


def _trusted_region(batch: Batch) -> tuple[Array, Array]:
    """A little more than was seen, except on the sides where episodes ended."""
    low, high = batch.observations.min(axis=0), batch.observations.max(axis=0)
    ends, reach = batch.next_observations[batch.terminal], REACH * (high - low)
    return low - reach * (ends >= low).all(axis=0), high + reach * (ends <= high).all(axis=0)


def _starts(batch: Batch) -> Array:
    """Where episodes began; a stretch that follows a gap is already on its way."""
    opens = batch.first & np.append(True, batch.terminal[:-1])
    return np.asarray(batch.observations[opens])
