"""Maps between physical units and the range that suits a network or a regression."""

from collections.abc import Sequence

import numpy as np

from nac_control.world.spaces import Array

Float = np.float32
"""What networks compute in."""
OUTLIERS = 0.005
"""The share of the data, at each end, that a range need not cover: a glitch must not set the scale."""
FARTHEST = 5.0
"""In learning, a value is taken to be no more than this many half ranges from the centre."""


class Scaling:
    """Maps the range seen so far of each named value to ±`reach`. One that has not varied maps to zero.

    The range only widens, so that a long calm spell cannot blow up the scale of a fall.
    """

    def __init__(self, names: Sequence[str], reach: Array | float = 1.0) -> None:
        self.names, self.reach = list(names), reach
        self._numbers = np.zeros((5, len(names)))
        self._seen, self.low, self.high, self.centre, self.gain = self._numbers

    @classmethod
    def between(cls, low: Array, high: Array, reach: Array | float = 1.0) -> "Scaling":
        scaling = cls([""] * len(low), reach)
        scaling.cover(low, high)
        return scaling

    @classmethod
    def standardising(cls, rows: Array) -> "Scaling":
        mean, deviation = rows.mean(axis=0), rows.std(axis=0)
        return cls.between(mean - deviation, mean + deviation)

    @property
    def unit(self) -> Array:
        """The physical size of one scaled unit."""
        return (self.high - self.low) / (2 * self.reach)

    def cover(self, low: Array, high: Array) -> None:
        self.low[:] = np.where(self._seen, np.minimum(self.low, low), low)
        self.high[:] = np.where(self._seen, np.maximum(self.high, high), high)
        self._seen[:] = 1
        self.centre[:] = (self.low + self.high) / 2
        half = (self.high - self.low) / 2
        varied = half > 1e-12 * np.abs(self.centre)
        self.gain[:] = varied * self.reach / np.where(varied, half, 1.0)

    def cover_most(self, rows: Array) -> None:
        """Cover all of `rows` but the outliers. A value that is rarely anything but constant has none."""
        ordered, skipped = np.sort(rows, axis=0), int(OUTLIERS * len(rows))
        low, high = ordered[skipped], ordered[-1 - skipped]
        self.cover(np.where(low < high, low, ordered[0]), np.where(low < high, high, ordered[-1]))

    def scaled(self, rows: Array) -> Array:
        return (rows - self.centre) * self.gain

    def physical(self, scaled: Array) -> Array:
        return self.centre + self.unit * scaled

    def convert(self, matrices: Array, other: "Scaling") -> Array:
        """Matrices that act on [1, values as we scale them], made to act on those that `other` scales."""
        constant = matrices[..., :1] + matrices[..., 1:] @ self.scaled(other.centre)[:, None]
        return np.concatenate([constant, matrices[..., 1:] * (self.gain * other.unit)], axis=-1)

    def columns(self, rows: Array) -> Array:
        """Physical rows as a network's columns."""
        limit = FARTHEST * self.reach
        return np.minimum(np.maximum(self.scaled(rows), -limit), limit).T.astype(Float, order="C")

    def probes(self) -> Array:
        """Rows spread over the ranges, or over ±1 where a range is not known."""
        low, high = np.where(self._seen, [self.low, self.high], [[-1.0], [1.0]])
        return np.random.default_rng(0).uniform(low, high, (1000, len(low)))

    def arrays(self) -> dict[str, Array]:
        return {"numbers": self._numbers}

    def inherit(self, smaller: "Scaling") -> None:
        self._numbers[:, [self.names.index(name) for name in smaller.names]] = smaller._numbers
