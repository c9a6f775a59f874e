"""Start the simulator, learner and guard as ROS nodes, as the launch file does. Ctrl-C saves and stops."""

import argparse

from nac_control.cli.options import add_settings, given_settings

add_arguments = add_settings


def run(arguments: argparse.Namespace) -> int:
    from nac_control.ros.graph import describe
    from nac_control.ros.processes.supervisor import supervise

    return supervise(describe(given_settings(arguments)))
