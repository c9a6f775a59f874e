"""The roles: an agent acts, learns from one transition, and fits on a batch."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from nac_control.models.policy import Policy
from nac_control.settings import Settings
from nac_control.world.spaces import Array, Spaces

State = dict[str, Array]


class Transition(NamedTuple):
    observation: Array
    action: Array
    probability: float
    """Of the action when it was taken: a density if continuous, NaN if unknown."""
    reward: float
    next_observation: Array
    terminal: bool
    """A fall or a success. A time limit is not terminal."""
    first: bool
    """This does not continue the transition before it: an episode starts, or there was a gap."""


@dataclass(frozen=True, eq=False)
class Batch:
    """Transitions in the order they happened, one a row. Only `probabilities` may be NaN."""

    observations: Array
    actions: Array
    probabilities: Array
    rewards: Array
    next_observations: Array
    terminal: Array
    first: Array
    fresh: int = 0
    """How many of the last rows are new since the previous fit."""

    def __len__(self) -> int:
        return len(self.rewards)

    def columns(self) -> tuple[Array, ...]:
        """The arrays, in the order of `Transition`'s fields."""
        return (
            self.observations,
            self.actions,
            self.probabilities,
            self.rewards,
            self.next_observations,
            self.terminal,
            self.first,
        )

    def transitions(self) -> Iterator[Transition]:
        for observation, action, chance, reward, reached, terminal, first in zip(
            *self.columns(), strict=True
        ):
            yield Transition(observation, action, chance, reward, reached, bool(terminal), bool(first))

    def earlier_actions(self, steps: int) -> Array:
        """Each row's last `steps` actions side by side, newest first, and zero before a `first` row."""
        rows = np.arange(len(self))
        age = rows - np.maximum.accumulate(np.where(self.first, rows, 0))
        earlier = [np.roll(self.actions, back, 0) * (age >= back)[:, None] for back in range(1, steps + 1)]
        return np.hstack([np.empty((len(self), 0)), *earlier])


class Agent(ABC):
    """One algorithm. It keeps no experience, and all that it has learned is in `state()`."""

    acts: ClassVar[tuple[str, ...]] = ("discrete", "continuous")
    """The kinds of action that it can learn."""
    defaults: ClassVar[Mapping[str, Any]] = {}
    """Settings that this algorithm changes. A task's come on top."""
    paper: ClassVar[Mapping[str, Any]] = {}
    """Settings of `preset=paper`, on top of the task's."""

    fits = True
    """Whether `fit` is to be called as episodes end."""
    fit_interval: int | None = None
    """If set, `fit` is also called within episodes, after this many new transitions."""
    dropped_updates = 0
    """Updates refused because their result was not finite."""
    exploration = 1.0
    """The share of its exploration that `act` is to use. The trainer sets it."""

    def __init__(self, spaces: Spaces, settings: Settings) -> None:
        self.spaces, self.settings = spaces, settings
        self.rng = np.random.default_rng([settings.seed or 0, 0])
        """The only source of randomness. Checkpoints keep it beside `state()`."""

    @property
    def holds(self) -> bool:
        """Whether the task is to hold a state. Then a long time without a fall leaves nothing to explore."""
        return self.settings.pole.limit < math.pi

    def begin(self) -> None:  # noqa: B027 - optional
        """The next `act` does not continue the last: forget exploration noise and earlier actions."""

    @abstractmethod
    def act(self, observation: Array) -> tuple[Array, float]:
        """A new array with an exploring action within the range, and its probability."""

    def learn(self, transition: Transition, next_action: Array) -> None:  # noqa: B027 - optional
        """Update from one finite transition. `next_action` means nothing after a terminal one."""

    def fit_due(self, failed: bool) -> bool:
        """Whether the episode that just ended is worth a fit."""
        return self.fits

    def fit(self, batch: Batch, offline: bool = False) -> None:  # noqa: B027 - optional
        """Update from stored transitions. `offline`: no more are coming, so make the most of these."""

    @abstractmethod
    def policy(self) -> Policy:
        """A frozen copy of the deterministic policy."""

    def values(self, observations: Array) -> Array | None:
        """The critic's value of each row, for reports; None if it has none to give."""
        return None

    @abstractmethod
    def state(self) -> State:
        """A copy of all that has been learned, scaling included."""

    @abstractmethod
    def restore(self, state: State) -> None:
        """Take a `state()` of an agent with the same spaces and settings."""

    @abstractmethod
    def inherit(self, smaller: Any) -> None:
        """Take over from an agent of this class whose observation and action names are among ours.

        Afterwards the policy ignores the new observations, and holds new actions at zero
        (or at the nearest value in range), until it learns otherwise.
        """
