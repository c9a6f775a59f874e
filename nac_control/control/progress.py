"""A run's progress, and the snapshot from which it resumes."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from nac_control.agents.roles import State
from nac_control.models.policy import Policy
from nac_control.world.spaces import Array, End


class Episode(NamedTuple):
    number: int
    """From 1, and counting on through resumed runs."""
    steps: int
    total_reward: float
    end: End
    seconds: float
    """Of interaction: steps over the control rate."""
    stage: int = 1

    @property
    def failed(self) -> bool:
        return self.end == End.FAILED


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


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """All that is needed to act and to resume. It shares nothing with the running trainer."""

    settings: dict[str, Any]
    policy: Policy
    agent: State
    rng: dict[str, Any]
    memory: State
    progress: Progress
    unfinished: Array
    """The episode under way: each action so far with its probability. The last is not yet applied."""
