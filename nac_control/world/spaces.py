"""What a world offers a learner."""

import math
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Protocol

from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = dict[str, Array]
"""Named ones, such as all that an agent has learned."""


class End(IntEnum):
    """How a step left the episode. Only RUNNING is false. Values are bootstrapped at a time limit."""

    RUNNING = 0
    TIME_LIMIT = 1
    FAILED = 2
    SUCCEEDED = 3


@dataclass(frozen=True, eq=False)
class Spaces:
    """Observations and actions are flat float64 arrays in physical units."""

    observation_names: tuple[str, ...]
    action_names: tuple[str, ...]
    low: Array
    high: Array
    choices: Array | None = None
    """Discrete actions, one a row. An agent is given them only if it is to choose among them."""
    form: str = "force"
    """What users get from a policy: `force` (a float), `index` (an int), or an array of this NumPy dtype."""
    shape: tuple[int, ...] = ()
    """The shape of that array."""
    rate: float | None = None
    """Steps a second, if the world says."""

    def seconds(self, steps: float) -> float:
        """NaN if the rate is unknown."""
        return steps / self.rate if self.rate else math.nan

    @property
    def observation_size(self) -> int:
        return len(self.observation_names)

    @property
    def action_size(self) -> int:
        return len(self.action_names)

    def missing_from(self, other: "Spaces") -> list[str]:
        """The names of our observations and actions that `other` lacks."""
        theirs = {*other.observation_names, *other.action_names}
        return [name for name in (*self.observation_names, *self.action_names) if name not in theirs]

    @property
    def rest(self) -> Array:
        """The allowed action nearest to zero."""
        if self.choices is None:
            return self.low.clip(0.0, None).clip(None, self.high)
        nearest: Array = self.choices[abs(self.choices).sum(1).argmin()]
        return nearest

    def for_user(self, action: Array) -> Any:
        """An action in the form that its environment takes."""
        if self.form == "force":
            return action.item()
        if self.form == "index":
            return int(action.item())
        converted = action.astype(self.form)
        return converted if len(self.shape) == 1 else converted.reshape(self.shape)


class World(Protocol):
    """A task on a plant, in this process."""

    spaces: Spaces
    applied: Array | None
    """What became of the last action, if it may have been cut short."""

    def reset(self, episode: int) -> Array:
        """Start an episode, whose randomness depends only on the seed and on `episode`."""

    def step(self, action: Array) -> tuple[Array, float, End]:
        """Apply an action for one control step: the next observation, the reward and the end."""

    def close(self) -> None:
        """Let go of whatever it drives."""
