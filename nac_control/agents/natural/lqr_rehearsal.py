"""Rehearsal for a balance: system identification, then LQR on the identified plants.

This, and not the per-step critic, is what balances after two falls.
"""

from dataclasses import replace

import numpy as np

from nac_control import dynamics
from nac_control.agents.natural.lqr import LinearQuadratic, improve
from nac_control.agents.roles import Agent
from nac_control.data.history import History
from nac_control.data.joints import joint_columns
from nac_control.data.scaling import Scaling
from nac_control.data.transitions import Batch
from nac_control.dynamics.environment import can_ask
from nac_control.dynamics.model import past_dead_bands
from nac_control.policies.features import expand_rows
from nac_control.policies.stochastic import DEAD_BAND, Actor, as_gaussian, set_gaussian
from nac_control.world.objective import Objective
from nac_control.world.reference import span
from nac_control.world.spaces import Array, Spaces

USUAL_RATE = 50.0  # Hz
GAIN_MARGIN, PLANTS = 0.2, 8
"""The policy must suit motors that are stronger or weaker by up to this part."""
GLITCH = 3.0
"""An observation this many times past the usual range is not believed."""
FLOOR_OBSERVATION, FLOOR_ACTION = 0.03, 0.02
"""The least curvature of the cost, as a part of its steepest."""
FALL_STEPS, CALM_WORTH, CALM_STEPS = 30, 150, 500
KEPT_PER_FALL, CALM_KEPT_PER_FALL = 0.9, 0.1
LEAST_SIGMA = 0.12
"""Fainter exploration would be lost in a real motor's dead band and friction."""
HARDEST_KICK = 0.7
"""But one draw of it may change a velocity by only this part of its least reach, however strong the motor."""
COMPENSATED = 0.9
"""Of an identified dead band. To add more than it takes away would make the motor chatter."""
SWIFT = 3.0  # spans a second
FEW_OBSERVATIONS = 6
"""With more, a state is taken to be as far out as that many of them are on average."""


def steps_in_one(spaces: Spaces) -> int:
    """So that joints under a high control rate are explored and learned as under the usual one."""
    return max(round((spaces.rate or 0.0) / USUAL_RATE), 1) if joint_columns(spaces) else 1


def rehearse_lqr(agent: Agent, actor: Actor, batch: Batch, seen: Scaling, offline: bool) -> None:
    """Improve the actor. `seen` is the range of the observations."""
    centre = agent.objective.centre(batch.observations[batch.first])
    reach = np.maximum(seen.high - centre, centre - seen.low)
    reach = np.maximum(reach, least := _least_reach(agent))
    reach[reach == 0.0] = 1.0
    problem, dead_bands = _identify(agent, batch, Scaling.between(centre - reach, centre + reach), offline)
    # The law is rehearsed as a linear one, and any other features then come as close to it as they can.
    probes = _probes(len(centre))
    features = expand_rows(actor.basis, centre + reach * probes)
    linear = np.column_stack([np.ones(len(probes)), probes])
    mean, sigma = as_gaussian(actor)
    gains = np.linalg.lstsq(linear, features @ mean.T, None)[0].T
    for _ in range(5 if offline else 1):
        gains, sigma = improve(problem, gains, sigma, agent.settings.natural_gradient)
    if joints := joint_columns(agent.spaces):
        kicks = _kicks(problem, len(centre))[joints.velocities] * (reach / least)[joints.velocities, None]
        sigma = np.minimum(np.maximum(sigma, LEAST_SIGMA), HARDEST_KICK / kicks.max(0))
    actor.frame[DEAD_BAND] = 0.0 if len(actor.choices) else COMPENSATED * dead_bands
    set_gaussian(actor, np.linalg.lstsq(features, linear @ gains.T, 1e-4)[0].T, sigma)


def _least_reach(agent: Agent) -> list[float]:
    """A cart that has hardly moved yet still has its whole rail, and a cost to match."""
    joints = agent.settings.described if joint_columns(agent.spaces) else ()
    reaches = {f"{joint.name}_position": span(joint) for joint in joints}
    reaches |= {f"{joint.name}_velocity": SWIFT * span(joint) for joint in joints}
    return [reaches.get(name, SWIFT if joints else 0.0) for name in agent.spaces.observation_names]


def _kicks(problem: LinearQuadratic, size: int) -> Array:
    """How far one draw of each action moves each observation, once its lag has passed."""
    late = problem.dynamics[:, 1 : 1 + size, 1 + size :].mean(0).reshape(size, -1, problem.inputs.shape[2])
    return np.asarray(problem.stride * np.abs(late.sum(1) + problem.inputs[:, 1 : 1 + size].mean(0)) + 1e-12)


def _identify(
    agent: Agent, batch: Batch, seeing: Scaling, offline: bool
) -> tuple[LinearQuadratic, Array | float]:
    """The problem in scaled units, about the centre of `seeing`, and the dead bands that it leaves out."""
    spaces, objective = agent.spaces, agent.objective
    acting, size = Scaling.between(spaces.low, spaces.high), spaces.observation_size
    stride = steps_in_one(spaces)
    both = np.array([batch.observations, batch.next_observations])
    sound = np.abs(seeing.scaled(both)).max(axis=(0, 2)) < GLITCH
    before, after = np.clip(both, *seeing.physical(np.array([[-GLITCH], [GLITCH]])))
    first = batch.first | ~np.roll(sound, 1)
    believed = replace(batch, observations=before, next_observations=after, first=first)
    crowd = max(size / FEW_OBSERVATIONS, 1.0) if joint_columns(spaces) else 1.0
    far_out = 1.0 + 3.0 * (seeing.scaled(after) ** 2).sum(1) / crowd
    weights = sound * _weights_by_age(batch.terminal, stride, forget=not offline) / far_out

    model = dynamics.local_model(spaces, seeing)
    model.fit(believed, weights, np.random.default_rng(0))
    believed = replace(believed, actions=past_dead_bands(batch.actions, model.dead_bands))
    history, motors = model.history, spaces.action_size
    changes = model.linearise(history.scaling(seeing, acting, with_action=True)) * seeing.gain[:, None]

    # From [1, state, action] to z′ = [1, state, that action], first for a plant that stands still.
    length = changes.shape[2]
    one, states, actions = np.hsplit(np.eye(length), [1, length - motors])
    still = np.hstack([one, history.advance(states, actions, states[:, :size]), actions]).T
    step = np.tile(still, (PLANTS, 1, 1))
    step[:, 1 : 1 + size] += changes[np.arange(PLANTS) % len(changes)]
    inputs = step[:, :, -motors:] * np.exp(np.linspace(-GAIN_MARGIN, GAIN_MARGIN, PLANTS))[:, None, None]
    step[:, :, -motors:] = 0.0

    noise, cost = np.zeros((2, length, length))
    noise[1 : 1 + size, 1 : 1 + size] = _mean_square(model.error(believed) * seeing.gain, weights)
    costed = np.r_[: 1 + size, length - motors : length]
    outcomes = History(size, motors).scaling(seeing, acting, with_action=True)
    cost[np.ix_(costed, costed)] = _quadratic_cost(
        replace(believed, actions=batch.actions), weights, objective, outcomes
    )
    visited = history.scaling(seeing, acting).scaled(history.states(believed))
    visited = np.column_stack([np.ones(len(batch)), visited, np.zeros_like(batch.actions)])
    return LinearQuadratic(
        step, inputs, noise, cost, _mean_square(visited, weights), stride
    ), model.dead_bands


def _weights_by_age(terminal: Array, stride: int, forget: bool) -> Array:
    """How much each transition counts.

    A long balance repeats itself, so it counts for no more than a few falls. When falls follow it the plant
    may have changed, so each of them all but erases what came before.
    """
    stretch = np.cumsum(terminal) - terminal
    lengths, falls = np.bincount(stretch), terminal.sum()
    falling = (np.cumsum(lengths)[stretch] - np.arange(len(terminal)) <= stride * FALL_STEPS) & (
        stretch < falls
    )
    weights = np.where(falling, 1.0, np.minimum(1.0, stride * CALM_WORTH / lengths[stretch]))
    if forget:
        upsets = np.where((lengths[stretch] > stride * CALM_STEPS) & ~falling, falls - stretch, 0)
        weights *= CALM_KEPT_PER_FALL ** np.maximum.accumulate(upsets[::-1])[::-1]
        weights *= KEPT_PER_FALL ** (stretch[-1] - stretch)
    return weights


def _quadratic_cost(batch: Batch, weights: Array, objective: Objective, scaling: Scaling) -> Array:
    """The reward as a cost of [1, next observation, action], with a steepest curvature of 1.

    Where the reward is flat, as when it only counts steps, a shallow cost about the goal stands for falls.
    """
    size = batch.observations.shape[1]
    values, rewards = scaling.scaled(np.hstack([batch.next_observations, batch.actions])), batch.rewards
    weights = weights * np.where(batch.terminal, 1e-6, 1.0)  # a fall's own reward is often a penalty
    if exact := can_ask(objective, batch):
        probes = _probes(values.shape[1])
        observations, actions = np.hsplit(scaling.physical(probes), [size])
        asked = objective.rewards(observations, actions)
        told = np.isfinite(asked) & ~objective.ended(observations)
        if exact := bool(told.mean() > 0.2):
            values, rewards, weights = probes[told], asked[told], np.ones(told.sum())
    terms = np.column_stack([np.ones(len(values)), values, values**2])
    weighted, shortfall = terms.T * weights, np.median(rewards) - rewards
    fitted = np.linalg.solve(weighted @ terms + 1e-6 * np.eye(len(weighted)), weighted @ shortfall)
    slope, curvature = np.split(fitted[1:], 2)
    steepest = max(curvature.max(), np.abs(slope).max() / 2, 1e-3 * np.abs(rewards).max()) or 1.0
    floor = np.where(np.arange(len(slope)) < size, FLOOR_OBSERVATION, FLOOR_ACTION)
    least, farthest = (1e-3, GLITCH) if exact else (floor, 1.0)
    lowest = np.clip(-slope / (2.0 * np.maximum(curvature, steepest * least)), -farthest, farthest)
    curvature = np.maximum(curvature / steepest, floor)
    offsets = np.column_stack([-lowest, np.eye(len(slope))])
    return np.asarray((offsets.T * curvature) @ offsets)


def _probes(size: int) -> Array:
    """In mirrored pairs, so that an even function shows no slope."""
    half = np.random.default_rng(0).normal(0.0, 0.3, (250, size))
    return np.vstack([half, -half])


def _mean_square(rows: Array, weights: Array) -> Array:
    return np.asarray((rows.T * weights) @ rows / weights.sum())
