"""The semi-compatible actor-critic of Geist and Pietquin (2010). Each algorithm only names its critic."""

import math
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from nac_control.agents.natural.calls import call_draw, call_learn, plain
from nac_control.agents.natural.critics import DROPPED, REWARD_GAIN, STEPS, Rule, make_critic
from nac_control.agents.natural.holding import rehearse_holding
from nac_control.agents.natural.lstd import LeastSquaresCritic
from nac_control.agents.roles import Agent, Batch, State, Transition
from nac_control.errors import InputError
from nac_control.models.features import (
    KINDS,
    LINEAR,
    POLYNOMIAL,
    RADIAL,
    Basis,
    expand_rows,
    make_basis,
    published_basis,
    widen,
)
from nac_control.models.policy import Policy
from nac_control.models.stochastic import (
    SIGMA,
    action_range,
    as_gaussian,
    greedy_policy,
    make_actor,
    set_gaussian,
)
from nac_control.settings import Settings
from nac_control.world.spaces import Array, Spaces

MAX_OBSERVATIONS = 32
FIRST_SIGMA = 0.4
"""A Gaussian's exploration until the first rehearsal, as a part of half the range of actions."""
SETTLED_SIGMA = 0.1
LEASH = 0.1
"""How far the per-step actor may move a weight between rehearsals."""
EAGER_STEPS, SURVEY_GROWTH = 5000, 1.05
PROVEN_STEPS = 5000
"""A policy that has balanced this long is left alone until it falls twice in quick succession."""


class NaturalActorCritic(Agent):
    """Departures from the paper, none of which `preset=paper` makes: rehearsal, a bounded covariance,
    linear features, and scaling of observations and rewards by what the fits have seen."""

    method: ClassVar[int]
    paper: ClassVar[dict[str, Any]] = {
        "features": "radial",
        "rehearsal": False,
        "actor_step": 1e-3,
        "critic_step": 1e-2,
        "action_history": 0,
    }

    def __init__(self, spaces: Spaces, settings: Settings) -> None:
        super().__init__(spaces, settings)
        size, published = spaces.observation_size, settings.preset == "paper"
        kind = KINDS[settings.features or ("linear" if settings.rehearsal else "radial")]
        if size > MAX_OBSERVATIONS:
            raise InputError(
                f"{settings.algorithm} takes at most {MAX_OBSERVATIONS} observations, "
                f"and {settings.task} has {size}; choose from cacla, nfac, fac, nfq"
            )
        self.rule = Rule(
            self.method,
            settings.discount,
            settings.natural_gradient,
            settings.actor_step,
            settings.critic_step,
            settings.forgetting,
            published,
            leash=LEASH if settings.rehearsal else math.inf,
        )
        self._scales = not (published and settings.task == "pendulum" and kind == RADIAL)
        self.fits = self._scales or settings.rehearsal
        self._build(make_basis(kind, size) if self._scales else published_basis())
        self._seen = np.array([[math.inf], [-math.inf]]).repeat(size, 1)
        """The range of each observation so far."""
        self._has_fallen = np.zeros(())
        self._last_fall, self._next_fit, self._surveyed_at = np.zeros(()), np.zeros(()), np.zeros(())
        """Counted in steps."""

    def _build(self, basis: Basis) -> None:
        self.actor = make_actor(self.spaces, basis, FIRST_SIGMA)
        inputs = self.spaces.observation_size + self.settings.action_history * self.spaces.action_size
        kind = POLYNOMIAL if basis.kind == LINEAR and self.settings.rehearsal else max(basis.kind, RADIAL)
        values = make_basis(kind, inputs) if self._scales else basis
        self.critic = make_critic(self.actor, values, self.rule)
        self._plain = plain((self.rule, self.actor, self.critic))

    @property
    def dropped_updates(self) -> int:
        return int(self.critic.tally[DROPPED])

    @dropped_updates.setter
    def dropped_updates(self, count: int) -> None:
        self.critic.tally[DROPPED] = count

    def act(self, observation: Array) -> tuple[Array, float]:
        action = self.rng.standard_normal(len(self.spaces.low))
        return action, call_draw(self._plain[1], observation, action, self.exploration)

    def learn(self, transition: Transition, next_action: Array) -> None:
        rule, actor, critic = self._plain
        call_learn(rule, actor, critic, tuple(transition), next_action, self.exploration)

    def fit_due(self, failed: bool) -> bool:
        """After each fall, then ever more rarely until the balance is proven."""
        if not (self.settings.rehearsal or self.rule.published):
            # The fit only rescales, from all that is stored, and each episode changes that less.
            steps = self.critic.tally[STEPS]
            if steps > EAGER_STEPS and steps < self._surveyed_at * SURVEY_GROWTH:
                return False
        always = self.settings.rehearsal and not self.holds
        return self.fits and bool(failed or always or self.critic.tally[STEPS] >= self._next_fit)

    @property
    def holds(self) -> bool:
        """Whether the task is to hold a state: its pole may not turn over, or a linear policy can fall."""
        return super().holds or (self.actor.basis.kind == LINEAR and bool(self._has_fallen))

    def fit(self, batch: Batch, offline: bool = False) -> None:
        if not len(batch):
            return
        self._surveyed_at[...] = self.critic.tally[STEPS]
        now, fell = self.critic.tally[STEPS], batch.terminal[len(batch) - batch.fresh :].any()
        calm = now - self._last_fall
        self._next_fit[...] = math.inf if calm >= PROVEN_STEPS else now if fell else now + calm
        if fell:
            self._last_fall[...] = now
        # One fall of a proven policy is likelier a knock than a lesson. And without any fall, the small
        # motions of a balance say too little about the plant to improve on what falls once taught.
        keep = (fell and calm >= PROVEN_STEPS) or not batch.terminal.any()
        if offline or not (keep and self.holds and self._has_fallen):
            self._update(batch, offline)
        if calm >= PROVEN_STEPS and self.settings.rehearsal and self.holds and len(self.actor.choices):
            self._settle()

    def _update(self, batch: Batch, offline: bool) -> None:
        """Rescale and rehearse, or change nothing if the result is not finite."""
        before = self.state()
        try:
            with np.errstate(all="ignore"):
                self._survey(batch)
                if self._scales:
                    self._rescale(batch)
                if self.settings.rehearsal or offline:
                    self._rehearse(batch, offline)
            finite = all(np.isfinite(array).all() for array in (self.actor.weights, self.critic.weights))
        except np.linalg.LinAlgError:
            finite = False
        if not finite:
            self.restore(before)
            self.dropped_updates += 1

    def _settle(self) -> None:
        """Sharpen a Gibbs policy, whose rare runs of wrong choices would in the end topple the pole."""
        mean, sigma = as_gaussian(self.actor)
        set_gaussian(self.actor, mean, np.minimum(sigma, SETTLED_SIGMA))
        self.critic.anchor[:] = self.actor.weights

    def _survey(self, batch: Batch) -> None:
        """Note the range of the observations, without the rarest, and whether the task has falls."""
        observations = np.vstack([batch.observations, batch.next_observations[batch.terminal]])
        low, high = np.quantile(observations, [0.005, 0.995], axis=0)
        self._seen[:] = np.minimum(low, self._seen[0]), np.maximum(high, self._seen[1])
        # Gymnasium does not tell a fall from a goal, but a fall pays less than carrying on.
        usual, last = batch.rewards.mean(), batch.rewards[batch.terminal]
        if len(last) and last.mean() < max(usual, 2.0 * usual):
            self._has_fallen[...] = 1.0

    def _rescale(self, batch: Batch) -> None:
        """Widen the scales where the data has outgrown them, keeping the policy as it was."""
        basis, tally, (low, high) = self.actor.basis, self.critic.tally, self._seen
        reward = np.quantile(np.abs(batch.rewards), 0.995) or np.abs(batch.rewards).max()
        if reward > 0.0 and not 0.0 < reward * tally[REWARD_GAIN] < 10.0:
            tally[REWARD_GAIN] = 1.0 if self.rule.published else 1.0 / reward
        centre, gain = basis.scale
        outgrown = (high > low) & ((gain == 0.0) | (np.maximum(high - centre, centre - low) * gain > 1.5))
        if outgrown.any():
            # Polynomials can be kept everywhere, and the others only where it matters.
            probes = _probes(self._seen) if basis.kind <= POLYNOMIAL else batch.observations[-2000:]
            outputs = expand_rows(basis, probes) @ self.actor.weights.T
            basis.scale[:, outgrown] = (low + high)[outgrown] / 2, 2.0 / (high - low)[outgrown]
            self._imitate(probes, outputs, 1e-6 if basis.kind <= POLYNOMIAL else 1e-3)

    def _imitate(self, probes: Array, outputs: Array, tolerance: float) -> None:
        """Give these outputs in the present features, and start the critic afresh in them."""
        actor, critic = self.actor, self.critic
        actor.weights[:] = np.linalg.lstsq(expand_rows(actor.basis, probes), outputs, tolerance)[0].T
        middle, half = action_range(actor)
        earlier = np.tile([middle, 1.0 / half], self.settings.action_history)
        critic.basis.scale[:] = np.hstack([actor.basis.scale, earlier])
        critic.anchor[:], critic.weights[:] = actor.weights, 0.0
        critic.covariance[:] = np.eye(len(critic.covariance))

    def _rehearse(self, batch: Batch, offline: bool) -> None:
        actor, critic, rule = self.actor, self.critic, self.rule
        batch = replace(batch, rewards=batch.rewards * critic.tally[REWARD_GAIN])
        least_squares = LeastSquaresCritic(actor, critic.basis, batch)
        if self.holds:
            rehearse_holding(actor, batch, self._seen, rule.natural, offline)
        else:
            least_squares.rehearse(rule.discount, rule.natural, offline)
        # The per-step critic carries on from the stored transitions' values, with no gradient left to follow.
        critic.anchor[:] = actor.weights
        critic.weights[:] = np.r_[np.zeros(actor.weights.size), least_squares.solve(rule.discount)[1]]

    def policy(self) -> Policy:
        return greedy_policy(self.actor, self.spaces)

    def values(self, observations: Array) -> Array | None:
        critic = self.critic
        earlier = np.zeros((len(observations), len(critic.inputs) - self.spaces.observation_size))
        features = expand_rows(critic.basis, np.hstack([observations, earlier]))
        return features @ critic.weights[self.actor.weights.size :] / (critic.tally[REWARD_GAIN] or 1.0)

    def _arrays(self) -> State:
        actor, critic = self.actor, self.critic
        return {
            "table": actor.basis.table,
            "scale": actor.basis.scale,
            "omega": actor.weights,
            "sigma": actor.frame[SIGMA],
            "critic_scale": critic.basis.scale,
            "critic": critic.weights,
            "covariance": critic.covariance,
            "anchor": critic.anchor,
            "inputs": critic.inputs,
            "tally": critic.tally,
            "seen": self._seen,
            "last_fall": self._last_fall,
            "next_fit": self._next_fit,
            "surveyed_at": self._surveyed_at,
            "has_fallen": self._has_fallen,
        }

    def state(self) -> State:
        return {name: array.copy() for name, array in self._arrays().items()}

    def restore(self, state: State) -> None:
        if state["table"].shape != self.actor.basis.table.shape:  # it has inherited features
            self._build(self.actor.basis._replace(table=np.array(state["table"], np.float64)))
        state = {"surveyed_at": np.zeros(()), **state}  # release 0.1.0 did not keep it
        for name, array in self._arrays().items():
            array[...] = state[name]

    def inherit(self, smaller: "NaturalActorCritic") -> None:
        columns = [self.spaces.observation_names.index(name) for name in smaller.spaces.observation_names]
        self._build(widen(self.actor.basis, smaller.actor.basis, columns))
        self._seen[:, columns], self._has_fallen[...] = smaller._seen, smaller._has_fallen
        probes = _probes(self._seen)
        known = expand_rows(smaller.actor.basis, probes[:, columns]) @ smaller.actor.weights.T
        outputs = known
        if self.spaces.choices is None:
            rows = [self.spaces.action_names.index(name) for name in smaller.spaces.action_names]
            sigma = self.actor.frame[SIGMA]
            sigma[rows] = smaller.actor.frame[SIGMA]
            actions = np.tile(self.spaces.rest, (len(probes), 1))
            actions[:, rows] = action_range(smaller.actor)[0] + sigma[rows] * known
            outputs = (actions - action_range(self.actor)[0]) / sigma
        else:
            self.actor.frame[SIGMA] = smaller.actor.frame[SIGMA]
        self._imitate(probes, outputs, 1e-13)


def _probes(ranges: Array) -> Array:
    """Observations spread over their ranges, or over ±1 where a range is not known."""
    low, high = np.where(np.isfinite(ranges), ranges, [[-1.0], [1.0]])
    return np.random.default_rng(0).uniform(low, high, (1000, len(low)))
