import math
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from nac_control.robot.estimation import Estimator
from nac_control.robot.pacing import Link, Pacer
from nac_control.settings.joints import Joint
from nac_control.sim.plants import ACROBOT
from nac_control.sim.simulator import Simulator
from nac_control.training.configure import resolve
from nac_control.world.tasks import make_task

CART, POLE, PERIOD = Joint("cart", type="prismatic"), Joint("pole"), 0.04
NAMES = ["cart", "pole"]


def ticks_of(stamps, angle=lambda time: 0.0, velocities=(0.0, 0.0), pole=POLE):
    pacer = Pacer([CART, pole], PERIOD)
    ticks = [pacer.add(NAMES, [0.0, angle(stamp)], velocities, stamp, 100.0 + stamp) for stamp in stamps]
    return [tick for tick in ticks if tick]


def every(interval, start=1.0, end=3.0):
    return np.arange(start, end, interval).tolist()


def test_joints_are_found_by_name_and_given_their_sign_and_offset():
    estimator = Estimator([replace(CART, sign=-1.0, offset=0.25), replace(POLE, offset=math.pi)], PERIOD)
    assert estimator.add(["fan", "pole", "cart"], [9.0, -math.pi + 0.1, 0.75], [9.0, 2.0, 3.0], 1.0, 1.0)
    assert estimator.state() == pytest.approx((-0.5, -3.0, 0.1, 2.0))


def test_joints_from_separate_publishers_make_one_state():
    estimator = Estimator([CART, POLE], PERIOD)
    assert not estimator.add(["cart"], [0.3], [1.0], 1.0, 1.0)
    assert not estimator.add(["fan"], [math.nan], [], 500.0, 1.0)
    assert estimator.missing_joints() == ["pole"]
    assert estimator.add(["pole"], [0.2], [2.0], 1.0, 1.0)
    assert estimator.state() == (0.3, 1.0, 0.2, 2.0)


@pytest.mark.parametrize("velocities", [[], [math.nan, math.nan]], ids=["absent", "nan"])
@pytest.mark.parametrize("rate", [25, 100, 1000])
def test_the_rate_is_estimated_from_encoder_counts_across_the_wrap(velocities, rate):
    count = math.tau / 4096

    def encoder(time):
        return math.remainder(round((math.pi + 0.7 * (time - 2.0)) / count) * count, math.tau)

    ticks = ticks_of(every(1 / rate), encoder, velocities)
    assert [tick.state[3] for tick in ticks[1:]] == pytest.approx([0.7] * (len(ticks) - 1), abs=0.05)
    assert {tick.link for tick in ticks[1:]} == {Link.STEP}


@pytest.mark.parametrize("rate", [24.8, 25, 25.5, 50, 62.5, 100, 333, 1000])
def test_ticks_keep_the_control_rate_whatever_the_drivers(rate):
    stamps = np.array(every(1 / rate, end=21.0))
    ticks = ticks_of((stamps + np.random.default_rng(0).uniform(0, 0.0009, len(stamps))).tolist())
    assert len(ticks) == pytest.approx(500, rel=0.025)
    assert {tick.link for tick in ticks[1:]} == {Link.STEP}


def test_no_step_spans_lost_states():
    ticks = ticks_of([stamp for stamp in every(0.01) if not 2.005 < stamp < 2.075])
    assert [tick.link for tick in ticks[1:] if tick.link is not Link.STEP] == [Link.GAP]
    steps = [after.time - before.time for before, after in pairwise(ticks) if after.link is Link.STEP]
    assert steps == pytest.approx([PERIOD] * len(steps))


def test_control_goes_on_at_once_when_time_jumps_back():
    ticks = ticks_of(every(0.01, 50.0, 51.0) + every(0.01, 0.01, 1.0))
    assert [(tick.time, tick.link) for tick in ticks[25:27]] == [(0.01, Link.JUMP), (0.05, Link.STEP)]


def test_a_reset_that_nobody_announced_is_no_step_and_no_velocity():
    ticks = ticks_of(every(0.01), lambda time: 0.5 if time < 2.015 else 0.0, velocities=[])
    assert [tick.link for tick in ticks[1:] if tick.link is not Link.STEP] == [Link.JUMP]
    assert [tick.state[3] for tick in ticks] == pytest.approx([0.0] * len(ticks))


def test_a_whirling_acrobot_is_not_taken_for_one_that_jumps():
    settings = resolve({"task": "acrobot", "seed": 0})
    simulator, pacer = Simulator(settings, ACROBOT, make_task(settings).start), Pacer([CART, POLE], PERIOD)
    reading, links, fastest = simulator.reset(0), [], 0.0
    for stamp in every(PERIOD, end=2.6):
        reading = simulator.step(math.copysign(settings.max_force, reading[1]))
        links.append(pacer.add(NAMES, reading[::2], reading[1::2], stamp, stamp).link)
        fastest = max(fastest, abs(reading[1]))
    assert fastest > 20
    assert set(links[1:]) == {Link.STEP}


def test_a_nan_position_breaks_the_step_and_reaches_no_state():
    ticks = ticks_of(every(0.01), lambda time: math.nan if 2.005 < time < 2.015 else 0.1)
    assert [tick.link for tick in ticks[1:] if tick.link is not Link.STEP] == [Link.JUMP]
    assert {tick.state[2] for tick in ticks} == {0.1}


def test_repeated_and_overtaken_messages_are_passed_over():
    estimator = Estimator([CART, POLE], PERIOD)
    taken = [estimator.add(NAMES, [0.0, 0.0], [], stamp, 9.0) for stamp in (1.0, 1.02, 1.02, 1.01, 1.03)]
    assert taken == [True, True, False, False, True]


def test_unstamped_states_are_paced_by_their_arrival():
    pacer = Pacer([CART, POLE], PERIOD)
    ticks = [pacer.add(NAMES, [0.5 * arrival, 0.0], [], 0.0, arrival) for arrival in every(0.005)]
    assert [tick.state[1] for tick in ticks if tick] == pytest.approx([0.5] * 50)


def swayed(scale, rate, lag=0.0, count=1e-4, noise=0.0):
    """An estimator that has followed a sway for 20 s, whose velocities are `scale` times the true ones."""
    estimator, rng = Estimator([CART, POLE], PERIOD), np.random.default_rng(0)
    for time in every(1 / rate, end=21.0):
        angle = round((0.2 * math.sin(5 * time) * (time > 11) + rng.normal(0, noise)) / count) * count
        estimator.add(
            NAMES, [0.0, angle], [0.0, scale * math.cos(5 * (time - lag)) * (time > 11)], time, time
        )
    return estimator, math.cos(5 * time)


@pytest.mark.parametrize("rate", [50, 1000])
@pytest.mark.parametrize(
    ("scale", "said"),
    [
        (-1, "wrong sign"),
        (0, "always 0"),
        (1 / math.tau, "turns a second"),
        (57.3, "degrees"),
        (3, "3 times"),
    ],
)
def test_velocities_that_disagree_with_the_positions_are_named_and_passed_over(rate, scale, said):
    estimator, velocity = swayed(scale, rate)
    assert list(estimator.velocity_faults()) == ["pole"]
    assert said in estimator.velocity_faults()["pole"]
    assert estimator.state()[3] == pytest.approx(velocity, abs=0.1)


@pytest.mark.parametrize("rate", [25, 200, 1000])
@pytest.mark.parametrize("flaw", [{}, {"lag": 0.04}, {"count": math.tau / 400}, {"noise": 0.01}], ids=str)
def test_good_velocities_are_kept_beside_poor_positions_or_behind_a_filter(rate, flaw):
    assert swayed(1.0, rate, **flaw)[0].velocity_faults() == {}
