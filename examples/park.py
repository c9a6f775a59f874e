"""A task of your own: balance the pole with the cart parked 0.3 m to the right.

nac train --task examples.park:Park --stop_when_balanced 3
"""

from nac_control.world.spaces import Array
from nac_control.world.tasks import CartPole

SPOT = 0.3


class Park(CartPole):
    observation_names = ("distance", "velocity", "angle", "rate")
    goal_state = (SPOT, 0.0, 0.0, 0.0)
    defaults = {"episode_steps": 750}

    def observe(self, state: Array) -> list[float]:
        position, velocity, angle, rate = state
        return [position - SPOT, velocity, angle, rate]

    def reward(self, observation: Array, action: Array) -> float:
        distance, _, angle, _ = observation
        return float(1 - distance**2 - 2 * angle**2)

    def failed(self, observation: Array) -> bool:
        return bool(abs(observation[1]) > 3.0)  # too fast for this rig
