"""`nac_guard`: the only node that commands a force or calls for a reset."""

import math
import time

from geometry_msgs.msg import WrenchStamped
from rclpy.duration import Duration
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, MultiArrayDimension, String
from std_srvs.srv import SetBool

from nac_control.robot.estop import Estop, latch_file
from nac_control.robot.guard import Guard
from nac_control.robot.holds import LISTENING, RELEASE, Hold, Report
from nac_control.robot.interlock import Interlock
from nac_control.robot.pairing import GuardStatus, LearnerStatus, identify
from nac_control.robot.wiring import COMMAND_TYPE, NAMELESS, Endpoint, Wiring, hears_commands, sort_listeners
from nac_control.ros import diagnostics, wire
from nac_control.ros.parameters import declare_settings
from nac_control.ros.processes.arguments import Setup
from nac_control.ros.processes.deadman import Deadman
from nac_control.ros.processes.namespace import NEWCOMER, domain, taken
from nac_control.ros.reset_relay import ResetRelay
from nac_control.ros.stop_inputs import StopInputs

CHECK_PERIOD = 0.01  # s
BEATS_PER_TIMEOUT = 5


class GuardNode(Node):
    finished = False

    def __init__(self, setup: Setup) -> None:
        settings = self._settings = setup.settings
        super().__init__("nac_guard", namespace=settings.namespace)
        declare_settings(self, settings)
        self._born = time.monotonic()
        queue = wire.NEWEST if settings.realtime else wire.ALL
        self._commands = self.create_publisher(Float64MultiArray, settings.command_topic, queue)
        self._reports = self.create_publisher(Float64MultiArray, wire.REPORTS, wire.ALL)
        self._statuses = self.create_publisher(String, wire.GUARD_STATUS, wire.NEWEST)
        self._topic = self._commands.topic_name
        self._state_topic = self.resolve_topic_name(settings.state_topic)
        self._diagnostics = diagnostics.Diagnostics(self, self._topic)
        self._command, self._report = Float64MultiArray(), Float64MultiArray()
        self._report.layout.dim = [MultiArrayDimension(size=len(Report._fields), stride=len(Report._fields))]
        self._zero = Float64MultiArray() if settings.realtime else wire.labelled_array(RELEASE)
        self._zero.data = [0.0]
        self._last, self._last_reason, self._activity = Report(Hold.NO_DRIVER, 0.0), "", ""
        self._requested: WrenchStamped | None = None
        self._wiring, self._known_audience = Wiring(), (0, 0)
        # In lockstep the learner falls silent for each fit, while the world waits.
        self._routine_holds = [Hold.NONE, Hold.LIMIT] + [Hold.NO_REQUEST] * (not settings.realtime)
        self._sent_force = self._next_beat = self._next_survey = self._next_diagnostics = 0.0

        estop = Estop(None if settings.sim else latch_file(domain(), self._topic), time.monotonic)
        self._stop_inputs = StopInputs(self, estop, self._stop, settings)
        if settings.realtime:
            self.create_subscription(JointState, settings.state_topic, self._on_state, wire.SENSOR)
        self.create_subscription(String, wire.GUARD_STATUS, self._on_guard, wire.RECENT)
        self.create_subscription(WrenchStamped, wire.REQUESTS, self._on_request, wire.RECENT)
        self.create_subscription(String, wire.LEARNER_STATUS, self._on_learner, wire.RECENT)
        self._allowance = self._describe_allowance(setup)
        if not settings.sim:
            self.get_logger().info(f"on hardware: {self._allowance}")
        if estop.trouble:
            self.get_logger().warning(estop.trouble)

        self._own_publishers: list[bytes] = []
        self._deadman = self._start_deadman() if settings.realtime else None
        self._interlock = Interlock(settings, identify(settings, setup.launch), estop, time.monotonic)
        self._guard = Guard(settings, self._interlock, time.monotonic, setup.cart_slides)
        self._resets, self._wish = ResetRelay(self, settings, self._guard), 0
        self.create_service(SetBool, wire.ARM, self._on_arm)

    def step(self) -> float:
        """Act on all that has arrived, so that a request is judged by the latest stop, state and graph."""
        now, guard = time.monotonic(), self._guard
        self._notice_listeners()
        if self._requested:
            self._serve(self._requested)
            self._requested = None
            if self._settings.realtime:  # a motor that joined just then must not keep the force
                self._notice_listeners()
        report = guard.check()
        if self._sent_force and not guard.force:
            self._send_zero()
            self._tell(report)
        elif report.hold != self._last.hold:
            self._tell(report)
        if self._wish:
            self._resets.wish(self._interlock.learner, self._wish)
            self._wish = 0
        if self._resets.poll():
            self._publish_status()
        if self._deadman and now >= self._next_beat:
            self._next_beat = now + guard.timeout / BEATS_PER_TIMEOUT
            if not self._deadman.beat():
                self._replace_deadman(self._deadman)
        if now >= self._next_survey:
            self._next_survey = now + (wire.STATUS_PERIOD if self._interlock.drivers else 4 * CHECK_PERIOD)
            self._survey()
        if now >= self._next_diagnostics:
            self._next_diagnostics = now + diagnostics.PERIOD
            self._publish_diagnostics()
        return CHECK_PERIOD

    def close(self) -> None:
        self._send_zero()
        if self._deadman:
            self._deadman.close()
        self._commands.wait_for_all_acked(Duration(seconds=0.2))

    # What arrives.

    def _on_state(self, message: JointState) -> None:
        self._guard.see(message.name, message.position, message.velocity, wire.seconds(message.header.stamp))

    def _on_request(self, message: WrenchStamped) -> None:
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
            self._cut()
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
        self._cut()  # first, for the latch goes to the disk
        self._interlock.stop()

    # What it sends.

    def _serve(self, request: WrenchStamped) -> None:
        guard = self._guard
        sender, _, word = request.header.frame_id.partition(" ")
        if word == RELEASE:
            guard.release(sender)
        elif report := guard.request(sender, request.wrench.force.x, wire.seconds(request.header.stamp)):
            if report.hold:
                self._cut()
            else:
                self._command.data = guard.command
                self._commands.publish(self._command)
                self._sent_force = guard.force
            if report.hold or self._settings.realtime:  # in lockstep the next state is answer enough
                self._tell(report)

    def _cut(self) -> None:
        if self._sent_force:
            self._send_zero()

    def _send_zero(self) -> None:
        self._commands.publish(self._zero)
        self._sent_force = 0.0

    def _tell(self, report: Report) -> None:
        hold, reason = report.hold, self._guard.reason(report.hold)
        last, self._last = self._last, report
        if reason != self._last_reason:
            self._last_reason = reason
            self._log(hold, reason, cut=bool(last.force))
            if max(hold, last.hold) >= Hold.NO_DRIVER:
                self._publish_status()
        self._report.data = [float(hold), *report[1:]]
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
        faulty = hold > Hold.DISARMED or hold in (Hold.BAD_STATE, Hold.STALE_STATE)
        self._diagnostics.publish(
            diagnostics.ERROR if faulty else diagnostics.WARN if hold else diagnostics.OK,
            guard.reason(hold) if hold else "armed",
            {
                "armed": self._interlock.armed,
                "force": guard.force,
                **{f"stops_{cause.name.lower()}": guard.events[cause] for cause in Hold if cause},
            },
        )

    def _describe_allowance(self, setup: Setup) -> str:
        settings = setup.settings
        units = {settings.cart: "m" if setup.cart_slides else "rad", settings.pole: "rad"}
        limits = [
            f"{joint.joint} "
            + (f"is within ±{joint.limit:g} {unit}" if joint.limit < math.inf else "has no limit")
            for joint, unit in units.items()
            if joint.joint
        ]
        slew = f", changing by {settings.max_force_rate:g} a second," * math.isfinite(settings.max_force_rate)
        resets = settings.reset_service and f"; may call {self.resolve_service_name(settings.reset_service)}"
        return (
            f"may command up to ±{settings.max_force:g}{slew} on {self._topic} "
            f"while {' and '.join(limits)} on {self._state_topic}{resets}"
        )

    # The graph.

    def _survey(self) -> None:
        self._read_graph()
        report = self._guard.check()
        # Repeat the zero for a driver that lost it, or came late, but never fight another controller.
        if not self._guard.force and (self._sent_force or not self._wiring.rivals):
            self._send_zero()
        self._tell(report)
        self._publish_status()

    def _audience(self) -> tuple[int, int]:
        """Those who hear a command, and those in the graph, where Fast DDS lists a newcomer first."""
        return self._commands.get_subscription_count(), self.count_subscribers(self._topic)

    def _notice_listeners(self) -> None:
        if self._audience() != self._known_audience:
            self._read_graph()

    def _read_graph(self) -> None:
        settings, deadman = self._settings, self._deadman
        matched, _ = self._known_audience = self._audience()
        subscribers = wire.endpoints(self.get_subscriptions_info_by_topic(self._topic))
        if matched > sum(map(hears_commands, subscribers)):
            subscribers.append(Endpoint(NAMELESS, COMMAND_TYPE, True, False))
        sources = wire.endpoints(self.get_publishers_info_by_topic(self._state_topic))
        publishers = wire.endpoints(self.get_publishers_info_by_topic(self._topic))
        rivals = [end for end in publishers if end.id not in self._own_publishers]
        if ours := [end for end in rivals if end.node == self.get_fully_qualified_name()]:
            rivals.remove(ours[0])  # once: a second guard of this name is foreign
        driver_node = "" if settings.sim else settings.driver_node
        self._wiring = Wiring(sort_listeners(self._topic, subscribers, sources, driver_node), sources, rivals)
        # A guard that cannot see its own deadman's publisher would not see a rival's either.
        sighted = not deadman or any(end.id == deadman.publisher_id for end in publishers)
        self._interlock.survey(
            self._wiring, lambda end: sighted and (not deadman or end.id in deadman.listeners)
        )
        self._stop_inputs.survey()

    def _start_deadman(self) -> Deadman:
        deadman = Deadman(self.get_namespace(), self._topic, self._settings.watchdog_timeout)
        self._own_publishers.append(deadman.publisher_id)  # a killed one lingers in the graph
        return deadman

    def _replace_deadman(self, dead: Deadman) -> None:
        self._send_zero()
        dead.listeners = []
        self._read_graph()
        self._tell(self._guard.check())
        self.get_logger().error("the deadman process has died; the force is zero until another is up")
        dead.close()
        self._deadman = self._start_deadman()
