"""How much interaction and CPU time the fitted family needs. A seed that fails counts, as infinite."""

import math
from collections.abc import Callable, Mapping
from contextlib import closing
from functools import partial
from statistics import median
from typing import Any

from nac_control.control.progress import Episode
from nac_control.experiments.evaluation import Tester, score
from nac_control.experiments.milestones import swings_up, until_passed
from nac_control.experiments.training import Training
from nac_control.experiments.trials import Bench
from nac_control.models.policy import Policy
from nac_control.threads import one_thread
from nac_control.world.spaces import End

Given = Mapping[str, Any]
Figures = dict[str, Any]

SEEDS = 10


def to_return(given: Given, goal: float, best: float, tests: int) -> Figures:
    """Until the mean return of `tests` episodes reaches `goal`. No episode can return more than `best`."""
    training = Training(given)
    tester = Tester(training.settings)

    def passes(policy: Policy) -> bool:
        slack = tests * (best - goal)
        for episode in tester.episodes(tester.trainer(policy), tests):
            slack -= best - episode.total_reward
            if slack < 0:
                return False
        return True

    with closing(tester.world):
        return until_passed(training, 100, passes)


def to_swing_up(given: Given) -> Figures:
    """Until 9 of 10 tests are upright from second 4 to second 8."""
    training = Training(given)
    steps = until_passed(training, 40, swings_up(training.settings))["steps"]
    return {"seconds": steps and steps / training.settings.control_rate}


def final_return(given: Given, tests: int) -> Figures:
    result = Training(given).run()
    return {"return": score(result.settings, result.policy, tests).mean_return}


def to_first(given: Given, end: str) -> Figures:
    """Until an episode ends in this way."""
    training, figures = Training(given), dict.fromkeys(["episodes"])

    def note(episode: Episode) -> None:
        if episode.end == End[end]:
            figures["episodes"], training.trainer.done = episode.number, True

    training.trainer.on_episode.append(note)
    training.run()
    return figures


def from_random_episodes(given: Given) -> Figures:
    """One offline fit on random episodes. It succeeds if none of 5 tests falls."""
    training = Training(given)
    trainer = training.trainer
    trainer.request_fit = lambda: None  # until its first fit, `nfq` acts at random
    training.run()
    with one_thread():
        trainer.agent.fit(trainer.take_batch(), offline=True)
    tests = score(training.settings, trainer.agent.policy(), 5).episodes
    return {"success": not any(episode.failed for episode in tests)}


def _summary(results: list[float | None]) -> Figures:
    values = [math.inf if result is None else result for result in results]
    ordered = sorted(values)
    if isinstance(values[0], bool):
        return {"share": sum(values) / len(values), "each": values}
    return {
        "median": median(values),
        "three_quarters": ordered[math.ceil(0.75 * len(values)) - 1],
        "lowest": ordered[0],
        "highest": ordered[-1],
        "failures": values.count(math.inf),
        "each": values,
    }


def _measure(
    bench: Bench,
    name: str,
    trial: Callable[..., Figures],
    given: Given,
    seeds: int = SEEDS,
    timed: bool = False,
    **arguments: Any,
) -> Figures:
    calls = [{"given": {**given, **bench.settings, "seed": seed}, **arguments} for seed in bench.seeds(seeds)]
    results = bench.map(name, trial, calls, timed)
    shown = [figure for figure in results[0] if timed or figure != "cpu_seconds"]
    return {figure: _summary([result[figure] for result in results]) for figure in shown}


def _case(trial: Callable[..., Figures], algorithm: str, task: str, given: Given, **options: Any) -> Any:
    return partial(_measure, trial=trial, given={"algorithm": algorithm, "task": task, **given}, **options)


def _acrobot(algorithm: str, seeds: int, **given: Any) -> Any:
    return _case(to_first, algorithm, "acrobot", {"episodes": 400, **given}, end="SUCCEEDED", seeds=seeds)


_PENDULUM, _INVERTED = "gym:Pendulum-v1", "gym:InvertedPendulum-v5"
_NOISY = {"episodes": 200, "plant.force_noise": 10}
CASES = {
    "pendulum-v1": _case(
        to_return, "fac", _PENDULUM, {"steps": 3001}, goal=-200, best=0, tests=100, timed=True
    ),
    "pendulum-v1-kept": _case(final_return, "fac", _PENDULUM, {"steps": 10_000}, tests=100),
    "inverted-pendulum": _case(to_return, "fac", _INVERTED, {"steps": 3001}, goal=950, best=1000, tests=10),
    "swingup": _case(to_swing_up, "fac", "swingup", {"steps": 2801}),
    "nfac-pendulum": _case(to_first, "nfac", "pendulum", {"episodes": 200}, end="TIME_LIMIT", seeds=20),
    "acrobot-nfac": _acrobot("nfac", 20),
    "acrobot-nfac-paper": _acrobot("nfac", 12, preset="paper", action_noise=1),
    # CACLA's settings are the best of a grid, for each preset.
    "acrobot-cacla": _acrobot("cacla", 20, action_noise=1, actor_rate=0.01),
    "acrobot-cacla-paper": _acrobot("cacla", 12, preset="paper", action_noise=1),
    "nfq": _case(from_random_episodes, "nfq", "pendulum", _NOISY, seeds=20),
}


def run(bench: Bench) -> Figures:
    return {name: CASES[name](bench, name) for name in bench.select(list(CASES))}
