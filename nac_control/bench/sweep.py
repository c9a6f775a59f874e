"""A user's own settings over many seeds and a grid. Each trial leaves an ordinary run folder."""

import json
import math
import re
import shutil
from collections.abc import Mapping
from itertools import product
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from nac_control.bench.fingerprint import fingerprint
from nac_control.bench.trials import Bench
from nac_control.data.progress import summary
from nac_control.errors import InputError
from nac_control.storage.files import write_file
from nac_control.storage.run_folder import RunFolder
from nac_control.training.configure import plan
from nac_control.training.evaluation import score
from nac_control.training.train import Training
from nac_control.world.worlds import world_spaces

SEEDS = 10
MAX_RUNS = 10_000
SUMMARY = "trial.json"


def run(bench: Bench) -> dict[str, Any]:
    seeds = bench.seeds(SEEDS)
    count = len(seeds) * math.prod(map(len, bench.grid.values()))
    if count > MAX_RUNS:
        raise InputError(f"the grid and the seeds make {count:,} runs, past the limit of {MAX_RUNS:,}")
    points = [dict(zip(bench.grid, values, strict=True)) for values in product(*bench.grid.values())]
    variants = {_label(point): {**bench.settings, **point} for point in points}
    chosen = {label: variants[label] for label in bench.select(list(variants))}
    for label, given in chosen.items():
        _check(label, given | {"seed": seeds[-1]})

    homes = {label: bench.out / _folder_name(number, label) for number, label in enumerate(variants, 1)}
    folders = [homes[label] / f"seed-{seed}" for label in chosen for seed in seeds]
    calls = [{"given": given | {"seed": seed}} for given in chosen.values() for seed in seeds]
    marks = [fingerprint(call) for call in calls]
    missing = {index: call for index, call in enumerate(calls) if not _holds(folders[index], marks[index])}
    for index, (figures, files) in bench.run_missing("runs", trial, missing, len(calls)):
        text = json.dumps(figures | {"fingerprint": marks[index]}, indent=2)
        _unpack(folders[index], files | {SUMMARY: text.encode()})

    results = {label: _summarise([homes[label] / f"seed-{seed}" for seed in seeds]) for label in chosen}
    return {"out": str(bench.out), "seeds": f"{seeds[0]} to {seeds[-1]}", "variants": results}


def trial(given: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, bytes]]:
    """One run's figures, and its files, since a worker need not share our disk."""
    with TemporaryDirectory() as scratch:
        result = Training({**given, "out": scratch}).run()
        paths = (path for path in Path(scratch).rglob("*") if path.is_file())
        files = {path.relative_to(scratch).as_posix(): path.read_bytes() for path in paths}
    figures = summary(result.episodes, result.first_balanced) | {"steps": result.steps}
    return figures | {"test_return": score(result.settings, result.policy).mean_return}, files


def _label(point: Mapping[str, Any]) -> str:
    words = {name: value if isinstance(value, str) else json.dumps(value) for name, value in point.items()}
    return " ".join(f"{name}={word}" for name, word in words.items()) or "all"


def _folder_name(number: int, label: str) -> str:
    """Numbered, because two labels may differ only in what a file name cannot hold."""
    return f"{number}-" + re.sub(r"[^\w.=-]+", "_", label, flags=re.ASCII)[:100]


def _check(label: str, given: Mapping[str, Any]) -> None:
    """Refuse a point of the grid now, and not after hours of the others."""
    try:
        planned = plan(given)
        planned.trainer(world_spaces(planned.settings))
    except InputError as error:
        raise InputError(f"{label}: {error}" if label != "all" else str(error)) from error


def _holds(folder: Path, mark: str) -> bool:
    """Whether this very trial is already there. Any other is never overwritten."""
    if not folder.exists():
        return False
    try:
        if _read_summary(folder)["fingerprint"] == mark and RunFolder(folder).checkpoint.exists():
            return True
    except (OSError, ValueError, KeyError):
        pass
    raise InputError(f"out: {folder} holds a run of other settings or other code; choose another folder")


def _unpack(folder: Path, files: Mapping[str, bytes]) -> None:
    """The folder appears whole or not at all."""
    draft = folder.with_name(f".{folder.name}.part")
    shutil.rmtree(draft, ignore_errors=True)
    for name, content in files.items():
        (draft / name).parent.mkdir(parents=True, exist_ok=True)
        write_file(draft / name, content)
    draft.rename(folder)


def _read_summary(folder: Path) -> dict[str, Any]:
    return dict(json.loads((folder / SUMMARY).read_text()))


def _summarise(folders: list[Path]) -> dict[str, Any]:
    """A seed that never balanced counts as infinite."""
    runs = [_read_summary(folder) for folder in folders]
    returns = [run["test_return"] for run in runs]
    return {
        "seeds_balanced": sum(run["first_balanced"] is not None for run in runs),
        "median_first_balanced": median(run["first_balanced"] or math.inf for run in runs),
        "median_falls": median(run["falls"] for run in runs),
        "median_steps": median(run["steps"] for run in runs),
        "median_test_return": median(returns),
        "worst_test_return": min(returns),
        "test_returns": returns,
    }
