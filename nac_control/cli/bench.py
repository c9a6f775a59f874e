"""Run a many-seed experiment. Settings given here go on top of the suite's own."""

import argparse
from importlib import import_module
from pathlib import Path

from nac_control.cli.options import add_json, add_settings, given_settings
from nac_control.cli.output import progress, show
from nac_control.experiments.trials import FIRST_SEED, SUITES, Bench


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "suite", choices=SUITES, help="; ".join(f"{name}: {text}" for name, text in SUITES.items())
    )
    parser.add_argument("--seeds", type=int, help="how many seeds; --seed is the first")
    parser.add_argument("--case", action="append", default=[], help="run only this case; may be repeated")
    parser.add_argument("--jobs", type=int, default=-1, help="processes; one a core by default")
    add_json(parser)
    add_settings(parser)


def run(arguments: argparse.Namespace) -> None:
    settings = given_settings(arguments)
    out = Path(settings.pop("out", f"runs/bench-{arguments.suite}"))
    first_seed = int(settings.pop("seed", FIRST_SEED))
    out.mkdir(parents=True, exist_ok=True)
    with progress(arguments.suite, 1.0) as update:
        bench = Bench(out, arguments.seeds, first_seed, arguments.case, settings, arguments.jobs, update)
        figures = import_module(f"nac_control.experiments.{arguments.suite}").run(bench)
    show(figures, arguments.json)
