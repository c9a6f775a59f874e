"""Check a rig before learning on it: its topics, joints, rates, QoS and noise.

Exits 1 if there is something to fix. Nothing is sent to the motor without --push.
"""

import argparse
import sys
from contextlib import suppress
from functools import partial

from nac_control.cli.options import add_json, add_settings, given_settings
from nac_control.cli.output import show
from nac_control.errors import InputError
from nac_control.ros import require_rclpy

USUAL_PUSH, HARDEST_PUSH = 0.2, 0.5  # of max_force
SHORTEST, LONGEST = 1.0, 60.0  # s


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seconds", type=float, default=3.0, help="how long to listen; 3 by default")
    push = "MOVE THE CART a little, to verify signs and measure lag; a fifth of max_force by default"
    parser.add_argument("--push", nargs="?", const="true", default="false", metavar="NEWTONS", help=push)
    add_json(parser)
    add_settings(parser)


def run(arguments: argparse.Namespace) -> int:
    from nac_control.ros.hardware import check_for_hardware, unstated_limits
    from nac_control.ros.loading import spare_trainer
    from nac_control.ros.parameters import check_for_nodes
    from nac_control.ros.preflight.findings import Finding
    from nac_control.training.configure import plan

    planned = plan({**given_settings(arguments), "sim": False, "realtime": True})
    settings = planned.settings
    spare_trainer(planned)
    check_for_nodes(settings)
    push_force = _push_force(arguments.push, settings.max_force)
    # Someone who has no file yet is told what to put in one.
    unstated = "" if settings.config or push_force else unstated_limits(planned)
    if not unstated:
        check_for_hardware(planned)
    planned.name_idle_settings()
    if not SHORTEST <= arguments.seconds <= LONGEST:
        raise InputError(f"seconds must be from {SHORTEST:g} to {LONGEST:g}, not {arguments.seconds:g}")
    require_rclpy()
    from nac_control.ros.preflight.probe import check

    findings = check(planned, arguments.seconds, push_force, partial(print, "check:", file=sys.stderr))
    findings += [Finding("fix", "limits", unstated)] * bool(unstated)
    faults = sum(finding.level == "fix" for finding in findings)
    if arguments.json:
        show({"ready": not faults, "findings": [finding._asdict() for finding in findings]}, as_json=True)
    else:
        for level, subject, text, _ in findings:
            print(f"{level if level == 'ok' else level.upper():5}{subject:9}{text}")
        print(f"\n{faults} to fix." if faults else "\nNothing to fix.")
    return 1 if faults else 0


def _push_force(text: str, max_force: float) -> float | None:
    if text.lower() in ("true", "false"):
        return USUAL_PUSH * max_force if text.lower() == "true" else None
    hardest = HARDEST_PUSH * max_force
    with suppress(ValueError):
        if 0 < float(text) <= hardest:
            return float(text)
    raise InputError(f"push must be above 0 and at most {hardest:g} N, half of max_force, not {text}")
