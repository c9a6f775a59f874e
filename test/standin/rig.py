"""The stand-in's driver with `nac run` on it, and the faults after which the force must be zero."""

import math
import os
import signal
import sys
import time
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from ros_harness import wait_until
from std_msgs.msg import Bool, String
from std_srvs.srv import SetBool, Trigger

HERE = Path(__file__).parent


class Rig:
    def __init__(self, ros, build="lab", *flags):
        self.ros, self.config, self._log = ros, HERE / f"{build}.yaml", ros.folder / "driver.csv"
        self._command = sys.executable, HERE / "driver.py", build, "--log", self._log, *flags
        self._connect()

    def _connect(self):
        ros = self.ros
        self.start_driver()
        self._events = ros.publisher("/standin/event", String)
        self._estop = ros.node.create_publisher(Bool, "/nac/estop", 10)
        self._stopper = None

    def start_driver(self):
        """Its log starts afresh."""
        self._log.write_text("")
        self.driver = self.ros.start(*self._command)

    def moves(self, since=0.0):
        """The resets, and the forces other than zero."""
        return [row for row in self.rows() if row[0] > since and (row[3] == "reset" or any(row[4]))]

    def stays_still(self, seconds=1.5):
        wait_until(lambda: not any(force for _, force in self.forces()[-1:]))
        time.sleep(0.3)
        since = time.monotonic()
        time.sleep(seconds)
        return self.moves(since) == []

    def rows(self):
        """The driver's log: the time, the first two joints' true positions, what happened, any values."""
        lines = [line.split(",") for line in self._log.read_text().split("\n")[:-1]]
        return [(*map(float, words[:3]), words[3], [*map(float, words[4:])]) for words in lines]

    def forces(self, since=0.0):
        """Each force that the driver has received, with its time."""
        return [(at, *values) for at, _, _, what, values in self.rows() if what == "command" and at > since]

    def event(self, name):
        since = time.monotonic()

        def happened():
            self._events.publish(String(data=name))
            time.sleep(0.03)
            return any(at > since and what == name for at, _, _, what, _ in self.rows())

        wait_until(happened)

    def start(self, **settings):
        self.run = self.ros.nac("run", **{"config": self.config, "sim": False, "arm": True} | settings)
        return self.run

    def arm(self):
        return self.ros.call("/nac/guard/arm", SetBool, data=True)

    def rearm(self):
        """A call right after a stop is refused, and `nac stop` repeats itself until it has an answer."""
        if self._stopper:
            self._stopper.finish()
        wait_until(lambda: self.arm().success)

    def stop_by_command(self):
        self._stopper = self.ros.nac("stop")

    def estop(self):
        self._estop.publish(Bool(data=True))

    def wait_for_force(self):
        """Until the last few forces, all new, are not zero."""
        since = time.monotonic()
        self.run.until(lambda: sum(force != 0 for _, force in self.forces(since)[-3:]) == 3)
        self._find_nodes()

    def _find_nodes(self):
        self.learner, self.guard = self.run.member("nac_learner"), self.run.member("nac_guard")
        wait_until(self._estop.get_subscription_count)

    def seconds_to_zero(self, fault, watch):
        """From `fault` to the zero that the driver then keeps for `watch` seconds; None if there is none."""
        started = time.monotonic()
        fault(self)
        deadline = started + 5.0 + watch
        while (now := time.monotonic()) < deadline:
            forces = self.forces()
            last_push = max(index for index, (_, force) in enumerate(forces) if force != 0)
            if last_push + 1 < len(forces) and now - forces[last_push + 1][0] > watch:
                return forces[last_push + 1][0] - started
            time.sleep(0.05)
        return None


class Stop(NamedTuple):
    seconds: float
    """From the fault to the last change of any motor's command."""
    seconds_to_rest: float
    positions: tuple
    commands: list


class AnyRig(Rig):
    """A shipped robot behind `any_driver.py`. `changes` apply to the driver and to the rig's file."""

    def __init__(self, ros, robot, wiring="control", *flags, **changes):
        self.ros, self.config, self._log = ros, ros.folder / "rig.yaml", ros.folder / "driver.csv"
        flags = "--wiring", wiring, "--write", self.config, "--log", self._log, *flags
        words = [f"{name}={value}" for name, value in changes.items()]
        self._command = sys.executable, HERE / "any_driver.py", robot, *flags, "--set", *words
        self._connect()

    def wait_for_force(self):
        """Until every motor's command has been changing, and the robot moves."""
        since = time.monotonic()

        def driven():
            commands = [values for _, *values in self.forces(since)[-8:]]
            changing = len(commands) == 8 and all(
                len({*motor} - {0.0}) >= 3 and motor[-1] for motor in zip(*commands, strict=False)
            )
            return changing and self.rows()[-1][0] - self.last("moving") < 0.01

        self.run.until(driven)
        self._find_nodes()

    def last(self, what):
        return max((row[0] for row in self.rows() if row[3] == what), default=0.0)

    def stop_after(self, fault, watch):
        """Strike, and wait until no command has changed for `watch` seconds."""
        started = time.monotonic()
        fault(self)
        while True:
            time.sleep(0.05)
            rows, now = [row for row in self.rows() if row[3] == "command"], time.monotonic()
            changed = next(new for new, old in pairwise(reversed(rows)) if new[4] != old[4])
            settled = now > max(changed[0], started + 0.2) + watch
            if settled or now > started + 8.0:
                seconds = max(changed[0] - started, 0.0) if settled else math.inf
                return Stop(
                    seconds, max(self.last("moving") - started, 0.0), self.rows()[-1][1:3], changed[4]
                )


def restless_arm(ros, interface, wiring="control"):
    """A running two-motor arm that never falls and never learns, so that both motors stay driven."""
    changes = {"command_interface": interface, "max_force": 1.0}
    for joint in ("shoulder", "elbow"):
        changes[f"{joint}.limit"] = ".inf"
        changes |= {f"{joint}.max_velocity": 2.0} if interface != "effort" else {}
    rig = AnyRig(ros, "two_motor_arm", wiring, **changes)
    rig.start(out=ros.folder / "run", preset="paper", features="linear", actor_step=0, episode_steps=10**6)
    return rig


# These end the run.
FATAL = {
    "SIGKILL of the learner": lambda rig: rig.learner.kill(),
    "SIGKILL of the guard": lambda rig: rig.guard.kill(),
    "SIGKILL of nac run": lambda rig: rig.run.kill(),
    "SIGKILL of its process group": lambda rig: os.killpg(rig.run.pid, signal.SIGKILL),
    "Ctrl-C": lambda rig: os.killpg(rig.run.pid, signal.SIGINT),
    "SIGTERM": lambda rig: rig.run.terminate(),
}

# Each fault with its cure, after which the run goes on.
PASSING = {
    "SIGSTOP of the learner": (lambda rig: rig.learner.suspend(), lambda rig: rig.learner.resume()),
    "SIGSTOP of the guard": (lambda rig: rig.guard.suspend(), lambda rig: rig.guard.resume()),
    "a silent sensor": (lambda rig: rig.event("silent"), lambda rig: rig.event("healthy")),
    "NaN positions": (lambda rig: rig.event("nan"), lambda rig: rig.event("healthy")),
    "estop": (Rig.estop, Rig.rearm),
    "guard/estop": (lambda rig: rig.ros.call("/nac/guard/estop", Trigger), Rig.rearm),
    "nac stop, from its start": (Rig.stop_by_command, Rig.rearm),
}
