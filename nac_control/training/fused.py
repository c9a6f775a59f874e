"""The uneventful steps of an episode in one compiled loop, which calls the kernels that the trainer would.

It serves the natural actor-critics on `pendulum` and `cartpole`, and gives the same episodes to the bit.
"""

from typing import Any, NamedTuple

import numpy as np

from nac_control.agents.fading import exploration_after
from nac_control.agents.natural.agent import NaturalActorCritic
from nac_control.agents.natural.critics import act_and_learn
from nac_control.compiled import COMPILED, kernel
from nac_control.data.memory import store
from nac_control.sim.simulator import Simulator, simulate
from nac_control.training.trainer import Trainer
from nac_control.world.spaces import Array, World
from nac_control.world.tasks import CartPole, Pendulum, cartpole_reward, pendulum_reward
from nac_control.world.worlds import SimulatedWorld


class _Rules(NamedTuple):
    is_pendulum: bool
    cart_limit: float
    pole_limit: float
    time_limit: int
    fades: bool


class _Episode(NamedTuple):
    """As far as it has come. The loop changes its arrays in place."""

    reading: Array
    observation: Array
    action: Array
    probability: float
    reward: float
    steps: int
    calm_steps: int
    memory: Array
    stored: int


def fast_forward(trainer: Trainer, world: World, action: Array) -> Array | None:
    """Run an episode that has just begun through its first eventful step, if it can be fused.

    Gives the next action, as `Trainer.step` does.
    """
    agent, memory, progress = trainer.agent, trainer.memory, trainer.progress
    if not (
        COMPILED
        and isinstance(agent, NaturalActorCritic)
        and agent.steps_in_a_kernel
        and type(agent).step is NaturalActorCritic.step
        and isinstance(world, SimulatedWorld)
        and type(world.task) in (Pendulum, CartPole)
        and trainer.may_skip_steps
        and world.direct
        and isinstance(world.simulator, Simulator)
    ):
        return action
    simulator, task = world.simulator, world.task
    limits = task.settings.cart.limit, task.settings.pole.limit
    rules = _Rules(type(task) is Pendulum, *limits, trainer.time_limit, trainer.fades)
    reading, eventful = world.reading.copy(), False
    while not eventful:
        observation, action, probability = trainer.pending
        observation, action = observation.copy(), action.copy()
        so_far = progress.episode_reward, progress.episode_steps, progress.calm_steps
        episode = _Episode(reading, observation, action, probability, *so_far, memory.table, memory.added)
        steps, eventful, probability, reward = _run(
            agent.boxed, agent.rng, simulator.boxed, simulator.coming_noise(), rules, episode
        )
        simulator.noise_used += steps + eventful
        trainer.skip_steps(steps, reward, observation, (action, probability))
    world.reading = reading
    return trainer.step(*task.assess(reading, action))


@kernel
def _run(
    agent: Any, rng: Any, simulator: Any, noise: Array, rules: _Rules, episode: _Episode
) -> tuple[int, bool, float, float]:
    """Step until `noise` runs out, or the plant has taken a step that the trainer must judge."""
    learner, plant = agent.value, simulator.value
    reading, observation, action, probability, total_reward, age, calm_steps, memory, stored = episode
    following, next_action = reading[2:] if rules.is_pendulum else reading[:], np.empty(1)
    for step in range(len(noise)):
        simulate(plant, action[0], noise[step], reading)
        if rules.is_pendulum:
            reward = pendulum_reward(reading[2])
        else:
            reward = cartpole_reward(reading[0] / rules.cart_limit, reading[2] / rules.pole_limit)
        first, row = age + step == 0, (stored + step) % len(memory)
        transition = observation, action, reward, following
        if not (
            abs(reading[0]) <= rules.cart_limit
            and abs(reading[2]) <= rules.pole_limit
            and age + step + 1 < rules.time_limit
            and store(memory, row, transition, probability, 0, first)
        ):
            return step, True, probability, total_reward
        total_reward += reward
        exploration = exploration_after(calm_steps + step + 1) if rules.fades else 1.0
        next_action[0] = rng.standard_normal()
        probability = act_and_learn(learner, transition, next_action, False, first, exploration)
        action[0] = next_action[0]
        for index in range(len(observation)):
            observation[index] = following[index]
    return len(noise), False, probability, total_reward
