"""Stored experience, of bounded size."""

import math

import numpy as np

from nac_control.compiled import kernel
from nac_control.data.transitions import Batch, Step, Transition
from nac_control.world.spaces import Array, Arrays, Spaces


@kernel
def store(table: Array, index: int, step: Step, probability: float, end: int, first: bool) -> bool:
    """Write one row, unless the transition is not finite."""
    observation, action, reward, next_observation = step
    if not math.isfinite(observation.sum() + action.sum() + reward + next_observation.sum()):
        return False
    row, size = table[index], len(observation)
    row[0], row[1], row[2], row[3] = probability, reward, end, first
    for column in range(size):
        row[4 + column], row[4 + size + column] = observation[column], next_observation[column]
    for column in range(len(action)):
        row[4 + 2 * size + column] = action[column]
    return True


def row_width(spaces: Spaces) -> int:
    return 4 + 2 * spaces.observation_size + spaces.action_size


class Memory:
    """The latest `capacity` transitions."""

    def __init__(self, spaces: Spaces, capacity: int) -> None:
        self._size = spaces.observation_size
        self.table = np.zeros((capacity, row_width(spaces)))
        self.added = 0
        self.fresh = 0
        """Transitions added since the last fit."""

    def __len__(self) -> int:
        return min(self.added, len(self.table))

    def add(self, transition: Transition) -> bool:
        """Keep a transition if it is finite, and say whether it was."""
        observation, action, probability, reward, reached, end, first = transition
        step = observation, action, reward, reached
        kept = store(self.table, self.added % len(self.table), step, probability, int(end), first)
        self.added += kept
        self.fresh += kept
        return kept

    def extend(self, batch: Batch) -> None:
        for transition in batch.transitions():
            self.add(transition)

    def batch(self, last: int | None = None) -> Batch:
        """A copy of what is kept, or of the `last` rows added, oldest first."""
        rows, size = self.table[self._rows(last)], self._size
        probabilities, rewards, ends, first = rows[:, :4].T.copy()
        before, after, actions = (part.copy() for part in np.hsplit(rows[:, 4:], [size, 2 * size]))
        first[:1], fresh = 1.0, min(self.fresh, len(rows))
        return Batch(before, actions, probabilities, rewards, after, ends.astype(int), first > 0, fresh)

    def state(self) -> Arrays:
        return {"rows": self.table[self._rows()], "fresh": np.array(self.fresh)}

    def restore(self, state: Arrays) -> None:
        rows = state["rows"][-len(self.table) :]
        self.table[: len(rows)] = rows
        self.added, self.fresh = len(rows), int(state["fresh"])

    def _rows(self, last: int | None = None) -> Array:
        """Where in the table they are, oldest first."""
        count = len(self) if last is None else min(last, len(self))
        return np.arange(self.added - count, self.added) % len(self.table)
