"""Fit a policy on rosbags, without ROS, and estimate its worth on held-out episodes."""

import argparse

from nac_control.cli.options import add_json, add_settings, given_settings
from nac_control.cli.output import progress, show_with_warnings
from nac_control.storage.bags import require_mcap


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", metavar="BAG", nargs="*", help="a bag's folder or file, or a folder of bags")
    add_json(parser)
    add_settings(parser)


def run(arguments: argparse.Namespace) -> None:
    require_mcap()
    from nac_control.training.offline import fit_bags

    with progress("fit") as update:
        result = fit_bags(arguments.paths, given_settings(arguments), report=lambda note: update(0, note))
    show_with_warnings(result.figures(), result.warnings, arguments.json)
