"""Describe a bag, a checkpoint or a run folder."""

import argparse
from pathlib import Path

from nac_control.cli.options import add_json
from nac_control.cli.output import progress, show_with_warnings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", type=Path, help="a bag or its file, a checkpoint, or a run")
    add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    from nac_control.reports.inspection import describe

    with progress("inspect") as update:
        figures, warnings = describe(arguments.path.expanduser(), lambda note: update(0, note))
    show_with_warnings(figures, warnings, arguments.json)
