"""The shipped robots under the default settings: falls before a balance and after it, and goals."""

import math
from statistics import median
from typing import Any

import numpy as np

from nac_control.bench.trials import Bench
from nac_control.errors import require
from nac_control.settings.files import shipped_robots
from nac_control.training import rollout
from nac_control.training.train import Training

SEEDS, MOST_FALLS = 20, 30
LATER_SECONDS, BRIEF_SECONDS = 600.0, 60.0
"""After the first balance. Other builds and `BRIEF_ROBOTS` get the shorter time."""
BRIEF_ROBOTS = ("balancer", "double_cartpole", "pendubot", "servo_arm")
GOAL_ROBOTS = ("pwm_cartpole", "stepper_cartpole", "furuta", "balancer", "two_motor_arm", "servo_arm")
GOALS, GOAL_SECONDS = (0.85, -0.85, 0.3), 11.0
"""As parts of each motor's limit. The error is the mean distance in the last second."""


def run(bench: Bench) -> dict[str, Any]:
    require("mujoco", "this suite needs MuJoCo: install this package with its [sim] extra")
    falls = {f"{kind}{robot}": (kind, robot) for kind in ("", "varied-") for robot in shipped_robots()}
    goals = {f"goals-{robot}": robot for robot in GOAL_ROBOTS}
    figures = {}
    for case in bench.select([*falls, *goals]):
        if case in falls:
            kind, robot = falls[case]
            seconds = BRIEF_SECONDS if kind or robot in BRIEF_ROBOTS else LATER_SECONDS
            more: dict[str, Any] = {"varied": bool(kind), "seconds": seconds}
            figures[case] = _fall_figures(bench.over_seeds(case, learn, {"config": robot}, SEEDS, **more))
        else:
            figures[case] = _goal_figures(bench.over_seeds(case, follow, {"config": goals[case]}, SEEDS))
    return figures


def learn(given: dict[str, Any], varied: bool, seconds: float) -> dict[str, Any]:
    """Falls before the first episode of full length, and in so many `seconds` of learning after it."""
    training, before = _balanced(given, varied)
    trainer, episodes = training.trainer, training.episodes
    first = len(episodes)
    while before is not None and sum(episode.seconds for episode in episodes[first:]) < seconds:
        rollout.run_episode(trainer, training.world)
        if sum(episode.failed for episode in episodes[first:]) == MOST_FALLS:
            break
    return {"before": before, "after": sum(episode.failed for episode in episodes[first:])}


def follow(given: dict[str, Any], varied: bool = False) -> list[float] | None:
    """The error at each goal as a part of the range, right after the first balance. None after a fall."""
    training, before = _balanced(given, varied)
    trainer, motors, joints = training.trainer, training.settings.driven, training.settings.joints
    world: Any = training.world
    if before is None:
        return None
    trainer.time_limit, rate, errors = 2**31, training.settings.control_rate, []
    places, limits = [2 * joints.index(motor.name) for motor in motors], [motor.limit for motor in motors]
    action = trainer.begin(world.reset(trainer.progress.episodes))
    for goal in GOALS:
        world.task.goal_path.move({motor.joint: motor.reading(goal * motor.limit) for motor in motors})
        trainer.settle()
        positions = []
        for _ in range(round(GOAL_SECONDS * rate)):
            observation, reward, end = world.step(action)
            if (chosen := trainer.step(observation, reward, end, world.applied)) is None:
                return None
            action = chosen
            positions.append(world.reading[places] / limits)
        errors.append(float(np.abs(np.array(positions[-round(rate) :]) - goal).mean(0).max() / 2))
    return errors


def _balanced(given: dict[str, Any], varied: bool) -> tuple[Training, int | None]:
    """A run up to its first episode of full length, and its falls so far; None if it had none."""
    from nac_control.bench.builds import varied_training

    training = (varied_training if varied else Training)({**given, "episodes": 2**31})
    for falls in range(MOST_FALLS + 1):
        rollout.run_episode(training.trainer, training.world)
        if not training.episodes[-1].failed:
            return training, falls
    return training, None


def _fall_figures(trials: list[dict[str, Any]]) -> dict[str, Any]:
    before = [math.inf if trial["before"] is None else trial["before"] for trial in trials]
    return {
        "falls_before_a_balance": {"median": median(before), "worst": max(before)},
        "never_balanced": before.count(math.inf),
        "later_falls": sum(trial["after"] for trial in trials),
        "seeds_with_later_falls": sum(trial["after"] > 0 for trial in trials),
        "by_seed": [trial["before"] for trial in trials],
    }


def _goal_figures(trials: list[list[float] | None]) -> dict[str, Any]:
    errors = [100 * error for trial in trials for error in trial or ()] or [math.inf]
    return {
        "error_in_percent_of_the_range": {"median": median(errors), "worst": max(errors)},
        "seeds_that_fell": trials.count(None),
    }
