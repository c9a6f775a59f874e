"""A run's folder: `config.yaml`, `episodes.csv`, `policy.npz` and, if recorded, `bag/`."""

import csv
import re
import time
from dataclasses import replace
from itertools import count
from pathlib import Path

from nac_control.control.progress import Checkpoint, Episode
from nac_control.errors import InputError
from nac_control.settings import Settings
from nac_control.settings.files import write_config
from nac_control.storage.checkpoint import CHECKPOINT_NAME, write_checkpoint
from nac_control.world.spaces import End

COLUMNS = ("episode", "steps", "return", "failed", "seconds", "succeeded", "stage")


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        self.config = self.path / "config.yaml"
        self.episodes = self.path / "episodes.csv"
        self.checkpoint = self.path / CHECKPOINT_NAME
        self.bag = self.path / "bag"

    @classmethod
    def choose(cls, settings: Settings) -> "RunFolder":
        """Where a run would go, checked but not yet made: `out`, or a new name under `runs/`."""
        if settings.out:
            folder = cls(settings.out)
            if any(part.exists() for part in (folder.config, folder.episodes, folder.checkpoint, folder.bag)):
                raise InputError(f"out: {folder.path} holds an earlier run; choose another folder")
            return folder
        task = re.sub(r"\W+", "-", settings.task)
        name = f"runs/{task}-{settings.algorithm}-{time.strftime('%Y%m%d-%H%M%S')}"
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
            # Without its own location, the config repeats the run in a new folder.
            write_config(folder.config, replace(settings, out="", config=""))
        except OSError as error:
            if isinstance(error, FileExistsError) and not settings.out and folder.episodes.exists():
                return cls.create(settings)
            raise InputError(f"out: cannot make {folder.path}: {error.strerror}") from error
        return folder

    def add_episode(self, episode: Episode) -> None:
        number, steps, total_reward, end, seconds, stage = episode
        row = (
            number,
            steps,
            total_reward,
            int(episode.failed),
            round(seconds, 6),
            int(end == End.SUCCEEDED),
            stage,
        )
        with self.episodes.open("a") as file:
            print(*row, sep=",", file=file)

    def save(self, checkpoint: Checkpoint) -> None:
        write_checkpoint(self.checkpoint, checkpoint)

    def read_episodes(self) -> list[Episode]:
        try:
            with self.episodes.open(encoding="utf-8-sig", newline="") as file:
                return [_episode(row) for row in csv.DictReader(file)]
        except OSError as error:
            raise InputError(
                f"{self.path} is not a run folder: {self.episodes.name}: {error.strerror}"
            ) from error
        except (KeyError, TypeError, ValueError, csv.Error) as error:
            raise InputError(
                f"{self.episodes}: expected numbers in the columns {','.join(COLUMNS)} ({error})"
            ) from error


def _episode(row: dict[str, str]) -> Episode:
    end = End.FAILED if int(row["failed"]) else End.SUCCEEDED if int(row["succeeded"]) else End.TIME_LIMIT
    return Episode(
        int(row["episode"]),
        int(row["steps"]),
        float(row["return"]),
        end,
        float(row["seconds"]),
        int(row["stage"]),
    )
