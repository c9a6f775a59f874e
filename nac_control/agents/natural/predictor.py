"""What stored transitions say about the next step, near the state that is to be held.

Observations and actions are scaled to about ±1. The recent past is one vector,
z = [1, the observation, earlier observations, earlier actions], which covers lag, noise and filters.
"""

from typing import NamedTuple

import numpy as np

from nac_control.agents.roles import Batch
from nac_control.world.spaces import Array

H = dict(
    obs=2,
    act=4,
    ens=8,
    spread=1.0,
    floor=0.03,
    ufloor=0.02,
    margin=0.2,
    near=3.0,
    pri=0.1,
    cub=1.0,
    cap=150,
    stale=0.3,
    decay=0.9,
    rob=0,
    tail=30,
    calm=500,
    cross=1e-3,
    const=0.01,
)


class Prediction(NamedTuple):
    """z′ = Az + Bu + noise for each of several plausible plants, at a cost of z′ᵀQz′."""

    dynamics: Array
    inputs: Array
    noise: Array
    cost: Array
    visited: Array
    """The mean of zzᵀ over the stored transitions."""


def predict(batch: Batch, trust: Array) -> Prediction:
    """Fit scaled transitions, each of which counts as much as its `trust`."""
    size, motors = batch.observations.shape[1], batch.actions.shape[1]
    earlier = int(H["obs"]) if size <= 12 else 0
    past = _recent_past(batch, earlier)
    length = past.shape[1]
    weights = trust / (1.0 + H["near"] * (batch.next_observations**2).sum(1))

    # Cubic terms soak up the curvature of large motions, which would otherwise bias the linear ones.
    squares = batch.observations**2
    curvature = [squares * batch.observations, squares * batch.actions.mean(1, keepdims=True)]
    regressors = np.hstack([past, batch.actions, *curvature])
    prior = np.ones(regressors.shape[1])
    prior[0], prior[1 + size : 1 + size * (1 + earlier)] = H["const"], 0.1
    prior[length + motors :] = H["cub"]
    changes = batch.next_observations - batch.observations
    mean, covariance = _sparse_regression(regressors, changes, weights, prior)
    residuals = changes - regressors @ mean.T
    for _ in range(int(H["rob"])):
        weights = weights / np.maximum(
            1, (residuals**2 / (weights @ residuals**2 / weights.sum() + 1e-30)).max(1) / 9
        )
        mean, covariance = _sparse_regression(regressors, changes, weights, prior)
        residuals = changes - regressors @ mean.T

    linear = length + motors
    plants = int(H["ens"])
    draws = np.random.default_rng(0).standard_normal((plants // 2, size, linear, 1))
    errors = H["spread"] * (np.linalg.cholesky(covariance[:, :linear, :linear]) @ draws)[..., 0]
    step = np.tile(_shift(size, motors, earlier, length), (plants, 1, 1))
    step[:, 1 : 1 + size] += mean[:, :linear] + np.concatenate([errors, -errors])
    step[:, :, length:] *= np.exp(np.linspace(-H["margin"], H["margin"], plants))[:, None, None]

    noise, cost = np.zeros((2, length, length))
    noise[1 : 1 + size, 1 : 1 + size] = _mean_square(residuals, weights)
    first_action = 1 + size * (1 + earlier)
    costed = np.r_[: 1 + size, first_action : first_action + motors]
    cost[np.ix_(costed, costed)] = _cost_bowl(batch, weights)
    return Prediction(step[:, :, :length], step[:, :, length:], noise, cost, _mean_square(past, weights))


def trust_by_age(batch: Batch, forget: bool) -> Array:
    """How much each transition counts. Long calm stretches repeat themselves, and go stale once falls follow."""
    stretch = np.cumsum(batch.terminal) - batch.terminal
    lengths = np.bincount(stretch)
    to_end = np.cumsum(lengths)[stretch] - np.arange(len(batch))
    trust = np.minimum(1.0, H["cap"] / lengths[stretch])
    falling = (to_end <= H["tail"]) & (stretch < batch.terminal.sum())
    trust[falling] = 1.0
    if forget:
        falls_since = batch.terminal.sum() - stretch
        calm = np.flatnonzero((lengths[stretch] > H["calm"]) & ~falling)
        trust *= H["decay"] ** (falls_since - falls_since[-1])
        if len(calm):
            trust[: calm[-1] + 1] *= H["stale"] ** min(falls_since[calm[-1]], 10)
    return trust


def _recent_past(batch: Batch, earlier: int) -> Array:
    rows = np.arange(len(batch))
    start = np.maximum.accumulate(np.where(batch.first, rows, 0))
    observations = [batch.observations[np.maximum(rows - back, start)] for back in range(earlier + 1)]
    return np.column_stack([np.ones(len(batch)), *observations, batch.earlier_actions(int(H["act"]))])


def _shift(size: int, motors: int, earlier: int, length: int) -> Array:
    """[A B] of a plant that stands still: the past moves back by one step."""
    first_action = 1 + size * (1 + earlier)
    sources = np.r_[
        : 1 + size, 1 : 1 + size * earlier, length : length + motors, first_action : length - motors
    ]
    return np.eye(length + motors)[sources]


def _mean_square(rows: Array, weights: Array) -> Array:
    return (rows.T * weights) @ rows / weights.sum()


def _sparse_regression(
    regressors: Array, targets: Array, weights: Array, prior: Array
) -> tuple[Array, Array]:
    """The posterior mean and covariance of each target's coefficients.

    Each coefficient has its own prior variance, set by MacKay's evidence updates, so that lags which
    explain nothing drop out. That is what lets a single fall say something.
    """
    count = weights.sum()
    gram, moments = (regressors.T * weights) @ regressors, (targets.T * weights) @ regressors
    energy = weights @ targets**2 + 1e-12 * count
    variances = first_guess = np.outer(energy / count, prior)
    noise = 0.05 * energy / count
    for _ in range(8):
        covariance = np.linalg.inv(gram / noise[:, None, None] + np.eye(len(gram)) / variances[:, None])
        mean = np.einsum("kij,kj->ki", covariance, moments) / noise[:, None]
        determined = 1.0 - np.einsum("kii->ki", covariance) / variances
        unexplained = np.maximum(energy + ((mean @ gram - 2.0 * moments) * mean).sum(1), 0.0)
        noise = (unexplained + 1e-3 * energy / count) / np.maximum(count - determined.sum(1), 1.0)
        variances = (mean**2 + H["pri"] * first_guess) / (determined + H["pri"])
    return mean, (covariance + covariance.transpose(0, 2, 1)) / 2


def _cost_bowl(batch: Batch, weights: Array) -> Array:
    """The reward as a quadratic cost of [1, next observation, action], with a steepest curvature of 1.

    Where the reward is flat, as when it only counts steps, a shallow bowl around the start stands for falls.
    """
    values = np.column_stack([batch.next_observations, batch.actions])
    size = values.shape[1]
    terms = np.column_stack([np.ones(len(batch)), values, values**2])
    # A fall's own reward is often a penalty that lies on no bowl.
    weights = weights * np.where(batch.terminal, 1e-6, 1.0)
    typical = weights @ batch.rewards / weights.sum()
    root = np.sqrt(weights)[:, None]
    ridge = 1e-3 * np.eye(terms.shape[1])
    fitted = np.linalg.solve(
        (terms.T * weights) @ terms + ridge**2, (terms.T * weights) @ (typical - batch.rewards)
    )
    slope, curvature = fitted[1 : 1 + size], fitted[1 + size :]
    steepest = max(curvature.max(), np.abs(slope).max() / 2, 1e-3 * np.abs(batch.rewards).max(), 1e-300)
    floor = np.where(np.arange(size) < batch.observations.shape[1], H["floor"], H["ufloor"])
    curvature = np.maximum(curvature / steepest, floor)
    lowest = np.clip(-slope / steepest / (2.0 * curvature), -1.0, 1.0)
    offsets = np.column_stack([-lowest, np.eye(size)])
    return (offsets.T * curvature) @ offsets
