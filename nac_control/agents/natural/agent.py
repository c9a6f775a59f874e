"""The semi-compatible actor-critic of Geist and Pietquin (2010). Each algorithm only names its critic."""

import math
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from nac_control.agents.natural.calls import call_draw, call_learn, plain
from nac_control.agents.natural.critics import DROPPED, REWARD_GAIN, STEPS, Rule, make_critic
from nac_control.agents.natural.holding import G, rehearse_holding
from nac_control.agents.natural.lstd import L, rehearse_lstd
from nac_control.agents.natural.predictor import predict, trust_by_age
from nac_control.agents.roles import Agent, Batch, State, Transition
from nac_control.errors import InputError
from nac_control.models.features import (
    KINDS,
    LINEAR,
    POLYNOMIAL,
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
MAX_OUTPUTS = 33
LONGEST_WITHOUT_FIT = 500_000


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
        size, kind, published = spaces.observation_size, KINDS[settings.features], settings.preset == "paper"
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
            leash=G["leash"] if settings.rehearsal else math.inf,
        )
        self._scales = not (published and (settings.task, settings.features) == ("pendulum", "radial"))
        self.fits = self._scales or settings.rehearsal
        self._build(make_basis(kind, size) if self._scales else published_basis())
        self._seen = np.array([[math.inf], [-math.inf]]).repeat(size, 1)
        """The range of each observation so far."""
        self._marks = np.zeros(3)
        """The step of the last fit, the step of the last fit after a fall, and whether any fall was seen."""

    def _build(self, basis: Basis) -> None:
        self.actor = make_actor(self.spaces, basis, G["sig0"])
        inputs = self.spaces.observation_size + self.settings.action_history * self.spaces.action_size
        values = make_basis(max(basis.kind, POLYNOMIAL), inputs) if self._scales else basis
        self.critic = make_critic(self.actor, values, self.rule)
        self._plain = plain((self.rule, self.actor, self.critic))

    @property
    def dropped_updates(self) -> int:  # type: ignore[override]
        return int(self.critic.tally[DROPPED])

    @dropped_updates.setter
    def dropped_updates(self, count: int) -> None:
        self.critic.tally[DROPPED] = count

    def act(self, observation: Array) -> tuple[Array, float]:
        action = self.rng.standard_normal(len(self.spaces.low))
        return action, call_draw(self._plain[1], observation, action)

    def learn(self, transition: Transition, next_action: Array) -> None:
        call_learn(*self._plain, tuple(transition), next_action)

    def fit_due(self, failed: bool) -> bool:
        """After each fall, and ever more rarely while a balance holds."""
        if failed or (self.settings.rehearsal and not self._holds):
            return self.fits
        since_fit, since_fall = self.critic.tally[STEPS] - self._marks[:2]
        return self.fits and since_fit >= min(since_fall / 2, LONGEST_WITHOUT_FIT)

    @property
    def _holds(self) -> bool:
        """Whether the task is to hold a state, by linear feedback."""
        return self.actor.basis.kind == LINEAR and (self.settings.pole.limit < math.inf or self._marks[2] > 0)

    def fit(self, batch: Batch, offline: bool = False) -> None:
        if not len(batch):
            return
        self._marks[0] = self.critic.tally[STEPS]
        if batch.terminal[len(batch) - batch.fresh :].any():
            self._marks[1] = self._marks[0]
        self._marks[2] = self._marks[2] or _ends_are_falls(batch)
        before = self.state()
        try:
            with np.errstate(all="ignore"):
                if self._scales:
                    self._rescale(batch)
                if self.settings.rehearsal or offline:
                    self._rehearse(batch, offline)
            finite = all(np.isfinite(array).all() for name, array in self._arrays().items() if name != "seen")
        except np.linalg.LinAlgError:
            finite = False
        if not finite:
            self.restore(before)
            self.critic.tally[DROPPED] += 1

    def _rescale(self, batch: Batch) -> None:
        """Widen the scale where the observations have outgrown it, keeping the policy as it was."""
        observations = np.vstack([batch.observations, batch.next_observations[batch.terminal]])
        low, high = np.quantile(observations, [0.005, 0.995], axis=0)
        low, high = self._seen[:] = np.minimum(low, self._seen[0]), np.maximum(high, self._seen[1])
        scale, tally = self.actor.basis.scale, self.critic.tally
        reach = np.maximum(high - scale[0], scale[0] - low) * scale[1]
        outgrown = (high > low) & ((scale[1] == 0.0) | (reach > 1.5))
        reward = np.quantile(np.abs(batch.rewards), 0.995) or np.abs(batch.rewards).max()
        if reward > 0.0 and not 0.0 < reward * tally[REWARD_GAIN] < 10.0:
            tally[REWARD_GAIN] = 1.0 if self.rule.published else 1.0 / reward
        if not outgrown.any():
            return
        probes = observations[:: 1 + len(observations) // 2000]
        if self.actor.basis.kind <= POLYNOMIAL:
            probes = _probes(self._seen)
        outputs = expand_rows(self.actor.basis, probes) @ self.actor.weights.T
        scale[:, outgrown] = (low + high)[outgrown] / 2, 2.0 / (high - low)[outgrown]
        self._imitate(probes, outputs, 1e-6)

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
        if self._holds:
            self._rehearse_holding(batch, offline)
        steps = 0 if self._holds else int(L["steps"]) * (20 if offline else 1)
        actor.weights[:], values = rehearse_lstd(
            actor, critic.basis, batch, rule.discount, rule.natural, steps
        )
        critic.anchor[:] = actor.weights
        critic.weights[:] = np.r_[np.zeros(actor.weights.size), values]

    def _rehearse_holding(self, batch: Batch, offline: bool) -> None:
        """Work in units centred on where episodes start, which is taken to be near the state to hold."""
        centre = np.median(batch.observations[batch.first], axis=0)
        reach = np.abs(self._seen - centre).max(0)
        reach[reach == 0.0] = 1.0
        middle, half = action_range(self.actor)
        scaled = replace(
            batch,
            observations=(batch.observations - centre) / reach,
            next_observations=(batch.next_observations - centre) / reach,
            actions=(batch.actions - middle) / half,
        )
        offset, gain = self.actor.basis.scale
        to_features = np.diag(np.r_[1.0, reach * gain])
        to_features[1:, 0] = (centre - offset) * gain
        mean, sigma = as_gaussian(self.actor)
        prediction = predict(scaled, trust_by_age(batch, forget=not offline))
        gains, sigma = rehearse_holding(prediction, mean @ to_features, sigma, self.rule.natural, offline)
        set_gaussian(self.actor, gains @ np.linalg.pinv(to_features), sigma)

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
            "marks": self._marks,
        }

    def state(self) -> State:
        return {name: array.copy() for name, array in self._arrays().items()}

    def restore(self, state: State) -> None:
        if state["table"].shape != self.actor.basis.table.shape:  # it has inherited features
            self._build(self.actor.basis._replace(table=np.array(state["table"], np.float64)))
        for name, array in self._arrays().items():
            array[:] = state[name]

    def inherit(self, smaller: "NaturalActorCritic") -> None:
        columns = [self.spaces.observation_names.index(name) for name in smaller.spaces.observation_names]
        self._build(widen(self.actor.basis, smaller.actor.basis, columns))
        self._seen[:, columns], self._marks[2] = smaller._seen, smaller._marks[2]
        probes = _probes(self._seen)
        known = expand_rows(smaller.actor.basis, probes[:, columns]) @ smaller.actor.weights.T
        outputs = known
        if self.spaces.choices is None:
            rows = [self.spaces.action_names.index(name) for name in smaller.spaces.action_names]
            sigma = self.actor.frame[SIGMA]
            sigma[rows] = smaller.actor.frame[SIGMA]
            actions = np.tile(np.clip(0.0, self.spaces.low, self.spaces.high), (len(probes), 1))
            actions[:, rows] = action_range(smaller.actor)[0] + sigma[rows] * known
            outputs = (actions - action_range(self.actor)[0]) / sigma
        else:
            self.actor.frame[SIGMA] = smaller.actor.frame[SIGMA]
        self._imitate(probes, outputs, 1e-13)


def _probes(ranges: Array) -> Array:
    """Observations spread over their ranges, or over ±1 where a range is not known."""
    low, high = np.where(np.isfinite(ranges), ranges, [[-1.0], [1.0]])
    return np.random.default_rng(0).uniform(low, high, (1000, len(low)))


def _ends_are_falls(batch: Batch) -> bool:
    """Gymnasium does not tell a fall from a goal, but a fall pays less than carrying on."""
    usual = batch.rewards.mean()
    return bool(batch.terminal.any() and batch.rewards[batch.terminal].mean() < max(usual, 2.0 * usual))
