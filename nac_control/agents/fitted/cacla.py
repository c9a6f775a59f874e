"""CACLA, van Hasselt and Wiering's Continuous Actor-Critic Learning Automaton (2007)."""

import math

import numpy as np

from nac_control.agents.fitted.actor import NeuralActor
from nac_control.data.transitions import Transition
from nac_control.world.spaces import Array, Arrays

VARIANCE_RATE = 0.001
MOST_STEPS = 10
"""Of +Var for one transition, which bounds the time that a control step takes."""


class CACLA(NeuralActor):
    """After each step V moves along δ = r + γ·V(s′) − V(s), and if δ > 0 then μ(s) moves toward the action.

    With +Var it does so ⌈δ/√v⌉ times, where v is a running mean of δ².
    """

    fits = False
    defaults = {"optimiser": "sgd", "activation": "tanh", "actor_layers": 12, "critic_layers": 25}
    defaults |= {"actor_rate": 0.1, "critic_rate": 0.1, "action_noise": 0.15}

    def build(self) -> None:
        super().build()
        self.make_critic(self.inputs.names, ["V"])
        self._at_rest = np.tile(self.rest, (self.settings.action_history, 1))
        self._earlier = self._at_rest.copy()
        self._error_sums = np.zeros(2)
        """Fading sums of δ² and of 1."""

    def learn(self, transition: Transition, next_action: Array) -> None:
        with self.undone_unless_finite():
            self._update(transition)

    def _update(self, transition: Transition) -> None:
        settings, seen = self.settings, transition.next_observation
        if transition.first:
            self._earlier[:] = self._at_rest
        if (seen < self.seeing.low).any() or (seen > self.seeing.high).any():
            self.seeing.cover(seen, seen)
        if abs(transition.reward) > self.critic.spread:
            self.critic.rescale(0.0, abs(transition.reward))
        observation, following = np.hsplit(self.seeing.columns(np.array([transition.observation, seen])), 2)
        action = self.acting.columns(transition.action[None])
        state = np.concatenate([observation, self._earlier])
        next_state = self.shifted(state, action, following)
        self._earlier[:] = next_state[len(seen) :]

        value, next_value = self.critic.values(np.concatenate([state, next_state], 1))[0]
        target = transition.reward + (0.0 if transition.terminal else settings.discount * next_value)
        self.critic.regress(state, np.array([target]), steps=1)
        error = target - value
        self._error_sums *= 1 - VARIANCE_RATE
        self._error_sums += error * error, 1.0
        if error > 0:
            surprise = error / np.sqrt(self._error_sums[0] / self._error_sums[1])
            steps = math.ceil(np.fmin(surprise, MOST_STEPS)) if settings.variance_steps else 1
            self.actor.regress(observation, action - self.rest, steps)

    def arrays(self) -> Arrays:
        return super().arrays() | {"earlier": self._earlier, "error_sums": self._error_sums}
