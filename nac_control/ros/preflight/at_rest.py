"""What `nac check` makes of a robot by listening alone. Each cause is named once."""

import math
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

import numpy as np

from nac_control.errors import InputError
from nac_control.robot.estimation import Track
from nac_control.ros.controllers import Controller, mismatch
from nac_control.ros.preflight import topics
from nac_control.ros.preflight.findings import Finding, Level, set_to
from nac_control.ros.preflight.survey import Survey, Trace, trace
from nac_control.ros.preflight.timing import assess_timing
from nac_control.ros.preflight.units import unit_doubt
from nac_control.ros.preflight.urdf import Urdf, best_urdf
from nac_control.settings import Settings
from nac_control.settings.joints import Joint
from nac_control.training.pilots.starts import FALLEN, HOLD_ANGLE, HOLD_TREMOR, hanging_doubt, poles

COARSE = 0.005  # m or rad of noise or of encoder step, past which an estimated velocity is mostly noise
HANGING = 0.2  # rad from straight down, within which friction may hold a link


def assess(survey: Survey, settings: Settings, stated: Collection[str] = ()) -> list[Finding]:
    """`stated` are the settings that the user gave."""
    if absent := topics.absent_driver(survey, settings):
        return [absent]
    urdf: Urdf = {}
    with suppress(InputError):  # the nodes do not need one
        urdf = best_urdf(survey.descriptions, [joint.joint for joint in settings.described])[1]
    findings = [topics.state_topic(topic, survey, settings) for topic in survey.state_topics]
    heard = {
        topic: [trace(survey.readings, joint) for joint in joints]
        for topic, joints in survey.state_topics.items()
        if survey.heard_on(topic)
    }
    sound = []
    for topic, traces in heard.items():
        for each in traces:
            fault = _unreadable(each, topic, survey) or _wrong_type(each.joint, urdf) or unit_doubt(each)
            findings += [fault] if fault else []
            if not fault or fault.level != "fix":
                findings += _joint(each, settings)
                sound.append(each)
    if len(sound) == sum(map(len, survey.state_topics.values())):
        findings += _upright_at_rest(sound, settings, stated)
    for topic, traces in heard.items():
        if named := [each for each in traces if len(each.arrivals)]:
            timing = assess_timing(min(named, key=lambda each: len(each.arrivals)), settings)
            prefix = f"{topic}: " * (len(survey.state_topics) > 1)
            findings += [finding._replace(text=prefix + finding.text) for finding in timing]
    if settings.use_sim_time and not survey.publishers.get("/clock"):
        findings.append(Finding("fix", "clock", "use_sim_time is true, but nothing publishes /clock"))
    unnamed = {each.joint.name for traces in heard.values() for each in traces if not len(each.arrivals)}
    for topic, motors in survey.command_topics.items():
        taken, *rivals = topics.command_topic(topic, survey, settings)
        findings.append(taken)
        if taken.level == "ok" and not any(motor.name in unnamed for motor in motors):
            fault = _wrong_motors(topic, survey) or topics.interface(topic, survey, urdf, stated)
            findings += [fault] if fault else []
        findings += rivals
    return [*findings, topics.reset_service(survey)]


def hangs_down(joint: Joint, position: float) -> bool:
    return joint.wraps and math.pi - abs(position) < HANGING


def _unreadable(heard: Trace, topic: str, survey: Survey) -> Finding | None:
    joint = heard.joint
    if not len(heard.readings):
        used = {other.joint for joints in survey.state_topics.values() for other in joints}
        names = survey.joint_names(topic)
        driven = {name for controller in survey.controllers.values() for name in controller.joints} - used
        choices = [name for name in names if joint.driven and name in driven] or names
        hint = set_to(f"{joint.name}.joint", choices) if choices else f"{topic} names no joint at all"
        text = f"no joint is named {joint.joint!r}; {hint}"
    elif joint.field.startswith("orientation.") and survey.lacks_orientation(topic):
        advice = "have a filter such as imu_filter_madgwick estimate it, and read that filter's topic"
        text = f"the Imu on {topic} gives no orientation; {advice}"
    elif not np.isfinite(heard.readings).all():
        place = f"`{joint.field}` of {topic}" if joint.field else f"the position of {joint.joint}"
        text = f"{place} is absent or not finite"
    else:
        return None
    return Finding("fix", joint.name, text)


def _wrong_type(joint: Joint, urdf: Urdf) -> Finding | None:
    """With a `scale`, a pulley or a wheel may stand for the distance that it rolls."""
    kind = urdf[joint.joint].type if joint.joint in urdf and not joint.field else ""
    if kind in ("", joint.type) or (joint.slides and joint.scale != 1):
        return None
    advice = f"set {joint.name}.type to {kind}" + f", or {joint.name}.scale to its radius" * joint.slides
    return Finding("fix", joint.name, f"by the URDF {joint.joint} is {kind}, not {joint.type}; {advice}")


def _wrong_motors(topic: str, survey: Survey) -> Finding | None:
    motors, controller = survey.command_topics[topic], survey.controllers.get(topic, Controller())
    problems = (mismatch(motors, end.type, *controller) for end in survey.subscribers[topic])
    return next((Finding("fix", "commands", problem) for problem in problems if problem), None)


def _joint(heard: Trace, settings: Settings) -> Iterator[Finding]:
    joint, seen = heard.joint, heard.position
    name, unit = joint.name, joint.unit
    label = name if joint.field else joint.joint
    yield Finding("ok", name, f"{label} is at {seen:+.3f} {unit} as the task sees it", {"at": seen})
    if abs(seen) > joint.limit and (joint.slides or joint.driven) and not hangs_down(joint, seen):
        advice = f"centre it, or if it is centred set {name}.offset to {heard.readings[-1]:.4f}"
        yield Finding("warn", name, f"it is past its limit of {joint.limit:g} {unit}: {advice}")
    if len(heard.readings) >= 3:
        yield _noise(heard)
    track = Track(joint, 1 / settings.control_rate, check_velocities=True)
    for row in np.column_stack([heard.times, heard.readings, heard.velocities]).tolist():
        track.add(*row)
    if track.velocity_fault:
        advice = "the nodes will use its positions; have the driver send the right velocity, or none"
        yield Finding("fix", name, f"{joint.joint}: {track.velocity_fault}; {advice}")


def _noise(heard: Trace) -> Finding:
    positions, name, unit = heard.positions, heard.joint.name, heard.joint.unit
    noise, steps = heard.noise, np.diff(np.unique(positions.round(9)))
    text = f"noise σ {noise:.2g} {unit}, "
    text += f"smallest step {steps.min():.2g} {unit}" if len(steps) else "no motion"
    if np.isfinite(heard.velocities).all():
        return Finding("ok", name, f"{text}; the driver gives velocities", {"noise": noise})
    text += "; velocities will be estimated from positions"
    if noise > COARSE or (len(steps) > 20 and steps.min() > COARSE):
        return Finding("warn", name, f"{text}, and will be rough (check again at rest)", {"noise": noise})
    return Finding("ok", name, text, {"noise": noise})


def _upright_at_rest(traces: Sequence[Trace], settings: Settings, stated: Collection[str]) -> list[Finding]:
    """The check is run with the pole hanging. A link that hangs from another is in line with it."""
    swinging = [
        each for each in traces if each.joint.name in [pole.name for pole in poles(settings).values()]
    ]
    if not swinging or swinging[0].joint.by_gravity or abs(settings.start_angle) >= FALLEN:
        return []
    if any(hangs_down(each.joint, each.position) for each in traces) or not all(
        np.ptp(each.positions) < HOLD_TREMOR and abs(each.position) < HOLD_ANGLE for each in swinging
    ):
        return []
    pole = swinging[0].joint
    offset_stated = f"{pole.name}.offset" in stated
    level: Level = "warn" if settings.reset_service or offset_stated else "fix"  # the run would wait
    return [Finding(level, pole.name, hanging_doubt(pole, offset_stated))]
