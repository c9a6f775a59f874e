"""System identification of joints near a pose.

A driven joint obeys q̈ = c + Aq + Dq̇ + Bu(t − lag) + F·sign(q̇). A passive one is fitted to the driven
joints' accelerations as well, so that no flaw of a motor blurs its row. Positions only integrate
velocities. That is far less to fit than in `LinearDynamics`, and none of it depends on the control rate.
Cubic terms are fitted so that they bias nothing else. Dry friction enters the ensemble as damping.
"""

from dataclasses import replace

import numpy as np

from nac_control.data.joints import JointColumns
from nac_control.data.scaling import Scaling
from nac_control.data.transitions import Batch
from nac_control.dynamics.actuation import Actuation, DelayLine
from nac_control.dynamics.model import Dynamics, Prediction
from nac_control.dynamics.regression import ENSEMBLE, Window, posterior_draws, robust_regression
from nac_control.world.spaces import Array, Spaces

WINDOW = 0.02  # s; σ of the Gaussian that smooths both sides of the equation
LAG_MARGIN = 0.2
STUCK, STUCK_WEIGHT = 0.01, 0.2
"""Dry friction may be anything on a joint that is slower than this part of its range."""
FEW_JOINTS = 3
SPREAD = 0.4
"""Of the posterior, in the ensemble. A policy that suited all of it would be too timid to learn from."""
FIRMNESS = 0.5
"""Of the prior against pruning: the terms of a mechanism often cancel, but are seldom absent."""
SLOWNESS = np.array([1.8, 6.0, 4.2, 1.8, 6.0, 3.0, 3.0, 4.2])
"""In each member, dry friction is the damping that matches it at one over this of a velocity's range."""

# Prior variances of the scaled coefficients, for an acceleration of the usual size.
BIAS, STIFFNESS, GAIN, DAMPING, FRICTION, CUBIC = 0.01, 4.0, 4.0, 3.0, 0.03, 0.05
PASSIVE_DAMPING, PASSIVE_GAIN, COUPLING, SERVO = 0.003, 1e-6, 1.0, 0.01


class SecondOrderDynamics(Dynamics):
    """Its `history` is as long as the lag that `fit` finds."""

    def __init__(self, spaces: Spaces, joints: JointColumns, seeing: Scaling) -> None:
        self._joints, self._seeing, self._period = joints, seeing, spaces.seconds(1)
        self._acting = Scaling.between(spaces.low, spaces.high)
        self._sizes = size, motors = spaces.observation_size, spaces.action_size
        self._moving = joints.velocities[joints.placed]
        self._ratios = seeing.gain[joints.positions] * seeing.unit[self._moving]
        self._driven = np.isin(np.arange(len(joints.velocities)), joints.driven)
        self._expected = np.zeros((len(joints.velocities), 1 + size + motors))
        """A joint whose action is an acceleration is expected to follow it."""
        for motor, (name, joint) in enumerate(zip(spaces.action_names, joints.driven, strict=True)):
            if name.endswith("_acceleration") and joint >= 0:
                gain = self._acting.unit[motor] * seeing.gain[joints.velocities[joint]]
                self._expected[joint, 1 + size + motor] = gain

    def fit(self, batch: Batch, weights: Array, rng: np.random.Generator, pace: float = 1.0) -> None:
        joints, (size, motors) = self._joints, self._sizes
        before, after = self._seeing.scaled(batch.observations), self._seeing.scaled(batch.next_observations)
        middle, rates = (before + after) / 2, (after - before) / self._period
        speeds = (np.abs(before) + np.abs(after))[:, joints.velocities] / 2
        sliding = (speeds / (speeds + STUCK)).prod(1) ** min(2 / len(joints.velocities), 1)
        smooth = Window(weights * (STUCK_WEIGHT + sliding), WINDOW, self._period)
        accelerations, worth = smooth(rates[:, joints.velocities]), smooth.weights

        # A velocity that is estimated from positions is late, so the positions are taken as late too.
        ahead = smooth(rates[:, joints.positions] / self._ratios - middle[:, self._moving])
        placed = accelerations[:, joints.placed]
        self._lateness = np.clip(worth @ (ahead * placed) / (worth @ placed**2 + 1e-12), 0.0, 0.1)
        delay = np.eye(1 + size + motors)
        delay[1 + self._moving, 1 + joints.positions] = -self._lateness * self._ratios
        middle = middle @ delay[1 : 1 + size, 1 : 1 + size]

        velocities, positions = middle[:, joints.velocities], middle[:, joints.positions]
        motion = smooth(np.column_stack([np.ones(len(batch)), middle]))
        others = smooth(np.hstack([velocities / (speeds + STUCK), self._cubic_terms(positions, velocities)]))
        scaled = replace(batch, actions=self._acting.scaled(batch.actions))
        actuation = Actuation(scaled, smooth, np.hstack([motion, others]), accelerations)
        efforts = (joints.driven >= 0) & ~self._expected[:, -motors:].any(0)
        dead_bands = actuation.dead_bands(joints.driven) * efforts
        self.dead_bands, self._lags = dead_bands * self._acting.unit, actuation.lags(dead_bands)

        late = {lag: actuation.efforts(lag, dead_bands) for lag in set(self._lags)}
        members, self._couplings = self._regress(
            motion, late, others, smooth(positions**2), accelerations, worth
        )
        self._members = members @ delay.T
        self._line = DelayLine(size, motors, (1.0 + LAG_MARGIN) * self._lags.max(), self._period)
        self.history = self._line.history
        self._inputs = self.history.scaling(self._seeing, self._acting, with_action=True)

    def predict(self, states: Array, actions: Array) -> Prediction:
        matrix = self._changes(0, self._lags)
        return Prediction(matrix[:, 0] + self._inputs.scaled(np.hstack([states, actions])) @ matrix[:, 1:].T)

    def linearise(self, about: Scaling) -> Array:
        """Draws from the posterior, with lags that are a little shorter or longer."""
        stretches = 1.0 + LAG_MARGIN * np.resize([1.0, -1.0, -1.0, 1.0], ENSEMBLE)
        members = [self._changes(member, each * self._lags) for member, each in enumerate(stretches, 1)]
        return self._inputs.convert(np.array(members), about)

    def _regress(
        self,
        motion: Array,
        efforts: dict[float, Array],
        others: Array,
        squares: Array,
        accelerations: Array,
        weights: Array,
    ) -> tuple[Array, Array]:
        """Each joint's coefficients of [1, observation, action], and of the driven joints' accelerations.

        The mean comes first, and then the ensemble. `others` starts with the signs of the velocities.
        """
        count, leading = len(self._driven), accelerations[:, self._driven]
        units = np.sqrt(weights @ leading**2 / weights.sum()) + 1e-12
        prior, own = self._prior(others.shape[1]), self._expected.shape[1]
        leading, linear = leading / units, own + len(units)
        members, frictions = np.zeros((1 + ENSEMBLE, count, linear)), np.zeros((count, count))
        members[..., :own] = self._expected
        for lag, driven in set(zip(self._lags, self._driven, strict=True)):
            rows = (self._lags == lag) & (self._driven == driven)
            # What a push does changes with the pose.
            push = (efforts[lag] if driven or not len(units) else leading / 3).mean(1, keepdims=True)
            regressors = np.hstack([motion, efforts[lag], leading * (not driven), others, squares * push])
            targets = accelerations[:, rows] - regressors[:, :own] @ self._expected[rows].T
            mean, covariance = robust_regression(regressors, targets, weights, prior[rows], FIRMNESS)
            members[:, rows] += mean[:, :linear]
            members[1:, rows] += SPREAD * posterior_draws(covariance, linear)
            frictions[rows] = mean[:, linear : linear + count]
        frictions *= np.diag(frictions) < 0  # friction that would drive its joint is only noise
        members[1:, :, 1 + self._joints.velocities] += SLOWNESS[:, None, None] * frictions
        return members[..., :own], members[..., own:] / units * ~self._driven[:, None]

    def _cubic_terms(self, positions: Array, velocities: Array) -> Array:
        """Of gravity, and of centrifugal forces."""
        if velocities.shape[1] > FEW_JOINTS:
            return positions[:, :0]
        squares = np.hstack([positions, velocities[:, self._joints.placed]]) ** 2
        return np.asarray((squares[:, :, None] * positions[:, None]).reshape(len(positions), -1))

    def _prior(self, others: int) -> Array:
        """The variance of each joint's coefficients. Among many joints, few of the others matter to it."""
        joints, driven, each = self._joints, self._driven[:, None], np.arange(len(self._driven))
        foreign = min(FEW_JOINTS / len(each), 1.0) ** 2

        def of(owners: Array, variance: Array | float) -> Array:
            return np.asarray(np.where(each[:, None] == owners, 1.0, foreign) * variance)

        motion = np.empty((len(each), self._sizes[0]))
        motion[:, joints.positions] = of(each[joints.placed], STIFFNESS)
        motion[:, joints.velocities] = of(each, np.where(driven & driven.T, DAMPING, PASSIVE_DAMPING))
        # A motor's joint that is not read is taken to move at once, so it is no stand-in for the action.
        measured = (joints.driven >= 0) & (joints.placed | ~self._expected.any(1))[joints.driven]
        prior = np.hstack(
            [
                np.full((len(each), 1), BIAS),
                motion,
                of(joints.driven, np.where(measured & ~driven, PASSIVE_GAIN, GAIN)),
                of(each[self._driven], COUPLING),
                of(each, FRICTION * np.where(driven.T & ~driven, 0.01, 1.0)),
                np.full((len(each), others - len(each)), CUBIC),
                of(each[joints.placed], CUBIC),
            ]
        )
        return np.asarray(prior * np.where(self._expected.any(1), SERVO, 1.0)[:, None])

    def _changes(self, member: int, lags: Array) -> Array:
        """One step by the trapezoidal rule, from [1, state, action] as scaled to physical changes."""
        joints, size, coefficients = self._joints, self._sizes[0], self._members[member]
        pushes = self._line.taps(lags)[:, :, None] * coefficients[:, None, 1 + size :]
        accelerations = np.hstack([coefficients[:, : 1 + size], pushes.reshape(len(lags), -1)])
        rates = np.zeros((size, accelerations.shape[1]))
        rates[joints.velocities] = accelerations + self._couplings[member] @ accelerations[self._driven]
        rates[joints.positions] = self._lateness[:, None] * rates[self._moving]
        rates[joints.positions, 1 + self._moving] += 1.0
        rates[joints.positions] *= self._ratios[:, None]
        implicit = np.eye(size) / self._period - rates[:, 1 : 1 + size] / 2
        return np.asarray(np.linalg.solve(implicit, rates) * self._seeing.unit[:, None])
