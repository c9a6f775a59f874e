"""The per-step updates of Geist and Pietquin (2010), whose equation numbers these are.

Every critic is Q(s, a) = wᵀx(s, a), with w = [θ; ξ] and x = [∇ ln π(a|s); ψ(s)] (equations 10, 41 and 42).
Since θ is the natural gradient (Theorem 3), every actor follows it.
"""

import math
from typing import NamedTuple

import numpy as np

from nac_control.agents.fading import FAINTEST
from nac_control.agents.natural.refining import Refiner, refine
from nac_control.compiled import inline_kernel
from nac_control.data.history import push
from nac_control.data.transitions import Step
from nac_control.policies.features import Basis, expand
from nac_control.policies.stochastic import Actor, draw, score
from nac_control.world.spaces import Array

NTD, TD_NAC, KNAC, AKNAC = range(4)
SCHEDULE_STEPS = 1e4
OBSERVATION_NOISE = 0.1


class Rule(NamedTuple):
    """The constants of an update."""

    method: int
    discount: float
    natural: bool
    actor_step: float
    critic_step: float
    forgetting: float
    published: bool
    trust_radius: float
    """How far ω may move from `LinearCritic.anchor`."""
    refining_period: float
    """The seconds in a step, or 0 if a lasting balance is not refined."""


class LinearCritic(NamedTuple):
    basis: Basis
    """ψ, of the observation followed by `inputs`' earlier actions."""
    weights: Array
    covariance: Array
    anchor: Array
    """ω as the last rehearsal left it."""
    inputs: Array
    steps: Array
    dropped: Array
    reward_gain: Array
    work: Array


class ActorCritic(NamedTuple):
    rule: Rule
    actor: Actor
    critic: LinearCritic
    refiner: Refiner


def make_critic(actor: Actor, basis: Basis, rule: Rule, largest: float = math.inf) -> LinearCritic:
    """One that would have more than the `largest` number of weights has none, and only counts the steps."""
    size = actor.weights.size + len(basis.table) + 1
    size = size if size <= largest else 0
    covariance, inputs = np.eye(size if rule.method >= KNAC else 0), np.zeros(basis.scale.shape[1])
    steps, dropped, reward_gain = np.zeros(()), np.zeros(()), np.array(float(rule.published))
    weights, anchor, work = np.zeros(size), actor.weights.copy(), np.zeros((3, size))
    return LinearCritic(basis, weights, covariance, anchor, inputs, steps, dropped, reward_gain, work)


@inline_kernel
def _dot(a: Array, b: Array, start: int, stop: int) -> float:
    total = 0.0
    for index in range(start, stop):
        total += a[index] * b[index]
    return total


@inline_kernel
def kalman_update(rule: Rule, w: Array, covariance: Array, h: Array, reward: float, gain: Array) -> bool:
    """Observe reward = hᵀw + noise (equations 33 and 34). False, with nothing changed, if that is not finite.

    As published, P grows by 1 + η at each step, without end in the directions that are never observed.
    Otherwise it relaxes toward its prior, P ← (1 - η)P + ηI, and so stays between 0 and I.
    """
    size, forgetting = len(h), rule.forgetting
    keep, refill = (1.0 + forgetting, 0.0) if rule.published else (1.0 - forgetting, forgetting)
    for index in range(size):
        gain[index] = refill * h[index]
    for row in range(size):
        factor = keep * h[row]
        for column in range(size):
            gain[column] += factor * covariance[row, column]
    variance = _dot(h, gain, 0, size) + OBSERVATION_NOISE
    error = reward - _dot(h, w, 0, size)
    if not (variance > 0.0 and math.isfinite(variance + error * error)):
        return False
    deviation = math.sqrt(variance)
    error /= deviation
    for index in range(size):
        gain[index] /= deviation
        w[index] += gain[index] * error
    for row in range(size):
        factor = gain[row]
        for column in range(size):  # symmetric to the bit, since the product commutes
            covariance[row, column] = keep * covariance[row, column] - factor * gain[column]
        covariance[row, row] += refill
    return True


@inline_kernel
def _td_update(rule: Rule, w: Array, x: Array, h: Array, reward: float, split: int, steps: float) -> bool:
    """Equations 27 and 28 for TD-NAC, and 30 to 32 for NTD, whose ξ does not see the advantage."""
    size = len(x)
    rate = rule.critic_step * SCHEDULE_STEPS / (SCHEDULE_STEPS + steps ** (2.0 / 3.0))
    if not rule.published:  # a step never overshoots its target
        rate = min(rate, 1.0 / _dot(x, x, 0, size))
    value_error = reward - _dot(h, w, split, size)
    error = value_error - _dot(h, w, 0, split)
    if not math.isfinite(error * error * _dot(x, x, 0, size)):
        return False
    for index in range(size):
        w[index] += rate * (value_error if rule.method == NTD and index >= split else error) * x[index]
    return True


@inline_kernel
def _step_actor(
    rule: Rule, omega: Array, anchor: Array, theta: Array, x: Array, steps: float, pace: float
) -> None:
    """ω += βθ (equation 29), or a sample of the plain gradient (equation 13 with g as its baseline)."""
    rate = pace * rule.actor_step * SCHEDULE_STEPS / (SCHEDULE_STEPS + steps)
    if not rule.natural:
        rate *= _dot(theta, x, 0, omega.size)
    rows, columns = omega.shape
    for row in range(rows):
        for column in range(columns):
            index = row * columns + column
            moved = omega[row, column] + rate * (theta[index] if rule.natural else x[index])
            held = anchor[row, column]
            omega[row, column] = min(max(moved, held - rule.trust_radius), held + rule.trust_radius)


@inline_kernel
def learn(
    learner: ActorCritic, step: Step, next_action: Array, terminal: bool, first: bool, exploration: float
) -> None:
    """Update the critic and then the actor. The actor's step fades with `exploration`."""
    rule, actor, critic, refiner = learner
    observation, action, reward, following = step
    inputs, split, seen = critic.inputs, actor.weights.size, len(observation)
    x, h, gain = critic.work[0], critic.work[1], critic.work[2]
    for index in range(len(inputs) if first else seen):
        inputs[index] = observation[index] if index < seen else 0.0
    score(actor, observation, action, x)
    expand(critic.basis, inputs, x[split:])
    push(inputs, action, following)

    # x′. NTD, aKNAC and the refiner average over the next action, whose score then vanishes.
    refining = rule.refining_period > 0.0 and exploration <= FAINTEST and not terminal
    h[:] = 0.0
    if not terminal:
        if (rule.method == TD_NAC or rule.method == KNAC) and not refining:
            score(actor, following, next_action, h)
        expand(critic.basis, inputs, h[split:])
    critic.steps[()] += 1.0
    steps, reward = critic.steps.item(), reward * critic.reward_gain.item()
    if refining:
        critic.dropped[()] += not refine(learner, action, reward, first)
        return

    refiner.age[()] = refiner.exploration[()] = refiner.trim[:] = 0.0
    for index in range(len(h)):
        h[index] = x[index] - rule.discount * h[index]
    if rule.method >= KNAC:
        done = kalman_update(rule, critic.weights, critic.covariance, h, reward, gain)
    else:
        done = _td_update(rule, critic.weights, x, h, reward, split, steps)
    if done:
        pace = 0.0 if rule.refining_period else exploration  # ω is still drawn back within its radius
        _step_actor(rule, actor.weights, critic.anchor, critic.weights, x, steps, pace)
    else:
        critic.dropped[()] += 1.0


@inline_kernel
def act(learner: ActorCritic, observation: Array, action: Array, exploration: float) -> float:
    """Turn the standard normal noise in `action` into an action, and give its probability."""
    return draw(learner.actor, observation, action, max(exploration, learner.refiner.exploration.item()))


@inline_kernel
def act_and_learn(
    learner: ActorCritic, step: Step, chosen: Array, terminal: bool, first: bool, exploration: float
) -> float:
    probability = math.nan if terminal else act(learner, step[3], chosen, exploration)
    learn(learner, step, chosen, terminal, first, exploration)
    return probability
