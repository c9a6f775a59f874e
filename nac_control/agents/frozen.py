"""A saved policy, run without learning or exploration."""

import math
from dataclasses import replace

from nac_control.agents.roles import Agent
from nac_control.policies.policy import Policy
from nac_control.settings import Settings
from nac_control.world.objective import Objective
from nac_control.world.spaces import Array, Arrays


class Frozen(Agent):
    """Carries the learner's state along untouched, so that its run's checkpoint still resumes."""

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
