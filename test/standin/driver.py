"""The stand-in behind ros2_control's topics, in real time.

    python test/standin/driver.py lab --log forces.csv

A String on /standin/event brings about one of the `EVENTS`. The log has a row for each command and event:
the steady clock, the true cart position and pole angle, then "command" and its values, or the event's name.
"""

import argparse
import contextlib
import math
import time
from dataclasses import replace

import rclpy
from rclpy.executors import ExternalShutdownException, SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from rclpy.time import Time
from robot import BUILDS, Person, Robot
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, String
from std_srvs.srv import Trigger

EVENTS = {
    "silent": lambda robot: setattr(robot, "sensor", "silent"),
    "nan": lambda robot: setattr(robot, "sensor", "nan"),
    "healthy": lambda robot: setattr(robot, "sensor", "healthy"),
    "hold": lambda robot: (robot.reset(), setattr(robot, "held", True)),
    "hang": lambda robot: (robot.place(0.0, math.pi), setattr(robot, "held", False)),
    "release": lambda robot: setattr(robot, "held", False),
    "rewind": Robot.rewind_clock,
}


class Driver(Node):
    def __init__(self, robot, log, person, clock):
        super().__init__("effort_controller")
        self.declare_parameter("joints", [robot.build.cart.name])
        self.robot, self.log = robot, log
        self.person = Person(robot) if person else None
        self.states = self.create_publisher(JointState, "/joint_states", qos_profile_sensor_data)
        self.clock = self.create_publisher(Clock, "/clock", 1) if clock else None
        self.create_subscription(Float64MultiArray, "/effort_controller/commands", self.on_command, 10)
        self.create_subscription(String, "/standin/event", self.on_event, 10)
        if not person:
            self.create_service(Trigger, "/reset", self.on_reset)
        self.started = time.monotonic()
        self.create_timer(1 / robot.build.rate, self.on_timer)

    def note(self, *what):
        x, _, angle, _ = self.robot.truth
        print(time.monotonic(), x, angle, *what, sep=",", file=self.log, flush=True)

    def catch_up(self):
        for reading in self.robot.advance(time.monotonic() - self.started - self.robot.time):
            state = JointState(name=reading.names, position=reading.positions, velocity=reading.velocities)
            state.header.stamp = Time(seconds=reading.stamp).to_msg()
            self.states.publish(state)
            if self.clock:
                self.clock.publish(Clock(clock=state.header.stamp))

    def on_timer(self):
        self.catch_up()
        if self.person:
            self.person.attend()

    def on_event(self, message):
        self.catch_up()
        EVENTS[message.data](self.robot)
        self.note(message.data)

    def on_command(self, message):
        self.catch_up()
        self.robot.command(message.data)
        self.note("command", *message.data)

    def on_reset(self, _request, response):
        self.catch_up()
        self.robot.reset()
        self.note("reset")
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
    args = parser.parse_args()
    build = replace(BUILDS[args.build], rate=args.rate or BUILDS[args.build].rate)

    rclpy.init()
    with open(args.log, "w") as log, contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        driver = Driver(Robot(build, args.seed), log, args.person, args.clock)
        driver.note("ready")
        rclpy.spin(driver, SingleThreadedExecutor())


if __name__ == "__main__":
    main()
