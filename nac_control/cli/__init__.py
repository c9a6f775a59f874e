"""The `nac` command. Each subcommand is a module with `add_arguments(parser)` and `run(arguments)`."""

import argparse
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from nac_control.errors import InputError, RunError, unknown
from nac_control.signals import interrupting
from nac_control.threads import start_with_one_thread

COMMANDS = {
    "run": "start the simulator, learner and guard as ROS nodes",
    "arm": "allow a running graph to move its motors",
    "stop": "stop a running graph's motors until it is armed again",
    "status": "say what a running graph may do, and is doing",
    "demo": "watch the nodes learn to balance, in the terminal",
    "train": "learn in one process, without ROS",
    "eval": "score a policy on its task",
    "fit": "fit a policy offline, from rosbags",
    "check": "check a rig before learning on it, or write its first config",
    "inspect": "describe a bag, a checkpoint or a run",
    "export": "write a policy as an ONNX model or a C header",
    "report": "write an HTML report of one run or many",
    "bench": "run a many-seed experiment",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see `{self.prog} --help`)")


def main(argv: Sequence[str] | None = None) -> int:
    start_with_one_thread()
    try:
        with interrupting():
            code = _dispatch(list(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
        return code
    except BrokenPipeError:  # the reader has seen enough, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit complains
        return 128 + signal.SIGPIPE
    except (InputError, RunError, OSError) as error:
        print(f"nac: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        return 130


def _dispatch(words: list[str]) -> int:
    if not words or words[0] in ("-h", "--help"):
        print(_overview())
        return 0
    if words[0] == "--version":
        from importlib.metadata import version

        print(version("nac_control"))
        return 0
    name, *rest = words
    if name not in COMMANDS:
        raise unknown("command", name, COMMANDS)
    from nac_control.cli.options import parse_arguments

    command = import_module(f"{__name__}.{name}")
    parser = _Parser(prog=f"nac {name}", description=command.__doc__, allow_abbrev=False)
    command.add_arguments(parser)
    return int(command.run(parse_arguments(parser, rest)) or 0)


def _overview() -> str:
    commands = "\n".join(f"  {name:9}{summary}" for name, summary in COMMANDS.items())
    return (
        "usage: nac COMMAND [options]\n\nA robot learns control from its own experience.\n\n"
        f"commands:\n{commands}\n\n`nac COMMAND --help` lists a command's options."
    )
