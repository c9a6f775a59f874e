"""Trying settings and checkpoints on a trainer that controls nothing."""

from dataclasses import replace

import numpy as np

from nac_control.agents.roles import Agent
from nac_control.errors import InputError
from nac_control.settings import Settings
from nac_control.storage.checkpoint import read_checkpoint
from nac_control.training.configure import Plan
from nac_control.training.pilots.pilot import warm_up
from nac_control.training.trainer import Trainer
from nac_control.world.tasks import make_task


def spare_trainer(planned: Plan) -> Trainer:
    """Proves that the task, the algorithm and the checkpoint go together, without the cost of experience."""
    settings = replace(planned.settings, bags=(), memory=100)
    return replace(planned, settings=settings).trainer(make_task(settings).spaces, repeatable=False)


def agent_from(path: str, settings: Settings) -> tuple[Agent, list[str]]:
    """An agent that acts as the checkpoint does and has nothing left to compile, and what it learned from."""
    if settings.stages and settings.learn:
        raise InputError("a run that learns in stages takes a checkpoint only as it starts")
    checkpoint = read_checkpoint(path)
    planned = Plan(replace(settings, policy=path, grow=False, bags=()), checkpoint)
    task = make_task(settings)
    warm_up(spare_trainer(planned), task)
    agent = planned.trainer(task.spaces, repeatable=False).agent
    # Weights of the right shapes can still mean something else under this run's settings.
    probes = np.random.default_rng(0).normal(0.0, 0.2, (32, agent.spaces.observation_size))
    if not np.allclose(agent.policy().actions(probes), checkpoint.policy.actions(probes)):
        raise InputError(
            f"checkpoint {path} was made with other settings of {settings.algorithm}; start a new run from it"
        )
    return agent, checkpoint.progress.sources
