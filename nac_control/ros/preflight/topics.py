"""What `nac check` makes of a robot's topics and its reset service."""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain

from nac_control.robot.fields import FLOAT_ARRAY, JOINT_STATE
from nac_control.robot.wiring import Endpoint, names, sort_listeners
from nac_control.ros.preflight.findings import NO_DRIVER, Finding, set_to
from nac_control.ros.preflight.names import IMU, NUMBER, ODOMETRY, TWISTS, interface_of
from nac_control.ros.preflight.survey import RESET_TYPE, Survey, topics_of
from nac_control.ros.preflight.urdf import Urdf
from nac_control.settings import Settings
from nac_control.settings.joints import Joint


def absent_driver(survey: Survey, settings: Settings) -> Finding | None:
    """With nothing there, each topic would have the same cause."""
    findings = [
        *(state_topic(topic, survey, settings) for topic in survey.state_topics),
        *(_takers(topic, survey, settings) for topic in survey.command_topics),
    ]
    if not all(finding.text.endswith(NO_DRIVER) for finding in findings):
        return None
    states, commands = " or ".join(survey.state_topics), " or ".join(survey.command_topics)
    text = f"nothing publishes {states}, and nothing subscribes to {commands}; {NO_DRIVER}"
    return Finding("fix", "states", text)


def state_topic(topic: str, survey: Survey, settings: Settings) -> Finding:
    joints, ends = survey.state_topics[topic], survey.publishers.get(topic, [])
    kinds = [JOINT_STATE] if not all(joint.field for joint in joints) else _kinds_with(joints[0].field)
    others = [other for other in topics_of(survey.publishers, *kinds) if other not in survey.state_topics]
    hint = set_to(
        f"{joints[0].name}.topic" if settings.group(joints[0].name).topic else "state_topic", others
    )
    if not ends:
        return Finding("fix", "states", f"nothing publishes {topic}; {hint}")
    if misfit := _misfit(topic, ends, survey):
        return Finding("fix", "states", misfit + f"; or {hint}" * bool(others))
    sources = f"{topic} from {', '.join(map(_qos, ends))}"
    if not survey.heard_on(topic):
        source = "broadcaster" if kinds == [JOINT_STATE] else "sensor"
        return Finding("fix", "states", f"{sources} is silent; is the {source} active?")
    fields = {joint.joint: f"{joint.name} in `{joint.field}`" for joint in joints if joint.field}
    listed = ", ".join(fields.get(name, name) for name in survey.joint_names(topic))
    return Finding("ok", "states", f"{sources}: {listed}")


def command_topic(topic: str, survey: Survey, settings: Settings) -> Iterator[Finding]:
    yield _takers(topic, survey, settings)
    if rivals := names(survey.publishers.get(topic, [])):
        place = "there" if len(survey.command_topics) == 1 else f"on {topic}"
        yield Finding("fix", "commands", f"{rivals} also publishes {place}, which prevents arming")


def interface(topic: str, survey: Survey, urdf: Urdf, stated: Collection[str]) -> Finding | None:
    """The stop of an effort, a zero, would be a lunge to a servo."""
    kind = next((end.type for end in survey.subscribers.get(topic, [])), "")
    for motor in survey.command_topics[topic] if kind else ():
        ours, own = motor.command_interface, f"{motor.name}.command_interface"
        known = urdf[motor.joint].interfaces if motor.joint in urdf else ()
        suggested = interface_of(motor.command_field) or interface_of(topic, kind)
        setting, text = own if own in stated else "command_interface", f"{motor.name} is commanded by {ours}"
        if known and ours not in known and kind not in TWISTS:
            text += f", but by the URDF it takes only {' or '.join(known)}; {set_to(setting, known)}"
            return Finding("fix", "commands", text)
        if suggested not in ("", ours):
            text += f", but {topic} suggests {suggested}; set {setting} to the one that the driver takes"
            return Finding("warn" if setting in stated else "fix", "commands", text)
    return None


def reset_service(survey: Survey) -> Finding:
    service = survey.reset_service
    if not service:
        return Finding("ok", "reset", "by hand: each episode starts once the start region is held")
    if survey.services.get(service) == RESET_TYPE:
        return Finding("ok", "reset", service)
    choices = [*sorted(name for name, kind in survey.services.items() if kind == RESET_TYPE), '"" (by hand)']
    hint = set_to("reset_service", choices)
    return Finding("fix", "reset", f"there is no {RESET_TYPE} at {service}; {hint}")


def _takers(topic: str, survey: Survey, settings: Settings) -> Finding:
    motors, ends = survey.command_topics[topic], survey.subscribers.get(topic, [])
    if not ends:
        return Finding(
            "fix", "commands", f"nothing subscribes to {topic}; {_other(motors, survey, settings)}"
        )
    if all(end.latched for end in ends):
        text = f"{_qos(ends[0])} is transient-local, so it would hear nothing; make it volatile"
        return Finding("fix", "commands", text)
    drivers, *others = sort_listeners(topic, ends, survey.sources, settings.driver_node)
    if not drivers:
        text = f"only {names(chain(*others))} listens to {topic}, and shows no sign of a motor"
        return Finding(
            "fix", "commands", f"{text}; start the driver, or if that is it, name it in driver_node"
        )
    if misfit := _misfit(topic, drivers, survey):
        return Finding("fix", "commands", misfit)
    return Finding("ok", "commands", f"{topic} to {', '.join(map(_qos, drivers))}")


def _other(motors: Sequence[Joint], survey: Survey, settings: Settings) -> str:
    motor = motors[0]
    kinds = _kinds_with(motor.command_field) if motor.command_field else [FLOAT_ARRAY, NUMBER, JOINT_STATE]
    taken = {*survey.command_topics, *survey.state_topics, *topics_of(survey.publishers, JOINT_STATE)}
    setting = f"{motor.name}.command_topic" if settings.group(motor.name).command_topic else "command_topic"
    return set_to(setting, [topic for topic in topics_of(survey.subscribers, *kinds) if topic not in taken])


def _kinds_with(field: str) -> list[str]:
    """The usual types that have such a field."""
    by_start = {"orientation": [IMU], "pose": [ODOMETRY], "data": [NUMBER], "data[": [FLOAT_ARRAY]}
    start = "data[" if field.startswith("data[") else field.partition(".")[0]
    return by_start.get(start, [*TWISTS] if start in ("linear", "angular", "twist") else [])


def _misfit(topic: str, ends: Sequence[Endpoint], survey: Survey) -> str:
    """Empty if any of their types will do."""
    problems = [survey.misfits.get((topic, end.type), "") for end in ends]
    return problems[0] if all(problems) else ""


def _qos(end: Endpoint) -> str:
    return f"{end.node} ({'reliable' if end.reliable else 'best-effort'}{', latched' * end.latched})"
