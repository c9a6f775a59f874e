"""Steps of experience, one at a time and in batches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from nac_control.world.spaces import Array, End

Step = tuple[Array, Array, float, Array]
"""(s, a, r, s′), as a kernel takes them."""


class Transition(NamedTuple):
    observation: Array
    action: Array
    probability: float
    """Of the action when it was taken: a density if continuous, NaN if unknown."""
    reward: float
    next_observation: Array
    end: End
    first: bool
    """This does not continue the transition before it: an episode starts, or there was a gap."""

    @property
    def terminal(self) -> bool:
        """A fall or a success. Values are bootstrapped at a time limit."""
        return self.end >= End.FAILED


@dataclass(frozen=True, eq=False)
class Batch:
    """Transitions in the order they happened, one a row. Only `probabilities` may be NaN."""

    observations: Array
    actions: Array
    probabilities: Array
    rewards: Array
    next_observations: Array
    ends: Array
    first: Array
    fresh: int = 0
    """How many of the last rows are new since the previous fit."""

    def __len__(self) -> int:
        return len(self.rewards)

    @property
    def terminal(self) -> Array:
        return self.ends >= End.FAILED

    @property
    def ages(self) -> Array:
        """Each row's steps since a `first` one."""
        rows = np.arange(len(self))
        return np.asarray(rows - np.maximum.accumulate(np.where(self.first, rows, 0)))

    @property
    def stretch_lengths(self) -> Array:
        """For each row, the length of the unbroken stretch that it is in."""
        stretches = np.cumsum(self.first)
        return np.bincount(stretches)[stretches]

    def columns(self) -> list[Any]:
        """The arrays, in the order of `Transition`'s fields."""
        return list(vars(self).values())[: len(Transition._fields)]

    def transitions(self) -> Iterator[Transition]:
        for *step, end, first in zip(*self.columns(), strict=True):
            yield Transition._make([*step, End(end), bool(first)])

    def select(self, rows: Array) -> "Batch":
        """The `rows` that are true. One whose predecessor is left out starts afresh."""
        kept = Batch(*(column[rows] for column in self.columns()))
        after_gap = np.diff(np.flatnonzero(rows), prepend=-2) > 1
        return replace(kept, first=kept.first | after_gap, fresh=int(rows[len(rows) - self.fresh :].sum()))


def join(batches: Sequence[Batch]) -> Batch:
    columns: Any = map(np.concatenate, zip(*(batch.columns() for batch in batches), strict=True))
    return Batch(*columns)
