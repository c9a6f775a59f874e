"""`nac check` on robots other than the cart-pole: on their models' own clocks, and then on a real driver."""

import json
import math
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from push_bench import ModelBench, figures, said
from ros_harness import wait_until

from nac_control.cli import main
from nac_control.robot.description import command_topics, state_topics
from nac_control.robot.fields import FLOAT_ARRAY, JOINT_STATE
from nac_control.robot.wiring import Endpoint
from nac_control.ros.preflight.at_rest import assess
from nac_control.ros.preflight.push import obstacle
from nac_control.ros.preflight.survey import Reading, Survey
from nac_control.training.configure import resolve

DRIVER = Path(__file__).parent / "standin" / "any_driver.py"
DEGREES = 180 / math.pi
AT_REST = {
    "pwm_cartpole": [0, math.pi],
    "stepper_cartpole": [0, math.pi],
    "furuta": [0, math.pi],
    "reaction_wheel": [0, math.pi],
    "torque_pendulum": [math.pi],
    "two_motor_arm": [math.pi, 0],
    "pendubot": [math.pi, 0],
    "double_cartpole": [0, math.pi, 0],
    "servo_arm": [0, 0],
}


def bench(name, **changes):
    return ModelBench(name, AT_REST[name], **changes)


def faults(findings):
    return [finding for finding in findings if finding.level == "fix"]


def heard(settings, paths, **changes):
    """A healthy graph, and 2 s at 200 Hz of each joint's path."""
    states, commands = state_topics(settings, False), command_topics(settings, False)
    readings = [
        Reading(time, time, {j.joint: paths[j.name](time) for j in joints if j.name in paths}, {}, topic)
        for time in np.arange(1, 3, 0.005).tolist()
        for topic, joints in states.items()
    ]
    survey = Survey(
        states,
        commands,
        publishers={topic: [Endpoint("/driver", JOINT_STATE, True, False)] for topic in states},
        subscribers={topic: [Endpoint("/driver", FLOAT_ARRAY, True, False)] for topic in commands},
        readings=readings,
    )
    return assess(replace(survey, **changes), settings)


def still(reading):
    return lambda _: reading


@pytest.mark.parametrize("name", AT_REST)
def test_each_motor_of_a_healthy_robot_is_pushed_a_little_way_and_found_right(name):
    rig = bench(name)
    findings = rig.push()
    assert {finding.level for finding in findings} == {"ok"}
    assert said(findings, "ok").count(", as signed") == len(rig.settings.driven)
    for joint, furthest in zip(rig.settings.described, rig.furthest, strict=True):
        assert furthest < (0.03 if joint.slides else 1.5 if joint.free else 0.15)
    if rig.settings.command_interface != "position":
        assert figures(findings, "lag")["ms"] == pytest.approx(1000 * rig.settings.plant.lag, abs=6)
        assert not any(rig.commands[-1])


def test_a_strong_small_motor_is_given_far_less_than_a_fifth_of_its_range():
    rig = bench("furuta", max_force=60)
    assert faults(rig.push()) == []
    assert np.abs(rig.commands).max() < 1
    assert rig.furthest[0] < 0.15


def test_a_chosen_effort_is_the_one_applied():
    rig = bench("furuta")
    assert "an effort of 0.8 accelerates the rotor" in said(rig.push(0.8), "ok")
    assert set(np.abs(rig.commands).ravel()) == {0.0, 0.8}


def test_a_quick_servo_far_from_zero_is_moved_in_small_steps_from_where_it_is():
    rig = ModelBench("servo_arm", [0.7, -0.6], **{"shoulder.max_acceleration": 500})
    start = rig.truth
    assert faults(rig.push()) == []
    assert rig.commands[0] == pytest.approx(start, abs=0.01)
    assert np.abs(np.diff(rig.commands[:-1], axis=0)).max() < 0.01
    assert rig.furthest.max() < 0.15


@pytest.mark.parametrize("lean", [1.4, 0.0])
def test_a_balancer_that_lies_down_or_falls_is_not_driven_far(lean):
    rig = ModelBench("balancer", [0, lean])
    rig.wait(5)
    assert "tilt" not in said(rig.push(), "fix")
    assert rig.furthest[0] < 0.1
    assert 0 < np.abs(rig.commands).max() <= 0.35


def test_a_base_that_nothing_reads_is_pushed_briefly_and_left_unjudged():
    rig = ModelBench("balancer", [0, 1.4], {"base.joint": "", "base.field": "", "base.limit": math.inf})
    rig.wait(5)
    (finding,) = rig.push()
    assert (finding.level, "nothing reads the base" in finding.text) == ("warn", True)
    assert rig.furthest[0] < 0.15


@pytest.mark.parametrize(
    ("name", "changes", "advice"),
    [
        ("two_motor_arm", {"wiring": lambda c: c[::-1]}, "set motors to [elbow, shoulder]"),
        ("servo_arm", {"wiring": lambda c: c[::-1]}, "the elbow"),
        ("two_motor_arm", {"wiring": lambda c: [0, c[1]]}, "did not move the shoulder"),
        ("stepper_cartpole", {"wiring": lambda c: [-c[0]]}, "reverse the motor"),
        ("furuta", {"errors": {"pole.offset": 1}}, "set pole.offset to 3.14"),
        ("furuta", {"units": [DEGREES, 1]}, "set rotor.scale to 0.0174533"),
        ("furuta", {"units": [1, DEGREES]}, "set pole.scale to 0.0174533"),
        ("stepper_cartpole", {"units": [1000, 1]}, "set cart.scale to 0.001"),
        ("double_cartpole", {"units": [1000, 1, 1], "plant.counts": [0]}, "set cart.scale to 0.001"),
    ],
)
def test_a_push_names_one_cause_once(name, changes, advice):
    (fault,) = faults(bench(name, **changes).push())
    assert advice in fault.text


def test_a_sign_that_the_learner_finds_by_itself_is_only_mentioned():
    findings = bench("two_motor_arm", wiring=lambda c: [c[0], -c[1]]).push()
    assert faults(findings) == []
    assert "lowers the elbow's position" in said(findings, "warn")


def test_an_arm_that_swings_back_further_than_it_was_pushed_is_not_taken_for_reversed():
    rig = bench("two_motor_arm")
    rig.robot.mechanism.model.dof_frictionloss[:] = 0
    rig.robot.mechanism.model.dof_damping[:] = 0.02
    assert {finding.level for finding in rig.push()} == {"ok"}


def test_a_rotor_near_its_limit_is_not_pushed():
    rig = ModelBench("furuta", [1.3, math.pi])
    assert obstacle(rig.readings, rig.settings) == "move the rotor toward the centre"


def test_an_effort_is_refused_for_motors_that_take_none(capsys):
    assert main(["check", "--config", "servo_arm", "--push", "1"]) == 2
    assert "no motor takes one" in capsys.readouterr().err


def test_each_of_many_joints_on_several_topics_is_named_with_its_unit():
    names = [f"link_{number}" for number in range(32)]
    given = {"joints": names, "motors": names[:2], "reset_service": "", "link_1.command_topic": "/other"}
    settings = resolve(given | {"link_1.type": "prismatic", "link_9.topic": "/hand"})
    findings = heard(settings, dict.fromkeys(names, still(0.3)))
    assert {finding.level for finding in findings} == {"ok"}
    assert "link_1 is at +0.300 m" in said(findings, "ok")
    assert "link_31 is at +0.300 rad" in said(findings, "ok")
    assert [each.subject for each in findings if each.subject not in names] == [
        *("states", "states", "rate", "rate", "commands", "commands", "reset")
    ]


@pytest.mark.parametrize(
    ("joint", "path", "advice"),
    [
        ("pole", still(180.0), "set pole.scale to 0.0174533"),
        ("pole", still(179.82), "set pole.scale to 0.0174533"),
        ("pole", lambda time: 40 * math.sin(5 * time), "set pole.scale to 0.0174533"),
        ("pole", still(2048.0), "as if in counts"),
        ("cart", still(351.3), "set cart.scale to 0.001"),
        ("cart", lambda time: 0.1 * math.sin(1e4 * time**2), "set cart.scale to 0.001"),
    ],
)
def test_a_wrong_unit_is_named_once_with_its_scale(joint, path, advice):
    settings = resolve({"config": "stepper_cartpole", "reset_service": ""})
    (fault,) = faults(heard(settings, {"cart": still(0.0), "pole": still(0.0), joint: path}))
    assert (fault.subject, advice in fault.text) == (joint, True)


@pytest.mark.parametrize(
    ("values", "paths"),
    [
        ({}, {"pole": still(57 * math.pi + 1e-3)}),
        ({"pole.offset": 180, "pole.scale": 1 / DEGREES}, {"pole": still(0.0)}),
        ({}, {"pole": lambda time: 2.5 * math.sin(8 * time), "wheel": lambda time: 300.1 * time}),
    ],
    ids=["after many turns", "scaled", "swinging and spinning"],
)
def test_right_units_raise_no_doubt(values, paths):
    settings = resolve({"config": "reaction_wheel", "reset_service": "", **values})
    findings = heard(settings, {"wheel": still(123.4)} | paths)
    assert faults(findings) == []
    assert "scale" not in said(findings, "warn")


@pytest.mark.parametrize(
    "numbers", [{"orientation_covariance[0]": -1.0}, {f"orientation.{part}": 0.0 for part in "xyzw"}]
)
def test_an_imu_without_an_orientation_is_named(numbers):
    settings = resolve({"config": "balancer", "reset_service": ""})
    (fault,) = faults(heard(settings, {"base": still(0.0), "tilt": still(0.0)}, numbers={"/imu": numbers}))
    assert "the Imu on /imu gives no orientation" in fault.text


@pytest.mark.parametrize(
    ("kind", "interface", "advice"),
    [("prismatic", "effort", "set rotor.type to prismatic"), ("continuous", "position", "to position")],
)
def test_a_type_or_an_interface_that_the_urdf_denies_is_named(kind, interface, advice):
    urdf = f"""<robot><joint name="rotor_joint" type="{kind}"><child link="arm"/></joint><ros2_control>
        <joint name="rotor_joint"><command_interface name="{interface}"/></joint></ros2_control></robot>"""
    settings = resolve({"config": "furuta", "reset_service": ""})
    paths = {"rotor": still(0.0), "pole": still(0.0)}
    (fault,) = faults(heard(settings, paths, descriptions={"/robot_description": urdf}))
    assert advice in fault.text


def start_driver(ros, robot, wiring):
    ros.start(sys.executable, DRIVER, robot, "--wiring", wiring, "--write", "rig.yaml", "--log", "log.csv")
    wait_until(Path("log.csv").exists)


def commands():
    rows = [line.split(",") for line in Path("log.csv").read_text().splitlines()]
    return np.array([row[4:] for row in rows if row[3] == "command"], float)


@pytest.mark.ros
def test_two_servos_on_topics_of_their_own_in_degrees_are_pushed_through_the_guard(ros):
    start_driver(ros, "servo_arm", "split")
    check = ros.nac("check", "--push", config="rig.yaml", seconds=1, timeout=1)
    assert check.finish() == 0, check.output
    for name in ("shoulder", "elbow"):
        assert f"a position command moves the {name}" in check.output
    assert np.nanmax(np.abs(commands() - np.nanmedian(commands(), axis=0))) < 0.25


@pytest.mark.ros
def test_a_wrong_field_of_a_real_message_is_named_and_nothing_moves(ros):
    start_driver(ros, "balancer", "mobile")
    wrong = {"tilt.field": "orientation.lean", "base.command_field": "linear"}
    check = ros.nac("check", "--push", "--json", config="rig.yaml", seconds=1, **wrong)
    assert check.finish() == 1
    findings = json.loads(check.output[check.output.index("{") :])["findings"]
    reading, command = [finding["text"] for finding in findings if finding["level"] == "fix"]
    assert "tilt.field is orientation.lean" in reading
    assert "base.command_field is linear" in command
    assert len(commands()) == 0
