"""The two ways in which a command fails."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib.util import find_spec


class InputError(ValueError):
    """Bad input. The message names the cause, and commands exit 2."""


class RunError(RuntimeError):
    """A run that started and could not finish. Commands exit 1."""


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, with the likely spelling or the choices."""
    choices = list(known)
    if len(choices) <= 30:
        return InputError(f"unknown {kind} {name!r}; choose from {', '.join(choices)}")
    guesses = get_close_matches(name, choices, n=1)
    hint = f"did you mean {guesses[0]!r}?" if guesses else "`nac train --help` lists them"
    return InputError(f"unknown {kind} {name!r}; {hint}")


def require(module: str, advice: str) -> None:
    """For a package that is not always installed."""
    if find_spec(module) is None:
        raise InputError(advice)
