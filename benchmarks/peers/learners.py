"""Each library behind the same two calls. Each is imported where used: no one Python holds them all."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np

Act = Callable[[np.ndarray], Any]


@dataclass
class Lesson:
    """What a learner is to learn, and a tally of the interaction that it has used."""

    env_id: str
    seed: int
    test_every: int
    step_limit: int
    steps: int = 0
    falls: int = 0

    def make_env(self) -> gymnasium.Env:
        env = Tallied(gymnasium.make(self.env_id), self)
        env.reset(seed=self.seed)
        return env


class Tallied(gymnasium.Wrapper):
    def __init__(self, env: gymnasium.Env, lesson: Lesson) -> None:
        super().__init__(env)
        self.lesson = lesson

    def step(self, action: Any) -> Any:
        outcome = self.env.step(action)
        self.lesson.steps += 1
        self.lesson.falls += bool(outcome[2])
        return outcome


@dataclass
class Learner:
    train: Callable[[], Any]  # learn until the next test is due
    act: Act
    batched: bool = False  # `act` also takes a row for each of several observations
    unit_actions: bool = False  # `act` answers in [-1, 1], whatever the environment's range

    def act_on_all(self, observations: list[np.ndarray], space: Any) -> Any:
        if self.batched:
            return self.act(np.array(observations))
        actions = [self.act(observation) for observation in observations]
        return space.high * np.array(actions) if self.unit_actions else actions


def from_baselines(algorithm: Any, lesson: Lesson, **options: Any) -> Learner:
    model = algorithm("MlpPolicy", lesson.make_env(), seed=lesson.seed, device="cpu", **options)
    return Learner(
        lambda: model.learn(lesson.test_every, reset_num_timesteps=False),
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


def sbx_crossq(lesson: Lesson) -> Learner:
    from sbx import CrossQ

    return from_baselines(CrossQ, lesson, policy_delay=2, policy_kwargs={"net_arch": [256, 256]})


def rltools_sac(lesson: Lesson) -> Learner:
    from rltools import SAC

    module = SAC(
        lambda: gymnasium.wrappers.RescaleAction(lesson.make_env(), -1, 1),
        enable_evaluation=False,
        STEP_LIMIT=lesson.step_limit,
        interface_name=lesson.env_id.replace("-", "_"),
    )
    state = module.State(lesson.seed)
    return Learner(lambda: [state.step() for _ in range(lesson.test_every)], state.action, unit_actions=True)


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


LEARNERS: dict[str, Callable[[Lesson], Learner]] = {
    "rltools-sac": rltools_sac,
    "sbx-crossq": sbx_crossq,
    "sb3-sac": sb3_sac,
    "sb3-ddpg": sb3_ddpg,
    "cma-es": cma_es,
}
