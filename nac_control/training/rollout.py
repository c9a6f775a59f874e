"""Run a trainer against a world in this process."""

import numpy as np

from nac_control.errors import RunError
from nac_control.training.fused import fast_forward
from nac_control.training.trainer import Trainer
from nac_control.world.spaces import World


def run_episode(trainer: Trainer, world: World) -> None:
    """Run until the episode ends or the trainer is done."""
    observation = world.reset(trainer.progress.episodes)
    if not np.isfinite(observation).all():
        raise RunError(f"the episode starts from an observation that is not finite: {observation}")
    action = fast_forward(trainer, world, trainer.begin(observation))
    while action is not None and not trainer.done:
        action = trainer.step(*world.step(action), world.applied)


def run(trainer: Trainer, world: World) -> None:
    while not trainer.done:
        run_episode(trainer, world)
