"""Readings from, and commands to, the fields of real messages."""

import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from nac_control import InputError
from nac_control.robot.estimation import Estimator
from nac_control.robot.fields import FLOAT_ARRAY, JOINT_STATE, Reader
from nac_control.ros.controllers import mismatch
from nac_control.ros.messages import Writer, check_readable, message_class
from nac_control.settings import Settings

pytestmark = pytest.mark.ros
IMU, ODOMETRY = "sensor_msgs/msg/Imu", "nav_msgs/msg/Odometry"
FLOAT, TWIST = "std_msgs/msg/Float64", "geometry_msgs/msg/Twist"


def robot(a={}, b={}, **values):  # noqa: B006 - never changed
    return Settings().updated({"joints": ["a", "b"], "motors": ["a", "b"], "a": a, "b": b} | values)


@pytest.mark.parametrize("turn", ["roll", "pitch"])
def test_a_tilt_goes_round_the_whole_circle_whatever_the_heading(turn):
    read, imu = Reader(robot({"field": f"orientation.{turn}"}).described[:1]), message_class(IMU)()
    for heading in (0.0, 2.0, math.pi):
        for angle in np.linspace(-3.1, 3.1, 21):
            q = imu.orientation
            q.x, q.y, q.z, q.w = Rotation.from_euler(
                {"roll": "ZX", "pitch": "ZY"}[turn], [heading, angle]
            ).as_quat()
            assert read(imu).positions[0] == pytest.approx(angle)
    q.x = q.y = q.z = q.w = 0.0
    assert math.isnan(read(imu).positions[0])


def test_readings_come_with_the_headers_stamp_or_none():
    odometry = message_class(ODOMETRY)()
    odometry.pose.pose.position.x, odometry.header.stamp.sec = 1.5, 7
    names, positions, _, stamp = Reader(robot({"field": "pose.pose.position.x"}).described[:1])(odometry)
    assert (names, positions, stamp) == (("a",), (1.5,), 7)
    read = Reader(robot({"field": "data[1]"}, {"field": "data[2]"}).described)
    _, (first, absent), _, stamp = read(message_class("std_msgs/msg/Int32MultiArray")(data=[4, 5]))
    assert (first, math.isnan(absent), stamp) == (5, True, 0)


def test_a_joint_that_is_read_elsewhere_is_passed_over():
    state = message_class(JOINT_STATE)(name=["b", "a"], position=[1.0, 2.0])
    assert Reader(robot().described[:1], elsewhere=["b"])(state)[:2] == (("a",), (2.0,))


@pytest.mark.parametrize("first_heard", [0, 1])
def test_topics_that_are_sent_together_make_one_state_on_one_clock(first_heard):
    estimator, states = Estimator(robot().described, 0.02), []
    messages = [(name, step) for step in range(1, 9) for name in "ab"][first_heard:]
    for name, step in messages:
        stamp = 0.02 * step + 100 if name == "a" else 0.0
        if estimator.add([name], [0.01 * step], [], stamp, 0.02 * step + 1e-4 * (name == "b")):
            states.append((estimator.time, estimator.state()))
    time, state = states[-1]
    assert (time, *state) == pytest.approx((100.16, 0.08, 0.5, 0.08, 0.5))


@pytest.mark.parametrize(("wraps", "spin_up"), [(False, 600), (True, 120)])
def test_a_wheel_spins_fast_and_a_motors_turns_are_counted(wraps, spin_up):
    estimator = Estimator(robot({"free": True}, {"limit": 10}).described, 0.02)
    for step in range(60):
        time = 0.02 * step
        angles = [spin_up / 2 * time**2, 7 * time]
        estimator.add(
            ["a", "b"],
            [math.remainder(each, math.tau) if wraps else each for each in angles],
            [],
            1 + time,
            0,
        )
    _, speed, position, _ = estimator.state()
    assert (speed, position, estimator.jumps) == pytest.approx((spin_up * (time - 0.01), 7 * time, 2))


@pytest.mark.parametrize(
    ("field", "kind", "cause"),
    [
        (
            "",
            FLOAT,
            "carries std_msgs/msg/Float64, not sensor_msgs/msg/JointState, so set a.field; it has data",
        ),
        ("dat", FLOAT, "a.field is dat, but std_msgs/msg/Float64 has data"),
        ("data[0]", FLOAT, "`data` of std_msgs/msg/Float64 has no parts"),
        ("data", FLOAT_ARRAY, "is an array, as in data[0]"),
        ("data", "std_msgs/msg/String", "is no number"),
        ("orientation", IMU, "has x, y, z, w, roll, pitch, yaw"),
        ("angular_velocity.pitch", IMU, "`angular_velocity` of sensor_msgs/msg/Imu has x, y, z"),
        ("orientation_covariance[9]", IMU, "is an array of 9"),
        ("angle", "lab_msgs/msg/Encoder", "lab_msgs/msg/Encoder is not installed here"),
    ],
)
def test_a_wrong_field_is_named(field, kind, cause):
    with pytest.raises(InputError) as refusal:
        check_readable(robot({"field": field}).described[:1], kind)
    assert cause in str(refusal.value)


def test_commands_go_to_any_field():
    twist = Writer(robot({"command_field": "linear.x"}, {"command_field": "angular.z"}).driven, TWIST)(
        [1.0, 2.0]
    )
    assert (twist.linear.x, twist.linear.y, twist.angular.z) == (1, 0, 2)
    stamped = Writer(robot({"command_field": "twist.linear.x"}).driven[:1], f"{TWIST}Stamped")([1.0], 5.5)
    assert (stamped.twist.linear.x, stamped.header.stamp.sec) == (1, 5)
    assert Writer(robot(max_force=255).driven[:1], "std_msgs/msg/Int16")([-99.6]).data == -100
    poses = Writer(robot({"command_field": "poses[1].position.y"}).driven[:1], "geometry_msgs/msg/PoseArray")
    assert [pose.position.y for pose in poses([3.0]).poses] == [0, 3]


def test_a_joint_state_of_commands_has_names_and_no_stray_zero():
    state = Writer(robot(b={"command_interface": "position", "joint": "elbow"}).driven, JOINT_STATE)(
        [1.0, 2.0]
    )
    assert state.name == ["a", "elbow"]
    np.testing.assert_equal([list(state.effort), list(state.position)], [[1, math.nan], [math.nan, 2]])
    assert not state.velocity


@pytest.mark.parametrize(
    ("settings", "kind", "cause"),
    [
        (robot(), TWIST, "takes geometry_msgs/msg/Twist, so set a.command_field"),
        (robot(), FLOAT, "a and b are both commanded in `data`"),
        (robot({"command_field": "linear.w"}, {"command_field": "linear.x"}), TWIST, "`linear` of"),
        (robot(max_force=1), "std_msgs/msg/Int16MultiArray", "from -1 to 1, which does not suit"),
        (robot(max_force=200), "std_msgs/msg/Int8MultiArray", "whole numbers from -128 to 127"),
        (
            robot({"command_field": "data[2]"}, command_interface="position"),
            FLOAT_ARRAY,
            "sent the position 0",
        ),
    ],
)
def test_a_wrong_command_is_named(settings, kind, cause):
    with pytest.raises(InputError) as refusal:
        Writer(settings.driven, kind)
    assert cause in str(refusal.value)


def test_a_controller_must_have_the_same_joints_in_the_same_order():
    motors = robot().driven
    assert [bool(mismatch(motors, FLOAT_ARRAY, list(joints))) for joints in ("ab", "", "ba", "a", "abc")] == [
        *(False, False),
        *(True, True, True),
    ]
