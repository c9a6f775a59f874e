"""Polynomial models of how a robot moves, fitted to its recorded steps."""

from itertools import combinations_with_replacement
from math import comb
from operator import itemgetter

import numpy as np

from nac_control.world.spaces import Array

MAX_TERMS = 300
ROWS_A_TERM = 2
MAX_ROWS = 20_000  # more add time and memory, and no accuracy
BENEFIT_OF_DOUBT = 3.0  # for an error where the model has to extrapolate
RIDGE = 1e-3  # on terms above the first degree, so that they stay calm where there is little data


class Polynomial:
    """Least squares on products of up to `degree` inputs, as the data warrants, and linear in `extras`."""

    def __init__(self, inputs: Array, extras: Array, targets: Array, degree: int = 3) -> None:
        inputs, extras, targets = (
            part[:: len(targets) // MAX_ROWS + 1] for part in (inputs, extras, targets)
        )
        self._centre, self._scale = inputs.mean(axis=0), inputs.std(axis=0) + 1e-9
        size, budget = inputs.shape[1], min(MAX_TERMS, len(targets) // ROWS_A_TERM)
        degrees = [1, *(higher for higher in range(2, degree + 1) if comb(size + higher, higher) <= budget)]
        fits = [self._fit(inputs, extras, targets, candidate) for candidate in degrees]
        _, self._products, self._weights = min(fits, key=itemgetter(0))

    def _fit(self, inputs: Array, extras: Array, targets: Array, degree: int) -> tuple[float, Array, Array]:
        """The Bayesian information criterion, the products and their weights."""
        rows, size = inputs.shape
        # Index `size` stands for the constant one, so these products include the lower degrees.
        products = np.array(list(combinations_with_replacement(range(size + 1), degree))).T
        features = self._features(inputs, extras, products)
        is_curved = np.append((products < size).sum(axis=0) > 1, np.zeros(extras.shape[1], bool))
        gram = features.T @ features
        ridge = (np.diag(gram) + 1e-9) * np.where(is_curved, RIDGE, 1e-9)
        weights = np.linalg.solve(gram + np.diag(ridge), features.T @ targets)
        variances = np.mean((targets - features @ weights) ** 2, axis=0) + 1e-30
        return rows * np.log(variances).sum() + weights.size * np.log(rows), products, weights

    def predict(self, inputs: Array, extras: Array) -> Array:
        parts = [slice(start, start + MAX_ROWS) for start in range(0, len(inputs), MAX_ROWS)]
        return np.vstack(
            [self._features(inputs[part], extras[part], self._products) @ self._weights for part in parts]
        )

    def _features(self, inputs: Array, extras: Array, products: Array) -> Array:
        factors = np.column_stack([(inputs - self._centre) / self._scale, np.ones(len(inputs))])
        terms = factors[:, products[0]]
        for columns in products[1:]:
            terms *= factors[:, columns]
        return np.hstack([terms, extras])


def surprises(inputs: Array, extras: Array, changes: Array) -> Array:
    """How badly the other rows explain each row's `changes`. Up to 1 is ordinary.

    A cubic knows the common motions best, and a line is safer for the rare ones, so either may explain a row.
    """
    return np.minimum(_surprises(inputs, extras, changes, 1), _surprises(inputs, extras, changes, 3))


def _surprises(inputs: Array, extras: Array, changes: Array, degree: int) -> Array:
    """An error is ordinary if it is within the noise, or small beside the usual or the predicted change."""
    usual_change = np.quantile(np.abs(changes), 0.9, axis=0) + 1e-9
    trusted = (np.abs(changes) <= 5 * usual_change).all(axis=1)
    if trusted.sum() < 100:
        return np.zeros(len(changes))
    for _ in range(4):
        model = Polynomial(inputs[trusted], extras[trusted], changes[trusted], degree)
        predicted = model.predict(inputs, extras)
        errors = np.abs(changes - predicted)
        noise = 1.4826 * np.median(errors, axis=0)
        ordinary = np.maximum(3 * noise, 0.15 * np.maximum(usual_change, np.abs(predicted)))
        surprise: Array = (errors / ordinary).max(axis=1)
        familiar = (inputs >= inputs[trusted].min(axis=0)) & (inputs <= inputs[trusted].max(axis=0))
        surprise[~familiar.all(axis=1)] /= BENEFIT_OF_DOUBT
        trusted = surprise <= max(1.0, np.median(surprise))
    return surprise
