"""The joints' readings on one topic of a recording."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nac_control.errors import InputError
from nac_control.robot.fields import JOINT_STATE
from nac_control.settings.joints import Joint
from nac_control.storage.bags.fields import Field, read_columns
from nac_control.storage.bags.topics import Block
from nac_control.training.from_bags.commands import LogClock
from nac_control.world.spaces import Array

_UNNAMED = 1 << 30  # an index beyond any array, for a JointState without names


class Readings(NamedTuple):
    """A column for each message. The last three have a row for each joint."""

    arrivals: Array
    stamps: Array
    named: Array
    positions: Array
    velocities: Array


class StateTopic:
    def __init__(self, name: str, joints: Sequence[Joint], origin_ns: int) -> None:
        self.name, self.joints, self.clock = name, joints, LogClock(origin_ns)
        self.malformed = 0
        self._names: set[str] = set()
        self._found = np.zeros(len(joints), bool)
        self._by_name = [place for place, joint in enumerate(joints) if not joint.field]
        self._fields = [_field(joint, "position") for joint in joints]
        self._fields += [_field(joints[place], "velocity") for place in self._by_name]

    def read(self, block: Block) -> Readings:
        """Of those messages that speak of any of the joints."""
        values, addressed, stamps, lengths = read_columns(block, self._fields)
        count = len(self.joints)
        positions, velocities = values[:count], np.full((count, len(stamps)), np.nan)
        velocities[self._by_name] = values[count:]
        self.malformed += int((lengths < 0).sum())
        self._names |= block.joints
        self._found |= np.isfinite(positions).any(axis=1)
        rows = np.flatnonzero(addressed.any(axis=0))
        whole = self.clock.seconds(block.times_ns), stamps, addressed[:count], positions, velocities
        readings = Readings(*(column[..., rows] for column in whole))
        if len(rows) > 2 and not np.ptp(readings.stamps):  # set once, and never again
            readings.stamps[:] = 0.0
        return readings

    def check(self) -> None:
        """Once all is read, refuse a joint that was never in it."""
        for joint, found in zip(self.joints, self._found, strict=True):
            if joint.field and not found:
                raise InputError(f"{self.name} has no finite number in `{joint.field}` ({joint.name}.field)")
            if not joint.field and joint.joint not in self._names:
                seen = ", ".join(sorted(self._names)) or "none"
                raise InputError(
                    f"{self.name} has no joint {joint.joint!r} ({joint.name}.joint); its joints are {seen}"
                )


def _field(joint: Joint, part: str) -> Field:
    setting = f"{joint.name}.field"
    return Field(setting, joint.field) if joint.field else Field(setting, f"{part}[{_UNNAMED}]", joint.joint)


def check_readable(joints: Sequence[Joint], topic: str, kind: str) -> None:
    if kind != JOINT_STATE and (named := [joint for joint in joints if not joint.field]):
        raise InputError(f"{topic} carries {kind}, not {JOINT_STATE}, so set {named[0].name}.field")
