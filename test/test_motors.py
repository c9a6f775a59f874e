"""Each kind of motor behind the guard: its range, its slew and its way to stop."""

import math

import hypothesis
import pytest
from guard_bench import DRIVER, Bench, end
from hypothesis import strategies as st
from standin.loop import Loop

from nac_control.robot.holds import Hold
from nac_control.robot.wiring import Listeners, Wiring

DEGREE = math.pi / 180
PAIR = {"joints": ["a", "b"], "motors": ["b", "a"], "a.limit": 1, "b.limit": 1}


def pair(interface, **values):
    speeds = {} if interface == "effort" else {"a.max_velocity": 1, "b.max_velocity": 2}
    return Bench(**PAIR | speeds | {"command_interface": interface} | values)


def drive(bench, actions, steps, follow=False):
    for _ in range(steps):
        bench.wait(0.04)
        report = bench.request(actions)
        if follow:
            bench.positions = bench.guard.command[::-1]
    return report


def test_efforts_keep_their_own_range_sign_and_order():
    bench = pair("effort", **{"a.max_force": 1, "b.sign": -1})
    assert drive(bench, [20.0, 20.0], 1).applied == [10, 1]
    assert bench.guard.command == [-10, 1]


@pytest.mark.parametrize("actions", [[1.0], [1.0, 1.0, 1.0], [1.0, math.nan]])
def test_a_request_that_is_wrong_for_one_motor_stops_them_all(actions):
    bench = pair("effort")
    drive(bench, [1.0, 1.0], 1)
    assert (bench.request(actions).hold, bench.guard.command) == (Hold.BAD_REQUEST, [0, 0])


def test_an_effort_does_not_drive_a_joint_past_its_speed_limit():
    bench = pair("effort", **{"a.max_velocity": 0.5})
    for _ in range(8):
        bench.positions[0] += 0.01
        bench.wait(0.01)
    assert bench.request([3.0, 3.0]).applied == [3, 0]
    assert bench.request([3.0, -3.0]).applied == [3, -3]


def test_a_velocity_ramps_to_its_range_and_stops_at_once():
    bench = pair("velocity", **{"b.max_acceleration": 1})
    assert drive(bench, [9.0, -9.0], 10).applied == [1, 0]
    assert bench.guard.command == pytest.approx([0.4, -1])
    assert (bench.wait(0.12).hold, bench.guard.command) == (Hold.NONE, [0, 0])


def test_a_flood_of_requests_does_not_steepen_a_ramp():
    bench = pair("velocity")
    for _ in range(10):
        bench.wait(0.01)
        for _ in range(20):
            bench.request([0.0, 4.0])
    assert 0.3 < bench.guard.command[1] <= 4 * (0.1 + 2 * 0.04)


def test_a_servo_gets_nothing_until_it_is_driven_and_then_starts_at_its_reading():
    bench = pair("position", **{"a.scale": DEGREE, "a.offset": 90, "a.sign": -1})
    bench.positions = [100.0, 2 * math.tau + 0.3]  # b is two turns further than the task sees
    bench.wait(0.2)
    assert all(map(math.isnan, [*bench.guard.command, *bench.guard.motors.stop_commands]))
    drive(bench, [0.0, 4.0], 1)
    assert bench.guard.command == pytest.approx([2 * math.tau + 0.3, 100 - 4 * 0.04**2 / DEGREE], abs=1e-5)


def test_a_servo_stops_where_it_is_and_is_then_left_alone():
    bench = pair("position")
    bench.positions = [0.5, -0.5]
    drive(bench, [8.0, 4.0], 4)
    assert bench.guard.command[0] > -0.45
    bench.interlock.stop()
    bench.wait(0.01)
    assert bench.guard.command == pytest.approx([-0.5, 0.5], abs=1e-5)
    bench.positions = [0.4, -0.6]  # it sags, which must not become a creep
    bench.wait(0.3)
    assert bench.guard.command == pytest.approx([-0.5, 0.5], abs=1e-5)
    bench.wait(0.3)
    assert all(map(math.isnan, bench.guard.command))


@pytest.mark.parametrize("fault", [{"sensing": False}, {"positions": [math.nan, 0.0]}])
def test_without_a_reading_a_servo_keeps_its_last_setpoint(fault):
    bench = pair("position")
    drive(bench, [8.0, 4.0], 6, follow=True)
    last = bench.guard.command
    vars(bench).update(fault)
    bench.wait(0.2)
    assert (bench.guard.command, bench.guard.motors.active) == (last, False)


@hypothesis.given(st.lists(st.tuples(st.floats(-20, 20), st.integers(1, 20), st.booleans()), max_size=12))
def test_a_servo_is_never_sent_past_its_limit_its_pace_or_far_from_where_it_is(moves):
    bench, before = pair("position"), 0.0
    for action, steps, follows in moves:
        for _ in range(steps):
            drive(bench, [0.0, action], 1)
            setpoint = bench.guard.command[1]
            assert abs(setpoint) < 1.0001 and abs(setpoint - bench.positions[0]) < 0.4001
            assert abs(setpoint - before) < 0.0401
            before = setpoint
            if follows:
                bench.positions[0] = 0.999 * setpoint


def test_the_joint_that_is_past_its_limit_is_named_in_its_own_unit():
    bench = pair("effort", **{"a.type": "prismatic"})
    bench.positions = [0.0, 1.2]
    assert bench.guard.reason(bench.wait(0.01).hold) == "a joint is past its limit: b (±1 rad)"


def test_each_command_topic_needs_its_driver():
    bench, left, right = (
        pair("effort"),
        DRIVER._replace(topic="/left"),
        end("/motor")._replace(topic="/right"),
    )
    bench.interlock.survey(Wiring(Listeners([left]), topics=["/left", "/right"]))
    assert bench.guard.reason(drive(bench, [1.0, 1.0], 1).hold) == "no driver listens to /right"
    bench.interlock.survey(Wiring(Listeners([left, right]), topics=["/left", "/right"]))
    assert drive(bench, [1.0, 1.0], 1).applied == [1, 1]


@pytest.mark.parametrize(
    ("robot", "frozen"), [("furuta", "rotor"), ("stepper_cartpole", "cart"), ("servo_arm", "elbow")]
)
def test_a_frozen_encoder_disarms_any_robot_and_a_sound_one_does_not(robot, frozen):
    loop = Loop(robot, seed=3).run(12)
    assert loop.interlock.armed and loop.pilot.running
    loop.robot.freeze(name := loop.trainer.settings.group(frozen).joint)
    loop.run(10, until=lambda: not loop.interlock.armed)
    hold, reason = loop.interlock.objection
    assert hold is Hold.FROZEN and name in reason


@pytest.mark.parametrize("stalled", [False, True])
def test_a_stepper_that_is_stopped_dead_is_not_taken_for_frozen(stalled):
    bench = pair("velocity", **{"a.limit": math.inf})
    guard, position = bench.guard, 0.0
    for step in range(300):
        if step < 100 and step % 4 == 0:
            bench.request([0.0, 4.0])
        if step == 100 and not stalled:
            guard.release(bench.learner.id)
        position += 0.01 * guard.command[1] * (step < 100)
        bench.now += 0.01
        guard.see(["a", "b"], [round(position, 4), 0.0], [], bench.now)
        if not (stalled and 100 <= step < 200):
            bench.interlock.hear_learner(bench.learner)
            guard.check()
    assert position > 0.5 and bench.interlock.armed
