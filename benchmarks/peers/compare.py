"""Run nac_control beside its peers on the same tasks, seeds and tests, and print the tables of docs/peers.md.

The peers are installed into virtual environments under --out on first use. Each trial is one process on one
core, and is kept in --out, so an interrupted comparison resumes.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
from pathlib import Path

from cases import CASES, ENVIRONMENTS, FIRST_SEED, Entry

HERE = Path(__file__).resolve().parent
ONE_THREAD = {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

Trial = dict[str, float]


def python_for(entry: Entry, out: Path) -> Path:
    if entry.environment is None:
        return Path(sys.executable)
    folder = out / entry.environment
    if not (folder / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", *ENVIRONMENTS[entry.environment]], check=True)
        (folder / "installed").touch()
    return folder / "bin/python"


def trial(case: str, entry: Entry, seed: int, out: Path, again: bool) -> Trial:
    result = out / f"{case}-{entry.learner}-{seed}.json"
    if again or not result.exists():
        print(f"{case}: {entry.learner}, seed {seed}", file=sys.stderr, flush=True)
        subprocess.run(
            [python_for(entry, out), HERE / "trial.py", case, entry.learner, str(seed), result],
            env=os.environ | ONE_THREAD | {"PYTHONPATH": str(HERE.parents[1])},
            stdout=sys.stderr,
            check=True,
        )
    return json.loads(result.read_text())


def until_solved(trials: list[Trial], key: str, digits: int = 0) -> str:
    """Median and range. A seed that never got there counts as worse than any that did."""
    values = [each[key] if each["solved"] else math.inf for each in trials]
    median, low, high = (
        f"{value:,.{digits}f}" if math.isfinite(value) else "never"
        for value in (statistics.median(values), min(values), max(values))
    )
    return median if low == high else f"{median} ({low} to {high})"


def row(name: str, trials: list[Trial]) -> str:
    cells = [
        name,
        f"{sum(each['solved'] for each in trials)} of {len(trials)}",
        until_solved(trials, "steps"),
        until_solved(trials, "falls"),
        until_solved(trials, "cpu_seconds", 2),
        f"{statistics.median(each['act_microseconds'] for each in trials):.2f}",
        f"{statistics.median(each['peak_mib'] for each in trials):.0f}",
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--learners", nargs="+", help="only these, named as in the tables")
    parser.add_argument("--again", action="store_true", help="repeat the trials that are already kept")
    parser.add_argument("--out", type=Path, default=Path("runs/peers"))
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

    for name in args.cases:
        case = CASES[name]
        print(f"\n## {case.title}\n")
        print("| Learner | Solved | Steps | Falls | CPU s | Act, µs | Peak MiB |\n" + "|---" * 7 + "|")
        for entry in case.entries:
            if args.learners is None or entry.learner in args.learners:
                seeds = range(FIRST_SEED, FIRST_SEED + entry.seeds)
                trials = [trial(name, entry, seed, args.out, args.again) for seed in seeds]
                print(row(entry.learner, trials), flush=True)


if __name__ == "__main__":
    main()
