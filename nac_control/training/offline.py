"""`nac fit`: a policy from bags alone, and an estimate of its worth from episodes that it never saw."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from nac_control.agents.staged import Staged
from nac_control.data.progress import BAG
from nac_control.data.transitions import Batch
from nac_control.errors import InputError
from nac_control.policies.policy import Policy
from nac_control.settings import SCHEMA, Settings, parse
from nac_control.storage.files import write_file
from nac_control.storage.run_folder import RunFolder
from nac_control.threads import one_thread
from nac_control.training.configure import Plan, plan
from nac_control.training.estimate import FEWEST_STEPS, Estimate, Trials, ends_in_goals
from nac_control.training.from_bags.bag_data import BagData
from nac_control.training.from_bags.experience import Experience, list_bags, recorded_settings
from nac_control.training.from_bags.raw_topics import Say
from nac_control.training.train import name_task
from nac_control.training.trainer import Trainer
from nac_control.world.objective import make_objective
from nac_control.world.spaces import Array, Spaces
from nac_control.world.worlds import world_spaces

PathName = str | os.PathLike[str]
HELD_OUT = 0.2
ATTEMPTS = 4
RELIABLE = 0.9  # of trials in the model
LONGEST_PIECE = 250  # steps; longer episodes are held out in pieces


@dataclass(frozen=True)
class Fit:
    policy: Policy
    estimate: Estimate | None
    """None if the data allows none; a warning says why."""
    estimate_before: Estimate | None
    """Of the checkpoint that the fit started from."""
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
            **({"estimate_before": asdict(self.estimate_before)} if self.estimate_before else {}),
            "warnings": self.warnings,
        }


def fit(bags: Sequence[PathName] | PathName, task: Any = None, **settings: Any) -> Fit:
    """Fit a policy on rosbags. Any setting is a keyword, and a run folder is written if `out` is given."""
    paths = [bags] if isinstance(bags, str | os.PathLike) else list(bags)
    return fit_bags(paths, *name_task(task, settings))


def fit_bags(
    paths: Sequence[Any], given: Mapping[str, Any], env: Any = None, report: Say | None = None
) -> Fit:
    """A command gives `report`, which hears what is being done. It gets a folder even without `out`."""
    planned, found = _plan(paths, given)
    settings, spaces = planned.settings, world_spaces(planned.settings, env)
    keep, report = bool(report or settings.out), report or (lambda note: None)
    if not planned.trainer(spaces).agent.fits:
        raise InputError(
            f"{settings.algorithm} (preset {settings.preset}) has no fitted update; choose from knac, aknac, "
            "nfq, nfac or fac, with the default preset"
        )
    planned.name_idle_settings()
    if keep:
        RunFolder.choose(settings)
    with one_thread():
        data = BagData(found, settings, spaces, report)
        planned = _with_room_for(planned, len(data.batch))
        batch = data.latest(planned.settings.memory)
        estimable = not ends_in_goals(batch, make_objective(settings))
        held = hold_out(batch, np.random.default_rng(settings.seed)) & estimable
        fitted, held_out = batch.select(~held), batch.select(held)
        practice = Trials(fitted, fitted, settings, spaces) if estimable else None
        trainer = _best_fit(planned, spaces, fitted, practice, report)
        policy, estimate, before = trainer.agent.policy(), None, None
        if len(held_out):
            report("estimating the policy's worth")
            in_model = Trials(held_out, batch, settings, spaces)
            estimate = in_model.estimate(policy)
            before = in_model.estimate(planned.checkpoint.policy) if planned.checkpoint else None
            trainer.memory.extend(held_out)
    folder = RunFolder.create(planned.settings) if keep else None
    warnings = data.warnings + _judge_policy(estimate, before, estimable)
    sizes, out = (len(fitted), len(held_out)), folder.path if folder else None
    result = Fit(policy, estimate, before, data.bags, *sizes, warnings, planned.settings, out)
    if folder:
        folder.save(trainer.checkpoint())
        write_file(folder.path / "fit.json", json.dumps(result.figures(), indent=2).encode())
    return result


def hold_out(batch: Batch, rng: np.random.Generator) -> Array:
    """Which rows to keep from the fit: whole episodes, or none if they would be too few to tell anything."""
    pieces = np.cumsum(batch.ages % min(LONGEST_PIECE, len(batch) // 10) == 0) - 1
    order = rng.permutation(pieces[-1] + 1)
    enough = np.searchsorted(np.cumsum(np.bincount(pieces)[order]), HELD_OUT * len(batch))
    held = np.isin(pieces, order[: enough + 1])
    return held & (held.sum() >= FEWEST_STEPS)


def _plan(paths: Sequence[Any], given: Mapping[str, Any]) -> tuple[Plan, list[Path]]:
    values = parse(given)
    if not any(values.get(name) for name in ("task", "config", "policy")):
        for first in list_bags([*paths, *values.get("bags", ())])[:1]:
            values = recorded_settings(first) | values
    planned = plan(values)
    found = list_bags([*paths, *planned.settings.bags])
    if not found:
        raise InputError("name at least one bag")
    if not planned.settings.learn:
        raise InputError("learn is false, so there is nothing to fit")
    # No rig is driven here, so the saved config must not pass for one whose limits were checked.
    return replace(planned, settings=replace(planned.settings, bags=(), sim=True)), found


def _with_room_for(planned: Plan, count: int) -> Plan:
    """Unless the user sized the memory, it grows to hold the bags."""
    spec, settings = SCHEMA["memory"], planned.settings
    if settings.memory != spec.default:
        return planned
    earlier = len(planned.checkpoint.memory["rows"]) if planned.checkpoint else 0
    memory = min(max(settings.memory, earlier + count), int(spec.high or 0))
    return replace(planned, settings=replace(settings, memory=memory))


def _best_fit(planned: Plan, spaces: Spaces, batch: Batch, practice: Trials | None, report: Say) -> Trainer:
    """A fit that fails in a model of its own data is tried again. The held-out episodes have no say."""
    settings, attempts = planned.settings, []
    for attempt in range(ATTEMPTS):
        report(f"fitting {settings.algorithm} on {len(batch):,} transitions, attempt {attempt + 1}")
        reseeded = replace(settings, seed=(settings.seed or 0) + attempt)
        trainer = _fitted(replace(planned, settings=reseeded), spaces, batch)
        trainer.settings = settings
        trial = practice.estimate(trainer.agent.policy()) if practice else None
        if trial is None or trial.lasted >= RELIABLE:
            return trainer
        attempts.append((trial.mean_return, trainer))
    return max(attempts, key=itemgetter(0))[1]


def _fitted(planned: Plan, spaces: Spaces, batch: Batch) -> Trainer:
    trainer = planned.trainer(spaces, repeatable=False)
    if isinstance(trainer.agent, Staged):  # no episodes will come to end the earlier stages
        trainer.progress.stage = len(trainer.agent.views) - 1
        trainer.agent.open(trainer.progress.stage)
    trainer.memory.extend(batch)
    trainer.progress.learned_from(BAG)
    trainer.agent.fit(trainer.take_batch(), offline=True)
    return trainer


def _judge_policy(estimate: Estimate | None, before: Estimate | None, estimable: bool) -> list[str]:
    if not estimable:
        return ["these episodes end at a goal, which is not modelled, so the policy's worth is unknown"]
    if estimate is None:
        return ["there is too little data to hold any out, so the policy's worth is unknown"]
    if estimate.lasted < 0.5:
        when = f" after {estimate.mean_seconds:.3g} s on average" if estimate.mean_seconds else ""
        return [
            "expect this policy to fail: in a model of the held-out episodes it falls or leaves the "
            f"recorded states{when}"
        ]
    if before and before.mean_return - estimate.mean_return > 0.1 * abs(before.mean_return):
        return ["the checkpoint that this fit started from is estimated to be better than the result"]
    return []
