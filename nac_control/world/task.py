"""A task turns joint states into observations, rewards and episode ends."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from nac_control.settings import Settings
from nac_control.sim.plants import CART_POLE
from nac_control.world.spaces import Array, End, Spaces


class Task:
    """Subclass this and write `reward`. Everything else has a default.

    A state is [cart position, cart velocity, pole angle, pole rate], with the angle zero upright.
    Passing `cart.limit` or `pole.limit` is always a fall.
    """

    observation_names: ClassVar[tuple[str, ...]] = ("position", "velocity", "angle", "rate")
    defaults: ClassVar[Mapping[str, Any]] = {"episode_steps": 1000}
    """Settings that this task changes. A subclass's are added to its parents'."""
    rolls_over: ClassVar[bool] = True
    """Whether, in real time, an episode that reaches its time limit runs on into the next."""
    goal_state: Sequence[float] | None = None
    """The state that the robot should be in. If unset, a balance stays where its episodes start."""
    balances: bool | None = None
    """Whether episodes start near the goal, and are to stay there. If unset, its falls have to show it."""
    plant: ClassVar[int] = CART_POLE
    """What the simulator simulates. The acrobot's `cart` is its elbow, and its `pole` the shoulder."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        high = np.array([settings.max_force])
        choices = np.linspace(-high, high, settings.force_levels) if settings.force_levels else None
        self.spaces = Spaces(
            tuple(self.observation_names), ("force",), -high, high, choices, rate=settings.control_rate
        )

    def observe(self, state: Array) -> Array | Sequence[float]:
        """What the learner sees: one number for each of `observation_names`."""
        return state

    def reward(self, observation: Array, action: Array) -> float:
        """The reward for reaching `observation` by `action`."""
        raise NotImplementedError

    def failed(self, observation: Array) -> bool:
        return False

    def succeeded(self, observation: Array) -> bool:
        """Whether a goal that ends the episode has been reached."""
        return False

    def start(self, rng: np.random.Generator) -> Array:
        """A state for the simulator to start in."""
        spread = self.settings.start_spread
        return rng.uniform(-spread, spread, 4) + self.start_centre

    @property
    def start_centre(self) -> Array:
        return np.array([0.0, 0.0, self.settings.start_angle, 0.0])

    def begin(self, state: Array) -> Array:
        """An episode's first observation. A task that counts or remembers starts afresh here."""
        return np.array(self.observe(state), np.float64)

    def assess(self, state: Array, action: Array) -> tuple[Array, float, End]:
        """The observation, reward and end on reaching `state` by `action`. Time limits are the trainer's."""
        observation = np.array(self.observe(state), np.float64)
        end = End.FAILED if self.past_limits(state) else self.end_of_observation(observation)
        return observation, float(self.reward(observation, action)), end

    def end_of_observation(self, observation: Array) -> End:
        if self.failed(observation):
            return End.FAILED
        return End.SUCCEEDED if self.succeeded(observation) else End.RUNNING

    def end_of_state(self, state: Array) -> End:
        """How an episode would end that began in `state`."""
        return End.FAILED if self.past_limits(state) else self.end_of_observation(self.begin(state))

    def past_limits(self, state: Array) -> bool:
        return bool(abs(state[0]) > self.settings.cart.limit or abs(state[2]) > self.settings.pole.limit)
