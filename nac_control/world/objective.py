"""What a task tells a learner beforehand: its goal, and the rewards and ends of steps not yet taken."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from nac_control.settings import Settings
from nac_control.sim.plants import wrap
from nac_control.world.balance import Balance
from nac_control.world.spaces import Array, End
from nac_control.world.task import Task
from nac_control.world.tasks import CartPole, SwingUp, is_gym, make_task


@dataclass(frozen=True, eq=False)
class Objective:
    """By default nothing is declared, as with Gymnasium."""

    goal: Array | None = None
    """As an observation."""
    balances: bool | None = None
    task: Task | None = None
    """One of its own, so that asking it disturbs no episode."""
    limits: Array | float = math.inf
    """Of each observation: to pass ± this is a fall."""
    tells_falls: bool = False

    def centre(self, starts: Array) -> Array:
        """Where a balance is to stay. One that was not declared stays where its episodes start."""
        return self.goal if self.balances and self.goal is not None else np.median(starts, axis=0)

    def rewards(self, observations: Array, actions: Array) -> Array:
        """For reaching each row of `observations`. NaN where the task cannot tell."""
        if self.task is None:
            return np.full(len(actions), np.nan)
        if type(self.task).reward in (
            Balance.reward,
            CartPole.reward,
            SwingUp.reward,
        ):  # these take many steps at once
            return np.asarray(self.task.reward(observations.T, actions.T))
        return _ask(self.task.reward, math.nan, observations, actions)

    def ended(self, observations: Array) -> Array:
        """Whether each row is known to end an episode."""
        ended = (np.abs(observations) > self.limits).any(axis=1)
        if self.task and (_writes(self.task, "failed") or _writes(self.task, "succeeded")):
            ended |= _ask(self.task.end_of_observation, End.FAILED, observations) > End.RUNNING
        return np.asarray(ended)

    def falls(self, rewards: Array, ends: Array) -> Array:
        """Which steps were falls. Gymnasium does not tell a goal from one, which pays less than going on."""
        falls = ends == End.FAILED
        if not self.tells_falls and falls.any():
            usual = rewards.mean()
            falls &= rewards[falls].mean() < max(usual, 2.0 * usual)
        return np.asarray(falls)


def make_objective(settings: Settings) -> Objective:
    if is_gym(settings.task):
        return Objective()
    task = make_task(settings)
    rng, goal, balances = np.random.default_rng(0), _declared(task, "goal_state"), _declared(task, "balances")
    home = np.ravel([(joint.goal, 0.0) for joint in settings.described])
    starts = np.array([task.start(rng) for _ in range(20)])
    poles = [2 * place for place, joint in enumerate(settings.described) if joint.wraps and not joint.driven]
    toppled = starts[0].copy()
    for pole in poles:
        toppled[pole : pole + 2] = wrap(toppled[pole] + math.pi), 0.0
    if balances is None and task.end_of_state(toppled) == End.FAILED:
        balances = True
    if balances and (np.cos(starts - (starts[0] if goal is None else home + goal))[:, poles] < 0).any():
        balances = None
    # A joint's limit can be told from an observation that is the joint's position as it stands.
    probe = rng.uniform(0.1, 0.2, len(home))
    seen = task.begin(home + probe)
    limits = np.full(len(seen), np.inf)
    for place, limit in task.joint_limits.items():
        limits[np.abs(seen - probe[place]) < 1e-12] = limit + abs(home[place])
    goal = None if goal is None else task.begin(home + goal)
    return Objective(goal, balances, task, limits, tells_falls=True)


def lasting_is_balancing(settings: Settings) -> bool | None:
    """None if only the episodes can tell."""
    objective = make_objective(settings)
    return False if objective.task and _writes(objective.task, "succeeded") else objective.balances


def _declared(task: Task, name: str) -> Any:
    """What a parent class says does not hold for a subclass that starts its episodes elsewhere."""
    owner = next(each for each in (task, *type(task).__mro__) if vars(each).keys() & {name, "start"})
    return getattr(task, name) if name in vars(owner) else None


def _writes(task: Task, method: str) -> bool:
    return getattr(type(task), method) is not getattr(Task, method)


def _ask(question: Callable[..., Any], otherwise: float, *tables: Array) -> Array:
    answers = []
    for row in zip(*tables, strict=True):
        try:
            answers.append(question(*row))
        except Exception:  # a user's code was not written for imagined observations, such as a cosine of 1.1
            answers.append(otherwise)
    return np.array(answers, np.float64)
