"""The robot's figure as RViz markers."""

import math
import time
from collections.abc import Sequence

from geometry_msgs.msg import Point, Vector3
from rclpy.node import Node
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from nac_control.ros import wire
from nac_control.ros.figure import Part, figure
from nac_control.settings import Settings

FRAME = "world"
FRAME_PERIOD = 1 / 30  # s

# Each part's shape, its width or height as a share of the figure's size, and its colour.
LOOKS = {
    "rail": (Marker.LINE_STRIP, 0.02, (0.5, 0.5, 0.5)),
    "cart": (Marker.LINE_STRIP, 0.15, (0.2, 0.5, 0.9)),
    "pole": (Marker.LINE_STRIP, 0.04, (1.0, 0.7, 0.1)),
    "link": (Marker.LINE_STRIP, 0.04, (0.2, 0.5, 0.9)),
    "force": (Marker.ARROW, 0.04, (0.9, 0.2, 0.2)),
    "label": (Marker.TEXT_VIEW_FACING, 0.14, (0.9, 0.9, 0.9)),
}


class Markers:
    def __init__(self, node: Node, settings: Settings, plant: int) -> None:
        self._publisher = node.create_publisher(MarkerArray, wire.MARKERS, wire.NEWEST)
        self._settings, self._plant = settings, plant
        self._next_frame = 0.0

    def due(self) -> bool:
        """Whether it is time for a frame, and anyone is looking."""
        now = time.monotonic()
        if now < self._next_frame:
            return False
        self._next_frame = now + FRAME_PERIOD
        return self._publisher.get_subscription_count() > 0

    def show(self, state: Sequence[float], actions: Sequence[float]) -> None:
        """`actions` are in the order of `motors`."""
        drawn = figure(self._settings, self._plant, state, actions)
        markers = [_marker(number, part, drawn.size) for number, part in enumerate(drawn.parts)]
        self._publisher.publish(MarkerArray(markers=markers))


def _marker(number: int, part: Part, size: float) -> Marker:
    shape, share, (red, green, blue) = LOOKS[part.look]
    marker = Marker(ns=part.look, id=number, type=shape, color=ColorRGBA(r=red, g=green, b=blue, a=1.0))
    marker.header.frame_id = FRAME
    points, width = [Point(x=float(x), z=float(z)) for x, z in part.points], share * size
    if part.text:
        marker.text, marker.pose.position, marker.scale = part.text, points[0], Vector3(z=width)
    else:
        marker.action = Marker.ADD if math.dist(*part.points[:2]) else Marker.DELETE
        marker.points, marker.scale = points, Vector3(x=width, y=2 * width if shape == Marker.ARROW else 0.0)
    return marker
