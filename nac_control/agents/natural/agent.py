"""The semi-compatible actor-critic of Geist and Pietquin (2010). Each algorithm only names its critic."""

import math
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from nac_control.agents.fading import FAINTEST
from nac_control.agents.natural.critics import KNAC, ActorCritic, Rule, act, act_and_learn, learn, make_critic
from nac_control.agents.natural.lqr_rehearsal import rehearse_lqr, steps_in_one
from nac_control.agents.natural.lstd import LeastSquaresCritic
from nac_control.agents.natural.refining import make_refiner
from nac_control.agents.roles import Agent
from nac_control.compiled import COMPILED, boxed, fixed_types, kernel
from nac_control.data.history import History
from nac_control.data.joints import joint_columns
from nac_control.data.scaling import OUTLIERS, Scaling
from nac_control.data.transitions import Batch, Step, Transition
from nac_control.errors import InputError
from nac_control.policies import features, stochastic
from nac_control.policies.features import LINEAR, POLYNOMIAL, RADIAL, Basis, expand_rows, make_basis
from nac_control.policies.policy import Policy
from nac_control.policies.stochastic import DEAD_BAND, SIGMA, action_range
from nac_control.world.spaces import Array, Arrays

MAX_OBSERVATIONS = 32
LARGEST_CRITIC, LARGEST_SLOW_CRITIC = 500, 60
"""With and without numba. A step's time grows with the square of the weights, so a robot that would need
more learns by rehearsal alone."""
FIRST_SIGMA = 0.4
"""A Gaussian's exploration until the first rehearsal, as a part of half the range of actions."""
SETTLED_SIGMA = 0.1
TRUST_RADIUS = 0.1
"""How far the per-step actor may move a weight between rehearsals."""
EAGER_STEPS, SURVEY_GROWTH = 5000, 1.05
PROVEN_STEPS = 5000
"""A policy that has balanced this long is left alone until it falls twice in quick succession."""


class NaturalActorCritic(Agent):
    """Departures from the paper, none of which `preset=paper` makes: rehearsal, a bounded covariance,
    linear features, and scaling of observations and rewards by what the fits have seen."""

    method: ClassVar[int]
    paper = {"features": "radial", "rehearsal": False, "action_history": 0}
    paper |= {"actor_step": 1e-3, "critic_step": 1e-2}

    def build(self) -> None:
        spaces, settings = self.spaces, self.settings
        size, published = spaces.observation_size, settings.preset == "paper"
        kind = features.KINDS[settings.features or ("linear" if settings.rehearsal else "radial")]
        rehearses = settings.rehearsal and self.objective.balances and kind == LINEAR
        self._may_skip_critic = bool(rehearses and joint_columns(spaces))
        if size > MAX_OBSERVATIONS and not self._may_skip_critic:
            raise InputError(
                f"{settings.algorithm} takes at most {MAX_OBSERVATIONS} observations, "
                f"and {settings.task} has {size}; choose from cacla, nfac, fac, nfq"
            )
        refines = settings.rehearsal and settings.natural_gradient and settings.actor_step > 0.0
        refines = refines and self.method >= KNAC and kind == LINEAR and spaces.choices is None
        self.rule = Rule(
            self.method,
            settings.discount,
            settings.natural_gradient,
            settings.actor_step,
            settings.critic_step,
            settings.forgetting,
            published,
            trust_radius=TRUST_RADIUS if settings.rehearsal else math.inf,
            refining_period=min(1.0 / (spaces.rate or settings.control_rate), 0.1) if refines else 0.0,
        )
        self._history = History(size, spaces.action_size, [0.0] * settings.action_history)
        self._scales = not (published and settings.task == "pendulum" and kind == RADIAL)
        self.fits = self._scales or settings.rehearsal
        self._build_in(make_basis(kind, size) if self._scales else features.published_basis())
        self._seen = Scaling(spaces.observation_names)
        """The range of each observation so far."""
        self._stride, self._noise = steps_in_one(spaces), np.zeros(spaces.action_size)
        self._has_fallen = np.zeros(())
        self._last_fall, self._next_fit, self._surveyed_at = np.zeros(()), np.zeros(()), np.zeros(())
        """Counted in steps."""

    def _build_in(self, basis: Basis) -> None:
        self.actor = stochastic.make_actor(self.spaces, basis, FIRST_SIGMA)
        kind = POLYNOMIAL if basis.kind == LINEAR and self.settings.rehearsal else max(basis.kind, RADIAL)
        values = make_basis(kind, self._history.size) if self._scales else basis
        self.critic = make_critic(
            self.actor, values, self.rule, LARGEST_CRITIC if self._may_skip_critic else math.inf
        )
        size, ours = len(self.critic.weights), NaturalActorCritic
        self._criticises = size > 0 and (COMPILED or not self._may_skip_critic or size <= LARGEST_SLOW_CRITIC)
        self.steps_in_a_kernel = self._criticises and (type(self).act, type(self).learn) == (
            ours.act,
            ours.learn,
        )
        size = size if self.rule.refining_period and self._criticises else 0
        self.refiner = make_refiner(size, *self.actor.weights.shape)
        vars(self).pop("boxed", None)

    @property
    def dropped_updates(self) -> int:
        return int(self.critic.dropped)

    @dropped_updates.setter
    def dropped_updates(self, count: int) -> None:
        self.critic.dropped[()] = count

    def act(self, observation: Array) -> tuple[Array, float]:
        action = self._draw_noise()
        return action, _act(self.boxed, observation, action, self.exploration)

    def learn(self, transition: Transition, next_action: Array) -> None:
        if not self._criticises:
            self.critic.steps[()] += 1.0
            return
        observation, action, _, reward, reached, _, first = transition
        step = observation, action, reward, reached
        _learn(self.boxed, step, next_action, transition.terminal, first, self.exploration)

    def step(self, transition: Transition) -> tuple[Array, float]:
        if not self.steps_in_a_kernel:
            return super().step(transition)
        observation, action, _, reward, reached, _, first = transition
        step, terminal = (observation, action, reward, reached), transition.terminal
        chosen = action if terminal else self._draw_noise()
        return chosen, self._step(self.boxed, step, chosen, terminal, first, self.exploration)

    def _draw_noise(self) -> Array:
        """At a high control rate it is held for some steps, or it would average out before anything moved."""
        if self._stride == 1 or self.exploration <= FAINTEST:
            return self.rng.standard_normal(len(self._noise))
        if self.critic.steps % self._stride == 0:
            self._noise[:] = self.rng.standard_normal(len(self._noise))
        return self._noise.copy()

    @cached_property
    def boxed(self) -> Any:
        return boxed(ActorCritic(self.rule, self.actor, self.critic, self.refiner))

    @cached_property
    def _step(self) -> Any:
        vector = np.zeros(4)[::2]  # strided, so that an array of any layout will do
        return fixed_types(_step, self.boxed, (vector, vector, 0.0, vector), vector, True, True, 0.0)

    def fit_due(self, failed: bool) -> bool:
        """After each fall, then ever more rarely until the balance is proven."""
        if not (self.settings.rehearsal or self.rule.published):
            # The fit only rescales, from all that is stored, and each episode changes that less.
            steps = float(self.critic.steps)
            if steps > EAGER_STEPS and steps < self._surveyed_at * SURVEY_GROWTH:
                return False
        always = self.settings.rehearsal and not self.balances
        return self.fits and bool(failed or always or float(self.critic.steps) >= self._next_fit)

    @property
    def balances(self) -> bool:
        """A task that does not say is taken for a balance once a linear policy has fallen in it."""
        declared = self.objective.balances
        return self.actor.basis.kind == LINEAR and bool(self._has_fallen) if declared is None else declared

    def fit(self, batch: Batch, offline: bool = False) -> None:
        if not len(batch):
            return
        self._surveyed_at[...] = float(self.critic.steps)
        now, fell = float(self.critic.steps), batch.terminal[len(batch) - batch.fresh :].any()
        calm = now - self._last_fall
        proven = calm >= PROVEN_STEPS * self._stride
        self._next_fit[...] = math.inf if proven else now if fell else now + calm
        if fell:
            self._last_fall[...] = now
        # One fall of a proven policy is likelier a push than a lesson. And without any fall, the small
        # motions of a balance say too little about the plant to improve on what falls once taught.
        keep = (fell and proven) or not batch.terminal.any()
        if offline or not (keep and self.balances and self._has_fallen):
            self._update(batch, offline)
        if proven and self.settings.rehearsal and self.balances and len(self.actor.choices):
            self._settle()

    def _update(self, batch: Batch, offline: bool) -> None:
        with self.undone_unless_finite():
            observations = np.vstack([batch.observations, batch.next_observations[batch.terminal]])
            self._seen.cover(*np.quantile(observations, [OUTLIERS, 1 - OUTLIERS], axis=0))
            if self.objective.falls(batch.rewards, batch.ends).any():
                self._has_fallen[...] = 1.0
            if self._scales:
                self._rescale(batch)
            if self.settings.rehearsal or offline:
                self._rehearse(batch, offline)

    def _settle(self) -> None:
        """Sharpen a Gibbs policy, whose rare runs of wrong choices would in the end topple the pole."""
        mean, sigma = stochastic.as_gaussian(self.actor)
        stochastic.set_gaussian(self.actor, mean, np.minimum(sigma, SETTLED_SIGMA))
        self.critic.anchor[:] = self.actor.weights

    def _rescale(self, batch: Batch) -> None:
        """Take up the scales where the data has outgrown them, keeping the policy as it was."""
        basis, reward_gain, seen = self.actor.basis, self.critic.reward_gain, self._seen
        reward = np.quantile(np.abs(batch.rewards), 1 - OUTLIERS) or np.abs(batch.rewards).max()
        if reward > 0.0 and not 0.0 < reward * reward_gain < 10.0:
            reward_gain[()] = 1.0 if self.rule.published else 1.0 / reward
        centre, gain = basis.scale
        reach = np.maximum(seen.high - centre, centre - seen.low) * gain
        outgrown = (seen.gain > 0.0) & ((gain == 0.0) | (reach > 1.5))
        if outgrown.any():
            # Polynomials can be kept everywhere, and the others only where it matters.
            probes = seen.probes() if basis.kind <= POLYNOMIAL else batch.observations[-2000:]
            outputs = expand_rows(basis, probes) @ self.actor.weights.T
            basis.scale[:, outgrown] = seen.centre[outgrown], seen.gain[outgrown]
            self._imitate(probes, outputs, 1e-6 if basis.kind <= POLYNOMIAL else 1e-3)

    def _imitate(self, probes: Array, outputs: Array, tolerance: float) -> None:
        """Give these outputs in the present features, and start the critic afresh in them."""
        actor, critic = self.actor, self.critic
        actor.weights[:] = np.linalg.lstsq(expand_rows(actor.basis, probes), outputs, tolerance)[0].T
        acting = Scaling.between(self.spaces.low, self.spaces.high)
        scales = actor.basis.scale, np.array([acting.centre, acting.gain])
        critic.basis.scale[:] = self._history.steady(*scales)
        critic.anchor[:], critic.weights[:] = actor.weights, 0.0
        critic.covariance[:] = np.eye(len(critic.covariance))

    def _rehearse(self, batch: Batch, offline: bool) -> None:
        actor, critic, rule = self.actor, self.critic, self.rule
        scaled = replace(batch, rewards=batch.rewards * critic.reward_gain)
        least_squares = LeastSquaresCritic(actor, critic.basis, self._history, scaled)
        if self.balances:
            rehearse_lqr(self, actor, batch, self._seen, offline)
        else:
            least_squares.rehearse(rule.discount, rule.natural, offline)
        # The per-step critic carries on from the stored transitions' values, with no gradient left to follow.
        centre = self.objective.centre(batch.observations[batch.first])
        self.refiner.goal[:] = expand_rows(actor.basis, centre[None])[0]
        self.refiner.best_reward[()], self.refiner.age[()] = np.quantile(scaled.rewards, 1 - OUTLIERS), 0.0
        critic.anchor[:] = actor.weights
        if len(critic.weights):
            critic.weights[:] = np.r_[np.zeros(actor.weights.size), least_squares.solve(rule.discount)[1]]

    def policy(self) -> Policy:
        return stochastic.greedy_policy(self.actor, self.spaces)

    def values(self, observations: Array) -> Array | None:
        if not len((critic := self.critic).weights):
            return None
        psi = expand_rows(critic.basis, self._history.steady(observations))
        return psi @ critic.weights[self.actor.weights.size :] / (critic.reward_gain or 1.0)

    def arrays(self) -> Arrays:
        actor, critic = self.actor, self.critic
        kept = ("covariance", "anchor", "inputs", "steps", "dropped", "reward_gain")
        return {
            "table": actor.basis.table,
            "scale": actor.basis.scale,
            "omega": actor.weights,
            "sigma": actor.frame[SIGMA],
            "critic_scale": critic.basis.scale,
            "critic": critic.weights,
            **{name: getattr(critic, name) for name in kept},
            **{f"refiner.{name}": array for name, array in self.refiner._asdict().items()},
            "seen": self._seen.arrays()["numbers"],
            "last_fall": self._last_fall,
            "next_fit": self._next_fit,
            "surveyed_at": self._surveyed_at,
            "has_fallen": self._has_fallen,
            "noise": self._noise,
            "dead_bands": actor.frame[DEAD_BAND],
        }

    def restore(self, state: Arrays) -> None:
        if state["table"].shape != self.actor.basis.table.shape:  # it has inherited features
            self._build_in(self.actor.basis._replace(table=np.array(state["table"], np.float64)))
        for name in ("refiner.weights", "refiner.covariance", "refiner.trace"):
            if state[name].shape != (ours := self.arrays()[name]).shape:  # it was saved without refining
                state = state | {name: np.zeros_like(ours), "refiner.age": np.zeros(())}
        super().restore(dict.fromkeys(["noise", "dead_bands"], np.zeros_like(self._noise)) | state)

    def inherit(self, smaller: "NaturalActorCritic") -> None:
        columns = [self.spaces.observation_names.index(name) for name in smaller.spaces.observation_names]
        self._build_in(features.widen(self.actor.basis, smaller.actor.basis, columns))
        self._seen.inherit(smaller._seen)
        self._has_fallen[...] = smaller._has_fallen
        probes = self._seen.probes()
        known = expand_rows(smaller.actor.basis, probes[:, columns]) @ smaller.actor.weights.T
        outputs = known
        if self.spaces.choices is None:
            rows = [self.spaces.action_names.index(name) for name in smaller.spaces.action_names]
            sigma = self.actor.frame[SIGMA]
            self.actor.frame[SIGMA:, rows] = smaller.actor.frame[SIGMA:]
            actions = np.tile(self.spaces.rest, (len(probes), 1))
            actions[:, rows] = action_range(smaller.actor)[0] + sigma[rows] * known
            outputs = (actions - action_range(self.actor)[0]) / sigma
        else:
            self.actor.frame[SIGMA] = smaller.actor.frame[SIGMA]
        self._imitate(probes, outputs, 1e-13)


@kernel
def _act(box: Any, observation: Array, action: Array, exploration: float) -> float:
    return act(box.value, observation, action, exploration)


@kernel
def _learn(box: Any, step: Step, chosen: Array, terminal: bool, first: bool, exploration: float) -> None:
    learn(box.value, step, chosen, terminal, first, exploration)


@kernel
def _step(box: Any, step: Step, chosen: Array, terminal: bool, first: bool, exploration: float) -> float:
    return act_and_learn(box.value, step, chosen, terminal, first, exploration)
