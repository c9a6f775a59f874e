"""A config file whose settings carry comments, and its text."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import yaml

from nac_control.settings import joint_of

COMMENT_COLUMN = 44
_HEAD = """\
# A first description of the robot, by `nac check --write`. Settle each TODO: only you can know those.
# Then `nac check --config FILE --push` checks it against the robot.
"""
_PLAIN = re.compile(r"/?[A-Za-z_][\w./]*", re.ASCII)
_NOT_TEXT = {"y", "n", "yes", "no", "on", "off", "true", "false", "null", "inf", "infinity", "nan"}
"""To YAML, or to ROS's reading of it."""


class Entry(NamedTuple):
    value: Any
    """None if there is not even a suggestion."""
    comment: str = ""
    todo: bool = False
    active: bool = True
    """If not, its line is a comment."""


@dataclass
class Draft:
    given: Mapping[str, Any]
    """The owner's own settings, which stand whatever is heard."""
    entries: dict[str, Entry] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)
    """What was passed over."""

    def set(self, name: str, value: Any, comment: str = "", todo: bool = False, active: bool = True) -> None:
        given = name in self.given
        self.entries[name] = Entry(self.given[name]) if given else Entry(value, comment, todo, active)

    def ask(self, name: str, comment: str, suggestion: Any = None) -> None:
        """Leave it to the owner."""
        self.set(name, suggestion, comment, todo=True, active=False)

    @property
    def todo(self) -> dict[str, str]:
        return {name: printable(entry.comment) for name, entry in self.entries.items() if entry.todo}

    def text(self) -> str:
        remarks = "".join(f"# {printable(remark)}\n" for remark in self.remarks)
        return f"{_HEAD}{remarks}/**:\n  ros__parameters:\n" + "".join(f"{line}\n" for line in self._lines())

    def _lines(self) -> Iterator[str]:
        entries = self.entries | {name: Entry(value) for name, value in self.given.items()}
        groups: dict[str, dict[str, Entry]] = {}
        for name, entry in entries.items():
            if group := joint_of(name):
                groups.setdefault(group, {})[name.partition(".")[2]] = entry
            else:
                yield _line("    ", name, entry)
        for group, members in groups.items():
            yield f"    {_flow(group)}:"
            yield from (_line("      ", member, entry) for member, entry in members.items())


def printable(text: str) -> str:
    """A line break in a name would end a comment, and an escape would steer a terminal."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def _line(indent: str, name: str, entry: Entry) -> str:
    value = "?" if entry.value is None and not entry.active else _flow(entry.value)
    line = f"{indent}{'# ' * (not entry.active)}{name}: {value}"
    comment = "TODO: " * entry.todo + printable(entry.comment)
    return f"{line:{COMMENT_COLUMN - 2}}  # {comment}" if comment else line


def _flow(value: Any) -> str:
    """On one line, and with no nulls or empty lists, which ROS refuses."""
    if isinstance(value, list | tuple) and value:
        return f"[{', '.join(map(_flow, value))}]"
    if isinstance(value, str) and _PLAIN.fullmatch(value) and value.lower() not in _NOT_TEXT:
        return value
    value = "" if value in (None, (), []) else value
    style = '"' if isinstance(value, str) else None
    text: str = yaml.safe_dump([value], default_flow_style=True, default_style=style, width=math.inf)
    return text.strip()[1:-1]
