"""The robot as a few lines and labels, for RViz and for the terminal.

A description gives no kinematics, so a robot that is no cart-pole or acrobot gets a gauge for each joint.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from nac_control.settings import Settings
from nac_control.settings.joints import Joint
from nac_control.sim.plants import ACROBOT
from nac_control.world.quantities import is_cart_pole
from nac_control.world.reference import span

Point = tuple[float, float]
"""Along the rail and up, in metres."""

PANEL_WIDTH, PANEL_HEIGHT = 3.6, 1.8  # m, that all the gauges share
DIAL_SIDES = 32


class Part(NamedTuple):
    look: str
    """rail, cart, link, pole, force or label."""
    points: Sequence[Point]
    """Those of a line, or a label's centre."""
    text: str = ""


class Figure(NamedTuple):
    parts: list[Part]
    size: float
    """The length of a pole, or the width of a gauge. Thicknesses are shares of it."""
    reach: float
    """How far it extends to either side."""
    low: float
    high: float


def figure(settings: Settings, plant: int, state: Sequence[float], actions: Sequence[float]) -> Figure:
    """The same robot always has the same parts, in the same order."""
    pushes = {
        motor.name: action / motor.max_action for motor, action in zip(settings.driven, actions, strict=True)
    }
    if plant == ACROBOT:
        return _acrobot(settings, state[0], state[2], *pushes.values())
    if is_cart_pole(settings):
        return _cart_pole(settings, state[0], state[2], *pushes.values())
    return _gauges(settings.described, state[::2], pushes)


def _toward(start: Point, angle: float, length: float) -> Point:
    return start[0] + length * math.sin(angle), start[1] + length * math.cos(angle)


def _acrobot(settings: Settings, elbow: float, shoulder: float, push: float) -> Figure:
    length = 2 * settings.plant.half_length
    x, z = joint = _toward((0.0, 0.0), shoulder, length)
    parts = [
        Part("link", [(0.0, 0.0), joint]),
        Part("pole", [joint, _toward(joint, shoulder + elbow, length)]),
        Part("force", [joint, (x + length * push / 2, z)]),
    ]
    high = 2.1 * length
    return Figure(parts, length, high, -high if settings.start_angle else -high / 4, high)


def _cart_pole(settings: Settings, x: float, angle: float, push: float) -> Figure:
    length, end = 2 * settings.plant.half_length, settings.cart.limit
    if math.isinf(end):  # on an endless rail the view follows the cart
        x, end = 0.0, 1.5 * length
    if settings.plant.model:  # whose pole has a length of its own
        length = min(length, end)
    parts = [
        Part("rail", [(-end, 0.0), (end, 0.0)]),
        Part("cart", [(x - length / 6, 0.0), (x + length / 6, 0.0)]),
        Part("pole", [(x, 0.0), _toward((x, 0.0), angle, length)]),
        Part("force", [(x, -length / 6), (x + length * push / 2, -length / 6)]),
    ]
    high = 1.05 * length
    return Figure(parts, length, end, -high if settings.start_angle else -high / 4, high)


def _gauges(joints: Sequence[Joint], positions: Sequence[float], pushes: dict[str, float]) -> Figure:
    rows = max(round(math.sqrt(len(joints) * PANEL_HEIGHT / PANEL_WIDTH)), 1)
    columns = math.ceil(len(joints) / rows)
    size, parts = min(PANEL_WIDTH / columns, PANEL_HEIGHT / rows), []
    for place, (joint, position) in enumerate(zip(joints, positions, strict=True)):
        row, column = divmod(place, columns)
        across, up = column - (columns - 1) / 2, (rows - 1) / 2 - row
        parts += [
            part._replace(points=[(size * (across + x), size * (up + z)) for x, z in part.points])
            for part in _gauge(joint, position, pushes.get(joint.name))
        ]
    return Figure(parts, size / 2, size * columns / 2, -size * rows / 2, size * rows / 2)


def _gauge(joint: Joint, position: float, push: float | None) -> Iterator[Part]:
    """In a unit square about the origin."""
    yield from (_slider if joint.slides else _dial)(joint, position)
    if push is not None:
        yield Part("force", [(0.0, -0.28), (0.4 * push, -0.28)])
    reading = f"{position:+.2f} {joint.unit}" if joint.joint else "(not read)"
    yield Part("label", [(0.0, -0.42)], f"{joint.name} {reading}")


def _dial(joint: Joint, angle: float) -> Iterator[Part]:
    """Zero is up, and the angle grows clockwise, as a pole's does."""
    hub, radius = (0.0, 0.12), 0.3
    yield Part("rail", [_toward(hub, math.tau * n / DIAL_SIDES, radius) for n in range(DIAL_SIDES + 1)])
    if joint.limit < math.pi:
        for limit in (-joint.limit, joint.limit):
            yield Part("link", [_toward(hub, limit, share * radius) for share in (0.8, 1.2)])
    if joint.joint:
        yield Part("pole", [hub, _toward(hub, angle, radius)])


def _slider(joint: Joint, position: float) -> Iterator[Part]:
    height, end, limited = 0.12, 0.4, joint.limit < math.inf
    yield Part("rail", [(-end, height), (end, height)])
    if limited:
        for x in (-end, end):
            yield Part("link", [(x, height - 0.08), (x, height + 0.08)])
    if joint.joint:
        # With no limit it leaves at one end, and comes back at the other.
        share = position / joint.limit if limited else math.remainder(position / span(joint), 2)
        x = end * min(max(share, -1.1), 1.1)
        yield Part("cart", [(x - 0.05, height), (x + 0.05, height)])
