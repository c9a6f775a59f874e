"""Bags as a stranger would leave them: a poor controller on the MuJoCo stand-in, written by rosbags."""

import dataclasses
from dataclasses import dataclass
from functools import reduce

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore
from standin.robot import BUILDS, Build, Person, Robot

from nac_control.robot.pacing import Pacer
from nac_control.training.configure import resolve
from nac_control.world.tasks import make_task
from nac_control.world.worlds import make_world

TYPES = get_typestore(Stores.ROS2_HUMBLE)
JOINT_STATE, FLOAT_ARRAY = "sensor_msgs/msg/JointState", "std_msgs/msg/Float64MultiArray"
STATES, COMMANDS = "/joint_states", "/effort_controller/commands"
EPOCH_NS = 1_700_000_000 * 10**9
CART_LIMIT, POLE_LIMIT = 0.8, 0.5


def joint_state(stamp, names, positions, velocities=()):
    kinds = TYPES.types
    time = kinds["builtin_interfaces/msg/Time"](*divmod(round(stamp * 1e9), 10**9))
    numbers = [np.array(values, float) for values in (positions, velocities, ())]
    message = kinds[JOINT_STATE](kinds["std_msgs/msg/Header"](time, "base"), list(names), *numbers)
    return bytes(TYPES.serialize_cdr(message, JOINT_STATE))


def float_array(values):
    layout = TYPES.types["std_msgs/msg/MultiArrayLayout"]([], 0)
    return bytes(TYPES.serialize_cdr(TYPES.types[FLOAT_ARRAY](layout, np.array(values, float)), FLOAT_ARRAY))


def message(kind, fields):
    """Of any standard type. `fields` are by their paths, and all else is zero or empty."""
    made = _blank(Nodetype.NAME, kind)
    for path, value in fields.items():
        *parents, last = path.split(".")
        setattr(reduce(getattr, parents, made), last, value)
    return bytes(TYPES.serialize_cdr(made, kind))


def _blank(node, detail):
    if node == Nodetype.NAME:
        return TYPES.types[detail](*(_blank(*field) for _, field in TYPES.fielddefs[detail][1]))
    if node == Nodetype.BASE:
        return "" if detail[0] == "string" else 0
    return np.zeros(detail[1] if node == Nodetype.ARRAY else 0)


def write_bag(path, messages, storage="mcap", types=None, store=TYPES):
    """`messages` are (topic, seconds, payload). A topic with `state` in its name holds joint states."""
    with Writer(path, version=8, storage_plugin=StoragePlugin[storage.upper()]) as writer:
        connections = {}
        for topic, seconds, payload in messages:
            if topic not in connections:
                kind = (types or {}).get(topic, JOINT_STATE if "state" in topic else FLOAT_ARRAY)
                connections[topic] = writer.add_connection(topic, kind, typestore=store)
            writer.write(connections[topic], EPOCH_NS + round(seconds * 1e9), payload)
    return path


@dataclass(frozen=True)
class Session:
    """A robot, and how it was driven."""

    build: Build = BUILDS["lab"]
    max_force: float = 10.0
    command_rate: float = 25.0
    gain: float = 1.0  # 1 only just holds the pole's weight
    noise: float = 0.3  # of max_force
    resets: str = "jump"  # or "instant", the moment it falls; or "hand"
    storage: str = "mcap"

    def settings(self):
        joints = {"cart": (self.build.cart, CART_LIMIT), "pole": (self.build.pole, POLE_LIMIT)}
        return {
            "task": "cartpole",
            "max_force": self.max_force,
            "state_topic": STATES,
            "command_topic": COMMANDS,
            **{
                name: {"joint": joint.name, "sign": joint.sign, "offset": joint.offset, "limit": limit}
                for name, (joint, limit) in joints.items()
            },
        }


def _varied(name, **changes):
    return dataclasses.replace(BUILDS[name], **changes)


SESSIONS = {
    "lab": Session(),
    "by hand": Session(BUILDS["workshop"], 15.0, resets="hand", storage="sqlite3"),
    "fast commands": Session(
        _varied("lab", rate=500.0, velocities="measured"), command_rate=100.0, noise=0.5
    ),
    "odd rates": Session(_varied("lab", rate=100.0, pole_length=0.6), command_rate=30.0, resets="instant"),
    "slow commands": Session(_varied("workshop", rate=250.0), 15.0, command_rate=10.0, noise=0.15),
    "faint noise": Session(_varied("lab", cart_mass=1.3, command_lag=0.04), command_rate=50.0, noise=0.1),
    "gazebo": Session(BUILDS["gazebo"], 100.0, command_rate=50.0, resets="instant", storage="sqlite3"),
}


def has_fallen(robot):
    position, _, angle, _ = robot.truth
    return abs(position) > CART_LIMIT or abs(angle) > POLE_LIMIT


def drive(session, seconds, seed):
    """The bag's messages, and the time of each fall."""
    build, robot, rng = session.build, Robot(session.build, seed), np.random.default_rng([seed, 1])
    person = Person(robot) if session.resets == "hand" else None
    pause = {"instant": 0.0, "jump": 0.8, "hand": 3.0}[session.resets]
    weight = (build.cart_mass + build.pole_mass) * 9.81
    messages, falls, resume_at, due = [], [], None, 0.013

    def command(force):
        robot.command([build.cart.sign * force])
        messages.append((COMMANDS, robot.time + 1e-4, float_array([build.cart.sign * force])))

    while robot.time < seconds:
        for reading in robot.advance(0.001):
            payload = joint_state(reading.stamp, reading.names, reading.positions, reading.velocities)
            messages.append((STATES, reading.arrival, payload))
        if person:
            person.attend()
        if resume_at is None and has_fallen(robot):
            falls.append(robot.time)
            resume_at = robot.time + pause
            command(0.0)
        if resume_at is not None and robot.time >= resume_at:
            resume_at = None
            if not person:
                robot.reset()
        if robot.time >= due:
            due += 1 / session.command_rate
            _, _, angle, rate = robot.truth
            push = session.gain * weight * (1.3 * angle + 0.15 * rate)
            push += session.noise * session.max_force * rng.standard_normal()
            command(0.0 if resume_at else float(np.clip(push, -session.max_force, session.max_force)))
    return messages, falls


def try_policy(policy, session, seed, seconds=30.0):
    """How long a policy keeps a fresh robot up, seeing it as the learner node would; and its true return."""
    settings, robot = resolve(session.settings()), Robot(session.build, seed)
    pacer, task = Pacer(settings.described, 1 / settings.control_rate), make_task(settings)
    total_reward = 0.0
    while robot.time < seconds:
        for seen in robot.advance(0.002):
            if tick := pacer.add(seen.names, seen.positions, seen.velocities, seen.stamp, seen.arrival):
                if has_fallen(robot):
                    return robot.time, total_reward
                robot.command([settings.cart.sign * policy.act(tick.state)])
                total_reward += task.reward(robot.truth, None)
    return seconds, total_reward


def random_pendulum(episodes, seed):
    """The raw topics of the `pendulum` task under random forces."""
    settings = resolve({"task": "pendulum", "seed": seed})
    world, rng = make_world(settings), np.random.default_rng([seed, 2])
    names, messages, now = [settings.cart.joint, settings.pole.joint], [], 1.0

    def write_state():
        messages.append(
            ("/nac/joint_states", now, joint_state(now, names, world.reading[::2], world.reading[1::2]))
        )

    for episode in range(episodes):
        world.reset(episode)
        write_state()
        end = None
        while not end:
            force = rng.choice(world.spaces.choices)
            messages.append(("/nac/commands", now + 0.002, float_array(force)))
            _, _, end = world.step(force)
            now += 0.1
            write_state()
        now += 0.1
    return messages
