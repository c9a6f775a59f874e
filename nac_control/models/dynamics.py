"""A model of the world, learned from transitions alone."""

from collections.abc import Sequence

import numpy as np

from nac_control.models.network import Float, Network
from nac_control.models.optimisers import Adam
from nac_control.world.spaces import Array

RATE = 0.03


class Dynamics:
    """Predicts some quantities, and whether the episode ends, from a state and an action."""

    def __init__(
        self, inputs: Sequence[str], hidden: Sequence[int], outputs: Sequence[str], rng: np.random.Generator
    ) -> None:
        self.network = Network(inputs, hidden, [*outputs, "the end"], "relu", rng)
        self._optimiser = Adam(self.network, RATE)
        self._mean, self._spread = np.zeros((2, len(outputs), 1))
        self.errors = np.zeros((len(outputs), 1))
        """Some of those that the latest fit left, one a column."""

    def fit(self, inputs: Array, outputs: Array, ends: Array, picks: Array, pace: float) -> None:
        """Least squares on the standardised outputs, and logistic regression on the ends."""
        self._mean, self._spread = outputs.mean(1, keepdims=True), outputs.std(1, keepdims=True)
        standard = (outputs - self._mean) / np.where(self._spread > 0, self._spread, 1.0)
        table = np.vstack([inputs, standard, ends]).T.astype(Float, order="C")
        size = len(inputs)
        for step, rows in enumerate(picks):
            sample = table.take(rows, axis=0).T
            self.network.backward(self.slopes(sample[:size], sample[size:]))
            self._optimiser.step(pace * (1 - step / len(picks)))
        sample = table.take(picks[:8].ravel(), axis=0).T
        self.errors = self.slopes(sample[:size], sample[size:])[:-1] * self._spread

    def slopes(self, inputs: Array, targets: Array) -> Array:
        """Of the loss, at the network's outputs."""
        errors = self.network.forward(inputs)
        errors[-1] = 0.5 + 0.5 * np.tanh(2 * errors[-1])
        errors -= targets
        return errors

    def predict(self, states: Array, actions: Array) -> tuple[Array, Array]:
        """The outputs, and whether an end is more likely than not."""
        predicted = self.network.forward(states, actions)
        return predicted[:-1] * self._spread + self._mean, predicted[-1] > 0

    def arrays(self) -> dict[str, Array]:
        return self._optimiser.arrays()

    def inherit(self, smaller: "Dynamics") -> None:
        self.network.inherit(smaller.network)
