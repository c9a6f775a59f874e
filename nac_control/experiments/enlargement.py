"""Learning in stages against learning the final task directly. All interaction in all stages counts."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from nac_control.experiments.evaluation import Tester
from nac_control.experiments.milestones import Test, swings_up, until_passed
from nac_control.experiments.training import Training
from nac_control.experiments.trials import Bench
from nac_control.settings import Settings
from nac_control.settings.files import read_config

CONFIGS = Path(__file__).with_name("configs")
RESAMPLES = 10_000


class Case(NamedTuple):
    budget: int
    """Steps. A seed that has not passed by then counts as needing just this many, and as failed."""
    test_interval: int
    goal: float | None = None
    """The mean return to reach. Without one, the test is that of `swingup`."""
    direct: Mapping[str, Any] = {}
    """What tuning found best for learning without stages."""


CASES = {
    "swingup": Case(budget=2000, test_interval=20, direct={"episode_steps": 40}),
    "cartpole": Case(budget=4000, test_interval=100),
    "cheetah": Case(budget=8000, test_interval=400, goal=500),
}


def run(bench: Bench) -> dict[str, Any]:
    seeds, results = bench.seeds(20), {}
    for name in bench.select(list(CASES)):
        staged = read_config(CONFIGS / f"stages_{name}.yaml")
        direct = {**staged, "stages": "", **CASES[name].direct}
        needed = {}
        for arm, given in {"direct": direct, "staged": staged}.items():
            calls = [{"case": name, "given": {**given, **bench.settings, "seed": seed}} for seed in seeds]
            needed[arm] = bench.map(f"{name}, {arm}", steps_needed, calls)
        results[name] = {
            "task": staged["task"],
            **compare(needed["direct"], needed["staged"], CASES[name].budget),
        }
    headline = next(iter(results.values()))
    return {key: headline[key] for key in ("task", "speedup", "interval")} | {
        "seeds": len(seeds),
        "cases": results,
    }


def steps_needed(case: str, given: Mapping[str, Any]) -> int | None:
    """Until the deterministic policy passes the final task's test."""
    budget, interval, goal, _ = CASES[case]
    training = Training({**given, "steps": budget + 1})
    passes = swings_up(training.settings) if goal is None else _reaches(goal, training.settings)
    steps: int | None = until_passed(training, interval, passes)["steps"]
    return steps


def compare(direct: Sequence[int | None], staged: Sequence[int | None], budget: int) -> dict[str, Any]:
    """The ratio of the medians, with its 95% bootstrap interval."""
    rng = np.random.default_rng(0)
    figures: dict[str, Any] = {}
    resampled = []
    for arm, needed in {"direct": direct, "staged": staged}.items():
        steps = [budget if count is None else count for count in needed]
        figures[arm] = {
            "median_steps": float(np.median(steps)),
            "failed": needed.count(None),
            "steps": needed,
        }
        resampled.append(np.median(rng.choice(steps, (RESAMPLES, len(steps))), axis=1))
    return {
        "speedup": figures["direct"]["median_steps"] / figures["staged"]["median_steps"],
        "interval": np.quantile(resampled[0] / resampled[1], [0.025, 0.975]).tolist(),
        **figures,
    }


def _reaches(goal: float, settings: Settings) -> Test:
    tester = Tester(settings)
    return lambda policy: tester.score(policy, 3).mean_return >= goal
