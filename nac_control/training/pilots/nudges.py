"""A quiet balance asks for too little to tell a frozen encoder from friction. A live one answers a nudge."""

import math

import numpy as np

from nac_control.robot.encoders import UPRIGHT
from nac_control.robot.pacing import Link, Tick
from nac_control.settings import Settings
from nac_control.settings.joints import POSITION
from nac_control.training.pilots.starts import poles
from nac_control.world.spaces import Array

AFTER, RISE, TURN = 0.25, 0.3, 0.1  # s
HARDEST = 0.6  # of a motor's range


def nudge(still_for: float) -> float:
    """To and fro, and ever harder."""
    late = max(still_for - AFTER, 0.0)
    return HARDEST * min(late / RISE, 1.0) * (-1) ** int(late / TURN)


class Nudges:
    """A servo needs none, since it holds its setpoint whatever is read."""

    def __init__(self, settings: Settings) -> None:
        self._poles = poles(settings)
        self._motors = [
            (number, 2 * settings.joints.index(motor.name), motor.max_action)
            for number, motor in enumerate(() if settings.sim else settings.driven)
            if motor.joint and motor.command_interface != POSITION
        ]
        self.restart()

    def restart(self) -> None:
        self._still = {number: (math.nan, 0.0) for number, _, _ in self._motors}
        """Each motor's position, and since when."""

    def added_to(self, action: Array, tick: Tick) -> Array:
        """A motor that is asked for nothing, as in a stage that has not opened it, is left alone."""
        if tick.link is Link.JUMP or any(abs(tick.state[place]) > UPRIGHT for place in self._poles):
            self.restart()
        for number, place, most in self._motors:
            position, since = self._still[number]
            if tick.state[place] != position:
                self._still[number] = tick.state[place], tick.time
            elif action[number] and (share := nudge(tick.time - since)):
                action = action + share * most * np.eye(len(action))[number]
        return action
