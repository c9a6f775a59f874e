"""`nac check`: its findings on the stand-in's own clock, and then the command on the real driver."""

import math
import re
import signal
from dataclasses import replace
from pathlib import Path

import pytest
from push_bench import LabBench, figures, said
from standin.robot import BUILDS, Robot

from nac_control.cli import main
from nac_control.robot.description import command_topics, state_topics
from nac_control.robot.fields import FLOAT_ARRAY, JOINT_STATE
from nac_control.robot.wiring import Endpoint
from nac_control.ros.controllers import Controller
from nac_control.ros.preflight import at_rest
from nac_control.ros.preflight.push import obstacle
from nac_control.ros.preflight.survey import RESET_TYPE, Reading, Survey
from nac_control.training.configure import resolve

TESTS = Path(__file__).parent
LAB = BUILDS["lab"]
COMMANDS = "/effort_controller/commands"
SOURCE, TELEOP = Endpoint("/driver", JOINT_STATE, False, False), Endpoint("/teleop", FLOAT_ARRAY, True, False)


def configured(name="lab", **values):
    return resolve({"config": TESTS / "standin" / f"{name}.yaml", **values})


def hanging(build=LAB):
    robot = Robot(build)
    robot.place(0.0, math.pi)
    return robot


def listen(robot, seconds):
    return [
        Reading(
            each.arrival,
            each.stamp,
            dict(zip(each.names, each.positions, strict=True)),
            dict(zip(each.names, each.velocities, strict=False)),
            "/joint_states",
        )
        for each in robot.advance(seconds)
    ]


def surveyed(readings, **changes):
    healthy = Survey(
        {},
        {},
        "/reset",
        {"/joint_states": [SOURCE]},
        {COMMANDS: [Endpoint("/driver", FLOAT_ARRAY, True, False)]},
        {"/reset": RESET_TYPE},
        {COMMANDS: Controller(["rail_joint"])},
        readings,
    )
    return replace(healthy, **changes)


def assess(survey, settings):
    topics = {
        "state_topics": state_topics(settings, False),
        "command_topics": command_topics(settings, False),
    }
    return at_rest.assess(replace(survey, **topics), settings, ["pole.offset"])


def pushed(robot, settings):
    bench = LabBench(robot, settings)
    findings = bench.push()
    assert robot.last_command == 0.0
    assert bench.furthest[0] < 0.06
    return findings


def test_a_healthy_rig_has_its_rate_and_losses_measured_and_nothing_to_fix():
    findings = assess(surveyed(listen(Robot(replace(LAB, loss=0.1)), 20)), configured())
    assert said(findings, "fix") == said(findings, "warn") == ""
    assert figures(findings, "rate")["hz"] == pytest.approx(200)
    assert figures(findings, "rate")["lost"] == pytest.approx(0.1, abs=0.015)


def test_states_that_are_stamped_as_they_leave_in_bursts_show_their_mean_rate():
    readings = listen(Robot(replace(LAB, loss=0.0, jitter=0.012)), 10)
    readings = [each._replace(stamp=each.arrival + 1e-6 * index) for index, each in enumerate(readings)]
    assert figures(assess(surveyed(readings), configured()), "rate")["hz"] == pytest.approx(200, rel=0.01)


def test_sensor_noise_is_measured():
    robot = hanging()
    readings = listen(robot, 10)
    for reading in readings:
        reading.positions["pivot_joint"] += robot.random.normal(0, 0.01)
    findings = assess(surveyed(readings), configured())
    assert figures(findings, "pole")["noise"] == pytest.approx(0.01, rel=0.1)
    assert "will be rough" in said(findings, "warn")


@pytest.mark.parametrize(
    ("changes", "values", "advice"),
    [
        ({}, {"state_topic": "/states"}, "set state_topic to /joint_states"),
        ({}, {"command_topic": "/force"}, f"set command_topic to {COMMANDS}"),
        ({"reset_service": "/home"}, {}, 'set reset_service to /reset or ""'),
        ({"readings": []}, {}, "is silent"),
        ({}, {"pole.joint": "pole"}, "pole.joint to belt_idler or camera_tilt or pivot_joint or rail_joint"),
        ({}, {"control_rate": 400}, "set control_rate to 200"),
        ({}, {"use_sim_time": True}, "nothing publishes /clock"),
        (
            {"controllers": {COMMANDS: Controller(["rail_joint", "camera_tilt"])}},
            {},
            "must be the same joints",
        ),
        ({"controllers": {COMMANDS: Controller((), "position")}}, {}, "set command_interface to position"),
        ({}, {"cart.joint": "cart"}, "set cart.joint to rail_joint"),
        ({"publishers": {}, "subscribers": {}, "services": {}, "readings": []}, {}, "is the driver running"),
        ({}, {"cart.command_interface": "velocity", "cart.max_velocity": 1}, "suggests effort"),
        ({"subscribers": {COMMANDS: [Endpoint("/mcu", FLOAT_ARRAY, True, True)]}}, {}, "make it volatile"),
        ({"misfits": {(COMMANDS, FLOAT_ARRAY): "so set cart.command_field"}}, {}, "cart.command_field"),
        ({"publishers": {"/joint_states": [SOURCE], COMMANDS: [TELEOP]}}, {}, "/teleop also"),
    ],
)
def test_a_wrong_name_or_a_mismatch_is_named_once_with_its_cure(changes, values, advice):
    survey = replace(surveyed(listen(hanging(), 1)), **changes)
    (fault,) = [finding for finding in assess(survey, configured(**values)) if finding.level == "fix"]
    assert advice in fault.text


@pytest.mark.parametrize(
    ("spoil", "advice"),
    [
        (lambda each: each._replace(stamp=5.0), "never advance"),
        (lambda each: each._replace(positions=each.positions | {"rail_joint": math.nan}), "not finite"),
        (lambda each: each._replace(velocities=dict.fromkeys(each.positions, 0.0)), "velocity is always 0"),
    ],
)
def test_a_driver_whose_messages_would_mislead_the_learner_is_found_out(spoil, advice):
    readings = [spoil(each) for each in listen(Robot(), 2)]
    assert advice in said(assess(surveyed(readings), configured()), "fix")


@pytest.mark.parametrize("name", ["lab", "workshop"])
@pytest.mark.parametrize("lag", [0.01, 0.06])
def test_a_push_confirms_right_signs_and_measures_the_lag(name, lag):
    build = replace(BUILDS[name], command_lag=lag)
    findings = pushed(hanging(build), configured(name))
    assert {finding.level for finding in findings} == {"ok"}
    expected = lag + build.state_lag + build.jitter / 2
    assert figures(findings, "lag")["ms"] == pytest.approx(1000 * expected, abs=5)


def test_a_push_finds_a_wrong_sign_and_an_offset_that_calls_hanging_upright():
    advice = said(pushed(hanging(), configured(pole={"sign": 1, "offset": 0})), "fix")
    assert "set pole.sign to -1.0" in advice
    assert re.search(r"set pole.offset to -?3.14", advice)


def test_a_push_also_reads_the_sign_of_a_pole_that_stands_by_friction_and_then_falls():
    robot = Robot(replace(LAB, pole_friction=2e-3))
    robot.place(0.0, 0.0)
    assert "it swings as signed" in said(pushed(robot, configured()), "ok")


def test_a_push_finds_a_dead_motor_and_one_wired_against_its_encoder():
    assert "did not move" in said(pushed(hanging(replace(LAB, cart_friction=50)), configured()), "fix")
    robot = hanging()
    robot.model.actuator_gear[0, 0] = -1
    assert "reverse the motor" in said(pushed(robot, configured()), "fix")


def test_no_push_is_given_near_the_end_of_the_rail_or_under_a_swinging_pole():
    robot = hanging()
    assert obstacle(listen(robot, 2), configured()) == ""
    robot.place(0.9, math.pi)
    assert "centre" in obstacle(listen(robot, 2), configured())
    robot.place(0.0, 2.5)
    assert "at rest" in obstacle(listen(robot, 2), configured())


@pytest.mark.parametrize("force", ["5.1", "-1", "nan", "hard"])
def test_a_push_of_more_than_half_the_largest_force_is_refused(force, capsys):
    assert main(["check", "--config", str(TESTS / "standin/lab.yaml"), f"--push={force}"]) == 2
    assert "at most 5 N" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["gazebo", "ros2_control"])
def test_a_shipped_rig_config_leaves_the_simulator_out_and_starts_disarmed(name):
    settings = resolve({"config": TESTS.parent / "config" / f"{name}.yaml"})
    assert not settings.sim
    assert not settings.starts_armed


@pytest.mark.ros
def test_on_a_real_driver_it_sends_nothing_unless_asked_and_never_leaves_a_push_applied(ros):
    from standin.rig import Rig

    rig = Rig(ros)
    rig.event("hang")
    check = ros.nac("check", config=rig.config, seconds=1, **{"cart.joint": "belt_idler"})
    assert check.finish() == 1
    assert "the controller drives rail_joint" in check.output
    assert rig.forces() == []

    rig.event("hold")  # so that the push lasts as long as it may
    check = ros.nac("check", config=rig.config, seconds=1, push="true")
    check.until(lambda: any(force for _, force in rig.forces()))
    check.family()
    check.send_signal(signal.SIGKILL)
    check.finish()
    assert max(abs(force) for _, force in rig.forces()) == 2.0
    assert rig.forces()[-1][1] == 0.0
