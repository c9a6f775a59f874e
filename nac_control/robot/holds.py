"""Why the guard stops the motor, and what it reports."""

import enum
import math
from typing import NamedTuple

RELEASE = "release"
"""After the id in a request's frame: zero the force now. As a lockstep command's label: not a step."""


class Hold(enum.IntEnum):
    """The numbers are published. From `DISARMED` up the guard is not armed."""

    NONE = 0
    NO_REQUEST = 1
    STALE_REQUEST = 2
    BAD_REQUEST = 3
    LIMIT = 4
    STALLED = 5
    BAD_STATE = 6
    STALE_STATE = 7
    NO_DRIVER = 8
    DISARMED = 9
    FOREIGN = 10
    ESTOP = 11
    LOST = 12
    FROZEN = 13
    NOT_SIMULATED = 14

    @property
    def reason(self) -> str:
        return REASONS[self]


LISTENING = "it first listens for an estop button or another controller"
"""Why an armed guard may hold with `NO_DRIVER` though its driver is there."""

REASONS = {
    Hold.NONE: "nothing holds the force",
    Hold.NO_REQUEST: "the learner has gone silent",
    Hold.STALE_REQUEST: "the request answers an old state",
    Hold.BAD_REQUEST: "the request is not finite",
    Hold.LIMIT: "a joint is past its limit",
    Hold.STALLED: "the guard itself was kept from running",
    Hold.BAD_STATE: "a joint position is not finite",
    Hold.STALE_STATE: "no fresh joint state comes from the driver",
    Hold.NO_DRIVER: "no driver is connected, or the guard still listens for an estop button",
    Hold.DISARMED: "the guard is disarmed",
    Hold.FOREIGN: "another node publishes on the command topic",
    Hold.ESTOP: "estop is latched",
    Hold.LOST: "the guard is disarmed after a long loss",
    Hold.FROZEN: "the guard is disarmed, since a reading is frozen",
    Hold.NOT_SIMULATED: "sim is true, but a real motor may be listening",
}


class Report(NamedTuple):
    """What the guard did. `stamp` is that of the request it answers, and NaN when it speaks unasked."""

    hold: Hold
    force: float
    stamp: float = math.nan
    delay: float = 0.0
    """From the state that the request answers to its command, in seconds."""
