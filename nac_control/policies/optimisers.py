"""Ways to turn a network's gradient into a step, and least-squares regression by any of them."""

import math
from abc import ABC, abstractmethod

import numpy as np

from nac_control.data.scaling import Float
from nac_control.policies.network import Network
from nac_control.world.spaces import Array

MINIBATCH = 64


class Optimiser(ABC):
    def __init__(self, network: Network, rate: float) -> None:
        self.network, self.rate = network, rate

    @abstractmethod
    def step(self, pace: float = 1.0) -> None:
        """Descend the network's `gradient`, which is used up. `pace` scales the rate."""

    def arrays(self) -> dict[str, Array]:
        """All that changes in training, not copied."""
        return {"parameters": self.network.parameters}

    def inherit(self, smaller: "Optimiser") -> None:
        self.network.inherit(smaller.network)

    def batches(self, samples: int, steps: int) -> list[slice]:
        """The columns of shuffled data for each of some steps."""
        count = max(samples // MINIBATCH, 1)
        return [slice(step % count * MINIBATCH, (step % count + 1) * MINIBATCH) for step in range(steps)]

    def regress(
        self, inputs: Array, targets: Array, steps: int, weights: Array | None = None, pace: float = 1.0
    ) -> None:
        """Lower Σ weights · (outputs − targets)² / 2 over shuffled columns."""
        for columns in self.batches(inputs.shape[1], steps):
            errors = self.network.forward(inputs[:, columns])
            errors -= targets[:, columns]
            if weights is not None:
                errors *= weights[..., columns]
            self.network.backward(errors)
            self.step(pace)


class SGD(Optimiser):
    """Plain gradient descent on the mean loss."""

    def step(self, pace: float = 1.0) -> None:
        network = self.network
        network.gradient *= self.rate * pace / network.layer_inputs[0].shape[1]
        network.parameters -= network.gradient


class Rprop(Optimiser):
    """Riedmiller and Braun's Rprop, in Igel and Hüsken's form iRprop−. `rate` is the largest step."""

    def __init__(self, network: Network, rate: float) -> None:
        super().__init__(network, rate)
        self._sizes = np.full_like(network.parameters, rate)
        self._signs = np.zeros_like(network.parameters)

    def step(self, pace: float = 1.0) -> None:
        signs = np.sign(self.network.gradient)
        agreement = signs * self._signs
        self._sizes *= np.where(agreement > 0, 1.2, np.where(agreement < 0, 0.5, 1.0))
        np.clip(self._sizes, 1e-6, self.rate, out=self._sizes)
        self._signs[:] = signs * (agreement >= 0)
        self.network.parameters -= self._signs * self._sizes

    def arrays(self) -> dict[str, Array]:
        return super().arrays() | {"sizes": self._sizes, "signs": self._signs}

    def batches(self, samples: int, steps: int) -> list[slice]:
        return [slice(None)] * steps  # signs can be compared only on the same data


class Adam(Optimiser):
    """Kingma and Ba's Adam, in coordinates that whiten each layer's inputs.

    A few directions hold most of the variance of a layer's inputs, and limit the rate for all the others.
    """

    MOMENTUM, MEMORY = 0.8, 0.99
    DAMPING = 0.1
    """Directions of less variance than this are not stretched further."""
    RENEWAL = 64
    """Steps between estimates of the whitening."""

    def __init__(self, network: Network, rate: float) -> None:
        super().__init__(network, rate)
        self._mean, self._square, self._move = np.zeros((3, len(network.parameters)), Float)
        self._white = np.zeros_like(self._move)
        self._moves, self._whites = network.by_layer(self._move), network.by_layer(self._white)
        self._whitening = [np.eye(weights.shape[1], dtype=Float) for weights in network.weights]
        self._steps = np.zeros((), int)

    def step(self, pace: float = 1.0) -> None:
        steps = int(self._steps) + 1
        self._steps[()] = steps
        if steps % self.RENEWAL == 1:
            self._renew()
        white = self._white
        self._whiten(self.network.gradients, self._whites)
        self._mean *= self.MOMENTUM
        self._mean += white
        white *= white
        self._square *= self.MEMORY
        self._square += white
        np.sqrt(self._square, white)
        white += 1e-6
        np.divide(self._mean, white, white)
        unbiased = (1 - self.MOMENTUM) / (1 - self.MOMENTUM**steps)
        white *= self.rate * pace * unbiased * math.sqrt((1 - self.MEMORY**steps) / (1 - self.MEMORY))
        self._whiten(self._whites, self._moves)
        self.network.parameters -= self._move

    def _whiten(self, sources: list[Array], results: list[Array]) -> None:
        for source, whitening, result in zip(sources, self._whitening, results, strict=True):
            source.dot(whitening, result)

    def _renew(self) -> None:
        for whitening, inputs in zip(self._whitening, self.network.layer_inputs, strict=True):
            variances, axes = np.linalg.eigh(inputs.dot(inputs.T) / inputs.shape[1])
            whitening[:] = np.dot(axes / np.sqrt(1 + np.abs(variances) / self.DAMPING), axes.T)
        # An idle unit's moments would decay into subnormal numbers, which are slow.
        self._mean += 1e-20
        self._square += 1e-20

    def arrays(self) -> dict[str, Array]:
        whitening = {f"whitening{layer}": matrix for layer, matrix in enumerate(self._whitening)}
        moments = {"mean": self._mean, "square": self._square, "steps": self._steps}
        return super().arrays() | whitening | moments


OPTIMISERS: dict[str, type[Optimiser]] = {"adam": Adam, "rprop": Rprop, "sgd": SGD}
