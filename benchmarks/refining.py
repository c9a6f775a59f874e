"""What the per-step KNAC is worth where the model is wrong: its cost against that with `actor_step: 0`."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from nac_control.bench.falls import varied_plant
from nac_control.bench.trials import FIRST_SEED
from nac_control.training import rollout
from nac_control.training.train import Training

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from standin.loop import LAB, Loop
from standin.robot import BUILDS

# A dead band as a share of the largest force, and radians of drift in ten minutes.
FLAWS = {
    "none": (0, 0),
    "dead band 3%": (0.03, 0),
    "dead band 10%": (0.1, 0),
    "dead band 20%": (0.2, 0),
    "drift 0.005": (0, 0.005),
    "drift 0.015": (0, 0.015),
    "drift 0.04": (0, 0.04),
    "dead band 5%, drift 0.015": (0.05, 0.015),
}


def simulated(band: float, drift: float, minutes: int, given: dict) -> tuple[float, int]:
    """Odd seeds have other masses and lengths. Half of the seeds roll on without resets, as a rig does."""
    seed = given["seed"]
    flaws = {"plant.dead_band": 10 * band, "plant.zero_drift": (-1) ** (seed // 2) * drift / 600}
    training = Training({"task": "cartpole", **(varied_plant(seed) if seed % 2 else {}), **flaws, **given})
    trainer, world, episodes = training.trainer, training.world, training.episodes
    reset, minute = world.reset, round(60 * training.settings.control_rate)
    if seed // 4 % 2:
        world.reset = lambda n: (
            reset(n) if not episodes or episodes[-1].failed else world.task.begin(world.reading)
        )
    while trainer.progress.steps < minutes * minute:
        rollout.run_episode(trainer, world)
    return 1 - trainer.memory.batch(minute).rewards.mean(), sum(episode.failed for episode in episodes)


def on_the_standin(band: float, drift: float, minutes: int, given: dict) -> tuple[float, int]:
    """Odd seeds have the workshop's build, and even ones the lab's."""
    name = ("lab", "workshop")[given["seed"] % 2]
    loop = Loop(BUILDS[name], config=LAB.with_name(f"{name}.yaml"), **given)
    robot, settings, pole = loop.robot, loop.trainer.settings, BUILDS[name].pole
    for second in range(60 * minutes):
        offset = pole.offset + (-1) ** (given["seed"] // 2) * drift * second / 600
        robot.build = replace(
            robot.build, dead_band=band * settings.max_force, pole=replace(pole, offset=offset)
        )
        loop.run(1.0).forces.clear()
    rewards = loop.trainer.memory.batch(round(60 * settings.control_rate)).rewards
    return 1 - rewards.mean(), sum(episode.failed for episode in loop.episodes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--case", action="append", choices=FLAWS)
    parser.add_argument(
        "--standin", action="store_true", help="in MuJoCo, behind the estimator and the guard"
    )
    parser.add_argument("--seed", type=int, default=FIRST_SEED, help="the first one")
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--minutes", type=int, default=10)
    parser.add_argument("--rate", type=float, default=25.0)
    arguments = parser.parse_args()
    trial = delayed(on_the_standin if arguments.standin else simulated)
    runs = [
        {"seed": arguments.seed + each, "control_rate": arguments.rate} for each in range(arguments.seeds)
    ]
    print("| Flaw | Geometric mean | Ratio of means | Worst seed | Falls | With `actor_step: 0` |")
    for name in arguments.case or FLAWS:
        on, off = (
            np.array(Parallel(-1)(trial(*FLAWS[name], arguments.minutes, run | step) for run in runs))
            for step in ({}, {"actor_step": 0})
        )
        ratios = on[:, 0] / off[:, 0]
        costs = np.exp(np.log(ratios).mean()), on[:, 0].mean() / off[:, 0].mean(), ratios.max()
        cells = [name, *(f"{cost:.2f}" for cost in costs), int(on[:, 1].sum()), int(off[:, 1].sum())]
        print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
