"""What the learner and the guard say of themselves, so that each heeds only its own partner."""

import secrets
from typing import Any, NamedTuple

from nac_control.settings import Settings, joint_of

_SHARED = (
    *("sim", "realtime", "control_rate", "max_force", "max_force_rate"),
    *("joints", "motors", "command_interface", "state_topic", "command_topic", "reset_service"),
)
PATIENCE = 1.0  # s without a word, after which a partner counts as away


class Identity(NamedTuple):
    id: str
    """Of this process."""
    launch: str
    """Shared by the nodes of one launch. Empty for nodes that were started one by one."""
    robot: dict[str, Any]
    """The settings on which partners must agree."""


class LearnerStatus(NamedTuple):
    identity: Identity
    age: float
    activity: str
    reset: int
    """The number of the reset that it asks for, or 0."""


class GuardStatus(NamedTuple):
    identity: Identity
    age: float
    armed: bool
    listening: bool
    """Whether it may yet find a cause to disarm that is there already."""
    hold: int
    reason: str
    allowance: str
    """What it may do, in words."""
    learner: str
    """The id of the one that it heeds."""
    activity: str
    """That learner's, while it is there."""
    reset: tuple[int, bool, str]
    """The last reset that the driver answered: its number, its success and its message."""


def identify(settings: Settings, launch: str) -> Identity:
    shared = {name: value for name, value in settings.values().items() if name in _SHARED or joint_of(name)}
    robot = shared | {
        "joints": ", ".join(settings.joints),
        "motors": ", ".join(motor.name for motor in settings.driven),
    }
    return Identity(secrets.token_hex(6), launch, robot)


def mismatch(guard: Identity, learner: Identity) -> str:
    """Why these are not each other's. Empty if they are."""
    if guard.launch != learner.launch:
        return "the guard here belongs to another launch; give this learner another namespace"
    differences = [
        f"{name} is {value} for the guard and {learner.robot.get(name)} for the learner"
        for name, value in guard.robot.items()
        if learner.robot.get(name) != value
    ]
    return f"{', '.join(differences[:4])}; start both with the same settings" if differences else ""
