"""A node's command line. Its files are read as `--config` reads them, so that a file has one meaning."""

import argparse
import json
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from nac_control.errors import InputError
from nac_control.robot.description import check_description
from nac_control.ros.main import SETTINGS_VARIABLE
from nac_control.ros.parameters import check_for_nodes
from nac_control.settings import Settings, parse
from nac_control.settings.files import RCLPY_PARAMETERS, read_config
from nac_control.settings.yaml_text import load_yaml


class Setup(NamedTuple):
    """What a node is started with."""

    settings: Settings
    launch: str
    """Shared by the nodes of one launch. Empty for nodes that are started one by one."""
    stated: Sequence[str]
    """The settings that the user gave."""

    def encode(self) -> str:
        return json.dumps([self.settings.values(), *self[1:]])


def read_arguments(node: str, words: list[str]) -> tuple[Setup, list[str]]:
    """Gives also the words that are left for rclpy."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("--params-file", action="append", default=[])
    parser.add_argument("-p", "--param", action="append", default=[])
    try:
        arguments, rest = parser.parse_known_args([word for word in words if word != "--"])
    except argparse.ArgumentError as error:
        raise InputError(str(error)) from None
    name = _remapped(rest, node, "__node|__name") or node
    given = _parameters(arguments.param, (node, name))
    if namespace := _remapped(rest, node, "__ns"):
        given |= parse({"namespace": namespace})
    launched = os.environ.get(SETTINGS_VARIABLE)
    files = [
        read_config(path, given.get("namespace", ""), name, required=not launched)
        for path in arguments.params_file
    ]
    if launched:
        values, *others = json.loads(launched)
        for overrides in (*files, given):
            values |= overrides
        setup = Setup(Settings().updated(values), *others)
        check_description(setup.settings, values)
    else:
        setup = _by_hand(node, given, files)
    check_for_nodes(setup.settings)
    return setup, rest


def _by_hand(node: str, given: dict[str, Any], files: list[dict[str, Any]]) -> Setup:
    from nac_control.ros.hardware import check_for_hardware, unstated_limits
    from nac_control.training.configure import plan
    from nac_control.world.tasks import task_class

    planned = plan(given, files)
    settings = planned.settings
    task_class(settings.task)  # refuses one that the nodes cannot run
    absolute = any(motor.command_topic.startswith("/") for motor in settings.driven)
    a_rigs_file = absolute and settings.realtime and not unstated_limits(planned)
    if a_rigs_file and "sim" not in planned.stated and node != "nac_sim":
        planned = replace(planned, settings=replace(settings, sim=False))
    if not planned.settings.sim and node != "nac_sim":
        check_for_hardware(planned)
    if node == "nac_learner":
        planned.name_idle_settings()
    return Setup(planned.settings, "", sorted(planned.stated))


def _remapped(words: list[str], node: str, what: str) -> str:
    """As in ROS, the first rule wins."""
    rules = (re.fullmatch(rf"(?:{node}:)?(?:{what}):=(.*)", word) for word in words)
    return next((rule[1] for rule in rules if rule), "")


def _parameters(words: list[str], our_names: Sequence[str]) -> dict[str, Any]:
    given: dict[str, Any] = {}
    for word in words:
        if not (rule := re.fullmatch(r"(?:([\w/]+):)?([^:=]+):=(.*)", word, re.DOTALL)):
            raise InputError(f"expected a parameter as name:=value, not {word!r}")
        node, name, text = rule.groups()
        if (not node or node in our_names) and not name.startswith(RCLPY_PARAMETERS):
            given |= parse({name: load_yaml(text) if text.startswith(("'", '"')) else text})
    return given
