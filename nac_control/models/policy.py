"""The deterministic policy of any agent: a stack of dense layers, then a clip or a choice."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from nac_control.compiled import kernel
from nac_control.errors import InputError
from nac_control.world.spaces import Array, Spaces

ACTIVATIONS = ("identity", "relu", "tanh", "square", "exp", "cos")


class Layer(NamedTuple):
    """`activation(inputs @ weights + bias)`"""

    weights: Array
    bias: Array
    activation: str = "identity"


class Policy:
    """Raw observation in, physical action out, with no state.

    With `spaces.choices`, the last layer scores each choice and the first best one is taken.
    Otherwise it gives the action, which is clipped to the range. Scaling is part of the layers.
    """

    def __init__(self, spaces: Spaces, layers: Sequence[Layer]) -> None:
        self.spaces = spaces
        self.layers = tuple(
            Layer(np.array(weights, np.float64), np.array(bias, np.float64), activation)
            for weights, bias, activation in layers
        )
        width = spaces.observation_size
        for layer in self.layers:
            if layer.bias.ndim != 1 or layer.weights.shape != (width, len(layer.bias)):
                raise ValueError(f"a layer of shape {layer.weights.shape} cannot follow {width} values")
            width = len(layer.bias)
        if width != (spaces.action_size if spaces.choices is None else len(spaces.choices)):
            raise ValueError(f"{width} outputs do not fit the actions")
        self._program = self._pack()

    def act(self, observation: Any) -> Any:
        """Newtons for a built-in task; for a Gymnasium environment, what its `step` takes."""
        return self.spaces.for_user(self.action(observation))

    def action(self, observation: Any) -> Array:
        """The same action as a flat array."""
        values = np.asarray(observation, np.float64).ravel()
        action = _evaluate(self._program, values)
        if not len(action):
            names = self.spaces.observation_names
            raise InputError(f"no finite action for {values}: expected finite numbers for {', '.join(names)}")
        return action

    def _pack(self) -> Array:
        """Everything in one array, since each argument of a compiled call costs as much as a small layer."""
        spaces = self.spaces
        parts: list[Any] = [[spaces.observation_size, spaces.action_size, len(self.layers)]]
        for weights, bias, activation in self.layers:
            parts += [[len(bias), ACTIVATIONS.index(activation)], weights.ravel(), bias]
        if spaces.choices is None:
            return np.concatenate([*parts, [0], spaces.low, spaces.high])
        return np.concatenate([*parts, [1], spaces.choices.ravel()])


@kernel
def _activate(values: Array, activation: int) -> None:
    if activation == 1:
        values[:] = np.maximum(values, 0.0)
    elif activation == 2:
        np.tanh(values, values)
    elif activation == 3:
        np.square(values, values)
    elif activation == 4:
        np.exp(values, values)
    elif activation == 5:
        np.cos(values, values)


@kernel
def _evaluate(program: Array, values: Array) -> Array:
    """The action, or an empty array if the observation is unfit."""
    if len(values) != program[0] or not math.isfinite(values.sum()):
        return np.empty(0)
    size, at = int(program[1]), 3
    for _ in range(int(program[2])):
        width, activation = int(program[at]), int(program[at + 1])
        bias = at + 2 + len(values) * width
        values = np.dot(values, program[at + 2 : bias].reshape((len(values), width)))
        at = bias + width
        values += program[bias:at]
        _activate(values, activation)
    if math.isnan(values.sum()):
        return np.empty(0)
    head = program[at + 1 :]
    if program[at]:
        best = int(np.argmax(values))
        return head[best * size : (best + 1) * size].copy()
    return np.minimum(np.maximum(values, head[:size]), head[size:])
