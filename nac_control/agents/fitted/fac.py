"""FAC, the off-policy Fitted Actor-Critic of Zimmer, Boniface and Dutech's slides (2016)."""

import numpy as np

from nac_control.agents.fitted.actor import NeuralActor, bounded
from nac_control.agents.fitted.rehearsal import LENGTH, RUNS, Rehearsal
from nac_control.agents.fitted.steps import Steps
from nac_control.data.transitions import Batch
from nac_control.policies.inputs import with_squares
from nac_control.world.spaces import Array

CRITIC_STEPS, ACTOR_STEPS = 8, 6
EFFORT_COST, OVERSHOOT_COST = 0.003, 0.05
"""In the actor's loss, where Q counts in standard deviations."""


class FAC(NeuralActor):
    """Each round freezes y = r + γ·Q(s′, μ(s′)), fits Q to it with weights c, and moves μ up Q(s, μ(s)).

    Departures, which `preset=paper` leaves out: imagined runs, λ-returns, a discount that rises,
    correlated noise, the aids for flat rewards, and c = 1.
    """

    paper = NeuralActor.paper | {"importance_weights": True, "imagined_share": 0, "first_discount": None}
    fit_interval = 100

    def build(self) -> None:
        super().build()
        self.make_critic(self.inputs.names_with_effort, ["Q"])
        self._rehearsal = Rehearsal(self)

    @property
    def discount(self) -> float:
        first, last = self.settings.first_discount, self.settings.discount
        return last if first is None else min(last, 1 - (1 - first) / self.age)

    def fit_steps(self, batch: Batch, steps: Steps) -> None:
        bounds = steps.value_bounds(self.discount)
        for sample, pace in self._rehearsal.rounds(batch, steps):
            targets = self._targets(sample, bounds)
            order = self.rng.permutation(sample.size)
            inputs = np.vstack([sample.states, with_squares(sample.actions)])[:, order]
            weights = self.importance(sample)[order] if self.settings.importance_weights else None
            self.critic.follow(targets)
            self.critic.regress(inputs, targets[order], CRITIC_STEPS, weights, pace)
            for columns in self.actor.batches(sample.size, ACTOR_STEPS):
                self.actor.network.backward(self.actor_slopes(inputs[: len(sample.states), columns]))
                self.actor.step(pace * self.pace)  # it slows more than the critic, to hold what it has

    def _targets(self, sample: Steps, bounds: tuple[float, float]) -> Array:
        """Peng's λ-return at first, which needs no good Q. With age it becomes Harutyunyan's.

        That one takes out what the exploring actions further along the run gained or lost.
        """
        expected = next_values = np.clip(self.value(sample.next_states), *bounds)
        if self.age > 1:
            taken = np.roll(self.critic.values(sample.states, with_squares(sample.actions))[0], -RUNS)
            expected = taken + (next_values - taken) / self.age
        return sample.returns(next_values, LENGTH, self.discount, self.settings.return_lambda, expected)

    def actor_slopes(self, states: Array) -> Array:
        """Of the actor's loss at its outputs: −Q, and small costs on effort and on wishing past the range."""
        wishes = self.wishes(states)
        actions = bounded(wishes)
        descent = np.full_like(self.critic.network.forward(states, with_squares(actions)), -1)
        slopes = self.critic.network.input_slopes(descent)[len(states) :]
        slopes = slopes[: len(actions)] + 2 * actions * slopes[len(actions) :]
        overshoot = wishes - actions
        slopes *= slopes * overshoot >= 0  # past the range, Q can only pull a wish back
        return slopes + OVERSHOOT_COST * overshoot + EFFORT_COST * (wishes - self.rest)

    def value(self, states: Array) -> Array:
        return self.critic.values(states, with_squares(self.greedy(states)))[0]
