"""How much interaction and CPU time the fitted family needs. A seed that fails counts, as infinite."""

import math
from collections.abc import Callable, Mapping
from contextlib import closing
from statistics import median
from typing import Any, NamedTuple

from nac_control.bench.milestones import swings_up, until_passed
from nac_control.bench.trials import Bench
from nac_control.data.progress import Episode
from nac_control.policies.policy import Policy
from nac_control.threads import one_thread
from nac_control.training.evaluation import Tester, score
from nac_control.training.train import Training
from nac_control.world.spaces import End

Given = Mapping[str, Any]
Figures = dict[str, Any]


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


class Case(NamedTuple):
    trial: Callable[..., Figures]
    given: Given
    arguments: Mapping[str, Any] = {}
    seeds: int = 10
    timed: bool = False


_PENDULUM = {"algorithm": "fac", "task": "gym:Pendulum-v1", "steps": 3001}
_INVERTED = _PENDULUM | {"task": "gym:InvertedPendulum-v5"}
_NFAC, _GOAL = {"algorithm": "nfac", "task": "acrobot", "episodes": 400}, {"end": "SUCCEEDED"}
_CACLA = _NFAC | {"algorithm": "cacla", "action_noise": 1}  # its settings are the best of a grid
CASES = {
    "pendulum-v1": Case(to_return, _PENDULUM, {"goal": -200, "best": 0, "tests": 100}, timed=True),
    "pendulum-v1-kept": Case(final_return, _PENDULUM | {"steps": 10_000}, {"tests": 100}),
    "inverted-pendulum": Case(to_return, _INVERTED, {"goal": 950, "best": 1000, "tests": 10}),
    "swingup": Case(to_swing_up, {"algorithm": "fac", "task": "swingup", "steps": 2801}),
    "nfac-pendulum": Case(to_first, {"algorithm": "nfac", "episodes": 200}, {"end": "TIME_LIMIT"}, 20),
    "acrobot-nfac": Case(to_first, _NFAC, _GOAL, 20),
    "acrobot-nfac-paper": Case(to_first, _NFAC | {"preset": "paper", "action_noise": 1}, _GOAL, 12),
    "acrobot-cacla": Case(to_first, _CACLA | {"actor_rate": 0.01}, _GOAL, 20),
    "acrobot-cacla-paper": Case(to_first, _CACLA | {"preset": "paper"}, _GOAL, 12),
    "nfq": Case(
        from_random_episodes, {"algorithm": "nfq", "episodes": 200, "plant.force_noise": 10}, seeds=20
    ),
}


def run(bench: Bench) -> Figures:
    figures = {}
    for name in bench.select(list(CASES)):
        trial, given, arguments, seeds, timed = CASES[name]
        results = bench.over_seeds(name, trial, given, seeds, timed, **arguments)
        shown = [figure for figure in results[0] if timed or figure != "cpu_seconds"]
        figures[name] = {figure: _summary([result[figure] for result in results]) for figure in shown}
    return figures
