"""Developmental learning: the list of stages, as a user writes it."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from nac_control.errors import InputError, unknown
from nac_control.settings.spec import Spec, setting, specs
from nac_control.settings.yaml_text import load_yaml

MAX_STAGES = 32
_BOUND = Spec(None, "A limit.", kind=float, infinite=True)


@dataclass(frozen=True)
class Stage:
    name: str = setting("", "A name for messages.")
    observations: tuple[str, ...] = setting((), "Those that are open; all if left out.")
    actions: tuple[str, ...] = setting((), "Those that are open; all if left out.")
    reward: str = setting("", "A formula in observations, actions and the task's `reward`.")
    start_angle: float | None = setting(None, "As the setting.")
    start_spread: float | None = setting(None, "As the setting.", low=0)
    episode_steps: int | None = setting(None, "A shorter time limit.", low=1)
    until_episodes: int | None = setting(None, "End after this many episodes.", low=1)
    until_return: float | None = setting(None, "End when the mean of the last returns reaches this.")
    until_stalled: int | None = setting(None, "End when that mean has not risen for this many.", low=1)
    window: int = setting(3, "How many returns that mean takes.", low=1)
    limits: Mapping[str, Any] = setting((), "Each one's low and high.", convert=lambda given: _limits(given))


_KEYS = dict(specs(Stage()))


def read_stages(text: str) -> list[Stage]:
    """The stages of the `stages` setting."""
    return [Stage(**entry) for entry in json.loads(text or "[]")]


def _checked_text(value: Any) -> str:
    """Stages travel as JSON text, because a ROS parameter cannot hold a list of mappings."""
    if isinstance(value, str):
        try:
            value = load_yaml(value)
        except InputError as error:
            raise InputError(f"stages: {error}") from None
    if not value:
        return ""
    if not isinstance(value, list | tuple) or len(value) > MAX_STAGES:
        raise InputError(f"stages must be a list of at most {MAX_STAGES} mappings")
    entries = []
    for number, entry in enumerate(value, 1):
        try:
            entries.append(_entry(entry, last=number == len(value)))
        except InputError as error:
            raise InputError(f"stage {number}: {error}") from None
    return json.dumps(entries, ensure_ascii=False)


def _entry(entry: Any, last: bool) -> dict[str, Any]:
    if not isinstance(entry, Mapping):
        raise InputError("expected a mapping, such as {observations: [angle, rate], until_episodes: 5}")
    checked: dict[str, Any] = {}
    for key, value in entry.items():
        if key not in _KEYS:
            raise unknown("key", key, _KEYS)
        checked[key] = _KEYS[key].parse(key, value)
        if checked[key] == ():
            raise InputError(f"{key} is empty; leave it out to open them all")
    ends = [key for key in _KEYS if key.startswith("until_")]
    given = [key for key in ends if checked.get(key) is not None]
    if not (given or last):
        raise InputError(f"it never ends; give one of {', '.join(ends)}")
    return checked


def _limits(limits: Any) -> dict[str, tuple[float, float]]:
    if not isinstance(limits, Mapping):
        raise InputError("limits must be a mapping, such as {angle: 0.5, position: [-1, 2]}")
    checked = {}
    for name, given in limits.items():
        values = given if isinstance(given, list | tuple) else [given]
        bounds = [_BOUND.parse(f"limits.{name}", value) for value in values]
        bounds = [-bounds[0], bounds[0]] if len(bounds) == 1 else bounds
        if len(bounds) != 2 or not -math.inf < bounds[0] < bounds[1]:
            raise InputError(f"limits.{name} must be a finite number above 0, or [low, high]")
        checked[name] = (bounds[0], bounds[1])
    return checked


@dataclass(frozen=True)
class StageSettings:
    """Developmental learning"""

    stages: str = setting("", "A list of stages that open observations and actions.", convert=_checked_text)
    grow: bool = setting(
        False, "Grow `policy` into this task, which has more observations or actions.", inherited=False
    )
