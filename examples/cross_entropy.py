"""An algorithm of your own: a linear policy, found by the cross-entropy method in a model of the robot.

nac train --algorithm examples.cross_entropy:CrossEntropy --stop_when_balanced 1
"""

import math

import numpy as np

from nac_control import Agent, Layer, Policy
from nac_control.data.history import History
from nac_control.dynamics.environment import ModelEnvironment
from nac_control.dynamics.polynomial import PolynomialDynamics

CANDIDATES, ELITE, GENERATIONS, STARTS, HORIZON = 60, 8, 6, 4, 60
NOISE = 0.15


class CrossEntropy(Agent):
    acts = ("continuous",)

    def build(self):
        self.gains = np.zeros((self.spaces.observation_size, self.spaces.action_size))

    def arrays(self):
        return {"gains": self.gains}

    def policy(self):
        return Policy(self.spaces, [Layer(self.gains, np.zeros(self.spaces.action_size))])

    def act(self, observation):
        low, high = self.spaces.low, self.spaces.high
        noise = NOISE * self.exploration * high * self.rng.standard_normal(len(high))
        return np.clip(observation @ self.gains + noise, low, high), math.nan

    def fit(self, batch, offline=False):
        size, motors = self.gains.shape
        model = PolynomialDynamics(History(size, motors, [0.0] * self.settings.action_history), degree=1)
        environment = ModelEnvironment(model, self.objective)
        with self.undone_unless_finite():
            environment.fit(batch, np.ones(len(batch)), self.rng)
            starts = model.history.steady(self.rng.choice(batch.observations[batch.first], STARTS))
            spread = self.spaces.high / np.abs(batch.observations).max(axis=0)[:, None]
            for _ in range(GENERATIONS):
                candidates = self.gains + spread * self.rng.standard_normal((CANDIDATES, size, motors))
                returns = self.returns(environment, candidates, starts)
                elite = candidates[np.argsort(returns)[-ELITE:]]
                self.gains[:], spread = elite.mean(axis=0), elite.std(axis=0) + 0.1 * spread

    def returns(self, environment, candidates, starts):
        """Of each candidate, summed over the starts."""
        gains, states = candidates.repeat(len(starts), axis=0), np.tile(starts, (len(candidates), 1))
        returns, running = np.zeros(len(states)), np.ones(len(states), bool)
        for _ in range(HORIZON):
            actions = np.einsum("ro,roa->ra", states[:, : len(self.gains)], gains)
            actions = np.clip(actions, self.spaces.low, self.spaces.high)
            states, rewards, ended = environment.step(states, actions, bounds=(-100.0, 100.0))
            running &= ~ended
            returns += rewards * running
        return returns.reshape(len(candidates), -1).sum(axis=1)
