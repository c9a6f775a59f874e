"""The linear-quadratic regulator of an ensemble of plants, found by natural policy gradient.

The policy sees only a part of the state and serves every plant, so no Riccati equation gives it. But its
quadratic value, its distribution of states and so its natural gradient (Theorem 3) have closed forms.
"""

from typing import NamedTuple

import numpy as np

from nac_control.world.spaces import Array

STEPS = 40
MAX_KL = 2.0
"""Of one step, over the stored states, at the widest σ."""
DISCOUNT = 0.998
"""A task's own γ may look too short a way ahead to see a slow drift off the rail."""
SIGMA_RANGE = (0.03, 0.3)
EXPLORATION_COST = 0.01


class LinearQuadratic(NamedTuple):
    """z′ = Az + Bu + noise for each plant, at a cost of zᵀQz. z starts with 1 and the observation."""

    dynamics: Array
    inputs: Array
    noise: Array
    cost: Array
    visited: Array
    """The mean of zzᵀ over the stored transitions."""
    stride: int = 1
    """At a high control rate, so many steps count as one, and share their exploration noise."""


def improve(problem: LinearQuadratic, gains: Array, sigma: Array, natural: bool) -> tuple[Array, Array]:
    """Better gains for the mean action, `gains` @ [1, observation], and the σ to explore with next."""
    dynamics, inputs, noise, cost, visited, stride = problem
    size = gains.shape[1]
    sources = 0.3 / stride * visited + noise + (inputs * stride * sigma**2) @ _transposed(inputs)

    def closed_loop(gains: Array) -> Array:
        closed = dynamics.copy()
        closed[:, :, :size] += inputs @ gains
        return closed

    slack = length = 1.0
    for _ in range(STEPS):
        # A policy that falls has a finite value only over a horizon shorter than its fall.
        closed = closed_loop(gains)
        growth = np.maximum(np.abs(np.linalg.eigvals(closed[:, 1:, 1:])).max(1), 1.0)
        discounts = ((DISCOUNT ** (1 / stride) / growth**0.4) ** slack / growth**2)[:, None, None]
        value = _discounted_sum(_transposed(closed), cost, discounts)
        states = _discounted_sum(closed, sources, discounts)
        losses = (value * sources).sum((1, 2))

        # Each plant counts by its relative gain, so that the worst does not drown the others.
        pull = _transposed(inputs) @ value * discounts / losses[:, None, None]
        gradient = (pull @ closed @ states[:, :, :size]).sum(0)
        # The Fisher matrix of each action, times the curvature of Q in it, which gives the step its length.
        metric = np.einsum("pii,pjk->ijk", pull @ inputs, states[:, :size, :size]) + 1e-9 * np.eye(size)
        if natural and len(gains) > 1:  # motors that move the same joints must not each make the whole step
            curvature, spread = (pull @ inputs).sum(0), states[:, :size, :size]
            shares = np.einsum("pii->p", pull @ inputs) / np.trace(curvature)
            spread = np.tensordot(shares, spread, 1) + 1e-9 * np.eye(size)
            step = -np.linalg.solve(curvature, np.linalg.solve(spread, gradient.T).T)
        elif natural:
            step = -np.linalg.solve(metric, gradient[:, :, None])[:, :, 0]
        else:
            step = -gradient / np.einsum("ijj->i", metric)[:, None]
        divergence = (step @ visited[:size, :size] * step).sum() / (2.0 * SIGMA_RANGE[1] ** 2)
        step *= np.sqrt(MAX_KL / max(divergence, MAX_KL))
        length = min(1.0, 4.0 * length)
        for _ in range(8):
            tried = _discounted_sum(_transposed(closed_loop(gains + length * step)), cost, discounts)
            progress = np.log(losses / (tried * sources).sum((1, 2))).mean()
            if progress > 0.0:
                gains = gains + length * step
                break
            length /= 2.0

        falls = np.median(growth) > 1.0
        if falls and slack > 0.02 and not progress > 0.03:
            slack *= 0.4  # the best policy for this horizon still falls, so look further
        elif not progress > 1e-3:
            break
        elif not falls:
            slack = min(1.0, 1.5 * slack)

    # Explore as much as costs a fixed amount, so that a strong motor is not shaken harder than a weak one.
    price = np.median(np.einsum("pii->pi", _transposed(inputs) @ value @ inputs), axis=0)
    return gains, np.clip(np.sqrt(EXPLORATION_COST / (stride * price)), *SIGMA_RANGE)


def _transposed(matrices: Array) -> Array:
    """A copy, which multiplies faster than a view."""
    return matrices.transpose(0, 2, 1).copy()


def _discounted_sum(step: Array, total: Array, discounts: Array) -> Array:
    """Σ γᵗ Aᵗ X Aᵗᵀ over 4096 steps, by doubling."""
    step = step * np.sqrt(discounts)
    for _ in range(12):
        total = total + step @ total @ _transposed(step)
        step = step @ step
    return total
