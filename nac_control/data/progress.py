"""A run's episodes, and how far it has come."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from nac_control.world.spaces import End

HARDWARE, BAG = "hardware", "a bag"
ENDINGS: dict[Any, str] = {End.TIME_LIMIT: "full length", End.FAILED: "fell", End.SUCCEEDED: "succeeded"}


class Episode(NamedTuple):
    number: int
    """From 1, and counting on through resumed runs."""
    steps: int
    total_reward: float
    end: End
    seconds: float
    """Of interaction. NaN if the world has no known rate."""
    stage: int = 1

    @property
    def failed(self) -> bool:
        return self.end == End.FAILED


def first_balanced(episodes: Iterable[Episode], balancing: bool | None) -> int | None:
    """The number of the first episode that kept its balance to the time limit.

    If `balancing` is unknown, as with Gymnasium, the run must show it: an earlier end paid less than lasting.
    """
    worst_fall = math.inf
    for episode in episodes if balancing is not False else ():
        if episode.failed:
            worst_fall = min(worst_fall, episode.total_reward)
        elif episode.end == End.TIME_LIMIT and (balancing or episode.total_reward > worst_fall):
            return episode.number
    return None


def summary(episodes: Sequence[Episode], balanced: int | None) -> dict[str, Any]:
    return {
        "episodes": len(episodes),
        "steps": sum(episode.steps for episode in episodes),
        "falls": sum(episode.failed for episode in episodes),
        "first_balanced": balanced,
        "last_return": episodes[-1].total_reward if episodes else None,
    }


@dataclass
class Progress:
    episodes: int = 0
    """Finished ones, so also the index of the episode that is running or next."""
    steps: int = 0
    episode_steps: int = 0
    episode_reward: float = 0.0
    dropped_transitions: int = 0
    stage: int = 0
    stage_returns: list[float] = field(default_factory=list)
    calm_steps: int = 0
    """Since the last fall, or the opening of the stage."""
    sources: list[str] = field(default_factory=list)
    """Where experience came from, other than a world in this process or our simulator."""

    def learned_from(self, source: str) -> None:
        self.sources = sorted({*self.sources, source})
