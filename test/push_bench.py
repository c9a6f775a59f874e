"""`nac check --push` through the guard's rules, on a simulated robot's own clock and without ROS."""

import numpy as np
from guard_bench import Bench

from nac_control.robot.estimation import Estimator
from nac_control.robot.holds import Hold
from nac_control.ros.preflight.push import WATCH, CutShort, Pusher, for_guard, obstacle
from nac_control.ros.preflight.response import assess_pushes
from nac_control.ros.preflight.survey import Reading
from nac_control.sim.model_simulator import ModelSimulator
from nac_control.training.configure import resolve


def said(findings, level):
    return " | ".join(finding.text for finding in findings if finding.level == level)


def figures(findings, subject):
    return {
        name: value for each in findings if each.subject == subject for name, value in each.figures.items()
    }


class PushBench:
    """A subclass has `time`, `truth`, `command` and `sample`."""

    def __init__(self, settings):
        self.settings, self.readings, self.commands = settings, [], []
        self._bench, self._origin = None, self.truth
        self.furthest = np.zeros(len(self._origin))
        self._estimator = Estimator(settings.described, 1 / settings.control_rate, False)
        self.wait(1.5)

    def push(self, effort=None):
        assert obstacle(self.readings, self.settings) == ""
        guarded = for_guard(self.readings, self.settings, effort)
        self._bench = Bench(**guarded.values() | {"sim": False})
        self._bench.now, self._bench.positions = self.time, [0.0] * len(guarded.joints)
        self._bench.restart()
        self._advance(4.0)
        self._origin, self.furthest = self.truth, 0 * self.furthest
        pusher, cut_short = Pusher(self, self.settings, effort), ""
        try:
            pusher.run(lambda text: None)
        except CutShort as error:
            cut_short = str(error)
            self._advance(WATCH)
        return assess_pushes(pusher.pushes, self.readings, self.settings, cut_short)

    def now(self):
        return self.time

    def positions(self):
        return [track.position for track in self._estimator.joints]

    def wait(self, seconds, actions=()):
        if bench := self._bench:
            hold = bench.guard.check().hold
            if hold >= Hold.NO_DRIVER or (hold and any(actions)):
                raise CutShort(bench.guard.reason(hold))
            if actions:
                bench.guard.request(bench.learner.id, actions, self._estimator.time)
                self._send()
        self._advance(seconds)

    def release(self):
        self._bench.guard.release(self._bench.learner.id)
        self._send()

    def _send(self):
        self.commands.append(self._bench.guard.command)
        self.command(self.commands[-1])

    def _advance(self, seconds):
        end, bench = self.time + seconds - 1e-9, self._bench
        while self.time < end:
            for arrival, stamp, names, positions in self.sample():
                self.readings.append(
                    Reading(arrival, stamp, dict(zip(names, positions, strict=True)), {}, "")
                )
                self._estimator.add(names, positions, (), stamp, arrival)
                if bench:
                    bench.now = self.time
                    bench.guard.see(names, positions, (), stamp)
            self.furthest = np.maximum(self.furthest, np.abs(self.truth - self._origin))
            if bench:
                bench.now, driving = self.time, bench.guard.motors.active
                bench.estop.count(0, 0)
                bench.interlock.hear_learner(bench.learner)
                if bench.guard.check().hold and driving:
                    self._send()


class LabBench(PushBench):
    def __init__(self, robot, settings):
        self._robot, self.command = robot, robot.command
        super().__init__(settings)

    time = property(lambda self: self._robot.time)
    truth = property(lambda self: np.array(self._robot.truth[:1]))

    def sample(self):
        return [(each.arrival, each.stamp, each.names, each.positions) for each in self._robot.advance(0.005)]


class ModelBench(PushBench):
    """A shipped robot at `pose`, with `errors` in its file and `wiring` and `units` in its driver."""

    def __init__(self, name, pose, errors={}, wiring=list, units=1.0, **changes):  # noqa: B006
        truth = resolve({"config": name, "seed": 0, "plant.sensor_rate": 200, **changes})
        self.robot = ModelSimulator(truth, lambda _: np.repeat(pose, 2))
        self._wiring, self._units, self.time = wiring, units, 1.0
        self._names = [joint.joint for joint in truth.described]
        self.truth = np.array(self.robot.readings(None))
        super().__init__(truth.updated(errors))

    def command(self, commands):
        self.robot.command(self._wiring(commands))

    def sample(self):
        self.time, self.truth = self.time + self.robot.interval, np.array(self.robot.sample())
        return [(self.time, self.time, self._names, (self.truth * self._units).tolist())]
