"""Say whether a running graph is armed, what it may do, and what it is doing. Exits 1 if no guard answers."""

import argparse

from nac_control.cli.options import add_json, add_namespace, given_namespace
from nac_control.cli.output import show
from nac_control.ros import require_rclpy


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_namespace(parser)
    add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    require_rclpy()
    from nac_control.ros.remote import remote

    namespace = given_namespace(arguments)
    with remote(namespace) as guard:
        status = guard.status()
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
