"""A shipped robot's model behind a driver of any wiring, in real time. It publishes positions only.

    python test/standin/any_driver.py furuta --wiring split --write rig.yaml &
    nac run --config rig.yaml --arm true

It stands at its start until the first reset or command. A String on /standin/event is one of `EVENTS`.
The log has a row for each command and event: the steady clock, the first two true positions, what happened,
and every motor's command, in SI units.
"""

import argparse
import math
import signal
import threading
import time
from functools import partial
from pathlib import Path

import rclpy
import yaml
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import Imu, JointState
from std_msgs.msg import Float64, Float64MultiArray, String
from std_srvs.srv import Trigger

from nac_control.settings.files import read_config
from nac_control.sim.model_simulator import ModelSimulator
from nac_control.training.configure import resolve
from nac_control.world.tasks import make_task

WIRINGS = {
    "control": "JointState in, Float64MultiArray out, as ros2_control",
    "split": "a Float64 for each joint and each motor, in degrees and millimetres, without stamps",
    "named": "JointState in and out",
    "mobile": "Odometry and Imu in, Twist out",
}
EVENTS = "silent", "nan", "healthy", "freeze", "thaw"
HEADING = 2.5  # rad, so that a pitch that ignores the yaw is wrong
MOVING = 0.05  # m/s or rad/s


def unit_of(joint):
    return 1e-3 if joint.slides else math.pi / 180


def rig_file(given, wiring):
    """What the owner of this driver would write."""
    settings, values = resolve(given), read_config(given["config"]) | given
    values = {name: value for name, value in values.items() if not name.startswith(("plant.", "config"))}
    values = {
        name: value
        for name, value in values.items()
        if not name.endswith(("topic", "field")) or wiring == "mobile"
    }
    values |= {"sim": False, "reset_service": "/reset", "state_topic": "/joint_states"}
    values["command_topic"] = "/controller/commands"
    for joint in settings.described if wiring == "split" else ():
        name, unit = joint.name, unit_of(joint)
        values |= {f"{name}.topic": f"/rig/{name}", f"{name}.field": "data", f"{name}.scale": unit}
        values[f"{name}.offset"] = joint.offset / unit
        if joint.driven:
            values[f"{name}.command_topic"] = f"/rig/{name}_command"
    return yaml.safe_dump({"/**": {"ros__parameters": values}})


class Driver(Node):
    def __init__(self, settings, wiring, log, holds):
        super().__init__("controller")
        self.settings, self.wiring, self.log, self.holds = settings, wiring, log, holds
        self.robot, self.episode = ModelSimulator(settings, make_task(settings).start), 0
        self.commands, self.sensor, self.frozen = [math.nan] * len(settings.driven), "healthy", None
        self.positions, self.held = self.robot.readings(None), True
        self.lock, self.stopped = threading.Lock(), threading.Event()
        self.started, self.time = time.monotonic(), 0.0
        self.wire()
        self.create_subscription(String, "/standin/event", self.on_event, 10)
        self.create_service(Trigger, "/reset", self.on_reset)

    def wire(self):
        joints, motors, sensor = self.settings.described, self.settings.driven, qos_profile_sensor_data
        if self.wiring == "mobile":
            self.outputs = (
                self.create_publisher(Odometry, "/odom", 10),
                self.create_publisher(Imu, "/imu", sensor),
            )
            self.create_subscription(Twist, "/cmd_vel", lambda twist: self.take({0: twist.linear.x}), 10)
        elif self.wiring == "split":
            self.outputs = [self.create_publisher(Float64, f"/rig/{joint.name}", sensor) for joint in joints]
            for place, motor in enumerate(motors):
                self.create_subscription(
                    Float64, f"/rig/{motor.name}_command", partial(self.on_single, place), 10
                )
        else:
            self.outputs = [self.create_publisher(JointState, "/joint_states", sensor)]
            self.declare_parameter("joints", [motor.joint for motor in motors])
            self.declare_parameter("interface_name", self.settings.command_interface)
            kind, hear = (
                (JointState, self.on_named) if self.wiring == "named" else (Float64MultiArray, self.on_array)
            )
            self.create_subscription(kind, "/controller/commands", hear, 10)

    def on_array(self, message):
        assert len(message.data) == len(self.commands)
        self.take(dict(enumerate(message.data)))

    def on_named(self, message):
        motors = enumerate(self.settings.driven)
        self.take(
            {at: getattr(message, m.command_interface)[message.name.index(m.joint)] for at, m in motors}
        )

    def on_single(self, place, message):
        motor = self.settings.driven[place]
        self.take({place: message.data * (unit_of(motor) if motor.command_interface == "position" else 1)})

    def take(self, commands):
        with self.lock:
            self.catch_up()
            for place, command in commands.items():
                assert math.isfinite(command)
                self.commands[place] = command
            self.held &= not any(commands.values())
            self.robot.command(self.commands)
            self.note("command", *self.commands)

    def on_event(self, message):
        with self.lock:
            if message.data in ("freeze", "thaw"):
                self.frozen = self.positions if message.data == "freeze" else None
            else:
                self.sensor = message.data
            self.note(message.data)

    def on_reset(self, _request, response):
        with self.lock:
            self.episode += 1
            self.robot.reset(self.episode)
            self.positions, self.held = self.robot.readings(None), self.holds
            self.commands = [math.nan] * len(self.commands)
            self.note("reset")
        response.success = True
        return response

    def note(self, *what):
        print(time.monotonic(), *[*self.positions, 0.0][:2], *what, sep=",", file=self.log, flush=True)

    def keep_time(self):
        while not self.stopped.wait(self.started + self.time + self.robot.interval - time.monotonic()):
            with self.lock:
                self.catch_up()

    def catch_up(self):
        while self.started + self.time + self.robot.interval <= time.monotonic():
            self.time += self.robot.interval
            if not self.held:
                self.positions = self.robot.sample()
                if abs(self.robot.data.qvel).max() > MOVING and self.log.name != "/dev/null":
                    self.note("moving")
            positions = list(self.frozen or self.positions)
            if self.sensor == "nan":
                positions[-1] = math.nan
            self.publish(positions)

    def publish(self, positions):
        joints = self.settings.described
        if self.wiring == "mobile":
            messages = odometry, imu = Odometry(), Imu()
            odometry.pose.pose.position.x, turn = positions[0], imu.orientation
            (c, s), (cp, sp) = (
                (math.cos(angle / 2), math.sin(angle / 2)) for angle in (HEADING, positions[1])
            )
            turn.w, turn.x, turn.y, turn.z = c * cp, -s * sp, c * sp, s * cp
        elif self.wiring == "split":
            messages = [
                Float64(data=at / unit_of(joint)) for at, joint in zip(positions, joints, strict=True)
            ]
        else:
            messages = [JointState(name=[joint.joint for joint in joints][::-1], position=positions[::-1])]
        # Of several topics only the last falls silent, which must be enough.
        for number, (publisher, message) in enumerate(zip(self.outputs, messages, strict=True), 1):
            if header := getattr(message, "header", None):  # each sensor has a clock of its own
                header.stamp.sec, header.stamp.nanosec = divmod(
                    round((self.time + 100 * number) * 1e9), 10**9
                )
            if self.sensor != "silent" or number < len(messages):
                publisher.publish(message)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("robot", help="a shipped robot's name, or a config with a plant.model")
    parser.add_argument("--wiring", choices=WIRINGS, default="control", help=str(WIRINGS))
    parser.add_argument("--write", help="write the rig's YAML file here")
    parser.add_argument("--log", default="/dev/null")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--holds", action="store_true", help="a reset holds the robot until it is driven")
    parser.add_argument("--set", nargs="*", default=[], metavar="NAME=VALUE", help="change the robot")
    args, ros_arguments = parser.parse_known_args()
    given = {"config": args.robot} | dict(word.split("=", 1) for word in args.set)
    if args.write:
        Path(args.write).write_text(rig_file(given, args.wiring))

    rclpy.init(args=ros_arguments, signal_handler_options=SignalHandlerOptions.NO)
    with open(args.log, "w") as log:
        driver, executor = (
            Driver(resolve(given | {"seed": args.seed}), args.wiring, log, args.holds),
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
