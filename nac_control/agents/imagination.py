"""Data for a fit: short runs out of the stored transitions, and short runs of dynamics learned from them."""

import numpy as np

from nac_control.agents.neural import NeuralAgent
from nac_control.agents.steps import Steps, with_squares
from nac_control.models.dynamics import Dynamics
from nac_control.models.network import Float
from nac_control.world.spaces import Array

RUNS, LENGTH = 32, 16
"""A sample is so many runs of so many steps."""
DYNAMICS_STEPS, DYNAMICS_BATCH = 100, 128
MARGIN = 0.5
"""How far an imagined state may lie outside all those seen, in scaled units."""


class Imagination:
    """Imagined runs are short and start from stored states, as in Janner and others' MBPO (2019)."""

    def __init__(self, agent: NeuralAgent, disturbance: float = 0.0) -> None:
        """Each imagined step is disturbed by one of the model's own errors, times `disturbance`."""
        self._agent, self._disturbance = agent, disturbance
        self._size = agent.spaces.observation_size
        self._imagined_runs = int(RUNS * agent.settings.imagined_share)
        self._dynamics = agent.parts["dynamics"] = Dynamics(
            [*agent.state_inputs, *agent.effort_inputs],
            agent.settings.critic_layers,
            [*agent.spaces.observation_names, "the reward"],
            agent.rng,
        )

    def study(self, stored: Steps) -> None:
        """Take the stored steps for the samples to come, and fit the dynamics to them."""
        self._stored = stored
        # Short episodes are the falls, which long calm ones must not crowd out.
        self._odds = np.cumsum(stored.episode_lengths() ** -0.5)
        if self._imagined_runs:
            seen = stored.next_states[: self._size]
            self._low, self._high = seen.min(1, keepdims=True) - MARGIN, seen.max(1, keepdims=True) + MARGIN
            self._reward_range = stored.rewards.min(), stored.rewards.max()
            outputs = np.vstack([seen - stored.states[: self._size], stored.rewards])
            inputs = np.vstack([stored.states, with_squares(stored.actions)])
            picks = self._pick(DYNAMICS_STEPS, DYNAMICS_BATCH)
            self._dynamics.fit(inputs, outputs, ~stored.alive, picks, self._agent.pace)

    def sample(self) -> Steps:
        real = self._stored.runs(self._pick(RUNS - self._imagined_runs), LENGTH)
        return real.beside(self._imagine(), LENGTH) if self._imagined_runs else real

    def _pick(self, *shape: int) -> Array:
        return np.searchsorted(self._odds, self._agent.rng.random(shape) * self._odds[-1])

    def _imagine(self) -> Steps:
        """Explore from stored states. A run that ends starts again from another."""
        agent, size, record = self._agent, self._size, []
        starts = self._stored.states[:, self._pick(LENGTH, self._imagined_runs)]
        states, ended = starts[:, 0], np.ones(self._imagined_runs, bool)
        for time in range(LENGTH):
            states = np.where(ended, starts[:, time], states)
            actions = agent.explore(states)
            outputs, ended = self._dynamics.predict(states, with_squares(actions))
            if self._disturbance:
                errors = self._dynamics.errors
                outputs -= self._disturbance * errors[:, agent.rng.integers(errors.shape[1], size=len(ended))]
            seen = np.minimum(np.maximum(states[:size] + outputs[:size], self._low), self._high, dtype=Float)
            following = agent.shifted(states, actions, seen)
            record.append((states, actions, outputs[size], following, ended))
            states = following
        states, actions, rewards, following, ended = (
            np.concatenate(part, -1) for part in zip(*record, strict=True)
        )
        rewards = np.clip(rewards, *self._reward_range)
        return Steps(states, actions, rewards, following, ~ended, ~ended, np.full(len(ended), np.nan))
