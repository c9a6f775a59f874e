"""What becomes of a command before it moves a joint: a dead band, and a lag."""

import math

import numpy as np

from nac_control.data.history import History
from nac_control.data.transitions import Batch
from nac_control.dynamics.model import past_dead_bands
from nac_control.dynamics.regression import Window, log_likelihoods
from nac_control.world.spaces import Array

LAGS = np.array([0, 7, 14, 20, 26, 32, 40, 50, 65, 85, 110, 150]) / 1000  # s
USUAL_LAG = 0.025  # s; that of the estimated velocity included
DEAD_BANDS, DEAD_BAND_DOUBT = np.arange(13) * 0.02, 10.0
"""As parts of the largest effort, and the log likelihood that each unit of that has to earn."""
STAGES = 4


class DelayLine:
    """Earlier actions, as far back as `longest`. Past `STAGES` periods each stage is a filter."""

    def __init__(self, observations: int, motors: int, longest: float, period: float) -> None:
        self._stage = max(longest / STAGES, period)
        self._stages = math.ceil(longest / self._stage - 1e-9)
        self.history = History(observations, motors, [1.0 - period / self._stage] * self._stages)

    def taps(self, lags: Array) -> Array:
        """For each lag, the share of each stage, and then of the action itself."""
        places = np.roll(np.arange(1 + self._stages), -1)
        return np.asarray(np.maximum(1.0 - np.abs(places - lags[:, None] / self._stage), 0.0))


class Actuation:
    """Finds the lags and dead bands that best explain `accelerations`, beside the regressors in `motion`."""

    def __init__(self, batch: Batch, window: Window, motion: Array, accelerations: Array) -> None:
        self._actions, self._ages, self._window = batch.actions, batch.ages, window
        self._motion, self._accelerations = motion, accelerations

    def efforts(self, lag: float, dead_bands: Array | float) -> Array:
        """The actions as they take effect, under the window."""
        actions = past_dead_bands(self._actions, dead_bands)
        line = DelayLine(0, actions.shape[1], lag, self._window.period)
        stages = np.hstack([line.history.earlier_actions(actions, self._ages), actions])
        return self._window(
            line.taps(np.array([lag]))[0] @ stages.reshape(len(actions), -1, actions.shape[1])
        )

    def lags(self, dead_bands: Array | float) -> Array:
        """Of each joint. One whose own motion says little goes with the others."""
        evidence = self._evidence([self.efforts(lag, dead_bands) for lag in LAGS])
        shared = np.maximum(evidence, -5.0).sum(1) - 2.0 * np.log((LAGS + 0.01) / (USUAL_LAG + 0.01)) ** 2
        return np.asarray(LAGS[(evidence + shared[:, None]).argmax(0)])

    def dead_bands(self, driven: Array) -> Array:
        """Of each motor, as the joint that it drives shows it."""
        lag = LAGS[int(np.median(np.searchsorted(LAGS, self.lags(0.0)[driven])))]
        evidence = self._evidence([self.efforts(lag, dead_band) for dead_band in DEAD_BANDS])
        return np.asarray(DEAD_BANDS[(evidence[:, driven] - DEAD_BAND_DOUBT * DEAD_BANDS[:, None]).argmax(0)])

    def _evidence(self, efforts: list[Array]) -> Array:
        candidates = (np.hstack([self._motion, effort]) for effort in efforts)
        scores = [log_likelihoods(each, self._accelerations, self._window.weights) for each in candidates]
        return np.asarray(scores - np.max(scores, axis=0))
