"""`nac_guard`: the only node that commands a force."""

import time

from geometry_msgs.msg import WrenchStamped
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.subscription import SubscriptionEventCallbacks
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool, Float64MultiArray
from std_srvs.srv import SetBool

from nac_control.control.guard import Guard, Hold, Report
from nac_control.ros import diagnostics, wire
from nac_control.ros.deadman import Deadman
from nac_control.ros.parameters import NODE_OPTIONS, declare_settings

CHECK_PERIOD = 0.01  # s
SURVEY_PERIOD = 0.2  # s between looks at the graph, unasked reports and repeated zeros
BEATS_PER_TIMEOUT = 5


class GuardNode(Node):
    finished = False

    def __init__(self) -> None:
        super().__init__("nac_guard", **NODE_OPTIONS)
        settings = self._settings = declare_settings(self)
        self._guard = guard = Guard(settings, time.monotonic)
        queue = wire.NEWEST if settings.realtime else wire.ALL
        self._commands = self.create_publisher(Float64MultiArray, settings.command_topic, queue)
        self._reports = self.create_publisher(Float64MultiArray, wire.REPORTS, wire.ALL)
        self._diagnostics = diagnostics.Diagnostics(self, self._commands.topic_name)
        self._command, self._report = Float64MultiArray(), Float64MultiArray()
        self._zero = Float64MultiArray() if settings.realtime else wire.labelled_array(wire.RELEASE)
        self._zero.data = [0.0]
        self._last = Report(Hold.NO_DRIVER, 0.0)
        # In lockstep the learner falls silent for each fit, while the world waits.
        self._routine_holds = [Hold.NONE, Hold.LIMIT] + [Hold.NO_REQUEST] * (not settings.realtime)
        self._sent_force = self._next_beat = self._next_survey = self._next_diagnostics = 0.0

        # A stop gets through however it is published, and one latched before an armed start counts.
        for qos in [wire.ALL, wire.SENSOR] + [wire.LATCHED] * (guard.armed and not settings.sim):
            quiet = SubscriptionEventCallbacks(use_default_callbacks=False)
            self.create_subscription(Bool, "estop", self._on_estop, qos, event_callbacks=quiet)
        if settings.realtime:
            self.create_subscription(JointState, settings.state_topic, self._on_state, wire.SENSOR)
        # Served last, so that a request is judged by the latest stop and state.
        self.create_subscription(WrenchStamped, wire.REQUESTS, self._on_request, wire.NEWEST)

        self._own_publishers: list[list[int]] = []
        self._deadman = self._start_deadman() if settings.realtime else None
        # Offered only now, when discovery has had the time to find any other publisher.
        self.create_service(SetBool, "guard/arm", self._on_arm)
        if not guard.armed:
            self.get_logger().info(f"disarmed; to allow force: {wire.arm_command(self)}")

    def step(self) -> float:
        now, guard = time.monotonic(), self._guard
        report = guard.check()
        if self._sent_force and not guard.force:
            self._send_zero()
            self._tell(report)
        elif report.hold != self._last.hold:
            self._tell(report)
        if self._deadman and now >= self._next_beat:
            self._next_beat = now + guard.timeout / BEATS_PER_TIMEOUT
            if not self._deadman.beat():
                self._replace_deadman(self._deadman)
        if now >= self._next_survey:
            self._next_survey = now + (SURVEY_PERIOD if guard.driver_connected else 4 * CHECK_PERIOD)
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

    def _on_state(self, message: JointState) -> None:
        self._guard.see(message.name, message.position, message.velocity, wire.seconds(message.header.stamp))

    def _on_request(self, message: WrenchStamped) -> None:
        guard = self._guard
        if message.header.frame_id == wire.RELEASE:
            guard.release()
            return
        report = guard.request(message.wrench.force.x, wire.seconds(message.header.stamp))
        if not report.hold:
            self._command.data = guard.command
            self._commands.publish(self._command)
            self._sent_force = guard.force
        elif self._sent_force:
            self._send_zero()
        if report.hold or self._settings.realtime:  # in lockstep the next state is answer enough
            self._tell(report)

    def _on_estop(self, message: Bool) -> None:
        if message.data:
            self._guard.estop()

    def _on_arm(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        self._survey()
        response.success = self._guard.arm(request.data)
        response.message = (
            ("armed" if request.data else "disarmed") if response.success else self._intruders()
        )
        self.get_logger().info(response.message)
        return response

    def _send_zero(self) -> None:
        self._commands.publish(self._zero)
        self._sent_force = 0.0

    def _tell(self, report: Report) -> None:
        self._report.data = [float(report.hold), *report[1:]]
        self._reports.publish(self._report)
        if report.hold != self._last.hold:
            if report.hold is Hold.ESTOP:
                self.get_logger().error(f"estop: the force stays zero until {wire.arm_command(self)}")
            elif self._last.force and report.hold not in self._routine_holds:
                self.get_logger().warning(f"force zeroed: {report.hold.reason}")
        self._last = report

    def _survey(self) -> None:
        guard = self._guard
        others = [
            f"{publisher.node_namespace.rstrip('/')}/{publisher.node_name}"
            for publisher in self.get_publishers_info_by_topic(self._commands.topic_name)
            if list(publisher.endpoint_gid) not in self._own_publishers
        ]
        if self.get_fully_qualified_name() in others:
            others.remove(self.get_fully_qualified_name())  # once: a second guard of this name is foreign
        appeared = set(others) - set(guard.foreign_publishers)  # a name may come later than its publisher
        guard.notice_publishers(others)
        if appeared:
            self.get_logger().error(self._intruders())
        guard.driver_connected = self._commands.get_subscription_count() > 0 and (
            not self._deadman or self._deadman.driver_connected
        )
        report = guard.check()
        # Repeat the zero for a driver that lost it, or came late, but never fight another controller.
        if not guard.force and (self._sent_force or not others):
            self._send_zero()
        self._tell(report)

    def _intruders(self) -> str:
        names = ", ".join(self._guard.foreign_publishers)
        return f"cannot arm: a foreign publisher is on {self._commands.topic_name}: {names}"

    def _start_deadman(self) -> Deadman:
        deadman = Deadman(self.get_namespace(), self._commands.topic_name, self._guard.timeout)
        self._own_publishers.append(deadman.publisher_id)  # a killed one lingers in the graph
        return deadman

    def _replace_deadman(self, dead: Deadman) -> None:
        self._guard.driver_connected = False
        self._tell(self._guard.check())
        self._send_zero()
        self.get_logger().error("the deadman process has died; the force is zero until another is up")
        dead.close()
        self._deadman = self._start_deadman()

    def _publish_diagnostics(self) -> None:
        guard, hold = self._guard, self._last.hold
        faulty = hold in (Hold.ESTOP, Hold.FOREIGN, Hold.BAD_STATE, Hold.STALE_STATE)
        self._diagnostics.publish(
            diagnostics.ERROR if faulty else diagnostics.WARN if hold else diagnostics.OK,
            self._intruders() if guard.foreign_publishers else hold.reason if hold else "armed",
            {
                "armed": guard.armed,
                "force": guard.force,
                **{f"stops_{cause.name.lower()}": guard.events[cause] for cause in Hold if cause},
            },
        )
