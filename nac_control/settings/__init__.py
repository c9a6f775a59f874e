"""The one schema. Flags, ROS parameters, launch arguments and the settings page all come from it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any

from nac_control.errors import InputError, unknown
from nac_control.settings.joints import CART, JOINT_NAME, JOINT_SCHEMA, MAX_JOINTS, POLE
from nac_control.settings.natural import NaturalSettings
from nac_control.settings.neural import NeuralSettings
from nac_control.settings.plant import PlantConstants, PlantSettings
from nac_control.settings.rig import CART_POLE, RigSettings
from nac_control.settings.run import LearningSettings, OfflineSettings, RunSettings
from nac_control.settings.spec import Spec, specs
from nac_control.settings.stages import StageSettings


@dataclass(frozen=True)
class Settings(
    RunSettings,
    RigSettings,
    LearningSettings,
    NaturalSettings,
    NeuralSettings,
    OfflineSettings,
    StageSettings,
    PlantSettings,
):
    """Every setting. `training.configure.resolve` makes one from what a user gave."""

    def updated(self, values: Mapping[str, Any]) -> "Settings":
        """A copy with `values` checked and applied."""
        changes: dict[str, Any] = {}
        groups = {joint.name: joint for joint in self.groups}
        for name, value in parse(values).items():
            group, _, member = name.partition(".")
            if group == _PLANT:
                changes[group] = replace(changes.get(group, self.plant), **{member: value})
            elif member:
                groups[group] = replace(groups.get(group) or self.group(group), **{member: value})
            else:
                changes[name] = value
        return replace(self, groups=tuple(groups.values()), **changes)

    def values(self) -> dict[str, Any]:
        """Each setting by its public name, as `updated` takes them."""
        values = {name: attrgetter(name)(self) for name in _FIXED}
        for joint in map(self.group, self.joints):
            values |= {f"{joint.name}.{member}": getattr(joint, member) for member in JOINT_SCHEMA}
        return values


GROUPS = {str(group.__doc__): dict(specs(group())) for group in Settings.__bases__}
_FIXED = {name: spec for group in GROUPS.values() for name, spec in group.items()}
SCHEMA: dict[str, Spec] = _FIXED | dict([*specs(CART, "cart."), *specs(POLE, "pole.")])
"""With the groups of the default joints. `spec_of` knows those of any joint."""
_PLANT = "plant"
_TAKEN = {name.partition(".")[0] for name in _FIXED}


def joint_of(name: str) -> str:
    """The joint whose group this setting would be in; empty if there is none."""
    group, _, member = name.partition(".")
    return group if member in JOINT_SCHEMA and group not in _TAKEN and JOINT_NAME.fullmatch(group) else ""


def spec_of(name: str) -> Spec:
    if name in SCHEMA:
        return SCHEMA[name]
    group, _, member = name.partition(".")
    if joint_of(name):
        return JOINT_SCHEMA[member]
    raise unknown(
        "setting",
        name,
        {*SCHEMA, *(f"{group}.{each}" for each in JOINT_SCHEMA if joint_of(f"{group}.sign") and member)},
    )


def parse(values: Mapping[str, Any]) -> dict[str, Any]:
    """Check and convert a user's values. `cart: {limit: 1}` and `cart.limit: 1` are the same."""
    joints = _joint_names(values["joints"]) if "joints" in values else ()
    parsed: dict[str, Any] = {}
    for key, value in values.items():
        nested = isinstance(value, Mapping) and key not in SCHEMA
        if key in (_PLANT, *CART_POLE, *joints) and not nested:
            members = [name for name, _ in specs(PlantConstants())] if key == _PLANT else JOINT_SCHEMA
            raise InputError(f"{key} must be a mapping with any of {', '.join(members)}")
        entries = {f"{key}.{part}": item for part, item in value.items()} if nested else {key: value}
        for name, item in entries.items():
            if name in parsed:
                raise InputError(f"{name} is set twice")
            parsed[name] = spec_of(name).parse(name, item)
    return parsed


def _joint_names(value: Any) -> tuple[str, ...]:
    names: tuple[str, ...] = SCHEMA["joints"].parse("joints", value)
    if not 1 <= len(names) <= MAX_JOINTS:
        raise InputError(f"joints must name from 1 to {MAX_JOINTS} joints, not {len(names)}")
    for name in names:
        advice = "call it something else, and give the driver's name for it as that group's `joint`"
        if name in _TAKEN:
            raise InputError(f"joints: {name} is already a setting; {advice}")
        if not JOINT_NAME.fullmatch(name):
            raise InputError(f"joints: {name!r} is not a name of letters, digits and underscores; {advice}")
        if names.count(name) > 1:
            raise InputError(f"joints names {name} twice")
    return names
