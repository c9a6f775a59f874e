"""Learning curves with bands over seeds, and the control loop's timing."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib.ticker import EngFormatter, MaxNLocator

from nac_control.reports.drawing import ALARM, COLOURS, MUTED, new_axes, svg
from nac_control.reports.runs import Group, Run
from nac_control.world.spaces import Array, End

MAX_POINTS = 300
MAX_MARKS = 60
Column = Callable[[Run], Array]
CHARTS: dict[tuple[str, str], tuple[Column, Column]] = {
    ("episode", "return"): (lambda run: run.numbers, lambda run: run.returns),
    ("episode", "steps in the episode"): (lambda run: run.numbers, lambda run: run.steps),
    ("steps of interaction", "return"): (lambda run: run.steps.cumsum(), lambda run: run.returns),
}


def learning_charts(groups: Sequence[Group], colours: Sequence[str]) -> list[Markup]:
    charts = []
    for names, (x_of, y_of) in CHARTS.items():
        axes = new_axes(*names)
        for group, colour in zip(groups, colours, strict=True):
            if runs := [run for run in group.runs if len(run.numbers)]:
                _draw_curve(axes, runs, x_of, y_of, colour)
                _draw_stages(axes, runs, x_of, colour)
        axes.grid(axis="y")
        axes.set_axisbelow(True)
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        charts.append(svg(axes))
    return charts


def aligned(xs: Sequence[Array], ys: Sequence[Array]) -> tuple[Array, Array]:
    """Shared points, and each run's mean since the point before.

    Where a run has nothing new it keeps its last value, so that seeds which stop early still count.
    """
    points = np.unique(np.concatenate(xs))
    if len(points) > MAX_POINTS:
        points = np.linspace(points[0], points[-1], MAX_POINTS)
    rows = []
    for x, y in zip(xs, ys, strict=True):
        order = np.argsort(x, kind="stable")
        ends = np.searchsorted(x[order], points, "right").clip(1)
        starts = np.minimum(np.r_[0, ends[:-1]], ends - 1)
        sums = np.r_[0.0, y[order].cumsum()]
        rows.append((sums[ends] - sums[starts]) / (ends - starts))
    return points, np.array(rows)


def _draw_curve(axes: Any, runs: list[Run], x_of: Column, y_of: Column, colour: str) -> None:
    points, rows = aligned([x_of(run) for run in runs], [y_of(run) for run in runs])
    least, lower, middle, upper, most = np.percentile(rows, [0, 25, 50, 75, 100], axis=0)
    if len(runs) > 1:
        axes.fill_between(points, least, most, color=colour, alpha=0.08, linewidth=0)
        axes.fill_between(points, lower, upper, color=colour, alpha=0.22, linewidth=0)
    marked = len(points) <= (MAX_MARKS if len(runs) == 1 else 1)
    axes.plot(points, middle, color=colour, linewidth=1.6, marker="o" if marked else "", markersize=3)
    if marked and len(runs) == 1:
        fell = runs[0].ends == End.FAILED
        axes.plot(x_of(runs[0])[fell], y_of(runs[0])[fell], "x", color=ALARM, markersize=6)


def _draw_stages(axes: Any, runs: list[Run], x_of: Column, colour: str) -> None:
    for stage in np.unique(np.concatenate([run.stages for run in runs]))[1:]:
        opened = np.median([x_of(run)[run.stages == stage][0] for run in runs if stage in run.stages])
        axes.axvline(opened, color=colour, linewidth=0.8, linestyle=(0, (4, 3)))
        place = {"xycoords": ("data", "axes fraction"), "xytext": (2, 4), "textcoords": "offset points"}
        axes.annotate(f"stage {stage:g}", (opened, 0), color=colour, fontsize=8, rotation=90, **place)


def timing_charts(run: Run) -> list[Markup]:
    """Where rows are merged the worst is kept, so that no spike is averaged away."""
    timing = run.timing
    starts = np.arange(0, len(timing["time"]), -(-len(timing["time"]) // MAX_POINTS))
    time, marker = timing["time"][starts], "." if len(starts) <= MAX_MARKS else ""

    latency = new_axes("seconds since the start", "state to request, ms", width=6.0, height=2.6)
    lines = {"max": ("worst", MUTED), "p99": ("p99", COLOURS[1]), "median": ("median", COLOURS[0])}
    for name, (label, colour) in lines.items():
        worst = np.maximum.reduceat(timing[f"latency_{name}"], starts)
        latency.plot(time, 1e3 * worst, color=colour, linewidth=1.2, marker=marker, label=label)
    latency.legend(ncol=3, loc="lower right", bbox_to_anchor=(1, 0.97))

    counts = new_axes("seconds since the start", "so far", width=6.0, height=2.6)
    held = np.sort([event.time for event in run.events if event.source == "guard"])
    moments = np.linspace(0, max([timing["time"].max(), *held[-1:]]), MAX_POINTS)
    missed = np.r_[0, timing["missed"].cumsum()][np.searchsorted(timing["time"], moments, "right")]
    counts.step(moments, np.searchsorted(held, moments, "right"), color=MUTED, label="guard events")
    counts.step(moments, missed, color=ALARM, label="missed deadlines")
    counts.yaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    counts.legend(ncol=2, loc="lower right", bbox_to_anchor=(1, 0.97))
    latency.set_ylim(bottom=0)
    for axes in (latency, counts):
        axes.grid(axis="y")
    return [svg(latency), svg(counts)]
