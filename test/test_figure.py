"""The robot as RViz and the terminal draw it."""

import math

import pytest

from nac_control.cli.live_view import draw_rig
from nac_control.ros.figure import figure
from nac_control.sim.plants import CART_POLE
from nac_control.training.configure import resolve

ROBOT = {
    "joints": ["slide", "rotor"],
    "motors": ["rotor"],
    "max_force": 2,
    "slide": {"type": "prismatic", "limit": 0.2},
    "rotor": {"limit": 1},
}


def lines(drawn, look):
    return [part.points for part in drawn.parts if part.look == look]


def test_gauges_show_each_joint_within_its_limits_and_each_motors_action():
    drawn = figure(resolve(ROBOT), CART_POLE, [0.2, 0, math.pi / 2, 0], [-2.0])
    assert [part.text for part in drawn.parts if part.text] == ["slide +0.20 m", "rotor +1.57 rad"]
    (slide,), (_, stop, *_), ((hub, tip),) = (lines(drawn, look) for look in ("cart", "link", "pole"))
    assert (slide[0][0] + slide[1][0]) / 2 == pytest.approx(stop[0][0])
    assert tip[0] > hub[0] and tip[1] == pytest.approx(hub[1])
    ((tail, head),) = lines(drawn, "force")
    assert head[0] < tail[0] == hub[0]


@pytest.mark.parametrize("count", [1, 3, 32])
def test_the_terminal_names_every_joint(count):
    names = [f"j{number}x" for number in range(count)]
    drawn = figure(resolve({"joints": names}), CART_POLE, [0.0] * 2 * count, [0.0])
    text = draw_rig(drawn, 51).plain
    assert [name for name in names if name not in text] == []
