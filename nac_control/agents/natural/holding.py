"""Rehearsal for tasks that hold a state, such as balancing.

Least squares on quadratic features of a few noisy falls gives a poor critic. The features' factors are
far easier to predict, and given that prediction the quadratic critic, the policy's own distribution of
states and so the natural gradient (Theorem 3) all have closed forms.
"""

import numpy as np

from nac_control.agents.natural.predictor import Prediction
from nac_control.world.spaces import Array

G = dict(
    g0=0.998,
    pw=2.4,
    kl=2.0,
    steps=40,
    w0=0.3,
    tol=1e-3,
    expl=0.1,
    smin=0.03,
    smax=0.3,
    sig0=0.4,
    rest=0,
    quant=0,
    leash=0.1,
    dmin=0.03,
)


def rehearse_holding(
    prediction: Prediction, gains: Array, sigma: Array, natural: bool, offline: bool
) -> tuple[Array, Array]:
    """Improve the mean action `gains` @ [1, observation], and choose the σ to explore with next."""
    dynamics, inputs, noise, cost, visited = prediction
    seen = gains.shape[1]
    gains = gains * (1 - G["rest"])
    sources = G["w0"] * visited + noise + (inputs * (sigma**2 + G["quant"])) @ _transposed(inputs)

    def closed_loop(gains: Array) -> Array:
        closed = dynamics.copy()
        closed[:, :, :seen] += inputs @ gains
        return closed

    def losses(gains: Array, discounts: Array) -> Array:
        return (_discounted_sum(_transposed(closed_loop(gains)), cost, discounts) * sources).sum((1, 2))

    for _ in range(int(G["steps"]) * (5 if offline else 1)):
        closed = closed_loop(gains)
        # A policy that falls has a finite value only over a horizon shorter than its fall.
        growth = np.maximum(np.abs(np.linalg.eigvals(closed[:, 1:, 1:])).max(1), 1.0)
        discounts = (G["g0"] / growth ** G["pw"])[:, None, None]
        value = _discounted_sum(_transposed(closed), cost, discounts)
        states = _discounted_sum(closed, sources, discounts)
        before = (value * sources).sum((1, 2))

        # Each plant counts by its relative gain, so that the worst does not drown the others.
        pull = _transposed(inputs) @ value * discounts / before[:, None, None]
        gradient = (pull @ closed @ states[:, :, :seen]).sum(0)
        stiffness = np.einsum("pii->pi", pull @ inputs)
        fisher = np.einsum("pi,pjk->ijk", stiffness, states[:, :seen, :seen]) + 1e-9 * np.eye(seen)
        if natural:
            step = -np.linalg.solve(fisher, gradient[:, :, None])[:, :, 0]
        else:
            step = -gradient / np.einsum("ijj->i", fisher)[:, None]
        divergence = (step @ visited[:seen, :seen] * step).sum() / (2.0 * G["smax"] ** 2)
        step *= np.sqrt(G["kl"] / max(divergence, G["kl"]))
        for _ in range(10):
            progress = np.log(before / losses(gains + step, discounts)).mean()
            if progress > 0.0:
                gains = gains + step
                break
            step /= 2.0
        if not progress > G["tol"] / (10 if offline else 1):
            break

    # Explore as much as costs a fixed amount, so that a strong motor is not shaken harder than a weak one.
    price = np.median(np.einsum("pii->pi", _transposed(inputs) @ value @ inputs), axis=0)
    return gains, np.clip(G["expl"] / np.sqrt(price), G["smin"], G["smax"])


def _transposed(matrices: Array) -> Array:
    return matrices.transpose(0, 2, 1)


def _discounted_sum(step: Array, total: Array, discounts: Array) -> Array:
    """Σ γᵗ Aᵗ X Aᵗᵀ over 4096 steps, by doubling."""
    step = step * np.sqrt(discounts)
    for _ in range(12):
        total = total + step @ total @ _transposed(step)
        step = step @ step
    return total
