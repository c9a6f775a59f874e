"""Learning in one process, without ROS."""

import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from nac_control.data.progress import Episode, first_balanced
from nac_control.plugins import class_name
from nac_control.policies.policy import Policy
from nac_control.settings import Settings
from nac_control.signals import interrupting
from nac_control.storage.run_folder import RunFolder
from nac_control.threads import one_thread
from nac_control.training import rollout
from nac_control.training.configure import plan
from nac_control.world.objective import lasting_is_balancing
from nac_control.world.spaces import World
from nac_control.world.worlds import SimulatedWorld, make_world

DEFAULT_EPISODES = 100
SAVE_SECONDS = 10.0


@dataclass(frozen=True)
class Result:
    policy: Policy
    episodes: list[Episode]
    steps: int
    dropped_updates: int
    settings: Settings
    out: Path | None
    balancing: bool | None
    """Whether to last is to balance. None if only the episodes can tell."""

    @property
    def first_balanced(self) -> int | None:
        """The number of the first episode of full length, if the task is to balance."""
        return first_balanced(self.episodes, self.balancing)


class Training:
    """One run. Add listeners to `trainer` before `run`, to watch it or to stop it early."""

    def __init__(self, given: Mapping[str, Any], env: Any = None, keep: bool = False) -> None:
        """`env` is a Gymnasium environment for a `gym:` task. A folder is written with `keep` or `out`."""
        planned = plan(given)
        settings = replace(planned.settings, sim=True)  # whatever a rig's config says, no rig is driven here
        if not (settings.episodes or settings.steps or settings.stop_when_balanced):
            settings = replace(settings, episodes=DEFAULT_EPISODES)
        self.settings, planned = settings, replace(planned, settings=settings)
        self.world = make_world(settings, env)
        try:
            self.trainer = planned.trainer(self.world.spaces)
            self.folder = RunFolder.create(settings) if keep or settings.out or settings.record else None
        except BaseException:
            self.world.close()
            raise
        planned.name_idle_settings()
        self.episodes: list[Episode] = []
        if self.folder:
            self.trainer.on_episode.append(self.folder.follow(self.trainer.memory, self.trainer.progress))
        self.trainer.on_episode.append(self._note_episode)
        self._saved_at = time.monotonic()
        self._follow_stage()

    def run(self) -> Result:
        """However it ends, the world is closed, and then the checkpoint is saved."""
        trainer = self.trainer
        with interrupting():
            try:
                with one_thread(), self._recorded_world() as world, closing(self.world):
                    rollout.run(trainer, world)
            finally:
                if self.folder:
                    self.folder.save_last(trainer.checkpoint())
        return Result(
            trainer.agent.policy(),
            self.episodes,
            trainer.run_steps,
            trainer.dropped_updates,
            self.settings,
            self.folder.path if self.folder else None,
            lasting_is_balancing(self.settings),
        )

    @contextmanager
    def _recorded_world(self) -> Iterator[World]:
        if not (self.settings.record and self.folder):
            yield self.world
            return
        from nac_control.training.recording import RecordedWorld

        world = RecordedWorld(self.world, self.settings, self.folder.bag)
        self.trainer.on_transition.append(world.write_transition)
        with closing(world):
            yield world

    def _note_episode(self, episode: Episode) -> None:
        self.episodes.append(episode)
        self._follow_stage()
        if len(self.episodes) == 1 or time.monotonic() - self._saved_at > SAVE_SECONDS:
            self._save()

    def _follow_stage(self) -> None:
        if isinstance(self.world, SimulatedWorld):
            self.world.task.settings = self.trainer.task_settings

    def _save(self) -> None:
        if self.folder:
            self.folder.save(self.trainer.checkpoint())
            self._saved_at = time.monotonic()


def name_task(task: Any, settings: Mapping[str, Any]) -> tuple[dict[str, Any], Any]:
    """Settings that name `task` (a name, a `Task` class or an environment), and the environment if any."""
    if task is None or isinstance(task, str):
        return {**settings, "task": task} if task else dict(settings), None
    if isinstance(task, type):
        return {**settings, "task": class_name(task)}, None
    name = task.spec.id if task.spec else type(task.unwrapped).__name__
    return {**settings, "task": f"gym:{name}"}, task


def train(task: Any = None, **settings: Any) -> Result:
    """Learn a task: a name, a `Task` subclass or a `gymnasium.Env`. Any setting is a keyword.

    Nested settings take a mapping, as in `plant={"pole_mass": 0.2}`. `out` writes a run folder.
    """
    return Training(*name_task(task, settings)).run()
