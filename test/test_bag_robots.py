"""Bags of any described robot: any joints, motors, topics and message types."""

import json
import math
import sqlite3
import sys
from pathlib import Path

import numpy as np
import pytest
from recordings import FLOAT_ARRAY, JOINT_STATE, TYPES, float_array, joint_state, message, write_bag
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from shared_data import shared_folder

import nac_control
from nac_control.errors import InputError
from nac_control.robot.holds import RELEASE
from nac_control.storage.bags import cdr
from nac_control.storage.bags.origin import read_origin
from nac_control.storage.bags.reader import Bag
from nac_control.training.configure import resolve
from nac_control.training.from_bags import rebuild
from nac_control.training.from_bags.experience import read_experience
from nac_control.world.worlds import world_spaces

IMU, ODOMETRY, TWIST = "sensor_msgs/msg/Imu", "nav_msgs/msg/Odometry", "geometry_msgs/msg/Twist"
FLOAT = "std_msgs/msg/Float64"
PERIOD = 0.02
TICKS = np.arange(0, 1, PERIOD)
ARM = {"joints": ["shoulder", "elbow"], "motors": ["shoulder", "elbow"]}
MOUNTED = {"sign": -1, "scale": 0.5, "offset": 0.2}
SIMULATED = {
    "furuta": {},
    "two_motor_arm": {"motors": ["elbow", "shoulder"], "elbow.max_force": 2},
    "stepper_cartpole": {"cart.sign": -1},
    "servo_arm": {"elbow": MOUNTED},
    "balancer": {},
    "reaction_wheel": {},
}


def read(path, **given):
    settings = resolve(given)
    return read_experience(Path(path), settings, world_spaces(settings), lambda note: None)


def rebuilt(messages, types, given, storage="mcap", store=TYPES):
    return read(
        write_bag(Path("bag"), sorted(messages, key=lambda each: each[1]), storage, types, store), **given
    )


def assert_same(batch, expected):
    for name in ("observations", "actions", "rewards", "next_observations", "terminal", "first"):
        np.testing.assert_allclose(getattr(batch, name), getattr(expected, name), atol=1e-7, err_msg=name)


@pytest.mark.parametrize("robot", SIMULATED)
def test_a_simulated_robots_raw_topics_rebuild_what_it_recorded(robot):
    given = {"config": robot, **SIMULATED[robot]}
    run = nac_control.train(
        **given, episodes=3, episode_steps=40, rehearsal=False, seed=0, record=True, out="run"
    )
    recorded, again = read("run/bag", **given), read("run/bag", **given, rebuild=True)
    assert recorded.source == "recorded transitions" and len(recorded.batch) == run.steps
    assert again.source.startswith("rebuilt") and again.dropped == {rebuild.RESET: 2} and not again.warnings
    assert_same(again.batch, recorded.batch)


def test_a_recording_describes_its_robot_well_enough_to_be_fitted_with_no_config():
    given = {"config": "servo_arm", "elbow": MOUNTED, "shoulder.goal": 0.2, "state_topic": "/arm/angles"}
    run = nac_control.train(**given, steps=100, rehearsal=False, seed=0, record=True, out="run")
    fit = nac_control.fit("run", seed=0, rehearsal=False)
    assert fit.settings.described == run.settings.described
    assert fit.bags[0].source == "recorded transitions"
    narrower = nac_control.fit("run", seed=0, rehearsal=False, elbow={"limit": 1.3})
    assert "elbow.limit 1.4, not 1.3" in narrower.warnings[0]
    assert narrower.bags[0].source == "rebuilt from /arm/angles and /nac/commands"


def test_a_bag_sets_nothing_but_the_task_and_the_robot():
    origin = {"task": "balance", "control_rate": 50, "max_force": 1}
    assert (
        read_origin(json.dumps(origin | {"out": "x", "plant.model": "x", "algorithm": "a:B"})).values
        == origin
    )
    for damaged in (
        "[]",
        "{",
        "7",
        json.dumps(origin | {"motors": ["other"]}),
        json.dumps(origin | {"a.sign": 3}),
    ):
        assert read_origin(damaged) is None


def test_a_released_bag_still_gives_its_own_transitions():
    folder = shared_folder("NAC_RELEASED") / "e906b77/knac-cartpole/bag"
    recorded, again = (read(folder, task="cartpole", rebuild=rebuilds) for rebuilds in (False, True))
    assert (recorded.source, recorded.warnings) == ("recorded transitions", [])
    kept = (recorded.batch.observations[:, None] == again.batch.observations).all(axis=2).any(axis=1)
    np.testing.assert_array_equal(recorded.batch.actions[kept], again.batch.actions)
    assert kept.mean() > 0.95


def balancer_messages():
    """An Imu at 200 Hz on a clock of its own, odometry at 50 Hz, and an acceleration of (1 + t) / 2."""
    messages, speed = [], 0.0
    for time in np.arange(0, 1, 0.005):
        half = 0.1 * time / 2
        fields = {"header.stamp.sec": 7, "header.stamp.nanosec": round(time * 1e9)}
        turn = {"orientation.y": math.sin(half), "orientation.w": math.cos(half)}
        messages.append(("/imu", time, message(IMU, fields | turn)))
    for time in TICKS:
        speed += (1 + time) * PERIOD / 2
        messages.append(("/odom", time + 0.001, message(ODOMETRY, {"pose.pose.position.x": 0.3 * time})))
        messages.append(("/cmd_vel", time + 0.002, message(TWIST, {"linear.x": speed})))
    return messages, {"/imu": IMU, "/odom": ODOMETRY, "/cmd_vel": TWIST}


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_an_imu_odometry_and_a_twist_make_transitions(storage):
    experience = rebuilt(*balancer_messages(), {"config": "balancer"}, storage)
    position, velocity, tilt, rate = experience.batch.observations.T
    assert len(position) >= 47 and experience.source == "rebuilt from /odom, /imu and /cmd_vel"
    np.testing.assert_allclose([velocity / 3, rate], 0.1, atol=1e-5)
    np.testing.assert_allclose(tilt, position / 3, atol=1e-9)
    np.testing.assert_allclose(experience.batch.actions[:, 0], (1 + position / 0.3) / 2, atol=1e-6)


def test_topics_that_were_written_one_after_the_other_are_merged(monkeypatch):
    messages, types = balancer_messages()
    expected = rebuilt(messages, types, {"config": "balancer"}).batch
    apart = write_bag(Path("apart"), sorted(messages, key=lambda each: each[0]), "sqlite3", types)
    monkeypatch.setattr("nac_control.storage.bags.topics.BLOCK", 64)
    assert_same(read(apart, config="balancer").batch, expected)


def without_definitions(bag):
    """As Humble writes it."""
    with sqlite3.connect(next(bag.glob("*.db3"))) as database:
        database.execute("DROP TABLE message_definitions")
    return bag


def test_standard_types_need_no_definitions():
    expected = rebuilt(*balancer_messages(), {"config": "balancer"}, "sqlite3").batch
    assert_same(read(without_definitions(Path("bag")), config="balancer").batch, expected)


def test_a_labs_own_type_is_read_by_the_bags_definition():
    store, kind = get_typestore(Stores.EMPTY), "lab/msg/Encoders"
    store.register(get_types_from_msg("int32[2] counts", kind) | get_types_from_msg("float64 data", FLOAT))
    messages = []
    for step, time in enumerate(TICKS):
        counts = store.types[kind](np.array([step, 100 - 2 * step], np.int32))
        messages.append(
            ("/encoders", time, b"damaged" if step == 49 else bytes(store.serialize_cdr(counts, kind)))
        )
        messages += [(f"/pwm{n}", time + 0.001 * n, message(FLOAT, {"data": n + time})) for n in (1, 2)]
    given = ARM | {
        "state_topic": "/encoders",
        "shoulder": {"field": "counts[0]", "scale": 0.001, "command_topic": "/pwm1"},
        "elbow": {"field": "counts[1]", "scale": 0.001, "offset": 100, "sign": -1, "command_topic": "/pwm2"},
    }
    experience = rebuilt(
        messages, {"/encoders": kind, "/pwm1": FLOAT, "/pwm2": FLOAT}, given, "sqlite3", store
    )
    steps = np.arange(1, 48)
    np.testing.assert_allclose(experience.batch.observations[:, ::2], np.outer(steps, [0.001, 0.002]))
    np.testing.assert_allclose(
        experience.batch.actions, np.outer(steps * PERIOD, [1, -1]) + np.array([1, -2])
    )
    assert experience.warnings == ["skipped 1 malformed message(s) on /encoders"]
    with pytest.raises(InputError, match="does not define lab/msg/Encoders"):
        read(without_definitions(Path("bag")), **given)


def arm_states(names=("shoulder", "elbow")):
    return [
        ("/joint_states", time, joint_state(1 + time, names, [0.1 * time] * len(names))) for time in TICKS
    ]


def test_a_joint_state_of_commands_is_read_by_name():
    def command(time):
        efforts = {"name": ["other", "elbow", "shoulder"], "effort": np.array([9, 2 + time, 1.0])}
        return "/commands", time + 0.001, message(JOINT_STATE, efforts)

    batch = rebuilt([*arm_states(), *map(command, TICKS)], {"/commands": JOINT_STATE}, ARM).batch
    np.testing.assert_allclose(batch.actions, np.column_stack([np.ones(48), 2 + TICKS[1:-1]]))


def test_thirty_two_motors():
    names = [f"joint{number}" for number in range(32)]
    commands = [("/commands", time + 0.001, float_array(np.arange(32) / 4 + time)) for time in TICKS]
    batch = rebuilt([*arm_states(names[::-1]), *commands], {}, {"joints": names, "motors": names}).batch
    np.testing.assert_allclose(batch.actions, np.arange(32) / 4 + TICKS[1:-1, None])
    assert batch.observations.shape == (48, 64)


def test_a_wheel_that_nothing_reads_moves_as_it_is_told_and_a_jump_in_its_speed_is_dropped():
    speeds = 0.01 * np.arange(50) + 0.5 * (np.arange(50) >= 20)
    commands = [
        ("/commands", t + 0.001, float_array([-speed])) for t, speed in zip(TICKS, speeds, strict=True)
    ]
    wheel = {"joint": "", "sign": -1, "max_velocity": 2}
    given = {"joints": ["wheel", "tilt"], "command_interface": "velocity", "wheel": wheel}
    experience = rebuilt([*arm_states(["tilt"]), *commands], {}, given)
    assert experience.dropped == {rebuild.TOO_FAST: 1}
    np.testing.assert_allclose(experience.batch.actions, 0.5)
    np.testing.assert_allclose(experience.batch.observations[:, 0], np.delete(speeds, 19)[:47])


def setpoints(rate, jitter=0.0):
    """Of a shoulder that accelerates at 0.5 rad/s²."""
    times = np.arange(0.001, 1, 1 / rate)
    late = np.random.default_rng(0).uniform(0, jitter, len(times))
    return [
        ("/commands", t + delay, float_array([0.25 * t * t])) for t, delay in zip(times, late, strict=True)
    ]


SERVO = {"joints": ["shoulder", "elbow"], "command_interface": "position", "shoulder.max_velocity": 1}


@pytest.mark.parametrize(("rate", "jitter"), [(50, 0), (50, 0.019), (30, 0), (200, 0.004)])
def test_setpoints_at_any_rate_give_their_acceleration(rate, jitter):
    experience = rebuilt([*arm_states(), *setpoints(rate, jitter)], {}, SERVO)
    actions = experience.batch.actions[3:]
    assert len(actions) >= 43 and actions.mean() == pytest.approx(0.5, rel=0.05)
    assert actions.min() >= 0 and actions.max() < 1.01


def test_setpoints_that_are_too_far_apart_are_refused():
    with pytest.raises(InputError, match=r"setpoints of shoulder come at .* Hz, which is too slow"):
        rebuilt([*arm_states(), *setpoints(5)], {}, SERVO)


def test_in_lockstep_a_slow_answer_still_counts_from_its_state():
    stop = ("/commands", -0.1, cdr.encode_float_array([0, 0], ((RELEASE, 1),)))
    commands = [("/commands", time + 0.015, float_array([time, 1])) for time in TICKS]
    batch = rebuilt([stop, *arm_states(), *commands], {}, ARM).batch
    np.testing.assert_allclose(batch.actions[:-1, 0], TICKS[1:-2])


def test_the_simulators_topics_serve_for_a_rig_that_has_others():
    given = {"config": "balancer"}
    nac_control.train(**given, steps=30, rehearsal=False, seed=0, record=True, out="run")
    raw = Bag(Path("run/bag"), lambda name, kind: "transitions" not in name).messages()
    experience = rebuilt([(topic.name, time % 10**14 / 1e9, data) for topic, time, data in raw], {}, given)
    assert len(experience.batch) == 30
    assert "a recording of the simulator" in experience.warnings[0] and "/odom" in experience.warnings[0]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (
            {"tilt.field": "orientation.pich"},
            "`orientation` of sensor_msgs/msg/Imu has x, y, z, w, roll, pitch",
        ),
        ({"tilt.field": "pitch"}, "tilt.field is pitch, but sensor_msgs/msg/Imu has header, orientation,"),
        ({"tilt.field": "header.frame_id"}, "`header.frame_id` of sensor_msgs/msg/Imu is no number"),
        ({"tilt.field": "orientation_covariance"}, r"is an array, as in orientation_covariance\[0\]"),
        ({"tilt.field": "orientation_covariance[9]"}, r"/imu has no finite number in .*tilt.field"),
        ({"tilt.field": ""}, "/imu carries sensor_msgs/msg/Imu, not .*JointState, so set tilt.field"),
        ({"tilt.topic": "/gyro"}, r"no messages on tilt.topic /gyro; it has .*/imu \(sensor_msgs/msg/Imu"),
        ({"base.command_field": ""}, "/cmd_vel takes geometry_msgs/msg/Twist, so set base.command_field"),
        ({"base.command_field": "linear"}, "base.command_field is linear, but `linear` of .* has x, y, z"),
    ],
)
def test_a_wrong_field_topic_or_type_is_named(given, cause):
    with pytest.raises(InputError, match=cause):
        rebuilt(*balancer_messages(), {"config": "balancer", **given})


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({}, "expected 2 values in each message of /commands, for shoulder, elbow; found 3"),
        ({"elbow.command_field": "data[3]"}, r"no finite command for elbow in `data\[3\]`"),
        ({"elbow.command_field": "linear.x"}, rf"but {FLOAT_ARRAY} has data\[0\]"),
        ({"elbow": {"command_field": "data[2]", "joint": "knee"}}, r"no joint 'knee' \(elbow.joint\)"),
    ],
)
def test_a_wrong_joint_or_number_of_motors_is_named(given, cause):
    commands = [("/commands", time + 0.001, float_array([1, 2, 3])) for time in TICKS]
    with pytest.raises(InputError, match=cause):
        rebuilt([*arm_states(), *commands], {}, ARM | given)


def test_without_rosbags_other_types_say_what_to_install(monkeypatch):
    messages, types = balancer_messages()
    bag = write_bag(Path("bag"), messages, types=types)
    monkeypatch.setitem(sys.modules, "rosbags", None)
    with pytest.raises(InputError, match=r"/cmd_vel carries .*pip install rosbags"):
        read(bag, config="balancer")
