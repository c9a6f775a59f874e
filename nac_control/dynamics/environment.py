"""A model and a task joined as an environment, which steps many runs at once."""

from dataclasses import replace
from typing import Any

import numpy as np

from nac_control.data.transitions import Batch
from nac_control.dynamics.model import Dynamics
from nac_control.world.objective import Objective
from nac_control.world.spaces import Array, End

CHECKED_ROWS = 100


def knows_rewards(objective: Objective, batch: Batch) -> bool:
    """Whether the task gives stored steps their stored rewards. One that counts or remembers does not."""
    rows = _checked_rows(batch)
    asked = objective.rewards(batch.next_observations[rows], batch.actions[rows])
    return bool(np.allclose(asked, batch.rewards[rows], rtol=1e-6, atol=0.0))


def _checked_rows(batch: Batch) -> Array:
    """Out of their order, and with the latest ends."""
    rows = np.random.default_rng(0).integers(len(batch), size=CHECKED_ROWS)
    return np.r_[rows, np.flatnonzero(batch.ends)[-CHECKED_ROWS:]]


class ModelEnvironment:
    """Rewards and ends come from the task. The model learns only those that the task cannot tell."""

    def __init__(self, dynamics: Dynamics, objective: Objective) -> None:
        self.dynamics, self._objective = dynamics, objective

    def fit(self, batch: Batch, weights: Array, rng: np.random.Generator, pace: float = 1.0) -> None:
        objective, rows = self._objective, _checked_rows(batch)
        self._asks_rewards = knows_rewards(objective, batch)
        false_ends = objective.ended(batch.next_observations[rows]) & ~batch.terminal[rows]
        self._asks_ends = objective.task is not None and not false_ends.any()
        self._worst, ends = batch.rewards.min(), batch.ends.copy()
        if self._asks_ends:
            rows = np.flatnonzero(batch.terminal)
            ends[rows[objective.ended(batch.next_observations[rows])]] = End.RUNNING
        untold = replace(batch, rewards=batch.rewards * (not self._asks_rewards), ends=ends)
        self.dynamics.fit(untold, weights, rng, pace)

    def step(
        self, states: Array, actions: Array, bounds: Any, disturbance: Any = 0.0
    ) -> tuple[Array, Array, Array]:
        """The next states, the rewards, and which runs have ended. Observations are kept within `bounds`."""
        states, (changes, rewards, ended) = self.dynamics.step(states, actions, disturbance)
        observations = states[:, : changes.shape[1]]
        np.minimum(np.maximum(observations, bounds[0]), bounds[1], out=observations)
        if self._asks_rewards:
            rewards = self._objective.rewards(observations, actions)
            rewards[~np.isfinite(rewards)] = self._worst
        told = self._objective.ended(observations) if self._asks_ends else np.zeros(len(states), bool)
        return states, rewards + np.zeros(len(states)), told | ended
