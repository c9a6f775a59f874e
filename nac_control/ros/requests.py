"""The message in which a learner asks for its motors' actions."""

from collections.abc import Sequence
from typing import Any

from geometry_msgs.msg import WrenchStamped
from sensor_msgs.msg import JointState

from nac_control.settings import Settings


def request_class(settings: Settings) -> Any:
    """A wrench carries one motor's action, and a JointState those of more."""
    return WrenchStamped if len(settings.driven) == 1 else JointState


def read_actions(request: Any) -> Sequence[float]:
    return [request.wrench.force.x] if isinstance(request, WrenchStamped) else list(request.effort)


def set_actions(request: Any, actions: Sequence[float]) -> None:
    if isinstance(request, WrenchStamped):
        request.wrench.force.x = actions[0]
    else:
        request.effort = actions
