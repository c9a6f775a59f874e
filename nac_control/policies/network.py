"""A small dense network in float32, with gradients by hand.

Data has one sample a column. Each layer's inputs end in a row of ones, so that a layer is one matrix
product with its bias as the last column.
"""

import math
from collections.abc import Sequence
from functools import lru_cache, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nac_control.data.scaling import Float, Scaling
from nac_control.policies.policy import Layer
from nac_control.world.spaces import Array

Names = Sequence[str]


class _Workspace(NamedTuple):
    """One entry a layer, for one number of samples."""

    inputs: list[Array]
    units: list[Array]
    """The inputs without their row of ones."""
    zeros: list[Array]
    """NumPy compares with an array three times as fast as with a number."""


def _workspace(widths: Sequence[int], samples: int) -> _Workspace:
    inputs = [np.ones((width + 1, samples), Float) for width in widths]
    units = [block[:-1] for block in inputs]
    return _Workspace(inputs, units, [np.zeros_like(block) for block in units])


class Network:
    """Hidden layers of `relu` or `tanh` units, then a linear one. It grows by the names at its ends."""

    def __init__(
        self, inputs: Names, hidden: Sequence[int], outputs: Names, activation: str, rng: np.random.Generator
    ) -> None:
        self.inputs, self.outputs, self.activation = list(inputs), list(outputs), activation
        widths = [len(inputs), *hidden, len(outputs)]
        self._shapes = [(after, before + 1) for before, after in pairwise(widths)]
        self.parameters, self.gradient = np.zeros((2, sum(map(math.prod, self._shapes))), Float)
        self.weights, self.gradients = self.by_layer(self.parameters), self.by_layer(self.gradient)
        for weights in self.weights[:-1]:  # the last stays zero, so a new network says zero everywhere
            weights[:] = rng.uniform(-1, 1, weights.shape) * math.sqrt(3 / weights.shape[1])
        self._workspaces = lru_cache(maxsize=6)(partial(_workspace, widths[:-1]))
        self._latest = self._workspaces(1)

    def by_layer(self, flat: Array) -> list[Array]:
        """Views of a vector that is laid out like `parameters`."""
        parts = np.split(flat, np.cumsum([math.prod(shape) for shape in self._shapes[:-1]], dtype=int))
        return [part.reshape(shape) for part, shape in zip(parts, self._shapes, strict=True)]

    @property
    def layer_inputs(self) -> list[Array]:
        """What each layer saw in the latest `forward`."""
        return self._latest.inputs

    def forward(self, *blocks: Array) -> Array:
        """The outputs for `blocks` of inputs, stacked in order."""
        inputs, units, zeros = self._latest = self._workspaces(blocks[0].shape[1])
        row = 0
        for block in blocks:
            units[0][row : row + len(block)] = block
            row += len(block)
        for layer in range(1, len(inputs)):
            sums = self.weights[layer - 1].dot(inputs[layer - 1], units[layer])
            if self.activation == "relu":
                np.maximum(sums, zeros[layer], out=sums)
            else:
                np.tanh(sums, sums)
        return self.weights[-1].dot(inputs[-1])

    def backward(self, slopes: Array) -> None:
        """Set `gradient`, from a loss's slopes at the outputs of the latest `forward`."""
        for layer in reversed(range(len(self.weights))):
            slopes.dot(self._latest.inputs[layer].T, self.gradients[layer])
            if layer:
                slopes = self._slopes_below(layer, slopes)

    def input_slopes(self, slopes: Array) -> Array:
        """A loss's slopes at the inputs of the latest `forward`, from those at its outputs."""
        for layer in reversed(range(len(self.weights))):
            slopes = self._slopes_below(layer, slopes)
        return slopes

    def _slopes_below(self, layer: int, slopes: Array) -> Array:
        below = self.weights[layer].T.dot(slopes)[:-1]
        if layer:
            units = self._latest.units[layer]
            below *= units > self._latest.zeros[layer] if self.activation == "relu" else 1 - units * units
        return below

    def layers(self, scaling: Scaling) -> list[Layer]:
        """The same function as a policy's layers, which take the inputs before their `scaling`."""
        activations = [self.activation] * (len(self.weights) - 1) + ["identity"]
        first, *others = [
            Layer(weights[:, :-1].T.astype(float), weights[:, -1].astype(float), activation)
            for weights, activation in zip(self.weights, activations, strict=True)
        ]
        return [first.after(scaling.centre, scaling.gain), *others]

    def inherit(self, smaller: "Network") -> None:
        """Compute what `smaller` does: new inputs are ignored, and new outputs are zero."""
        self.parameters[:] = 0
        for layer, (weights, known) in enumerate(zip(self.weights, smaller.weights, strict=True)):
            rows, columns = map(np.arange, known.shape)
            if layer == 0:
                columns = np.array([*map(self.inputs.index, smaller.inputs), -1])
            if layer == len(self.weights) - 1:
                rows = np.array([*map(self.outputs.index, smaller.outputs)])
            weights[np.ix_(rows, columns)] = known
