"""System identification near one state, by sparse Bayesian linear regression on the recent past."""

import numpy as np

from nac_control.data.history import History
from nac_control.data.scaling import Scaling
from nac_control.data.transitions import Batch
from nac_control.dynamics.model import Dynamics, Prediction
from nac_control.dynamics.regression import posterior_draws, sparse_regression
from nac_control.world.spaces import Array, Spaces

FILTER_POLE = 0.6
LAG_STEPS = 4


class LinearDynamics(Dynamics):
    """Linear about the centre of `seeing`. Cubic terms take up large motions, which would bias the rest."""

    def __init__(self, spaces: Spaces, seeing: Scaling) -> None:
        size, motors = spaces.observation_size, spaces.action_size
        # A fit's time grows with the cube of a state's length, so larger tasks get a shorter past.
        action_poles = [0.0] * LAG_STEPS + [FILTER_POLE] if motors <= 2 else [0.0]
        history = self.history = History(size, motors, action_poles, [FILTER_POLE] * (3 if size <= 5 else 0))
        self._seeing = seeing
        self._inputs = history.scaling(seeing, Scaling.between(spaces.low, spaces.high), with_action=True)

    def fit(self, batch: Batch, weights: Array, rng: np.random.Generator, pace: float = 1.0) -> None:
        regressors = self._regressors(self.history.states(batch), batch.actions)
        prior = np.ones(regressors.shape[1])
        prior[0], prior[1 + self.history.observation_size : 1 + self.history.first_action] = 0.01, 0.1
        changes = (batch.next_observations - batch.observations) * self._seeing.gain
        self._mean, self._covariance = sparse_regression(regressors, changes, weights, prior)

    def predict(self, states: Array, actions: Array) -> Prediction:
        return Prediction(self._regressors(states, actions) @ self._mean.T * self._seeing.unit)

    def linearise(self, about: Scaling) -> Array:
        """Antithetic draws from the posterior of the linear terms."""
        linear = 1 + len(about.centre)
        members = self._mean[:, :linear] + posterior_draws(self._covariance, linear)
        return self._inputs.convert(members * self._seeing.unit[:, None], about)

    def _regressors(self, states: Array, actions: Array) -> Array:
        inputs = self._inputs.scaled(np.hstack([states, actions]))
        seen, effort = inputs[:, : self.history.observation_size], inputs[:, self.history.size :].mean(1)
        squares = seen * seen
        return np.column_stack([np.ones(len(inputs)), inputs, squares * seen, squares * effort[:, None]])
