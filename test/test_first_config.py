"""`nac check --write`."""

import math
import sys
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from ros_harness import wait_until

from nac_control.cli import main
from nac_control.errors import InputError, RunError
from nac_control.robot.fields import FLOAT_ARRAY, JOINT_STATE
from nac_control.robot.wiring import Endpoint
from nac_control.ros.controllers import Controller
from nac_control.ros.hardware import check_for_hardware
from nac_control.ros.parameters import check_for_nodes
from nac_control.ros.preflight.first_config import first_config
from nac_control.ros.preflight.names import IMU, NUMBER
from nac_control.ros.preflight.survey import RESET_TYPE, Reading, Survey
from nac_control.settings.files import read_config, write_config
from nac_control.training.configure import plan

STANDIN = Path(__file__).parent / "standin"
EFFORTS = "/effort_controller/commands"


def joint(name, kind, parent, child, inside="", axis="0 1 0"):
    links = f'<parent link="{parent}"/><child link="{child}"/><axis xyz="{axis}"/>'
    return f'<joint name="{name}" type="{kind}">{links}{inside}</joint>'


def controlled(name, interface, inside=""):
    command = f'<command_interface name="{interface}">{inside}</command_interface>'
    return f'<ros2_control><joint name="{name}">{command}</joint></ros2_control>'


def robot(*parts):
    return f'\n<?xml version="1.0" encoding="UTF-8"?><robot name="rig">{"".join(parts)}</robot>'


CART_POLE = robot(
    joint("pivot_joint", "continuous", "cart", "pole"),
    joint(
        "rail_joint", "prismatic", "rail", "cart", '<limit lower="0" upper="0.7" effort="30" velocity="4"/>'
    ),
    joint("belt_idler", "continuous", "rail", "idler", '<mimic joint="rail_joint"/>'),
    joint("camera_tilt", "fixed", "rail", "camera"),
    controlled("rail_joint", "effort", '<param name="min">-12</param><param name="max">12</param>'),
)
ALL_FOUR = {"belt_idler": 0.0, "camera_tilt": 0.0, "pivot_joint": 0.25, "rail_joint": 0.3}


def graph(positions, commands, driven=(), urdf="", hz=200, fields=()):
    """`commands` are types by topic, and `fields` the type and the numbers of each other sensor's topic."""
    sensors = ({"/joint_states": (JOINT_STATE, {})} if positions else {}) | dict(fields)
    return Survey(
        publishers={topic: [Endpoint("/driver", kind, True, False)] for topic, (kind, _) in sensors.items()},
        subscribers={topic: [Endpoint("/driver", kind, True, False)] for topic, kind in commands.items()},
        controllers={topic: Controller(list(driven)) for topic in commands},
        readings=[
            Reading(step / hz, 0.0, positions if kind == JOINT_STATE else {}, {}, topic)
            for step in range(20)
            for topic, (kind, _) in sensors.items()
        ],
        numbers={topic: numbers for topic, (_, numbers) in sensors.items()},
        descriptions={"/robot_description": urdf} if urdf else {},
    )


def written(survey, **given):
    draft = first_config(survey, given)
    Path("first.yaml").write_text(draft.text(), encoding="utf-8")
    return read_config("first.yaml"), draft


def launched(**filled_in):
    """The settings, if the launch would take them."""
    planned = plan({"config": "first.yaml", **filled_in})
    check_for_hardware(planned)
    check_for_nodes(planned.settings)
    assert not (planned.settings.sim or planned.settings.starts_armed)
    return planned.settings


def test_types_and_limits_come_from_the_urdf_and_the_poles_offset_is_marked():
    survey = graph(ALL_FOUR, {EFFORTS: FLOAT_ARRAY}, ["rail_joint"], CART_POLE)
    survey.services = dict.fromkeys(["/rig/reset", "/reset_odometry", "/calibrate"], RESET_TYPE)
    _, draft = written(survey)
    found = launched()
    rail, pivot = found.described
    assert (rail.joint, rail.type, rail.driven, rail.max_force) == ("rail_joint", "prismatic", True, 12)
    assert (rail.offset, rail.limit, rail.max_velocity) == pytest.approx((0.35, 0.28, 4))
    assert abs(pivot.position(0.25)) == pytest.approx(math.pi)
    assert (found.task, found.control_rate, found.reset_service) == ("balance", 50, "/rig/reset")
    assert (found.state_topic, found.command_topic) == ("/joint_states", EFFORTS)
    assert draft.todo.keys() == {"max_force", "reset_service", "pivot_joint.offset"}


def test_without_a_urdf_the_limits_are_left_to_the_owner():
    values, draft = written(graph(ALL_FOUR, {EFFORTS: FLOAT_ARRAY}, ["rail_joint"], hz=60))
    with pytest.raises(InputError, match=r"you must state max_force .* and rail_joint\.limit"):
        launched()
    assert {"joints", "max_force", "rail_joint.limit", "rail_joint.type"} <= draft.todo.keys()
    assert values["pivot_joint.offset"] == pytest.approx(0.25 - math.pi)
    assert launched(max_force=5, **{"rail_joint.limit": 0.3}).control_rate == 30


def test_an_interface_that_nothing_shows_keeps_the_urdfs_limit_a_comment():
    urdf = robot(joint("j", "revolute", "a", "b", '<limit lower="-1" upper="1" effort="3" velocity="2"/>'))
    _, draft = written(graph({"j": 0.5}, {"/commands": FLOAT_ARRAY}, urdf=urdf))
    assert "command_interface" in draft.todo
    with pytest.raises(InputError, match="you must state max_force"):
        launched()


def test_servos_are_found_by_their_transmissions_and_named_validly():
    limit = '<limit lower="-1" upper="2" effort="3" velocity="2"/>'
    interface = "<hardwareInterface>hardware_interface/PositionJointInterface</hardwareInterface>"
    names = ["arm", "left/wrist-1"]
    parts = [joint(name, "revolute", place, place + 1, limit) for place, name in enumerate(names)]
    parts += [f'<transmission><joint name="{name}">{interface}</joint></transmission>' for name in names]
    written(graph(dict.fromkeys(names, 0.1), {"/commands": FLOAT_ARRAY}, names[::-1], robot(*parts)))
    found = launched()
    assert found.joints == ("arm_joint", "left_wrist_1")
    assert [(m.joint, m.command_interface, m.max_velocity, m.offset, m.limit) for m in found.driven] == [
        (name, "position", 2, 0.5, 1.2) for name in names[::-1]
    ]


@pytest.mark.parametrize(("axis", "readings"), [("0 0 1", [0, math.pi]), ("0 1 0", [math.pi, 0])])
def test_a_rotor_is_told_from_a_shoulder_that_hangs_by_its_axis(axis, readings):
    urdf = robot(joint("one", "continuous", "a", "b", axis=axis), joint("two", "continuous", "b", "c"))
    written(graph({"one": 0.0, "two": 0.0}, {EFFORTS: FLOAT_ARRAY}, ["one"], urdf))
    assert [abs(each.position(0)) for each in launched(max_force=1).described] == pytest.approx(readings)


def test_a_balancer_with_an_imu_alone_gets_a_base_that_nothing_reads():
    imu = {"/imu": (IMU, {"orientation.pitch": 1.2})}
    written(graph({}, {"/cmd_vel": "geometry_msgs/msg/TwistStamped"}, fields=imu))
    with pytest.raises(InputError, match=r"must state base\.max_velocity"):
        launched()
    base, tilt = launched(**{"base.max_velocity": 1}).described
    assert (base.joint, base.command_topic, base.command_field) == ("", "/cmd_vel", "twist.linear.x")
    assert (tilt.topic, tilt.field, tilt.offset) == ("/imu", "orientation.pitch", 0)


def test_plain_numbers_and_a_labs_own_types_become_fields():
    fields = {
        "/rig/cart/position": (NUMBER, {"data": 0.1}),
        "/rig/cart/velocity": (NUMBER, {"data": 0.0}),
        "/battery": (NUMBER, {"data": 12.0}),
        "/pole_state": ("lab/msg/Pole", {"angle_deg": 180.0, "angle_rate": 0.0}),
    }
    survey = graph({}, {"/torque_cmd": "lab/msg/Torque"}, fields=fields)
    survey.numbers["/torque_cmd"] = {"id": 0.0, "torque_nm": 0.0}
    _, draft = written(survey)
    found = launched(max_force=1, **{"cart.limit": 1})
    assert {each.name: (each.topic, each.field) for each in found.described} == {
        "cart": ("/rig/cart/position", "data"),
        "pole": ("/pole_state", "angle_deg"),
    }
    assert [(m.name, m.command_topic, m.command_field) for m in found.driven] == [
        ("cart", "/torque_cmd", "torque_nm")
    ]
    assert "degrees" in draft.todo["pole.scale"]


def test_each_plain_command_goes_to_the_joint_that_it_is_named_after():
    commands = {f"/{side}_wheel_velocity/command": NUMBER for side in ("left", "right")}
    imu = {"/imu": (IMU, {"orientation.pitch": 0.0})}
    written(graph({"right_wheel": 1.5, "left_wheel": 9.5}, commands, fields=imu))
    found = launched(**{f"{side}_wheel.max_velocity": 9 for side in ("left", "right")})
    assert found.joints == ("left_wheel", "right_wheel", "tilt")
    assert [(m.command_topic, m.command_interface, m.free) for m in found.driven] == [
        (topic, "velocity", True) for topic in commands
    ]


def test_a_simulations_limits_are_not_taken_for_the_owners(capsys):
    write_config(Path("config.yaml"), plan({}).settings)
    assert main(["check", "--write", "first.yaml", "--config", "config.yaml"]) == 2
    assert "is a run's own" in capsys.readouterr().err


def test_a_limit_that_the_owner_gave_keeps_its_zero():
    survey = graph(ALL_FOUR, {EFFORTS: FLOAT_ARRAY}, ["rail_joint"], CART_POLE)
    values, draft = written(survey, **{"rail_joint.limit": 0.2})
    assert "rail_joint.offset" in draft.todo.keys() - values.keys()


def test_what_a_config_gives_stands_and_the_rest_is_added():
    own = read_config(STANDIN / "lab.yaml") | {"arm": True, "cart.offset": 0.3}
    del own["cart.limit"]
    values, _ = written(graph(ALL_FOUR, {EFFORTS: FLOAT_ARRAY}, ["rail_joint"], CART_POLE), **own)
    assert own.items() - values.items() == {("arm", True)}
    assert (launched().joints, launched().cart.limit) == (("cart", "pole"), 0.24)


def test_of_too_many_joints_the_motors_are_kept():
    positions = {f"joint{number:02}": 0.0 for number in range(40)}
    _, draft = written(graph(positions, {EFFORTS: FLOAT_ARRAY}, ["joint39"]))
    assert (len(launched(max_force=1).joints), launched(max_force=1).motors) == (32, ("joint39",))
    assert "8 more joints" in draft.remarks[0]


AWKWARD = [
    "a\n    arm: true",
    "x # y",
    "yes",
    "null",
    "1e3",
    "plant",
    "a: b",
    "qos_overrides",
    "[é]",
    "\u2028x\x1b",
]


@settings(max_examples=60)
@given(
    st.lists(st.sampled_from(AWKWARD) | st.text(min_size=1, max_size=80), min_size=1, max_size=5, unique=True)
)
def test_no_name_breaks_the_file(names):
    names = ["j", *(name for name in names if name == name.strip() and name not in ("~", "null", "j"))]
    values, draft = written(graph(dict.fromkeys(names, 0.0), {EFFORTS: FLOAT_ARRAY}, names))
    assert [values[f"{group}.joint"] for group in values["motors"]] == names
    assert "arm" not in values
    assert yaml.safe_load(draft.text())["/**"]["ros__parameters"]["joints"] == list(values["joints"])


@pytest.mark.parametrize(
    ("urdf", "cause"),
    [
        (CART_POLE[:200], "not XML"),
        ("<sdf/>", "expected a URDF"),
        ('<!DOCTYPE r [<!ENTITY a "b">]><robot>&a;</robot>', "entities"),
        (robot(" " * 9 * 2**20), "larger than"),
        (CART_POLE.replace('"0.7"', '"${length}"'), "in place of a number"),
        (robot(joint("a", "fixed", "x", "y"), joint("b", "fixed", "y", "x")), "loop"),
    ],
    ids=range(6),
)
def test_a_broken_urdf_is_passed_over_with_one_remark(urdf, cause):
    values, draft = written(graph(ALL_FOUR, {EFFORTS: FLOAT_ARRAY}, ["rail_joint"], urdf))
    (remark,) = draft.remarks
    assert cause in remark
    assert values["motors"] == ("rail_joint",)


def test_with_no_driver_there_is_nothing_to_write():
    with pytest.raises(RunError, match="is the driver running"):
        first_config(Survey(), {})


@pytest.mark.parametrize(
    ("words", "cause"),
    [(["mine.yaml"], "exists"), (["no/new.yaml"], "no folder"), (["a", "--push"], "only listens")],
)
def test_it_refuses_to_overwrite_or_to_push(words, cause, capsys):
    Path("mine.yaml").write_text("mine")
    assert main(["check", "--write", *words]) == 2
    assert cause in capsys.readouterr().err
    assert Path("mine.yaml").read_text() == "mine"


@pytest.mark.ros
def test_the_file_from_a_real_driver_and_its_urdf_passes_the_check(ros):
    from standin.rig import Rig
    from std_msgs.msg import String

    from nac_control.ros.wire import LATCHED

    rig = Rig(ros)
    rig.event("hang")
    ros.node.create_publisher(String, "/robot_description", LATCHED).publish(String(data=CART_POLE))
    assert ros.nac("check", write="first.yaml", seconds=1).finish() == 0
    assert launched().joints == ("rail_joint", "pivot_joint")
    assert rig.forces() == []
    check = ros.nac("check", "--push", config="first.yaml", seconds=1, timeout=1)
    assert check.finish() == 0, check.output
    assert "accelerates the rail_joint" in check.output


@pytest.mark.ros
def test_a_real_balancer_is_described_by_its_imu_odometry_and_twist(ros):
    ros.start(sys.executable, STANDIN / "any_driver.py", "balancer", "--wiring", "mobile", "--log", "log.csv")
    wait_until(Path("log.csv").exists)
    assert ros.nac("check", write="first.yaml", seconds=1).finish() == 0
    base, tilt = launched(**{"base.max_velocity": 1, "base.limit": 1}).described
    assert (base.topic, base.command_topic, base.command_field) == ("/odom", "/cmd_vel", "linear.x")
    assert (base.command_interface, tilt.topic, tilt.field) == ("velocity", "/imu", "orientation.pitch")
    assert Path("log.csv").read_text() == ""
