"""A user's own class, named as `module:Class`."""

import sys
from importlib import import_module
from pathlib import Path

from nac_control.errors import InputError


def class_name(given: type) -> str:
    return f"{given.__module__}:{given.__qualname__}"


def load_class(kind: str, name: str) -> type:
    """The module is importable, or under the current folder."""
    module, _, attribute = name.partition(":")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        found = getattr(import_module(module), attribute)
    except Exception as error:  # a user's module may raise anything
        raise InputError(f"{kind} {name} cannot be loaded: {type(error).__name__}: {error}") from error
    if not isinstance(found, type):
        raise InputError(f"{kind} {name} must be a class")
    return found
