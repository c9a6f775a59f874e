"""Run a many-seed experiment. Settings given here go on top of the suite's own.

After an interruption, the same command goes on from where it stopped.
"""

import argparse
from importlib import import_module
from typing import Any

from nac_control.bench.fingerprint import fingerprint
from nac_control.bench.trials import FIRST_SEED, SUITES, Bench
from nac_control.cli.options import add_json, add_settings, given_settings
from nac_control.cli.output import output_folder, progress, show
from nac_control.errors import InputError
from nac_control.settings import parse
from nac_control.settings.files import read_config
from nac_control.settings.spec import Spec
from nac_control.settings.yaml_text import load_yaml

_SEEDS = Spec(None, "How many seeds. --seed is the first.", low=1, high=10_000, kind=int | None)
_JOBS = Spec(None, "Processes on this machine. One a core if unset.", low=1, high=256, kind=int | None)
_NOT_IN_A_GRID = {"seed": "use --seeds", "out": "each run gets a folder", "config": "run each in turn"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    suites = "; ".join(f"{name}: {text}" for name, text in SUITES.items())
    parser.add_argument("suite", choices=SUITES, help=suites)
    parser.add_argument("--seeds", metavar="N", help=_SEEDS.help)
    parser.add_argument("--case", action="append", default=[], help="Run only this case. May be repeated.")
    grid = "For sweep: try each of these values. If repeated, every combination runs."
    parser.add_argument("--grid", action="append", default=[], metavar="SETTING=A,B", help=grid)
    place = parser.add_mutually_exclusive_group()
    place.add_argument("--jobs", metavar="N", help=_JOBS.help)
    place.add_argument("--cluster", metavar="ADDRESS", default="", help="Run on this Dask scheduler.")
    add_json(parser)
    add_settings(parser)


def run(arguments: argparse.Namespace) -> None:
    suite, settings = arguments.suite, parse(given_settings(arguments))
    seeds, jobs = _SEEDS.parse("seeds", arguments.seeds), _JOBS.parse("jobs", arguments.jobs)
    # Read here and once, since workers may not have the file, and it may change while they run.
    if config := settings.pop("config", ""):
        settings = read_config(config) | settings
        settings.pop("config", None)
    grid = _grid(arguments.grid)
    if grid and suite != "sweep":
        raise InputError("--grid belongs to `nac bench sweep`")
    if arguments.cluster and suite == "speed":
        raise InputError("speed times this machine, so it takes no --cluster")
    seed, out = settings.pop("seed", None), settings.pop("out", "")
    name = f"sweep-{fingerprint(settings, grid)[:8]}" if suite == "sweep" else f"bench-{suite}"
    folder = output_folder(out or f"runs/{name}")

    with progress(suite, 1.0) as update:
        first, cases, cluster = FIRST_SEED if seed is None else seed, arguments.case, arguments.cluster
        bench = Bench(folder, seeds, first, cases, settings, jobs or -1, update, cluster, grid)
        figures = import_module(f"nac_control.bench.{suite}").run(bench)
    show(figures | ({"resumed_trials": bench.resumed} if bench.resumed else {}), arguments.json)
    bench.finish()


def _grid(axes: list[str]) -> dict[str, list[Any]]:
    grid: dict[str, list[Any]] = {}
    for axis in axes:
        key, _, text = axis.partition("=")
        name = key.strip().replace("-", "_")
        try:
            values = load_yaml(f"[{text}]")
        except InputError:
            values = []
        if not values:
            raise InputError(f"--grid takes a setting and its values, as in discount=0.9,0.99, not {axis!r}")
        if name in grid or name in _NOT_IN_A_GRID:
            raise InputError(f"--grid cannot vary {name}: {_NOT_IN_A_GRID.get(name, 'it is given twice')}")
        parsed = [parse({name: value}) for value in values]
        if any(name not in point for point in parsed):
            raise InputError(f"--grid varies one setting at a time, such as {name}.NAME")
        grid[name] = list(dict.fromkeys(point[name] for point in parsed))
    return grid
