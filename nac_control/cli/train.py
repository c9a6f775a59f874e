"""Learn in one process, without ROS. With no limit it runs 100 episodes. Ctrl-C saves and stops."""

import argparse
import signal
import time

from nac_control.cli.options import add_json, add_settings, given_settings
from nac_control.cli.output import progress, show
from nac_control.signals import handling


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_json(parser)
    add_settings(parser)


def run(arguments: argparse.Namespace) -> None:
    from nac_control.data.progress import Episode, summary
    from nac_control.training.train import Training

    training = Training(given_settings(arguments), keep=True)
    trainer, settings = training.trainer, training.settings

    with progress("train", settings.steps or settings.episodes) as update:

        def report(episode: Episode) -> None:
            note = f"episode {episode.number}: {episode.steps} steps, return {episode.total_reward:.4g}"
            update(trainer.run_steps if settings.steps else trainer.run_episodes, note)

        trainer.on_episode.append(report)
        started = time.perf_counter()
        # A run under `nohup` is meant to outlive its terminal.
        with handling(trainer.stop, lambda present: present is not signal.SIG_IGN):
            result = training.run()
    seconds = time.perf_counter() - started
    figures: dict[str, object] = {"out": str(result.out), "seed": settings.seed}
    figures |= summary(result.episodes, result.first_balanced)
    figures |= {"steps": result.steps, "dropped_updates": result.dropped_updates, "seconds": seconds}
    show(figures | {"steps_per_second": result.steps / seconds}, arguments.json)
