"""The algorithms, one a file."""

from dataclasses import replace
from importlib import import_module

from nac_control.agents.roles import Agent
from nac_control.agents.staged import Staged
from nac_control.errors import InputError
from nac_control.plugins import load_class
from nac_control.settings import Settings
from nac_control.settings.run import ALGORITHMS
from nac_control.world.objective import Objective, make_objective
from nac_control.world.spaces import Spaces


def agent_class(algorithm: str) -> type[Agent]:
    """`td-nac` is the class `TDNAC` in `natural/td_nac.py`, and so on; or else a user's `module:Class`."""
    if algorithm in ALGORITHMS:
        module = import_module(f"{__name__}.{ALGORITHMS[algorithm]}.{algorithm.replace('-', '_')}")
        found: type = getattr(module, algorithm.replace("-", "").upper())
    else:
        found = load_class("algorithm", algorithm)
    if not issubclass(found, Agent):
        raise InputError(f"algorithm {algorithm} must be a subclass of nac_control.Agent")
    if missing := sorted(found.__abstractmethods__):
        raise InputError(f"algorithm {algorithm} lacks {', '.join(missing)}")
    return found


def agent_spaces(offered: Spaces, settings: Settings) -> Spaces:
    """The spaces as the algorithm will use them: with choices only if it is to choose among them."""
    kinds = {"continuous"} if offered.form != "index" else set()
    if offered.choices is not None:
        kinds.add("discrete")
    usable = kinds.intersection(agent_class(settings.algorithm).acts)
    if not usable:
        working = ", ".join(name for name in ALGORITHMS if kinds.intersection(agent_class(name).acts))
        levels = ", or set force_levels" if offered.form != "index" and offered.action_size == 1 else ""
        raise InputError(
            f"{settings.algorithm} cannot learn {settings.task}, which has only {kinds.pop()} actions; "
            f"choose from {working}{levels}"
        )
    discrete = usable == {"discrete"} or ("discrete" in usable and settings.discrete)
    return offered if discrete else replace(offered, choices=None)


def make_agent(offered: Spaces, settings: Settings, objective: Objective | None = None) -> Agent:
    """By default the objective is that of the settings' task."""
    algorithm, spaces = agent_class(settings.algorithm), agent_spaces(offered, settings)
    if (settings.stages or settings.grow) and algorithm.inherit is Agent.inherit:
        raise InputError(f"{settings.algorithm} has no `inherit`, so it can neither grow nor learn in stages")
    given = spaces, settings, objective or make_objective(settings)
    return Staged(algorithm, *given) if settings.stages else algorithm(*given)
