"""Messages of any type, decoded by `rosbags` from the bag's own definitions or from the standard ones."""

import dataclasses
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from numbers import Real
from typing import Any

import numpy as np

from nac_control.errors import InputError, require
from nac_control.robot.fields import is_quaternion, steps_of
from nac_control.storage.bags.contents import Topic

_TURNS = "roll", "pitch", "yaw"
_IDL_HEADING = re.compile(r"^={80}\nIDL: .*\n", re.MULTILINE)


def decode(topic: Topic, payloads: Sequence[bytes]) -> Iterator[tuple[int, Any]]:
    """Each message that is not malformed, with its place."""
    require("rosbags", f"{topic.name} carries {topic.type}, which needs rosbags to read: pip install rosbags")
    store = _typestore(topic.type, topic.definition)
    for place, payload in enumerate(payloads):
        try:
            message = store.deserialize_cdr(payload, topic.type)
        except Exception:  # its generated code raises whatever damaged bytes lead to
            continue
        yield place, message


@lru_cache
def _typestore(kind: str, definition: str) -> Any:
    from rosbags.typesys import Stores, get_types_from_idl, get_types_from_msg, get_typestore

    try:
        store = get_typestore(Stores.EMPTY if definition else Stores.LATEST)
        if _IDL_HEADING.match(definition):
            for text in _IDL_HEADING.split(definition)[1:]:
                store.register(get_types_from_idl(text))
        elif definition:
            store.register(get_types_from_msg(definition, kind))
        store.get_msgdef(kind)
    except Exception as error:  # as for a message
        if definition:
            raise InputError(f"its definition of {kind} is damaged or incomplete") from error
        raise InputError(
            f"it does not define {kind}, which is no standard type; record it as MCAP, or with record true"
        ) from error
    return store


def check_field(message: Any, kind: str, path: str, setting: str) -> None:
    """Refuse a `path` that leads to no number. An array that is too short may be longer in other messages."""
    value, walked = message, ""
    for step in steps_of(path):
        if isinstance(step, int) and isinstance(value, list | np.ndarray):
            if step >= len(value):
                return
            value, walked = value[step], f"{walked}[{step}]"
        elif step in _parts(value):
            value, walked = getattr(value, step, 0.0), f"{walked}.{step}".lstrip(".")
        else:
            break
    else:
        if isinstance(value, Real):
            return
    if isinstance(value, list | np.ndarray):
        found = f"is an array, as in {walked}[0]"
    else:
        found = f"has {', '.join(_parts(value))}" if _parts(value) else "has no parts"
    found = "is no number" if walked == path and isinstance(value, str) else found
    raise InputError(f"{setting} is {path}, but {f'`{walked}` of ' * bool(walked)}{kind} {found}")


def _parts(value: Any) -> list[str]:
    fields = dataclasses.fields(value) if dataclasses.is_dataclass(value) else ()
    names = [field.name for field in fields if field.name[0].islower()]  # no constants
    return [*names, *_TURNS] if is_quaternion(value) else names
