"""NFAC, the Neural Fitted Actor-Critic of Zimmer, Boniface and Dutech (2016)."""

import numpy as np

from nac_control.agents.fitted.actor import NeuralActor
from nac_control.agents.fitted.rehearsal import LENGTH, Rehearsal
from nac_control.agents.fitted.steps import Steps
from nac_control.data.transitions import Batch
from nac_control.world.spaces import Array

CRITIC_STEPS = ACTOR_STEPS = 8
EPISODE_STEPS = 25
"""Of each regression on one episode."""


class NFAC(NeuralActor):
    """Fits μ to the actions that did better than V expected, and V to frozen targets r + γ·V(s′).

    The slides learn from each episode once. By default each fit instead makes many such updates, with
    λ-returns, on stored runs and on runs of the current policy that are imagined from them.
    """

    defaults = {"actor_rate": 0.01, "action_noise": 0.15, "fit_rounds": 20}
    paper = NeuralActor.paper | {"reuse_data": False, "optimiser": "rprop", "fit_rounds": 10}
    paper |= {"activation": "tanh", "actor_layers": 5, "critic_layers": 25}

    def build(self) -> None:
        super().build()
        self.make_critic(self.inputs.names, ["V"])
        self._rehearsal = Rehearsal(self)

    def fit_steps(self, batch: Batch, steps: Steps) -> None:
        if self.settings.reuse_data:
            self._fit_stored(batch, steps)
        elif batch.fresh:
            self._fit_episode(steps.take(np.arange(steps.size - batch.fresh, steps.size)))

    def _fit_episode(self, episode: Steps) -> None:
        """The slides' update."""
        bounds = -np.inf, np.inf
        better = self._returns(episode, episode.size, bounds) > self.value(episode.states)
        order = self.rng.permutation(episode.size)
        states = episode.states[:, order]
        goals = np.where(better, episode.actions, self.wishes(episode.states))[:, order]
        self.actor.regress(states[: self.spaces.observation_size], goals - self.rest, EPISODE_STEPS)
        for _ in range(self.settings.fit_rounds):
            targets = self._returns(episode, episode.size, bounds)
            self.critic.follow(targets)
            self.critic.regress(states, targets[order], EPISODE_STEPS)

    def _fit_stored(self, batch: Batch, steps: Steps) -> None:
        settings = self.settings
        bounds = steps.value_bounds(settings.discount)
        for sample, pace in self._rehearsal.rounds(batch, steps):
            targets = self._returns(sample, LENGTH, bounds)
            order = self.rng.permutation(sample.size)
            states, actions, targets = sample.states[:, order], sample.actions[:, order], targets[order]
            better = targets > self.value(states)
            observations = states[: self.spaces.observation_size]
            self.actor.regress(observations, actions - self.rest, ACTOR_STEPS, better, pace)
            self.critic.follow(targets)
            self.critic.regress(states, targets, CRITIC_STEPS, pace=pace)

    def _returns(self, steps: Steps, length: int, bounds: tuple[float, float]) -> Array:
        next_values = np.clip(self.value(steps.next_states), *bounds)
        return steps.returns(next_values, length, self.settings.discount, self.settings.return_lambda)
