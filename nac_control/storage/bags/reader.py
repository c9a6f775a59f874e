"""Finds a bag's storage files and streams their messages.

The storage files are the truth: `metadata.yaml` only serves to notice what is missing from them.
"""

import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import yaml
import zstandard

from nac_control.errors import InputError
from nac_control.storage.bags import mcap_file, sqlite_file
from nac_control.storage.bags.contents import Contents, Message

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
MAX_METADATA = 4 << 20
_STORAGE_NAME = re.compile(r"[^.].*\.(mcap|db3)(\.zstd?)?", re.IGNORECASE)


def find_bags(path: Path) -> list[Path]:
    """The bag at `path`, or those just inside it: a run's `bag/`, or a folder of recordings."""
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if path.name == "metadata.yaml":
        path = path.parent
    if path.is_file() or _storage_files(path):
        return [path]
    inside = [folder for folder in sorted(path.glob("*/")) if _storage_files(folder)]
    if not inside:
        raise InputError(f"{path} is not a bag: it holds no .mcap or .db3 file")
    return inside


class Bag:
    """One pass over a rosbag2 folder, or over one of its files."""

    def __init__(self, path: Path, wants: Callable[[str, str], bool] = lambda name, kind: False) -> None:
        self.path = path
        self.files = [path] if path.is_file() else _storage_files(path)
        self.contents = Contents(wants)

    def messages(self) -> Iterator[Message]:
        """The wanted topics' messages in stored order. `contents` is complete once they end."""
        for file in self.files:
            try:
                with tempfile.TemporaryDirectory(prefix="nac-bag-") as scratch:
                    yield from self._read(file, Path(scratch))
            except OSError as error:
                raise InputError(f"cannot read {file}: {error.strerror}") from error
        if not self.contents.topics and self.contents.problems:
            raise InputError(f"{self.path} is not a readable bag: {self.contents.problems[0]}")
        if self.path.is_dir():
            self._compare_with_metadata()

    def _read(self, file: Path, scratch: Path) -> Iterator[Message]:
        label, start = file.name, _start_of(file)
        if not start.startswith((mcap_file.MAGIC, sqlite_file.MAGIC)):
            kind = "neither MCAP nor sqlite3" if start else "empty"
            if start.startswith(b"#ROSBAG"):
                kind = "a ROS 1 bag; convert it with rosbags-convert"
            self.contents.problems.append(f"{label} is {kind}")
            return
        if _is_compressed(file):
            file = self._decompress(file, scratch / "decompressed")
        if start.startswith(mcap_file.MAGIC):
            yield from mcap_file.read_mcap(file, label, self.contents)
        else:
            yield from sqlite_file.read_sqlite(file, label, self.contents, scratch)

    def _decompress(self, file: Path, target: Path) -> Path:
        with zstandard.open(file, "rb") as source, target.open("wb") as sink:
            try:
                shutil.copyfileobj(source, sink)
            except zstandard.ZstdError as error:
                self.contents.problems.append(f"{file.name} is damaged ({error})")
        return target

    def _compare_with_metadata(self) -> None:
        file, problems = self.path / "metadata.yaml", self.contents.problems
        if not file.exists():
            return
        try:
            with file.open("rb") as stream:
                metadata = yaml.safe_load(stream.read(MAX_METADATA))["rosbag2_bagfile_information"]
            listed = {_uncompressed_name(Path(name)) for name in metadata["relative_file_paths"]}
            promised = int(metadata["message_count"])
        except (OSError, yaml.YAMLError, KeyError, TypeError, ValueError, RecursionError):
            problems.append("metadata.yaml is unreadable, so missing files would go unnoticed")
            return
        read = sum(self.contents.counts.values())
        if read < promised:
            missing = sorted(listed - {_uncompressed_name(file) for file in self.files})
            lacking = f"; missing: {', '.join(missing)}" if missing else ""
            problems.append(f"metadata.yaml counts {promised:,} messages, the files hold {read:,}{lacking}")


def _storage_files(folder: Path) -> list[Path]:
    """In the order of recording. Playing a compressed bag leaves a second copy of each file: take one."""
    files = [file for file in folder.glob("*") if _STORAGE_NAME.fullmatch(file.name) and file.is_file()]
    unique = {_uncompressed_name(file): file for file in sorted(files, reverse=True)}
    return [unique[name] for name in sorted(unique, key=_by_number)]


def _by_number(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


def _uncompressed_name(file: Path) -> str:
    return re.sub(r"\.zstd?$", "", file.name)


def _is_compressed(file: Path) -> bool:
    with file.open("rb") as stream:
        return stream.read(len(ZSTD_MAGIC)) == ZSTD_MAGIC


def _start_of(file: Path) -> bytes:
    """The first bytes, decompressed."""
    try:
        with zstandard.open(file, "rb") if _is_compressed(file) else file.open("rb") as stream:
            return bytes(stream.read(len(sqlite_file.MAGIC)))
    except zstandard.ZstdError:
        return ZSTD_MAGIC
