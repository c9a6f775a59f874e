"""The stand-in behind ros2_control's topics, in real time.

    python test/standin/driver.py lab --log forces.csv

A String on /standin/event brings about one of the `EVENTS`. The log has a row for each command and event:
the steady clock, the true cart position and pole angle, then "command" and its values, or the event's name.
"""

import argparse
import contextlib
import math
import signal
import threading
import time
from dataclasses import replace

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from rclpy.signals import SignalHandlerOptions
from robot import BUILDS, Person, Robot
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, String
from std_srvs.srv import Trigger

EVENTS = {
    "silent": lambda robot: setattr(robot, "sensor", "silent"),
    "nan": lambda robot: setattr(robot, "sensor", "nan"),
    "healthy": lambda robot: setattr(robot, "sensor", "healthy"),
    "hold": lambda robot: (robot.reset(), setattr(robot, "held", True), setattr(robot, "tremor", 0.002)),
    "freeze cart": lambda robot: robot.freeze("cart"),
    "freeze pole": lambda robot: robot.freeze("pole"),
    "freeze both": lambda robot: robot.freeze("cart", "pole"),
    "thaw": Robot.freeze,
    "hang": lambda robot: (robot.place(0.0, math.pi), setattr(robot, "held", False)),
    "release": lambda robot: setattr(robot, "held", False),
    "rewind": Robot.rewind_clock,
}


class Driver(Node):
    def __init__(self, robot, log, person, clock, homing):
        super().__init__("effort_controller")
        self.declare_parameter("joints", [robot.build.cart.name])
        self.robot, self.log, self.homing = robot, log, homing
        self.person = Person(robot) if person else None
        self.state = JointState()
        self.states = self.create_publisher(JointState, "/joint_states", qos_profile_sensor_data)
        self.clock = self.create_publisher(Clock, "/clock", 1) if clock else None
        self.create_subscription(Float64MultiArray, "/effort_controller/commands", self.on_command, 10)
        self.create_subscription(String, "/standin/event", self.on_event, 10)
        if not person:
            self.create_service(Trigger, "/reset", self.on_reset)
        self.started = time.monotonic()
        self.lock, self.stopped = threading.Lock(), threading.Event()

    def note(self, *what):
        x, _, angle, _ = self.robot.truth
        print(time.monotonic(), x, angle, *what, sep=",", file=self.log, flush=True)

    @contextlib.contextmanager
    def present(self):
        """Bring the robot up to now, publishing on the way, and keep it there."""
        with self.lock:
            for reading in self.robot.advance(time.monotonic() - self.started - self.robot.time):
                state = self.state
                state.name, state.position, state.velocity = (
                    reading.names,
                    reading.positions,
                    reading.velocities,
                )
                state.header.stamp.sec, state.header.stamp.nanosec = divmod(round(reading.stamp * 1e9), 10**9)
                self.states.publish(state)
                if self.clock:
                    self.clock.publish(Clock(clock=state.header.stamp))
            yield

    def keep_time(self):
        """On a thread, for an rclpy timer at 1 kHz would take half a core."""
        while not self.stopped.wait(min(1 / self.robot.build.rate, 0.0025)):
            with self.present():
                if self.person:
                    self.person.attend()

    def on_event(self, message):
        with self.present():
            EVENTS[message.data](self.robot)
            self.note(message.data)

    def on_command(self, message):
        with self.present():
            self.robot.command(message.data)
            self.note("command", *message.data)

    def on_reset(self, _request, response):
        with self.present():
            self.robot.reset()
            self.note("reset")
        time.sleep(self.homing)
        response.success = True
        return response


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("build", choices=BUILDS)
    parser.add_argument("--log", default="/dev/null")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rate", type=float, help="states a second, in place of the build's")
    parser.add_argument("--person", action="store_true", help="no reset service: a person picks the pole up")
    parser.add_argument("--clock", action="store_true", help="publish /clock, as a simulator does")
    parser.add_argument(
        "--velocity-scale", type=float, help="report velocities, this many times the true ones"
    )
    parser.add_argument("--homing", type=float, default=0.0, help="seconds for which a reset blocks")
    args, ros_arguments = parser.parse_known_args()
    build = replace(BUILDS[args.build], rate=args.rate or BUILDS[args.build].rate)
    if args.velocity_scale is not None:
        build = replace(build, velocities="measured", velocity_scale=args.velocity_scale)

    rclpy.init(args=ros_arguments, signal_handler_options=SignalHandlerOptions.NO)
    with open(args.log, "w") as log:
        driver, executor = (
            Driver(Robot(build, args.seed), log, args.person, args.clock, args.homing),
            SingleThreadedExecutor(),
        )
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: driver.stopped.set())
        executor.add_node(driver)
        clock = threading.Thread(target=driver.keep_time, daemon=True)
        clock.start()
        while clock.is_alive():
            executor.spin_once(timeout_sec=0.1)
    driver.destroy_node()
    rclpy.shutdown()


if __name__ == "__main__":
    main()
