"""The algorithms, one a file."""

from dataclasses import replace
from importlib import import_module

from nac_control.agents.roles import Agent
from nac_control.agents.staged import Staged
from nac_control.errors import InputError
from nac_control.settings import Settings
from nac_control.settings.run import ALGORITHMS
from nac_control.world.spaces import Spaces


def agent_class(algorithm: str) -> type[Agent]:
    """`td-nac` is the class `TDNAC` in `td_nac.py`, and so on."""
    module = import_module(f"{__name__}.{algorithm.replace('-', '_')}")
    found: type[Agent] = getattr(module, algorithm.replace("-", "").upper())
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


def make_agent(offered: Spaces, settings: Settings) -> Agent:
    algorithm, spaces = agent_class(settings.algorithm), agent_spaces(offered, settings)
    return Staged(algorithm, spaces, settings) if settings.stages else algorithm(spaces, settings)
