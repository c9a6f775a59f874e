"""Check a rig before learning on it: its topics, joints, rates, QoS and noise. Or write its first config.

Exits 1 if there is something to fix. Nothing is sent to a motor without --push.
"""

import argparse
import math
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from nac_control.cli.options import add_json, add_settings, given_settings
from nac_control.cli.output import show
from nac_control.errors import InputError
from nac_control.ros import require_rclpy
from nac_control.settings import Settings, parse
from nac_control.settings.joints import EFFORT

if TYPE_CHECKING:
    from nac_control.ros.preflight.findings import Finding

HARDEST_PUSH = 0.5  # of max_force
SHORTEST, LONGEST = 1.0, 60.0  # s


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seconds", type=float, default=3.0, help="how long to listen; 3 by default")
    push = "MOVE EACH MOTOR a little, to verify signs and measure lag; up to a fifth of its range by default"
    parser.add_argument("--push", nargs="?", const="true", default="false", metavar="EFFORT", help=push)
    parser.add_argument("--write", metavar="FILE", help="write a first config from the driver at rest")
    add_json(parser)
    add_settings(parser)


def run(arguments: argparse.Namespace) -> int:
    if not SHORTEST <= arguments.seconds <= LONGEST:
        raise InputError(f"seconds must be from {SHORTEST:g} to {LONGEST:g}, not {arguments.seconds:g}")
    return _check(arguments) if arguments.write is None else _write(arguments)


def _check(arguments: argparse.Namespace) -> int:
    from nac_control.ros.hardware import check_for_hardware, unstated_limits
    from nac_control.ros.loading import spare_trainer
    from nac_control.ros.parameters import check_for_nodes
    from nac_control.ros.preflight.findings import Finding
    from nac_control.training.configure import plan

    planned = plan({**given_settings(arguments), "sim": False, "realtime": True})
    settings = planned.settings
    spare_trainer(planned)
    check_for_nodes(settings)
    pushes, effort = arguments.push.lower() != "false", _effort(arguments.push, settings)
    # Someone who has no file yet is told what to put in one.
    unstated = "" if settings.config or pushes else unstated_limits(planned)
    if not unstated:
        check_for_hardware(planned)
    planned.name_idle_settings()
    require_rclpy()
    from nac_control.ros.preflight.at_rest import assess
    from nac_control.ros.preflight.guarded import push
    from nac_control.ros.preflight.probe import listening
    from nac_control.ros.processes.namespace import check_free

    if pushes:
        check_free(settings.namespace, ["nac_guard", "nac_learner"])
    with listening(settings.namespace) as probe:
        _say(f"listening for {arguments.seconds:g} s")
        findings = assess(probe.survey(settings, arguments.seconds), settings, planned.stated)
        if pushes and any(finding.level == "fix" for finding in findings):
            findings.append(Finding("warn", "push", "not tried: fix the above first"))
        elif pushes:
            findings += push(probe, planned, effort, _say)
    findings += [Finding("fix", "limits", unstated)] * bool(unstated)
    faults = sum(finding.level == "fix" for finding in findings)
    if arguments.json:
        show({"ready": not faults, "findings": [finding._asdict() for finding in findings]}, as_json=True)
    else:
        _print(findings)
        print(f"\n{faults} to fix." if faults else "\nNothing to fix.")
    return 1 if faults else 0


def _say(text: str) -> None:
    print("check:", text, file=sys.stderr)


def _print(findings: Sequence["Finding"]) -> None:
    from nac_control.ros.preflight.draft import printable

    width = max(8, *(len(finding.subject) for finding in findings))
    for level, subject, text, _ in findings:
        print(f"{level if level == 'ok' else level.upper():5}{subject:{width}} {printable(text)}")


def _effort(text: str, settings: Settings) -> float | None:
    """The one that is asked for, if any."""
    from nac_control.ros.preflight.findings import is_cart_pole_task

    if text.lower() in ("true", "false"):
        return None
    ranges = [motor.max_action for motor in settings.driven if motor.command_interface == EFFORT]
    if math.isinf(hardest := HARDEST_PUSH * min(ranges, default=math.inf)):
        raise InputError(f"push is an effort, {text}, but no motor takes one; give --push alone")
    with suppress(ValueError):
        if 0 < float(text) <= hardest:
            return float(text)
    most = f"{hardest:g}{' N' * is_cart_pole_task(settings)}"
    least = "the least " * (len(set(ranges)) > 1)
    raise InputError(f"push must be above 0 and at most {most}, half of {least}max_force, not {text}")


def _write(arguments: argparse.Namespace) -> int:
    from nac_control.settings.files import is_saved, read_config
    from nac_control.storage.files import naming

    path, given = Path(arguments.write).expanduser(), parse(given_settings(arguments))
    if arguments.push.lower() != "false":
        raise InputError("--write only listens; settle the file's TODOs, and then give it to --push")
    if os.path.lexists(path):
        raise InputError(f"write: {path} exists; name a new file")
    if not (os.path.isdir(path.parent) and os.access(path.parent, os.W_OK)):
        raise InputError(f"write: {path.parent} is no folder that can be written to")
    if given.get("config"):
        values = read_config(given["config"], given.get("namespace", ""))
        if is_saved(values):  # its defaults would pass for the owner's limits
            raise InputError(f"config {given['config']} is a run's own; start from a rig's file, or none")
        given = values | given
    require_rclpy()
    from nac_control.ros.preflight.draft import printable
    from nac_control.ros.preflight.first_config import first_config
    from nac_control.ros.preflight.probe import listening

    with listening(Settings().updated(given).namespace) as probe:
        _say(f"listening for {arguments.seconds:g} s")
        draft = first_config(probe.explore(arguments.seconds), given)
    with naming(path), path.open("x", encoding="utf-8") as file:
        file.write(draft.text())
    if arguments.json:
        show({"written": str(path), "todo": draft.todo, "remarks": draft.remarks}, as_json=True)
        return 0
    for remark in draft.remarks:
        print(f"WARN {printable(remark)}")
    width = max(map(len, draft.todo), default=0)
    for name, question in draft.todo.items():
        print(f"TODO {name:{width}} {question}")
    print(f"\nWrote {path}. Settle each TODO in it, and then run `nac check --config {path} --push`.")
    return 0
