"""Allow a running graph to move its motor. Exits 0 only once the guard has confirmed."""

import argparse

from nac_control.cli.running_graph import add_namespace, reach_guard

add_arguments = add_namespace


def run(arguments: argparse.Namespace) -> None:
    with reach_guard(arguments) as guard:
        print(guard.arm(), flush=True)
