"""The in-process world that the settings describe."""

from contextlib import closing
from typing import Any

from nac_control.errors import require
from nac_control.settings import Settings
from nac_control.sim.simulator import Simulator
from nac_control.world.spaces import Array, End, Spaces, World
from nac_control.world.task import Task
from nac_control.world.tasks import is_gym, make_task


class SimulatedWorld:
    """The simulator and the task joined directly, as the nodes join them through topics."""

    def __init__(self, settings: Settings, task: Task) -> None:
        self.task, self.spaces = task, task.spaces
        self.simulator = Simulator(settings, task.plant, task.start)
        self.applied: Array | None = None
        self.direct = not task.reference.moved

    def reset(self, episode: int) -> Array:
        self.reading = self.simulator.reset(episode)
        return self.task.begin(self.reading)

    def step(self, action: Array) -> tuple[Array, float, End]:
        self.reading = self.simulator.step(action.item())
        return self.task.assess(self.reading, action)

    def close(self) -> None:
        pass


def make_world(settings: Settings, env: Any = None) -> World:
    """`env` is a Gymnasium environment to use in place of making one by its id."""
    if not is_gym(settings.task):
        return SimulatedWorld(settings, make_task(settings))
    require("gymnasium", f"task {settings.task} needs Gymnasium: install this package with its [gym] extra")
    from nac_control.world.gym_world import GymWorld

    return GymWorld(settings, env)


def world_spaces(settings: Settings, env: Any = None) -> Spaces:
    if not is_gym(settings.task):
        return make_task(settings).spaces
    with closing(make_world(settings, env)) as world:
        return world.spaces
