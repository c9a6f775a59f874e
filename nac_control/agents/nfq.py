"""NFQ, Riedmiller's Neural Fitted Q iteration (2005)."""

import numpy as np

from nac_control.agents.neural import NeuralAgent
from nac_control.agents.steps import Steps
from nac_control.models.critic import Critic
from nac_control.models.network import Float
from nac_control.models.policy import Policy
from nac_control.settings import Settings
from nac_control.world.spaces import Array, Spaces

RUNS, LENGTH = 128, 8
STEPS = 16
SLOWING = 0.8


class NFQ(NeuralAgent):
    """Each round freezes y = r + γ·max Q(s′, ·) and fits Q(s, a) to it.

    The network has an output for each choice, where Riedmiller's takes the action as an input. When forces
    lag, Q needs the earlier actions and a policy does not have them. A second network then learns Q's
    preferences from the observation alone, and makes the choices, in the targets too.
    """

    acts = ("discrete",)
    defaults = {"action_noise": 0.1, "return_lambda": 0.5, "critic_rate": 0.01}
    paper = {"optimiser": "rprop", "activation": "tanh", "critic_layers": (5, 5), "return_lambda": 0}
    fit_interval = 500

    def __init__(self, spaces: Spaces, settings: Settings) -> None:
        super().__init__(spaces, settings)
        assert spaces.choices is not None
        self._choices = spaces.choices
        names = [f"choice {index}" for index in range(len(self._choices))]
        self.critic = self.parts["critic"] = Critic(
            self.learner(self.state_inputs, settings.critic_layers, names, settings.critic_rate)
        )
        self._chooser = self.critic.optimiser
        if settings.action_history:
            self._chooser = self.parts["chooser"] = self.learner(
                spaces.observation_names, settings.actor_layers, names, settings.critic_rate
            )

    def _best(self, states: Array) -> Array:
        return self._chooser.network.forward(states[: self.spaces.observation_size]).argmax(axis=0)

    def _value(self, states: Array) -> Array:
        return self.critic.values(states)[self._best(states), np.arange(states.shape[1])]

    def act(self, observation: Array) -> tuple[Array, float]:
        chance, count = self.settings.action_noise if self.fit_count else 1.0, len(self._choices)
        best = self._best(self.seeing.columns(observation[None]))[0]
        taken = self.rng.integers(count) if self.rng.random() < chance else best
        return self._choices[taken].copy(), float(chance / count + (1 - chance) * (taken == best))

    def fit_steps(self, steps: Steps, fresh: int) -> None:
        settings, choices = self.settings, self.acting.columns(self._choices)
        bounds = steps.value_bounds(settings.discount)
        for done in range(settings.fit_rounds):
            pace = 1 - SLOWING * done / settings.fit_rounds
            sample = steps.runs(self.rng.integers(steps.count, size=RUNS), LENGTH)
            # A stranger's forces need not be among the choices.
            taken = np.square(sample.actions[:, None] - choices[:, :, None]).sum(axis=0).argmin(axis=0)
            # Watkins: the return is followed only as far as the actions are those that the policy would take.
            traces = settings.return_lambda * np.roll(taken == self._best(sample.states), -RUNS)
            next_values = np.clip(self._value(sample.next_states), *bounds)
            targets = sample.returns(next_values, LENGTH, settings.discount, traces)
            order = self.rng.permutation(sample.count)
            states, weights = (
                sample.states[:, order],
                np.eye(len(self._choices), dtype=Float)[:, taken[order]],
            )
            self.critic.follow(targets)
            self.critic.regress(states, targets[order], STEPS, weights, pace)
            if settings.action_history:
                scores = self.critic.network.forward(states)
                observations = states[: self.spaces.observation_size]
                self._chooser.regress(observations, scores - scores.mean(axis=0), STEPS, pace=pace)

    def policy(self) -> Policy:
        return Policy(self.spaces, self.seeing.before(self._chooser.network.layers()))

    def values(self, observations: Array) -> Array:
        return self._value(self.resting_states(observations))
