"""Finds a robot's readings and commands in a bag, and rebuilds its transitions from them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from nac_control.errors import InputError
from nac_control.robot.description import command_topics, state_topics
from nac_control.robot.fields import FLOAT_ARRAY, JOINT_STATE
from nac_control.robot.pacing import LONGEST_STEP
from nac_control.settings import Settings
from nac_control.settings.joints import Joint
from nac_control.storage.bags.contents import Topic
from nac_control.storage.bags.reader import Bag
from nac_control.storage.bags.topics import Block, blocks, choose
from nac_control.training.from_bags.commands import Commands, LogClock, read_commands
from nac_control.training.from_bags.readings import StateTopic, check_readable
from nac_control.training.from_bags.rebuild import Rebuilder
from nac_control.training.from_bags.ticks import TickPicker, Ticks
from nac_control.world.tasks import make_task

Say = Callable[[str], None]
Found = dict[Topic, list[Joint]]


class Rebuilt(NamedTuple):
    topics: list[str]
    steps: Rebuilder
    warnings: list[str]


def reporting(bag: Bag, what: str, report: Say) -> Iterator[Block]:
    report(f"reading the {what} of {bag.path}")
    for block in blocks(bag):
        report(f"reading the {what} of {bag.path}: {bag.contents.seconds:.0f} s")
        yield block


def rebuild(
    bag: Bag, heard: Mapping[Topic, list[Block]], settings: Settings, simulated: bool | None, report: Say
) -> Rebuilt:
    """`heard` has the commands of the scanned `bag`. `simulated` is None if the bag does not say."""
    try:
        return _rebuild(bag, heard, settings, bool(simulated), report)
    except InputError as error:
        alike = all(of(settings, False) == of(settings, True) for of in (state_topics, command_topics))
        if alike or simulated is not None:
            raise
        try:
            rebuilt = _rebuild(bag, heard, settings, True, report)
        except InputError:
            raise error from None
        rebuilt.warnings.append(f"read as a recording of the simulator, since it is not the rig's: {error}")
        return rebuilt


def _rebuild(
    bag: Bag, heard: Mapping[Topic, list[Block]], settings: Settings, simulated: bool, report: Say
) -> Rebuilt:
    sensors: Found = {}
    for joints in state_topics(settings, simulated).values():
        name = joints[0].topic
        setting = "state_topic" if name == settings.state_topic else f"{joints[0].name}.topic"
        topic = choose(bag, setting, name, settings, JOINT_STATE)
        check_readable(joints, topic.name, topic.type)
        sensors.setdefault(topic, []).extend(joints)
    if not sensors:
        raise InputError("no joint is read, so there are no states")
    actuators: Found = {}
    for motors in command_topics(settings, simulated).values():
        name = motors[0].command_topic
        setting = "command_topic" if name == settings.command_topic else f"{motors[0].name}.command_topic"
        if (topic := choose(bag, setting, name, settings, FLOAT_ARRAY)) in sensors:
            raise InputError(f"{setting} is {topic.name}, which carries the joints' readings")
        actuators.setdefault(topic, []).extend(motors)

    origin_ns = int(heard[next(iter(actuators))][0].times_ns[0])
    clocks = {topic.name: LogClock(origin_ns) for topic in actuators}
    commands: dict[str, Commands] = {}
    for topic, motors in actuators.items():
        commands |= read_commands(heard[topic], motors, clocks[topic.name], 1 / settings.control_rate)
    busiest = max(commands.values(), key=lambda each: len(each.times))
    states, ticks, faults = _pick_ticks(bag, sensors, settings, busiest, origin_ns, report)
    _check_pairing({topic.name: topic.clock for topic in states} | clocks)
    report(f"rebuilding the transitions of {bag.path}")
    steps = Rebuilder(ticks, [commands[motor.name] for motor in settings.driven], make_task(settings))
    skipped = [f"skipped {t.malformed:,} malformed message(s) on {t.name}" for t in states if t.malformed]
    return Rebuilt([topic.name for topic in (*sensors, *actuators)], steps, [*skipped, *faults])


def _pick_ticks(
    bag: Bag, sensors: Found, settings: Settings, commands: Commands, origin_ns: int, report: Say
) -> tuple[list[StateTopic], Ticks, list[str]]:
    wanted, earlier = {(topic.name, topic.type) for topic in sensors}, None
    for _ in range(2):  # again if velocities are wrong, so that they are passed over from the start
        states = [StateTopic(topic.name, joints, origin_ns) for topic, joints in sensors.items()]
        picker = TickPicker(settings, commands, earlier)
        ticks = picker.pick(
            states, reporting(Bag(bag.path, lambda *topic: topic in wanted), "states", report)
        )
        earlier = picker.estimator
        if not earlier.velocity_faults():
            break
    _check_states(states, ticks, settings)
    return states, ticks, list(picker.estimator.velocity_faults().values())


def _check_states(states: Sequence[StateTopic], ticks: Ticks, settings: Settings) -> None:
    for topic in states:
        topic.check()
    where = (
        states[0].name if len(states) == 1 else f"the slowest of {', '.join(each.name for each in states)}"
    )
    if len(ticks.times) < 2:
        raise InputError(f"{where} has too few finite positions, or too far apart, to tell a velocity")
    step = float(np.median(np.diff(ticks.times)))
    if step * settings.control_rate > LONGEST_STEP:
        raise InputError(
            f"{where} comes at {1 / step:.3g} Hz, which is slower than control_rate {settings.control_rate:g}"
        )


def _check_pairing(clocks: Mapping[str, LogClock]) -> None:
    if len({clock.rewinds for clock in clocks.values()}) > 1:
        counts = ", ".join(f"{clock.rewinds} time(s) on {name}" for name, clock in clocks.items())
        raise InputError(f"the log time goes back {counts}, so states and commands cannot be paired")
