"""Data for a fit: short runs out of the stored transitions, and short runs of dynamics learned from them."""

import numpy as np

from nac_control.agents.neural_actor import NeuralActor, bounded
from nac_control.agents.steps import Steps
from nac_control.models.dynamics import Dynamics
from nac_control.models.network import Float

LENGTH = 16
"""Steps in a run."""
DYNAMICS_STEPS = 100
NOISE = 0.3
"""σ of imagined actions around μ."""
MARGIN = 0.5
"""How far an imagined state may lie outside all those seen, in scaled units."""


class Imagination:
    def __init__(self, agent: NeuralActor) -> None:
        self._agent = agent
        self._size = agent.spaces.observation_size
        self._dynamics = agent.parts["dynamics"] = Dynamics(
            [*agent.state_inputs, *agent.action_inputs()],
            agent.settings.critic_layers,
            [*agent.spaces.observation_names, "the reward"],
            agent.rng,
        )

    def study(self, stored: Steps) -> None:
        """Take the stored steps for the samples to come, and fit the dynamics to them."""
        self._stored = stored
        if self._agent.settings.imagined_share:
            seen = stored.next_states[: self._size]
            self._low, self._high = seen.min(1, keepdims=True) - MARGIN, seen.max(1, keepdims=True) + MARGIN
            self._reward_range = stored.rewards.min(), stored.rewards.max()
            outputs = np.vstack([seen - stored.states[: self._size], stored.rewards])
            inputs = np.vstack([stored.states, stored.actions])
            self._dynamics.fit(inputs, outputs, ~stored.alive, DYNAMICS_STEPS, self._agent.rng)

    def sample(self, runs: int) -> Steps:
        """So many runs of `LENGTH` steps."""
        agent, stored = self._agent, self._stored
        imagined = int(runs * agent.settings.imagined_share)
        real = stored.runs(agent.rng.integers(stored.count, size=runs - imagined), LENGTH)
        return real.beside(self._imagine(imagined), LENGTH) if imagined else real

    def _imagine(self, runs: int) -> Steps:
        """Follow the exploring policy from stored states. A run that ends starts again from another."""
        agent, stored, size = self._agent, self._stored, self._size
        starts = stored.states[:, agent.rng.integers(stored.count, size=(LENGTH, runs))]
        noise = NOISE * agent.rng.standard_normal((LENGTH, len(stored.actions), runs), Float)
        states, record = starts[:, 0], []
        for time in range(LENGTH):
            actions = bounded(agent.greedy(states) + noise[time])
            outputs, ended = self._dynamics.predict(states, actions)
            seen = np.minimum(np.maximum(states[:size] + outputs[:size], self._low), self._high, dtype=Float)
            following = agent.shifted(states, actions, seen)
            record.append((states, actions, outputs[size], following, ended))
            states = np.where(ended, starts[:, -1 - time], following)
        states, actions, rewards, following, ended = (
            np.concatenate(part, -1) for part in zip(*record, strict=True)
        )
        rewards = np.clip(rewards, *self._reward_range)
        return Steps(states, actions, rewards, following, ~ended, ~ended, np.full(len(ended), np.nan))
