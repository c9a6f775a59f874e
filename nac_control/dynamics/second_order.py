"""System identification of joints near a pose.

A driven joint obeys q̈ = c + Aq + Dq̇ + Bu(t − lag) + F·sign(q̇). A passive one is fitted to the driven
joints' accelerations as well, so that no flaw of a motor blurs its row. Positions only integrate
velocities. That is far less to fit than in `LinearDynamics`, and none of it depends on the control rate.
Cubic terms are fitted so that they bias nothing else. Dry friction enters the ensemble as damping.
"""

import math

import numpy as np
from scipy.ndimage import gaussian_filter1d

from nac_control.data.history import History
from nac_control.data.joints import JointColumns
from nac_control.data.scaling import Scaling
from nac_control.data.transitions import Batch
from nac_control.dynamics.model import Dynamics, Prediction, past_dead_bands
from nac_control.dynamics.regression import ENSEMBLE, posterior_draws, sparse_regression
from nac_control.world.spaces import Array, Spaces

WINDOW = 0.02  # s; σ of the Gaussian that smooths both sides of the equation
LAGS = np.array([0, 7, 14, 20, 26, 32, 40, 50, 65, 85, 110, 150]) / 1000  # s
USUAL_LAG, LAG_MARGIN, LAG_STAGES = 0.025, 0.2, 4
DEAD_BANDS, DEAD_BAND_DOUBT = np.arange(13) * 0.02, 10.0
"""As parts of the largest effort, and the log likelihood that each unit of that has to earn."""
STUCK, STUCK_WEIGHT = 0.01, 0.2
"""Dry friction may be anything on a joint that is slower than this part of its range."""
ROUNDS, OUTLIER = 3, 3.0
"""Of reweighting, against a hand, a hard stop or a push; and the error at which a row counts for half."""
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
        smooth = _Window(weights * (STUCK_WEIGHT + sliding), self._period)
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
        squares = smooth(positions**2)
        choices, efforts = self._fit_motors(batch, smooth, np.hstack([motion, others]), accelerations)
        leading = accelerations[:, self._driven]
        units = np.sqrt(worth @ leading**2 / worth.sum()) + 1e-12
        prior, linear = self._prior(others.shape[1]), len(delay) + len(units)
        members = np.zeros((1 + ENSEMBLE, len(choices), linear))
        frictions = np.zeros((len(choices), len(choices)))
        for choice, driven in set(zip(choices, self._driven, strict=True)):
            rows, effort = (choices == choice) & (self._driven == driven), efforts[choice]
            pushes = effort if driven or not len(units) else leading / units / 3
            bent = squares * pushes.mean(1, keepdims=True)
            regressors = np.hstack([motion, effort, (not driven) * leading / units, others, bent])
            expected = np.pad(self._expected[rows], ((0, 0), (0, len(units))))
            targets = accelerations[:, rows] - regressors[:, :linear] @ expected.T
            mean, covariance = _robust_regression(regressors, targets, worth, prior[rows])
            members[:, rows] = mean[:, :linear] + expected
            members[1:, rows] += SPREAD * posterior_draws(covariance, linear)
            frictions[rows] = mean[:, linear : linear + len(choices)]
        frictions *= np.diag(frictions) < 0  # friction that would drive its joint is only noise
        members[1:, :, 1 + joints.velocities] += SLOWNESS[:, None, None] * frictions
        self._members = members[..., : len(delay)] @ delay.T
        self._couplings = members[..., len(delay) :] / units * ~self._driven[:, None]
        self._lags = LAGS[choices]
        self._stage, self.history = self._delay_line((1.0 + LAG_MARGIN) * self._lags.max())
        self._inputs = self.history.scaling(self._seeing, self._acting, with_action=True)

    def predict(self, states: Array, actions: Array) -> Prediction:
        matrix = self._changes(0, self._lags)
        return Prediction(matrix[:, 0] + self._inputs.scaled(np.hstack([states, actions])) @ matrix[:, 1:].T)

    def linearise(self, about: Scaling) -> Array:
        """Draws from the posterior, with lags that are a little shorter or longer."""
        stretches = 1.0 + LAG_MARGIN * np.resize([1.0, -1.0, -1.0, 1.0], ENSEMBLE)
        members = [self._changes(member, each * self._lags) for member, each in enumerate(stretches, 1)]
        return self._inputs.convert(np.array(members), about)

    def _fit_motors(
        self, batch: Batch, smooth: "_Window", motion: Array, accelerations: Array
    ) -> tuple[Array, list[Array]]:
        """Set `dead_bands`. Gives each joint's index in `LAGS`, and the actions that take effect at each."""
        ages, driven, unit = batch.ages, self._joints.driven, self._acting.unit

        def efforts(lag: float, dead_bands: Array | float) -> Array:
            return smooth(self._late(past_dead_bands(batch.actions, dead_bands), ages, lag))

        def lags(dead_bands: Array | float) -> tuple[Array, list[Array]]:
            """A joint whose own motion says little goes with the others."""
            candidates = [efforts(lag, dead_bands) for lag in LAGS]
            evidence = _evidence(motion, candidates, accelerations, smooth.weights)
            shared = np.maximum(evidence, -5.0).sum(1) - 2.0 * np.log((LAGS + 0.01) / (USUAL_LAG + 0.01)) ** 2
            return (evidence + shared[:, None]).argmax(0), candidates

        lag = LAGS[int(np.median(lags(0.0)[0][driven]))]
        evidence = _evidence(
            motion, [efforts(lag, each * unit) for each in DEAD_BANDS], accelerations, smooth.weights
        )
        shares = DEAD_BANDS[(evidence[:, driven] - DEAD_BAND_DOUBT * DEAD_BANDS[:, None]).argmax(0)]
        self.dead_bands = shares * unit * ((driven >= 0) & ~self._expected[:, -len(unit) :].any(0))
        return lags(self.dead_bands)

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

    def _delay_line(self, longest: float) -> tuple[float, History]:
        """The mean delay of each stage, and the history that has them."""
        stage = max(longest / LAG_STAGES, self._period)
        return stage, History(*self._sizes, [1.0 - self._period / stage] * math.ceil(longest / stage - 1e-9))

    def _late(self, actions: Array, ages: Array, lag: float) -> Array:
        """The actions as they take effect, scaled."""
        stage, history = self._delay_line(lag)
        line = np.hstack([actions, history.earlier_actions(actions, ages)])
        line = line.reshape(len(actions), -1, history.action_size)
        return self._acting.scaled(_taps(np.array([lag / stage]), line.shape[1])[0] @ line)

    def _changes(self, member: int, lags: Array) -> Array:
        """One step by the trapezoidal rule, from [1, state, action] as scaled to physical changes."""
        joints, (size, motors), coefficients = self._joints, self._sizes, self._members[member]
        taps = _taps(lags / self._stage, 1 + (self.history.size - size) // motors)
        pushes = np.roll(taps, -1, 1)[:, :, None] * coefficients[:, None, 1 + size :]
        accelerations = np.hstack([coefficients[:, : 1 + size], pushes.reshape(len(lags), -1)])
        rates = np.zeros((size, accelerations.shape[1]))
        rates[joints.velocities] = accelerations + self._couplings[member] @ accelerations[self._driven]
        rates[joints.positions] = self._lateness[:, None] * rates[self._moving]
        rates[joints.positions, 1 + self._moving] += 1.0
        rates[joints.positions] *= self._ratios[:, None]
        implicit = np.eye(size) / self._period - rates[:, 1 : 1 + size] / 2
        return np.asarray(np.linalg.solve(implicit, rates) * self._seeing.unit[:, None])


class _Window:
    """Weighted means over neighbouring rows. Any sum of the equations holds too, so it may span a break."""

    def __init__(self, weights: Array, period: float) -> None:
        self._roots, self._width = np.sqrt(weights)[:, None], WINDOW / period
        self._stride, self._total = max(int(1.5 * self._width), 1), np.ones(1)
        self._total = self(np.ones((len(weights), 1))) + 1e-12
        self.weights = min(self._stride / (2.5 * self._width), 1.0) * self._total[:, 0] ** 2
        """Of each mean. Those that overlap count for less."""

    def __call__(self, rows: Array) -> Array:
        sums = gaussian_filter1d(rows * self._roots, self._width, axis=0, mode="constant")
        return np.asarray(sums[:: self._stride] / self._total)


def _taps(lags: Array, count: int) -> Array:
    """How much of the action and of each stage of a delay line makes up each lag, given in stages."""
    return np.asarray(np.maximum(1.0 - np.abs(np.arange(count) - lags[:, None]), 0.0))


def _robust_regression(
    regressors: Array, targets: Array, weights: Array, prior: Array
) -> tuple[Array, Array]:
    trusted = weights
    for _ in range(ROUNDS):
        mean, covariance = sparse_regression(regressors, targets, trusted, prior, FIRMNESS)
        squares = (targets - regressors @ mean.T) ** 2
        usual = trusted @ squares / trusted.sum() + 1e-30
        # A fall is fitted less closely than a calm, but it is no outlier: it shows gravity best.
        trusted = weights / (1 + (squares / (OUTLIER**2 * usual + 0.1 * targets**2)).mean(1))
    return mean, covariance


def _evidence(motion: Array, efforts: list[Array], accelerations: Array, weights: Array) -> Array:
    """The log likelihood of each of `efforts` for each joint, against that of the best."""
    scores, energy = [], weights @ accelerations**2 + 1e-12
    for effort in efforts:
        regressors = np.hstack([motion, effort])
        weighted = regressors.T * weights
        moments = weighted @ accelerations
        explained = moments * np.linalg.solve(weighted @ regressors + 0.02 * np.eye(len(weighted)), moments)
        scores.append(-weights.sum() / 2 * np.log(1.001 * energy - explained.sum(0)))
    return np.asarray(scores - np.max(scores, axis=0))
