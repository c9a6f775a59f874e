"""States and actions as a network's inputs: scaled, and named so that the network can grow."""

import numpy as np

from nac_control.data.history import History
from nac_control.data.scaling import Scaling
from nac_control.world.spaces import Array, Spaces


def with_squares(actions: Array) -> Array:
    """Actions as a network's inputs. A cost of effort is most often their squares, which ReLUs fit poorly."""
    return np.concatenate([actions, actions * actions])


class Inputs:
    """A state is an observation, scaled by `seeing`, and the last `lag` actions, scaled to ±1."""

    def __init__(self, spaces: Spaces, seeing: Scaling, lag: int) -> None:
        self.seeing, self.acting = seeing, Scaling.between(spaces.low, spaces.high)
        self.history = History(spaces.observation_size, spaces.action_size, [0.0] * lag)
        actions = spaces.action_names
        earlier = [f"action {name}, {back + 1} steps ago" for back in range(lag) for name in actions]
        self.names = [*spaces.observation_names, *earlier]
        efforts = [f"action {name}{power}" for power in ("", ", squared") for name in actions]
        self.names_with_effort = [*self.names, *efforts]
        """Of a state, and then of what `with_squares` gives."""

    def state_scaling(self) -> Scaling:
        return self.history.scaling(self.seeing, self.acting)

    def at_rest(self, observations: Array) -> Array:
        return self.state_scaling().columns(self.history.steady(observations))
