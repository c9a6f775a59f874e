"""What `nac check` makes of a rig's topics and joint states. Nothing here talks to ROS."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import Literal, NamedTuple

import numpy as np

from nac_control.robot.estimation import Track
from nac_control.robot.pacing import LONGEST_STEP
from nac_control.robot.wiring import COMMAND_TYPE, Endpoint, names, sort_listeners
from nac_control.settings import Settings
from nac_control.training.pilots.starts import FALLEN, HOLD_ANGLE, HOLD_TREMOR, hanging_doubt
from nac_control.world.spaces import Array

STATE_TYPE = "sensor_msgs/msg/JointState"
RESET_TYPE = "std_srvs/srv/Trigger"

UNITS = {"cart": "m", "pole": "rad"}
COARSE = 0.005  # m or rad of noise or of encoder step, past which an estimated velocity is mostly noise


Level = Literal["ok", "warn", "fix"]


class Finding(NamedTuple):
    level: Level
    subject: str
    text: str
    figures: Mapping[str, float] = {}


class Reading(NamedTuple):
    """One JointState, with times in seconds."""

    arrival: float
    stamp: float
    positions: dict[str, float]
    velocities: dict[str, float]


@dataclass
class Survey:
    """The graph, and some seconds of states. Names are fully resolved."""

    state_topic: str
    command_topic: str
    reset_service: str
    publishers: dict[str, list[Endpoint]] = field(default_factory=dict)
    subscribers: dict[str, list[Endpoint]] = field(default_factory=dict)
    services: dict[str, str] = field(default_factory=dict)
    commanded_joints: list[str] = field(default_factory=list)
    """The `joints` parameter of the node that takes the commands, if it has one."""
    readings: list[Reading] = field(default_factory=list)


class Trace(NamedTuple):
    """One joint's readings as the driver counts them, with an angle's wraps undone."""

    arrivals: Array
    stamps: Array
    positions: Array
    velocities: Array


def trace(readings: list[Reading], settings: Settings, part: str) -> Trace:
    name = getattr(settings, part).joint
    rows = [
        (each.arrival, each.stamp, each.positions[name], each.velocities.get(name, math.nan))
        for each in readings
        if name in each.positions
    ]
    arrivals, stamps, positions, velocities = np.array(rows).reshape(-1, 4).T
    return Trace(arrivals, stamps, np.unwrap(positions) if part == "pole" else positions, velocities)


def as_seen(position: float, settings: Settings, part: str) -> float:
    """A driver's reading in the task's frame."""
    joint = getattr(settings, part)
    seen = float(joint.sign * (position - joint.offset))
    return math.remainder(seen, math.tau) if part == "pole" else seen


def topics_of(endpoints: dict[str, list[Endpoint]], kind: str) -> list[str]:
    return sorted(topic for topic, ends in endpoints.items() if any(end.type == kind for end in ends))


def assess(survey: Survey, settings: Settings, offset_stated: bool = True) -> list[Finding]:
    findings = [_state_topic(survey)]
    traces = {part: trace(survey.readings, settings, part) for part in UNITS if getattr(settings, part).joint}
    if survey.readings:
        for part, readings in traces.items():
            findings += _joint(part, readings, survey, settings)
        findings += _upright_at_rest(traces["pole"], settings, offset_stated)
    heard = [readings for readings in traces.values() if len(readings.arrivals)]
    if heard:
        findings += _timing(min(heard, key=lambda readings: len(readings.arrivals)), settings)
    if settings.use_sim_time and not survey.publishers.get("/clock"):
        findings.append(Finding("fix", "clock", "use_sim_time is true, but nothing publishes /clock"))
    return [*findings, *_command_topic(survey, settings), _reset(survey)]


def _others(setting: str, choices: list[str]) -> str:
    otherwise = "is the driver running, in this ROS_DOMAIN_ID?"
    return f"set {setting} to {' or '.join(choices)}" if choices else otherwise


def _qos(end: Endpoint) -> str:
    return f"{end.node} ({'reliable' if end.reliable else 'best-effort'}{', latched' * end.latched})"


def _state_topic(survey: Survey) -> Finding:
    topic, ends = survey.state_topic, survey.publishers.get(survey.state_topic, [])
    hint = _others("state_topic", topics_of(survey.publishers, STATE_TYPE))
    if not ends:
        return Finding("fix", "states", f"nothing publishes {topic}; {hint}")
    if all(end.type != STATE_TYPE for end in ends):
        return Finding("fix", "states", f"{topic} carries {ends[0].type}, not {STATE_TYPE}; {hint}")
    sources = f"{topic} from {', '.join(map(_qos, ends))}"
    if not survey.readings:
        return Finding("fix", "states", f"{sources} is silent; is the broadcaster active?")
    return Finding("ok", "states", f"{sources}: {', '.join(_joint_names(survey))}")


def _joint_names(survey: Survey) -> list[str]:
    return sorted({name for reading in survey.readings for name in reading.positions})


def _joint(part: str, readings: Trace, survey: Survey, settings: Settings) -> Iterator[Finding]:
    joint, unit, positions = getattr(settings, part), UNITS[part], readings.positions
    if not len(positions):
        hint = _others(f"{part}.joint", _joint_names(survey))
        yield Finding("fix", part, f"no joint is named {joint.joint!r}; {hint}")
        return
    if not np.isfinite(positions).all():
        yield Finding("fix", part, f"the position of {joint.joint} is absent or not finite")
        return
    seen = as_seen(positions[-1], settings, part)
    yield Finding("ok", part, f"{joint.joint} is at {seen:+.3f} {unit} as the task sees it", {"at": seen})
    if part == "cart" and abs(seen) > joint.limit:
        advice = f"centre it, or if it is centred set cart.offset to {positions[-1]:.4f}"
        yield Finding("warn", part, f"it is past its limit of {joint.limit:g} {unit}: {advice}")
    if len(positions) >= 3:
        yield _noise(part, readings)
    track = Track(joint, part == "pole", 1 / settings.control_rate, check_velocities=True)
    times = readings.stamps if readings.stamps.all() else readings.arrivals
    for reading in zip(times.tolist(), positions.tolist(), readings.velocities.tolist(), strict=True):
        track.add(*reading)
    if track.velocity_fault:
        advice = "the nodes will use its positions; have the driver send the right velocity, or none"
        yield Finding("fix", part, f"{joint.joint}: {track.velocity_fault}; {advice}")


def _upright_at_rest(pole: Trace, settings: Settings, offset_stated: bool) -> Iterator[Finding]:
    """The check is run with the pole hanging."""
    positions = pole.positions
    if not len(positions) or abs(settings.start_angle) >= FALLEN or not np.ptp(positions) < HOLD_TREMOR:
        return
    if abs(as_seen(positions[-1], settings, "pole")) < HOLD_ANGLE:
        level: Level = "warn" if settings.reset_service or offset_stated else "fix"  # the run would wait
        yield Finding(level, "pole", hanging_doubt(settings.pole.offset, offset_stated))


def _noise(part: str, readings: Trace) -> Finding:
    positions, unit = readings.positions, UNITS[part]
    # Second differences cancel steady motion, and their median ignores lost messages.
    noise = 1.4826 * float(np.median(np.abs(np.diff(positions, 2)))) / math.sqrt(6)
    steps = np.diff(np.unique(positions.round(9)))
    text = f"noise σ {noise:.2g} {unit}, "
    text += f"smallest step {steps.min():.2g} {unit}" if len(steps) else "no motion"
    if np.isfinite(readings.velocities).all():
        return Finding("ok", part, f"{text}; the driver gives velocities", {"noise": noise})
    text += "; velocities will be estimated from positions"
    if noise > COARSE or (len(steps) > 20 and steps.min() > COARSE):
        return Finding("warn", part, f"{text}, and will be rough (check again at rest)", {"noise": noise})
    return Finding("ok", part, text, {"noise": noise})


def _timing(readings: Trace, settings: Settings) -> Iterator[Finding]:
    waits, period = np.diff(readings.arrivals), 1 / settings.control_rate
    if not waits.any():
        yield Finding("fix", "rate", "only one state arrived")
        return
    stamped = bool(readings.stamps.all())
    intervals = np.diff(readings.stamps) if stamped else waits
    if stamped and not (intervals > 0).any():
        yield Finding("fix", "stamps", "they never advance; stamp each state, or leave the stamps at zero")
        return
    if not stamped:
        yield Finding("warn", "stamps", "they are zero, so jitter in arrival blurs the velocities")
    elif (intervals < -period).any():
        yield Finding("warn", "stamps", "they went back, which interrupts learning; do two drivers publish?")
    yield _rate(intervals[intervals > 0], float(waits.max()), settings)


def _rate(intervals: Array, silence: float, settings: Settings) -> Finding:
    usual, period = float(np.median(intervals)), 1 / settings.control_rate
    if np.median(np.abs(intervals - usual)) < 0.1 * usual:
        lost = 1 - len(intervals) / float(np.maximum(np.round(intervals / usual), 1).sum())
        losses = f"{lost:.1%} lost"
    else:  # a long interval is then no sign of a lost message
        usual, lost, losses = float(intervals.mean()), math.nan, "uneven"
    figures = {"hz": 1 / usual, "lost": lost, "longest_silence_ms": 1000 * silence}
    text = f"{1 / usual:.4g} Hz, {losses}, longest silence {1000 * silence:.0f} ms"
    # A step is a whole number of the driver's intervals, and at times the next larger one.
    if usual > 1.05 * period or math.ceil(period / usual - 0.1) * usual > LONGEST_STEP * period:
        advice = f"publish at twice control_rate or more, or set control_rate to {1 / usual:.3g}"
        return Finding("fix", "rate", f"{text}: too slow for {settings.control_rate:g} Hz; {advice}", figures)
    if silence > settings.watchdog_timeout:
        return Finding("warn", "rate", f"{text}: the guard zeroes the force in a silence that long", figures)
    return Finding("ok", "rate", text, figures)


def _command_topic(survey: Survey, settings: Settings) -> Iterator[Finding]:
    topic, ends = survey.command_topic, survey.subscribers.get(survey.command_topic, [])
    hint = _others("command_topic", topics_of(survey.subscribers, COMMAND_TYPE))
    takers = [end for end in ends if end.type == COMMAND_TYPE]
    if not ends:
        yield Finding("fix", "commands", f"nothing subscribes to {topic}; {hint}")
    elif not takers:
        yield Finding("fix", "commands", f"{topic} takes {ends[0].type}, not {COMMAND_TYPE}; {hint}")
    elif all(end.latched for end in takers):
        text = f"{_qos(takers[0])} is transient-local, so it would hear nothing; make it volatile"
        yield Finding("fix", "commands", text)
    else:
        yield _driver(survey, settings)
    if survey.commanded_joints not in ([], [settings.cart.joint]):
        joints = ", ".join(survey.commanded_joints)
        yield Finding("fix", "commands", f"the controller drives {joints}; it must drive cart.joint alone")
    if rivals := [end.node for end in survey.publishers.get(topic, [])]:
        yield Finding("fix", "commands", f"{', '.join(rivals)} also publishes there, which prevents arming")


def _driver(survey: Survey, settings: Settings) -> Finding:
    topic, sources = survey.command_topic, survey.publishers.get(survey.state_topic, [])
    drivers, *others = sort_listeners(topic, survey.subscribers[topic], sources, settings.driver_node)
    if drivers:
        return Finding("ok", "commands", f"{topic} to {', '.join(map(_qos, drivers))}")
    text = f"only {names(chain(*others))} listens to {topic}, and shows no sign of a motor"
    return Finding("fix", "commands", f"{text}; start the driver, or if that is it, name it in driver_node")


def _reset(survey: Survey) -> Finding:
    service = survey.reset_service
    if not service:
        return Finding("ok", "reset", "by hand: each episode starts once the start region is held")
    if survey.services.get(service) == RESET_TYPE:
        return Finding("ok", "reset", service)
    choices = [*sorted(name for name, kind in survey.services.items() if kind == RESET_TYPE), '"" (by hand)']
    hint = _others("reset_service", choices)
    return Finding("fix", "reset", f"there is no {RESET_TYPE} at {service}; {hint}")
