"""The world as one stage shows it: fewer observations and actions, its own reward and limits."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from nac_control.data.transitions import Batch
from nac_control.errors import InputError, unknown
from nac_control.policies.policy import Layer, Policy
from nac_control.settings.stages import Stage, read_stages
from nac_control.world.formula import formula
from nac_control.world.objective import Objective
from nac_control.world.spaces import Array, End, Spaces


class StageView:
    def __init__(self, stage: Stage, whole: Spaces) -> None:
        self.stage, self.whole = stage, whole
        observations, actions = whole.observation_names, whole.action_names
        self.seen = _columns("observation", _by_joint(stage.observations, observations), observations)
        self.driven = _columns("action", _by_joint(stage.actions, actions), actions)
        self.spaces = replace(
            whole,
            observation_names=tuple(whole.observation_names[column] for column in self.seen),
            action_names=tuple(whole.action_names[column] for column in self.driven),
            low=whole.low[self.driven],
            high=whole.high[self.driven],
        )
        self.rest = whole.rest
        """Where closed actions are held."""
        self._limited = _columns("observation", stage.limits, whole.observation_names)
        bounds = [stage.limits[whole.observation_names[column]] for column in self._limited]
        self._low, self._high = np.reshape(bounds, (-1, 2)).T
        self._reward = formula(stage.reward or "reward", ["reward", *observations, *actions])

    def reward(self, task_reward: Array | float, reached: Array, action: Array) -> Any:
        """For one transition or for rows of them."""
        if not self.stage.reward:
            return task_reward
        given = np.asarray(task_reward)
        values = np.concatenate([given[..., None], reached, action], axis=-1)
        with np.errstate(all="ignore"):
            return np.zeros(given.shape) + self._reward(values)

    def past_limits(self, observation: Array) -> Any:
        if not self.stage.limits:
            return np.False_
        limited = observation.take(self._limited, axis=-1)
        return ((limited < self._low) | (limited > self._high)).any(axis=-1)

    def whole_action(self, action: Array) -> Array:
        if len(action) == len(self.rest):
            return action
        whole = self.rest.copy()
        whole[self.driven] = action
        return whole

    def objective(self, whole: Objective) -> Objective:
        """The task can be asked only about all of its observations. A stage's limits may make a balance."""
        task = whole.task if not self.whole.missing_from(self.spaces) else None
        balances = whole.balances or (None if self.stage.limits else whole.balances)
        goal = None if whole.goal is None else whole.goal[self.seen]
        return Objective(goal, balances, task, whole.limits if task else np.inf, whole.tells_falls)

    def batch(self, batch: Batch) -> Batch:
        """Stored transitions scored again, without those that this stage could not have seen."""
        rewards = self.reward(batch.rewards, batch.next_observations, batch.actions)
        actions, probabilities = batch.actions.take(self.driven, axis=1), batch.probabilities
        if self.whole.choices is None:
            # A density from when an action was held still says nothing about that action.
            probabilities = np.where((actions == self.rest[self.driven]).any(axis=1), np.nan, probabilities)
        fell = self.past_limits(batch.next_observations) & ~batch.terminal
        return replace(
            batch,
            observations=batch.observations.take(self.seen, axis=1),
            actions=actions,
            probabilities=probabilities,
            rewards=rewards,
            next_observations=batch.next_observations.take(self.seen, axis=1),
            ends=np.where(fell, End.FAILED, batch.ends),
        ).select(np.isfinite(rewards) & ~self.past_limits(batch.observations))

    def whole_policy(self, policy: Policy) -> Policy:
        """The same policy on the task's raw observation and full action."""
        first, *layers = policy.layers
        widened = np.eye(self.whole.observation_size)[:, self.seen] @ first.weights
        layers.insert(0, first._replace(weights=widened))
        if len(self.driven) < self.whole.action_size:
            held = self.whole_action(np.zeros(len(self.driven)))
            layers.append(Layer(np.eye(self.whole.action_size)[self.driven], held))
        return Policy(self.whole, layers)


def stage_views(stages: str, whole: Spaces) -> list[StageView]:
    """A view for each stage of the `stages` setting, checked against the task."""
    views: list[StageView] = []
    for number, stage in enumerate(read_stages(stages), 1):
        try:
            view = StageView(stage, whole)
            if views and (closed := views[-1].spaces.missing_from(view.spaces)):
                raise InputError(f"it closes {', '.join(closed)}; what a stage opens, the next must list too")
        except InputError as error:
            raise InputError(f"stage {number}: {error}") from None
        views.append(view)
    return views


def _by_joint(names: Sequence[str], known: Sequence[str]) -> Sequence[str]:
    """No names stand for all, and a joint's name for its own, such as `elbow_position`."""
    found: list[str] = []
    for name in names:
        parts = [each for each in known if each.rpartition("_")[0] == name]
        found += [name] if name in known or not parts else parts
    return found or known


def _columns(kind: str, names: Iterable[str], known: Sequence[str]) -> Array:
    for name in names:
        if name not in known:
            raise unknown(kind, name, known)
    return np.array([column for column, name in enumerate(known) if name in names], np.intp)
