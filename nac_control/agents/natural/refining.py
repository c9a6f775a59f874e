"""The per-step critic and actor of a lasting balance, which improve the policy where the model was wrong.

The critic is still Q = θᵀ∇ ln π + ξᵀψ, and the actor still follows θ. But the motions are tiny and mostly
noise, which would bias equation 34. So this critic's Kalman gain comes from an eligibility trace, which
makes it recursive LSTD(λ).
"""

import math
from typing import Any, NamedTuple

import numpy as np

from nac_control.agents.fading import FAINTEST
from nac_control.compiled import inline_kernel
from nac_control.policies.stochastic import HIGH, LOW
from nac_control.world.spaces import Array

HORIZON, TRACE_TIME, CRITIC_MEMORY, THETA_MEMORY = 6.0, 1.0, 160.0, 10.0  # s
ERROR_MEMORY, REGRET_MEMORY, WARM_UP, RETURN_TIME = 1.0, 25.0, 30.0, 800.0  # s
PUSH = 20.0
"""A TD error of this many usual ones is a disturbance. It would mislead the critic, which starts afresh."""
PRIOR, WOUND_UP = 1e8, 1e14  # variances
LEAST_REGRET, MAX_GAIN_REGRET, MAX_REGRET = 2e-5, 1e-4, 0.005
"""Steps and exploration grow with the root of the regret, within these."""
EXPLORATION_POWER = 0.5
"""Exploration² × period for each unit of regret, which costs a few hundredths of that regret."""
STRIDE, MAX_EFFECT = 12.0, 5.0
"""The filter is now and then nearly singular, and the θ that it then gives must not throw the policy far."""
GAIN_RADIUS, RETREAT = 0.1, 0.2
"""The best gains lie near unstable ones. So each stays within this part of its rehearsed value, and goes
this part of the way back to it whenever the motor saturates."""


class Refiner(NamedTuple):
    weights: Array
    covariance: Array
    trace: Array
    goal: Array
    """As the actor's features."""
    trim: Array
    """What it has added to each bias, and keeps in a retreat. A fall undoes it."""
    best_reward: Array
    age: Array
    """Seconds since it started afresh."""
    regret: Array
    """The recent shortfall from the best reward."""
    squared_error: Array
    exploration: Array
    """The least that it needs."""


def make_refiner(size: int, motors: int, features: int) -> Refiner:
    shapes: Any = size, (size, size), size, features, motors, (), (), (), (), ()
    return Refiner(*map(np.zeros, shapes))


@inline_kernel
def _evaluate(critic: Refiner, work: Array, reward: float, distance: float, first: bool, dt: float) -> bool:
    """Learn from x and x′, the first rows of `work`. False, with nothing learned, if they are not finite."""
    x, h, gain = work[0], work[1], work[2]
    weights, covariance, trace = critic.weights, critic.covariance, critic.trace
    size, spread, error = len(x), 0.0, reward - critic.best_reward.item()
    for index in range(size):
        spread += abs(covariance[index, index])
    if not (critic.age.item() and spread < WOUND_UP):
        weights[:], covariance[:], trace[:], critic.age[()] = 0.0, 0.0, 0.0, 0.0
        for index in range(size):
            covariance[index, index] = PRIOR
    for index in range(size):
        h[index] = x[index] - (1.0 - dt / HORIZON) * h[index]
        error -= h[index] * weights[index]
    if not math.isfinite(error * error):
        return False
    settled = critic.age.item() > 5.0 * ERROR_MEMORY and not first
    if settled and error**2 > PUSH**2 * critic.squared_error.item():
        critic.age[()] = 0.0
        return True
    for index in range(size):
        trace[index] = x[index] + (0.0 if first else 1.0 - dt / TRACE_TIME) * trace[index]
    x[:], variance = 0.0, 1.0  # x makes room for hᵀP
    for row in range(size):
        total = 0.0
        for column in range(size):
            total += covariance[row, column] * trace[column]
            x[column] += h[row] * covariance[row, column]
        gain[row] = total
        variance += h[row] * total
    growth = 1.0 + dt / CRITIC_MEMORY
    for row in range(size):
        factor = gain[row] / variance
        weights[row] += factor * error
        for column in range(size):
            covariance[row, column] = growth * (covariance[row, column] - factor * x[column])

    critic.age[()] = age = critic.age.item() + dt
    # Neither a passing disturbance nor a reward that is low at the very goal adds much to the regret.
    most = min(3.0 * critic.regret.item() + LEAST_REGRET, distance)
    regret = min(max(critic.best_reward.item() - reward, 0.0), most)
    critic.regret[()] += (regret - critic.regret.item()) * dt / REGRET_MEMORY
    critic.squared_error[()] += (error**2 - critic.squared_error.item()) * dt / min(age, ERROR_MEMORY)
    needed = math.sqrt(min(critic.regret.item(), MAX_REGRET) * EXPLORATION_POWER / dt)
    critic.exploration[()] = min(max(needed, FAINTEST), 0.5)
    return True


@inline_kernel
def refine(learner: Any, action: Array, reward: float, first: bool) -> bool:
    """Update the critic, and then ω += βθ. What the gains may not do at this observation, the bias does."""
    rule, actor, critic, anchor = learner.rule, learner.actor, learner.refiner, learner.critic.anchor
    omega, theta, x, period = actor.weights, critic.weights, learner.critic.work[0], rule.refining_period
    (rows, columns), exploration = omega.shape, max(critic.exploration.item(), FAINTEST)
    for row in range(rows):
        clipped = not actor.frame[LOW, row] < action[row] < actor.frame[HIGH, row]
        if clipped or abs(x[row * columns]) > 5.0 * exploration:  # the action does not show the noise drawn
            x[row * columns : (row + 1) * columns] = 0.0
        back = RETREAT if clipped else period / RETURN_TIME
        for column in range(columns):
            omega[row, column] += back * (anchor[row, column] - omega[row, column])
        omega[row, 0] += back * critic.trim[row]
    distance = 0.0
    for column in range(columns):
        distance += (actor.features[column] - critic.goal[column]) ** 2
    if not _evaluate(critic, learner.critic.work, reward, distance, first, period):
        return False
    if critic.age.item() <= WARM_UP or not critic.squared_error.item():
        return True
    # θ counts in TD errors, so the step has no unit of reward.
    effect = 0.0
    for index in range(omega.size):
        effect += abs(theta[index] * actor.features[index % columns]) * exploration
    unit = max(math.sqrt(critic.squared_error.item()), effect / MAX_EFFECT)
    rate = STRIDE * rule.actor_step * exploration / unit
    bias_rate = rate * math.sqrt(min(critic.regret.item(), MAX_REGRET))
    gain_rate = rate * math.sqrt(min(critic.regret.item(), MAX_GAIN_REGRET))
    for row in range(rows):
        for column in range(columns):
            index, feature = row * columns + column, actor.features[column]
            away, radius = omega[row, column] - anchor[row, column], GAIN_RADIUS * abs(anchor[row, column])
            moved = min(max(away + gain_rate * theta[index], -radius), radius) - away if column else 0.0
            omega[row, column] += moved
            omega[row, 0] += (bias_rate * theta[index] - moved) * feature
            critic.trim[row] += bias_rate * theta[index] * feature
            theta[index] *= 1.0 - period / THETA_MEMORY
    return True
