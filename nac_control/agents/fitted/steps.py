"""Transitions as the networks see them, and the returns along them."""

from typing import Any, NamedTuple

import numpy as np

from nac_control.world.spaces import Array


class Steps(NamedTuple):
    """Scaled transitions, one a column. A state is an observation, then earlier actions.

    Several runs of equal length are interleaved: the first step of each, then the second of each, and so on.
    """

    states: Array
    actions: Array
    rewards: Array
    next_states: Array
    alive: Array
    """The transition is not terminal."""
    continued: Array
    """The run's next step follows from this one."""
    densities: Array
    """Of the scaled action when it was taken; NaN if unknown."""

    @property
    def size(self) -> int:
        return len(self.rewards)

    def take(self, columns: Array) -> "Steps":
        return Steps(*(part.take(columns, axis=-1) for part in self))

    def runs(self, starts: Array, length: int) -> "Steps":
        """Out of one long run, `length` steps from each of `starts`. They wrap around at its end."""
        return self.take((starts + np.arange(length)[:, None]).ravel() % self.size)

    def beside(self, other: "Steps", length: int) -> "Steps":
        """These runs and the other's, all of that length."""

        def join(*parts: Array) -> Array:
            lead = parts[0].shape[:-1]
            return np.concatenate([part.reshape(*lead, length, -1) for part in parts], -1).reshape(*lead, -1)

        return Steps(*map(join, self, other))

    def value_bounds(self, discount: float) -> tuple[float, float]:
        """No return made of these rewards can lie outside."""
        rewards = np.array([self.rewards.min(), self.rewards.max()])
        returns = np.concatenate([rewards / (1 - discount), [] if self.alive.all() else rewards])
        return returns.min(), returns.max()

    def returns(
        self, next_values: Array, length: int, discount: float, traces: Any, expected: Any = None
    ) -> Array:
        """The λ-return G = r + γ·(V′ + λ·(G′ − E′)) of each step in runs of `length`, with λ from `traces`.

        E′ is what was `expected` of the following step, by default V′.
        """
        returns = self.rewards + discount * self.alive * next_values
        carried = (discount * traces * self.continued).reshape(length, -1)
        if carried.any():
            by_time = returns.reshape(length, -1)
            baselines = (next_values if expected is None else expected).reshape(length, -1)
            for time in reversed(range(length - 1)):
                by_time[time] += carried[time] * (by_time[time + 1] - baselines[time])
        return returns
