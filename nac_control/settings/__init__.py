"""The one schema. Flags, ROS parameters, launch arguments and the settings page all come from it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any

from nac_control.errors import InputError, unknown
from nac_control.settings.natural import NaturalSettings
from nac_control.settings.neural import NeuralSettings
from nac_control.settings.plant import PlantSettings
from nac_control.settings.rig import RigSettings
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
        for name, value in parse(values).items():
            group, _, member = name.partition(".")
            current = changes.get(group, getattr(self, group))
            changes[group] = replace(current, **{member: value}) if member else value
        return replace(self, **changes)

    def values(self) -> dict[str, Any]:
        """Each setting by its public name, as `updated` takes them."""
        return {name: attrgetter(name)(self) for name in SCHEMA}


GROUPS = {str(group.__doc__): dict(specs(group())) for group in Settings.__bases__}
SCHEMA: dict[str, Spec] = {name: spec for group in GROUPS.values() for name, spec in group.items()}
_NESTED = {name.partition(".")[0] for name in SCHEMA if "." in name}


def parse(values: Mapping[str, Any]) -> dict[str, Any]:
    """Check and convert a user's values. `cart: {limit: 1}` and `cart.limit: 1` are the same."""
    parsed: dict[str, Any] = {}
    for key, value in values.items():
        if key in _NESTED and not isinstance(value, Mapping):
            members = ", ".join(name.partition(".")[2] for name in SCHEMA if name.startswith(f"{key}."))
            raise InputError(f"{key} must be a mapping with any of {members}")
        entries = {f"{key}.{part}": item for part, item in value.items()} if key in _NESTED else {key: value}
        for name, item in entries.items():
            if name not in SCHEMA:
                raise unknown("setting", name, SCHEMA)
            if name in parsed:
                raise InputError(f"{name} is set twice")
            parsed[name] = SCHEMA[name].parse(name, item)
    return parsed
