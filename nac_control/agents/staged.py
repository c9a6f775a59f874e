"""Sensorimotor enlargement: any agent, grown stage by stage into the whole task.

Zimmer masks networks of full size. Here the agent is really smaller and grows by `inherit`, so closed
inputs cost nothing, and the same step serves a robot that gains a sensor.
"""

import math
from typing import Any

import numpy as np

from nac_control.agents.roles import Agent
from nac_control.agents.stage_view import StageView, stage_views
from nac_control.data.transitions import Batch, Transition
from nac_control.policies.policy import Policy
from nac_control.settings import Settings
from nac_control.world.objective import Objective
from nac_control.world.spaces import Array, Arrays, End, Spaces


class Staged(Agent):
    """Takes the task's own transitions, and shows them to the agent inside as the current stage sees them."""

    def __init__(
        self, algorithm: type[Agent], spaces: Spaces, settings: Settings, objective: Objective
    ) -> None:
        super().__init__(spaces, settings, objective)
        self._algorithm = algorithm
        self.views = stage_views(settings.stages, spaces)
        self.stage = 0
        self.inner = self._new_agent(0)
        self.fits, self.fit_interval = self.inner.fits, self.inner.fit_interval

    @property
    def view(self) -> StageView:
        return self.views[self.stage]

    @property
    def dropped_updates(self) -> int:
        return self.inner.dropped_updates

    @dropped_updates.setter
    def dropped_updates(self, count: int) -> None:
        self.inner.dropped_updates = count

    @property
    def balances(self) -> bool:
        return self.inner.balances

    def open(self, stage: int) -> None:
        """Go on to a later stage. The policy acts as it did before."""
        grown = self._new_agent(stage)
        grown.inherit(self.inner)
        grown.dropped_updates = self.dropped_updates
        self.stage, self.inner = stage, grown

    def begin(self) -> None:
        self.inner.begin()

    def act(self, observation: Array) -> tuple[Array, float]:
        self.inner.exploration = self.exploration
        action, probability = self.inner.act(observation[self.view.seen])
        return self.view.whole_action(action), probability

    def step(self, transition: Transition) -> tuple[Array, float]:
        observation, action, probability, reward, reached, end, first = transition
        view, inner = self.view, self.inner
        reward = float(view.reward(reward, reached, action))
        if not math.isfinite(reward):
            self.dropped_updates += 1
            return self.act(reached)
        if not transition.terminal and view.past_limits(reached):
            end, _ = End.FAILED, self.act(reached)  # the task goes on, so its random stream does too
        inner.exploration = self.exploration
        seen = observation[view.seen], action[view.driven], probability, reward, reached[view.seen]
        action, probability = inner.step(Transition(*seen, end, first))
        return view.whole_action(action), probability

    def fit_due(self, failed: bool) -> bool:
        return self.inner.fit_due(failed)

    def fit(self, batch: Batch, offline: bool = False) -> None:
        if shown := self.view.batch(batch):
            self.inner.fit(shown, offline)

    def policy(self) -> Policy:
        return self.view.whole_policy(self.inner.policy())

    def values(self, observations: Array) -> Array | None:
        return self.inner.values(np.ascontiguousarray(observations[:, self.view.seen]))

    def arrays(self) -> Arrays:
        return self.inner.arrays() | {"stage": np.array(self.stage)}

    def restore(self, state: Arrays) -> None:
        current, saved = self.stage, int(state["stage"])
        if saved != current:
            self.stage, self.inner = saved, self._new_agent(saved)
        self.inner.restore({name: array for name, array in state.items() if name != "stage"})
        # A background fit may come back after its stage has ended.
        if saved < current:
            self.open(current)

    def inherit(self, smaller: Any) -> None:
        self.inner.inherit(smaller)

    def _new_agent(self, stage: int) -> Agent:
        view = self.views[stage]
        agent = self._algorithm(view.spaces, self.settings, view.objective(self.objective))
        # It carries on our random stream.
        agent.rng.bit_generator.state, self.rng = self.rng.bit_generator.state, agent.rng
        return agent
