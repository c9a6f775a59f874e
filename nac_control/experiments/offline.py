"""`nac fit`: a policy from bags alone, and an estimate of its worth from episodes that it never saw."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from nac_control.agents.roles import Batch
from nac_control.agents.staged import Staged
from nac_control.control.trainer import Trainer
from nac_control.errors import InputError
from nac_control.experiments.bag_data import BagData
from nac_control.experiments.configure import Plan, plan
from nac_control.experiments.estimate import FEWEST_STEPS, Estimate, Rehearsal
from nac_control.experiments.training import name_task
from nac_control.models.policy import Policy
from nac_control.settings import SCHEMA, Settings, parse
from nac_control.storage.bags.experience import (
    Experience,
    Report,
    list_bags,
    recorded_settings,
    select,
)
from nac_control.storage.run_folder import RunFolder
from nac_control.threads import one_thread
from nac_control.world.spaces import Array, Spaces
from nac_control.world.worlds import make_world

HELD_OUT = 0.2
LONGEST_PIECE = 250  # steps; longer episodes are held out in pieces


@dataclass(frozen=True)
class Fit:
    policy: Policy
    estimate: Estimate | None
    """None if too little could be held out."""
    bags: list[Experience]
    fitted: int
    held_out: int
    warnings: list[str]
    settings: Settings
    out: Path | None

    def figures(self) -> dict[str, Any]:
        return {
            "out": self.out and str(self.out),
            "task": self.settings.task,
            "algorithm": self.settings.algorithm,
            "seed": self.settings.seed,
            "bags": {str(bag.path): bag.figures() for bag in self.bags},
            "transitions": sum(len(bag.batch) for bag in self.bags),
            "fitted": self.fitted,
            "held_out": self.held_out,
            "estimate": self.estimate and asdict(self.estimate),
            "warnings": self.warnings,
        }


def fit(
    bags: Sequence[str | os.PathLike[str]] | str | os.PathLike[str], task: Any = None, **settings: Any
) -> Fit:
    """Fit a policy on rosbags. Any setting is a keyword, and a run folder is written if `out` is given."""
    paths = [bags] if isinstance(bags, str | os.PathLike) else list(bags)
    return fit_bags(paths, *name_task(task, settings))


def fit_bags(
    paths: Sequence[Any],
    given: Mapping[str, Any],
    env: Any = None,
    keep: bool = False,
    report: Report = lambda note: None,
) -> Fit:
    """`report` hears what is being done. A folder is written with `keep` or `out`."""
    planned, found = _plan(paths, given)
    settings = planned.settings
    spaces = make_world(settings, env).spaces
    if not planned.trainer(spaces).agent.fits:
        raise InputError(
            f"{settings.algorithm} (preset {settings.preset}) has no fitted update; choose from knac, aknac, "
            "nfq, nfac or fac, with the default preset"
        )
    if keep or settings.out:
        RunFolder.choose(settings)
    with one_thread():
        data = BagData(found, settings, spaces, report)
        planned = _with_room_for(planned, len(data.batch))
        batch = data.latest(planned.settings.memory)
        held = hold_out(batch, np.random.default_rng(settings.seed))
        report(f"fitting {settings.algorithm} on {int((~held).sum()):,} transitions")
        trainer = _fitted(planned, spaces, select(batch, ~held))
        policy, estimate = trainer.agent.policy(), None
        if held.any():
            report("estimating the policy's worth")
            estimate = Rehearsal(select(batch, held), batch, settings).estimate(policy)
            trainer.memory.extend(select(batch, held))
    warnings = data.warnings + _judge_policy(estimate)
    folder = RunFolder.create(planned.settings) if keep or settings.out else None
    counts = int((~held).sum()), int(held.sum())
    result = Fit(
        policy, estimate, data.bags, *counts, warnings, planned.settings, folder.path if folder else None
    )
    if folder:
        folder.save(trainer.checkpoint())
        (folder.path / "fit.json").write_text(json.dumps(result.figures(), indent=2), encoding="utf-8")
    return result


def hold_out(batch: Batch, rng: np.random.Generator) -> Array:
    """Which rows to keep from the fit: whole episodes, or none if they would be too few to tell anything."""
    rows = np.arange(len(batch))
    age = rows - np.maximum.accumulate(np.where(batch.first, rows, 0))
    pieces = np.cumsum(age % min(LONGEST_PIECE, len(batch) // 10) == 0) - 1
    order = rng.permutation(pieces[-1] + 1)
    enough = np.searchsorted(np.cumsum(np.bincount(pieces)[order]), HELD_OUT * len(batch))
    held = np.isin(pieces, order[: enough + 1])
    return held & (held.sum() >= FEWEST_STEPS)


def _plan(paths: Sequence[Any], given: Mapping[str, Any]) -> tuple[Plan, list[Path]]:
    planned = plan(given)
    found = list_bags([*paths, *planned.settings.bags])
    if not found:
        raise InputError("name at least one bag")
    if not any(given.get(name) for name in ("task", "config", "policy")):
        planned = plan(recorded_settings(found[0]) | parse(given))
    if not planned.settings.learn:
        raise InputError("learn is false, so there is nothing to fit")
    return replace(planned, settings=replace(planned.settings, bags=())), found


def _with_room_for(planned: Plan, count: int) -> Plan:
    """Unless the user sized the memory, it grows to hold the bags."""
    spec, settings = SCHEMA["memory"], planned.settings
    if settings.memory != spec.default:
        return planned
    earlier = len(planned.checkpoint.memory["rows"]) if planned.checkpoint else 0
    memory = min(max(settings.memory, earlier + count), int(spec.high or 0))
    return replace(planned, settings=replace(settings, memory=memory))


def _fitted(planned: Plan, spaces: Spaces, batch: Batch) -> Trainer:
    trainer = planned.trainer(spaces, repeatable=False)
    if isinstance(trainer.agent, Staged):  # no episodes will come to end the earlier stages
        trainer.progress.stage = len(trainer.agent.views) - 1
        trainer.agent.open(trainer.progress.stage)
    trainer.memory.extend(batch)
    trainer.agent.fit(trainer.take_batch(), offline=True)
    return trainer


def _judge_policy(estimate: Estimate | None) -> list[str]:
    if estimate is None:
        return ["there is too little data to hold any out, so the policy's worth is unknown"]
    if estimate.lasted < 0.5:
        return [
            "expect this policy to fail: in a model of the held-out episodes it falls or leaves the "
            f"recorded states after {estimate.mean_seconds:.3g} s on average"
        ]
    return []
