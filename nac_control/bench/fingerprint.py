"""A digest of all that a trial's result depends on, so that a kept result serves only the same trial."""

import hashlib
import json
import sys
from collections.abc import Iterator, Mapping
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from nac_control.plugins import load_class

_PACKAGE = Path(__file__).parent.parent
_LIBRARIES = ("numpy", "numba", "scipy", "gymnasium", "mujoco")


@cache
def source_digest() -> str:
    """Of this package's code."""
    digest = hashlib.sha256()
    for file in sorted(_PACKAGE.rglob("*.py")):
        digest.update(file.read_bytes())
    return digest.hexdigest()


def fingerprint(*values: Any) -> str:
    """Of JSON `values`, of the files that settings among them name, of the code and of its libraries."""
    files = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in _named_files(values)]
    parts = [values, files, source_digest(), _versions()]
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:32]


@cache
def _versions() -> list[str]:
    return [sys.version, *(found.version for name in _LIBRARIES for found in distributions(name=name))]


def _named_files(value: Any) -> Iterator[Path]:
    if isinstance(value, list | tuple):
        for item in value:
            yield from _named_files(item)
    elif isinstance(value, Mapping):
        modules = [_module(kind, value.get(kind)) for kind in ("task", "algorithm")]
        paths = [value.get("config"), value.get("policy"), *value.get("bags", ()), *modules]
        for path in (Path(path).expanduser() for path in paths if path and isinstance(path, str)):
            yield from (file for file in (path, *sorted(path.rglob("*"))) if file.is_file())
        yield from _named_files(list(value.values()))


def _module(kind: str, name: Any) -> str | None:
    """The file of a user's class."""
    if not isinstance(name, str) or ":" not in name or name.startswith("gym:"):
        return None
    return sys.modules[load_class(kind, name).__module__].__file__
