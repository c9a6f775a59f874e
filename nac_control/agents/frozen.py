"""A saved policy, run without learning or exploration."""

import math
from dataclasses import replace
from typing import Any

from nac_control.agents.roles import Agent, State
from nac_control.models.policy import Policy
from nac_control.settings import Settings
from nac_control.world.spaces import Array


class Frozen(Agent):
    """Carries the learner's state along untouched, so that its run's checkpoint still resumes."""

    fits = False

    def __init__(self, policy: Policy, state: State, settings: Settings, rate: float | None) -> None:
        """`rate` is the world's, which an older checkpoint may not know."""
        super().__init__(replace(policy.spaces, rate=rate), settings)
        self._policy, self._state = policy, state

    def act(self, observation: Array) -> tuple[Array, float]:
        return self._policy.action(observation), math.nan

    def policy(self) -> Policy:
        return self._policy

    def state(self) -> State:
        return self._state

    def restore(self, state: State) -> None:
        self._state = state

    def inherit(self, smaller: Any) -> None:
        raise NotImplementedError("a frozen policy does not grow")
