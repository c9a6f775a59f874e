"""Zero a running graph's force until it is armed again. Exits 0 only once the guard has confirmed."""

import argparse

from nac_control.cli.options import add_namespace, given_namespace
from nac_control.ros import require_rclpy


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_namespace(parser)


def run(arguments: argparse.Namespace) -> None:
    require_rclpy()
    from nac_control.ros.remote import remote

    with remote(given_namespace(arguments)) as guard:
        print(guard.stop(), flush=True)
