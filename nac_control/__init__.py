"""A robot learns control from its own experience."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nac_control.agents.roles import Agent
    from nac_control.errors import InputError
    from nac_control.policies.policy import Layer, Policy
    from nac_control.storage.checkpoint import load
    from nac_control.training.evaluation import evaluate
    from nac_control.training.offline import fit
    from nac_control.training.train import train
    from nac_control.world.task import Task

__all__ = ["Agent", "InputError", "Layer", "Policy", "Task", "evaluate", "fit", "load", "train"]

# Imported on first use, so that `nac --help` and the guard start quickly.
_HOMES = {
    "Agent": "agents.roles",
    "InputError": "errors",
    "Layer": "policies.policy",
    "Policy": "policies.policy",
    "Task": "world.task",
    "evaluate": "training.evaluation",
    "fit": "training.offline",
    "load": "storage.checkpoint",
    "train": "training.train",
}

if "gymnasium" in sys.modules:
    import_module(f"{__name__}.envs")


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
