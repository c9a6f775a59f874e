"""The exploring policy of the natural actor-critics: Gibbs over choices, or a clipped Gaussian.

Both have outputs y = ωφ(s). Gibbs draws from softmax(y), and the Gaussian commands middle + σ(y + ε),
plus the motor's dead band if one has been identified.
Either way ∇ ln π(a|s) is the outer product of a `surprise` and φ(s).
"""

import math
from typing import NamedTuple

import numpy as np

from nac_control.compiled import inline_kernel
from nac_control.policies.features import Basis, as_layers, expand
from nac_control.policies.policy import Layer, Policy
from nac_control.world.spaces import Array, Spaces

LOW, HIGH, SIGMA, DEAD_BAND = range(4)
"""The rows of `Actor.frame`."""
RAMP = 0.25
"""A dead band is crossed while the effort that is wanted grows to this part of it."""


class Actor(NamedTuple):
    basis: Basis
    weights: Array
    """ω, with a row for each choice or each continuous action."""
    choices: Array
    """No rows if actions are continuous."""
    frame: Array
    """Each action's range, σ and dead band, in its own units."""
    features: Array
    outputs: Array
    """Room for φ(s), and for what is computed from it."""


def make_actor(spaces: Spaces, basis: Basis, noise: float) -> Actor:
    """A policy that prefers nothing. `noise` is σ as a part of half the range."""
    choices = np.empty((0, spaces.action_size)) if spaces.choices is None else np.array(spaces.choices)
    weights = np.zeros((len(choices) or spaces.action_size, len(basis.table) + 1))
    frame = np.array([spaces.low, spaces.high, noise * (spaces.high - spaces.low) / 2, 0.0 * spaces.low])
    return Actor(basis, weights, choices, frame, np.zeros(weights.shape[1]), np.zeros(len(weights)))


@inline_kernel
def look(actor: Actor, observation: Array) -> None:
    """Set `features` to φ(s), and `outputs` to the choices' probabilities or to y."""
    weights, features, outputs = actor.weights, actor.features, actor.outputs
    expand(actor.basis, observation, features)
    largest = -math.inf
    for row in range(len(outputs)):
        total = 0.0
        for column in range(len(features)):
            total += weights[row, column] * features[column]
        outputs[row] = total if math.isfinite(total) else 0.0
        largest = max(largest, outputs[row])
    if len(actor.choices):
        total = 0.0
        for row in range(len(outputs)):
            outputs[row] = math.exp(outputs[row] - largest)
            total += outputs[row]
        for row in range(len(outputs)):
            outputs[row] /= total


@inline_kernel
def _sharpen(probabilities: Array, power: float) -> None:
    largest, total = max(probabilities), 0.0
    for choice in range(len(probabilities)):
        probabilities[choice] = (probabilities[choice] / largest) ** power
        total += probabilities[choice]
    for choice in range(len(probabilities)):
        probabilities[choice] /= total


@inline_kernel
def _compensated(effort: float, dead_band: float) -> float:
    return effort + min(max(effort / RAMP, -dead_band), dead_band)


@inline_kernel
def _wanted(command: float, dead_band: float) -> float:
    """The inverse of `_compensated`."""
    return command - min(max(command / (1.0 + RAMP), -dead_band), dead_band)


@inline_kernel
def draw(actor: Actor, observation: Array, action: Array, exploration: float) -> float:
    """Turn the standard normal noise in `action` into an action, and give its probability.

    `exploration` scales σ, or sharpens the choices' odds as much.
    """
    look(actor, observation)
    outputs, frame = actor.outputs, actor.frame
    if len(actor.choices):
        if exploration < 1.0:
            _sharpen(outputs, exploration**-2)
        left, choice = 0.5 * math.erfc(action[0] / math.sqrt(2.0)), 0
        while choice < len(outputs) - 1 and left >= outputs[choice]:
            left -= outputs[choice]
            choice += 1
        for index in range(len(action)):
            action[index] = actor.choices[choice, index]
        return float(outputs[choice])
    density = 1.0
    for index in range(len(action)):
        low, high, sigma, noise = frame[LOW, index], frame[HIGH, index], frame[SIGMA, index], action[index]
        density *= math.exp(-0.5 * noise * noise) / (math.sqrt(math.tau) * sigma * exploration)
        effort = (low + high) / 2 + sigma * (outputs[index] + exploration * noise)
        action[index] = min(max(_compensated(effort, frame[DEAD_BAND, index]), low), high)
    return density


@inline_kernel
def _mean_beyond(edge: float) -> float:
    """E[ε | ε > edge]: the score of a draw that was clipped."""
    if edge > 30.0:
        return edge
    return math.sqrt(2.0 / math.pi) * math.exp(-0.5 * edge * edge) / math.erfc(edge / math.sqrt(2.0))


@inline_kernel
def score(actor: Actor, observation: Array, action: Array, out: Array) -> None:
    """Write ∇ ln π(a|s), equation 40, at the start of `out`. An action counts as the nearest choice."""
    look(actor, observation)
    outputs, features, frame, choices = actor.outputs, actor.features, actor.frame, actor.choices
    taken = 0
    for row in range(1, len(choices)):
        if abs(action[0] - choices[row, 0]) < abs(action[0] - choices[taken, 0]):
            taken = row
    for row in range(len(outputs)):
        if len(choices):
            surprise = (1.0 if row == taken else 0.0) - outputs[row]
        else:
            low, high = frame[LOW, row], frame[HIGH, row]
            effort = _wanted(action[row], frame[DEAD_BAND, row])
            surprise = (effort - (low + high) / 2) / frame[SIGMA, row] - outputs[row]
            if action[row] >= high:
                surprise = _mean_beyond(surprise)
            elif action[row] <= low:
                surprise = -_mean_beyond(-surprise)
        for column in range(len(features)):
            out[row * len(features) + column] = surprise * features[column]


def greedy_policy(actor: Actor, spaces: Spaces) -> Policy:
    """The likeliest action."""
    weights, bias = actor.weights[:, 1:].T, actor.weights[:, 0]
    low, high, sigma, dead_bands = actor.frame
    if not len(actor.choices):
        weights, bias = weights * sigma, (low + high) / 2 + bias * sigma
    compensation = _compensation(dead_bands) if dead_bands.any() else []
    return Policy(spaces, [*as_layers(actor.basis), Layer(weights, bias), *compensation])


def _compensation(dead_bands: Array) -> list[Layer]:
    """`_compensated` as layers, from the effort's two signs and the two corners of the ramp."""
    each, corners = np.eye(len(dead_bands)), np.outer([0.0, 0.0, RAMP, -RAMP], dead_bands).ravel()
    hinges = Layer(np.kron([[1.0, -1.0, 1.0, 1.0]], each), corners, "relu")
    return [hinges, Layer(np.kron([[1.0], [-1.0], [1 / RAMP], [-1 / RAMP]], each), -dead_bands)]


def action_range(actor: Actor) -> tuple[Array, Array]:
    """The middle of the range, and half its width."""
    low, high = actor.frame[:SIGMA]
    return (low + high) / 2, (high - low) / 2


def as_gaussian(actor: Actor) -> tuple[Array, Array]:
    """The weights of the mean, and σ, where the range of actions is ±1. The inverse of `set_gaussian`."""
    middle, half = action_range(actor)
    sigma = actor.frame[SIGMA] / half
    if not len(actor.choices):
        return actor.weights * sigma[:, None], sigma
    levels = (actor.choices - middle) / half
    return np.linalg.pinv(levels - levels.mean(0)) @ actor.weights * sigma[:, None] ** 2, sigma


def set_gaussian(actor: Actor, mean: Array, sigma: Array) -> None:
    """Become this Gaussian. A Gibbs policy gives each choice odds in proportion to the density there."""
    middle, half = action_range(actor)
    actor.frame[SIGMA] = sigma * half
    if not len(actor.choices):
        actor.weights[:] = mean / sigma[:, None]
        return
    levels = (actor.choices - middle) / half / sigma
    actor.weights[:] = levels @ (mean / sigma[:, None])
    actor.weights[:, 0] -= (levels**2).sum(1) / 2
