"""Fit a policy on rosbags, without ROS, and estimate its worth on held-out episodes."""

import argparse
import sys

from nac_control.cli.options import add_json, add_settings, given_settings
from nac_control.cli.output import progress, show
from nac_control.storage.bags import require_mcap


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", metavar="BAG", nargs="*", help="a rosbag2 folder or file, or a folder of them"
    )
    add_json(parser)
    add_settings(parser)


def run(arguments: argparse.Namespace) -> None:
    require_mcap()
    from nac_control.training.offline import fit_bags

    with progress("fit") as update:
        result = fit_bags(
            arguments.paths, given_settings(arguments), keep=True, report=lambda note: update(0, note)
        )
    figures = result.figures()
    if not arguments.json:
        del figures["warnings"]
    show(figures, arguments.json)
    for warning in result.warnings:
        print(f"nac: warning: {warning}", file=sys.stderr)
