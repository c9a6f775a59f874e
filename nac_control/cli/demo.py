"""Run the real nodes in lockstep until the robot balances, and show it live."""

import argparse
import os
import sys

from nac_control.cli.options import add_settings, given_settings

DEFAULTS = {"realtime": False, "stop_when_balanced": 1}


add_arguments = add_settings


def run(arguments: argparse.Namespace) -> int:
    from nac_control.data.progress import first_balanced
    from nac_control.ros.graph import describe
    from nac_control.ros.processes.supervisor import supervise
    from nac_control.storage.run_folder import RunFolder
    from nac_control.world.objective import lasting_is_balancing

    # A demo has no business on the network, or with another demo.
    os.environ.setdefault("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    os.environ["RCUTILS_CONSOLE_OUTPUT_FORMAT"] = "[{severity}] {message}"
    watched = sys.stdout.isatty()
    own = {"slow_start": watched, "namespace": f"nac_demo_{os.getpid()}"}
    graph = describe(DEFAULTS | own | given_settings(arguments))
    if watched:
        from nac_control.cli.live_view import LiveView

        with LiveView(graph) as view:
            code = supervise(graph, view.log, view.refresh)
    else:
        code = supervise(graph, sys.stdout.buffer)

    folder = RunFolder(graph.settings.out)
    if not code and folder.checkpoint.exists():
        episodes = folder.read_episodes()
        falls = sum(episode.failed for episode in episodes)
        balanced = first_balanced(episodes[-1:], lasting_is_balancing(graph.settings))
        outcome = "Balanced" if balanced else "Stopped"
        print(f"{outcome} after {falls} fall{'s' * (falls != 1)}. The run is in {folder.path}")
    return code
