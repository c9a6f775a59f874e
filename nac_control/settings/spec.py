"""How a setting is declared, and how a value written by a user becomes one."""

import math
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, fields, is_dataclass, replace
from typing import Any, get_args, get_origin

from nac_control.errors import InputError, unknown

_BLANK = ("", "~", "null")
LARGEST = 1e30
"""Past any physical quantity, and far from overflowing."""


@dataclass(frozen=True)
class Spec:
    """One setting. `low` and `high` are allowed values; `above` and `below` are not."""

    default: Any
    help: str
    unit: str = ""
    low: float | None = None
    high: float | None = None
    above: float | None = None
    below: float | None = None
    choices: tuple[Any, ...] = ()
    infinite: bool = False
    inherited: bool = True
    """Whether a run that starts from a checkpoint takes the checkpoint's value."""
    convert: Callable[[Any], Any] | None = None
    """Checks a value with a structure of its own."""
    kind: Any = str
    """The annotation: bool, int, float, str or a tuple of one of these, with `| None` if it may be unset."""

    @property
    def allowed(self) -> str:
        """The range or the choices in words; empty if there are none."""
        if self.choices:
            return ", ".join(map(str, self.choices))
        bounds = {"above": self.above, "at least": self.low, "below": self.below, "at most": self.high}
        return " and ".join(f"{words} {bound:.10g}" for words, bound in bounds.items() if bound is not None)

    def parse(self, name: str, value: Any) -> Any:
        """Convert text or a Python value to this setting's type, or raise `InputError`."""
        kind, blank = self.kind, value is None or (isinstance(value, str) and value.strip() in _BLANK)
        if self.convert:
            return self.convert("" if blank else value)
        if get_origin(kind) is tuple:
            items = [] if blank else _items(value)
            return tuple(self._scalar(name, get_args(kind)[0], item) for item in items)
        if type(None) in get_args(kind):
            return None if blank else self._scalar(name, get_args(kind)[0], value)
        return self._scalar(name, kind, "" if blank else value)

    def _scalar(self, name: str, kind: type, value: Any) -> Any:
        convert, expected = _CONVERTERS[kind]
        if isinstance(value, list | tuple | Mapping):
            raise InputError(f"{name} must be {expected}, not a list or a mapping")
        try:
            parsed = convert(os.fspath(value) if isinstance(value, os.PathLike) else str(value).strip())
        except (ValueError, KeyError):
            raise InputError(f"{name} must be {expected}, not {value!r}") from None
        if kind is float and not math.isfinite(parsed) and not (self.infinite and parsed > 0):
            raise InputError(f"{name} must be a finite number, not {value!r}")
        if kind is float and LARGEST < abs(parsed) < math.inf:
            raise InputError(f"{name} must be within ±{LARGEST:g}, not {value}")
        if kind is str and self.choices and parsed not in self.choices:
            raise unknown(name, parsed, self.choices)
        if not self._admits(parsed):
            raise InputError(f"{name} must be {'one of ' * bool(self.choices)}{self.allowed}, not {value}")
        return parsed

    def _admits(self, value: Any) -> bool:
        return (
            (not self.choices or value in self.choices)
            and (self.low is None or value >= self.low)
            and (self.high is None or value <= self.high)
            and (self.above is None or value > self.above)
            and (self.below is None or value < self.below)
        )


def setting(default: Any, help: str, **details: Any) -> Any:
    """Declare a field of a settings group. `details` are the fields of `Spec`."""
    return field(default=default, metadata={"spec": Spec(default, help, **details)})


def specs(group: Any, prefix: str = "") -> Iterator[tuple[str, Spec]]:
    """Each setting of a group instance by its public name. Nested groups give names such as `plant.lag`."""
    for member in fields(group):
        value = getattr(group, member.name)
        if is_dataclass(value):
            yield from specs(value, f"{prefix}{member.name}.")
        elif member.metadata:
            yield prefix + member.name, replace(member.metadata["spec"], default=value, kind=member.type)


def names_in(*groups: Any) -> list[str]:
    return [name for group in groups for name, _ in specs(group())]


def _items(value: Any) -> list[Any]:
    if isinstance(value, str):
        return [item.strip(" '\"") for item in value.strip("[] ").split(",") if item.strip()]
    return list(value) if isinstance(value, list | tuple) else [value]


def _number(text: str) -> float:
    return float(text.lower().replace(".inf", "inf"))


def _whole_number(text: str) -> int:
    if not _number(text).is_integer():
        raise ValueError(text)
    return int(text) if text.isdigit() else int(_number(text))


def _boolean(text: str) -> bool:
    return {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}[text.lower()]


_CONVERTERS: dict[type, tuple[Any, str]] = {
    bool: (_boolean, "true or false"),
    int: (_whole_number, "a whole number"),
    float: (_number, "a number"),
    str: (str, "text"),
}
