"""Writes settings.md from the schema: python docs/make_settings.py"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from nac_control.agents import agent_class
from nac_control.reports.runs import setting_text
from nac_control.settings import GROUPS, parse
from nac_control.settings.joints import JOINT_SCHEMA
from nac_control.settings.run import ALGORITHMS
from nac_control.settings.spec import Spec
from nac_control.world.tasks import TASKS, task_defaults

PAGE = Path(__file__).with_name("settings.md")
INTRODUCTION = """\
# Settings

<!-- Written by `python docs/make_settings.py`. Edit nac_control/settings/ and not this page. -->

Each name serves as a launch argument, a flag, a YAML key, a ROS parameter and a Python keyword:
see [giving settings](runs.md#giving-settings). Algorithms, tasks and `preset=paper`
[change some defaults](#defaults-that-change). A run's `config.yaml` has the values that it used.
"""
JOINTS = """\
## Each joint

`JOINT` is a name in `joints`: see [describing a robot](describing.md). `joint` defaults to that name,
but to `slider_to_cart` for `cart`, which is also `prismatic`, and to `cart_to_pendulum` for `pole`.
"""


def page() -> str:
    parts = [INTRODUCTION]
    for title, group in GROUPS.items():
        rows = [_row(name, spec) for name, spec in group.items()]
        parts += [f"## {title}\n", _table(["Setting", "Default", "Allowed", "Meaning"], rows)]
    rows = [_row(f"JOINT.{name}", spec) for name, spec in JOINT_SCHEMA.items()]
    parts += [JOINTS, _table(["Setting", "Default", "Allowed", "Meaning"], rows)]
    agents = {name: agent_class(name) for name in ALGORITHMS}
    return "\n".join(
        [
            *parts,
            "## Defaults that change\n\nEach table wins over those before it.\n",
            _changes("Algorithm", {name: parse(agent.defaults) for name, agent in agents.items()}),
            _changes("Task", {name: task_defaults(name) for name in TASKS}),
            _changes("With `preset=paper`", {name: parse(agent.paper) for name, agent in agents.items()}),
        ]
    )


def _row(name: str, spec: Spec) -> list[str]:
    default = "" if spec.default in (None, "", ()) else f"`{setting_text(spec.default)}`"
    allowed = "true, false" if spec.kind in (bool, bool | None) else spec.allowed
    return [f"`{name}`", default, allowed, f"{spec.help} In {spec.unit}." if spec.unit else spec.help]


def _changes(title: str, changes: Mapping[str, Mapping[str, Any]]) -> str:
    def listed(values: Mapping[str, Any]) -> str:
        return ", ".join(f"`{name}: {setting_text(value)}`" for name, value in values.items())

    return _table(
        [title, "Sets"], [[f"`{key}`", listed(values)] for key, values in changes.items() if values]
    )


def _table(headings: list[str], rows: list[list[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |\n" for line in lines)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
