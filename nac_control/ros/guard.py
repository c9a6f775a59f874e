"""`nac_guard`: the only node that commands a motor or calls for a reset."""

import time
from collections.abc import Sequence
from typing import Any

from rclpy.duration import Duration
from rclpy.node import Node
from std_msgs.msg import Float64MultiArray, MultiArrayDimension, String
from std_srvs.srv import SetBool

from nac_control.robot.allowance import allowance
from nac_control.robot.estop import Estop, latch_file
from nac_control.robot.fields import Readings
from nac_control.robot.guard import Guard
from nac_control.robot.holds import LISTENING, RELEASE, Hold, Report
from nac_control.robot.interlock import Interlock
from nac_control.robot.motors import Motors
from nac_control.robot.pairing import GuardStatus, LearnerStatus, identify
from nac_control.robot.wiring import NAMELESS, Wiring
from nac_control.ros import diagnostics, requests, wire
from nac_control.ros.actuators import Actuators
from nac_control.ros.parameters import declare_settings
from nac_control.ros.processes.arguments import Setup
from nac_control.ros.processes.deadman import Deadman
from nac_control.ros.processes.namespace import NEWCOMER, domain, taken
from nac_control.ros.reset_relay import ResetRelay
from nac_control.ros.sensors import Sensors
from nac_control.ros.stop_inputs import StopInputs
from nac_control.ros.survey import Surveyor
from nac_control.settings.joints import POSITION

CHECK_PERIOD = 0.01  # s
BEATS_PER_TIMEOUT = 5


class GuardNode(Node):
    finished = False

    def __init__(self, setup: Setup) -> None:
        settings = self._settings = setup.settings
        super().__init__("nac_guard", namespace=settings.namespace)
        declare_settings(self, settings)
        self._born = time.monotonic()
        self._actuators = actuators = Actuators(self, settings)
        self._reports = self.create_publisher(Float64MultiArray, wire.REPORTS, wire.ALL)
        self._statuses = self.create_publisher(String, wire.GUARD_STATUS, wire.NEWEST)
        self._diagnostics = diagnostics.Diagnostics(self, ", ".join(actuators.topics))
        self._report, size = Float64MultiArray(), len(Report._fields) + len(settings.driven) - 1
        self._report.layout.dim = [MultiArrayDimension(size=size, stride=size)]
        self._last, self._last_reason, self._activity = Report(Hold.NO_DRIVER), "", ""
        self._requested: Any = None
        self._wiring, self._driving = Wiring(), False
        # In lockstep the learner falls silent for each fit, while the world waits.
        self._routine_holds = [Hold.NONE, Hold.LIMIT] + [Hold.NO_REQUEST] * (not settings.realtime)
        self._next_beat = self._next_survey = self._next_diagnostics = 0.0
        self._servos = any(motor.command_interface == POSITION for motor in settings.driven)

        latches = [] if settings.sim else [latch_file(domain(), topic) for topic in actuators.topics]
        estop = Estop(latches, time.monotonic)
        self._stop_inputs = StopInputs(self, estop, self._stop, settings)
        sensors = Sensors(self, settings, self._see, wire.SENSOR if settings.realtime else wire.ALL)
        if not settings.realtime and Motors(settings).passes_actions:  # reading states would only slow it
            sensors.hang_up()
        self.create_subscription(String, wire.GUARD_STATUS, self._on_guard, wire.RECENT)
        self.create_subscription(
            requests.request_class(settings), wire.REQUESTS, self._on_request, wire.RECENT
        )
        self.create_subscription(String, wire.LEARNER_STATUS, self._on_learner, wire.RECENT)
        resets = settings.reset_service and self.resolve_service_name(settings.reset_service)
        self._allowance = allowance(actuators.topics, sensors.topics, settings.max_force_rate, resets)
        if not settings.sim:
            self.get_logger().info(f"on hardware: {self._allowance}")
        if estop.trouble:
            self.get_logger().warning(estop.trouble)

        self._surveyor = Surveyor(self, settings, sensors, actuators)
        self._deadman = Deadman(settings, actuators.topics) if settings.realtime else None
        self._open_topics()
        self._interlock = Interlock(settings, identify(settings, setup.launch), estop, time.monotonic)
        self._guard = Guard(settings, self._interlock, time.monotonic)
        self._resets, self._wish = ResetRelay(self, settings, self._guard), 0
        self.create_service(SetBool, wire.ARM, self._on_arm)

    def step(self) -> float:
        """Act on all that has arrived, so that a request is judged by the latest stop, state and graph."""
        now, guard = time.monotonic(), self._guard
        self._notice_listeners()
        if self._requested and not guard.awaits_state(wire.seconds(self._requested.header.stamp)):
            self._serve(self._requested)
            self._requested = None
            if self._settings.realtime:  # a motor that joined just then must not keep the command
                self._notice_listeners()
        report = guard.check()
        if self._driving and not guard.motors.active:
            self._send_stop()
            self._tell(report)
        elif report.hold != self._last.hold:
            self._tell(report)
        if self._wish:
            self._resets.wish(self._interlock.learner, self._wish)
            self._wish = 0
        if self._resets.poll():
            self._publish_status()
        if self._deadman and now >= self._next_beat and not self._beat():
            self._replace_deadman(self._deadman)
        if now >= self._next_survey:
            self._next_survey = now + (wire.STATUS_PERIOD if self._interlock.drivers else 4 * CHECK_PERIOD)
            self._survey()
        if now >= self._next_diagnostics:
            self._next_diagnostics = now + diagnostics.PERIOD
            self._publish_diagnostics()
        return CHECK_PERIOD

    def close(self) -> None:
        self._guard.cut()
        self._send_stop()
        if self._deadman:
            self._beat()
            self._deadman.close()
        deadline = time.monotonic() + 0.2
        for publisher in self._actuators.publishers.values():
            publisher.wait_for_all_acked(Duration(seconds=max(deadline - time.monotonic(), 0.001)))

    # What arrives.

    def _see(self, readings: Readings) -> None:
        self._guard.see(*readings)

    def _on_request(self, message: Any) -> None:
        sender, _, word = message.header.frame_id.partition(" ")
        if self._guard.heeds(sender):
            self._requested = message
        elif word != RELEASE:
            self.get_logger().warning(
                "ignored a request: only a nac_learner of this release, launch and settings is heeded",
                throttle_duration_sec=30.0,
            )

    def _on_learner(self, message: String) -> None:
        learner, known = wire.read_status(message, LearnerStatus), self._interlock.learner
        if learner and self._interlock.hear_learner(learner.identity):
            self._activity, self._wish = learner.activity, learner.reset
            if learner.identity.id != known:
                self._report.layout.dim[0].label, self._next_survey = learner.identity.id, 0.0

    def _on_guard(self, message: String) -> None:
        other, age = wire.read_status(message, GuardStatus), time.monotonic() - self._born
        if other and age < min(other.age, NEWCOMER):
            raise taken(self._settings.namespace, "nac_guard")

    def _on_arm(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        self._read_graph()
        if not request.data:
            self._interlock.disarm()
            self._cut(Hold.DISARMED)
            response.success, response.message = True, "disarmed"
        elif refusal := self._interlock.arm():
            response.message = f"cannot arm: {refusal}"
        else:
            proviso = f"; {LISTENING}" * self._interlock.listening
            response.success, response.message = True, f"armed: {self._allowance}{proviso}"
        self.get_logger().info(response.message)
        self._next_survey = 0.0
        return response

    def _stop(self) -> None:
        self._cut(Hold.ESTOP)  # first, for the latch goes to the disk
        self._interlock.stop()

    # What it sends.

    def _serve(self, request: Any) -> None:
        guard = self._guard
        sender, _, word = request.header.frame_id.partition(" ")
        if word == RELEASE:
            guard.release(sender)
        elif report := guard.request(
            sender, requests.read_actions(request), wire.seconds(request.header.stamp)
        ):
            if report.hold:
                self._cut(report.hold)
            else:
                if self._servos:  # first, so that the deadman is never without a setpoint to hold
                    self._beat()
                self._actuators.send(guard.command, self._sim_time())
                self._driving = guard.motors.active
            if report.hold or self._settings.realtime:  # in lockstep the next state is answer enough
                self._tell(report)

    def _cut(self, hold: Hold) -> None:
        self._guard.cut(hold)
        if self._driving:
            self._send_stop()

    def _send_stop(self, but: Sequence[str] = ()) -> None:
        """Once to all that were driven. It is repeated on all topics `but` some."""
        but = () if self._driving else [*but, *self._surveyor.muted]
        commands, self._driving = self._guard.command, False
        if self._settings.realtime:
            self._actuators.send(commands, self._sim_time(), but)
        else:
            self._actuators.release(commands, but)
        if self._servos:
            self._beat()

    def _sim_time(self) -> float:
        """0 if commands are to be stamped by the wall clock."""
        return self.get_clock().now().nanoseconds * 1e-9 if self._settings.use_sim_time else 0.0

    def _tell(self, report: Report) -> None:
        hold, reason = report.hold, self._guard.reason(report.hold)
        last, self._last = self._last, report
        if reason != self._last_reason:
            self._last_reason = reason
            self._log(hold, reason, cut=any(last.applied))
            if max(hold, last.hold) >= Hold.NO_DRIVER:
                self._publish_status()
        self._report.data = wire.report_data(report)
        self._reports.publish(self._report)

    def _log(self, hold: Hold, reason: str, cut: bool) -> None:
        way_out = f"{wire.nac_command('arm', self._settings.namespace)} allows force"
        if hold is Hold.DISARMED:
            self.get_logger().info(f"{reason}; {way_out}")
        elif hold in (Hold.ESTOP, Hold.LOST, Hold.FROZEN):
            self.get_logger().error(f"{reason}; {way_out} again")
        elif hold > Hold.DISARMED and not (self._settings.sim and NAMELESS in reason):
            self.get_logger().error(reason)
        elif cut and hold not in self._routine_holds:
            self.get_logger().warning(f"force zeroed: {reason}")

    def _publish_status(self) -> None:
        interlock, hold = self._interlock, self._last.hold
        status = GuardStatus(
            identity=interlock.identity,
            age=time.monotonic() - self._born,
            armed=interlock.armed,
            listening=interlock.listening,
            hold=int(hold),
            reason=self._guard.reason(hold),
            allowance=self._allowance,
            learner=interlock.learner,
            activity=self._activity if interlock.learner_present else "",
            reset=self._resets.answer,
        )
        self._statuses.publish(wire.as_text(status))

    def _publish_diagnostics(self) -> None:
        guard, hold = self._guard, self._last.hold
        names = [f"command_{motor.name}" for motor in self._settings.driven]
        faulty = hold > Hold.DISARMED or hold in (Hold.BAD_STATE, Hold.STALE_STATE)
        self._diagnostics.publish(
            diagnostics.ERROR if faulty else diagnostics.WARN if hold else diagnostics.OK,
            guard.reason(hold) if hold else "armed",
            {
                "armed": self._interlock.armed,
                "force": guard.applied[0],
                **dict(zip(names, guard.command, strict=True)),
                **{f"stops_{cause.name.lower()}": guard.events[cause] for cause in Hold if cause},
            },
        )

    # The graph.

    def _survey(self) -> None:
        self._read_graph()
        report = self._guard.check()
        # Repeat the stop for a driver that lost it, or came late, but never fight another controller.
        if not self._guard.motors.active:
            self._send_stop([rival.topic for rival in self._wiring.rivals])
        self._tell(report)
        self._publish_status()

    def _notice_listeners(self) -> None:
        if self._surveyor.outdated:
            self._read_graph()

    def _read_graph(self) -> None:
        surveyor, deadman = self._surveyor, self._deadman
        self._wiring = surveyor.look()
        # A guard that cannot see its own deadman's publishers would not see a rival's either.
        sighted = not deadman or surveyor.publishers.issuperset(deadman.publishers)
        covered = [end for end in surveyor.vetted if sighted and (not deadman or end.id in deadman.listeners)]
        self._interlock.survey(self._wiring, covered.__contains__)
        self._stop_inputs.survey()
        if surveyor.kinds != self._actuators.kinds:
            self._cut(Hold.NO_DRIVER)
            self._open_topics()

    def _open_topics(self) -> None:
        self._actuators.open(self._surveyor.kinds)
        if self._deadman:
            self._deadman.open(self._surveyor.kinds)
            self._surveyor.deadmen.update(self._deadman.publishers)

    def _beat(self) -> bool:
        self._next_beat = time.monotonic() + self._guard.timeout / BEATS_PER_TIMEOUT
        motors = self._guard.motors
        muted = () if motors.active else [*self._surveyor.muted]
        return not self._deadman or self._deadman.beat(motors.stop_commands, self._sim_time(), muted)

    def _replace_deadman(self, dead: Deadman) -> None:
        self._cut(Hold.NO_DRIVER)
        dead.listeners = []
        self._read_graph()
        self._tell(self._guard.check())
        self.get_logger().error("the deadman process has died; the motors are stopped until another is up")
        dead.close()
        self._deadman = Deadman(self._settings, self._actuators.topics)
        self._open_topics()
