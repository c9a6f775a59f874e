"""Random orders of events. A robot here is its `command`, which is `STOP` or is not."""

import math
from pathlib import Path
from tempfile import TemporaryDirectory

import hypothesis
from guard_bench import DRIVER, Bench, end
from hypothesis import strategies as st

from nac_control.robot.pairing import identify

STOP = [0.0]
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
    st.tuples(st.just("button"), st.sampled_from([None, None, 0.1, 2.4])),
    st.tuples(st.just("restart"), st.sampled_from([0.01, 3.0, 3.6])),
    st.tuples(st.sampled_from(["arm", "arm", "disarm", "estop", "stall"])),
)


class Story:
    """Applies events to a bench, and keeps its own account of whether anything may move."""

    def __init__(self, bench):
        self.bench, self.armed, self.estopped = bench, bench.settings.arm, False
        self.asked, self.sensed, self.seen = -math.inf, bench.now, [0.0, 0.0]
        self.restart(3.6)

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
        bench.guard.request(sender, [7.0], bench.now)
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

    def button(self, period):
        self.bench.hold_button(period)
        if period:
            self.armed, self.estopped = False, True

    def restart(self, seconds):
        self.bench.restart()
        self.armed = self.bench.settings.arm and not (self.estopped or self.bench.rivals)
        self.asked, self.started = -math.inf, self.bench.now
        self.wait(seconds)


@hypothesis.settings(max_examples=400)
@hypothesis.example([("button", 2.4), ("wait", 0.1), ("arm",), ("wait", 2.0)], math.inf, False)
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
                assert not bench.repeat_period
                assert bench.now - story.started > 3.0  # a button that is down may be found that late
            if command != STOP:
                hypothesis.event("a motor moves")
                assert not resets and bench.now - story.asked < 0.101
                assert abs(story.seen[0]) <= 1.001 and abs(math.remainder(story.seen[1], math.tau)) <= 0.501
                for now, earlier in zip(command, before, strict=True):
                    assert abs(now) <= 10.0 and abs(now - earlier) <= rate * 0.04 + 1e-9
