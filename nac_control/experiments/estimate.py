"""A policy's worth, judged without a robot: it runs in a model of the dynamics that recorded steps show."""

import math
from dataclasses import dataclass

import numpy as np

from nac_control.agents.roles import Batch
from nac_control.models.policy import Policy
from nac_control.models.polynomial import Polynomial
from nac_control.settings import Settings
from nac_control.world.spaces import Array, Spaces

TRIALS = 40
HORIZON = 30.0  # s
MAX_STEPS = 1500
FEWEST_STEPS = 30
AMPLE_STEPS = 200  # with fewer, even the steps of falls are needed
HISTORY = 0.12  # s of earlier steps that the model sees, which covers the lag of forces and velocities
REACH = 0.1  # how far past the recorded observations the model is trusted, as a share of their range


@dataclass(frozen=True)
class Estimate:
    """Of trials that start as recorded episodes did. One that leaves the recorded states ends there."""

    mean_return: float
    mean_seconds: float | None  # None if the world has no known rate
    lasted: float  # the share of trials that ran to the horizon
    horizon_seconds: float | None


class Rehearsal:
    """A model of the steps in `batch`, with their noise. `seen` gives the starts, rewards and bounds."""

    def __init__(self, batch: Batch, seen: Batch, settings: Settings, spaces: Spaces) -> None:
        self._rate, rate = spaces.rate, spaces.rate or settings.control_rate
        self._steps = min(round(HORIZON * rate), settings.episode_steps or MAX_STEPS, MAX_STEPS)
        self._depth = min(math.floor(HISTORY * rate), 12, len(batch) // FEWEST_STEPS)
        changes = batch.next_observations - batch.observations
        history = _earlier(np.hstack([batch.actions, changes]), batch.first, self._depth)
        inputs = np.hstack([batch.observations, batch.actions])
        usable = ~batch.terminal | (len(batch) < AMPLE_STEPS)  # at a fall the force may have been cut
        self._motion = Polynomial(inputs[usable], history[usable], changes[usable])
        self._noise = (changes - self._motion.predict(inputs, history))[usable]
        outcomes = np.hstack([seen.next_observations, seen.actions])
        self._reward = Polynomial(outcomes, outcomes[:, :0], seen.rewards)
        self._low, self._high = _trusted_region(seen)
        self._starts = _starts(seen)

    def estimate(self, policy: Policy) -> Estimate:
        rng = np.random.default_rng(0)  # every policy meets the same starts and the same noise
        observations = rng.choice(self._starts, TRIALS)
        history = np.zeros((TRIALS, self._depth * (observations.shape[1] + policy.spaces.action_size)))
        running, total_reward, total_steps = np.arange(TRIALS), 0.0, 0
        for noise in rng.integers(len(self._noise), size=(self._steps, TRIALS)):
            actions = policy.actions(observations)
            changes = self._motion.predict(np.hstack([observations, actions]), history)
            changes += self._noise[noise[running]]
            observations = observations + changes
            history = np.hstack([actions, changes, history])[:, : history.shape[1]]
            outcomes = np.hstack([np.clip(observations, self._low, self._high), actions])
            total_reward += self._reward.predict(outcomes, outcomes[:, :0]).sum()
            total_steps += len(running)
            inside = ((self._low <= observations) & (observations <= self._high)).all(axis=1)
            running, observations, history = running[inside], observations[inside], history[inside]
            if not len(running):
                break
        mean, horizon = (self._rate and steps / self._rate for steps in (total_steps / TRIALS, self._steps))
        return Estimate(float(total_reward) / TRIALS, mean, len(running) / TRIALS, horizon)


def ends_in_goals(batch: Batch) -> bool:
    """Whether ending an episode pays better than any other step. A trial here takes every end for a fall."""
    ends, others = batch.rewards[batch.terminal], batch.rewards[~batch.terminal]
    return bool(len(ends) and len(others) and np.median(ends) > others.max())


def _earlier(rows: Array, first: Array, depth: int) -> Array:
    """Each row's last `depth` rows side by side, newest first, and zero before a `first` row."""
    index = np.arange(len(rows))
    age = index - np.maximum.accumulate(np.where(first, index, 0))
    return np.hstack(
        [rows[:, :0], *(np.roll(rows, back, 0) * (age >= back)[:, None] for back in range(1, depth + 1))]
    )


def _trusted_region(batch: Batch) -> tuple[Array, Array]:
    """A little more than was seen, except on the sides where episodes ended."""
    low, high = batch.observations.min(axis=0), batch.observations.max(axis=0)
    ends, reach = batch.next_observations[batch.terminal], REACH * (high - low)
    return low - reach * (ends >= low).all(axis=0), high + reach * (ends <= high).all(axis=0)


def _starts(batch: Batch) -> Array:
    """Where episodes began; a stretch that follows a gap is already on its way."""
    opens = batch.first & np.append(True, batch.terminal[:-1])
    return np.asarray(batch.observations[opens])
