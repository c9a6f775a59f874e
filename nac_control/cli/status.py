"""Say whether a running graph is armed, what it may do, and what it is doing. Exits 1 if no guard answers."""

import argparse

from nac_control.cli.options import add_json
from nac_control.cli.output import show
from nac_control.cli.running_graph import add_namespace, reach_guard


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_namespace(parser)
    add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    with reach_guard(arguments) as guard:
        namespace, status = guard.namespace.removeprefix("/"), guard.status()
    figures = {
        "namespace": namespace,
        "robot": "simulated" if status.identity.robot["sim"] else "hardware",
        "armed": status.armed,
        "hold": status.hold,
        "reason": status.reason,
        "guard": status.allowance,
        "learner": status.activity or None,
    }
    show(figures, arguments.json)
