"""The experience in a list of bags, checked for whether anything can be learned from it."""

import logging
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from nac_control.data.progress import BAG
from nac_control.data.transitions import Batch, join
from nac_control.errors import InputError
from nac_control.settings import Settings
from nac_control.threads import one_thread
from nac_control.training.from_bags.experience import Experience, list_bags, read_experience
from nac_control.training.from_bags.raw_topics import Say
from nac_control.training.trainer import Trainer
from nac_control.world.spaces import Spaces

FEWEST_TRANSITIONS = 20
THIN_TRANSITIONS = 200
LEAST_VARIATION = 0.005  # of the action range


class BagData:
    def __init__(self, paths: Sequence[Path], settings: Settings, spaces: Spaces, report: Say) -> None:
        self.bags = [read_experience(path, settings, spaces, report) for path in paths]
        self.batch = join([bag.batch for bag in self.bags])
        self.warnings = [f"{bag.path}: {warning}" for bag in self.bags for warning in bag.warnings]
        self.warnings += _judge_data(self.batch, self.bags, spaces)

    def latest(self, memory: int) -> Batch:
        """As many transitions as the `memory` setting has room for."""
        surplus = len(self.batch) - memory
        if surplus > 0:
            self.warnings.append(f"memory is {memory:,}, so the first {surplus:,} transitions are left out")
        return self.batch.select(np.arange(len(self.batch)) >= surplus)


def start_from_bags(trainer: Trainer, spaces: Spaces) -> None:
    """Store the transitions of the `bags` setting and fit on them, before the first episode."""
    settings, tell = trainer.settings, logging.getLogger(__name__).warning
    if not trainer.agent.fits:
        raise InputError(
            f"bags are no use to {settings.algorithm} (preset {settings.preset}): it has no fitted update"
        )
    tell("reading and fitting %s", ", ".join(settings.bags))
    with one_thread():
        data = BagData(list_bags(settings.bags), settings, spaces, lambda note: None)
        trainer.memory.extend(data.latest(settings.memory))
        trainer.progress.learned_from(BAG)
        trainer.agent.fit(trainer.take_batch(), offline=True)
    for bag in data.bags:
        tell("%s: %d transitions, %d steps dropped", bag.path, len(bag.batch), bag.dropped.total())
    for warning in data.warnings:
        tell("%s", warning)


def _judge_data(batch: Batch, bags: list[Experience], spaces: Spaces) -> list[str]:
    """Refuse data that cannot support a policy, and warn of data that hardly can."""
    if len(batch) < FEWEST_TRANSITIONS:
        dropped = sum((bag.dropped for bag in bags), Counter[str]())
        causes = [f"{count:,} steps dropped: {reason}" for reason, count in dropped.most_common()]
        causes += [warning for bag in bags for warning in bag.warnings]
        raise InputError(
            f"too little data to support a policy: {len(batch)} usable transitions, and at least "
            f"{FEWEST_TRANSITIONS} are needed" + "".join(f"; {cause}" for cause in causes)
        )
    least = LEAST_VARIATION * (spaces.high - spaces.low)
    names, steady = np.array(spaces.action_names), batch.actions.std(axis=0) < least
    if steady.all():
        raise InputError(
            f"the data cannot support a policy: there is no variation in the {names[0]}, which stays near "
            f"{batch.actions[:, 0].mean():.3g}; record again with noise added to it"
        )
    warnings = []
    if len(batch) < THIN_TRANSITIONS:
        warnings.append(f"{len(batch)} transitions are probably too little data to support a policy")
    inputs = np.column_stack([batch.observations, np.ones(len(batch))])
    unexplained = batch.actions - inputs @ np.linalg.lstsq(inputs, batch.actions, rcond=None)[0]
    if dictated := ", ".join(names[unexplained.std(axis=0) < least]):
        warnings.append(
            f"there is no variation in the {dictated} beyond what the state dictates, so the data hardly "
            "shows what another action would do; record again with noise added to the commands"
        )
    return warnings
