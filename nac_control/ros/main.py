"""The executables: how a node's process starts and ends."""

import gc
import os
import signal
import sys
from importlib import import_module

from nac_control.errors import InputError, RunError
from nac_control.signals import ENDING
from nac_control.threads import start_with_one_thread

LAUNCHER_VARIABLE = "NAC_LAUNCHER_PID"
SETTINGS_VARIABLE = "NAC_SETTINGS"


def nac_sim() -> int:
    return _run("sim", "SimNode")


def nac_learner() -> int:
    return _run("learner", "LearnerNode")


def nac_guard() -> int:
    return _run("guard", "GuardNode")


def _run(module: str, class_name: str) -> int:
    """Step a node until it has `finished`, a signal comes or its launcher is gone, and then `close` it."""
    for number in ENDING:  # before the slow imports; nothing needs saving or stopping yet
        signal.signal(number, lambda *_: os._exit(0))
    start_with_one_thread()
    gc.disable()
    try:
        import rclpy

        from nac_control.ros.processes.arguments import read_arguments
        from nac_control.ros.processes.namespace import claim
        from nac_control.ros.spin import Spinner, start_rclpy

        setup, ros_arguments = read_arguments(f"nac_{module}", sys.argv)
        place = claim(setup.settings.namespace, f"nac_{module}")
        try:
            start_rclpy(ros_arguments)
        except RuntimeError as error:
            raise InputError(str(error)) from None
        node = getattr(import_module(f"nac_control.ros.{module}"), class_name)(setup)
        gc.freeze()  # or each full collection would walk all that was imported, inside some control step
        gc.enable()

        signals: list[int] = []
        for number in ENDING:
            signal.signal(number, lambda caught, _: signals.append(caught))
        launcher = int(os.environ.get(LAUNCHER_VARIABLE, 0))
        try:
            spinner = Spinner(node)
            while not (signals or node.finished or (launcher and os.getppid() != launcher)):
                spinner.spin(node.step())
        finally:
            for number in ENDING:  # or a second Ctrl-C would kill the interpreter as it exits
                signal.signal(number, signal.SIG_IGN)
            node.close()
            node.destroy_node()
            rclpy.shutdown()
            place.close()
    except (InputError, RunError) as error:
        print(f"nac_{module}: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    return 0


if __name__ == "__main__":
    sys.exit({main.__name__: main for main in (nac_sim, nac_learner, nac_guard)}[sys.argv[1]]())
