"""Data for a fit: short runs out of the stored transitions, and short runs in a model learned from them."""

from collections.abc import Iterator

import numpy as np

from nac_control import dynamics
from nac_control.agents.fitted.agent import NeuralAgent
from nac_control.agents.fitted.steps import Steps
from nac_control.data.scaling import Float
from nac_control.data.transitions import Batch
from nac_control.dynamics.environment import ModelEnvironment
from nac_control.world.spaces import Array

RUNS, LENGTH = 32, 16
"""A sample is so many runs of so many steps."""
SETTLING = 0.8
"""The share by which the pace falls within a fit."""
ERRORS = 1024
MARGIN = 0.5
"""How far an imagined state may lie outside all those seen, in scaled units."""


class Rehearsal:
    """Imagined runs are short and start from stored states, as in Janner and others' MBPO (2019)."""

    def __init__(self, agent: NeuralAgent, disturbance: float = 0.0) -> None:
        """Each imagined step is disturbed by one of the model's own errors, times `disturbance`."""
        self._agent, self._disturbance = agent, disturbance
        self._imagined_runs = int(RUNS * agent.settings.imagined_share)
        model = dynamics.global_model(agent.spaces, agent.seeing, agent.settings, agent.rng)
        self._model = agent.parts["dynamics"] = model
        self._environment = ModelEnvironment(model, agent.objective)

    def rounds(self, batch: Batch, steps: Steps) -> Iterator[tuple[Steps, float]]:
        """For each round of a fit, a sample under the policy as it then stands, and the pace to learn at."""
        agent, self._stored = self._agent, steps
        weights = batch.stretch_lengths**-0.5  # short episodes are falls, which long ones must not crowd out
        self._odds = np.cumsum(weights)
        if self._imagined_runs:
            self._identify(batch, weights)
        for done in range(rounds := agent.settings.fit_rounds):
            real = steps.runs(self._pick(RUNS - self._imagined_runs), LENGTH)
            sample = real.beside(self._imagine(), LENGTH) if self._imagined_runs else real
            yield sample, agent.pace * (1 - SETTLING * done / rounds)

    def _identify(self, batch: Batch, weights: Array) -> None:
        agent = self._agent
        self._environment.fit(batch, weights, agent.rng, agent.pace)
        self._starts = self._model.history.states(batch)
        if self._disturbance:
            self._errors = self._disturbance * self._model.error(batch, self._pick(ERRORS))
        seeing, seen = agent.seeing, self._stored.next_states[: agent.spaces.observation_size]
        self._bounds = seeing.physical(np.array([seen.min(axis=1) - MARGIN, seen.max(axis=1) + MARGIN]))

    def _pick(self, *shape: int) -> Array:
        return np.searchsorted(self._odds, self._agent.rng.random(shape) * self._odds[-1])

    def _imagine(self) -> Steps:
        """Explore from stored states. A run that ends starts again from another."""
        agent, size, record = self._agent, self._agent.spaces.observation_size, []
        picks, acting = self._pick(LENGTH, self._imagined_runs), agent.acting
        starts, model_starts, unit = self._stored.states[:, picks], self._starts[picks], acting.unit
        states, modelled, ended = starts[:, 0], model_starts[0], np.zeros(self._imagined_runs, bool)
        disturbances = agent.rng.choice(self._errors, picks.shape) if self._disturbance else [None] * LENGTH
        for time in range(LENGTH):
            if ended.any():
                states = np.where(ended, starts[:, time], states)
                modelled = np.where(ended[:, None], model_starts[time], modelled)
            actions = agent.explore(states)
            disturbance = disturbances[time]
            forces = acting.centre + unit * actions.T
            modelled, rewards, ended = self._environment.step(modelled, forces, self._bounds, disturbance)
            following = agent.shifted(states, actions, agent.seeing.scaled(modelled[:, :size]).T)
            record.append((states, actions, rewards, following, ended))
            states = following
        states, actions, rewards, following, ended = map(np.hstack, zip(*record, strict=True))
        states, following = states.astype(Float), following.astype(Float)
        return Steps(states, actions, rewards, following, ~ended, ~ended, np.full(len(ended), np.nan))
