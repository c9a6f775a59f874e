"""How badly the rest of a cart-pole's recording explains each of its steps."""

import numpy as np

from nac_control.data.history import History
from nac_control.data.transitions import Batch
from nac_control.dynamics.polynomial import PolynomialDynamics
from nac_control.world.spaces import Array

LAG_STEPS = 2
BENEFIT_OF_DOUBT = 3.0  # for an error where the model has to extrapolate


class CartPoleDynamics(PolynomialDynamics):
    """With the terms that a cart-pole's equations have, so that it holds over the whole circle."""

    def terms(self, states: Array, actions: Array) -> tuple[Array, Array]:
        _, velocity, angle, rate = states[:, :4].T
        sin, cos = np.sin(angle), np.cos(angle)
        on_cart = np.column_stack([actions, states[:, 4:], velocity, sin, sin * rate**2])
        factors = np.column_stack([velocity, rate, sin, cos, actions])
        return factors, np.hstack([on_cart, on_cart * cos[:, None]])


def surprises(batch: Batch, rows: Array) -> Array:
    """Up to 1 is ordinary. A cubic knows the common motions best, and a line is safer for the rare ones."""
    history = History(4, 1, [0.0] * LAG_STEPS)
    return np.minimum(*(_surprises(CartPoleDynamics(history, degree), batch, rows) for degree in (1, 3)))


def _surprises(model: CartPoleDynamics, batch: Batch, rows: Array) -> Array:
    """An error is ordinary if it is within the noise, or small beside the usual or the predicted change."""
    changes, weights = (batch.next_observations - batch.observations)[rows], np.zeros(len(batch))
    factors, _ = model.terms(batch.observations[rows], batch.actions[rows])
    usual_change = np.quantile(np.abs(changes), 0.9, axis=0) + 1e-9
    trusted = (np.abs(changes) <= 5 * usual_change).all(axis=1)
    if trusted.sum() < 100:
        return np.zeros(len(changes))
    for _ in range(4):
        weights[rows] = trusted
        model.fit(batch, weights, np.random.default_rng(0))
        errors = model.error(batch, rows)
        noise = 1.4826 * np.median(np.abs(errors), axis=0)
        ordinary = np.maximum(3 * noise, 0.15 * np.maximum(usual_change, np.abs(changes - errors)))
        surprise: Array = (np.abs(errors) / ordinary).max(axis=1)
        familiar = (factors >= factors[trusted].min(axis=0)) & (factors <= factors[trusted].max(axis=0))
        surprise[~familiar.all(axis=1)] /= BENEFIT_OF_DOUBT
        trusted = surprise <= max(1.0, np.median(surprise))
    return surprise
