"""The guard's rules, one by one."""

import math
from pathlib import Path

import pytest
from guard_bench import SIMULATION, SIMULATOR, Bench, end

from nac_control.robot.holds import Hold
from nac_control.robot.pairing import identify
from nac_control.robot.wiring import NAMELESS


def test_a_force_is_clamped_and_sent_in_the_drivers_sign():
    bench = Bench(**{"cart.sign": -1})
    assert bench.request(25.0).applied[0] == 10.0
    assert bench.guard.command == [-10.0]


def test_the_rate_limit_slows_a_force_but_never_a_stop():
    bench, forces = Bench(max_force_rate=100), []
    for _ in range(3):
        forces.append(bench.request(10.0).applied[0])
        bench.wait(0.04)
    assert forces == pytest.approx([4.0, 8.0, 10.0])
    bench.guard.release(bench.learner.id)
    assert bench.guard.command == [0.0]


def test_a_force_outlasts_one_lost_request_and_no_more():
    bench = Bench()
    bench.request(5.0)
    assert bench.wait(0.09).applied[0] == 5.0
    assert bench.wait(0.02).applied[0] == 0.0
    assert bench.guard.events == {Hold.NO_REQUEST: 1}


def test_requests_do_not_keep_a_force_alive_without_states():
    bench = Bench()
    bench.sensing = False
    bench.wait(0.11)
    assert bench.request(5.0)[:2] == (Hold.STALE_STATE, [0.0])


@pytest.mark.parametrize(
    ("positions", "hold"),
    [
        ([1.01, 0], Hold.LIMIT),
        ([0, -0.51], Hold.LIMIT),
        ([0, math.nan], Hold.BAD_STATE),
        ([0], Hold.BAD_STATE),
    ],
)
def test_a_bad_state_zeroes_the_force_without_disarming(positions, hold):
    bench = Bench()
    bench.request(5.0)
    bench.positions = positions
    assert bench.wait(0.01)[:2] == (hold, [0.0])
    bench.positions = [0.0, 0.0]
    assert bench.wait(0.01).applied[0] == 0.0
    assert bench.request(5.0).applied[0] == 5.0


@pytest.mark.parametrize(
    ("force", "age", "hold"),
    [(math.nan, 0, Hold.BAD_REQUEST), (5, 0.2, Hold.STALE_REQUEST), (5, -60, Hold.STALE_REQUEST)],
)
def test_a_bad_request_zeroes_the_force(force, age, hold):
    bench = Bench()
    bench.request(5.0)
    assert bench.request(force, age)[:2] == (hold, [0.0])


def test_messages_that_queued_while_the_guard_stood_still_move_nothing():
    bench = Bench()
    bench.now += 1.0
    bench.wait(0.01)
    assert bench.request(5.0)[:2] == (Hold.STALLED, [0.0])


def test_a_driver_that_dies_is_not_blamed_on_the_learner():
    bench = Bench()
    bench.request(5.0)
    bench.wait(0.03)
    bench.sensing = False
    bench.wait(0.2)
    assert bench.guard.events == {Hold.STALE_STATE: 1}


def test_estop_outlives_the_guard_until_it_is_armed():
    bench = Bench(Path("latch"))
    bench.interlock.stop()
    bench.restart()
    bench.wait(1.0)
    assert bench.request(5.0)[:2] == (Hold.ESTOP, [0.0])
    assert not bench.interlock.arm()
    bench.restart()
    bench.wait(4.0)
    assert bench.request(5.0).applied[0] == 5.0


def test_a_guard_that_could_not_remember_an_estop_does_not_arm_itself():
    Path("file").touch()
    assert Bench(Path("file/latch")).request(5.0)[:2] == (Hold.DISARMED, [0.0])


@pytest.mark.parametrize("period", [0.02, 0.5, 2.0])
def test_a_button_that_keeps_publishing_refuses_arming_and_a_single_press_does_not(period):
    bench = Bench()
    bench.estop.hear_button(True)
    assert not bench.interlock.arm()
    for press in range(4):
        bench.estop.hear_button(True)
        bench.wait(period)
        assert not press or "estop is held" in bench.interlock.arm()
    bench.wait(period + 0.2)
    assert not bench.interlock.arm()


@pytest.mark.parametrize(("released", "quiet"), [(False, 2.7), (True, 0.2)])
def test_a_rig_that_is_armed_right_after_a_press_waits_for_the_button_to_repeat_itself(released, quiet):
    bench = Bench(Path("latch"))
    bench.wait(4.0)
    bench.hold_button(math.inf)
    bench.wait(quiet - 0.1)
    assert not bench.interlock.arm()
    assert bench.request(5.0)[:2] == (Hold.NO_DRIVER, [0.0])
    if released:
        bench.estop.hear_button(False)
    bench.wait(0.2)
    assert bench.request(5.0).applied[0] == 5.0


def test_a_call_to_arm_that_arrives_with_a_stop_does_not_undo_it():
    bench = Bench()
    bench.interlock.stop()
    bench.now += 0.3
    assert "may be older than a stop" in bench.interlock.arm()
    bench.wait(0.02)
    assert not bench.interlock.arm()


def test_one_buttons_release_does_not_let_go_of_another():
    bench = Bench()
    bench.estop.count(buttons=2, switches=2)
    for down in (True, True, False):
        bench.estop.hear_switch(down)
    assert bench.estop.held
    bench.estop.hear_switch(False)
    assert not bench.estop.held
    for pressed in (True, True, False):
        bench.estop.hear_button(pressed)
    assert bench.estop.held


@pytest.mark.parametrize(("buttons", "found", "quiet"), [(0, 0.1, 3.5), (1, 0.1, 3.5), (1, 3.0, 5.7)])
def test_a_new_guard_first_finds_what_was_there_and_gives_a_button_time_to_speak(buttons, found, quiet):
    bench = Bench(Path("latch"))
    bench.wait(found)
    bench.buttons = buttons, 0
    bench.wait(quiet - found - 0.1)
    assert not bench.interlock.arm() and bench.interlock.armed
    assert bench.request(5.0)[:2] == (Hold.NO_DRIVER, [0.0])
    assert not bench.guard.allows_reset(bench.learner.id)
    bench.wait(0.2)
    bench.buttons = 2, 0  # a newcomer is no cause to wait
    bench.wait(0.01)
    assert bench.request(5.0).applied[0] == 5.0


def test_a_new_guard_stops_listening_only_after_a_last_look_at_the_graph():
    bench = Bench(Path("latch"))
    bench.wait(3.3)
    bench.now += 0.3
    assert bench.interlock.listening
    bench.buttons = 1, 0
    bench.wait(2.4)
    assert bench.interlock.listening


def test_a_foreign_publisher_disarms_and_prevents_arming():
    bench = Bench()
    bench.survey(rivals=[end("/teleop")])
    assert "/teleop" in bench.interlock.arm()
    assert bench.request(5.0)[:2] == (Hold.FOREIGN, [0.0])
    bench.survey(rivals=[])
    assert bench.request(5.0)[:2] == (Hold.DISARMED, [0.0])


@pytest.mark.parametrize(
    "lost", [{"sensing": False}, {"present": False}, {"listeners": []}, {"positions": []}], ids=str
)
@pytest.mark.parametrize(("seconds", "hold"), [(1.5, Hold.NONE), (2.5, Hold.LOST)])
def test_a_long_loss_disarms_and_a_short_one_does_not(lost, seconds, hold):
    bench = Bench()
    whole = {name: getattr(bench, name) for name in lost}
    bench.survey(**lost)
    bench.wait(seconds)
    bench.survey(**whole)
    bench.wait(0.02)
    assert bench.request(5.0).hold is hold


def test_a_driver_may_be_silent_while_it_homes_and_a_simulator_while_it_is_paused():
    homing, paused = Bench(), Bench(use_sim_time=True)
    homing.interlock.expect_reset(True)
    for bench in (homing, paused):
        bench.sensing = False
        bench.wait(20.0)
        bench.interlock.expect_reset(False)
        bench.sensing = True
        bench.wait(0.02)
        assert bench.request(5.0).applied[0] == 5.0


@pytest.mark.parametrize("part", ["listeners", "sources"])
def test_a_driver_that_restarts_disarms_however_quickly(part):
    bench = Bench()
    bench.survey(**{part: [end("/driver", "another process")]})
    assert bench.request(5.0)[:2] == (Hold.LOST, [0.0])


def test_a_call_to_arm_that_waited_for_a_stopped_guard_is_refused():
    bench = Bench(arm=False)
    bench.now += 60.0
    assert "may be older" in bench.interlock.arm()
    bench.wait(0.6)
    assert not bench.interlock.arm()


@pytest.mark.parametrize("values", [{"sim": False}, {"sim": True, "command_topic": "/motor/commands"}])
def test_it_starts_disarmed_wherever_a_motor_may_listen(values):
    assert Bench(**values, arm=None).request(5.0)[:2] == (Hold.DISARMED, [0.0])
    assert Bench(**values, arm=True).request(5.0).applied[0] == 5.0


@pytest.mark.parametrize("name", ["/_ros2cli_91", "/rosbag2_recorder", "/nac/nac_recorder", "/plotjuggler"])
def test_an_observer_neither_drives_a_rig_nor_holds_up_a_simulation(name):
    rig, simulation = Bench(), Bench(**SIMULATION)
    rig.survey(listeners=[end(name, "/driver")])
    simulation.survey(listeners=[SIMULATOR, end(name)])
    assert (rig.request(5.0).hold, simulation.request(5.0).hold) == (Hold.NO_DRIVER, Hold.NONE)


@pytest.mark.parametrize(
    ("node", "named", "hold"),
    [
        ("/rig/left_motor", "", Hold.NONE),
        ("/rig/left_motor", "/other", Hold.NO_DRIVER),
        ("/dashboard", "", Hold.NO_DRIVER),
        ("/rig/bob", "bob", Hold.NONE),
    ],
)
def test_a_motor_may_have_a_process_of_its_own_if_its_name_or_the_owner_says_so(node, named, hold):
    bench = Bench(driver_node=named)
    bench.listeners = [end(node)]
    bench.restart()
    bench.wait(0.01)
    assert bench.request(5.0).hold is hold


@pytest.mark.parametrize("name", ["/listener", NAMELESS])
def test_a_simulation_waits_for_a_word_about_a_listener_that_may_be_a_motor(name):
    bench = Bench(**SIMULATION)
    bench.survey(listeners=[SIMULATOR, end(name)])
    assert bench.request(5.0)[:2] == (Hold.NOT_SIMULATED, [0.0])
    assert not bench.interlock.arm()
    bench.survey()
    assert bench.request(5.0).applied[0] == 5.0
    bench.survey(sources=[SIMULATOR, end("/encoders")])
    assert bench.request(5.0)[:2] == (Hold.NOT_SIMULATED, [0.0])
    assert "set sim to false" in bench.interlock.arm()


def test_a_simulation_that_is_told_to_arm_still_waits_for_a_listeners_name():
    bench = Bench(sim=True, arm=True)
    bench.survey(listeners=[SIMULATOR, end(NAMELESS)])
    assert bench.request(5.0)[:2] == (Hold.NOT_SIMULATED, [0.0])
    bench.survey(listeners=[SIMULATOR, end("/listener")])
    assert bench.request(5.0).applied[0] == 5.0


def test_a_learner_with_other_limits_is_not_heeded():
    bench = Bench()
    bench.learner = identify(bench.settings.updated({"max_force": 20}), "launch")
    bench.wait(5.0)
    assert bench.request(5.0) is None


def test_arming_a_simulation_is_refused_while_a_listener_is_matched_but_not_in_the_graph():
    bench = Bench(sim=True)
    bench.survey(listeners=[SIMULATOR, end(NAMELESS)._replace(id=b"")])
    assert "not in the ROS graph yet" in bench.interlock.arm()
    assert not bench.interlock.armed
