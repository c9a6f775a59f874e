"""Learning in stages against learning the final task directly. All interaction in all stages counts."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from nac_control.bench.milestones import Test, swings_up, until_passed
from nac_control.bench.trials import Bench
from nac_control.settings import Settings
from nac_control.settings.files import read_config
from nac_control.training.evaluation import Tester
from nac_control.training.train import Training

CONFIGS = Path(__file__).with_name("configs")
SEEDS, RESAMPLES = 20, 10_000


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
    results = {}
    for name in bench.select(list(CASES)):
        staged = read_config(CONFIGS / f"stages_{name}.yaml")
        direct = {**staged, "stages": "", **CASES[name].direct}
        without = bench.over_seeds(f"{name}, direct", steps_needed, direct, SEEDS, case=name)
        within = bench.over_seeds(f"{name}, staged", steps_needed, staged, SEEDS, case=name)
        results[name] = {"task": staged["task"], **compare(without, within, CASES[name].budget)}
    headline = {key: next(iter(results.values()))[key] for key in ("task", "speedup", "interval")}
    return headline | {"seeds": len(bench.seeds(SEEDS)), "cases": results}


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
        figures[arm] = {"median_steps": float(median(steps)), "failed": needed.count(None), "steps": needed}
        resampled.append(np.median(rng.choice(steps, (RESAMPLES, len(steps))), axis=1))
    speedup = figures["direct"]["median_steps"] / figures["staged"]["median_steps"]
    interval = np.quantile(resampled[0] / resampled[1], [0.025, 0.975]).tolist()
    return {"speedup": speedup, "interval": interval, **figures}


def _reaches(goal: float, settings: Settings) -> Test:
    tester = Tester(settings)
    return lambda policy: tester.score(policy, 3).mean_return >= goal
