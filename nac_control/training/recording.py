"""Records a run in this process as the nodes would: states, commands and transitions."""

import logging
import time
from pathlib import Path

from nac_control.data.transitions import Transition
from nac_control.robot.description import resolved
from nac_control.settings import Settings
from nac_control.sim.simulator import RESET_PERIODS
from nac_control.storage.bags import cdr, transitions
from nac_control.storage.bags.writer import BagWriter
from nac_control.storage.run_folder import room_to_save
from nac_control.world.spaces import Array, End, World
from nac_control.world.worlds import SimulatedWorld

_ANSWER_NS = 100_000  # from a state to its command


class RecordedWorld:
    """A world that writes what passes through it, on a simulated clock that starts now."""

    def __init__(self, world: World, settings: Settings, folder: Path) -> None:
        self.spaces, self.applied = world.spaces, world.applied
        self._world, self._settings = world, settings
        self._packer = transitions.TransitionPacker(settings, world.spaces)
        self._period_ns, self._now_ns = round(1e9 / settings.control_rate), time.time_ns()
        names = settings.state_topic, settings.command_topic, transitions.TOPIC
        self._states, self._commands, self._transitions = (resolved(name, settings) for name in names)
        topics = {self._transitions: cdr.FLOAT_ARRAY}
        if isinstance(world, SimulatedWorld):
            topics |= {self._states: cdr.JOINT_STATE, self._commands: cdr.FLOAT_ARRAY}
        reserve = room_to_save(settings, world.spaces)
        self.writer = BagWriter(folder, topics, logging.getLogger(__name__).error, reserve)

    def reset(self, episode: int) -> Array:
        observation = self._world.reset(episode)
        self._write_state(RESET_PERIODS)
        return observation

    def step(self, action: Array) -> tuple[Array, float, End]:
        if isinstance(self._world, SimulatedWorld):
            command = cdr.encode_float_array([self._settings.cart.sign * action.item()])
            self.writer.write(self._commands, self._now_ns + _ANSWER_NS, command)
        outcome = self._world.step(action)
        self.applied = self._world.applied
        self._write_state(1)
        return outcome

    def close(self) -> None:
        self.writer.close()

    def write_transition(self, transition: Transition) -> None:
        message = cdr.encode_float_array(self._packer.pack(transition), self._packer.layout)
        self.writer.write(self._transitions, self._now_ns, message)

    def _write_state(self, periods_later: int) -> None:
        self._now_ns += periods_later * self._period_ns
        if not isinstance(self._world, SimulatedWorld):
            return
        cart, pole = self._settings.cart, self._settings.pole
        position, velocity, angle, rate = self._world.reading.tolist()
        readings = [cart.reading(position), pole.reading(angle)], [cart.sign * velocity, pole.sign * rate]
        message = cdr.encode_joint_state(self._now_ns, [cart.joint, pole.joint], *readings)
        self.writer.write(self._states, self._now_ns, message)
