"""How much training it takes until the deterministic policy passes a test."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from nac_control.policies.policy import Policy
from nac_control.settings import Settings
from nac_control.training.evaluation import Tester
from nac_control.training.train import Training

Test = Callable[[Policy], bool]


def until_passed(training: Training, interval: int, passes: Test, stop: bool = True) -> dict[str, Any]:
    """Train, testing every `interval` steps until a test passes. CPU time leaves the tests out."""
    trainer = training.trainer
    figures: dict[str, Any] = {"steps": None, "cpu_seconds": None}
    started = 0.0

    def test(*_: Any) -> None:
        # Listeners hear of a step before the fit that follows it, so that fit is tested a step later.
        nonlocal started
        paused, steps = time.process_time(), trainer.run_steps - 1
        if not steps:  # the first step loads the kernels, which is set-up
            started = paused
        elif figures["steps"] is None and steps % interval == 0:
            if passes(trainer.agent.policy()):
                figures.update(steps=steps, cpu_seconds=round(paused - started, 3))
                trainer.done |= stop
            started += time.process_time() - paused

    trainer.on_transition.append(test)
    training.run()
    return figures


def swings_up(settings: Settings) -> Test:
    """In 9 of 10 episodes of `swingup`, cos φ stays above 0.95 from second 4 to second 8."""
    half = round(4 * settings.control_rate)
    tester = Tester(replace(settings, episode_steps=2 * half))

    def passes(policy: Policy) -> bool:
        trainer, misses = tester.trainer(policy), 0
        cosines: list[float] = []
        trainer.on_transition.append(lambda transition: cosines.append(transition.next_observation[2]))
        for episode in tester.episodes(trainer, 10):
            misses += episode.failed or min(cosines[-half - 1 :]) <= 0.95
            if misses > 1:
                return False
        return True

    return passes
