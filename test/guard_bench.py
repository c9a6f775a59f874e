"""A guard on a clock of its own, with a learner and a driver."""

import math

from nac_control.robot.estop import Estop
from nac_control.robot.fields import FLOAT_ARRAY
from nac_control.robot.guard import Guard
from nac_control.robot.interlock import Interlock
from nac_control.robot.pairing import identify
from nac_control.robot.wiring import Endpoint, Wiring, sort_listeners
from nac_control.settings import Settings

RIG = {"sim": False, "arm": True, "max_force": 10, "control_rate": 25, "cart.limit": 1, "pole.limit": 0.5}
SIMULATION = {"sim": True, "arm": None}


def end(node, process=None):
    return Endpoint(
        node, FLOAT_ARRAY, True, False, (process or node).encode()[-12:].ljust(12) + node.encode()
    )


DRIVER, SIMULATOR = end("/driver"), end("/nac/nac_sim")


class Bench:
    """A guard, a clock, a learner while it is `present`, and a driver that reports while it is `sensing`."""

    def __init__(self, latch=None, **values):
        self.settings, self._latch = Settings().updated(RIG | values), latch
        self.now, self.sensing, self.present = 1.0, True, True
        self.positions = [0.0] * len(self.settings.joints)
        self.learner = identify(self.settings, "launch")
        self.listeners = self.sources = [SIMULATOR if self.settings.sim else DRIVER]
        self.rivals, self.buttons = [], (0, 0)
        self.repeat_period, self._next_press = None, math.inf
        self.restart()
        self.wait(0.01)

    def restart(self):
        self.estop = Estop([self._latch] if self._latch else [], lambda: self.now)
        self.interlock = Interlock(
            self.settings, identify(self.settings, "launch"), self.estop, lambda: self.now
        )
        self.guard = Guard(self.settings, self.interlock, lambda: self.now)
        self.survey()

    def survey(self, **changes):
        vars(self).update(changes)
        listeners = sort_listeners("/nac/commands", self.listeners, self.sources, self.settings.driver_node)
        self.interlock.survey(Wiring(listeners, self.sources, self.rivals))

    def hold_button(self, period):
        """It says so now and then every `period`. None lets go of it."""
        self.repeat_period, self._next_press = period, math.inf
        if period:
            self.interlock.stop()
            self.estop.hear_button(True)
            self._next_press = self.now + period

    def wait(self, seconds):
        for _ in range(round(seconds / 0.01)):
            self.now += 0.01
            self.estop.count(*self.buttons)
            if self.now >= self._next_press:
                self.hold_button(self.repeat_period)
            if self.sensing:
                trembling = [position + 1e-6 * math.sin(50 * self.now) for position in self.positions]
                self.guard.see([joint.joint for joint in self.settings.described], trembling, [], self.now)
            if self.present:
                self.interlock.hear_learner(self.learner)
            report = self.guard.check()
        return report

    def request(self, force, age=0.0):
        return self.guard.request(
            self.learner.id, force if isinstance(force, list) else [force], self.now - age
        )
