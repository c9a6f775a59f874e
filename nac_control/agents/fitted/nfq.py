"""NFQ, Riedmiller's Neural Fitted Q iteration (2005)."""

import math

import numpy as np

from nac_control.agents.fitted.agent import NeuralAgent
from nac_control.agents.fitted.rehearsal import LENGTH, RUNS, Rehearsal
from nac_control.agents.fitted.steps import Steps
from nac_control.data.scaling import Float
from nac_control.data.transitions import Batch
from nac_control.policies.policy import Policy
from nac_control.world.spaces import Array

STEPS = 8
DISTURBANCE = 4.0
"""Coarse forces leave thin margins, so the policy is trained on more noise than the plant has."""
IMAGINED_CHANCE = 0.3
"""Of a random action in an imagined state."""
NEARNESS = 0.2
"""A recorded action this far from its nearest choice, in half ranges, counts for half."""


class NFQ(NeuralAgent):
    """Each round freezes y = r + γ·max Q(s′, ·) and fits Q(s, a) to it.

    The network has an output for each choice, where Riedmiller's takes the action as an input. When forces
    lag, Q needs the earlier actions and a policy does not have them. A second network then learns Q's
    preferences from the observation alone, and makes the choices, in the targets too.
    `preset=paper` leaves out the imagined runs and the λ-returns.
    """

    acts = ("discrete",)
    defaults = {"action_noise": 0.02, "critic_rate": 0.015, "activation": "tanh", "critic_layers": (16, 16)}
    paper = NeuralAgent.paper | {"optimiser": "rprop", "critic_layers": (5, 5), "imagined_share": 0}
    fit_interval = 500

    def build(self) -> None:
        super().build()
        spaces, settings = self.spaces, self.settings
        assert spaces.choices is not None
        self._choices = spaces.choices
        self._scaled_choices = self.acting.columns(self._choices)
        names = [f"choice {index}" for index in range(len(self._choices))]
        self.make_critic(self.inputs.names, names)
        self._rehearsal = Rehearsal(self, DISTURBANCE)
        self._chooser = self.critic.optimiser
        if settings.action_history:
            self._chooser = self.parts["chooser"] = self.learner(
                spaces.observation_names, settings.actor_layers, names, settings.critic_rate
            )

    def _best(self, states: Array) -> Array:
        return self._chooser.network.forward(states[: self.spaces.observation_size]).argmax(axis=0)

    def value(self, states: Array) -> Array:
        return self.critic.values(states)[self._best(states), np.arange(states.shape[1])]

    def act(self, observation: Array) -> tuple[Array, float]:
        """A Gibbs choice, so that exploring never takes an action that Q knows to be much worse."""
        scores = self._chooser.network.forward(self.seeing.columns(observation[None]))[:, 0].astype(float)
        temperature = math.inf if self.searching else self.settings.action_noise * self.exploration
        odds = np.exp((scores - scores.max()) / temperature)
        if self.searching and self.search_width < 1:
            distances = np.square((self._scaled_choices - self.rest) / self.search_width).sum(0, float)
            odds = np.exp(-0.5 * distances)
        taken = np.searchsorted(np.cumsum(odds), self.rng.random() * odds.sum()).clip(max=len(odds) - 1)
        return self._choices[taken].copy(), float(odds[taken] / odds.sum())

    def explore(self, states: Array) -> Array:
        best = self._best(states)
        wild = self.rng.integers(len(self._choices), size=len(best))
        return self._scaled_choices[:, np.where(self.rng.random(len(best)) < IMAGINED_CHANCE, wild, best)]

    def fit_steps(self, batch: Batch, steps: Steps) -> None:
        settings = self.settings
        bounds = steps.value_bounds(settings.discount)
        for sample, pace in self._rehearsal.rounds(batch, steps):
            misses = np.square(sample.actions[:, None] - self._scaled_choices[:, :, None]).sum(axis=0)
            taken = misses.argmin(axis=0)
            # Watkins: the return is followed only as far as the actions are those that the policy would take.
            traces = settings.return_lambda * np.roll(taken == self._best(sample.states), -RUNS)
            next_values = np.clip(self.value(sample.next_states), *bounds)
            targets = sample.returns(next_values, LENGTH, settings.discount, traces)
            order = self.rng.permutation(sample.size)
            states = sample.states[:, order]
            weights = (np.eye(len(misses), dtype=Float)[:, taken] * 0.5 ** (misses / NEARNESS**2))[:, order]
            self.critic.follow(targets)
            self.critic.regress(states, targets[order], STEPS, weights, pace)
            if settings.action_history:
                scores = self.critic.network.forward(states)
                observations = states[: self.spaces.observation_size]
                self._chooser.regress(observations, scores - scores.mean(axis=0), STEPS, pace=pace)

    def policy(self) -> Policy:
        return Policy(self.spaces, self._chooser.network.layers(self.seeing))
