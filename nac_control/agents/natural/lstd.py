"""Rehearsal for any task: aKNAC's equation 37, solved on stored transitions by least-squares TD.

The equation holds whichever policy chose the actions, so it needs no importance weights.
"""

import numpy as np

from nac_control.agents.roles import Batch
from nac_control.models.features import Basis, expand_rows
from nac_control.models.stochastic import SIGMA, Actor, action_range
from nac_control.world.spaces import Array

L = dict(rows=3000, steps=5, kl=0.1, ridge=1e-3, tr=1e-3, mix=0.1, damp=1e-2, shrink=0.0, lam=0, gmax=1)


def rehearse_lstd(
    actor: Actor, basis: Basis, batch: Batch, discount: float, natural: bool, steps: int
) -> tuple[Array, Array]:
    """ω after `steps` steps of bounded KL divergence, and the last critic's ξ."""
    rows = _chosen_rows(batch)
    earlier = batch.earlier_actions(
        (basis.scale.shape[1] - batch.observations.shape[1]) // len(batch.actions.T)
    )
    earlier, actions, rewards = earlier[rows], batch.actions[rows], batch.rewards[rows]
    later = np.hstack([actions, earlier])[:, : earlier.shape[1]]
    features = expand_rows(actor.basis, batch.observations[rows])
    values = expand_rows(basis, np.hstack([batch.observations[rows], earlier]))
    following = expand_rows(basis, np.hstack([batch.next_observations[rows], later]))
    following *= min(discount, L["gmax"]) * ~batch.terminal[rows, None]

    omega = actor.weights.copy()
    for taken in range(steps + 1):
        surprises, spread = _surprises(actor, features @ omega.T, actions)
        scores = (surprises[:, :, None] * features[:, None]).reshape(len(rows), -1)
        # A Gaussian's advantage is curved, which matters for actions far from the present mean.
        curvature = surprises[:, : 0 if len(actor.choices) else None] ** 2 - 1.0
        x = np.hstack([scores, curvature, values])
        system = x.T @ x
        system[:, -values.shape[1] :] -= x.T @ following
        ridge = np.full(len(system), L["ridge"])
        ridge[: omega.size] = L["tr"]
        weights = np.linalg.solve(system + np.diag(ridge) * len(rows) ** 0.5, x.T @ rewards)
        if taken == steps:
            break
        theta = weights[: omega.size]
        step = (theta if natural else scores.T @ (scores @ theta)).reshape(omega.shape)
        change = features @ step.T
        if len(actor.choices):
            change -= (spread * change).sum(1, keepdims=True)
        divergence = (spread * change**2).sum(1).mean() / 2
        if divergence > 0.0:
            omega += step * np.sqrt(L["kl"] / divergence)
        omega *= 1 - L["shrink"]
    return omega, weights[-values.shape[1] :]


def _chosen_rows(batch: Batch) -> Array:
    """The latest rows, and as many again spread over the rest."""
    half = int(L["rows"]) // 2
    older = max(len(batch) - half, 0)
    spread = np.random.default_rng(0).permutation(older)[:half]
    return np.union1d(np.r_[spread, older : len(batch)], np.flatnonzero(batch.terminal)[-half:])


def _surprises(actor: Actor, outputs: Array, actions: Array) -> tuple[Array, Array]:
    """Each action's surprise, and the weight of each output in the KL divergence."""
    if not len(actor.choices):
        middle, half = action_range(actor)
        sigma = actor.frame[SIGMA]
        return (actions - middle) / sigma - np.clip(outputs, -half / sigma, half / sigma), np.ones_like(
            outputs
        )
    odds = np.exp(outputs - outputs.max(1, keepdims=True))
    probabilities = odds / odds.sum(1, keepdims=True)
    taken = np.eye(len(actor.choices))[np.abs(actions - actor.choices.T).argmin(1)]
    # Some uniform probability keeps the bound meaningful where the policy is already certain.
    return taken - probabilities, (1 - L["mix"]) * probabilities + L["mix"] / len(actor.choices)
