"""The real nodes on drivers of other robots, other message types and other kinds of motor."""

import csv
import math

import pytest
from ros_harness import wait_until
from sensor_msgs.msg import JointState
from standin.rig import FATAL, PASSING, AnyRig, restless_arm

pytestmark = pytest.mark.ros


@pytest.mark.parametrize(("robot", "wiring"), [("balancer", "mobile"), ("furuta", "split")])
def test_it_learns_to_balance_with_no_bridge(ros, robot, wiring):
    run = AnyRig(ros, robot, wiring).start(
        out="run", seed=1, episode_steps=200, stop_when_balanced=1, episodes=20
    )
    assert run.finish() == 0, run.output
    with open("run/episodes.csv") as rows:
        assert list(csv.DictReader(rows))[-1]["failed"] == "0", run.output
    assert "ERROR" not in run.output and "cart" not in run.output


@pytest.mark.parametrize(
    ("interface", "wiring"), [("effort", "named"), ("velocity", "control"), ("position", "split")]
)
def test_every_motor_stops_in_its_own_way_also_from_the_deadman(ros, interface, wiring):
    rig = restless_arm(ros, interface, wiring)
    faults = [PASSING["a silent sensor"], PASSING["SIGSTOP of the guard"], PASSING["guard/estop"]]
    for fault, cure in [*faults, (FATAL["SIGKILL of the guard"], lambda rig: None)]:
        rig.wait_for_force()
        stop = rig.stop_after(fault, watch=0.4)
        assert stop.commands == (
            pytest.approx(stop.positions, abs=0.05) if interface == "position" else [0, 0]
        )
        assert stop.seconds < math.inf
        cure(rig)
    setpoints = [values for _, *values in rig.forces()]
    if interface == "position":
        steps = [
            abs(new - old)
            for motor in zip(*setpoints, strict=True)
            for new, old in zip(motor[1:], motor, strict=False)
        ]
        assert max(step for step in steps if math.isfinite(step)) < 0.3


def test_a_disarmed_servo_is_sent_nothing(ros):
    rig = AnyRig(ros, "servo_arm")
    run = rig.start(arm=False)
    run.says("waiting for the service guard/arm")
    run.member("nac_guard").kill()
    run.finish()
    assert [row for row in rig.rows() if row[3] in ("command", "reset")] == []


@pytest.mark.parametrize(
    ("robot", "wiring", "wrong", "cause"),
    [
        ("balancer", "mobile", {"tilt.field": "orientation.pich"}, "tilt.field is orientation.pich, but"),
        ("balancer", "mobile", {"base.command_field": ""}, "Twist, so set base.command_field"),
        ("two_motor_arm", "control", {"motors": "shoulder"}, "the controller drives shoulder, elbow, but"),
        ("servo_arm", "control", {"command_interface": "effort", "max_force": 1}, "takes the position of"),
    ],
)
def test_a_file_that_does_not_fit_the_driver_is_refused_before_anything_moves(
    ros, robot, wiring, wrong, cause
):
    rig = AnyRig(ros, robot, wiring)
    run = rig.start(**wrong)
    assert run.finish() == 2
    assert run.output.count(cause) == 1, run.output
    assert not (rig.forces() if robot == "servo_arm" else rig.moves())  # even a zero would move a servo


def test_a_goal_in_the_drivers_names_and_readings_is_reached_and_a_strangers_is_not(ros):
    rig = AnyRig(ros, "servo_arm", "split")
    run, goals = rig.start(seed=1), ros.publisher("/nac/goal", JointState)
    run.says("episode")
    goals.publish(JointState(name=["wrist"], position=[1.0]))
    run.says("ignored a goal: it names 'wrist'")
    run.until(lambda: "full length" in run.output or "goes on" in run.output)
    goals.publish(JointState(name=["elbow"], position=[30.0]))
    run.says("the goal of elbow is 0.5236 rad")
    wait_until(lambda: abs(rig.rows()[-1][2] - math.radians(30)) < 0.02, explain=lambda: run.output)
