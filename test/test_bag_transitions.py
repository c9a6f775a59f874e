"""Transitions rebuilt from joint states and commands are those that really happened."""

import dataclasses
import math
from pathlib import Path

import numpy as np
import pytest
from recordings import COMMANDS, SESSIONS, STATES, drive, float_array, joint_state, write_bag
from std_msgs.msg import Float64MultiArray

import nac_control
from nac_control.errors import InputError
from nac_control.storage.bags import cdr
from nac_control.storage.bags.reader import Bag
from nac_control.storage.checkpoint import read_checkpoint
from nac_control.training.configure import resolve
from nac_control.training.from_bags import rebuild
from nac_control.training.from_bags.experience import read_experience
from nac_control.world.worlds import make_world

JOINTS = ["slider_to_cart", "cart_to_pendulum"]
RIG = {"task": "cartpole", "state_topic": STATES, "command_topic": COMMANDS}


def read(path, **given):
    settings = resolve(given)
    return read_experience(Path(path), settings, make_world(settings).spaces, lambda note: None)


def gliding(times, stamp=lambda time: 50 + time, speed=0.1):
    """States whose cart position tells the time."""
    return [(STATES, time, joint_state(stamp(time), JOINTS, [0.1 * time, 0], [speed, 0])) for time in times]


def commanding(times, force=lambda time: 1 + time):
    return [(COMMANDS, time, float_array(np.atleast_1d(force(time)))) for time in times]


def rebuilt(*topics, **given):
    messages = sorted((message for topic in topics for message in topic), key=lambda message: message[1])
    return read(write_bag(Path("bag"), messages), **(RIG | given))


def times_of(batch):
    return batch.observations[:, 0] * 10, batch.next_observations[:, 0] * 10


@pytest.mark.parametrize("task", ["pendulum", "cartpole", "swingup"])
def test_our_own_run_is_recorded_exactly_and_its_raw_topics_rebuild_the_same(task):
    mounting = {"cart": {"sign": -1, "offset": 0.3}, "pole": {"sign": -1, "offset": 3.0}}
    given = {"task": task, "seed": 3, "episode_steps": 60, **mounting}
    nac_control.train(**given, episodes=5, record=True, out="run")
    stored = read_checkpoint("run").memory["rows"]
    recorded, again = read("run/bag", **given), read("run/bag", **given, rebuild=True)
    assert recorded.source == "recorded transitions" and again.source.startswith("rebuilt")
    np.testing.assert_array_equal(recorded.batch.probabilities, stored[:, 0])
    np.testing.assert_array_equal(recorded.batch.actions[:, 0], stored[:, -1])
    for name in ("observations", "actions", "rewards", "next_observations", "terminal", "first"):
        np.testing.assert_allclose(getattr(again.batch, name), getattr(recorded.batch, name), atol=1e-9)


@pytest.mark.ros
def test_the_nodes_raw_topics_rebuild_what_the_learner_recorded(ros):
    commands = ros.listen("/nac/commands", Float64MultiArray)
    given = {"task": "cartpole", "episodes": 3, "episode_steps": 80, "seed": 1, "slow_start": True}
    run = ros.nac("run", **given, realtime=False, record=True, out="run")
    learner = run.member("nac_learner")
    run.until(lambda: commands and commands[-1].data[0])
    learner.suspend()  # as on a busy machine: the guard sends a zero, which is no step
    run.until(lambda: not commands[-1].data[0])
    learner.resume()
    assert run.finish() == 0
    recorded, again = (read("run/bag", task="cartpole", rebuild=rebuilds).batch for rebuilds in (False, True))
    np.testing.assert_array_equal(recorded.rewards, read_checkpoint("run").memory["rows"][:, 1])
    for name in ("observations", "actions", "next_observations", "terminal", "first"):
        np.testing.assert_allclose(getattr(again, name), getattr(recorded, name), atol=1e-9)


def test_a_transition_lost_before_the_recorder_breaks_the_chain():
    nac_control.train("cartpole", steps=10, seed=0, record=True, out="run")
    heard = [
        (topic.name, time / 1e9 % 1000, data)
        for topic, time, data in Bag(Path("run/bag"), lambda name, kind: "transitions" in name).messages()
    ]
    experience = read(write_bag(Path("bag"), heard[:4] + heard[6:], "sqlite3"), task="cartpole")
    assert np.flatnonzero(experience.batch.first).tolist() == [0, 4]
    assert experience.dropped == {"lost on the way to the recorder": 2}


def test_driving_that_the_learner_did_not_record_is_pointed_out():
    nac_control.train("cartpole", steps=10, seed=0, record=True, out="run")
    ours = Bag(Path("run/bag"), lambda name, kind: "transitions" in name).messages()
    experience = rebuilt(
        [(topic.name, 0, data) for topic, _, data in ours], commanding(np.arange(0, 8, 0.04))
    )
    assert len(experience.batch) == 10 and "set rebuild" in experience.warnings[0]


def test_transitions_recorded_under_other_limits_are_rebuilt():
    nac_control.train("cartpole", episodes=1, seed=0, record=True, out="run")
    experience = read("run/bag", task="cartpole", pole={"limit": 0.2})
    assert "pole.limit 0.5, not 0.2" in experience.warnings[0]
    angles = np.abs(experience.batch.next_observations[:, 2])
    assert (experience.batch.terminal == (angles > 0.2)).all() and experience.batch.terminal.any()


def test_commands_at_the_control_rate_give_the_states_that_they_answered():
    experience = rebuilt(gliding(np.arange(0, 2, 0.005)), commanding(np.arange(0.516, 2, 0.04)))
    starts, ends = times_of(experience.batch)
    np.testing.assert_allclose(starts, np.arange(0.515, 1.96, 0.04))
    np.testing.assert_allclose(ends - starts, 0.04)
    np.testing.assert_allclose(experience.batch.actions[:, 0], 1.001 + starts)


@pytest.mark.parametrize("rate", [7, 30, 100, 1000])
def test_commands_at_another_rate_give_the_mean_force(rate):
    sent = np.arange(0.0001, 2, 1 / rate)
    forces = dict(zip(sent, np.random.default_rng(0).uniform(-10, 10, len(sent)), strict=True))
    batch = rebuilt(gliding(np.arange(0, 2, 0.001)), commanding(sent, forces.get)).batch
    starts, ends = times_of(batch)
    held = np.array(list(forces.values()))[np.searchsorted(sent, np.linspace(starts, ends, 2000) + 1e-4) - 1]
    np.testing.assert_allclose(batch.actions[:, 0], held.mean(axis=0), atol=0.5)
    assert len(batch) >= 47 and np.mean(ends - starts) == pytest.approx(0.04, rel=0.01)


@pytest.mark.parametrize("stamp", [lambda time: 0, lambda time: 7], ids=["zero", "stuck"])
def test_useless_stamps_give_way_to_arrival(stamp):
    batch = rebuilt(gliding(np.arange(0, 2, 0.01), stamp), commanding(np.arange(0.001, 2, 0.04))).batch
    np.testing.assert_allclose(times_of(batch)[0], np.arange(49) * 0.04, atol=1e-9)


def test_a_simulator_faster_than_the_wall_clock_is_paced_by_its_stamps():
    states = gliding(np.arange(0, 0.05, 0.001), lambda time: 1 + 40 * time, speed=0.1 / 40)
    batch = rebuilt(states, commanding(np.arange(0.0004, 0.05, 0.001))).batch
    np.testing.assert_allclose(batch.actions[:, 0], 1.0004 + np.arange(49) * 0.001)


def test_a_recorder_whose_clock_starts_again_keeps_each_command_with_its_state():
    def take(force):
        both = gliding(np.arange(0, 1, 0.04)) + commanding(np.arange(0.001, 1, 0.04), lambda time: force)
        return sorted(both, key=lambda message: message[1])

    batch = read(write_bag(Path("bag"), take(2) + take(3), "sqlite3"), **RIG).batch
    assert batch.actions[:, 0].tolist() == [2] * 24 + [3] * 24


def test_joints_in_separate_messages_make_one_state():
    times = np.arange(0, 1, 0.04)
    carts = [(STATES, time, joint_state(1 + time, JOINTS[:1], [0.1 * time], [0.1])) for time in times]
    poles = [(STATES, time + 0.001, joint_state(1 + time, JOINTS[1:], [0.2], [0])) for time in times]
    batch = rebuilt(carts, poles, commanding(times + 0.002)).batch
    np.testing.assert_allclose(batch.observations, [[0.1 * time, 0.1, 0.2, 0] for time in times[:-1]])


@pytest.mark.parametrize(
    ("force", "reason"),
    [(math.nan, rebuild.BAD_COMMAND), ([1, 2], rebuild.BAD_COMMAND), (11, rebuild.TOO_STRONG)],
)
def test_a_step_whose_force_is_in_doubt_is_dropped(force, reason):
    commands = commanding(np.arange(0.001, 1, 0.04), lambda time: force if 0.4 < time < 0.42 else 1)
    experience = rebuilt(gliding(np.arange(0, 1, 0.04)), commands)
    assert experience.dropped == {reason: 1}
    assert np.flatnonzero(experience.batch.first).tolist() == [0, 10]


def test_no_transition_spans_lost_states_or_a_silent_controller():
    states = [time for time in np.arange(0, 3, 0.01) if not 0.5 < time < 0.58]
    commands = [time for time in np.arange(0.001, 3, 0.04) if not 1 < time < 2]
    experience = rebuilt(gliding(states), commanding(commands))
    starts, ends = times_of(experience.batch)
    assert (ends - starts).max() < 0.05 and not ((starts > 1.15) & (starts < 1.99)).any()
    assert set(experience.dropped) == {rebuild.GAP, rebuild.SILENT}


@pytest.mark.parametrize("name", ["lab", "by hand", "odd rates"])
def test_the_falls_and_resets_of_a_real_rig_are_found(name):
    session = dataclasses.replace(SESSIONS[name], build=dataclasses.replace(SESSIONS[name].build, rate=200.0))
    messages, falls = drive(session, 20, seed=0)
    batch = read(write_bag(Path("bag"), messages, session.storage), **session.settings()).batch
    assert batch.terminal.sum() == len(falls) >= 4
    moved = (batch.next_observations - batch.observations)[:, ::2]
    coasted = (batch.next_observations + batch.observations)[:, 1::2] / 2 * 0.04
    assert np.abs(moved - coasted).max() < 0.05
    assert np.abs(batch.observations[batch.first & np.roll(batch.terminal, 1), 2]).max() < 0.05


def test_a_hand_that_holds_the_robot_against_its_motor_is_noticed():
    rng, settings = np.random.default_rng(0), resolve({"task": "cartpole", "seed": 0})
    world, messages = make_world(settings), []
    world.reset(0)
    for step in range(600):
        state, now = world.reading, step * 0.04
        if 300 <= step < 330:
            state = world.simulator.state[:] = world.simulator.state * [1, 0, 1, 0]
        force = float(np.clip(state @ [1, 2, 30, 7] + rng.uniform(-3, 3), -10, 10))
        messages += [(STATES, now, joint_state(1 + now, JOINTS, state[::2], state[1::2]))]
        messages += [(COMMANDS, now + 0.001, float_array([force]))]
        world.step(np.array([force]))
    experience = rebuilt(messages)
    held = (experience.batch.observations[:, 1] == 0) & (experience.batch.next_observations[:, 1] == 0)
    assert held.sum() <= 3 and experience.dropped[rebuild.PUSHED] <= 36


def test_unrelated_topics_are_never_decoded(monkeypatch):
    decoded, decode = [], cdr.decode
    monkeypatch.setattr(
        cdr, "decode", lambda kind, payloads: decoded.extend(payloads) or decode(kind, payloads)
    )
    others = [(topic, 0.5, b"unrelated") for topic in ("/arm/joint_states", "/gripper/commands")]
    assert len(rebuilt(gliding([0, 0.04, 0.08]), commanding([0.001, 0.041]), others).batch) == 2
    assert len(decoded) == 5


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (
            {"state_topic": "/states"},
            r"no messages on state_topic /states; it has .*/joint_states \(sensor_msgs",
        ),
        ({"command_topic": STATES}, "command_topic is /joint_states, which carries the joints' readings"),
        ({"pole": {"joint": "pole"}}, "no joint 'pole' .*its joints are cart_to_pendulum, slider_to_cart"),
        ({"control_rate": 50}, "comes at 25 Hz, which is slower than control_rate 50"),
    ],
)
def test_a_config_that_does_not_match_the_bag_is_refused_with_what_the_bag_has(given, message):
    with pytest.raises(InputError, match=message):
        rebuilt(gliding(np.arange(0, 1, 0.04)), commanding(np.arange(0.001, 1, 0.04)), **given)
