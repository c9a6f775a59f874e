"""The one interface to a model of the dynamics. All is in physical units, with one step a row."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from nac_control.data.history import History
from nac_control.data.scaling import Scaling
from nac_control.data.transitions import Batch
from nac_control.world.spaces import Array, Arrays


class Prediction(NamedTuple):
    changes: Array
    """Of the observation, over one step."""
    rewards: Any = None
    ended: Any = None
    """A model may learn these two as well, for a task that cannot tell them."""


def past_dead_bands(actions: Array, dead_bands: Array | float) -> Array:
    return np.asarray(actions - np.clip(actions, -dead_bands, dead_bands))


class Dynamics(ABC):
    """A model writes `fit` and `predict`. Its states are those of its `history`."""

    history: History
    dead_bands: Array | float = 0.0
    """So much of each action is lost. Only `fit` takes actions as commanded: the rest take what is left."""

    @abstractmethod
    def fit(self, batch: Batch, weights: Array, rng: np.random.Generator, pace: float = 1.0) -> None:
        """Each transition counts by its weight. `pace` scales the rate of a model that learns by steps."""

    @abstractmethod
    def predict(self, states: Array, actions: Array) -> Prediction: ...

    def step(self, states: Array, actions: Array, disturbance: Any = None) -> tuple[Array, Prediction]:
        """The states that follow, with `disturbance` added to their observations."""
        prediction = self.predict(states, actions)
        observations = states[:, : self.history.observation_size] + prediction.changes
        if disturbance is not None:
            observations += disturbance
        return self.history.advance(states, actions, observations), prediction

    def error(self, batch: Batch, rows: Any = ...) -> Array:
        """By how much the next observation differs from the predicted one."""
        predicted = self.predict(self.history.states(batch)[rows], batch.actions[rows]).changes
        return np.asarray(batch.next_observations[rows] - batch.observations[rows] - predicted)

    def linearise(self, about: Scaling) -> Array:
        """An ensemble of matrices M, with changes = M·[1, a state and an action as `about` scales them].

        By default it has one member, from central differences.
        """
        steps = 0.01 * np.eye(len(about.centre))
        probes = about.physical(np.vstack([0 * steps[:1], steps, -steps]))
        changes = self.predict(*np.hsplit(probes, [self.history.size])).changes
        above, below = np.split(changes[1:], 2)
        return np.vstack([changes[0], (above - below) / 0.02]).T[None]

    def arrays(self) -> Arrays:
        """What it carries from one fit to the next, not copied."""
        return {}

    def inherit(self, smaller: Any) -> None:  # noqa: B027 - optional
        """Take over from a model with fewer observations or actions."""
