"""`replay.npz`: a run's first and latest episodes, which its report plays back."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from nac_control.data.memory import Memory
from nac_control.data.progress import Episode
from nac_control.storage.checkpoint import read_arrays, write_arrays
from nac_control.world.spaces import Array

MAX_STEPS = 3000
"""Of a longer episode, only the end is kept."""


class Replay(NamedTuple):
    episode: int
    skipped: int
    """Steps of the episode before the first one here."""
    observations: Array
    """One row more than the steps."""
    actions: Array


def capture(episode: Episode, memory: Memory, dropped: int) -> Replay | None:
    """Copy the episode that just ended, of whose transitions `dropped` never reached the memory."""
    kept = episode.steps - dropped
    batch = memory.batch(last=min(kept, MAX_STEPS))
    if not len(batch):
        return None
    observations = np.vstack([batch.observations, batch.next_observations[-1]])
    return Replay(episode.number, kept - len(batch), observations, batch.actions)


def write_replays(path: Path, replays: tuple[Replay, ...]) -> None:
    parts = enumerate(replay._asdict() for replay in replays)
    write_arrays(path, {f"{index}/{name}": value for index, part in parts for name, value in part.items()})


def read_replays(path: Path) -> list[Replay]:
    return read_arrays(path, "replay", _replays)


def _replays(arrays: dict[str, Array]) -> list[Replay]:
    count = len(arrays) // len(Replay._fields)
    parts = [[arrays[f"{index}/{name}"] for name in Replay._fields] for index in range(count)]
    return [Replay(int(episode), int(skipped), *steps) for episode, skipped, *steps in parts]
