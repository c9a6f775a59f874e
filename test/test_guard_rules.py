import math

import hypothesis
import pytest
from hypothesis import strategies as st

from nac_control.control.guard import Guard, Hold
from nac_control.settings import Settings

RIG = {"max_force": 10, "control_rate": 25, "cart.limit": 1, "pole.limit": 0.5}


class Bench:
    """A guard, a clock, and a driver that reports every 10 ms while it is `sensing`."""

    def __init__(self, **values):
        self.now, self.sensing, self.positions = 1.0, True, [0.0, 0.0]
        self.settings = Settings().updated(RIG | values)
        self.guard = Guard(self.settings, lambda: self.now)
        self.guard.driver_connected = True
        self.wait(0.01)

    def wait(self, seconds):
        for _ in range(round(seconds / 0.01)):
            self.now += 0.01
            if self.sensing:
                self.guard.see(["slider_to_cart", "cart_to_pendulum"], self.positions, [], self.now)
            report = self.guard.check()
        return report

    def request(self, force, age=0.0):
        return self.guard.request(force, self.now - age)


def test_a_force_is_clamped_and_sent_in_the_drivers_sign():
    bench = Bench(**{"cart.sign": -1})
    assert bench.request(25.0).force == 10.0
    assert bench.guard.command == [-10.0]


def test_the_rate_limit_slows_a_force_but_never_a_stop():
    bench, forces = Bench(max_force_rate=100), []
    for _ in range(3):
        forces.append(bench.request(10.0).force)
        bench.wait(0.04)
    assert forces == pytest.approx([4.0, 8.0, 10.0])
    bench.guard.release()
    assert bench.guard.command == [0.0]


def test_a_force_outlasts_one_lost_request_and_no_more():
    bench = Bench()
    bench.request(5.0)
    assert bench.wait(0.09).force == 5.0
    assert bench.wait(0.02).force == 0.0
    assert bench.guard.events == {Hold.NO_REQUEST: 1}


def test_requests_do_not_keep_a_force_alive_without_states():
    bench = Bench()
    bench.sensing = False
    bench.wait(0.11)
    assert bench.request(5.0)[:2] == (Hold.STALE_STATE, 0.0)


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
    assert bench.wait(0.01)[:2] == (hold, 0.0)
    bench.positions = [0.0, 0.0]
    assert bench.wait(0.01).force == 0.0
    assert bench.request(5.0).force == 5.0


@pytest.mark.parametrize(
    ("force", "age", "hold"),
    [(math.nan, 0, Hold.BAD_REQUEST), (5, 0.2, Hold.STALE_REQUEST), (5, -60, Hold.STALE_REQUEST)],
)
def test_a_bad_request_zeroes_the_force(force, age, hold):
    bench = Bench()
    bench.request(5.0)
    assert bench.request(force, age)[:2] == (hold, 0.0)


def test_messages_that_queued_while_the_guard_stood_still_move_nothing():
    bench = Bench()
    bench.now += 5.0
    bench.wait(0.01)
    assert bench.request(5.0)[:2] == (Hold.STALLED, 0.0)


def test_estop_latches_until_rearmed():
    bench = Bench()
    bench.guard.estop()
    bench.wait(10.0)
    assert bench.request(5.0)[:2] == (Hold.ESTOP, 0.0)
    assert bench.guard.arm(True)
    assert bench.request(5.0).force == 5.0


def test_a_foreign_publisher_disarms_and_prevents_arming():
    bench = Bench()
    bench.guard.notice_publishers(["/teleop"])
    assert not bench.guard.arm(True)
    assert bench.request(5.0)[:2] == (Hold.FOREIGN, 0.0)
    bench.guard.notice_publishers([])
    assert bench.request(5.0)[:2] == (Hold.DISARMED, 0.0)


@pytest.mark.parametrize("values", [{"sim": False}, {"command_topic": "/effort_controller/commands"}])
def test_it_starts_disarmed_wherever_a_motor_may_listen(values):
    assert Bench(**values).request(5.0)[:2] == (Hold.DISARMED, 0.0)
    assert Bench(**values, arm=True).request(5.0).force == 5.0


ANY = st.floats() | st.floats(-12, 12)
EVENTS = st.one_of(
    st.tuples(st.just("request"), ANY, st.just(0.0) | ANY),
    st.tuples(st.just("move"), st.lists(st.floats(-0.6, 0.6) | ANY, max_size=3)),
    st.tuples(st.just("wait"), st.floats(0.01, 0.15)),
    st.tuples(st.sampled_from(["sense", "arm", "estop"]), st.booleans()),
)


@hypothesis.settings(derandomize=True, deadline=None, database=None, max_examples=150)
@hypothesis.given(st.lists(EVENTS, min_size=5, max_size=40), st.sampled_from([math.inf, 50.0]))
def test_whatever_happens_the_command_is_one_finite_bounded_force_with_a_fresh_cause(events, rate):
    bench = Bench(max_force_rate=rate)
    guard, allowed, asked, sensed, seen = bench.guard, True, -math.inf, bench.now, [0.0, 0.0]
    for kind, value, *age in events:
        before = guard.force
        if kind == "request":
            bench.request(value, *age)
            asked = bench.now if math.isfinite(value) and abs(age[0]) <= 0.21 else -math.inf
        elif kind == "move":
            bench.positions = value
        elif kind == "wait":
            bench.wait(value)
            sensed, seen = (bench.now, bench.positions) if bench.sensing else (sensed, seen)
        elif kind == "sense":
            bench.sensing = value
        elif kind == "arm":
            allowed = guard.arm(value) and value
        elif value:
            guard.estop()
            allowed = False
        guard.check()
        (force,) = guard.command
        assert abs(force) <= 10.0
        if force:
            assert allowed and bench.now - min(asked, sensed) < 0.101
            assert abs(seen[0]) <= 1.0 and abs(math.remainder(seen[1], math.tau)) <= 0.5
            assert abs(force - before) <= rate * 0.04 + 1e-9
