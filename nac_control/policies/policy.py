"""The deterministic policy of any agent: a stack of dense layers, then a clip or a choice."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from nac_control.compiled import COMPILED, kernel
from nac_control.errors import InputError, unknown
from nac_control.world.spaces import Array, Spaces

_FUNCTIONS: dict[str, Callable[[Array], Array]] = {
    "identity": lambda sums: sums,
    "relu": lambda sums: np.maximum(sums, 0.0),
    "tanh": np.tanh,
    "square": np.square,
    "exp": np.exp,
    "cos": np.cos,
}
ACTIVATIONS = tuple(_FUNCTIONS)
_FLOATS = frozenset(map(np.dtype, ("float32", "float64")))


class Layer(NamedTuple):
    """`activation(inputs @ weights + bias)`"""

    weights: Array
    bias: Array
    activation: str = "identity"

    def __call__(self, inputs: Array) -> Array:
        return _FUNCTIONS[self.activation](inputs @ self.weights + self.bias)

    def after(self, centre: Array, gain: Array) -> "Layer":
        """The layer that takes raw values, where this one takes (values - centre) * gain."""
        weights, bias, activation = self
        return Layer(gain[:, None] * weights, bias - (centre * gain) @ weights, activation)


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
            if layer.activation not in ACTIVATIONS:
                raise unknown("activation", str(layer.activation), ACTIVATIONS)
            if layer.bias.ndim != 1 or layer.weights.shape != (width, len(layer.bias)):
                raise InputError(f"a layer of shape {layer.weights.shape} cannot follow {width} values")
            width = len(layer.bias)
        if width != (spaces.action_size if spaces.choices is None else len(spaces.choices)):
            raise InputError(f"{width} outputs do not fit the actions")
        self._program = self._pack()
        self._is_force = spaces.form == "force"
        self._is_vector = spaces.form in ("float32", "float64") and len(spaces.shape) == 1
        self._size, self._dtype = spaces.action_size, np.dtype(spaces.form if self._is_vector else float)
        self._unused = np.empty(self._size)

    def act(self, observation: Any) -> Any:
        """Newtons for a built-in task; for a Gymnasium environment, what its `step` takes."""
        # Converting an array costs as much as a whole network, so the usual kinds go in and out as they are.
        if type(observation) is not np.ndarray or observation.ndim != 1 or observation.dtype not in _FLOATS:
            observation = np.array(observation, np.float64).ravel()
        action = self._unused if self._is_force else np.empty(self._size, self._dtype)
        first = _evaluate(self._program, observation, action) if COMPILED else self._fill(observation, action)
        if first != first:
            raise self._refusal(observation)
        return first if self._is_force else action if self._is_vector else self.spaces.for_user(action)

    def action(self, observation: Any) -> Array:
        """The same action as a flat float64 array. After one call, nothing makes it compile again."""
        values, action = np.array(observation, np.float64).ravel(), np.empty(self._size)
        if math.isnan(_evaluate(self._program, values, action) if COMPILED else self._fill(values, action)):
            raise self._refusal(values)
        return action

    def actions(self, observations: Array) -> Array:
        """The action for each row, or NaN where `act` would refuse."""
        spaces, values = self.spaces, observations
        with np.errstate(all="ignore"):
            for layer in self.layers:
                values = layer(values)
            fit = np.isfinite(observations.sum(1) + values.sum(1))
        if spaces.choices is None:
            return np.where(fit[:, None], np.minimum(np.maximum(values, spaces.low), spaces.high), np.nan)
        return np.where(fit[:, None], spaces.choices[values.argmax(1)], np.nan)

    def _fill(self, observation: Array, action: Array) -> float:
        """`_evaluate` by NumPy, since without numba its loops would take a millisecond."""
        if len(observation) != self.spaces.observation_size:
            return math.nan
        action[:] = found = self.actions(observation[None])[0]
        return float(found[0])

    def _refusal(self, observation: Array) -> InputError:
        names = ", ".join(self.spaces.observation_names)
        return InputError(f"no finite action for {observation}: expected finite numbers for {names}")

    def _pack(self) -> Array:
        """Everything in one array, since each argument of a compiled call costs as much as a small layer.

        It ends in room for two layers' values. The kernel holds the GIL, so threads may share that.
        """
        spaces = self.spaces
        widest = max([spaces.observation_size, *(len(layer.bias) for layer in self.layers)])
        parts: list[Any] = [[spaces.observation_size, widest, len(self.layers)]]
        for weights, bias, activation in self.layers:
            parts += [[len(bias), ACTIVATIONS.index(activation)], bias, weights.ravel()]
        parts += [[0], spaces.low, spaces.high] if spaces.choices is None else [[1], spaces.choices.ravel()]
        return np.concatenate([*parts, np.zeros(2 * widest)])


# The kernels take offsets into the one array, because slices and calls to BLAS cost more than these small
# layers do. An unsigned index needs no check for a negative one, which lets the loops use SIMD.
_at = np.uintp


@kernel
def _affine(program: Array, bias: int, source: int, count: int, target: int, width: int) -> None:
    weights = bias + width
    if width < 8:
        for unit in range(width):
            total = program[_at(bias + unit)]
            for row in range(count):
                total += program[_at(source + row)] * program[_at(weights + row * width + unit)]
            program[_at(target + unit)] = total
        return
    for unit in range(width):
        program[_at(target + unit)] = program[_at(bias + unit)]
    whole = count - count % 4
    for row in range(0, whole, 4):  # four rows at once, since storing the sums is the cost
        at, top = source + row, weights + row * width
        a, b, c, d = program[_at(at)], program[_at(at + 1)], program[_at(at + 2)], program[_at(at + 3)]
        for unit in range(width):
            upper = a * program[_at(top + unit)] + b * program[_at(top + width + unit)]
            lower = c * program[_at(top + 2 * width + unit)] + d * program[_at(top + 3 * width + unit)]
            program[_at(target + unit)] += upper + lower
    for row in range(whole, count):
        value = program[_at(source + row)]
        for unit in range(width):
            program[_at(target + unit)] += value * program[_at(weights + row * width + unit)]


@kernel
def _tanh(x: float) -> float:
    """Within 1e-15, and ten times as fast as libm's: a Padé fraction for tanh(x/32), doubled five times."""
    y = min(max(x, -20.0), 20.0) / 16
    z = y * y
    even = 1 + z * (3 / 26 + z * (5 / 3432 + z * (1 / 308880)))
    odd = y * (1 / 2 + z * (5 / 312 + z * (1 / 11440 + z * (1 / 17297280))))
    for _ in range(5):
        even, odd = even * even + odd * odd, 2 * even * odd
    return odd / even


@kernel
def _activate(program: Array, start: int, width: int, activation: int) -> None:
    if activation == 1:
        for unit in range(width):
            program[_at(start + unit)] = max(program[_at(start + unit)], 0.0)
    elif activation == 2:
        for unit in range(width):
            program[_at(start + unit)] = _tanh(program[_at(start + unit)])
    elif activation:
        for index in range(start, start + width):
            x = program[index]
            program[index] = x * x if activation == 3 else math.exp(x) if activation == 4 else math.cos(x)


@kernel
def _evaluate(program: Array, observation: Array, action: Array) -> float:
    """Fill `action` and give its first value, or give NaN if the observation is unfit."""
    count, widest, at = len(observation), int(program[1]), 3
    if count != program[0]:
        return math.nan
    source, target, total = len(program) - widest, len(program) - 2 * widest, 0.0
    for index in range(count):
        program[source + index] = observation[index]
        total += observation[index]
    for _ in range(int(program[2])):
        width = int(program[at])
        _affine(program, at + 2, source, count, target, width)
        _activate(program, target, width, int(program[at + 1]))
        at += 2 + (count + 1) * width
        source, target, count = target, source, width
    best = 0
    for index in range(count):
        total += program[source + index]
        if program[source + index] > program[source + best]:
            best = index
    head, size = at + 1, len(action)
    for index in range(size):
        if program[at]:
            action[index] = program[head + best * size + index]
        else:
            low, high = program[head + index], program[head + size + index]
            action[index] = min(max(program[source + index], low), high)
    return float(action[0]) if math.isfinite(total) else math.nan
