"""Scoring a deterministic policy."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from statistics import fmean, pstdev
from typing import Any

from nac_control.agents.roles import Frozen
from nac_control.data.progress import Episode
from nac_control.errors import InputError
from nac_control.policies.policy import Policy
from nac_control.settings import Settings, parse
from nac_control.signals import interrupting
from nac_control.training import rollout
from nac_control.training.configure import check_fit, plan
from nac_control.training.train import name_task
from nac_control.training.trainer import Trainer
from nac_control.world.spaces import End, World
from nac_control.world.tasks import is_gym
from nac_control.world.worlds import make_world

DEFAULT_EPISODES = 10
_TEST_SEED_SHIFT = 2**32
"""Past any training seed, so that test episodes never start as training episodes did."""


@dataclass(frozen=True)
class Score:
    episodes: list[Episode]
    scored_in: str

    @property
    def mean_return(self) -> float:
        return fmean(episode.total_reward for episode in self.episodes)

    def figures(self) -> dict[str, Any]:
        returns = [episode.total_reward for episode in self.episodes]
        return {
            "scored_in": self.scored_in,
            "episodes": len(self.episodes),
            "mean_return": self.mean_return,
            "std_return": pstdev(returns),
            "mean_steps": fmean(episode.steps for episode in self.episodes),
            "falls": sum(episode.failed for episode in self.episodes),
            "successes": sum(episode.end == End.SUCCEEDED for episode in self.episodes),
            "returns": returns,
            "steps": [episode.steps for episode in self.episodes],
        }


class Tester:
    """Runs policies through the same test episodes, in a world of its own."""

    def __init__(self, settings: Settings, env: Any = None) -> None:
        seed = (settings.seed or 0) + _TEST_SEED_SHIFT
        endless: Any = dict.fromkeys(["episodes", "steps", "stop_when_balanced"])
        self.settings = replace(settings, seed=seed, memory=100, **endless)
        self.world: World = make_world(self.settings, env)
        simulator = f"MuJoCo, on {os.path.basename(settings.plant.model)}" * bool(settings.plant.model)
        self.place = (
            "its Gymnasium environment" if is_gym(settings.task) else simulator or "the built-in simulator"
        )

    def trainer(self, policy: Policy) -> Trainer:
        return Trainer(self.settings, Frozen(policy, {}, self.settings, self.world.spaces.rate))

    def episodes(self, trainer: Trainer, count: int) -> Iterator[Episode]:
        """Each test episode as it ends. Listen to `trainer` for the transitions."""
        ended: list[Episode] = []
        trainer.on_episode.append(ended.append)
        for _ in range(count):
            rollout.run_episode(trainer, self.world)
            yield ended[-1]

    def score(self, policy: Policy, episodes: int = DEFAULT_EPISODES) -> Score:
        return Score(list(self.episodes(self.trainer(policy), episodes)), self.place)


def score(settings: Settings, policy: Policy, episodes: int = DEFAULT_EPISODES) -> Score:
    tester = Tester(settings)
    with closing(tester.world):
        return tester.score(policy, episodes)


@contextmanager
def prepare(
    checkpoint: str | os.PathLike[str], task: Any = None, **settings: Any
) -> Iterator[tuple[Tester, Policy, int]]:
    """A checkpoint's policy, a tester for its task, and the number of episodes asked for."""
    given, env = name_task(task, settings)
    planned = plan({**given, "policy": checkpoint})
    assert planned.checkpoint
    sources = "" if is_gym(planned.settings.task) else " and ".join(planned.checkpoint.progress.sources)
    if sources and not parse(given).get("sim"):
        raise InputError(
            f"{checkpoint} learned from {sources}, and the simulator is not that robot. "
            "Score it on the robot, with `nac run --sim false --learn false`, "
            "or add `--sim true` to score it in the simulator all the same"
        )
    tester = Tester(planned.settings, env)
    tester.place += f", which is not the robot that it learned from ({sources})" * bool(sources)
    with interrupting(), closing(tester.world):
        check_fit(planned.checkpoint, planned.settings, tester.world.spaces)
        yield tester, planned.checkpoint.policy, planned.settings.episodes or DEFAULT_EPISODES


def evaluate(checkpoint: str | os.PathLike[str], task: Any = None, **settings: Any) -> Score:
    """Score a checkpoint on its task. Settings, such as `episodes` or `plant`, change the test."""
    with prepare(checkpoint, task, **settings) as (tester, policy, episodes):
        return tester.score(policy, episodes)
