"""What the fitted family shares: scaling, networks, saving, growing, and refusing what is not finite."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from nac_control.agents.fading import FAINTEST
from nac_control.agents.flat_rewards import nothing_found, with_scores_spread, with_ties_broken
from nac_control.agents.roles import Agent, Batch, State
from nac_control.agents.steps import Steps
from nac_control.errors import InputError
from nac_control.models.network import Network
from nac_control.models.optimisers import OPTIMISERS, Optimiser
from nac_control.models.scaling import Scaling
from nac_control.settings import Settings
from nac_control.world.spaces import Array, Spaces

MAX_LAYERS, MAX_WEIGHTS = 64, 8_000_000
"""With more, a checkpoint would be too large to read."""
HARDWARE_SEARCH = 0.4
"""The σ of the first search on a real motor, as a share of half its range."""
YOUTH = 10
"""So many fits are made at full pace."""
SLOWEST = 0.3
SETTLING = 0.8
"""The share by which the pace falls within a fit."""
OFFLINE_FITS = 20
"""An offline fit is this many ordinary ones."""


class NeuralAgent(Agent):
    """Networks see observations scaled to about ±2 and actions to ±1."""

    def __init__(self, spaces: Spaces, settings: Settings) -> None:
        super().__init__(spaces, settings)
        for name in ("actor_layers", "critic_layers"):
            hidden = getattr(settings, name)
            if len(hidden) > MAX_LAYERS or sum(a * b for a, b in pairwise(hidden)) > MAX_WEIGHTS:
                raise InputError(f"{name} may have at most {MAX_LAYERS} layers and {MAX_WEIGHTS:,} weights")
        self.seeing = Scaling(spaces.observation_names, reach=2.0)
        self.acting = Scaling(spaces.action_names, reach=1.0)
        self.acting.cover(spaces.low, spaces.high)
        self.half_range = (spaces.high - spaces.low) / 2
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

    def action_inputs(self, back: int = 0) -> list[str]:
        return [f"action {name}, {back} steps ago" for name in self.spaces.action_names]

    @property
    def effort_inputs(self) -> list[str]:
        """The names of what `with_squares` gives."""
        return [*self.action_inputs(), *(f"action {name}, squared" for name in self.spaces.action_names)]

    @property
    def state_inputs(self) -> list[str]:
        earlier = range(1, self.settings.action_history + 1)
        return [
            *self.spaces.observation_names,
            *(name for back in earlier for name in self.action_inputs(back)),
        ]

    def learner(
        self, inputs: Sequence[str], hidden: Sequence[int], outputs: Sequence[str], rate: float
    ) -> Optimiser:
        network = Network(inputs, hidden, outputs, self.settings.activation, self.rng)
        return OPTIMISERS[self.settings.optimiser](network, rate)

    def shifted(self, states: Array, actions: Array, next_observations: Array) -> Array:
        """The states that follow: `actions` have become the newest of the earlier ones."""
        if not self.settings.action_history:
            return next_observations
        return np.concatenate([next_observations, actions, states[len(next_observations) : -len(actions)]])

    def resting_states(self, observations: Array) -> Array:
        earlier = np.tile(self.rest, (self.settings.action_history, len(observations)))
        return np.vstack([self.seeing.columns(observations), earlier])

    def steps(self, batch: Batch) -> Steps:
        history = self.settings.action_history
        earlier = np.hsplit(batch.earlier_actions(history), history) if history else []
        states = np.vstack([self.seeing.columns(batch.observations), *map(self.acting.columns, earlier)])
        actions = self.acting.columns(batch.actions)
        return Steps(
            states,
            actions,
            batch.rewards.astype(float),
            self.shifted(states, actions, self.seeing.columns(batch.next_observations)),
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
        before = self.state()
        try:
            with np.errstate(all="ignore"):
                self.seeing.cover_most(batch.next_observations)
                steps = self.steps(batch)
                aided = self.settings.flat_reward_aids
                # A search never starts again: it would topple a robot whose falls have left its memory.
                self.searching[()] = aided and self.searching and nothing_found(steps)
                if aided and not self.searching:
                    steps = with_ties_broken(with_scores_spread(steps), self.spaces.observation_size)
                for _ in range(OFFLINE_FITS if offline else 1):
                    self.fit_steps(steps, steps.size if offline else batch.fresh)
                    self.fit_count += 1
            finite = self.is_finite()
        except np.linalg.LinAlgError:
            finite = False
        if not finite:
            self.restore(before)
            self.dropped_updates += 1

    @property
    def age(self) -> float:
        """1 in the first fits, and then in proportion to their number."""
        return max(1.0, (int(self.fit_count) + 1) / YOUTH)

    @property
    def pace(self) -> float:
        """The share of the learning rates in use. It falls with age, but learning never stops."""
        return max(SLOWEST, self.age**-0.5)

    def round_paces(self) -> list[float]:
        rounds = self.settings.fit_rounds
        return [self.pace * (1 - SETTLING * done / rounds) for done in range(rounds)]

    def explore(self, states: Array) -> Array:
        """Scaled actions to try in imagined states."""
        raise NotImplementedError

    def fit_steps(self, steps: Steps, fresh: int) -> None:
        """One fit on all stored steps, of which the last `fresh` are new."""

    def is_finite(self) -> bool:
        return all(np.isfinite(array).all() for array in self.arrays().values())

    def arrays(self) -> State:
        """All of the state, not copied."""
        parts = self.parts.items()
        learned = {f"{part}.{name}": array for part, owner in parts for name, array in owner.arrays().items()}
        return learned | {"fit_count": self.fit_count, "searching": self.searching}

    def state(self) -> State:
        return {name: array.copy() for name, array in self.arrays().items()}

    def restore(self, state: State) -> None:
        arrays = self.arrays()
        for name, array in arrays.items():
            if state[name].shape != array.shape:
                raise ValueError(f"{name} has the shape {state[name].shape}, not {array.shape}")
        for name, array in arrays.items():
            array[...] = state[name]

    def inherit(self, smaller: "NeuralAgent") -> None:
        for name, part in self.parts.items():
            part.inherit(smaller.parts[name])
        self.fit_count[()] = min(int(smaller.fit_count), 1)  # there is much to learn again
        self.searching[()] = smaller.searching
