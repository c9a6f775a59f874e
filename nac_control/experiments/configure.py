"""From what a user gave to settings and a trainer. All input is checked here, before anything starts."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from nac_control.agents import agent_class, make_agent
from nac_control.agents.frozen import Frozen
from nac_control.control.progress import Checkpoint
from nac_control.control.trainer import Trainer
from nac_control.errors import InputError
from nac_control.settings import SCHEMA, Settings, parse
from nac_control.settings.files import read_config
from nac_control.storage.checkpoint import read_checkpoint
from nac_control.world.spaces import Spaces
from nac_control.world.tasks import task_defaults


@dataclass(frozen=True)
class Plan:
    settings: Settings
    checkpoint: Checkpoint | None
    """The one that `policy` names."""

    @property
    def first_episode(self) -> int:
        """The index of the run's first episode, which seeds the simulator."""
        return self.checkpoint.progress.episodes if self.checkpoint and self.settings.learn else 0

    def trainer(self, spaces: Spaces, repeatable: bool = True) -> Trainer:
        """`spaces` are the world's. It is `repeatable` if a seed and the actions decide all that happens."""
        settings, checkpoint = self.settings, self.checkpoint
        if checkpoint is None:
            return Trainer(settings, make_agent(spaces, settings))
        check_fit(checkpoint, settings, spaces)
        if not settings.learn:
            return Trainer(settings, Frozen(checkpoint.policy, checkpoint.agent, settings))
        trainer = Trainer(settings, make_agent(spaces, settings))
        try:
            trainer.resume(checkpoint, repeatable)
            trainer.agent.policy()
        except (LookupError, ValueError) as error:
            changed = _differences(checkpoint, settings, [name for name in SCHEMA if SCHEMA[name].inherited])
            raise InputError(
                f"checkpoint {settings.policy} does not fit these settings: {'; '.join(changed) or error}"
            ) from error
        return trainer


def plan(given: Mapping[str, Any]) -> Plan:
    """Resolve settings. Each wins over the last: defaults, task, preset, checkpoint, config file, `given`."""
    explicit = parse(given)
    if explicit.get("config"):
        explicit = read_config(explicit["config"]) | explicit
    checkpoint = read_checkpoint(explicit["policy"]) if explicit.get("policy") else None
    chosen = (_inherited(checkpoint) if checkpoint else {}) | explicit
    headline = Settings().updated(chosen)
    agent = agent_class(headline.algorithm)
    preset = agent.paper if headline.preset == "paper" else {}
    settings = Settings().updated(
        parse(agent.defaults) | task_defaults(headline.task) | parse(preset) | chosen
    )
    if not settings.learn and not settings.policy:
        raise InputError("learn is false, so policy must name a checkpoint to run")
    if not settings.sim and not settings.realtime:
        raise InputError("realtime is false, which needs the simulator, but sim is false")
    seed = secrets.randbelow(2**31) if settings.seed is None else settings.seed
    policy = settings.policy and str(Path(settings.policy).expanduser().absolute())
    return Plan(replace(settings, seed=seed, policy=policy), checkpoint)


def resolve(given: Mapping[str, Any]) -> Settings:
    return plan(given).settings


def check_fit(checkpoint: Checkpoint, settings: Settings, spaces: Spaces) -> None:
    """Refuse a checkpoint made for another task, rate, force range or algorithm, naming the difference."""
    differences = _differences(checkpoint, settings, ["task", "control_rate", "max_force", "algorithm"])
    saved = checkpoint.policy.spaces
    if not differences and saved.observation_names != spaces.observation_names:
        differences.append(
            f"it observes {saved.observation_names}, but the task gives {spaces.observation_names}"
        )
    if not differences and not np.array_equal([saved.low, saved.high], [spaces.low, spaces.high]):
        differences.append(
            f"it acts from {saved.low} to {saved.high}, but the task {spaces.low} to {spaces.high}"
        )
    if differences:
        raise InputError(f"the checkpoint was made for another run: {'; '.join(differences)}")


def _differences(checkpoint: Checkpoint, settings: Settings, names: list[str]) -> list[str]:
    saved, values = parse(checkpoint.settings), settings.values()
    return [
        f"its {name} is {saved[name]}, but this run's is {values[name]}"
        for name in names
        if saved.get(name, values[name]) != values[name]
    ]


def _inherited(checkpoint: Checkpoint) -> dict[str, Any]:
    """A checkpoint's settings, except those that say where and how long its run ran."""
    return {name: value for name, value in parse(checkpoint.settings).items() if SCHEMA[name].inherited}
