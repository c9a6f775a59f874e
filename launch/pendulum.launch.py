"""Starts the simulator, learner and guard. Every setting is a launch argument."""

import signal
import sys
from pathlib import Path

from launch.actions import DeclareLaunchArgument, EmitEvent, OpaqueFunction, RegisterEventHandler, Shutdown
from launch.event_handlers import OnShutdown
from launch.events.process import SignalProcess
from launch_ros.actions import Node

from launch import LaunchDescription
from nac_control.errors import InputError, RunError
from nac_control.ros.graph import describe
from nac_control.settings import SCHEMA
from nac_control.settings.files import of_listed_joints

UNSET = "auto"  # a value spelt out here would override those of the task, the preset and the config file


def generate_launch_description():
    arguments = [
        DeclareLaunchArgument(name, default_value=UNSET, description=spec.help)
        for name, spec in SCHEMA.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=start)])


def start(context):
    given = {name: value for name in SCHEMA if (value := context.launch_configurations[name]) != UNSET}
    if any(Path(word).name == Path(__file__).name for word in sys.argv):
        # Not included by another launch file, so an unknown argument is a misspelt setting.
        typed = dict(word.split(":=", 1) for word in context.argv if not word.startswith("launch-prefix"))
        given |= {name: value for name, value in typed.items() if name not in SCHEMA}
    try:
        given |= of_listed_joints(given, context.launch_configurations)
        graph = describe(given, inside=context.launch_configurations.get("ros_namespace", ""))
    except InputError as error:
        print(f"nac: {error}", file=sys.stderr)
        sys.exit(2)
    nodes = [
        Node(
            package=process.package,
            executable=process.executable,
            namespace=f"/{graph.settings.namespace}",
            arguments=list(process.arguments),
            additional_env=graph.environment,
            output="screen",
            on_exit=end_run if process.essential else None,
        )
        for process in graph.processes
    ]
    # On Ctrl-C launch counts on the terminal to signal the nodes, and otherwise leaves them running for 5 s.
    stop = SignalProcess(signal_number=signal.SIGINT, process_matcher=nodes.__contains__)
    relay = OnShutdown(on_shutdown=lambda event, _: [EmitEvent(event=stop)] if event.due_to_sigint else None)
    return [*nodes, RegisterEventHandler(relay)]


def end_run(exited, context):
    if context.is_shutdown:
        return None
    if exited.returncode:
        raise RunError(f"{exited.process_name} failed")  # the only way to make launch exit with 1
    return Shutdown(reason=f"{exited.process_name} has finished")
