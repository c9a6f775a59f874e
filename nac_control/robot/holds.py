"""Why the guard stops the motors, and what it reports."""

import enum
import math
from collections.abc import Sequence
from typing import NamedTuple

RELEASE = "release"
"""After the id in a request's frame: stop the motors now. As a lockstep command's label: not a step."""


class Hold(enum.IntEnum):
    """The numbers are published. From `DISARMED` up the guard is not armed."""

    reason: str

    NONE = 0, "nothing holds the force"
    NO_REQUEST = 1, "the learner has gone silent"
    STALE_REQUEST = 2, "the request answers an old state"
    BAD_REQUEST = 3, "the request is not finite"
    LIMIT = 4, "a joint is past its limit"
    STALLED = 5, "the guard itself was kept from running"
    BAD_STATE = 6, "a joint position is not finite"
    STALE_STATE = 7, "no fresh joint state comes from the driver"
    NO_DRIVER = 8, "no driver is connected, or the guard still listens for an estop button"
    DISARMED = 9, "the guard is disarmed"
    FOREIGN = 10, "another node publishes on the command topic"
    ESTOP = 11, "estop is latched"
    LOST = 12, "the guard is disarmed after a long loss"
    FROZEN = 13, "the guard is disarmed, since a reading is frozen"
    NOT_SIMULATED = 14, "sim is true, but a real motor may be listening"

    def __new__(cls, number: int, reason: str = "") -> "Hold":
        hold = int.__new__(cls, number)
        hold._value_, hold.reason = number, reason
        return hold


LISTENING = "it first listens for an estop button or another controller"
"""Why an armed guard may hold with `NO_DRIVER` though its driver is there."""


class Report(NamedTuple):
    """What the guard did. `stamp` is that of the request it answers, and NaN when it speaks unasked."""

    hold: Hold
    applied: Sequence[float] = ()
    """The action that each motor is under. Empty, or zeros, once they are stopped."""
    stamp: float = math.nan
    delay: float = 0.0
    """From the state that the request answers to its command, in seconds."""
