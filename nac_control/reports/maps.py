"""The policy and the value over two of the observations, with the others held still."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from nac_control.agents import make_agent
from nac_control.policies.policy import Policy
from nac_control.reports.drawing import INK, MUTED, new_axes, svg
from nac_control.settings import Settings
from nac_control.settings.run import ALGORITHMS
from nac_control.storage.checkpoint import Checkpoint
from nac_control.storage.replay import Replay
from nac_control.world.objective import Objective
from nac_control.world.quantities import Legend, labelled, units
from nac_control.world.spaces import Array

CELLS = 81
MAX_DOTS = 400
MAX_ACTIONS, MAX_JOINTS = 3, 8
_JOINTS = {"angle": "rate", "position": "velocity", "shoulder": "shoulder_rate", "elbow": "elbow_rate"}


class Coordinate(NamedTuple):
    """An observation, or the angle behind a cosine and a sine, which mean nothing apart."""

    name: str
    columns: tuple[int, ...]

    def read(self, observations: Array) -> Array:
        first, *sine = (observations[:, column] for column in self.columns)
        return np.arctan2(sine[0], first) if sine else first

    def write(self, observations: Array, values: Array) -> Array:
        """A copy with these values."""
        changed = observations.copy()
        parts = [np.cos(values), np.sin(values)] if len(self.columns) == 2 else [values]
        changed[:, self.columns] = np.transpose(parts)
        return changed


class Plane(NamedTuple):
    """`values` and `actions` have a row for each of `ys`, and a column for each of `xs`."""

    x: Coordinate
    y: Coordinate
    xs: Array
    ys: Array
    held: dict[str, float]
    actions: Array
    values: Array | None


class Map(NamedTuple):
    title: str
    picture: Markup
    held: dict[str, float]


def visited(checkpoint: Checkpoint, replays: Sequence[Replay]) -> Array:
    """The observations that the run has kept, oldest first."""
    return np.vstack([*(replay.observations for replay in replays[:1]), checkpoint.batch().next_observations])


def planes(checkpoint: Checkpoint, seen: Array) -> list[Plane]:
    policy = checkpoint.policy
    settings, agent = Settings().updated(checkpoint.settings), None
    if settings.algorithm in ALGORITHMS:  # a report imports no user's code
        agent = make_agent(policy.spaces, settings, Objective())
        agent.restore(checkpoint.agent)
    coordinates = find_coordinates(policy.spaces.observation_names, _sample(seen))
    # A real state near the median, since the medians of a cosine and a sine make no angle.
    distances = np.abs(seen - np.median(seen, 0)) / (seen.std(0) + 1e-12)
    centre = seen[[distances.sum(1).argmin()]]
    found = []
    for x, y in _pairs(coordinates, policy, _sample(seen)):
        xs, ys = _span(x.read(seen)), _span(y.read(seen))
        across, up = (part.ravel() for part in np.meshgrid(xs, ys))
        grid = x.write(y.write(centre.repeat(len(up), 0), up), across)
        held = {each.name: each.read(centre).item() for each in coordinates if each not in (x, y)}
        actions, values = policy.actions(grid).reshape(CELLS, CELLS, -1), None
        if agent and (values := agent.values(grid)) is not None:
            values = values.reshape(CELLS, -1)
        found.append(Plane(x, y, xs, ys, held, actions, values))
    return found


def draw_maps(checkpoint: Checkpoint, seen: Array, known: Legend) -> list[Map]:
    spaces, maps = checkpoint.policy.spaces, []
    for plane in planes(checkpoint, seen):
        swings = np.ptp(plane.actions, axis=(0, 1)) / np.maximum(spaces.high - spaces.low, 1e-12)
        for index in sorted(np.argsort(-swings, kind="stable")[:MAX_ACTIONS]):
            name, limits = spaces.action_names[index], (spaces.low[index], spaces.high[index])
            picture = _draw(
                plane, plane.actions[..., index], seen, known, "RdBu_r", limits, *units([name], known)
            )
            maps.append(Map(f"Policy: {name}", picture, plane.held))
        if plane.values is not None:
            maps.append(
                Map("Value", _draw(plane, plane.values, seen, known, "viridis", (None, None)), plane.held)
            )
    return maps


def find_coordinates(names: Sequence[str], seen: Array) -> list[Coordinate]:
    """Told from the data, since Gymnasium's observations have no names."""
    coordinates = {index: Coordinate(name, (index,)) for index, name in enumerate(names)}
    on_circle = np.flatnonzero((np.abs(seen).max(0) < 1 + 1e-5) & (seen.std(0) > 1e-3))
    for cos, sin in combinations(on_circle[:64].tolist(), 2):
        if {cos, sin} <= coordinates.keys() and np.allclose(np.hypot(seen[:, cos], seen[:, sin]), 1):
            del coordinates[sin]
            named = names[cos].startswith("cos_")
            name = names[cos].removeprefix("cos_") if named else f"atan2({names[sin]}, {names[cos]})"
            coordinates[cos] = Coordinate(name, (cos, sin))
    return list(coordinates.values())


def _pairs(coordinates: list[Coordinate], policy: Policy, seen: Array) -> list[tuple[Coordinate, Coordinate]]:
    """Each joint against its rate; failing that, the two that the action depends on most."""
    named = {coordinate.name: coordinate for coordinate in coordinates}
    rates = _JOINTS | {x: x.removesuffix("position") + "velocity" for x in named if x.endswith("_position")}
    if joints := [(named[x], named[y]) for x, y in rates.items() if x in named and y in named]:
        return joints[:MAX_JOINTS]
    actions = policy.actions(seen)

    def influence(coordinate: Coordinate) -> float:
        shuffled = np.random.default_rng(0).permutation(coordinate.read(seen))
        return float(np.abs(policy.actions(coordinate.write(seen, shuffled)) - actions).mean())

    chosen = sorted(sorted(coordinates, key=influence, reverse=True)[:2], key=lambda each: each.columns)
    return [(chosen[0], chosen[-1])]


def _sample(seen: Array) -> Array:
    return seen[:: -(-len(seen) // MAX_DOTS)]


def _span(values: Array) -> Array:
    margin = 0.04 * np.ptp(values) or 1.0
    return np.linspace(values.min() - margin, values.max() + margin, CELLS)


def _draw(
    plane: Plane,
    heights: Array,
    seen: Array,
    known: Legend,
    colours: str,
    limits: tuple[float | None, ...],
    unit: str = "",
) -> Markup:
    axes = new_axes(labelled(plane.x.name, known), labelled(plane.y.name, known), width=3.6, height=2.9)
    extent = (plane.xs[0], plane.xs[-1], plane.ys[0], plane.ys[-1])
    image = axes.imshow(heights, colours, origin="lower", extent=extent, aspect="auto", interpolation="none")
    image.set_clim(*limits)
    dots = _sample(seen)
    axes.plot(plane.x.read(dots), plane.y.read(dots), ".", color=INK, alpha=0.35, markersize=3, mew=0)
    bar = axes.figure.colorbar(image, pad=0.03, aspect=25, fraction=0.16)
    bar.outline.set_visible(False)
    bar.ax.set_title(unit, size=8, color=MUTED)
    return svg(axes)
