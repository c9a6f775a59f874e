"""What is compared: the tasks with their tests, and who runs on which."""

from dataclasses import dataclass
from typing import Any

FIRST_SEED = 1000
FIRST_TEST_SEED = 1_000_000

TORCH = "torch==2.13.0"
ENVIRONMENTS = {  # two, because d3rlpy pins an older Gymnasium
    "online": [TORCH, "stable-baselines3", "sbx-rl", "rltools[mkl]", "gymnasium[mujoco]", "cma", "pyyaml"],
    "batch": [TORCH, "mushroom-rl", "d3rlpy", "pyyaml"],
}


@dataclass(frozen=True)
class Entry:
    """A learner's place in a case. `environment` is None for ours, which runs in the calling Python."""

    learner: str
    environment: str | None
    seeds: int
    step_limit: int


@dataclass(frozen=True)
class Case:
    """Solved when the deterministic policy's mean score over `tests` episodes first reaches `goal`."""

    title: str
    env_id: str
    horizon: int
    goal: float
    tests: int
    test_every: int
    counts_steps: bool  # the score is the episode's length; otherwise its return, with no reward above zero
    entries: tuple[Entry, ...]
    task: str = ""  # the built-in task behind `env_id`, whose forces the peers then choose by index


PAPER_PENDULUM: dict[str, Any] = {
    "env_id": "nac_control.envs:nac_control/Pendulum-v0",
    "task": "pendulum",
    "horizon": 3000,
    "goal": 3000,
    "tests": 10,
    "test_every": 10,
    "counts_steps": True,
}

CASES = {
    "swing": Case(
        "Pendulum-v1 to a return of -200",
        "Pendulum-v1",
        horizon=200,
        goal=-200,
        tests=100,
        test_every=200,
        counts_steps=False,
        entries=(
            Entry("fac", None, 10, 10_000),
            Entry("rltools-sac", "online", 10, 10_000),
            Entry("sbx-crossq", "online", 3, 10_000),
            Entry("sb3-sac", "online", 3, 10_000),
            Entry("sb3-ddpg", "online", 3, 10_000),
            Entry("cma-es", "online", 3, 200_000),
        ),
    ),
    "balance": Case(
        "InvertedPendulum-v5 to a return of 950",
        "InvertedPendulum-v5",
        horizon=1000,
        goal=950,
        tests=10,
        test_every=100,
        counts_steps=True,
        entries=(
            Entry("fac", None, 10, 10_000),
            Entry("sbx-crossq", "online", 10, 10_000),
            Entry("rltools-sac", "online", 10, 30_000),
            Entry("sb3-sac", "online", 3, 10_000),
            Entry("sb3-ddpg", "online", 1, 10_000),
            Entry("cma-es", "online", 3, 100_000),
        ),
    ),
    "paper": Case(
        "The paper's pendulum, until ten tests all last 3000 steps",
        entries=(
            Entry("knac", None, 10, 50_000),
            Entry("mushroom-lspi", "batch", 10, 2_000),
            Entry("sb3-dqn", "online", 3, 50_000),
            Entry("sb3-ppo", "online", 3, 50_000),
        ),
        **PAPER_PENDULUM,
    ),
    "offline": Case(
        "The same, from a fixed set of 30 random episodes",
        entries=(Entry("knac-offline", None, 10, 50_000), Entry("d3rlpy-cql", "batch", 3, 50_000)),
        **PAPER_PENDULUM,
    ),
}
