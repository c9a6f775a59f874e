"""The settings that shaped a run's transitions, which each of them carries as JSON."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from nac_control.settings import Settings, joint_of
from nac_control.settings.joints import EFFORT, Joint
from nac_control.settings.rig import CART_POLE

_ALWAYS = "task", "control_rate", "max_force"
_UNLESS_DEFAULT = "motors", "command_interface", "state_topic", "command_topic"


class Origin(NamedTuple):
    values: dict[str, Any]
    """As a user would give them."""
    simulated: bool | None
    """None in a recording of release 0.1.0."""


def write_origin(settings: Settings) -> str:
    """Defaults are left out, but for those that a task may change or release 0.1.0 looks for."""
    defaults = Settings(joints=settings.joints).values()
    members = ("limit", "joint", "sign", "offset") if settings.joints == CART_POLE else ("limit",)
    always = {*_ALWAYS, "sim", "joints", *(f"{name}.{each}" for name in settings.joints for each in members)}
    values = {
        name: value
        for name, value in settings.values().items()
        if name in always or (_describes(name) and value != defaults[name])
    }
    return json.dumps(values, separators=(",", ":"))


def read_origin(text: str) -> Origin | None:
    """None for any other text. A bag gets to set nothing but the task and the robot's description."""
    try:
        recorded = json.loads(text)
        values = {name: recorded[name] for name in (*_ALWAYS, *filter(_describes, recorded))}
        settings = Settings().updated(values)
        return Origin(values, recorded.get("sim")) if settings.driven else None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None


def _describes(name: str) -> bool:
    return name in ("joints", *_UNLESS_DEFAULT) or bool(joint_of(name))


def differences(origin: Origin, settings: Settings) -> list[str]:
    """Why a run with `settings` would make other transitions of the same motion."""
    then = Settings().updated(origin.values)
    pairs = [(name, getattr(then, name), getattr(settings, name)) for name in ("task", "control_rate")]
    lists = [("joints", then.described, settings.described), ("motors", then.driven, settings.driven)]
    pairs += [(name, _listed(recorded), _listed(joints)) for name, recorded, joints in lists]
    for recorded, joint in zip(then.described, settings.described, strict=False):
        for member in _telling(recorded, joint, typed="joints" in origin.values):
            shared = member in vars(settings) and not getattr(settings.group(joint.name), member)
            name = member if shared else f"{joint.name}.{member}"
            pairs.append((name, getattr(recorded, member), getattr(joint, member)))
    return list(dict.fromkeys(f"{name} {was}, not {now}" for name, was, now in pairs if was != now))


def _listed(joints: tuple[Joint, ...]) -> str:
    return f"[{', '.join(joint.name for joint in joints)}]"


def _telling(recorded: Joint, joint: Joint, typed: bool) -> Iterator[str]:
    """The members of a joint's group that show in a transition."""
    if recorded.name != joint.name:
        return
    yield from ("limit", "goal", "free", *["type"] * typed)
    if recorded.joint == joint.joint:  # else it is another driver, with a mounting of its own
        yield from ("sign", "offset", "scale", *["field"] * bool(recorded.field and joint.field))
    if recorded.driven and joint.driven:
        yield "command_interface"
        yield from (
            ["max_force"] if joint.command_interface == EFFORT else ["max_velocity", "max_acceleration"]
        )
