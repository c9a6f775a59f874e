"""Earlier steps stacked beside an observation, to cover lag, noise and a driver's filters."""

from collections.abc import Sequence

import numpy as np

from nac_control.compiled import inline_kernel
from nac_control.data.scaling import Scaling
from nac_control.data.transitions import Batch
from nac_control.world.spaces import Array

Poles = Sequence[float]


class History:
    """A state is a row: the observation, earlier observations, then earlier actions, each newest first.

    Each earlier value e follows the one before it by e′ = pole·e + (1 - pole)·(the one before), so a pole
    of 0 is a delay of one step. Before a `first` transition the robot stood still under no action.
    """

    def __init__(
        self, observation_size: int, action_size: int, action_poles: Poles = (), observation_poles: Poles = ()
    ) -> None:
        self.observation_size, self.action_size = observation_size, action_size
        self._observation_poles, self._action_poles = observation_poles, action_poles
        self.first_action = observation_size * (1 + len(observation_poles))
        """The column of the latest earlier action."""
        self.size = self.first_action + action_size * len(action_poles)
        seen, acted = np.repeat(observation_poles, observation_size), np.repeat(action_poles, action_size)
        self._poles = np.r_[seen, acted]
        self._filters = bool(self._poles.any())
        actions = np.r_[self.size : self.size + action_size, self.first_action : self.size]
        self._sources = np.r_[: self.first_action - observation_size, actions[:-action_size]]

    def states(self, batch: Batch) -> Array:
        """The state in which each action was taken."""
        ages = batch.ages
        initial = batch.observations[np.arange(len(batch)) - ages]
        moved = _chain(batch.observations - initial, ages, self._observation_poles)
        earlier = [initial + change for change in moved]
        return np.hstack([batch.observations, *earlier, self.earlier_actions(batch.actions, ages)])

    def earlier_actions(self, actions: Array, ages: Array) -> Array:
        """That part of each state."""
        return np.hstack([actions[:, :0], *_chain(actions, ages, self._action_poles)])

    def advance(self, states: Array, actions: Array, next_observations: Array) -> Array:
        """The states that follow. It is linear, and takes any units."""
        if self.size == self.observation_size:
            return next_observations
        earlier = np.concatenate([states, actions], axis=1)[:, self._sources]
        if self._filters:
            earlier += self._poles * (states[:, self.observation_size :] - earlier)
        return np.concatenate([next_observations, earlier], axis=1)

    def steady(self, observations: Array, action: Array | float = 0.0) -> Array:
        """The states after a long time at each observation, under one action."""
        actions = np.broadcast_to(action, (*observations.shape[:-1], self.action_size))
        parts = [observations] * (1 + len(self._observation_poles)) + [actions] * len(self._action_poles)
        return np.concatenate(parts, axis=-1)

    def scaling(self, seeing: Scaling, acting: Scaling, with_action: bool = False) -> Scaling:
        """Of a state, or of a state and an action side by side."""
        ours, theirs = (np.broadcast_arrays(each.low, each.high, each.reach) for each in (seeing, acting))
        state = self.steady(np.array(ours), np.array(theirs))
        return Scaling.between(*np.hstack([state, theirs] if with_action else [state]))


def _chain(signal: Array, ages: Array, poles: Poles) -> list[Array]:
    chain = []
    for pole in poles:
        signal = (1.0 - pole) * np.roll(signal, 1, 0) * (ages >= 1)[:, None]
        back = 1
        while pole**back > 1e-6:  # the filter's response, by doubling
            signal[back:] += signal[:-back] * (pole**back * (ages[back:] >= back))[:, None]
            back *= 2
        chain.append(signal)
    return chain


@inline_kernel
def push(state: Array, action: Array, next_observation: Array) -> None:
    """`History.advance` for a kernel: one state whose history is delayed actions, in place."""
    seen = len(next_observation)
    for index in range(len(state) - 1, -1, -1):
        if index >= seen + len(action):
            state[index] = state[index - len(action)]
        else:
            state[index] = next_observation[index] if index < seen else action[index - seen]
