"""Writes a rosbag2 folder that survives a kill, a power loss and a full disk."""

import contextlib
import os
import shutil
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import yaml
from mcap.writer import CompressionType, Writer

from nac_control.storage.bags.cdr import DEFINITIONS
from nac_control.storage.files import replacing

FLUSH_PERIOD = 0.25  # s
ROOM_CHECK_BYTES = 2**16  # written between two looks at the free space
MESSAGE_OVERHEAD = 31  # bytes
NO_QOS = {"offered_qos_profiles": ""}
METADATA_VERSION = 5  # Humble's own, which every later distribution reads too


class BagWriter:
    """One unchunked MCAP file: each flushed message is readable, whatever happens next.

    `topics` maps names to types that `cdr` defines. No method raises for a failure of the disk:
    the recording stops there, and `on_failure` hears why, once. It also stops while `reserve` bytes are free.
    """

    def __init__(
        self, folder: Path, topics: Mapping[str, str], on_failure: Callable[[str], None], reserve: int = 0
    ) -> None:
        self._path = folder / f"{folder.name}_0.mcap"
        self._schemas: dict[str, int] = {}
        self._channels: dict[tuple[str, str], int] = {}  # by topic and type
        self._present: dict[str, int] = {}  # the channel that each topic now has
        self._on_failure, self._reserve, self._unchecked = on_failure, reserve, ROOM_CHECK_BYTES
        self._counts: Counter[int] = Counter()
        self._first_ns, self._last_ns = 2**63 - 1, 0
        self._flushed_at = time.monotonic()
        self._open_files = contextlib.ExitStack()
        self.recording = True
        with self._stopping_on_failure():
            folder.mkdir(parents=True, exist_ok=True)
            self._file = self._open_files.enter_context(self._path.open("xb"))
            self._mcap = Writer(self._file, use_chunking=False, compression=CompressionType.NONE)
            self._mcap.start(profile="ros2")
        for topic, kind in topics.items():
            self.add_topic(topic, kind, DEFINITIONS[kind])
        self.flush()

    def add_topic(self, topic: str, kind: str, definition: str) -> None:
        """From now on, the topic's messages are of this type."""
        if not self.recording:
            return
        with self._stopping_on_failure():
            if kind not in self._schemas:
                self._schemas[kind] = self._mcap.register_schema(kind, "ros2msg", definition.encode())
            if (topic, kind) not in self._channels:
                self._channels[topic, kind] = self._mcap.register_channel(
                    topic, "cdr", self._schemas[kind], NO_QOS
                )
            self._present[topic] = self._channels[topic, kind]

    def write(self, topic: str, time_ns: int, data: bytes) -> None:
        """Add one serialised message that arrived at `time_ns`."""
        if not self.recording:
            return
        with self._stopping_on_failure():
            self._mcap.add_message(self._present[topic], time_ns, data, time_ns)
            self._counts[self._present[topic]] += 1
            self._first_ns, self._last_ns = min(self._first_ns, time_ns), max(self._last_ns, time_ns)
            self._keep_room(len(data))
        if time.monotonic() - self._flushed_at > FLUSH_PERIOD:
            self.flush()

    def flush(self) -> None:
        """Put all messages on the disk. `write` does so every FLUSH_PERIOD; call it when they may stop."""
        if not self.recording:
            return
        with self._stopping_on_failure():
            self._file.flush()
            os.fdatasync(self._file.fileno())
        self._flushed_at = time.monotonic()

    def close(self) -> None:
        if not self.recording:
            return
        with self._stopping_on_failure():
            self._mcap.finish()
            self._open_files.close()
            # Renamed into place, since half a metadata file would make other tools refuse the bag.
            with replacing(self._path.with_name("metadata.yaml")) as file:
                metadata = {"rosbag2_bagfile_information": self._metadata()}
                yaml.safe_dump(metadata, file, sort_keys=False, encoding="utf-8")
        self.recording = False

    def _keep_room(self, written: int) -> None:
        self._unchecked += written + MESSAGE_OVERHEAD
        if self._unchecked < ROOM_CHECK_BYTES:
            return
        self._unchecked = 0
        if shutil.disk_usage(self._path).free < self._reserve:
            self.close()
            self._on_failure(
                f"recording stopped: the disk of {self._path} is nearly full, "
                f"and its last {self._reserve / 2**20:.0f} MiB are kept for the checkpoint"
            )

    @contextlib.contextmanager
    def _stopping_on_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.recording = False
            with contextlib.suppress(OSError):  # closing tries the failed write again
                self._open_files.close()
            self._on_failure(f"recording stopped: cannot write {self._path}: {error.strerror}")

    def _metadata(self) -> dict[str, object]:
        start_ns = min(self._first_ns, self._last_ns)

        def extent() -> dict[str, object]:
            return {
                "starting_time": {"nanoseconds_since_epoch": start_ns},
                "duration": {"nanoseconds": self._last_ns - start_ns},
                "message_count": self._counts.total(),
            }

        form = {"serialization_format": "cdr", **NO_QOS}
        topics = [
            {"topic_metadata": {"name": topic, "type": kind, **form}, "message_count": self._counts[channel]}
            for (topic, kind), channel in self._channels.items()
        ]
        return {
            "version": METADATA_VERSION,
            "storage_identifier": "mcap",
            **extent(),
            "topics_with_message_count": topics,
            "compression_format": "",
            "compression_mode": "",
            "relative_file_paths": [self._path.name],
            "files": [{"path": self._path.name, **extent()}],
        }
