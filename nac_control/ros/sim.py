"""`nac_sim`: a simulated robot behind a driver's topics. Like a driver, it keeps the last command."""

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
from nac_control.settings.joints import EFFORT, POSITION
from nac_control.sim.simulator import RESET_PERIODS, Simulator
from nac_control.training.configure import plan
from nac_control.training.pilots.pilot import START_REGION
from nac_control.world.spaces import Array
from nac_control.world.tasks import make_task
from nac_control.world.worlds import make_simulator

IDLE = 0.05  # s


class SimNode(Node):
    """In lockstep it steps once for each command.

    In real time a built-in plant steps each control period, and a model gives positions at its sensors' rate.
    """

    finished = False

    def __init__(self, setup: Setup) -> None:
        settings = self._settings = setup.settings
        super().__init__("nac_sim", namespace=settings.namespace)
        declare_settings(self, settings, writable=START_REGION)
        task = self._task = make_task(settings)
        simulator = self._simulator = make_simulator(settings, task)
        self._driver = simulator if settings.realtime and not isinstance(simulator, Simulator) else None
        self._stop_motors()
        simulator.drive(self._commands)  # compiles it
        self._episode = plan(settings.values()).first_episode
        self._start: Array | None = self._simulator.reset(self._episode) if settings.realtime else None
        self._period, self._due, self._steps = 1 / settings.control_rate, 0.0, 0
        self._interval = self._driver.interval if self._driver else self._period
        keeps_time = settings.use_sim_time or not settings.realtime
        self._time = 0.0 if keeps_time else time.time()

        self._state, self._now = JointState(name=[joint.joint for joint in settings.described]), Clock()
        self._states = self.create_publisher(JointState, settings.state_topic, wire.ALL)
        self._clocks = self.create_publisher(Clock, "/clock", wire.NEWEST) if keeps_time else None
        self._markers = Markers(self, settings, task.plant)
        self.create_subscription(Float64MultiArray, settings.command_topic, self._on_command, wire.ALL)
        for service in {settings.reset_service or "reset", wire.SIMULATOR_RESET}:
            self.create_service(Trigger, service, self._on_reset)

    def step(self) -> float:
        if not self._settings.realtime:
            if self._start is not None:
                self._stop_motors()
                self._time += RESET_PERIODS * self._period
                self._advance()
            return IDLE
        now = time.monotonic()
        if now >= self._due:
            # After a stall it falls behind the wall clock: a burst of steps would leave no time to answer.
            self._due = max(self._due, now - self._period / 2) + self._interval
            self._advance()
        return min(self._due - time.monotonic(), IDLE)

    def close(self) -> None:
        pass

    def _on_command(self, message: Float64MultiArray) -> None:
        settings, commands = self._settings, list(message.data)
        if len(commands) != len(settings.driven) or not all(
            math.isfinite(command) or (math.isnan(command) and motor.command_interface == POSITION)
            for motor, command in zip(settings.driven, commands, strict=True)
        ):
            motors = ", ".join(motor.name for motor in settings.driven)
            problem = f"ignored the command {commands}: expected one finite value for each of {motors}"
            self.get_logger().error(problem, throttle_duration_sec=5.0)
            return
        self._commands = commands
        if self._driver:
            self._driver.command(commands)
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
        if self._driver:
            self._stop_motors()
        response.success = True
        return response

    def _stop_motors(self) -> None:
        """A servo with no command holds where it is."""
        motors = self._settings.driven
        self._commands = [math.nan if motor.command_interface == POSITION else 0.0 for motor in motors]

    def _advance(self) -> None:
        """Publish the start that a reset left, or else the next step."""
        joints, message, state = self._settings.described, self._state, self._start
        if self._driver and state is None:
            message.position = self._driver.sample()
        else:
            state = self._simulator.drive(self._commands) if state is None else state
            message.position = self._simulator.readings(state)
        if state is not None and not self._driver:
            message.velocity = [rate / joint.gain for joint, rate in zip(joints, state[1::2], strict=True)]
        self._start, self._steps, self._time = None, self._steps + 1, self._time + self._interval
        wire.set_stamp(message.header.stamp, self._time)
        commands = dict(zip(self._settings.motors or self._settings.joints[:1], self._commands, strict=True))
        message.effort = [commands.get(joint.name, 0.0) for joint in joints]
        self._states.publish(message)
        if self._clocks:
            self._now.clock = message.header.stamp
            self._clocks.publish(self._now)
        if self._markers.due():
            self._show()

    def _show(self) -> None:
        joints, motors = self._settings.described, self._settings.driven
        state = [
            value
            for joint, reading in zip(joints, self._state.position, strict=True)
            for value in (joint.position(reading), 0.0)
        ]
        efforts = [
            motor.sign * command if motor.command_interface == EFFORT else 0.0
            for motor, command in zip(motors, self._commands, strict=True)
        ]
        self._markers.show(state, efforts)
