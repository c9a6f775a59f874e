"""A task turns joint states into observations, rewards and episode ends."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from nac_control.settings import Settings
from nac_control.settings.joints import EFFORT, POSITION, Joint
from nac_control.settings.rig import CART_POLE as DEFAULT_JOINTS
from nac_control.sim.plants import CART_POLE
from nac_control.world.reference import Reference
from nac_control.world.spaces import Array, End, Spaces

SERVO_LIMIT = 0.97  # of its limit: a servo is never sent past that, so to come this near is its fall


def state_names(joints: Sequence[Joint]) -> tuple[str, ...]:
    return tuple(f"{joint.name}_{part}" for joint in joints for part in ("position", "velocity"))


def action_names(motors: Sequence[Joint]) -> tuple[str, ...]:
    kinds = ["effort" if motor.command_interface == EFFORT else "acceleration" for motor in motors]
    return tuple(f"{motor.name}_{kind}" for motor, kind in zip(motors, kinds, strict=True))


class Task:
    """Subclass this and write `reward`. Everything else has a default.

    A state has each joint's position and then its velocity, in the order of `joints`: by default
    [cart position, cart velocity, pole angle, pole rate]. Passing a joint's `limit` is always a fall.
    """

    observation_names: tuple[str, ...] = ("position", "velocity", "angle", "rate")
    """With other joints than the default ones, these default to `<joint>_position` and `<joint>_velocity`."""
    defaults: ClassVar[Mapping[str, Any]] = {"episode_steps": 1000}
    """Settings that this task changes. A subclass's are added to its parents'."""
    rolls_over: ClassVar[bool] = True
    """Whether, in real time, an episode that reaches its time limit runs on into the next."""
    goal_state: Sequence[float] | None = None
    """The state that the robot should be in. If unset, a balance stays where its episodes start."""
    balances: bool | None = None
    """Whether episodes start near the goal, and are to stay there. If unset, its falls have to show it."""
    plant: ClassVar[int] = CART_POLE
    """What the built-in simulator simulates. The acrobot's `cart` is its elbow, its `pole` the shoulder."""

    def __init__(self, settings: Settings) -> None:
        self.settings, joints, motors = settings, settings.described, settings.driven
        self.goal_path = Reference(joints, 1 / settings.control_rate)
        if settings.joints != DEFAULT_JOINTS and self.observation_names is Task.observation_names:
            self.observation_names = state_names(joints)
        high, single = np.array([motor.max_action for motor in motors]), len(motors) == 1
        choices = (
            np.linspace(-high, high, settings.force_levels) if settings.force_levels and single else None
        )
        names, form = action_names(motors), ("force", ()) if single else ("float64", high.shape)
        names = ("force",) if names == ("cart_effort",) else names
        self.spaces = Spaces(
            tuple(self.observation_names), names, -high, high, choices, *form, settings.control_rate
        )
        self.joint_limits = {
            2 * place: joint.limit
            * (SERVO_LIMIT if joint.driven and joint.command_interface == POSITION else 1)
            for place, joint in enumerate(joints)
            if joint.limit < math.inf
        }
        """By their place in the state."""

    @classmethod
    def defaults_for(cls, robot: Settings) -> Mapping[str, Any]:
        """Further defaults, that depend on the robot's description."""
        return {}

    def observe(self, state: Array) -> Array | Sequence[float]:
        """What the learner sees: a number for each of `observation_names`. Positions count from the goal."""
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
        spread, centre = self.settings.start_spread, self.start_centre
        return rng.uniform(-spread, spread, len(centre)) + centre

    @property
    def start_centre(self) -> Array:
        """At the goal, but for `start_angle`, which turns the last joint."""
        centre = np.ravel([(joint.goal, 0.0) for joint in self.settings.described])
        centre[-2] += self.settings.start_angle
        return centre

    def begin(self, state: Array) -> Array:
        """An episode's first observation. A task that counts or remembers starts afresh here."""
        return np.array(self.observe(self.goal_path.relative(state)), np.float64)

    def assess(self, state: Array, action: Array) -> tuple[Array, float, End]:
        """The observation, reward and end on reaching `state` by `action`. Time limits are the trainer's."""
        observation = np.array(self.observe(self.goal_path.relative(state)), np.float64)
        end = End.FAILED if self.past_limits(state) else self.end_of_observation(observation)
        return observation, float(self.reward(observation, action)), end

    def assess_live(self, state: Array, action: Array) -> tuple[Array, float, End]:
        """`assess` for the robot that we control, whose path moves on toward the goal."""
        if self.goal_path.moved:
            self.goal_path.advance(state)
        return self.assess(state, action)

    def end_of_observation(self, observation: Array) -> End:
        if self.failed(observation):
            return End.FAILED
        return End.SUCCEEDED if self.succeeded(observation) else End.RUNNING

    def end_of_state(self, state: Array) -> End:
        """How an episode would end that began in `state`."""
        return End.FAILED if self.past_limits(state) else self.end_of_observation(self.begin(state))

    def past_limits(self, state: Array) -> bool:
        for place, limit in self.joint_limits.items():  # noqa: SIM110 - a generator would double its cost
            if abs(state[place]) > limit:
                return True
        return False
