"""Records a run in this process as the nodes would: states, commands and transitions."""

import logging
import math
import time
from pathlib import Path

from nac_control.data.transitions import Transition
from nac_control.robot.description import resolved
from nac_control.robot.fields import FLOAT_ARRAY, JOINT_STATE
from nac_control.robot.holds import RELEASE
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
        topics = {self._transitions: FLOAT_ARRAY}
        if isinstance(world, SimulatedWorld):
            topics |= {self._states: JOINT_STATE, self._commands: FLOAT_ARRAY}
        reserve = room_to_save(settings, world.spaces)
        self.writer = BagWriter(folder, topics, logging.getLogger(__name__).error, reserve)

    def reset(self, episode: int) -> Array:
        observation = self._world.reset(episode)
        if isinstance(self._world, SimulatedWorld):
            settings, positions = self._settings, self._world.reading[::2].tolist()
            stops = [
                motor.reading(positions[settings.joints.index(motor.name)]) if math.isnan(stop) else stop
                for motor, stop in zip(settings.driven, self._world.commands, strict=True)
            ]
            self._write_commands(stops, ((RELEASE, 1),))  # from which a velocity builds up afresh
            self._write_state(self._world.reading, RESET_PERIODS)
        return observation

    def step(self, action: Array) -> tuple[Array, float, End]:
        outcome = self._world.step(action)
        self.applied = self._world.applied
        if isinstance(self._world, SimulatedWorld):
            self._write_commands(self._world.commands)
            self._write_state(self._world.reading, 1)
        else:
            self._now_ns += self._period_ns
        return outcome

    def close(self) -> None:
        self.writer.close()

    def write_transition(self, transition: Transition) -> None:
        message = cdr.encode_float_array(self._packer.pack(transition), self._packer.layout)
        self.writer.write(self._transitions, self._now_ns, message)

    def _write_commands(self, commands: list[float], layout: cdr.Layout = ()) -> None:
        self.writer.write(self._commands, self._now_ns + _ANSWER_NS, cdr.encode_float_array(commands, layout))

    def _write_state(self, reading: Array, periods_later: int) -> None:
        self._now_ns += periods_later * self._period_ns
        joints, state = self._settings.described, reading.tolist()
        positions = [joint.reading(position) for joint, position in zip(joints, state[::2], strict=True)]
        velocities = [velocity / joint.gain for joint, velocity in zip(joints, state[1::2], strict=True)]
        message = cdr.encode_joint_state(
            self._now_ns, [joint.joint for joint in joints], positions, velocities
        )
        self.writer.write(self._states, self._now_ns, message)
