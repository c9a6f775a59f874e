"""Flags that commands share."""

import argparse
import re
from typing import Any

from nac_control.settings import GROUPS, joint_of, spec_of
from nac_control.settings.joints import JOINT_SCHEMA

_SETTING = "setting:"


def add_settings(parser: argparse.ArgumentParser) -> None:
    """One flag for each setting, spelt with underscores or hyphens."""
    for title, group in GROUPS.items():
        section = parser.add_argument_group(title)
        for name, spec in group.items():
            default = str(spec.default).lower() if spec.kind is bool else spec.default
            notes = [spec.unit, spec.allowed, "" if default in (None, "", ()) else f"default {default}"]
            summary = "; ".join(note for note in notes if note)
            options: dict[str, Any] = {"dest": _SETTING + name, "default": argparse.SUPPRESS, "metavar": "X"}
            if spec.kind in (bool, bool | None):
                options |= {"nargs": "?", "const": "true"}
            text = f"{spec.help} ({summary})" if summary else spec.help
            section.add_argument(f"--{name}", help=text.replace("%", "%%"), **options)
            if "_" in name:
                section.add_argument(f"--{name.replace('_', '-')}", help=argparse.SUPPRESS, **options)
    members = ", ".join(JOINT_SCHEMA)
    parser.add_argument_group(
        "Each joint", f"--JOINT.MEMBER X, as in --cart.limit 0.4. The members: {members}."
    )
    parser.usage = "%(prog)s [arguments] [--SETTING VALUE ...]"
    parser.set_defaults(takes_settings=True)


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")


def given_settings(arguments: argparse.Namespace) -> dict[str, Any]:
    """The settings on the command line, as text."""
    given = vars(arguments).items()
    return {key.removeprefix(_SETTING): value for key, value in given if key.startswith(_SETTING)}


def parse_arguments(parser: argparse.ArgumentParser, words: list[str]) -> argparse.Namespace:
    """Parse a command's words. A launch file's `name:=value` serves as `--name value`."""
    flags = [re.sub(r"^([\w.]+):=", r"--\1=", word) for word in words]
    dotted = {match[1] for flag in flags if (match := re.match(r"--(\w+\.[\w-]+)", flag))}
    for flag in dotted if parser.get_default("takes_settings") else ():
        if joint_of(name := flag.replace("-", "_")):
            parser.add_argument(
                f"--{flag}", dest=_SETTING + name, default=argparse.SUPPRESS, help=argparse.SUPPRESS
            )
    arguments, unparsed = parser.parse_known_intermixed_args(flags)
    if unparsed and unparsed[0].startswith("--") and parser.get_default("takes_settings"):
        spec_of(unparsed[0][2:].partition("=")[0])  # refuses it, with the likely spelling
    if unparsed:
        parser.error(f"unrecognised arguments: {' '.join(unparsed)}")
    return arguments
