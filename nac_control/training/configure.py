"""From what a user gave to settings and a trainer. All input is checked here, before anything starts."""

import logging
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from nac_control.agents import agent_class, make_agent
from nac_control.agents.roles import Frozen
from nac_control.errors import InputError
from nac_control.robot.description import check_description
from nac_control.settings import Settings, joint_of, parse, spec_of
from nac_control.settings.files import is_saved, read_config
from nac_control.settings.rig import CART_POLE
from nac_control.storage.bags import require_mcap
from nac_control.storage.checkpoint import Checkpoint, read_checkpoint
from nac_control.training.growth import CARRIED_SETTINGS, grow
from nac_control.training.idle_settings import idle_settings
from nac_control.training.trainer import Trainer
from nac_control.world.spaces import Spaces
from nac_control.world.tasks import task_defaults


@dataclass(frozen=True)
class Plan:
    settings: Settings
    checkpoint: Checkpoint | None
    """The one that `policy` names."""
    stated: frozenset[str] = frozenset()
    """The settings that the user gave for this run."""
    changed: frozenset[str] = frozenset()
    """Those among them that would otherwise have another value."""

    def name_idle_settings(self) -> None:
        for name, reason in idle_settings(self.settings).items():
            if name in self.changed:
                logging.getLogger(__name__).warning("nac: %s has no effect: %s", name, reason)

    @property
    def first_episode(self) -> int:
        """The index of the run's first episode, which seeds the simulator."""
        resumes = self.settings.learn and not self.settings.grow
        return self.checkpoint.progress.episodes if self.checkpoint and resumes else 0

    def trainer(self, spaces: Spaces, repeatable: bool = True) -> Trainer:
        """`spaces` are the world's. It is `repeatable` if a seed and the actions decide all that happens."""
        trainer = self._trainer(spaces, repeatable)
        if self.settings.bags and self.settings.learn:
            from nac_control.training.from_bags.bag_data import start_from_bags

            start_from_bags(trainer, spaces)
        return trainer

    def _trainer(self, spaces: Spaces, repeatable: bool) -> Trainer:
        settings, checkpoint = self.settings, self.checkpoint
        if checkpoint is None:
            return Trainer(settings, make_agent(spaces, settings))
        if settings.grow:
            _refuse(_differences(checkpoint, settings, ["control_rate", "algorithm"]))
        else:
            check_fit(checkpoint, settings, spaces)
        if not settings.learn:
            trainer = Trainer(settings, Frozen(checkpoint.policy, checkpoint.agent, settings, spaces.rate))
            trainer.progress.sources = list(checkpoint.progress.sources)
            return trainer
        trainer = Trainer(settings, make_agent(spaces, settings))
        try:
            if settings.grow:
                grow(trainer, checkpoint)
            else:
                trainer.resume(checkpoint, repeatable)
            trainer.agent.policy()
        except InputError:
            raise
        except (LookupError, ValueError) as error:
            changed = _differences(
                checkpoint, settings, [name for name in settings.values() if spec_of(name).inherited]
            )
            raise InputError(
                f"checkpoint {settings.policy} does not fit these settings: {'; '.join(changed) or error}"
            ) from error
        return trainer


def plan(given: Mapping[str, Any], files: Sequence[Mapping[str, Any]] = ()) -> Plan:
    """Resolve settings. Each wins over the last: defaults, task, preset, checkpoint, config file, `given`.

    `files` are further config files, already read.
    """
    explicit, stated, unsure = _explicit(parse(given), files)
    checkpoint = read_checkpoint(explicit["policy"]) if explicit.get("policy") else None
    inherited = _inherited(checkpoint, explicit) if checkpoint else {}
    if explicit.get("joints", CART_POLE) != CART_POLE or explicit.get("plant.model"):
        inherited.setdefault("task", "balance")
    headline = Settings().updated(inherited | explicit)
    check_description(headline, explicit)
    agent = agent_class(headline.algorithm)
    preset = agent.paper if headline.preset == "paper" else {}
    defaults = parse(agent.defaults) | task_defaults(headline.task, inherited | explicit) | parse(preset)
    unstated = Settings().updated(defaults | inherited)
    settings = unstated.updated(explicit)
    check_description(settings, explicit)
    if not settings.learn and not settings.policy:
        raise InputError("learn is false, so policy must name a checkpoint to run")
    if settings.grow and not (settings.policy and settings.learn):
        raise InputError("grow is true, so policy must name a checkpoint, and learn must be true")
    if not settings.sim and not settings.realtime:
        raise InputError("realtime is false, which needs the simulator, but sim is false")
    seed = secrets.randbelow(2**31) if settings.seed is None else settings.seed
    policy = settings.policy and str(Path(settings.policy).expanduser().absolute())
    if settings.record or settings.bags:
        require_mcap()
    bags = tuple(str(Path(bag).expanduser().absolute()) for bag in settings.bags)
    if missing := [bag for bag in bags if not Path(bag).exists()]:
        raise InputError(f"bags: {missing[0]} does not exist")
    otherwise = replace(unstated, joints=settings.joints).values()
    changed = frozenset(name for name, _ in explicit.items() - otherwise.items())
    model = settings.plant.model and str(Path(settings.plant.model).expanduser().absolute())
    settings = replace(
        settings, seed=seed, policy=policy, bags=bags, plant=replace(settings.plant, model=model)
    )
    return Plan(settings, checkpoint, stated | (unsure & changed), changed)


def _explicit(
    given: dict[str, Any], files: Sequence[Mapping[str, Any]]
) -> tuple[dict[str, Any], frozenset[str], frozenset[str]]:
    """All that the files and the user give, the names that somebody chose, and those that may be defaults."""
    named = next((values["config"] for values in (given, *reversed(files)) if values.get("config")), "")
    if named:
        files = [read_config(named, given.get("namespace", "")), *files]
    explicit: dict[str, Any] = {}
    stated, unsure = frozenset(given), frozenset[str]()
    for values in files:
        # A run folder's config spells out every setting, so a simulation's has the simulator's limits.
        saved = is_saved(values)
        explicit |= {**values, "arm": None} if saved and values["sim"] else values
        if saved and not values["sim"] and "namespace" not in values:  # release 0.1.0 asked for no limits
            unsure |= frozenset(values)
        elif not (saved and values["sim"]):
            stated |= frozenset(values)
    return explicit | given, stated, unsure


def resolve(given: Mapping[str, Any]) -> Settings:
    return plan(given).settings


def check_fit(checkpoint: Checkpoint, settings: Settings, spaces: Spaces) -> None:
    """Refuse a checkpoint made for another task, rate, force range or algorithm, naming the difference."""
    differences = _differences(
        checkpoint, settings, ["task", "joints", "control_rate", "max_force", "algorithm"]
    )
    saved = checkpoint.policy.spaces
    if not differences and saved.observation_names != spaces.observation_names:
        differences.append(f"it observes {saved.observation_names}, the task {spaces.observation_names}")
    if not differences and saved.action_names != spaces.action_names:
        differences.append(f"its actions are {saved.action_names}, the task's {spaces.action_names}")
    if not differences and not np.array_equal([saved.low, saved.high], [spaces.low, spaces.high]):
        differences.append(
            f"it acts from {saved.low} to {saved.high}, the task {spaces.low} to {spaces.high}"
        )
    if differences and not saved.missing_from(spaces) and spaces.missing_from(saved):
        differences.append("to carry it into this larger task, start a run with grow true")
    _refuse(differences)


def _refuse(differences: list[str]) -> None:
    if differences:
        raise InputError(f"the checkpoint was made for another run: {'; '.join(differences)}")


def _differences(checkpoint: Checkpoint, settings: Settings, names: list[str]) -> list[str]:
    saved, values = parse(checkpoint.settings), settings.values()
    return [
        f"its {name} is {saved[name]}, but this run's is {values[name]}"
        for name in names
        if saved.get(name, values[name]) != values[name]
    ]


def _inherited(checkpoint: Checkpoint, explicit: Mapping[str, Any]) -> dict[str, Any]:
    """A checkpoint's settings, except those that say where and how long its run ran."""
    saved = parse(checkpoint.settings)
    if explicit.get("grow"):
        return {name: value for name, value in saved.items() if name in CARRIED_SETTINGS}
    # A model is read through the joints' names, signs and offsets, which another rig does not share.
    simulated = saved.get("plant.model") and explicit.get("sim", True) and "plant.model" not in explicit
    return {
        name: value
        for name, value in saved.items()
        if spec_of(name).inherited or (simulated and joint_of(name))
    }
