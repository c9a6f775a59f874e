"""The pushes of `nac check`, which takes the learner's place behind a real guard."""

import time
from collections.abc import Callable, Sequence

from nac_control import processes
from nac_control.robot.estimation import Estimator
from nac_control.robot.holds import Hold, Report
from nac_control.ros import wire
from nac_control.ros.graph import Graph, launch_of
from nac_control.ros.guard_link import GuardLink
from nac_control.ros.preflight.findings import Finding
from nac_control.ros.preflight.probe import Probe
from nac_control.ros.preflight.push import WATCH, CutShort, Pusher, for_guard, obstacle
from nac_control.ros.preflight.response import assess_pushes
from nac_control.training.configure import Plan

GUARD_START = 20.0  # s


def push(probe: Probe, planned: Plan, effort: float | None, say: Callable[[str], None]) -> list[Finding]:
    settings, readings = planned.settings, probe.found.readings
    graph = launch_of(planned, for_guard(readings, settings, effort))
    rig = GuardedRig(probe, graph)
    # It stops the motors and exits if this process stops asking or dies.
    with processes.running(processes.python("nac_control.ros.main", "nac_guard"), graph.environment) as guard:

        def ready() -> bool:
            return (rig.link.connected and not rig.hold) or guard.poll() is not None

        rig.until(lambda: ready() or rig.hold in (Hold.ESTOP, Hold.LIMIT), GUARD_START)
        if rig.hold is Hold.ESTOP:
            command = wire.nac_command("arm", settings.namespace)
            say(f"estop is latched; {command} within {GUARD_START:g} s starts the push")
            rig.until(ready, GUARD_START)
        held = rig.hold and (rig.link.reason or "the guard did not start")
        if reason := obstacle(readings, settings) or held:
            return [Finding("fix", "push", f"not tried: {reason}")]
        pusher, cut_short = Pusher(rig, settings, effort), ""
        try:
            pusher.run(say)
        except CutShort as error:
            cut_short = str(error)
            rig.until(lambda: False, WATCH)  # how it comes to rest may show the cause
    return assess_pushes(pusher.pushes, readings, settings, cut_short)


class GuardedRig:
    def __init__(self, probe: Probe, graph: Graph) -> None:
        self.link, self.hold = GuardLink(probe.node, graph.setup, self._on_report), Hold.NO_DRIVER
        self._probe = probe
        self._estimator = Estimator(graph.settings.described, 1 / graph.settings.control_rate, False)
        probe.on_readings = lambda readings: self._estimator.add(*readings, self.now())

    def now(self) -> float:
        return time.monotonic()

    def positions(self) -> Sequence[float]:
        return [track.position for track in self._estimator.joints]

    def wait(self, seconds: float, actions: Sequence[float] = ()) -> None:
        # Between pushes, a hold that passes by itself does no harm.
        if self.hold >= Hold.NO_DRIVER or (self.hold and any(actions)):
            detailed = self.link.reason.startswith(self.hold.reason)
            raise CutShort(self.link.reason if detailed else self.hold.reason)
        if actions:
            self.link.request(actions, self._estimator.time if self._estimator.stamped else 0.0)
        self.until(lambda: False, seconds)

    def release(self) -> None:
        self.link.release()

    def until(self, done: Callable[[], object], seconds: float) -> None:
        def in_touch_and_done() -> object:
            self.link.keep_in_touch("nac check pushes each motor")
            return done()

        self._probe.until(in_touch_and_done, seconds)

    def _on_report(self, report: Report) -> None:
        self.hold = report.hold
