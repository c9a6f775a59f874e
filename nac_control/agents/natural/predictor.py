"""What stored transitions say about the next step, near the state that is to be held.

Observations and actions come scaled to about ±1. The recent past is one vector,
z = [1, the observation, echoes of it, earlier actions], which covers lag, noise and velocity filters.
"""

from typing import NamedTuple

import numpy as np

from nac_control.agents.roles import Batch
from nac_control.world.spaces import Array

PLANTS = 8
GAIN_MARGIN = 0.2
"""The plants' motors also differ by ± this part."""
FADE = 0.6
LAG_STEPS = 4
FLOOR_OBSERVATION, FLOOR_ACTION = 0.03, 0.02
"""The least curvature of the cost, as a part of its steepest."""

FALL_STEPS, CALM_WORTH, CALM_STEPS = 30, 150, 500
KEPT_PER_FALL, CALM_KEPT_PER_FALL = 0.9, 0.1


class Prediction(NamedTuple):
    """z′ = Az + Bu + noise for each of several plausible plants, at a cost of zᵀQz."""

    dynamics: Array
    inputs: Array
    noise: Array
    cost: Array
    visited: Array
    """The mean of zzᵀ over the stored transitions."""


def trust_by_age(terminal: Array, forget: bool) -> Array:
    """How much each transition counts.

    A long balance repeats itself, so it counts for no more than a few falls. When falls follow it the plant
    may have changed, so each of them all but erases what came before.
    """
    stretch = np.cumsum(terminal) - terminal
    lengths, falls = np.bincount(stretch), terminal.sum()
    falling = (np.cumsum(lengths)[stretch] - np.arange(len(terminal)) <= FALL_STEPS) & (stretch < falls)
    trust = np.where(falling, 1.0, np.minimum(1.0, CALM_WORTH / lengths[stretch]))
    if forget:
        upsets = np.where((lengths[stretch] > CALM_STEPS) & ~falling, falls - stretch, 0)
        trust *= CALM_KEPT_PER_FALL ** np.maximum.accumulate(upsets[::-1])[::-1]
        trust *= KEPT_PER_FALL ** (stretch[-1] - stretch)
    return trust


def predict(batch: Batch, trust: Array) -> Prediction:
    """Fit the transitions, each of which counts as much as its `trust`, and less if it is far out."""
    size, motors = batch.observations.shape[1], batch.actions.shape[1]
    # A fit's time grows with the cube of z's length, so larger tasks get a shorter past.
    observation_fades = [FADE] * (3 if size <= 5 else 0)
    action_fades = [0.0] * LAG_STEPS + [FADE] if motors <= 2 else [0.0]
    past = _recent_past(batch, observation_fades, action_fades)
    length, first_action = past.shape[1], 1 + size * (1 + len(observation_fades))
    weights = trust / (1.0 + 3.0 * (batch.next_observations**2).sum(1))

    # Cubic terms soak up the curvature of large motions, which would otherwise bias the linear ones.
    squares = batch.observations**2
    cubics = [squares * batch.observations, squares * batch.actions.mean(1, keepdims=True)]
    regressors = np.hstack([past, batch.actions, *cubics])
    prior = np.ones(regressors.shape[1])
    prior[0], prior[1 + size : first_action] = 0.01, 0.1
    changes = batch.next_observations - batch.observations
    mean, covariance = _sparse_regression(regressors, changes, weights, prior)

    linear = length + motors
    draws = np.random.default_rng(0).standard_normal((PLANTS // 2, size, linear, 1))
    errors = (np.linalg.cholesky(covariance[:, :linear, :linear]) @ draws)[..., 0]
    step = np.tile(_standing_still(size, motors, observation_fades, action_fades), (PLANTS, 1, 1))
    step[:, 1 : 1 + size] += mean[:, :linear] + np.concatenate([errors, -errors])
    step[:, :, length:] *= np.exp(np.linspace(-GAIN_MARGIN, GAIN_MARGIN, PLANTS))[:, None, None]

    noise, cost = np.zeros((2, length, length))
    noise[1 : 1 + size, 1 : 1 + size] = _mean_square(changes - regressors @ mean.T, weights)
    costed = np.r_[: 1 + size, first_action : first_action + motors]
    cost[np.ix_(costed, costed)] = _cost_bowl(batch, weights)
    return Prediction(step[:, :, :length], step[:, :, length:], noise, cost, _mean_square(past, weights))


def _recent_past(batch: Batch, observation_fades: list[float], action_fades: list[float]) -> Array:
    """Before a `first` row, the observation is taken to have stood still under no action."""
    rows = np.arange(len(batch))
    start = np.maximum.accumulate(np.where(batch.first, rows, 0))
    initial = batch.observations[start]
    moved = _echoes(batch.observations - initial, rows - start, observation_fades)
    actions = _echoes(batch.actions, rows - start, action_fades)
    return np.column_stack([np.ones(len(rows)), batch.observations, *(initial + e for e in moved), *actions])


def _echoes(signal: Array, age: Array, fades: list[float]) -> list[Array]:
    """A chain of filters e′ = fade·e + (1 - fade)·(the one before). With a fade of 0, each is a delay."""
    echoes = []
    for fade in fades:
        signal = (1.0 - fade) * np.roll(signal, 1, 0) * (age >= 1)[:, None]
        for back in (1, 2, 4, 8, 16) if fade else ():
            signal[back:] += signal[:-back] * (fade**back * (age[back:] >= back))[:, None]
        echoes.append(signal)
    return echoes


def _standing_still(
    size: int, motors: int, observation_fades: list[float], action_fades: list[float]
) -> Array:
    """[A B] of a plant in which only the echoes move."""
    fades = np.r_[np.zeros(1 + size), np.repeat(observation_fades, size), np.repeat(action_fades, motors)]
    length, first_action = len(fades), 1 + size * (1 + len(observation_fades))
    sources = np.r_[
        : 1 + size, 1 : first_action - size, length : length + motors, first_action : length - motors
    ]
    identity = np.eye(length + motors)
    return np.asarray(fades[:, None] * identity[:length] + (1.0 - fades[:, None]) * identity[sources])


def _mean_square(rows: Array, weights: Array) -> Array:
    return np.asarray((rows.T * weights) @ rows / weights.sum())


def _sparse_regression(
    regressors: Array, targets: Array, weights: Array, prior: Array
) -> tuple[Array, Array]:
    """The posterior mean and covariance of each target's coefficients.

    Each coefficient has its own prior variance, set by MacKay's evidence updates, so that lags which
    explain nothing drop out. That is what lets a single fall say something.
    """
    count, weighted = weights.sum(), regressors.T * weights
    gram, moments = weighted @ regressors, (weighted @ targets).T
    energy = weights @ targets**2 + 1e-12 * count
    variances = first_guess = np.outer(energy / count, prior)
    noise = 0.05 * energy / count
    for _ in range(8):
        covariance = np.linalg.inv(gram / noise[:, None, None] + np.eye(len(gram)) / variances[:, None])
        mean = np.einsum("kij,kj->ki", covariance, moments) / noise[:, None]
        determined = 1.0 - np.einsum("kii->ki", covariance) / variances
        unexplained = np.maximum(energy + ((mean @ gram - 2.0 * moments) * mean).sum(1), 0.0)
        noise = (unexplained + 1e-3 * energy / count) / np.maximum(count - determined.sum(1), 1.0)
        variances = (mean**2 + 0.1 * first_guess) / (determined + 0.1)
    return mean, (covariance + covariance.transpose(0, 2, 1)) / 2


def _cost_bowl(batch: Batch, weights: Array) -> Array:
    """The reward as a quadratic cost of [1, next observation, action], with a steepest curvature of 1.

    Where the reward is flat, as when it only counts steps, a shallow bowl around the start stands for falls.
    """
    values = np.column_stack([batch.next_observations, batch.actions])
    size = values.shape[1]
    terms = np.column_stack([np.ones(len(batch)), values, values**2])
    # A fall's own reward is often a penalty that lies on no bowl.
    weighted = terms.T * weights * np.where(batch.terminal, 1e-6, 1.0)
    shortfall = np.median(batch.rewards) - batch.rewards
    fitted = np.linalg.solve(weighted @ terms + 1e-6 * np.eye(len(weighted)), weighted @ shortfall)
    slope, curvature = fitted[1 : 1 + size], fitted[1 + size :]
    steepest = max(curvature.max(), np.abs(slope).max() / 2, 1e-3 * np.abs(batch.rewards).max()) or 1.0
    floor = np.where(np.arange(size) < batch.observations.shape[1], FLOOR_OBSERVATION, FLOOR_ACTION)
    curvature = np.maximum(curvature / steepest, floor)
    lowest = np.clip(-slope / steepest / (2.0 * curvature), -1.0, 1.0)
    offsets = np.column_stack([-lowest, np.eye(size)])
    return np.asarray((offsets.T * curvature) @ offsets)
