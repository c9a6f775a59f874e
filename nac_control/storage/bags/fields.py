"""The numbers in chosen fields of a block's messages, whatever their type."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nac_control.errors import InputError
from nac_control.robot.fields import FLOAT_ARRAY, JOINT_STATE, read_field, stamp_of, steps_of
from nac_control.storage.bags import any_type
from nac_control.storage.bags.cdr import Alike
from nac_control.storage.bags.topics import Block
from nac_control.world.spaces import Array

_ARRAYS = {JOINT_STATE: ("position", "velocity", "effort"), FLOAT_ARRAY: ("data",)}


class Field(NamedTuple):
    setting: str
    """The one to blame if there is no such field."""
    path: str
    joint: str = ""
    """Where a JointState has names, this one's place stands in for the index in `path`."""


class Columns(NamedTuple):
    """`values` and `addressed` have a row for each field. All have a column for each message."""

    values: Array  # NaN where there is none
    addressed: Array  # false where a message is malformed, or names other joints
    stamps: Array  # in seconds; 0 without a header
    lengths: Array  # of a `data` array; -1 for a malformed message


def read_columns(block: Block, fields: Sequence[Field]) -> Columns:
    size = len(block.times_ns)
    shape = len(fields), size
    columns = Columns(np.full(shape, np.nan), np.zeros(shape, bool), np.zeros(size), np.full(size, -1))
    for group in block.groups:
        _read_group(block.topic.type, group, fields, columns)
    if block.payloads:
        _read_one_by_one(block, fields, columns)
    return columns


def _read_group(kind: str, group: Alike, fields: Sequence[Field], columns: Columns) -> None:
    rows, names, arrays = group.rows, [], group.arrays
    if kind == JOINT_STATE:
        names, (stamp, *arrays) = [name for name, _ in group.labels], arrays
        columns.stamps[rows] = stamp[:, 0] + stamp[:, 1] * 1e-9
    parts = dict(zip(_ARRAYS[kind], arrays, strict=True))
    columns.lengths[rows] = arrays[0].shape[1]
    for place, (setting, path, joint) in enumerate(fields):
        if not re.fullmatch(rf"({'|'.join(parts)})\[\d+\]", path):
            raise InputError(f"{setting} is {path}, but {kind} has {', '.join(f'{p}[0]' for p in parts)}")
        part, index = steps_of(path)
        if joint and names:
            if joint not in names:
                continue
            index = names.index(joint)
        columns.addressed[place, rows] = True
        if index < parts[part].shape[1]:
            columns.values[place, rows] = parts[part][:, index]


def _read_one_by_one(block: Block, fields: Sequence[Field], columns: Columns) -> None:
    paths, checked = [steps_of(field.path) for field in fields], False
    for row, message in any_type.decode(block.topic, block.payloads):
        if not checked:
            for field in fields:
                any_type.check_field(message, block.topic.type, field.path, field.setting)
            checked = True
        columns.values[:, row] = [read_field(message, steps) for steps in paths]
        columns.stamps[row] = stamp_of(message)
        columns.lengths[row] = np.size(getattr(message, "data", ()))
    columns.addressed[:] = columns.lengths >= 0
