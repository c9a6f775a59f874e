"""The robot and its learning curve in a terminal, drawn from what the running nodes publish."""

import contextlib
import math
import sys
import tempfile
import time
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rich.console import Group, RenderableType
from rich.live import Live
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from nac_control.data.progress import Episode
from nac_control.errors import InputError
from nac_control.robot.estimation import Estimator
from nac_control.robot.fields import Readings
from nac_control.ros import requests, wire
from nac_control.ros.figure import Figure, figure
from nac_control.ros.graph import Graph
from nac_control.ros.sensors import Sensors
from nac_control.ros.spin import Spinner, helper_node
from nac_control.storage.run_folder import RunFolder
from nac_control.world.tasks import make_task

FRAME_PERIOD = 1 / 25  # s
ROWS, LOG_LINES = 12, 4
STYLES = {"rail": "bright_black", "cart": "bold blue", "link": "blue", "pole": "bold yellow", "force": "red"}
NEWEST = QoSProfile(depth=2, reliability=ReliabilityPolicy.BEST_EFFORT)  # two tell a velocity
BRAILLE = 0x2800
BRAILLE_DOTS = ((0x01, 0x08), (0x02, 0x10), (0x04, 0x20), (0x40, 0x80))  # four down and two across in a cell
BLOCKS = " ▁▂▃▄▅▆▇█"


def draw_rig(drawn: Figure, columns: int) -> Text:
    scale = min((4 * ROWS - 1) / (drawn.high - drawn.low), (columns - 1) / drawn.reach)
    cells = [[(" ", "")] * columns for _ in range(ROWS)]

    def dot_at(x: float, z: float) -> tuple[int, int]:
        return 4 * ROWS - 1 - round((z - drawn.low) * scale), columns + round(x * scale)

    for look, points, _ in drawn.parts:
        for start, end in pairwise(points):
            for x, z in np.linspace(
                start, end, min(math.ceil(2 * scale * math.dist(start, end)), 8 * columns)
            ):
                top, left = dot_at(x, z)
                for shift in (-1, 0, 1) if look == "cart" else (0,):
                    (row, down), (column, across) = divmod(top + shift, 4), divmod(left, 2)
                    if 0 <= row < ROWS and 0 <= column < columns:
                        dots = max(ord(cells[row][column][0]), BRAILLE) | BRAILLE_DOTS[down][across]
                        cells[row][column] = chr(dots), STYLES[look]
    room = max(round(scale * drawn.size) - 1, 1)  # a gauge's width, in letters
    for _, points, text in drawn.parts:
        if label := text if len(text) <= room else text.partition(" ")[0][:room]:
            top, left = dot_at(*points[0])
            for column, letter in enumerate(label, (left - len(label) + 1) // 2):
                if 0 <= column < columns:
                    cells[top // 4][column] = letter, ""
    return Text("\n").join(Text.assemble(*row) for row in cells)


def draw_curve(episodes: Sequence[Episode], columns: int, longest: int) -> Text:
    """One bar an episode, or the mean of several once they outnumber the columns, on a log scale."""
    label_width = len(str(longest)) + 1
    room = max(columns - label_width, 1)
    together = max(math.ceil(len(episodes) / room), 1)
    groups = [episodes[start : start + together] for start in range(0, len(episodes), together)]
    bar_width = 2 if 2 * len(groups) <= room else 1
    lines = []
    for row in reversed(range(ROWS)):
        label = round(longest ** ((row + 1) / ROWS)) if row % 3 == 2 else ""
        line = Text(f"{label} ".rjust(label_width))
        for group in groups:
            steps = sum(episode.steps for episode in group) / len(group)
            eighths = round(8 * (ROWS * math.log(max(steps, 1)) / math.log(max(longest, 2)) - row))
            colour = "red" if any(episode.failed for episode in group) else "green"
            line.append(BLOCKS[min(max(eighths, 0), 8)].ljust(bar_width), colour)
        lines.append(line)
    return Text("\n").join(lines)


class LiveView(contextlib.ExitStack):
    """Give the nodes `log` for their output, and call `refresh` while they run."""

    def __init__(self, graph: Graph) -> None:
        super().__init__()
        settings = self._settings = graph.settings
        self._task, self._folder = make_task(settings), RunFolder(settings.out)
        period = 1 / settings.control_rate
        self._estimator = Estimator(settings.described, period, check_velocities=False)
        self._actions: Sequence[float] = [0.0] * len(settings.driven)
        self._status = ""
        self._episodes: list[Episode] = []
        self._log_path = Path(self.enter_context(tempfile.TemporaryDirectory()), "output")
        self.log = self.enter_context(self._log_path.open("ab"))

        node = self._node = self.enter_context(helper_node("nac_view", settings.namespace))
        self._sensors = Sensors(node, settings, self._on_readings, NEWEST)
        self._requests: Any = None
        node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 10)
        self._spinner, self._learner = Spinner(node, topics_only=True), f"/{settings.namespace}/nac_learner"

        self.callback(self._repeat_failure)
        self._live = self.enter_context(Live(auto_refresh=False))
        self.callback(self.refresh)

    def refresh(self) -> None:
        time.sleep(FRAME_PERIOD)
        self._sensors.connect()
        self._spinner.spin(0.0)
        if (
            not self._requests and self._estimator.state()
        ):  # any sooner, the learner might take us for its guard
            kind = requests.request_class(self._settings)
            self._requests = self._node.create_subscription(kind, wire.REQUESTS, self._on_request, NEWEST)
        with contextlib.suppress(InputError):  # the learner has not made the folder yet
            self._episodes = self._folder.read_episodes()
        self._live.update(self._render(), refresh=True)

    def _on_readings(self, readings: Readings) -> None:
        self._estimator.add(*readings, time.monotonic())

    def _on_request(self, request: Any) -> None:
        if len(actions := requests.read_actions(request)) == len(self._actions):
            self._actions = actions

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        for status in message.status:
            if status.name == self._learner:
                self._status = status.message

    def _render(self) -> RenderableType:
        settings, columns = self._settings, max(min(self._live.console.width, 110) // 2 - 4, 10)
        state = self._estimator.state() or self._task.start_centre.tolist()
        rig = draw_rig(figure(settings, self._task.plant, state, self._actions), columns)
        curve = draw_curve(self._episodes, columns, settings.episode_steps or 1)
        falls = sum(episode.failed for episode in self._episodes)
        panels = Table.grid()
        panels.add_row(
            Panel(rig, title=Text(f"{settings.algorithm} on {settings.task}"), width=columns + 4),
            Panel(curve, title="steps per episode", subtitle=f"falls: {falls}", width=columns + 4),
        )
        status = self._status if self._estimator.state() else "starting; the first run compiles for a while"
        lines = self._lines()[-LOG_LINES:] or [""]
        log = Text("\n".join(lines), "dim", no_wrap=True, overflow="ellipsis")
        return Group(panels, Text(status, "bold", no_wrap=True, overflow="ellipsis"), log)

    def _lines(self) -> list[str]:
        return self._log_path.read_text(errors="replace").splitlines()

    def _repeat_failure(self) -> None:
        """The view cuts lines short, so what a failing node said is given again in full."""
        for line in self._lines():
            if not line.startswith("["):
                print(line, file=sys.stderr)
