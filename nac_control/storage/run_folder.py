"""A run's folder: its settings, its tables, its checkpoint, its replays and, if recorded, its bag."""

import csv
import math
import re
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from nac_control.data.memory import Memory, row_width
from nac_control.data.progress import Episode, Progress
from nac_control.errors import InputError, RunError
from nac_control.settings import Settings
from nac_control.settings.files import write_config
from nac_control.storage.checkpoint import CHECKPOINT_NAME, Checkpoint, write_checkpoint
from nac_control.storage.files import naming
from nac_control.storage.replay import Replay, capture, write_replays
from nac_control.world.spaces import End, Spaces

Row = TypeVar("Row")

COLUMNS = ("episode", "steps", "return", "failed", "seconds", "succeeded", "stage")
SPARE_BYTES = 2 * 2**20  # for the tables and the replays


class Timing(NamedTuple):
    """The learner's control steps since the row before. Latencies are from state to request, in seconds."""

    episode: int
    steps: int
    missed: int
    latency_median: float
    latency_p99: float
    latency_max: float


class Event(NamedTuple):
    time: float
    """Seconds since the run began."""
    episode: int
    source: str
    message: str


TIMING_COLUMNS = ("time", *Timing._fields)


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        self.config = self.path / "config.yaml"
        self.episodes = self.path / "episodes.csv"
        self.timing = self.path / "timing.csv"
        self.events = self.path / "events.csv"
        self.checkpoint = self.path / CHECKPOINT_NAME
        self.replay = self.path / "replay.npz"
        self.bag = self.path / "bag"
        self._replays: tuple[Replay, ...] = ()
        self._opened = time.monotonic()

    @classmethod
    def choose(cls, settings: Settings) -> "RunFolder":
        """Where a run would go, checked but not yet made: `out`, or a new name under `runs/`."""
        if settings.out:
            folder = cls(settings.out)
            if any(part.exists() for part in (folder.config, folder.episodes, folder.checkpoint, folder.bag)):
                raise InputError(f"out: {folder.path} holds an earlier run; choose another folder")
            return folder
        words = re.sub(r"\W+", "-", f"{settings.task} {settings.algorithm}")
        name = f"runs/{words}-{time.strftime('%Y%m%d-%H%M%S')}"
        paths = (Path(name if number == 1 else f"{name}-{number}") for number in count(1))
        return cls(next(path for path in paths if not path.exists()))

    @classmethod
    def create(cls, settings: Settings) -> "RunFolder":
        folder = cls.choose(settings)
        try:
            folder.path.mkdir(parents=True, exist_ok=True)
            # Exclusive, so that of two runs started together only one gets the folder.
            with folder.episodes.open("x") as file:
                print(*COLUMNS, sep=",", file=file)
            # Without its own location, the config repeats the run in a new folder. It arms nothing.
            write_config(folder.config, replace(settings, out="", config="", arm=None))
        except OSError as error:
            if isinstance(error, FileExistsError) and not settings.out and folder.episodes.exists():
                return cls.create(settings)
            raise InputError(f"out: cannot make {folder.path}: {error.strerror}") from error
        return folder

    def follow(self, memory: Memory, progress: Progress) -> Callable[[Episode], None]:
        """A listener that adds each episode as it ends, and keeps the first and the latest to be saved."""
        dropped = progress.dropped_transitions

        def note(episode: Episode) -> None:
            nonlocal dropped
            self.add_episode(episode)
            if replay := capture(episode, memory, progress.dropped_transitions - dropped):
                self._replays = (*self._replays[:1], replay)
            dropped = progress.dropped_transitions

        return note

    def add_episode(self, episode: Episode) -> None:
        number, steps, total_reward, end, seconds, stage = episode
        failed, succeeded = int(episode.failed), int(end == End.SUCCEEDED)
        duration = "" if math.isnan(seconds) else round(seconds, 6)
        row = number, steps, total_reward, failed, duration, succeeded, stage
        self._append(self.episodes, COLUMNS, row)

    def add_timing(self, timing: Timing) -> None:
        self._append(self.timing, TIMING_COLUMNS, (self._now(), *(round(value, 6) for value in timing)))

    def add_event(self, episode: int, source: str, message: str) -> None:
        self._append(self.events, Event._fields, Event(self._now(), episode, source, message))

    def save(self, checkpoint: Checkpoint) -> None:
        write_checkpoint(self.checkpoint, checkpoint)
        if self._replays:
            write_replays(self.replay, self._replays)

    def save_last(self, checkpoint: Checkpoint) -> None:
        """No later save will come, so if the folder cannot take the checkpoint, it is put elsewhere."""
        try:
            self.save(checkpoint)
        except OSError as error:
            problem = f"cannot write {error.filename}: {error.strerror}"
            try:
                refuge = Path(tempfile.mkdtemp(prefix="nac-"), CHECKPOINT_NAME)
                write_checkpoint(refuge, checkpoint)
            except OSError:
                raise RunError(f"the checkpoint was not saved: {problem}") from error
            raise RunError(f"{problem}; the checkpoint is in {refuge}") from error

    def read_episodes(self) -> list[Episode]:
        if not self.episodes.is_file():
            raise InputError(f"{self.path} is not a run folder: it has no {self.episodes.name}")
        return _read_table(self.episodes, COLUMNS, _episode)

    def read_timing(self) -> list[list[float]]:
        """Rows of `TIMING_COLUMNS`. Only the nodes write any."""
        return _read_table(self.timing, TIMING_COLUMNS, lambda row: [float(row[n]) for n in TIMING_COLUMNS])

    def read_events(self) -> list[Event]:
        return _read_table(self.events, Event._fields, _event)

    def _now(self) -> float:
        return round(time.monotonic() - self._opened, 3)

    def _append(self, path: Path, columns: Sequence[str], row: Iterable[Any]) -> None:
        with naming(path), path.open("a", encoding="utf-8", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows([row] if file.tell() else [columns, row])


def room_to_save(settings: Settings, spaces: Spaces) -> int:
    """What a recording leaves free, in bytes: for a checkpoint with a full memory, and its successor."""
    layers = [*settings.actor_layers, *settings.critic_layers, *settings.critic_layers]
    networks = 32 * sum(width * width for width in layers)  # with their optimisers' state
    return 2 * (8 * settings.memory * row_width(spaces) + networks) + SPARE_BYTES


def _read_table(path: Path, columns: Sequence[str], convert: Callable[[dict[str, str]], Row]) -> list[Row]:
    if not path.exists():
        return []
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        rows = csv.DictReader(file, restval="")
        try:
            return [convert(row) for row in rows if any(row.values())]
        except (KeyError, ValueError, csv.Error) as error:
            problem = f"no column {error}" if isinstance(error, KeyError) else error
            raise InputError(
                f"{path}, line {rows.line_num}: expected the columns {','.join(columns)} ({problem})"
            ) from error


def _episode(row: dict[str, str]) -> Episode:
    number, steps, total, failed, seconds, succeeded, stage = (row[name] for name in COLUMNS)
    end = End.FAILED if int(failed) else End.SUCCEEDED if int(succeeded) else End.TIME_LIMIT
    return Episode(int(number), int(steps), float(total), end, float(seconds or "nan"), int(stage))


def _event(row: dict[str, str]) -> Event:
    return Event(float(row["time"]), int(row["episode"]), row["source"], row["message"])
