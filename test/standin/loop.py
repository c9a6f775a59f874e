"""The learner's and the guard's logic against the stand-in, on the stand-in's own clock and without ROS."""

import math
from pathlib import Path

from nac_control.robot.estop import Estop
from nac_control.robot.fields import FLOAT_ARRAY, Readings
from nac_control.robot.guard import Guard
from nac_control.robot.interlock import Interlock
from nac_control.robot.pairing import identify
from nac_control.robot.wiring import Endpoint, Listeners, Wiring
from nac_control.sim.model_simulator import ModelSimulator
from nac_control.training.configure import plan
from nac_control.training.pilots.realtime import RealTimePilot
from nac_control.world.tasks import make_task
from standin.robot import BUILDS, Person, Robot

LAB = Path(__file__).with_name("lab.yaml")
TICK = 0.005
DRIVER = Endpoint("/driver", FLOAT_ARRAY, True, False, b"driver")


class Shipped:
    """A shipped robot's model with the stand-in's verbs. A reset holds it until a motor is driven."""

    def __init__(self, settings):
        self.model = ModelSimulator(settings, make_task(settings).start)
        self.names = [joint.joint for joint in settings.described]
        self.time, self._sampled, self._episode, self.frozen = 0.0, 0.0, 0, ()
        self.positions = [0.0] * len(self.names)
        self._stops = [motor.command_interface != "position" for motor in settings.driven]
        self.reset()

    def reset(self):
        self._episode += 1
        self.model.reset(self._episode)
        self.held, self.last_command = True, False
        self._read(self.model.readings(None))

    def freeze(self, *names):
        self.frozen = names

    def _read(self, sampled):
        pairs = zip(self.names, self.positions, sampled, strict=True)
        self.positions = [old if name in self.frozen else new for name, old, new in pairs]

    def command(self, commands):
        self.last_command = any(command for command, zero in zip(commands, self._stops, strict=True) if zero)
        self.held &= not any(command for command in commands if math.isfinite(command))
        self.model.command(commands)

    def advance(self, seconds):
        self.time += seconds
        while self._sampled + self.model.interval <= self.time + 1e-9:
            self._sampled += self.model.interval
            if not self.held:
                self._read(self.model.sample())
            yield Readings(self.names, self.positions, (), self._sampled)


class Loop:
    def __init__(self, build=BUILDS["lab"], **values):
        """`build` may also be a shipped robot's name."""
        shipped = isinstance(build, str)
        planned = plan({"config": build if shipped else LAB, "sim": False, "arm": True, "seed": 0} | values)
        settings, task = planned.settings, make_task(planned.settings)
        self.robot = Shipped(settings) if shipped else Robot(build, settings.seed)
        self.person = None if settings.reset_service else Person(self.robot)
        self.trainer = self.make_trainer(planned, task)
        self.identity = identify(settings, "launch")
        self.interlock = Interlock(settings, identify(settings, "launch"), Estop([], self.clock), self.clock)
        self.interlock.survey(Wiring(Listeners([DRIVER])))
        self.guard = Guard(settings, self.interlock, self.clock)
        self.pilot = RealTimePilot(self.trainer, task, self, self.clock, planned.stated)
        self.fitting = self.stalled = self.resetting = self.losing_requests = False
        self.resets, self.episodes, self.forces = 0, [], []
        self.trainer.on_episode.append(self.episodes.append)

    def make_trainer(self, planned, task):
        return planned.trainer(task.spaces, repeatable=False)

    def clock(self):
        return self.robot.time

    def request(self, actions, stamp):
        if not self.losing_requests:
            self.pilot.hear(self.guard.request(self.identity.id, actions, stamp))

    def release(self):
        self.guard.release(self.identity.id)

    def reset(self):
        self.resetting = self.guard.allows_reset(self.identity.id)
        assert not (self.resetting and self.robot.last_command)
        self.resets += self.resetting
        return self.resetting

    def obstacle(self):
        return "the fit" * self.fitting

    def run(self, seconds, until=lambda: False):
        for _ in range(round(seconds / TICK)):
            if until():
                break
            if self.resetting:
                self.robot.reset()
                self.pilot.hear_reset(True, "")
                self.resetting = False
            for reading in self.robot.advance(TICK):
                self.guard.see(reading.names, reading.positions, reading.velocities, reading.stamp)
                self.pilot.see(Readings(reading.names, reading.positions, reading.velocities, reading.stamp))
            self.interlock.hear_learner(self.identity)
            self.pilot.hear(self.guard.check())
            if not self.stalled:
                self.pilot.step()
            self.robot.command(self.guard.command)
            self.forces.append((self.robot.time, self.guard.applied[0]))
            if self.person:
                self.person.attend()
        return self
