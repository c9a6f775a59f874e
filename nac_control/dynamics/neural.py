"""Dynamics as one network, which goes on learning from fit to fit."""

from collections.abc import Sequence

import numpy as np

from nac_control.data.history import History
from nac_control.data.scaling import FARTHEST, Float, Scaling
from nac_control.data.transitions import Batch
from nac_control.dynamics.model import Dynamics, Prediction
from nac_control.policies.inputs import Inputs, with_squares
from nac_control.policies.network import Network
from nac_control.policies.optimisers import Adam
from nac_control.world.spaces import Array, Arrays, Spaces

RATE, STEPS, MINIBATCH = 0.03, 100, 128


class NeuralDynamics(Dynamics):
    """Least squares on the standardised changes and reward, and logistic regression on the end."""

    def __init__(
        self, spaces: Spaces, seeing: Scaling, lag: int, hidden: Sequence[int], rng: np.random.Generator
    ) -> None:
        self._inputs = Inputs(spaces, seeing, lag)
        self.history: History = self._inputs.history
        outputs = [*spaces.observation_names, "the reward", "the end"]
        self.network = Network(self._inputs.names_with_effort, hidden, outputs, "relu", rng)
        self._optimiser = Adam(self.network, RATE)

    def fit(self, batch: Batch, weights: Array, rng: np.random.Generator, pace: float = 1.0) -> None:
        odds, inputs = np.cumsum(weights), self._inputs
        picks = np.searchsorted(odds, rng.random(STEPS * MINIBATCH) * odds[-1])
        self._state_scaling = inputs.state_scaling()
        glitch = FARTHEST * (inputs.seeing.high - inputs.seeing.low)
        changes = np.clip(batch.next_observations - batch.observations, -glitch, glitch)
        outputs = np.column_stack([changes, batch.rewards])
        scaling = Scaling.standardising(outputs)
        self._mean, self._unit = scaling.centre, scaling.unit
        states = self._state_scaling.columns(self.history.states(batch))
        blocks = states, with_squares(inputs.acting.columns(batch.actions))
        table = np.vstack([*blocks, scaling.scaled(outputs).T, batch.terminal]).T.astype(Float, order="C")
        size = len(self.network.inputs)
        for step, rows in enumerate(np.split(picks, STEPS)):
            sample = table.take(rows, axis=0).T
            self.network.backward(self.slopes(sample[:size], sample[size:]))
            self._optimiser.step(pace * (1 - step / STEPS))

    def slopes(self, inputs: Array, targets: Array) -> Array:
        """Of the loss, at the network's outputs."""
        errors = self.network.forward(inputs)
        errors[-1] = 0.5 + 0.5 * np.tanh(2 * errors[-1])
        errors -= targets
        return errors

    def predict(self, states: Array, actions: Array) -> Prediction:
        efforts = with_squares(self._inputs.acting.scaled(actions).T)
        predicted = self.network.forward(self._state_scaling.scaled(states).T, efforts)
        outputs = predicted[:-1].T * self._unit + self._mean
        return Prediction(outputs[:, :-1], outputs[:, -1], predicted[-1] > 0)

    def arrays(self) -> Arrays:
        return self._optimiser.arrays()

    def inherit(self, smaller: "NeuralDynamics") -> None:
        self.network.inherit(smaller.network)
