"""Sparse Bayesian linear regression."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from nac_control.world.spaces import Array

ENSEMBLE = 8
ROUNDS, OUTLIER = 3, 3.0
"""Of reweighting, and the error, in usual ones, at which a row counts for half."""


class Window:
    """Gaussian means over neighbouring rows. Any sum of linear equations holds, so it may span a break."""

    def __init__(self, weights: Array, seconds: float, period: float) -> None:
        self.period, self._roots, self._width = period, np.sqrt(weights)[:, None], seconds / period
        self._stride, self._total = max(int(1.5 * self._width), 1), np.ones(1)
        self._total = self(np.ones((len(weights), 1))) + 1e-12
        self.weights = min(self._stride / (2.5 * self._width), 1.0) * self._total[:, 0] ** 2
        """Of each mean. Those that overlap count for less."""

    def __call__(self, rows: Array) -> Array:
        sums = gaussian_filter1d(rows * self._roots, self._width, axis=0, mode="constant")
        return np.asarray(sums[:: self._stride] / self._total)


def sparse_regression(
    regressors: Array, targets: Array, weights: Array, prior: Array, firmness: float = 0.1
) -> tuple[Array, Array]:
    """The posterior mean and covariance of each target's coefficients.

    Each coefficient has its own prior variance, set by MacKay's evidence updates, so that lags which
    explain nothing drop out. That is what lets a single fall say something. `prior` is worth
    `firmness` coefficients that the data has determined.
    """
    count, weighted = weights.sum(), regressors.T * weights
    gram, moments = weighted @ regressors, (weighted @ targets).T
    energy = weights @ targets**2 + 1e-12 * count
    variances = first_guess = (energy / count)[:, None] * prior
    noise = 0.05 * energy / count
    for _ in range(8):
        covariance = np.linalg.inv(gram / noise[:, None, None] + np.eye(len(gram)) / variances[:, None])
        mean = np.einsum("kij,kj->ki", covariance, moments) / noise[:, None]
        determined = 1.0 - np.einsum("kii->ki", covariance) / variances
        unexplained = np.maximum(energy + ((mean @ gram - 2.0 * moments) * mean).sum(1), 0.0)
        noise = (unexplained + 1e-3 * energy / count) / np.maximum(count - determined.sum(1), 1.0)
        variances = (mean**2 + firmness * first_guess) / (determined + firmness)
    return mean, (covariance + covariance.transpose(0, 2, 1)) / 2


def robust_regression(
    regressors: Array, targets: Array, weights: Array, prior: Array, firmness: float
) -> tuple[Array, Array]:
    """`sparse_regression`, with little weight on the rows of a hand, a hard stop or a push."""
    trusted = weights
    for _ in range(ROUNDS):
        mean, covariance = sparse_regression(regressors, targets, trusted, prior, firmness)
        squares = (targets - regressors @ mean.T) ** 2
        usual = trusted @ squares / trusted.sum() + 1e-30
        # A fall is fitted less closely than a calm, but it is no outlier: it shows gravity best.
        trusted = weights / (1 + (squares / (OUTLIER**2 * usual + 0.1 * targets**2)).mean(1))
    return mean, covariance


def log_likelihoods(regressors: Array, targets: Array, weights: Array) -> Array:
    """Of each target under a quick ridge regression, up to a constant."""
    weighted = regressors.T * weights
    moments, energy = weighted @ targets, weights @ targets**2 + 1e-12
    explained = moments * np.linalg.solve(weighted @ regressors + 0.02 * np.eye(len(weighted)), moments)
    return np.asarray(-weights.sum() / 2 * np.log(1.001 * energy - explained.sum(0)))


def posterior_draws(covariance: Array, count: int) -> Array:
    """An ensemble of errors in each target's first `count` coefficients, in antithetic pairs."""
    draws = np.random.default_rng(0).standard_normal((ENSEMBLE // 2, len(covariance), count, 1))
    errors = (np.linalg.cholesky(covariance[:, :count, :count]) @ draws)[..., 0]
    return np.concatenate([errors, -errors])
