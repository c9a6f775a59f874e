"""The in-process world that the settings describe."""

from contextlib import closing
from importlib.util import find_spec
from typing import Any

from nac_control.errors import InputError
from nac_control.settings import Settings
from nac_control.world.simulator import SimulatedWorld
from nac_control.world.spaces import Spaces, World
from nac_control.world.tasks import is_gym, make_task


def make_world(settings: Settings, env: Any = None) -> World:
    """`env` is a Gymnasium environment to use in place of making one by its id."""
    if not is_gym(settings.task):
        return SimulatedWorld(settings, make_task(settings))
    if find_spec("gymnasium") is None:
        raise InputError(f"task {settings.task} needs Gymnasium: install this package with its [gym] extra")
    from nac_control.world.gym_world import GymWorld

    return GymWorld(settings, env)


def world_spaces(settings: Settings, env: Any = None) -> Spaces:
    with closing(make_world(settings, env)) as world:
        return world.spaces
