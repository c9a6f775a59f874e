"""`nac_sim`: a simulated robot behind a driver's topics. Like a driver, it keeps the last force."""

import math
import time
from dataclasses import replace

from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import Trigger

from nac_control.robot.holds import RELEASE
from nac_control.ros import wire
from nac_control.ros.markers import Markers
from nac_control.ros.parameters import declare_settings
from nac_control.ros.processes.arguments import Setup
from nac_control.sim.simulator import RESET_PERIODS, Simulator
from nac_control.training.configure import plan
from nac_control.training.pilots.pilot import START_REGION
from nac_control.world.spaces import Array
from nac_control.world.tasks import make_task

IDLE = 0.05  # s


class SimNode(Node):
    """In real time it steps each control period. In lockstep it steps once for each command."""

    finished = False

    def __init__(self, setup: Setup) -> None:
        settings = self._settings = setup.settings
        super().__init__("nac_sim", namespace=settings.namespace)
        declare_settings(self, settings, writable=START_REGION)
        task = self._task = make_task(settings)
        self._simulator = Simulator(settings, task.plant, task.start)
        self._simulator.step(0.0)  # compiles it
        self._episode = plan(settings.values()).first_episode
        self._start: Array | None = self._simulator.reset(self._episode) if settings.realtime else None
        self._force, self._steps = 0.0, 0
        self._period, self._due = 1 / settings.control_rate, 0.0
        keeps_time = settings.use_sim_time or not settings.realtime
        self._time = 0.0 if keeps_time else time.time()

        self._state, self._now = JointState(name=[settings.cart.joint, settings.pole.joint]), Clock()
        self._states = self.create_publisher(JointState, settings.state_topic, wire.ALL)
        self._clocks = self.create_publisher(Clock, "/clock", wire.NEWEST) if keeps_time else None
        self._markers = Markers(self, settings, task.plant)
        self.create_subscription(Float64MultiArray, settings.command_topic, self._on_command, wire.ALL)
        for service in {settings.reset_service or "reset", wire.SIMULATOR_RESET}:
            self.create_service(Trigger, service, self._on_reset)

    def step(self) -> float:
        if not self._settings.realtime:
            if self._start is not None:
                self._force, self._time = 0.0, self._time + RESET_PERIODS * self._period
                self._advance()
            return IDLE
        now = time.monotonic()
        if now >= self._due:
            # After a stall it falls behind the wall clock: a burst of steps would leave no time to answer.
            self._due = max(self._due + self._period, now + self._period / 2)
            self._advance()
        return min(self._due - time.monotonic(), IDLE)

    def close(self) -> None:
        pass

    def _on_command(self, message: Float64MultiArray) -> None:
        if len(message.data) != 1 or not math.isfinite(message.data[0]):
            problem = f"ignored the command {list(message.data)}: expected one finite force"
            self.get_logger().error(problem, throttle_duration_sec=5.0)
            return
        settings = self._settings
        self._force = settings.cart.sign * message.data[0]
        if not settings.realtime and not any(dim.label == RELEASE for dim in message.layout.dim):
            if settings.slow_start:
                speed = 1.5 + (self._steps * self._period) ** 2 / 2  # in multiples of real time
                time.sleep(self._period / speed)
            self._advance()

    def _on_reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        region = {name: self.get_parameter(name).value for name in START_REGION}
        self._task.settings = replace(self._settings, **region)
        self._start = self._simulator.reset(self._episode)
        self._episode, self._steps = self._episode + 1, 0
        response.success = True
        return response

    def _advance(self) -> None:
        """Publish the start that a reset left, or else the next step."""
        reading = self._simulator.step(self._force) if self._start is None else self._start
        self._start, self._steps, self._time = None, self._steps + 1, self._time + self._period
        x, velocity, angle, rate = state = reading.tolist()
        cart, pole, message = self._settings.cart, self._settings.pole, self._state
        wire.set_stamp(message.header.stamp, self._time)
        message.position = [cart.reading(x), pole.reading(angle)]
        message.velocity = [cart.sign * velocity, pole.sign * rate]
        message.effort = [cart.sign * self._force, 0.0]
        self._states.publish(message)
        if self._clocks:
            self._now.clock = message.header.stamp
            self._clocks.publish(self._now)
        if self._markers.due():
            self._markers.show(state, self._force)
