"""What to learn, from what, for how long, and where to keep it."""

from dataclasses import dataclass
from typing import Any

from nac_control.errors import unknown
from nac_control.plugins import class_name
from nac_control.settings.spec import setting

ALGORITHMS = {
    **dict.fromkeys(("ntd", "td-nac", "knac", "aknac"), "natural"),
    **dict.fromkeys(("cacla", "nfq", "nfac", "fac"), "fitted"),
}
"""Each with its family."""


def _algorithm(value: Any) -> str:
    name = class_name(value) if isinstance(value, type) else str(value).strip()
    if name not in ALGORITHMS and ":" not in name:
        raise unknown("algorithm", name, [*ALGORITHMS, "module:Class"])
    return name


@dataclass(frozen=True)
class RunSettings:
    """The run"""

    algorithm: str = setting("knac", f"{', '.join(ALGORITHMS)} or your own module:Class.", convert=_algorithm)
    task: str = setting(
        "pendulum", "balance, pendulum, cartpole, swingup, acrobot, gym:ID or your own module:Class."
    )
    preset: str = setting(
        "default", "`paper` gives the published algorithm and constants.", choices=("default", "paper")
    )
    config: str = setting(
        "", "A ROS parameters YAML file of settings, or a shipped robot's name.", inherited=False
    )
    seed: int | None = setting(None, "Seeds all randomness. Drawn afresh if unset.", low=0, below=2**32)
    episodes: int | None = setting(None, "Stop after this many episodes of this run.", low=1, inherited=False)
    steps: int | None = setting(None, "Stop after this many steps of this run.", low=1, inherited=False)
    stop_when_balanced: int | None = setting(
        None, "Stop after this many episodes in a row without a fall.", low=1, inherited=False
    )
    out: str = setting("", "The run folder. A new one under runs/ if unset.", inherited=False)
    policy: str = setting("", "Start from this checkpoint, or this run folder's.", inherited=False)
    learn: bool = setting(True, "`false` runs `policy` frozen, without exploration.", inherited=False)
    record: bool = setting(False, "Record a rosbag in the run folder.", inherited=False)


@dataclass(frozen=True)
class OfflineSettings:
    """Bags"""

    bags: tuple[str, ...] = setting((), "Rosbags to fit on and keep as stored experience.", inherited=False)
    rebuild: bool = setting(
        False,
        "Rebuild transitions, even if a bag has the learner's.",
        inherited=False,
    )


@dataclass(frozen=True)
class LearningSettings:
    """Learning, for every algorithm"""

    discount: float = setting(0.99, "The discount factor γ.", low=0, below=1)
    episode_steps: int | None = setting(
        None, "An episode's time limit. Each task has its own.", unit="steps", low=1, high=1_000_000
    )
    memory: int = setting(50_000, "Transitions kept for fitted updates.", low=100, high=1_000_000)
    action_history: int = setting(
        0, "Earlier actions that critics see, to cover the lag of the force.", unit="steps", low=0, high=16
    )
    force_levels: int | None = setting(
        None, "Evenly spaced forces on offer as discrete actions. `nfq` needs them.", low=2, high=33
    )
    discrete: bool = setting(False, "Natural actor-critics choose among `force_levels`, by a Gibbs policy.")
