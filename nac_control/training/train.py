"""Learning in one process, without ROS."""

import time
from collections.abc import Mapping
from contextlib import ExitStack, closing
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
    first_balanced: int | None
    """The number of the first episode of full length, if the task is to balance."""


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
        self._saved_at = -SAVE_SECONDS
        self._follow_stage()

    def run(self) -> Result:
        """However it ends, the world is closed, and then the checkpoint is saved."""
        trainer, settings, folder, world = self.trainer, self.settings, self.folder, self.world
        with interrupting(trainer.stop), one_thread(), ExitStack() as cleanup:
            if folder:
                cleanup.callback(lambda: folder.save_last(trainer.checkpoint()))
            if folder and settings.record:
                from nac_control.training.recording import RecordedWorld

                world = cleanup.enter_context(closing(RecordedWorld(world, settings, folder.bag)))
                trainer.on_transition.append(world.write_transition)
            with closing(self.world):
                rollout.run(trainer, world)
        outcome = trainer.agent.policy(), self.episodes, trainer.run_steps, trainer.dropped_updates
        balanced = first_balanced(self.episodes, lasting_is_balancing(settings))
        return Result(*outcome, settings, folder.path if folder else None, balanced)

    def _note_episode(self, episode: Episode) -> None:
        self.episodes.append(episode)
        self._follow_stage()
        if self.folder and time.monotonic() - self._saved_at > SAVE_SECONDS:
            self.folder.save(self.trainer.checkpoint())
            self._saved_at = time.monotonic()

    def _follow_stage(self) -> None:
        if isinstance(self.world, SimulatedWorld):
            self.world.task.settings = self.trainer.task_settings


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
