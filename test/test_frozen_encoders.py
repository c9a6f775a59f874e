"""On the stand-in's own clock. benchmarks/frozen_encoders.py has many more runs."""

import math
from dataclasses import replace

import pytest
from standin.loop import Loop
from standin.robot import BUILDS

from nac_control.agents.roles import Frozen
from nac_control.robot.encoders import Encoder, FreezeWatch
from nac_control.robot.holds import Hold
from nac_control.settings.joints import Joint

LAB = BUILDS["lab"]
COARSE = {"cart": replace(LAB.cart, count=0.002), "pole": replace(LAB.pole, count=math.tau / 400)}


@pytest.mark.parametrize("learning", [True, False])
@pytest.mark.parametrize("parts", [("cart", "pole"), ("cart",)], ids=str)
def test_a_frozen_encoder_disarms_a_balance_within_a_second_and_is_named(parts, learning):
    loop = Loop()
    loop.run(30.0, until=lambda: loop.trainer.progress.calm_steps > 200)
    assert loop.trainer.progress.calm_steps > 100
    if not learning:
        loop.pilot.swap_agent(Frozen(loop.trainer.agent.policy(), {}, loop.trainer.settings, None))
        loop.run(5.0)
    loop.robot.freeze(*parts)
    hold, reason = loop.run(1.0).interlock.objection
    assert (hold, loop.robot.last_command) == (Hold.FROZEN, 0.0)
    assert ("rail_joint" in reason, "pivot_joint" in reason) == (True, "pole" in parts)


def test_an_encoder_that_is_still_frozen_disarms_again():
    loop = Loop()
    loop.robot.freeze("cart", "pole")
    for _ in range(3):
        assert loop.run(1.2).interlock.objection[0] is Hold.FROZEN
        assert not loop.interlock.arm()
    loop.robot.freeze()
    assert loop.run(10.0).interlock.armed


@pytest.mark.parametrize(
    ("changes", "gripped"),
    [({}, True), ({"cart_friction": 2.5, "sticks": True}, False), (COARSE, False), (COARSE, True)],
    ids=["a hand", "a sticking cart", "coarse encoders", "a hand and coarse encoders"],
)
def test_no_false_alarm(changes, gripped):
    loop = Loop(replace(LAB, **changes))
    loop.robot.gripped = gripped
    assert loop.run(30.0).interlock.armed
    assert loop.trainer.progress.steps > 300


def arm_readings(frozen_from):
    """Two motors lift two links against gravity and hold them, and at 6 s are asked for another pose."""
    angles, rates, readings = [0.0, 0.0], [0.0, 0.0], [0.0, 0.0]
    for tick in range(2000):
        time = tick * 0.005
        goal = 1.2 if time < 6.0 else 0.2
        efforts = [0.7 * math.sin(goal) + 2.0 * (goal - reading) for reading in readings]
        efforts = [min(max(effort, -1.0), 1.0) for effort in efforts]
        for joint, effort in enumerate(efforts):
            rates[joint] += 0.005 * (30 * (effort - 0.7 * math.sin(angles[joint])) - 12 * rates[joint])
            angles[joint] += 0.005 * rates[joint]
            if joint == 0 or time < frozen_from:
                readings[joint] = round(angles[joint], 3)
        yield time, list(readings), efforts


@pytest.mark.parametrize(("frozen_from", "named"), [(math.inf, []), (5.0, ["elbow"])])
def test_an_arm_that_holds_still_against_gravity_is_no_fault_but_one_that_does_not_answer_is(
    frozen_from, named
):
    watch = FreezeWatch([Encoder(Joint(name, driven=True)) for name in ("shoulder", "elbow")])
    verdicts = [
        (time, found) for time, *state in arm_readings(frozen_from) if (found := watch.frozen(0.005, *state))
    ]
    assert [found for _, found in verdicts[:1]] == [named] * bool(named)
    assert all(6.0 < time < 7.0 for time, _ in verdicts[:1])


def test_the_rounding_of_an_angle_is_not_taken_for_a_fine_encoder():
    encoder = Encoder(Joint("pole"))
    for time, reading in enumerate([0.0, 0.015, 0.015 + 1e-16, 0.03]):
        encoder.see(time, reading)
    assert encoder.count == pytest.approx(0.015)
