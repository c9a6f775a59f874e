"""The rig as a few straight lines, for RViz and for the terminal."""

import math
from collections.abc import Sequence

from nac_control.settings import Settings
from nac_control.sim.plants import ACROBOT

Segment = tuple[tuple[float, float], tuple[float, float]]
"""Two points, each along the rail and up, in metres."""


def figure(settings: Settings, plant: int, state: Sequence[float], force: float) -> dict[str, Segment]:
    length, x, angle = 2 * settings.plant.half_length, state[0], state[2]
    lean, height = length * math.sin(angle), length * math.cos(angle)
    push = length * force / settings.max_force / 2
    if plant == ACROBOT:
        tip = (lean + length * math.sin(angle + x), height + length * math.cos(angle + x))
        return {
            "link": ((0.0, 0.0), (lean, height)),
            "pole": ((lean, height), tip),
            "force": ((lean, height), (lean + push, height)),
        }
    end = settings.cart.limit
    if math.isinf(end):  # on an endless rail the view follows the cart
        x, end = 0.0, 1.5 * length
    return {
        "rail": ((-end, 0.0), (end, 0.0)),
        "cart": ((x - length / 6, 0.0), (x + length / 6, 0.0)),
        "pole": ((x, 0.0), (x + lean, height)),
        "force": ((x, -length / 6), (x + push, -length / 6)),
    }
