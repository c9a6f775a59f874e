"""Run folders as a report sees them, grouped so that the runs of a group differ only in their seed."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from nac_control.errors import InputError
from nac_control.settings.files import read_config
from nac_control.storage.run_folder import TIMING_COLUMNS, RunFolder
from nac_control.world.spaces import Array, End

MAX_RUNS = 10_000
_UNIMPORTANT = ("seed", "out", "config", "record", "rviz", "episodes", "steps")
_HEADLINES = ("task", "algorithm", "preset")


class Run:
    def __init__(self, path: Path, name: str) -> None:
        self.name, self.folder = name, RunFolder(path)
        table = np.array(self.folder.read_episodes(), np.float64).reshape(-1, 6)
        self.numbers, self.steps, self.returns, self.ends, self.seconds, self.stages = table.T
        self.settings = read_config(self.folder.config) if self.folder.config.exists() else {}
        rows = np.array(self.folder.read_timing()).reshape(-1, len(TIMING_COLUMNS))
        self.timing = dict(zip(TIMING_COLUMNS, rows.T, strict=True))
        self.events = self.folder.read_events()

    def figures(self) -> dict[str, float | None]:
        """Infinite for what never happened, and None for what was not measured."""
        timed = len(self.timing["time"]) > 0
        return {
            "episodes": len(self.numbers),
            "steps": self.steps.sum(),
            "falls": (self.ends == End.FAILED).sum(),
            "first_balanced": self._first(self.ends == End.TIME_LIMIT),
            "first_success": self._first(self.ends == End.SUCCEEDED),
            "last_return": self.returns[-1] if len(self.returns) else None,
            "missed": self.timing["missed"].sum() if timed else None,
            "guard_events": sum(event.source == "guard" for event in self.events) if self.events else None,
        }

    def _first(self, happened: Array) -> float:
        return float(self.numbers[happened].min(initial=np.inf))


@dataclass(frozen=True)
class Group:
    label: str
    runs: list[Run]

    def figures(self) -> dict[str, float | None]:
        """Medians over the runs."""
        each = [run.figures() for run in self.runs]
        known = {name: [one[name] for one in each if one[name] is not None] for name in each[0]}
        return {name: median(np.array(values)) if values else None for name, values in known.items()}

    @property
    def typical(self) -> Run:
        """The run with the median total return, and of two the worse."""
        return sorted(self.runs, key=lambda run: run.returns.sum())[(len(self.runs) - 1) // 2]


def find_runs(paths: Iterable[str | os.PathLike[str]]) -> dict[Path, str]:
    """Each run folder at or below the paths, once, with a short name that tells it from the others."""
    found = list(dict.fromkeys(run.resolve() for path in paths for run in _runs_in(Path(path).expanduser())))
    if not 0 < len(found) <= MAX_RUNS:
        raise InputError(f"a report takes from 1 to {MAX_RUNS:,} runs, not {len(found):,}")
    root = os.path.commonpath([run.parent for run in found])
    return {run: str(run.relative_to(root)) for run in found}


def _runs_in(path: Path) -> list[Path]:
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if path.is_file() and RunFolder(path.parent).episodes.exists():
        return [path.parent]
    tables = sorted(path.rglob(RunFolder(path).episodes.name))
    runs = [table.parent for table in tables if not table.parent.name.endswith(".part")]
    if not runs:
        raise InputError(f"{path} is not a run folder and holds none: there is no episodes.csv in it")
    return runs


def group_runs(runs: list[Run]) -> list[Group]:
    alike: dict[tuple[tuple[str, Any], ...], list[Run]] = {}
    for run in runs:
        key = tuple(sorted(item for item in run.settings.items() if item[0] not in _UNIMPORTANT))
        alike.setdefault(key, []).append(run)
    variants = [dict(key) for key in alike]
    names = _telling_names(variants)
    return [
        Group(_label(variant, names) or members[0].name, members)
        for variant, members in zip(variants, alike.values(), strict=True)
    ]


def _telling_names(variants: list[dict[str, Any]]) -> list[str]:
    """Few settings that tell the variants apart: another task changes many, but its name says it all."""
    names: list[str] = []
    kinds = 1
    for name in dict.fromkeys([*_HEADLINES, *(name for variant in variants for name in variant)]):
        count = len({tuple(variant.get(each) for each in (*names, name)) for variant in variants})
        if count > kinds or (name in _HEADLINES and len({variant.get(name) for variant in variants}) > 1):
            names, kinds = [*names, name], count
    return names or ["algorithm"]


def _label(variant: Mapping[str, Any], names: list[str]) -> str:
    words = [
        setting_text(variant[name]) if name in _HEADLINES else f"{name} {setting_text(variant[name])}"
        for name in names
        if name in variant and (name, variant[name]) != ("preset", "default")
    ]
    return ", ".join(word if len(word) <= 60 else f"{word[:20]}…{word[-39:]}" for word in words)


def setting_text(value: Any) -> str:
    """As a user would write it."""
    if isinstance(value, tuple):
        return f"[{', '.join(map(setting_text, value))}]"
    return str(value).lower() if isinstance(value, bool) else "none" if value in (None, "") else str(value)
