"""A deterministic network for continuous actions, explored by Gaussian noise."""

import math

import numpy as np

from nac_control.agents.fitted.agent import NeuralAgent
from nac_control.agents.fitted.steps import Steps
from nac_control.data.scaling import Float
from nac_control.policies.policy import Layer, Policy
from nac_control.world.spaces import Array, Arrays

IMAGINED_NOISE = 0.5
SEARCH_CORRELATION = 0.95
"""Slow noise carries farther."""


def bounded(actions: Array) -> Array:
    return np.minimum(np.maximum(actions, -1), 1)


class NeuralActor(NeuralAgent):
    """The actor μ sees the observation alone. Its output is a scaled action, measured from rest."""

    acts = ("continuous",)
    paper = NeuralAgent.paper | {"noise_correlation": 0}

    def build(self) -> None:
        super().build()
        spaces, settings = self.spaces, self.settings
        self.actor = self.parts["actor"] = self.learner(
            spaces.observation_names, settings.actor_layers, spaces.action_names, settings.actor_rate
        )
        self._noise = np.zeros(spaces.action_size)

    def wishes(self, states: Array) -> Array:
        """μ before it is clipped to the range."""
        return self.actor.network.forward(states[: self.spaces.observation_size]) + self.rest

    def greedy(self, states: Array) -> Array:
        return bounded(self.wishes(states))

    def explore(self, states: Array) -> Array:
        means = self.greedy(states)
        return bounded(means + IMAGINED_NOISE * self.rng.standard_normal(means.shape, Float))

    @property
    def deviation(self) -> float:
        noise = self.settings.action_noise
        return self.exploration * (max(self.search_width, noise) if self.searching else noise)

    def density(self, offsets: Array) -> Array:
        """π of scaled actions that lie `offsets` from μ. It ignores the clip, and the noise's correlation."""
        deviation = self.deviation
        squares = np.square(offsets, dtype=float).sum(axis=0)
        return np.exp(squares / (-2 * deviation**2)) / (deviation * math.sqrt(2 * math.pi)) ** len(offsets)

    def importance(self, steps: Steps) -> Array:
        """The slides' c = min(1, π/π₀), and 1 where π₀ is unknown."""
        return np.fmin(1.0, self.density(steps.actions - self.greedy(steps.states)) / steps.densities)

    def begin(self) -> None:
        self._noise[:] = self.rng.standard_normal(len(self._noise))

    def act(self, observation: Array) -> tuple[Array, float]:
        spaces = self.spaces
        kept = SEARCH_CORRELATION if self.searching and self.fit_count else self.settings.noise_correlation
        self._noise *= kept
        self._noise += math.sqrt(1 - kept * kept) * self.rng.standard_normal(len(self._noise))
        mean = self.greedy(self.seeing.columns(observation[None]))[:, 0]
        scaled = bounded(mean + self.deviation * self._noise)
        action = self.acting.centre + self.half_range * scaled
        action = np.minimum(np.maximum(action, spaces.low), spaces.high)
        return action, float(self.density(scaled - mean) / self.volume)

    def policy(self) -> Policy:
        *hidden, (weights, bias, _) = self.actor.network.layers(self.seeing)
        rest = self.spaces.rest
        return Policy(self.spaces, [*hidden, Layer(weights * self.half_range, bias * self.half_range + rest)])

    def arrays(self) -> Arrays:
        return super().arrays() | {"noise": self._noise}
