"""The task `balance`, for any robot."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from nac_control.settings import Settings
from nac_control.settings.joints import VELOCITY
from nac_control.settings.rig import CART_POLE
from nac_control.world.reference import span
from nac_control.world.spaces import Array
from nac_control.world.task import Task, state_names

EPISODE_SECONDS = 30.0
FALLEN = 0.5  # rad from its goal, for a joint that can fall and has no limit stated


class Balance(Task):
    """Start near the goal, and stay there. It sees every velocity, and each position that matters."""

    balances = True
    defaults = {"control_rate": 50, "action_history": 2}

    def __init__(self, settings: Settings) -> None:
        joints, names = settings.described, state_names(settings.described)
        seen = [
            (bool(joint.joint) and not joint.free, bool(joint.joint) or joint.command_interface == VELOCITY)
            for joint in joints
        ]
        self._seen = np.flatnonzero(seen)
        self.observation_names = tuple(names[place] for place in self._seen)
        self.goal_state = (0.0,) * len(names)
        weights = np.ravel([(span(joint) ** -2, 0.0) for joint in joints])[self._seen]
        self._weights = weights / max(np.count_nonzero(weights), 1)
        super().__init__(settings)

    @classmethod
    def defaults_for(cls, robot: Settings) -> Mapping[str, Any]:
        defaults: dict[str, Any] = {"episode_steps": math.ceil(EPISODE_SECONDS * robot.control_rate)}
        turning = [joint for joint in robot.described if joint.joint and not (joint.slides or joint.free)]
        falling = [joint for joint in turning if not joint.driven]
        if not falling and all(math.isinf(joint.limit) for joint in robot.described):
            falling = turning
        limits = {f"{joint.name}.limit": abs(joint.goal) + FALLEN for joint in falling}
        defaults |= {name: limit for name, limit in limits.items() if limit < math.pi}
        if robot.joints == CART_POLE and robot.cart.slides and robot.cart.joint and not robot.cart.free:
            defaults["cart.limit"] = 1.0
        if robot.joints == CART_POLE and not robot.plant.model:
            defaults |= {"plant.lag_steps": 1, "plant.sensor_noise": 1}
        return defaults

    def start(self, rng: np.random.Generator) -> Array:
        """Nearer the goal where there is little room, or several poles have to be held in line."""
        joints = self.settings.described
        poles = sum(joint.wraps and not joint.driven for joint in joints)
        room = [min(2 * (joint.limit - abs(joint.goal)), 1.0) for joint in joints]
        spread = np.repeat(room, 2) * self.settings.start_spread / max(poles, 1)
        return rng.uniform(-spread, spread) + self.start_centre

    def observe(self, state: Array) -> Array:
        return np.asarray(state[self._seen])

    def reward(self, observation: Array, action: Array) -> Any:
        return 1.0 - self._weights @ (observation * observation)
