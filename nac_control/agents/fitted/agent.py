"""What the fitted family shares: scaling, networks, the pace of learning, and growing."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from nac_control.agents.fading import FAINTEST
from nac_control.agents.fitted.flat_rewards import flat_surplus, with_direction
from nac_control.agents.fitted.steps import Steps
from nac_control.agents.roles import Agent
from nac_control.data.scaling import Scaling
from nac_control.data.transitions import Batch
from nac_control.errors import InputError
from nac_control.policies.critic import NeuralCritic
from nac_control.policies.inputs import Inputs
from nac_control.policies.network import Network
from nac_control.policies.optimisers import OPTIMISERS, Optimiser
from nac_control.world.spaces import Array, Arrays

MAX_LAYERS, MAX_WEIGHTS = 64, 8_000_000
"""With more, a checkpoint would be too large to read."""
HARDWARE_SEARCH = 0.4
"""The σ of the first search on a real motor, as a share of half its range."""
YOUTH = 10
"""So many fits are made at full pace."""
SLOWEST = 0.3
OFFLINE_FITS = 20
"""An offline fit is this many ordinary ones."""


class NeuralAgent(Agent):
    """Networks see observations scaled to about ±2 and actions to ±1."""

    paper = {"return_lambda": 0, "flat_reward_aids": False}

    def build(self) -> None:
        spaces, settings = self.spaces, self.settings
        for name in ("actor_layers", "critic_layers"):
            hidden = getattr(settings, name)
            if len(hidden) > MAX_LAYERS or sum(a * b for a, b in pairwise(hidden)) > MAX_WEIGHTS:
                raise InputError(f"{name} may have at most {MAX_LAYERS} layers and {MAX_WEIGHTS:,} weights")
        self.seeing = Scaling(spaces.observation_names, reach=2.0)
        self.inputs = Inputs(spaces, self.seeing, settings.action_history)
        self.acting = self.inputs.acting
        self.half_range = self.acting.unit
        self.volume = self.half_range[self.half_range > 0].prod()
        """Turns a density of physical actions into one of scaled actions."""
        self.rest = self.acting.columns(np.clip(0.0, spaces.low, spaces.high)[None])
        """The scaled action that is nearest to zero."""
        self.parts: dict[str, Any] = {"scaling": self.seeing}
        """All that learns. Each has `arrays` and `inherit`."""
        self.fit_count = np.zeros((), int)
        self.searching = np.array(self.fits and settings.flat_reward_aids)
        """No reward has yet said anything, so exploration is at its widest."""
        self.search_width = 1.0 if settings.sim else HARDWARE_SEARCH

    def learner(
        self, inputs: Sequence[str], hidden: Sequence[int], outputs: Sequence[str], rate: float
    ) -> Optimiser:
        network = Network(inputs, hidden, outputs, self.settings.activation, self.rng)
        return OPTIMISERS[self.settings.optimiser](network, rate)

    def make_critic(self, inputs: Sequence[str], outputs: Sequence[str]) -> None:
        learner = self.learner(inputs, self.settings.critic_layers, outputs, self.settings.critic_rate)
        self.critic = self.parts["critic"] = NeuralCritic(learner)

    def value(self, states: Array) -> Array:
        """Of each column, under the policy."""
        return self.critic.values(states)[0]

    def values(self, observations: Array) -> Array:
        return self.value(self.inputs.at_rest(observations))

    def shifted(self, states: Array, actions: Array, next_observations: Array) -> Array:
        """The states that follow, one a column."""
        return self.inputs.history.advance(states.T, actions.T, next_observations.T).T

    def steps(self, batch: Batch) -> Steps:
        states = self.inputs.state_scaling().columns(self.inputs.history.states(batch))
        actions = self.acting.columns(batch.actions)
        return Steps(
            states,
            actions,
            batch.rewards.astype(float),
            np.ascontiguousarray(self.shifted(states, actions, self.seeing.columns(batch.next_observations))),
            alive=~batch.terminal,
            continued=~(batch.terminal | np.append(batch.first[1:], True)),
            densities=batch.probabilities * self.volume,
        )

    def fit_due(self, failed: bool) -> bool:
        """Steps without exploration do not show what another action would do, and would mislead a fit."""
        return self.fits and self.exploration > FAINTEST

    def fit(self, batch: Batch, offline: bool = False) -> None:
        if not self.fits or not len(batch):
            return
        with self.undone_unless_finite():
            self.seeing.cover_most(batch.next_observations)
            surplus = flat_surplus(batch, self.acting) if self.settings.flat_reward_aids else None
            # A search never starts again: it would topple a robot whose falls have left its memory.
            self.searching[()] &= surplus is not None and not (surplus.any() or batch.terminal.any())
            if surplus is not None and not self.searching:
                batch = with_direction(batch, surplus, self.objective, self.seeing, self.settings.discount)
            batch = replace(batch, fresh=len(batch)) if offline else batch
            steps = self.steps(batch)
            for _ in range(OFFLINE_FITS if offline else 1):
                self.fit_steps(batch, steps)
                self.fit_count += 1

    @property
    def age(self) -> float:
        """1 in the first fits, and then in proportion to their number."""
        return max(1.0, (int(self.fit_count) + 1) / YOUTH)

    @property
    def pace(self) -> float:
        """The share of the learning rates in use. It falls with age, but learning never stops."""
        return max(SLOWEST, self.age**-0.5)

    def explore(self, states: Array) -> Array:
        """Scaled actions to try in the model."""
        raise NotImplementedError

    def fit_steps(self, batch: Batch, steps: Steps) -> None:
        """One fit on all that is stored, given as it is and as the networks see it."""

    def arrays(self) -> Arrays:
        parts = self.parts.items()
        learned = {f"{part}.{name}": array for part, owner in parts for name, array in owner.arrays().items()}
        return learned | {"fit_count": self.fit_count, "searching": self.searching}

    def inherit(self, smaller: "NeuralAgent") -> None:
        for name, part in self.parts.items():
            part.inherit(smaller.parts[name])
        self.fit_count[()] = min(int(smaller.fit_count), 1)  # there is much to learn again
        self.searching[()] = smaller.searching
