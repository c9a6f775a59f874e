"""A network of values, in whatever units the rewards have."""

import numpy as np

from nac_control.data.scaling import Float
from nac_control.policies.optimisers import Optimiser
from nac_control.world.spaces import Array


class NeuralCritic:
    """The network learns standardised targets, and is rescaled when they drift, so that no value changes.

    This is PopArt (van Hasselt and others, 2016).
    """

    def __init__(self, optimiser: Optimiser) -> None:
        self.optimiser, self.network = optimiser, optimiser.network
        self._moments = np.zeros(2)

    @property
    def spread(self) -> float:
        """The targets' standard deviation: one unit of the network's output."""
        return float(self._moments[1])

    def values(self, *blocks: Array) -> Array:
        mean, spread = self._moments
        return self.network.forward(*blocks).astype(float) * spread + mean

    def rescale(self, mean: float, spread: float) -> None:
        old_mean, old_spread = self._moments
        if spread > 0:
            last = self.network.weights[-1]
            last *= old_spread / spread
            last[:, -1] += (old_mean - mean) / spread if old_spread else 0.0
            self._moments[:] = mean, spread

    def follow(self, targets: Array) -> None:
        """Move the scale toward that of `targets`."""
        mean, spread = self._moments
        share = 0.2 if spread else 1.0
        new_mean = targets.mean()
        # Targets may be all alike, and then their size is the only scale there is.
        new_spread = max(targets.std(), 1e-3 * abs(new_mean))
        self.rescale(mean + share * (new_mean - mean), spread + share * (new_spread - spread))

    def regress(
        self, inputs: Array, targets: Array, steps: int, weights: Array | None = None, pace: float = 1.0
    ) -> None:
        """Fit to frozen `targets`, one a column of `inputs`."""
        mean, spread = self._moments
        standard = ((targets - mean) / (spread or 1.0)).astype(Float)
        self.optimiser.regress(inputs, standard[None], steps, weights, pace)

    def arrays(self) -> dict[str, Array]:
        return self.optimiser.arrays() | {"moments": self._moments}

    def inherit(self, smaller: "NeuralCritic") -> None:
        self.network.inherit(smaller.network)
        self._moments[:] = smaller._moments
