"""Rehearsal without a model, for a task that is no balance: aKNAC's equation 37, by least-squares TD.

The equation holds whichever policy chose the actions, so it needs no importance weights.
"""

import numpy as np

from nac_control.data.history import History
from nac_control.data.transitions import Batch
from nac_control.policies.features import Basis, expand_rows
from nac_control.policies.stochastic import SIGMA, Actor, action_range
from nac_control.world.spaces import Array

ROWS = 3000
STEPS = 8
STEP_KL = 0.5
LONGEST_DISCOUNT = 0.95
"""Nearer 1, the solution for a policy unlike the stored ones is often wild."""
SHRINK = 0.97
"""Pulls ω back at each step, so that the policy never saturates for good."""
THETA_RIDGE, XI_RIDGE = 0.1, 0.01


class LeastSquaresCritic:
    """Evaluates the actor as it stands on a sample of a batch."""

    def __init__(self, actor: Actor, basis: Basis, history: History, batch: Batch) -> None:
        rows = _sample(batch)
        self.actor, self.actions, self.rewards = actor, batch.actions[rows], batch.rewards[rows]
        states = history.states(batch)[rows]
        self.features = expand_rows(actor.basis, batch.observations[rows])
        self.values = expand_rows(basis, states)
        next_states = history.advance(states, self.actions, batch.next_observations[rows])
        self.following = expand_rows(basis, next_states)
        self.following[batch.terminal[rows]] = 0.0

    def solve(self, discount: float) -> tuple[Array, Array]:
        """θ and ξ from (XᵀH + ridge) w = Xᵀr."""
        surprises, _ = self._surprises()
        scores = (surprises[:, :, None] * self.features[:, None]).reshape(len(surprises), -1)
        # A Gaussian's advantage is curved, which matters for actions far from the present mean.
        curvature = [] if len(self.actor.choices) else [surprises**2 - 1.0]
        x, xi = np.hstack([scores, *curvature, self.values]), slice(-self.values.shape[1], None)
        ridge = np.where(np.arange(x.shape[1]) < scores.shape[1], THETA_RIDGE, XI_RIDGE)
        system = x.T @ x + np.diag(ridge * np.sqrt(len(x)))
        system[:, xi] -= discount * x.T @ self.following
        weights = np.linalg.solve(system, x.T @ self.rewards)
        return weights[: scores.shape[1]].reshape(self.actor.weights.shape), weights[xi]

    def rehearse(self, discount: float, natural: bool, offline: bool) -> None:
        """Move the actor by steps of a fixed KL divergence."""
        omega = self.actor.weights
        for _ in range(STEPS * (10 if offline else 1)):
            step, _ = self.solve(min(discount, LONGEST_DISCOUNT))
            surprises, spread = self._surprises()
            if not natural:
                advantages = (surprises * (self.features @ step.T)).sum(1)
                step = (surprises.T * advantages) @ self.features
            change = self.features @ step.T
            if len(self.actor.choices):
                change -= (spread * change).sum(1, keepdims=True)
            divergence = (spread * change**2).sum(1).mean() / 2
            if divergence > 0.0:
                omega[:] = SHRINK * (omega + step * np.sqrt(STEP_KL / divergence))

    def _surprises(self) -> tuple[Array, Array]:
        """Each action's surprise, and the weight of each output in the KL divergence."""
        actor, outputs = self.actor, self.features @ self.actor.weights.T
        if not len(actor.choices):
            (middle, half), sigma = action_range(actor), actor.frame[SIGMA]
            means = np.clip(outputs * sigma, -half, half)
            return (self.actions - middle - means) / sigma, np.ones_like(outputs)
        odds = np.exp(outputs - outputs.max(1, keepdims=True))
        probabilities = odds / odds.sum(1, keepdims=True)
        taken = np.eye(len(actor.choices))[np.abs(self.actions - actor.choices.T).argmin(1)]
        # Some uniform probability keeps the bound meaningful where the policy is already certain.
        return taken - probabilities, 0.9 * probabilities + 0.1 / len(actor.choices)


def _sample(batch: Batch) -> Array:
    """The latest rows, as many again from among the rest, and the ends."""
    half = ROWS // 2
    older = max(len(batch) - half, 0)
    chosen = np.random.default_rng(0).choice(older, min(older, half), replace=False)
    return np.union1d(np.r_[chosen, older : len(batch)], np.flatnonzero(batch.terminal)[-half:])
