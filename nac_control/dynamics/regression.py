"""Sparse Bayesian linear regression."""

import numpy as np

from nac_control.world.spaces import Array

ENSEMBLE = 8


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


def posterior_draws(covariance: Array, count: int) -> Array:
    """An ensemble of errors in each target's first `count` coefficients, in antithetic pairs."""
    draws = np.random.default_rng(0).standard_normal((ENSEMBLE // 2, len(covariance), count, 1))
    errors = (np.linalg.cholesky(covariance[:, :count, :count]) @ draws)[..., 0]
    return np.concatenate([errors, -errors])
