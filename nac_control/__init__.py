"""A robot learns control from its own experience."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nac_control.errors import InputError
    from nac_control.experiments.evaluation import evaluate
    from nac_control.experiments.offline import fit
    from nac_control.experiments.training import train
    from nac_control.models.policy import Policy
    from nac_control.storage.checkpoint import load
    from nac_control.world.task import Task

__all__ = ["InputError", "Policy", "Task", "evaluate", "fit", "load", "train"]

# Imported on first use, so that `nac --help` and the guard start quickly.
_HOMES = {
    "InputError": "errors",
    "Policy": "models.policy",
    "Task": "world.task",
    "evaluate": "experiments.evaluation",
    "fit": "experiments.offline",
    "load": "storage.checkpoint",
    "train": "experiments.training",
}

if "gymnasium" in sys.modules:
    import_module(f"{__name__}.envs")


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
