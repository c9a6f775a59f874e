"""How `nac arm`, `nac stop` and `nac status` find a running guard."""

import argparse
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from nac_control.ros import require_rclpy
from nac_control.settings import SCHEMA
from nac_control.settings.files import read_config

if TYPE_CHECKING:
    from nac_control.ros.remote import Remote


def add_namespace(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--namespace", metavar="NAME", help="where the graph lives; nac by default")
    parser.add_argument("--config", metavar="FILE", help="take the namespace from this file")


def reach_guard(arguments: argparse.Namespace) -> "AbstractContextManager[Remote]":
    require_rclpy()
    from nac_control.ros.remote import remote

    values = read_config(arguments.config) if arguments.config and not arguments.namespace else {}
    return remote(SCHEMA["namespace"].parse("namespace", arguments.namespace or values.get("namespace")))
