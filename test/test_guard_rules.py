"""The guard's rules on a clock of their own. A robot here is its `command`, which is `STOP` or is not."""

import math
from pathlib import Path
from tempfile import TemporaryDirectory

import hypothesis
import pytest
from hypothesis import strategies as st

from nac_control.control.estop import Estop
from nac_control.control.guard import Guard
from nac_control.control.holds import Hold
from nac_control.control.interlock import Interlock
from nac_control.control.pairing import identify
from nac_control.control.wiring import COMMAND_TYPE, NAMELESS, Endpoint, Wiring, sort_listeners
from nac_control.settings import Settings

RIG = {"sim": False, "arm": True, "max_force": 10, "control_rate": 25, "cart.limit": 1, "pole.limit": 0.5}
SIMULATION = {"sim": True, "arm": None}
STOP = [0.0]


def end(node, process=None):
    return Endpoint(
        node, COMMAND_TYPE, True, False, (process or node).encode()[-12:].ljust(12) + node.encode()
    )


DRIVER, SIMULATOR = end("/driver"), end("/nac/nac_sim")


class Bench:
    """A guard, a clock, a learner while it is `present`, and a driver that reports while it is `sensing`."""

    def __init__(self, latch=None, **values):
        self.now, self.sensing, self.present, self.positions = 1.0, True, True, [0.0, 0.0]
        self.settings, self._latch = Settings().updated(RIG | values), latch
        self.learner = identify(self.settings, "launch")
        self.listeners = self.sources = [SIMULATOR if self.settings.sim else DRIVER]
        self.rivals = []
        self.restart()
        self.wait(0.01)

    def restart(self):
        self.estop = Estop(self._latch, lambda: self.now)
        self.interlock = Interlock(
            self.settings, identify(self.settings, "launch"), self.estop, lambda: self.now
        )
        self.guard = Guard(self.settings, self.interlock, lambda: self.now)
        self.survey()

    def survey(self, **changes):
        vars(self).update(changes)
        listeners = sort_listeners("/nac/commands", self.listeners, self.sources, self.settings.driver_node)
        self.interlock.survey(Wiring(listeners, self.sources, self.rivals))

    def wait(self, seconds):
        for _ in range(round(seconds / 0.01)):
            self.now += 0.01
            if self.sensing:
                trembling = [position + 1e-6 * math.sin(50 * self.now) for position in self.positions]
                self.guard.see(["slider_to_cart", "cart_to_pendulum"], trembling, [], self.now)
            if self.present:
                self.interlock.hear_learner(self.learner)
            report = self.guard.check()
        return report

    def request(self, force, age=0.0):
        return self.guard.request(self.learner.id, force, self.now - age)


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
    bench.guard.release(bench.learner.id)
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
    bench.now += 1.0
    bench.wait(0.01)
    assert bench.request(5.0)[:2] == (Hold.STALLED, 0.0)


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
    assert bench.request(5.0)[:2] == (Hold.ESTOP, 0.0)
    assert not bench.interlock.arm()
    bench.restart()
    bench.wait(0.01)
    assert bench.request(5.0).force == 5.0


def test_a_guard_that_could_not_remember_an_estop_does_not_arm_itself():
    Path("file").touch()
    assert Bench(Path("file/latch")).request(5.0)[:2] == (Hold.DISARMED, 0.0)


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


def test_a_rig_that_arms_itself_first_gives_a_silent_button_time_to_speak():
    bench = Bench(Path("latch"))
    bench.estop.count(buttons=1, switches=0)
    bench.wait(2.0)
    assert bench.request(5.0)[:2] == (Hold.DISARMED, 0.0)
    bench.wait(0.6)
    assert bench.request(5.0).force == 5.0


def test_a_foreign_publisher_disarms_and_prevents_arming():
    bench = Bench()
    bench.survey(rivals=[end("/teleop")])
    assert "/teleop" in bench.interlock.arm()
    assert bench.request(5.0)[:2] == (Hold.FOREIGN, 0.0)
    bench.survey(rivals=[])
    assert bench.request(5.0)[:2] == (Hold.DISARMED, 0.0)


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
        assert bench.request(5.0).force == 5.0


@pytest.mark.parametrize("part", ["listeners", "sources"])
def test_a_driver_that_restarts_disarms_however_quickly(part):
    bench = Bench()
    bench.survey(**{part: [end("/driver", "another process")]})
    assert bench.request(5.0)[:2] == (Hold.LOST, 0.0)


def test_a_call_to_arm_that_waited_for_a_stopped_guard_is_refused():
    bench = Bench(arm=False)
    bench.now += 60.0
    assert "may be older" in bench.interlock.arm()
    bench.wait(0.6)
    assert not bench.interlock.arm()


@pytest.mark.parametrize("values", [{"sim": False}, {"sim": True, "command_topic": "/motor/commands"}])
def test_it_starts_disarmed_wherever_a_motor_may_listen(values):
    assert Bench(**values, arm=None).request(5.0)[:2] == (Hold.DISARMED, 0.0)
    assert Bench(**values, arm=True).request(5.0).force == 5.0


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
    assert bench.request(5.0)[:2] == (Hold.NOT_SIMULATED, 0.0)
    assert not bench.interlock.arm()
    bench.survey()
    assert bench.request(5.0).force == 5.0
    bench.survey(sources=[SIMULATOR, end("/encoders")])
    assert bench.request(5.0)[:2] == (Hold.NOT_SIMULATED, 0.0)
    assert "set sim to false" in bench.interlock.arm()


def test_a_learner_with_other_limits_is_not_heeded():
    bench = Bench()
    bench.learner = identify(bench.settings.updated({"max_force": 20}), "launch")
    bench.wait(5.0)
    assert bench.request(5.0) is None


ANY = st.floats() | st.floats(-12, 12)
STRANGERS = ("nobody", "another launch", "other settings", "a twin")
EVENTS = st.one_of(
    st.tuples(st.just("request"), st.floats(-12, 12), st.just(0.0)),
    st.tuples(st.just("request"), ANY, ANY),
    st.tuples(st.just("stranger"), st.sampled_from(STRANGERS)),
    st.tuples(
        st.just("move"), st.lists(st.floats(-0.4, 0.4), min_size=2, max_size=2) | st.lists(ANY, max_size=3)
    ),
    st.tuples(st.just("wait"), st.floats(0.01, 0.15) | st.floats(0.01, 3.0)),
    st.tuples(st.just("silence"), st.sampled_from([0.3, 4.0])),
    st.tuples(st.sampled_from(["sense", "driver", "rival"]), st.booleans()),
    st.tuples(st.sampled_from(["arm", "arm", "disarm", "estop", "restart", "stall"])),
)


class Story:
    """Applies events to a bench, and keeps its own account of whether anything may move."""

    def __init__(self, bench):
        self.bench, self.armed, self.estopped = bench, bench.settings.arm, False
        self.asked, self.sensed, self.seen = -math.inf, bench.now, [0.0, 0.0]

    def request(self, force, age):
        self.bench.request(force, age)
        self.asked = self.bench.now if math.isfinite(force) and abs(age) <= 0.21 else -math.inf

    def stranger(self, kind):
        bench = self.bench
        settings = bench.settings.updated({"max_force": 50} if kind == "other settings" else {})
        stranger = identify(settings, kind if kind == "another launch" else "launch")
        sender, before = "" if kind == "nobody" else stranger.id, bench.guard.command
        bench.interlock.hear_learner(bench.learner)
        assert not bench.interlock.hear_learner(stranger)
        bench.guard.request(sender, 7.0, bench.now)
        bench.guard.release(sender)
        assert bench.guard.command == before
        assert not bench.guard.allows_reset(sender)

    def move(self, positions):
        self.bench.positions = positions

    def wait(self, seconds):
        self.bench.wait(seconds)
        if self.bench.sensing:
            self.sensed, self.seen = self.bench.now, self.bench.positions

    def silence(self, seconds):
        bench = self.bench
        self.wait(0.01)
        bench.present = False
        self.wait(seconds)
        bench.present = True
        self.armed &= seconds < 2.0

    def stall(self):
        self.wait(0.01)
        self.bench.now += 10.0
        self.armed = False

    def sense(self, on):
        self.bench.sensing = on

    def driver(self, there):
        self.bench.survey(listeners=[DRIVER if there else end("/rosbag2_recorder")])

    def rival(self, there):
        self.bench.survey(rivals=[end("/teleop")] * there)
        self.armed &= not there

    def arm(self):
        if not self.bench.interlock.arm():
            self.armed, self.estopped = not self.bench.rivals, False

    def disarm(self):
        self.bench.interlock.disarm()
        self.armed = False

    def estop(self):
        self.bench.interlock.stop()
        self.armed, self.estopped = False, True

    def restart(self):
        self.bench.restart()
        self.armed = self.bench.settings.arm and not (self.estopped or self.bench.rivals)
        self.asked = -math.inf


@hypothesis.settings(max_examples=400)
@hypothesis.given(st.lists(EVENTS, min_size=5, max_size=40), st.sampled_from([math.inf, 50.0]), st.booleans())
def test_nothing_moves_unless_this_guard_is_armed_and_its_own_learner_asked(events, rate, starts_armed):
    with TemporaryDirectory() as folder:
        bench = Bench(Path(folder, "latch"), max_force_rate=rate, arm=starts_armed)
        story = Story(bench)
        # The learner asks after each event, so that whatever an event wrongly allows is used.
        for kind, *values in [step for event in events for step in (event, ("request", 3.0, 0.0))]:
            before = bench.guard.command
            getattr(story, kind)(*values)
            bench.guard.check()
            command, resets = bench.guard.command, bench.guard.allows_reset(bench.learner.id)
            if command != STOP or resets:
                assert story.armed and DRIVER in bench.listeners and bench.now - story.sensed < 0.101
            if command != STOP:
                hypothesis.event("a motor moves")
                assert not resets and bench.now - story.asked < 0.101
                assert abs(story.seen[0]) <= 1.001 and abs(math.remainder(story.seen[1], math.tau)) <= 0.501
                for now, earlier in zip(command, before, strict=True):
                    assert abs(now) <= 10.0 and abs(now - earlier) <= rate * 0.04 + 1e-9
