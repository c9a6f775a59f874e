"""FAC, the off-policy Fitted Actor-Critic of Zimmer, Boniface and Dutech's slides (2016)."""

import numpy as np

from nac_control.agents.imagination import LENGTH, Imagination
from nac_control.agents.neural_actor import NeuralActor, bounded
from nac_control.agents.steps import Steps
from nac_control.models.critic import Critic
from nac_control.models.network import Float
from nac_control.settings import Settings
from nac_control.world.spaces import Array, Spaces

RUNS = 32
CRITIC_STEPS, ACTOR_STEPS = 8, 6
EFFORT_COST = 0.003
OVERSHOOT_COST = 0.05
SLOWING = 0.8


class FAC(NeuralActor):
    """Each round freezes y = r + γ·Q(s′, μ(s′)), fits Q to it with weights c, and moves μ up Q(s, μ(s))."""

    defaults = {"discount": 0.98}
    paper = {"importance_weights": True, "imagined_share": 0, "return_lambda": 0, "noise_correlation": 0}
    fit_interval = 50

    def __init__(self, spaces: Spaces, settings: Settings) -> None:
        super().__init__(spaces, settings)
        inputs = [*self.state_inputs, *self.action_inputs()]
        self.critic = self.parts["critic"] = Critic(
            self.learner(inputs, settings.critic_layers, ["Q"], settings.critic_rate)
        )
        self._imagination = Imagination(self)

    @property
    def deviation(self) -> float:
        return self.settings.action_noise if self.fit_count else 1.0

    def fit_steps(self, steps: Steps, fresh: int) -> None:
        settings = self.settings
        self._imagination.study(steps)
        bounds = steps.value_bounds(settings.discount)
        for done in range(settings.fit_rounds):
            pace = 1 - SLOWING * done / settings.fit_rounds
            sample = self._imagination.sample(RUNS)
            next_values = np.clip(self._value(sample.next_states), *bounds)
            targets = sample.returns(next_values, LENGTH, settings.discount, settings.return_lambda)
            order = self.rng.permutation(sample.count)
            inputs = np.vstack([sample.states, sample.actions])[:, order]
            weights = self.importance(sample)[order] if settings.importance_weights else None
            self.critic.follow(targets)
            self.critic.regress(inputs, targets[order], CRITIC_STEPS, weights, pace)
            for columns in self.actor.batches(sample.count, ACTOR_STEPS):
                self.actor.network.backward(self.actor_slopes(inputs[: len(sample.states), columns]))
                self.actor.step(pace)

    def actor_slopes(self, states: Array) -> Array:
        """Of the actor's loss at its outputs: −Q, and small costs on effort and on wishing past the range."""
        wishes = self.wishes(states)
        actions = bounded(wishes)
        descent = np.full_like(self.critic.network.forward(states, actions), -1, Float)
        slopes = self.critic.network.input_slopes(descent)[len(states) :]
        overshoot = wishes - actions
        slopes *= slopes * overshoot >= 0  # past the range, Q can only pull a wish back
        return slopes + OVERSHOOT_COST * overshoot + EFFORT_COST * (wishes - self.rest)

    def _value(self, states: Array) -> Array:
        return self.critic.values(states, self.greedy(states))[0]

    def values(self, observations: Array) -> Array:
        return self._value(self.resting_states(observations))
