"""Fixed features of a small input: linear, polynomial, radial or random Fourier."""

import math
from itertools import combinations_with_replacement, product
from typing import NamedTuple

import numpy as np

from nac_control.compiled import inline_kernel
from nac_control.policies.policy import Layer
from nac_control.world.spaces import Array

LINEAR, POLYNOMIAL, RADIAL, FOURIER = range(4)
KINDS = {"linear": LINEAR, "polynomial": POLYNOMIAL, "radial": RADIAL, "fourier": FOURIER}
RANDOM_FEATURES = 63
MAX_CROSSED_INPUTS = 12


class Basis(NamedTuple):
    """A constant 1, then one feature of the scaled input z for each row of `table`."""

    kind: int
    scale: Array
    """Two rows, with z = (input - scale[0]) * scale[1]. A zero in the second hides that input."""
    table: Array
    """Linear and polynomial: the two indices of a product, where -1 stands for 1.
    Radial: a centre, then 1/width². Fourier: frequencies, then a phase."""


def make_basis(kind: int, size: int) -> Basis:
    """Features of `size` inputs, which are hidden until `scale` maps their range onto ±1."""
    rng = np.random.default_rng(size)
    if kind in (LINEAR, POLYNOMIAL):
        pairs = [(-1, index) for index in range(size)]
        if kind == POLYNOMIAL:
            products = combinations_with_replacement(range(size), 2)
            pairs += [(i, j) for i, j in products if i == j or size <= MAX_CROSSED_INPUTS]
        table = np.array(pairs, np.float64)
    elif kind == RADIAL:
        grid = size <= 3
        centres = _grid([0.6] * size) if grid else rng.uniform(-0.7, 0.7, (RANDOM_FEATURES, size))
        table = np.column_stack([centres, np.full(len(centres), 10.0 / size)])
    else:
        count = min(RANDOM_FEATURES, 12 * size)
        frequencies = rng.normal(0.0, 2.5 / math.sqrt(size), (count, size))
        table = np.column_stack([frequencies, rng.uniform(0.0, math.tau, count)])
    return Basis(kind, np.zeros((2, size)), table)


def published_basis() -> Basis:
    """The paper's nine kernels of the raw angle and rate. Its text prints ±1/4 where ±π/4 is meant."""
    table = np.column_stack([_grid([math.pi / 4, 1.0]), np.ones(9)])
    return Basis(RADIAL, np.array([[0.0, 0.0], [1.0, 1.0]]), table)


def _grid(reaches: list[float]) -> Array:
    return np.array(list(product(*[(-reach, 0.0, reach) for reach in reaches])))


@inline_kernel
def expand(basis: Basis, inputs: Array, out: Array) -> None:
    """Write the features of one input at the start of `out`."""
    kind, scale, table = basis
    out[0] = 1.0
    size = scale.shape[1]
    for row in range(len(table)):
        if kind <= POLYNOMIAL:  # the first `size` features are z itself
            if row < size:
                out[row + 1] = (inputs[row] - scale[0, row]) * scale[1, row]
            else:
                out[row + 1] = out[int(table[row, 0]) + 1] * out[int(table[row, 1]) + 1]
        else:
            total = 0.0
            for column in range(size):
                z = (inputs[column] - scale[0, column]) * scale[1, column]
                total += (z - table[row, column]) ** 2 if kind == RADIAL else z * table[row, column]
            last = table[row, size]
            out[row + 1] = math.exp(-0.5 * last * total) if kind == RADIAL else np.cos(total + last)


def as_layers(basis: Basis) -> list[Layer]:
    """The same features, without the constant, as the first layers of a policy."""
    kind, (centre, gain), table = basis
    identity = np.eye(len(centre))

    if kind == LINEAR:
        return [Layer(identity, np.zeros(len(centre)), "identity").after(centre, gain)]
    if kind == FOURIER:
        return [Layer(table[:, :-1].T, table[:, -1], "cos").after(centre, gain)]
    # Layers can square but not multiply, so products come from ab = ((a + b)² - (a - b)²) / 4.
    pairs = (table if kind == POLYNOMIAL else _powers(len(centre))).astype(int)
    a, b = np.eye(len(centre) + 1)[pairs.T]
    sums = np.vstack([a + b, a - b]).T
    squares = Layer(sums[:-1], sums[-1], "square").after(centre, gain)
    products = np.vstack([np.eye(len(pairs)), -np.eye(len(pairs))]) / 4
    if kind == POLYNOMIAL:
        return [squares, Layer(products, np.zeros(len(pairs)))]
    centres, precision = table[:, :-1].T, table[:, -1]
    exponents = np.vstack([centres, np.full_like(centres, -0.5)]) * precision
    return [squares, Layer(products @ exponents, -0.5 * precision * (centres**2).sum(0), "exp")]


def _powers(size: int) -> Array:
    """The pairs of each input, then of its square."""
    return np.array([(-1, index) for index in range(size)] + [(index, index) for index in range(size)])


def expand_rows(basis: Basis, inputs: Array) -> Array:
    """The features of many inputs, one a row."""
    for layer in as_layers(basis):
        inputs = layer(inputs)
    return np.column_stack([np.ones(len(inputs)), inputs])


def widen(basis: Basis, smaller: Basis, columns: list[int]) -> Basis:
    """`basis`, scaled as `smaller` at `columns`, and with all its features if they are of the same kind."""
    scale = np.zeros_like(basis.scale)
    scale[:, columns] = smaller.scale
    if basis.kind != smaller.kind:
        return basis._replace(scale=scale)
    if basis.kind <= POLYNOMIAL:
        moved = np.sort(np.array([*columns, -1.0])[smaller.table.astype(int)])
    else:
        moved = np.zeros((len(smaller.table), basis.table.shape[1]))
        moved[:, [*columns, -1]] = smaller.table
    missing = ~(moved[:, None] == basis.table).all(2).any(1)
    return Basis(basis.kind, scale, np.vstack([basis.table, moved[missing]]))
