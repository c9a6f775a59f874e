"""Score a policy on its task, without exploration, over 10 episodes unless --episodes says otherwise."""

import argparse

from nac_control.cli.options import add_json, add_settings, given_settings
from nac_control.cli.output import progress, show


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("checkpoint", metavar="POLICY", help="a checkpoint or a run folder")
    add_json(parser)
    add_settings(parser)


def run(arguments: argparse.Namespace) -> None:
    from nac_control.training.evaluation import Score, prepare

    episodes = []
    with (
        prepare(arguments.checkpoint, **given_settings(arguments)) as (tester, policy, count),
        progress("eval", count) as update,
    ):
        for episode in tester.episodes(tester.trainer(policy), count):
            episodes.append(episode)
            update(episode.number, f"episode {episode.number} of {count}: return {episode.total_reward:.4g}")
    show({"task": tester.settings.task, **Score(episodes, tester.place).figures()}, arguments.json)
