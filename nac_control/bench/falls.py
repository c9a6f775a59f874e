"""What learning to balance costs in falls, and whether it stays learned."""

from collections.abc import Sequence
from dataclasses import replace
from resource import RUSAGE_SELF, getrusage
from statistics import median
from typing import Any

import numpy as np

from nac_control.bench.trials import Bench
from nac_control.threads import one_thread
from nac_control.training import rollout
from nac_control.training.train import Training
from nac_control.world.worlds import make_world

EPISODES = 50
SETTLED = 30
ENDURANCE_STEPS = 100_000_000
LEARNING: dict[str, dict[str, Any]] = {
    "pendulum": {"task": "pendulum"},
    "noisy": {"task": "pendulum", "plant.force_noise": 10},
    "cartpole": {"task": "cartpole"},
    "varied": {"task": "cartpole"},
}
CHANGES = {"changed-pendulum": "pendulum", "changed-cartpole": "cartpole"}
ENDURANCE = {"endurance-pendulum": "pendulum", "endurance-cartpole": "cartpole"}
"""These take minutes a seed, so they run only when named."""


def run(bench: Bench) -> dict[str, Any]:
    cases = bench.select([*LEARNING, *CHANGES, *ENDURANCE]) if bench.cases else [*LEARNING, *CHANGES]
    figures = {}
    for case in cases:
        if case in LEARNING:
            trials = bench.over_seeds(
                case, learn, {"episodes": EPISODES, **LEARNING[case]}, 100, varied=case == "varied"
            )
            figures[case] = _learning_figures(trials)
        elif case in CHANGES:
            falls = bench.over_seeds(case, relearn, {"episodes": EPISODES, "task": CHANGES[case]}, 100)
            figures[case] = {"falls_until_balanced_again": _spread(falls), "by_seed": falls}
        else:
            trials = bench.over_seeds(case, endure, {"steps": ENDURANCE_STEPS, "task": ENDURANCE[case]}, 3)
            figures[case] = {name: [trial[name] for trial in trials] for name in trials[0]}
    return figures


def varied_plant(seed: int) -> dict[str, float]:
    """Each of `cartpole`'s masses and its length, drawn log-uniformly from half to double."""
    cart, pole, length = (2.0 ** np.random.default_rng(seed).uniform(-1.0, 1.0, 3) * [1.0, 0.1, 0.5]).tolist()
    return {"plant.cart_mass": cart, "plant.pole_mass": pole, "plant.half_length": length}


def learn(given: dict[str, Any], varied: bool) -> dict[str, Any]:
    result = Training(varied_plant(given["seed"]) | given if varied else given).run()
    later = result.episodes[result.first_balanced or len(result.episodes) :]
    return {
        "first_balanced": result.first_balanced,
        "later_falls": sum(episode.failed for episode in later),
        "settled_lengths": [episode.steps for episode in result.episodes[SETTLED - 1 :]],
    }


def relearn(given: dict[str, Any]) -> int | None:
    """Falls until three balanced episodes in a row, once the pole has doubled in mass and length."""
    training = Training({**given, "episodes": SETTLED})
    training.run()
    settings, trainer = training.settings, training.trainer
    plant = settings.plant
    doubled = replace(plant, pole_mass=2 * plant.pole_mass, half_length=2 * plant.half_length)
    world = make_world(replace(settings, plant=doubled))
    failed = []
    with one_thread():
        for _ in range(given["episodes"]):
            trainer.done = False
            rollout.run_episode(trainer, world)
            failed.append(training.episodes[-1].failed)
            if failed[-3:] == [False] * 3:
                return sum(failed)
    return None


def endure(given: dict[str, Any]) -> dict[str, Any]:
    training = Training(given)
    peaks: list[float] = []
    training.trainer.on_episode.append(lambda _: peaks.append(getrusage(RUSAGE_SELF).ru_maxrss / 1024))
    result = training.run()
    return {
        "steps": result.steps,
        "falls_after_episode_50": sum(episode.failed for episode in result.episodes[EPISODES:]),
        "dropped_updates": result.dropped_updates,
        "peak_mib_at_a_tenth": peaks[len(peaks) // 10],
        "peak_mib_at_the_end": peaks[-1],
    }


def _learning_figures(trials: list[dict[str, Any]]) -> dict[str, Any]:
    firsts = [trial["first_balanced"] for trial in trials]
    means = np.mean([trial["settled_lengths"] for trial in trials], axis=0)
    return {
        "first_balanced_episode": _spread(firsts),
        "falls_after_it_in_all": sum(trial["later_falls"] for trial in trials),
        "lowest_mean_length_from_episode_30": float(means.min()) if len(means) else None,
        "by_seed": firsts,
    }


def _spread(counts: Sequence[int | None]) -> dict[str, Any]:
    """A seed that never got there counts as infinite."""
    ranked = sorted(np.inf if count is None else count for count in counts)
    return {
        "median": median(ranked),
        "95th_percentile": ranked[-1 - len(ranked) // 20],
        "worst": ranked[-1],
        "never": counts.count(None),
        "seeds": len(ranked),
    }
