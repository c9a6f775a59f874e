"""A model and a task joined as an environment, which steps many runs at once."""

from dataclasses import replace
from typing import Any

import numpy as np

from nac_control.data.transitions import Batch
from nac_control.dynamics.model import Dynamics
from nac_control.world.objective import Objective
from nac_control.world.spaces import Array, End

CHECKED_ROWS = 100


def can_ask(objective: Objective, batch: Batch) -> bool:
    """Whether the task judges stored steps, out of order, as it did. One that remembers does not."""
    rows = np.random.default_rng(0).integers(len(batch), size=CHECKED_ROWS)
    rows = np.r_[rows, np.flatnonzero(batch.ends)[-CHECKED_ROWS:]]
    reached = batch.next_observations[rows]
    same = np.allclose(objective.rewards(reached, batch.actions[rows]), batch.rewards[rows], 1e-6, 0.0)
    return same and not (objective.ended(reached) & ~batch.terminal[rows]).any()


class ModelEnvironment:
    """Rewards and ends come from the task. The model learns only those that the task cannot tell."""

    def __init__(self, dynamics: Dynamics, objective: Objective) -> None:
        self.dynamics, self._objective = dynamics, objective

    def fit(self, batch: Batch, weights: Array, rng: np.random.Generator, pace: float = 1.0) -> None:
        self._asks = can_ask(self._objective, batch)
        self._worst, self._best = batch.rewards.min(), batch.rewards.max()
        if self._asks:
            ends, rows = batch.ends.copy(), np.flatnonzero(batch.terminal)
            ends[rows[self._objective.ended(batch.next_observations[rows])]] = End.RUNNING
            batch = replace(batch, rewards=np.zeros(len(batch)), ends=ends)
        self.dynamics.fit(batch, weights, rng, pace)

    def step(self, states: Array, actions: Array, bounds: Any, disturbance: Any = None) -> tuple[Array, ...]:
        """The next states, the rewards, and which runs have ended. Observations are kept within `bounds`."""
        states, (changes, rewards, ended) = self.dynamics.step(states, actions, disturbance)
        observations = states[:, : changes.shape[1]]
        np.minimum(np.maximum(observations, bounds[0]), bounds[1], out=observations)
        ended = np.zeros(len(states), bool) if ended is None else ended
        if not self._asks:
            return states, np.minimum(np.maximum(rewards, self._worst), self._best), ended
        rewards = self._objective.rewards(observations, actions)
        rewards[~np.isfinite(rewards)] = self._worst
        return states, rewards, ended | self._objective.ended(observations)
