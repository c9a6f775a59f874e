"""The uneventful steps of an episode in one compiled loop, which calls the kernels that the trainer would.

It serves the natural actor-critics on `pendulum` and `cartpole`, and gives the same episodes to the bit.
"""

import numpy as np

from nac_control.agents.fading import exploration_after
from nac_control.agents.memory import store
from nac_control.agents.natural.agent import NaturalActorCritic
from nac_control.agents.natural.critics import Critic, Rule, learn
from nac_control.compiled import COMPILED, kernel
from nac_control.control.trainer import Trainer
from nac_control.models.stochastic import Actor, draw
from nac_control.world.plants import CART_POLE, Constants
from nac_control.world.simulator import SimulatedWorld, simulate
from nac_control.world.spaces import Array, World
from nac_control.world.tasks import CartPole, Pendulum, cartpole_reward, pendulum_reward


def fast_forward(trainer: Trainer, world: World, action: Array) -> Array | None:
    """Run an episode that has just begun through its first eventful step, if it can be fused.

    Gives the next action, as `Trainer.step` does.
    """
    agent, memory, progress = trainer.agent, trainer.memory, trainer.progress
    if not (
        COMPILED
        and isinstance(agent, NaturalActorCritic)
        and isinstance(world, SimulatedWorld)
        and type(world.task) in (Pendulum, CartPole)
        and trainer.may_skip_steps
    ):
        return action
    simulator, settings = world.simulator, world.task.settings
    task = (type(world.task) is Pendulum, settings.cart.limit, settings.pole.limit)
    plant = (simulator.constants, simulator.period, simulator.state, simulator.forces)
    reading, eventful = world.reading.copy(), False
    while not eventful:
        observation, action, probability = trainer.pending
        observation, action = observation.copy(), action.copy()
        steps, eventful, probability, reward = _run(
            agent.rule, agent.actor, agent.critic, agent.rng, task, plant, simulator.coming_noise(),
            memory.table, memory.added, progress.episode_steps, trainer.time_limit, progress.episode_reward,
            observation, action, probability, reading, trainer.fades, progress.calm_steps,
        )  # fmt: skip
        simulator.noise_used += steps + eventful
        trainer.skip_steps(steps, reward, observation, (action, probability))
    world.reading = reading
    return trainer.step(*world.task.assess(reading, action))


@kernel
def _run(
    rule: Rule,
    actor: Actor,
    critic: Critic,
    rng: np.random.Generator,
    task: tuple[bool, float, float],
    plant: tuple[Constants, float, Array, Array],
    noise: Array,
    table: Array,
    stored: int,
    age: int,
    time_limit: int,
    total_reward: float,
    observation: Array,
    action: Array,
    probability: float,
    reading: Array,
    fades: bool,
    calm_steps: int,
) -> tuple[int, bool, float, float]:
    """Step until `noise` runs out, or the plant has taken a step that the trainer must judge."""
    is_pendulum, cart_limit, pole_limit = task
    constants, period, state, forces = plant
    following, next_action = reading[2:] if is_pendulum else reading[:], np.empty(1)
    for step in range(len(noise)):
        simulate(CART_POLE, constants, period, state, forces, action[0], noise[step], reading)
        if is_pendulum:
            reward = pendulum_reward(reading[2])
        else:
            reward = cartpole_reward(reading[0] / cart_limit, reading[2] / pole_limit)
        first, row = age + step == 0, (stored + step) % len(table)
        if not (
            abs(reading[0]) <= cart_limit
            and abs(reading[2]) <= pole_limit
            and age + step + 1 < time_limit
            and store(table, row, observation, action, probability, reward, following, False, first)
        ):
            return step, True, probability, total_reward
        total_reward += reward
        next_action[0] = rng.standard_normal()
        exploration = exploration_after(calm_steps + step + 1) if fades else 1.0
        probability = draw(actor, following, next_action, exploration)
        learn(
            rule,
            actor,
            critic,
            observation,
            action,
            reward,
            following,
            next_action,
            False,
            first,
            exploration,
        )
        action[0] = next_action[0]
        for index in range(len(observation)):
            observation[index] = following[index]
    return len(noise), False, probability, total_reward
