"""A checkpoint grows into a larger task: a robot has gained a sensor or a motor."""

from dataclasses import replace

import numpy as np

from nac_control.agents import make_agent
from nac_control.agents.stage_view import StageView
from nac_control.agents.staged import Staged
from nac_control.data.transitions import Batch
from nac_control.errors import InputError
from nac_control.settings import Settings
from nac_control.settings.natural import NaturalSettings
from nac_control.settings.neural import NeuralSettings
from nac_control.settings.run import LearningSettings
from nac_control.settings.spec import names_in
from nac_control.settings.stages import Stage
from nac_control.storage.checkpoint import Checkpoint
from nac_control.training.trainer import Trainer
from nac_control.world.objective import Objective
from nac_control.world.spaces import Spaces
from nac_control.world.task import Task

_LEARNER = names_in(LearningSettings, NaturalSettings, NeuralSettings)
CARRIED_SETTINGS = {"algorithm", "preset", *_LEARNER} - {"episode_steps"}
"""What describes the learner comes from the checkpoint; what describes the task does not."""


def grow(trainer: Trainer, checkpoint: Checkpoint) -> None:
    """Give a fresh trainer what the checkpoint learned. Observations and actions are matched by name."""
    saved = _renamed(checkpoint.policy.spaces, trainer.agent.spaces)
    agent = make_agent(saved, Settings().updated(checkpoint.settings), Objective())
    agent.restore(checkpoint.agent)
    smaller, larger = (each.inner if isinstance(each, Staged) else each for each in (agent, trainer.agent))
    if missing := ", ".join(smaller.spaces.missing_from(larger.spaces)):
        raise InputError(f"grow: the checkpoint uses {missing}, which this run does not start with")
    whole = trainer.agent.spaces
    had, kept = smaller.spaces, StageView(Stage(actions=smaller.spaces.action_names), whole).spaces
    if not np.array_equal([kept.low, kept.high], [had.low, had.high]):
        raise InputError(f"grow: the checkpoint's actions reach {had.high}, and this task's {kept.high}")
    larger.inherit(smaller)
    trainer.progress.sources = list(checkpoint.progress.sources)
    # What a new sensor would have read is unknown, so old transitions serve only if there is none.
    no_new_sensor = {*whole.observation_names} <= {*saved.observation_names}
    # A joint with no motor was limp, which no acceleration of a command can make it.
    limp = not any(name.endswith("_acceleration") for name in {*whole.action_names} - {*saved.action_names})
    if no_new_sensor and limp and {*saved.action_names} <= {*whole.action_names}:
        batch, task = _widened(checkpoint.batch(), saved, whole), trainer.agent.objective.task
        trainer.memory.extend(_rescored(batch, task) if task else batch)
        trainer.memory.fresh = 0


def _renamed(saved: Spaces, whole: Spaces) -> Spaces:
    """A cart's effort is called `force` only while there is no other motor."""
    lone = saved.action_names == ("force",) and "cart_effort" in whole.action_names
    return replace(saved, action_names=("cart_effort",)) if lone else saved


def _widened(batch: Batch, saved: Spaces, whole: Spaces) -> Batch:
    seen = [saved.observation_names.index(name) for name in whole.observation_names]
    actions = np.tile(whole.rest, (len(batch), 1))
    actions[:, [whole.action_names.index(name) for name in saved.action_names]] = batch.actions
    return replace(
        batch,
        observations=np.ascontiguousarray(batch.observations[:, seen]),
        actions=actions,
        probabilities=batch.probabilities * (1.0 if saved.action_size == whole.action_size else np.nan),
        next_observations=np.ascontiguousarray(batch.next_observations[:, seen]),
    )


def _rescored(batch: Batch, task: Task) -> Batch:
    rewards = np.empty(len(batch))
    for row, first in enumerate(batch.first):
        if first:
            task.begin(task.start_centre)
        rewards[row] = task.reward(batch.next_observations[row], batch.actions[row])
    return replace(batch, rewards=rewards)
