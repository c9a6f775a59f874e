"""What the trial gives a learner, and what it gets back."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
from cases import Case

Act = Callable[[np.ndarray], Any]
RANDOM_EPISODES = 30


def make_env(case: Case) -> gymnasium.Env:
    return gymnasium.make(case.env_id, **({"discrete": True} if case.task else {}))


@dataclass
class Lesson:
    """What to learn, and a tally of the interaction that has been used."""

    case: Case
    seed: int
    step_limit: int
    steps: int = 0
    falls: int = 0

    def make_env(self) -> gymnasium.Env:
        env = Tallied(make_env(self.case), self)
        env.reset(seed=self.seed)
        env.action_space.seed(self.seed)
        return env


class Tallied(gymnasium.Wrapper):
    def __init__(self, env: gymnasium.Env, lesson: Lesson) -> None:
        super().__init__(env)
        self.lesson = lesson

    def step(self, action: Any) -> Any:
        outcome = self.env.step(action)
        self.lesson.steps += 1
        self.lesson.falls += bool(outcome[2])
        return outcome


def random_episode(env: gymnasium.Env) -> list[tuple[Any, ...]]:
    """Observation, action, reward, next observation and whether it fell, for each step until it does."""
    rows, observation, fell = [], env.reset()[0], False
    while not fell:
        action = env.action_space.sample()
        following, reward, fell, _, _ = env.step(action)
        rows.append((observation, action, reward, following, fell))
        observation = following
    return rows


@dataclass
class Learner:
    train: Callable[[], Any]  # learn until the next test is due
    act: Act
    batched: bool = False  # `act` also takes a row for each of several observations
    for_env: Callable[[Any], Any] = lambda action: action  # kept out of `act`, which is timed
    rounds: float = math.inf  # of `train`, for a learner whose data are fixed

    def act_on_all(self, observations: list[np.ndarray]) -> list[Any]:
        actions = self.act(np.array(observations)) if self.batched else map(self.act, observations)
        return [self.for_env(action) for action in actions]
