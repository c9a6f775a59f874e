"""The learner's and the guard's logic against the stand-in, on the stand-in's own clock."""

import math
from dataclasses import replace

import numpy as np
import pytest
from standin.loop import Loop as LearningLoop
from standin.robot import BUILDS, Person

from nac_control.agents.roles import Agent, Frozen
from nac_control.training.trainer import Trainer
from nac_control.world.objective import make_objective
from nac_control.world.spaces import End


class Scripted(Frozen):
    """Balances, or pushes the pole over, and never asks for the same force twice."""

    def __init__(self, spaces, settings, balances):
        Agent.__init__(self, spaces, settings, make_objective(settings))
        self.rng, self.competent = np.random.default_rng(0), balances

    def act(self, observation):
        force = observation @ [1.0, 2.0, 28.0, 6.0] if self.competent else 3.0
        return np.clip([force], -9.0, 9.0) + self.rng.uniform(0.1, 0.2), 1.0

    def fit_due(self, failed):
        return False


class Loop(LearningLoop):
    def __init__(self, balances=True, build=BUILDS["lab"], **values):
        self.balances, self.transitions = balances, []
        super().__init__(build, **values)
        self.trainer.on_transition.append(self.check_transition)

    def make_trainer(self, planned, task):
        return Trainer(planned.settings, Scripted(task.spaces, planned.settings, self.balances))

    def check_transition(self, transition):
        """The driver was given this force for one period, and no other."""
        held = [force for time, force in self.forces if time > self.robot.time - 0.03]
        assert set(held) <= {transition.action.item(), *[0.0] * (transition.end == End.FAILED)}
        assert abs(transition.next_observation[2] - transition.observation[2]) < 0.2
        self.transitions.append(transition)


def test_a_balanced_episode_rolls_into_the_next_without_a_reset_or_a_pause():
    loop = Loop(episode_steps=50).run(1.0)
    loop.fitting = True
    loop.run(6.0)
    assert [(episode.steps, episode.end) for episode in loop.episodes] == [(50, End.TIME_LIMIT)] * 3
    assert loop.resets == 1
    assert all(force for time, force in loop.forces if time > 0.5)


def test_each_fall_is_learned_from_and_followed_by_one_reset():
    loop = Loop(balances=False, episodes=4).run(6.0)
    assert [episode.end for episode in loop.episodes] == [End.FAILED] * 4
    assert sum(transition.terminal for transition in loop.transitions) == loop.resets == 4
    assert loop.robot.last_command == 0.0


def test_after_a_fall_it_waits_for_the_fit_with_the_force_at_zero():
    loop = Loop(balances=False).run(0.3)
    loop.fitting = True
    loop.run(3.0)
    assert (len(loop.episodes), loop.resets, loop.robot.last_command) == (1, 1, 0.0)
    assert loop.pilot.waiting_for == "the fit"


def test_a_task_that_does_not_roll_over_is_reset_at_its_time_limit():
    loop = Loop(balances=False, task="swingup", episode_steps=5, episodes=3).run(3.0)
    assert [episode.end for episode in loop.episodes] == [End.TIME_LIMIT] * 3
    assert loop.resets == 3


def test_a_transition_has_the_force_that_the_guard_let_through():
    loop = Loop(balances=False, max_force_rate=25, episodes=1).run(1.5)
    assert [step.action.item() for step in loop.transitions[:2]] == pytest.approx([1.0, 2.0], abs=0.15)
    assert math.isnan(loop.transitions[0].probability)


@pytest.mark.parametrize("fault", ["silent", "nan", "stalled", "losing_requests", "rewind", "teleport"])
def test_no_transition_spans_a_fault_and_the_episode_goes_on(fault):
    loop = Loop().run(2.0)
    if fault in ("silent", "nan"):
        loop.robot.sensor = fault
    elif fault == "rewind":
        loop.robot.rewind_clock()
    elif fault == "teleport":
        loop.robot.place(loop.robot.truth[0] + 0.3, 0.0)
    else:
        setattr(loop, fault, True)
    loop.run(0.09)
    loop.robot.sensor, loop.stalled, loop.losing_requests = "healthy", False, False
    loop.run(2.0)
    assert sum(transition.first for transition in loop.transitions) == 2
    assert (loop.episodes, loop.resets, loop.pilot.running) == ([], 1, True)
    assert bool(loop.pilot.timing.missed_deadlines) == (fault in ("stalled", "losing_requests"))


def test_without_a_reset_service_it_prompts_and_starts_once_the_pole_is_held_still():
    loop = Loop(balances=False, reset_service="").run(1.0)
    while not loop.episodes:
        loop.run(0.1)
    loop.run(1.0)
    assert "hold the pole still and upright" in loop.pilot.waiting_for
    loop.run(8.0)
    starts = np.array([step.observation for step in loop.transitions if step.first])
    assert len(starts) >= 3
    assert np.abs(starts).max(axis=0) == pytest.approx([0] * 4, abs=0.1)


def test_a_disarmed_rig_is_neither_pushed_nor_reset():
    loop = Loop(arm=False).run(2.0)
    assert (loop.resets, {force for _, force in loop.forces}) == (0, {0.0})
    assert "guard/arm" in loop.pilot.waiting_for
    loop.interlock.arm()
    assert loop.run(1.0).pilot.running


@pytest.mark.parametrize(
    ("build", "values", "cause"),
    [
        ({}, {"pole.joint": "pendulum"}, "joint pendulum on /joint_states, which has belt_idler"),
        ({"rate": 10.0}, {}, "at 25 Hz or more"),
        ({"loss": 1.0}, {}, "joint states on /joint_states"),
        ({}, {"pole.offset": 0}, "are the offsets right?"),
    ],
)
def test_a_waiting_learner_says_for_what(build, values, cause):
    loop = Loop(build=replace(BUILDS["lab"], **build), **values).run(1.5)
    assert cause in loop.pilot.waiting_for
    assert not loop.transitions


def hanging(offset, swing):
    """The encoder reads zero when the pole hangs."""
    loop = Loop(config=None, **RIG, **offset)
    loop.person, loop.robot.held = None, False
    loop.robot.place(0.0, math.pi + swing)
    return loop


RIG = {
    "task": "cartpole",
    "reset_service": "",
    "cart": {"joint": "rail_joint", "sign": -1, "offset": 0.35},
    "pole.joint": "pivot_joint",
}


@pytest.mark.parametrize(
    ("offset", "swing"),
    [({}, 0.0), ({}, 0.01), ({}, 0.1), ({"pole.offset": 0}, 0.0), ({"pole.offset": 0}, 0.02)],
)
def test_a_hanging_pole_that_reads_as_upright_starts_nothing(offset, swing):
    loop = hanging(offset, swing).run(20.0)
    assert {force for _, force in loop.forces} == {0.0}
    assert "set pole.offset to 3.1416" in loop.pilot.waiting_for


def test_a_hand_that_first_holds_the_pole_up_does_not_vouch_for_a_missing_offset():
    loop = hanging({}, math.pi)
    loop.robot.held, loop.robot.tremor = True, 0.004
    loop.run(10.0).robot.place(0.0, math.pi)
    loop.robot.held = False
    assert {force for _, force in loop.run(10.0).forces} == {0.0}


def test_a_pole_that_is_seen_to_hang_and_then_lifted_needs_no_offset():
    build = replace(BUILDS["lab"], pole=replace(BUILDS["lab"].pole, offset=0.0))
    loop = Loop(build=build, config=None, **RIG)
    loop.person, loop.robot.held = None, False
    loop.robot.place(0.0, math.pi)
    loop.run(2.5).person = Person(loop.robot)
    assert loop.run(3.0).transitions


@pytest.mark.parametrize("limit", [0.5, math.inf])
def test_resets_that_lead_to_no_start_end_and_a_pole_that_swings_through_is_not_caught(limit):
    loop = Loop(pole={"offset": 0, "limit": limit}).run(40.0)
    assert (loop.resets, {force for _, force in loop.forces}) == (3, {0.0})
    assert "are the offsets right?" in loop.pilot.waiting_for
