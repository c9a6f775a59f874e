"""Maps between physical units and the range that suits a network."""

from collections.abc import Sequence

import numpy as np

from nac_control.models.network import Float
from nac_control.models.policy import Layer
from nac_control.world.spaces import Array

OUTLIERS = 0.005
"""The share of the data, at each end, that a range need not cover: a glitch must not set the scale."""
FARTHEST = 5.0
"""In learning, a value is taken to be no more than this many half ranges from the centre."""


class Scaling:
    """Maps the range seen so far of each named value to ±`reach`. One that has not varied maps to zero.

    The range only widens, so that a long calm spell cannot blow up the scale of a fall.
    """

    def __init__(self, names: Sequence[str], reach: float) -> None:
        self.names, self.reach = list(names), reach
        self._numbers = np.zeros((5, len(names)))
        self._seen, self.low, self.high, self.centre, self.gain = self._numbers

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

    def columns(self, rows: Array) -> Array:
        """Physical rows as a network's columns."""
        limit = FARTHEST * self.reach
        return np.minimum(np.maximum((rows - self.centre) * self.gain, -limit), limit).T.astype(
            Float, order="C"
        )

    def before(self, layers: Sequence[Layer]) -> list[Layer]:
        """`layers`, taking physical values in place of scaled ones."""
        weights, bias, activation = layers[0]
        weights = weights * self.gain[:, None]
        return [Layer(weights, bias - self.centre @ weights, activation), *layers[1:]]

    def arrays(self) -> dict[str, Array]:
        return {"numbers": self._numbers}

    def inherit(self, smaller: "Scaling") -> None:
        self._numbers[:, [self.names.index(name) for name in smaller.names]] = smaller._numbers
