"""Which settings have no effect on a run, and why."""

from dataclasses import fields
from typing import Any

from nac_control.agents import agent_class
from nac_control.agents.fitted.agent import NeuralAgent
from nac_control.settings import SCHEMA, Settings
from nac_control.settings.natural import NaturalSettings
from nac_control.settings.neural import NeuralSettings
from nac_control.settings.run import ALGORITHMS
from nac_control.world.tasks import is_gym

_PLANT = [*(name for name in SCHEMA if name.startswith("plant.")), "start_spread"]
_RIG = ["control_rate", "max_force", "max_force_rate", "start_angle", "cart.limit", "pole.limit"]
_READERS = {
    "critic_step": ("ntd", "td-nac"),
    "forgetting": ("knac", "aknac"),
    "noise_correlation": ("cacla", "nfac", "fac"),
    "actor_rate": ("cacla", "nfac", "fac"),
    "return_lambda": ("nfq", "nfac", "fac"),
    "fit_rounds": ("nfq", "nfac", "fac"),
    "imagined_share": ("nfq", "nfac", "fac"),
    "flat_reward_aids": ("nfq", "nfac", "fac"),
    "first_discount": ("fac",),
    "importance_weights": ("fac",),
    "reuse_data": ("nfac",),
    "variance_steps": ("cacla",),
}
"""The settings that only some of their family read."""


def idle_settings(settings: Settings) -> dict[str, str]:
    algorithm = settings.algorithm
    neural = issubclass(agent_class(algorithm), NeuralAgent)
    unread = _names(NaturalSettings) if neural else _names(NeuralSettings)
    unread += [name for name, readers in _READERS.items() if algorithm not in readers]
    unread += ["discrete"] * neural
    idle = dict.fromkeys(unread if algorithm in ALGORITHMS else [], f"{algorithm} does not read it")
    if not settings.learn:
        idle |= dict.fromkeys(_names(NaturalSettings) + _names(NeuralSettings), "learn is false")
    if is_gym(settings.task):
        idle |= dict.fromkeys(_PLANT + _RIG, "a Gymnasium environment has its own")
    elif not settings.sim:
        idle |= dict.fromkeys(_PLANT, "only the simulator reads it")
    if settings.realtime:
        idle["slow_start"] = "it serves lockstep only"
    return idle


def _names(group: Any) -> list[str]:
    return [member.name for member in fields(group)]
