"""The roles: an agent acts, learns from one transition, and fits on a batch; a frozen one only acts."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from nac_control.data.transitions import Batch, Transition
from nac_control.errors import InputError
from nac_control.policies.policy import Policy
from nac_control.settings import Settings
from nac_control.world.objective import Objective
from nac_control.world.spaces import Array, Arrays, Spaces


class Agent(ABC):
    """One algorithm. It keeps no experience, and all that it has learned is in `arrays()`."""

    acts: ClassVar[tuple[str, ...]] = ("discrete", "continuous")
    """The kinds of action that it can learn."""
    defaults: ClassVar[dict[str, Any]] = {}
    """Settings that this algorithm changes. A task's come on top."""
    paper: ClassVar[dict[str, Any]] = {}
    """Settings of `preset=paper`, on top of the task's."""

    fits = True
    """Whether `fit` is to be called as episodes end."""
    fit_interval: int | None = None
    """If set, `fit` is also called within episodes, after this many new transitions."""
    dropped_updates = 0
    """Updates refused because their result was not finite."""
    exploration = 1.0
    """The share of its exploration that `act` is to use. The trainer sets it."""

    def __init__(self, spaces: Spaces, settings: Settings, objective: Objective) -> None:
        self.spaces, self.settings, self.objective = spaces, settings, objective
        self.rng = np.random.default_rng([settings.seed or 0, 0])
        """The only source of randomness. Checkpoints keep it beside `state()`."""
        self.build()

    def build(self) -> None:  # noqa: B027 - optional
        """Make what is to learn, from `spaces`, `settings` and `objective`."""

    @property
    def balances(self) -> bool:
        """Whether the task is to stay at its goal. Then a long calm leaves little to explore."""
        return bool(self.objective.balances)

    def begin(self) -> None:  # noqa: B027 - optional
        """The next `act` does not continue the last: forget exploration noise and earlier actions."""

    @abstractmethod
    def act(self, observation: Array) -> tuple[Array, float]:
        """A new array with an exploring action within the range, and its probability."""

    def learn(self, transition: Transition, next_action: Array) -> None:  # noqa: B027 - optional
        """Update from one finite transition. `next_action` means nothing after a terminal one."""

    def step(self, transition: Transition) -> tuple[Array, float]:
        """Choose the next action, and then learn. An agent may do both in one go."""
        ended = transition.terminal
        decision = (transition.action, math.nan) if ended else self.act(transition.next_observation)
        self.learn(transition, decision[0])
        return decision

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
    def arrays(self) -> Arrays:
        """All that has been learned, scaling included, not copied."""

    def state(self) -> Arrays:
        return {name: array.copy() for name, array in self.arrays().items()}

    def restore(self, state: Arrays) -> None:
        """Take a `state()` of an agent with the same spaces and settings."""
        arrays = self.arrays()
        for name, array in arrays.items():
            if state[name].shape != array.shape:
                raise ValueError(f"{name} has the shape {state[name].shape}, not {array.shape}")
        for name, array in arrays.items():
            array[...] = state[name]

    def inherit(self, smaller: Any) -> None:
        """Take over from an agent of this class whose observation and action names are among ours.

        Afterwards the policy ignores the new observations, and holds new actions at zero
        (or at the nearest value in range), until it learns otherwise.
        """
        raise NotImplementedError

    @contextmanager
    def undone_unless_finite(self) -> Iterator[None]:
        """An update that fails or overflows is undone, and counted."""
        before, finite = self.state(), False
        with np.errstate(all="ignore"), suppress(np.linalg.LinAlgError):
            yield
            unbounded = {name: now for name, now in self.arrays().items() if not np.isfinite(now).all()}
            finite = all(np.array_equal(now, before[name]) for name, now in unbounded.items())
        if not finite:
            self.restore(before)
            self.dropped_updates += 1


def check_decision(agent: Agent, decision: Any) -> None:
    """For a user's agent: in process, no guard stands between it and what it drives."""
    low, high = agent.spaces.low, agent.spaces.high
    match decision:
        case np.ndarray() as action, _ if action.shape == low.shape and action.dtype == low.dtype:
            if (low <= action).all() and (action <= high).all():
                return
    expected = f"a float64 array from {low} to {high}, and its probability"
    raise InputError(f"{agent.settings.algorithm}: `act` must give {expected}, not {decision!r}")


class Frozen(Agent):
    """A saved policy, without learning or exploration. It carries the learner's state, to be resumed."""

    fits = False

    def __init__(self, policy: Policy, state: Arrays, settings: Settings, rate: float | None) -> None:
        """`rate` is the world's, which an older checkpoint may not know."""
        super().__init__(replace(policy.spaces, rate=rate), settings, Objective())
        self._policy, self._state = policy, state

    def act(self, observation: Array) -> tuple[Array, float]:
        return self._policy.action(observation), math.nan

    def policy(self) -> Policy:
        return self._policy

    def arrays(self) -> Arrays:
        return self._state
