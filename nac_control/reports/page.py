"""`nac report`: one HTML page that needs no other file and no network."""

import json
import math
import os
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from nac_control.errors import InputError
from nac_control.reports.curves import MAX_POINTS, learning_charts, timing_charts
from nac_control.reports.drawing import COLOURS, style
from nac_control.reports.maps import draw_maps, visited
from nac_control.reports.playback import playback
from nac_control.reports.runs import Run, find_runs, group_runs, setting_text
from nac_control.settings import Settings
from nac_control.storage.checkpoint import read_checkpoint
from nac_control.storage.replay import read_replays
from nac_control.world.quantities import legend

MAX_DETAILED = 8
MAX_EVENTS = 200
_TITLES = {
    "episodes": "Episodes",
    "steps": "Steps",
    "falls": "Falls",
    "first_balanced": "First full episode",
    "first_success": "First success",
    "last_return": "Last return",
    "missed": "Missed deadlines",
    "guard_events": "Guard events",
}


def report_page(
    paths: Iterable[str | os.PathLike[str]], progress: Callable[[float, str], None] = lambda done, note: None
) -> str:
    """The page for run folders, or for folders of them."""
    found, runs = find_runs(paths), []
    for count, (path, name) in enumerate(found.items()):
        progress(0.3 * count / len(found), f"reading {name}")
        runs.append(Run(path, name))
    groups = group_runs(runs)
    colours = list(islice(cycle(COLOURS), len(groups)))
    every = len(runs) <= MAX_DETAILED
    shown = [
        (run, group, colour)
        for group, colour in zip(groups, colours, strict=True)
        for run in (group.runs if every else [group.typical])
    ][:MAX_DETAILED]
    with style():
        curves = learning_charts(groups, colours) if any(len(run.numbers) for run in runs) else []
        details = []
        for count, (run, group, colour) in enumerate(shown):
            progress(0.3 + 0.7 * count / len(shown), f"drawing {run.name}")
            details.append({"run": run, "group": group, "colour": colour, **_details(run)})
    options: Any = {"undefined": StrictUndefined, "trim_blocks": True, "lstrip_blocks": True}
    environment = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True, **options)
    environment.filters |= {"number": _number, "setting": setting_text}
    return environment.get_template("page.html.jinja").render(
        tasks=list(dict.fromkeys(run.settings["task"] for run in runs if "task" in run.settings)),
        runs=runs,
        groups=list(zip(groups, colours, strict=True)),
        titles=_titles(runs),
        curves=curves,
        averaged=any(len(run.numbers) > MAX_POINTS for run in runs),
        details=details,
        max_events=MAX_EVENTS,
    )


def _titles(runs: list[Run]) -> dict[str, str]:
    """Of the figures that say something about these runs."""
    figures = [run.figures() for run in runs]
    kept = {name for each in figures for name, value in each.items() if value not in (None, math.inf)}
    balancing = any(each["falls"] for each in figures) and "first_success" not in kept
    kept = kept | {"first_balanced"} if balancing else kept - {"first_balanced"}
    return {name: title for name, title in _TITLES.items() if name in kept}


def _details(run: Run) -> dict[str, Any]:
    folder, maps, replay = run.folder, [], None
    if folder.checkpoint.exists():
        checkpoint = read_checkpoint(folder.checkpoint)
        replays = read_replays(folder.replay) if folder.replay.exists() else []
        try:
            settings, spaces = Settings().updated(checkpoint.settings), checkpoint.policy.spaces
            seen = visited(checkpoint, replays)
            maps = draw_maps(checkpoint, seen, legend(settings, spaces)) if len(seen) else []
        except (LookupError, ValueError) as error:
            raise InputError(f"{folder.checkpoint} does not fit its run or this release ({error})") from error
        if replays:
            replay = playback(run, replays, spaces, settings)
    return {
        "maps": maps,
        "replay": replay,
        "timing": timing_charts(run) if len(run.timing["time"]) else [],
        "event_counts": Counter(event[2:] for event in run.events).most_common(MAX_EVENTS),
        "fit": _read_fit(folder.path / "fit.json"),
    }


def _read_fit(path: Path) -> dict[str, Any] | None:
    """What `nac fit` found, if it made the folder."""
    if not path.exists():
        return None
    try:
        fit = json.loads(path.read_text(encoding="utf-8-sig"))
        return {name: fit[name] for name in ("bags", "fitted", "held_out", "estimate", "warnings")}
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged ({type(error).__name__}: {error})") from error


def _number(value: float | None) -> str:
    if value is None:
        return "–"
    if value == math.inf:
        return "never"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
