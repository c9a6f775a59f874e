"""Each library behind the same two calls. Each is imported where used: no one Python holds them all."""

import math
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
import ours
from lesson import RANDOM_EPISODES, Learner, Lesson, make_env, random_episode

DISCOUNT = 0.95  # of the paper's pendulum


def from_baselines(algorithm: Any, lesson: Lesson, **options: Any) -> Learner:
    model = algorithm("MlpPolicy", lesson.make_env(), seed=lesson.seed, device="cpu", **options)
    return Learner(
        lambda: model.learn(lesson.case.test_every, reset_num_timesteps=False),
        lambda observation: model.predict(observation, deterministic=True)[0],
        batched=True,
    )


def sb3_sac(lesson: Lesson) -> Learner:
    from stable_baselines3 import SAC

    return from_baselines(SAC, lesson, learning_rate=1e-3)


def sb3_ddpg(lesson: Lesson) -> Learner:
    from stable_baselines3 import DDPG
    from stable_baselines3.common.noise import NormalActionNoise

    return from_baselines(
        DDPG, lesson, gamma=0.98, action_noise=NormalActionNoise(np.zeros(1), np.full(1, 0.1))
    )


def sb3_dqn(lesson: Lesson) -> Learner:
    from stable_baselines3 import DQN

    class Annealed(DQN):
        def _setup_model(self) -> None:  # the library's schedule would start over with each call of `learn`
            super()._setup_model()
            self.exploration_schedule = lambda _: max(1 - self.num_timesteps / 8000, 0.04)

    return from_baselines(
        Annealed,
        lesson,
        gamma=DISCOUNT,
        learning_rate=2.3e-3,
        batch_size=64,
        learning_starts=1000,
        target_update_interval=10,
        train_freq=256,
        gradient_steps=128,
        policy_kwargs={"net_arch": [256, 256]},
    )


def sb3_ppo(lesson: Lesson) -> Learner:
    from stable_baselines3 import PPO

    options = {"n_steps": 256, "batch_size": 256, "gae_lambda": 0.8, "n_epochs": 20, "learning_rate": 1e-3}
    return from_baselines(PPO, lesson, gamma=DISCOUNT, **options)


def sbx_crossq(lesson: Lesson) -> Learner:
    from sbx import CrossQ

    return from_baselines(CrossQ, lesson, policy_delay=2, policy_kwargs={"net_arch": [256, 256]})


def rltools_sac(lesson: Lesson) -> Learner:
    from rltools import SAC

    module = SAC(
        lambda: gymnasium.wrappers.RescaleAction(lesson.make_env(), -1, 1),
        enable_evaluation=False,
        STEP_LIMIT=lesson.step_limit,
        interface_name=lesson.case.env_id.replace("-", "_"),
    )
    state = module.State(lesson.seed)
    high = make_env(lesson.case).action_space.high
    return Learner(
        lambda: [state.step() for _ in range(lesson.case.test_every)],
        state.action,
        for_env=lambda action: high * action,
    )


def cma_es(lesson: Lesson) -> Learner:
    """One hidden layer of eight tanh units. The candidates of a generation share their start."""
    import cma

    env = lesson.make_env()
    inputs, hidden = env.observation_space.shape[0], 8
    search = cma.CMAEvolutionStrategy(
        np.zeros((inputs + 2) * hidden), 0.5, {"seed": lesson.seed, "verbose": -9}
    )

    def act(weights: np.ndarray, observation: np.ndarray) -> np.ndarray:
        table = weights.reshape(inputs + 2, hidden)
        return env.action_space.high * np.tanh(np.tanh(observation @ table[2:] + table[0]) @ table[1:2].T)

    def cost(weights: np.ndarray, start: int) -> float:
        observation, total, ended = env.reset(seed=start)[0], 0.0, False
        while not ended:
            observation, reward, fell, timed_out, _ = env.step(act(weights, observation))
            total, ended = total - float(reward), fell or timed_out
        return total

    def generation() -> None:
        candidates, start = search.ask(), 1000 * lesson.seed + 10**7 + search.countiter
        search.tell(candidates, [cost(each, start) for each in candidates])

    return Learner(generation, lambda observation: act(search.mean, observation), batched=True)


def mushroom_lspi(lesson: Lesson) -> Learner:
    """Lagoudakis and Parr's way: one more random episode, then a fit from nothing on all of them."""
    from mushroom_rl.algorithms.value import LSPI
    from mushroom_rl.core import MDPInfo
    from mushroom_rl.features import Features
    from mushroom_rl.features.basis import GaussianRBF, PolynomialBasis
    from mushroom_rl.policy import EpsGreedy
    from mushroom_rl.utils.parameters import Parameter
    from mushroom_rl.utils.spaces import Box, Discrete

    class Tolerance(Parameter):
        def _compute(self, *_: Any, **__: Any) -> float:  # the library would iterate on a cycle for ever
            return 0.01 if self._n_updates[0] <= 20 else math.inf

    centres = [np.array([angle, rate]) for angle in (-math.pi / 4, 0, math.pi / 4) for rate in (-1, 0, 1)]
    features = Features(basis_list=[PolynomialBasis(), *(GaussianRBF(at, np.ones(1)) for at in centres)])
    problem = MDPInfo(Box(-np.inf, np.inf, (2,)), Discrete(3), DISCOUNT, lesson.case.horizon)
    shape = {"input_shape": (features.size,), "output_shape": (3,), "n_actions": 3}
    env, data = lesson.make_env(), []

    def refit() -> None:
        data.extend((s, np.array([a]), r, after, fell, fell) for s, a, r, after, fell in random_episode(env))
        agent = LSPI(problem, EpsGreedy(Parameter(0.0)), shape, Tolerance(0.01), features=features)
        agent.fit(data)
        learner.act = agent.draw_action

    learner = Learner(refit, lambda _: None, for_env=lambda action: action[0])
    return learner


def d3rlpy_cql(lesson: Lesson) -> Learner:
    import d3rlpy

    d3rlpy.seed(lesson.seed)
    env = lesson.make_env()
    rows = [row for _ in range(RANDOM_EPISODES) for row in random_episode(env)]
    observations, actions, rewards, _, falls = map(np.array, zip(*rows, strict=True))
    data = d3rlpy.dataset.MDPDataset(observations.astype(np.float32), actions, rewards, falls)
    # The default rate and target interval suit a million updates; these are given ten thousand.
    config = d3rlpy.algos.DiscreteCQLConfig(gamma=DISCOUNT, learning_rate=1e-3, target_update_interval=100)
    model = config.create(device="cpu:0")
    quiet = {"show_progress": False, "logger_adapter": d3rlpy.logging.NoopAdapterFactory()}
    return Learner(
        lambda: model.fit(data, n_steps=250, n_steps_per_epoch=250, **quiet),
        lambda observation: model.predict(np.atleast_2d(observation)),
        batched=True,
        rounds=40,
    )


LEARNERS: dict[str, Callable[[Lesson], Learner]] = {
    "fac": lambda lesson: ours.online("fac", lesson),
    "knac": lambda lesson: ours.online("knac", lesson),
    "knac-offline": lambda lesson: ours.offline("knac", lesson),
    "rltools-sac": rltools_sac,
    "sbx-crossq": sbx_crossq,
    "sb3-sac": sb3_sac,
    "sb3-ddpg": sb3_ddpg,
    "sb3-dqn": sb3_dqn,
    "sb3-ppo": sb3_ppo,
    "cma-es": cma_es,
    "mushroom-lspi": mushroom_lspi,
    "d3rlpy-cql": d3rlpy_cql,
}
