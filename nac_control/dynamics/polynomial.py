"""Dynamics as a polynomial, fitted in closed form."""

from itertools import combinations_with_replacement
from math import comb
from operator import itemgetter

import numpy as np

from nac_control.data.history import History
from nac_control.data.scaling import Scaling
from nac_control.data.transitions import Batch
from nac_control.dynamics.model import Dynamics, Prediction
from nac_control.world.spaces import Array

MAX_TERMS = 300
ROWS_A_TERM = 2
MAX_ROWS = 20_000  # more add time and memory, and no accuracy
RIDGE = 1e-3  # on terms above the first degree, so that they stay calm where there is little data


class PolynomialDynamics(Dynamics):
    """Products of up to `degree` observations and actions, as the data warrants, and linear in the past."""

    def __init__(self, history: History, degree: int = 3) -> None:
        self.history, self._degree = history, degree

    def terms(self, states: Array, actions: Array) -> tuple[Array, Array]:
        """The factors of the products, and the terms that enter only linearly."""
        size, first_action = self.history.observation_size, self.history.first_action
        changes = states[:, : first_action - size] - states[:, size:first_action]
        return np.hstack([states[:, :size], actions]), np.hstack([states[:, first_action:], changes])

    def fit(self, batch: Batch, weights: Array, rng: np.random.Generator, pace: float = 1.0) -> None:
        rows = np.flatnonzero(weights)
        rows = rows[:: len(rows) // MAX_ROWS + 1]
        factors, linear = self.terms(self.history.states(batch)[rows], batch.actions[rows])
        changes = batch.next_observations[rows] - batch.observations[rows]
        targets = np.column_stack([changes, batch.rewards[rows]])
        self._scaling = Scaling.standardising(factors)
        size, budget = factors.shape[1], min(MAX_TERMS, len(rows) // ROWS_A_TERM)
        degrees = [1, *(each for each in range(2, self._degree + 1) if comb(size + each, each) <= budget)]
        fits = [self._fit(factors, linear, targets, weights[rows], degree) for degree in degrees]
        _, self._products, self._coefficients = min(fits, key=itemgetter(0))

    def _fit(
        self, factors: Array, linear: Array, targets: Array, weights: Array, degree: int
    ) -> tuple[float, Array, Array]:
        """The Bayesian information criterion, the products and their coefficients."""
        rows, size = factors.shape
        # Index `size` stands for the constant one, so these products include the lower degrees.
        products = np.array(list(combinations_with_replacement(range(size + 1), degree))).T
        root = np.sqrt(weights, dtype=float)[:, None]
        features, targets = self._features(factors, linear, products) * root, targets * root
        is_curved = np.append((products < size).sum(axis=0) > 1, np.zeros(linear.shape[1], bool))
        gram = features.T @ features
        ridge = (np.diag(gram) + 1e-9) * np.where(is_curved, RIDGE, 1e-9)
        coefficients = np.linalg.solve(gram + np.diag(ridge), features.T @ targets)
        variances = np.mean((targets - features @ coefficients) ** 2, axis=0)[targets.any(axis=0)] + 1e-30
        return (rows * np.log(variances) + len(gram) * np.log(rows)).sum(), products, coefficients

    def predict(self, states: Array, actions: Array) -> Prediction:
        parts = [slice(start, start + MAX_ROWS) for start in range(0, len(states), MAX_ROWS)]
        terms = (self.terms(states[part], actions[part]) for part in parts)
        outputs = np.vstack([self._features(*each, self._products) @ self._coefficients for each in terms])
        return Prediction(outputs[:, :-1], outputs[:, -1])

    def _features(self, factors: Array, linear: Array, products: Array) -> Array:
        factors = np.column_stack([self._scaling.scaled(factors), np.ones(len(factors))])
        terms = factors[:, products[0]]
        for columns in products[1:]:
            terms *= factors[:, columns]
        return np.hstack([terms, linear])
