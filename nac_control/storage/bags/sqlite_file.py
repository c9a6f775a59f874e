"""Reads a rosbag2 sqlite3 file without touching it, as far as it is whole."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from nac_control.storage.bags.contents import Contents, Message

MAGIC = b"SQLite format 3\x00"


def read_sqlite(path: Path, label: str, contents: Contents, scratch: Path) -> Iterator[Message]:
    logs = [log for end in ("-wal", "-journal") if _has_data(log := path.with_name(path.name + end))]
    if logs:
        # Committed messages may still be in the log, and replaying it writes: do that on a copy.
        for original in (path, *logs):
            shutil.copyfile(original, scratch / original.name)
        address = (scratch / path.name).as_uri()
        contents.problems.append(f"{label} was never closed (a kill or a power loss?); its end may be lost")
    else:
        address = path.resolve().as_uri() + "?immutable=1"
    before = sum(contents.counts.values())
    try:
        with closing(sqlite3.connect(address, uri=True)) as database:
            database.execute("PRAGMA writable_schema = ON")  # or a cut-off file is refused as a whole
            yield from _messages(database, contents)
            (page_size,) = database.execute("PRAGMA page_size").fetchone()
            if path.stat().st_size % page_size:
                raise sqlite3.DatabaseError("its last page is incomplete")
    except sqlite3.DatabaseError as error:
        where = f"after {sum(contents.counts.values()) - before:,} messages"
        contents.problems.append(f"{label} is cut off or damaged {where} ({error}); those were read")


def _has_data(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def _messages(database: sqlite3.Connection, contents: Contents) -> Iterator[Message]:
    defined: dict[str, str] = {}
    with suppress(sqlite3.DatabaseError):  # Humble has no such table
        defined |= database.execute("SELECT topic_type, encoded_message_definition FROM message_definitions")
    topics = {
        int(key): contents.topic(str(name), str(kind), str(defined.get(kind) or ""))
        for key, name, kind in database.execute("SELECT id, name, type FROM topics")
    }
    wanted = ",".join(str(key) for key, topic in topics.items() if topic.wanted)
    query = f"SELECT topic_id, timestamp, CASE WHEN topic_id IN ({wanted}) THEN data END FROM messages"
    first_ns, last_ns = contents.first_ns, contents.last_ns
    try:
        for key, time_ns, data in database.execute(query):
            topic = topics.get(key)
            if topic is None or type(time_ns) is not int or (topic.wanted and type(data) is not bytes):
                raise sqlite3.DatabaseError("a row is no message")
            topic.count += 1
            if time_ns < first_ns:
                first_ns = time_ns
            if time_ns > last_ns:
                last_ns = time_ns
            if topic.wanted:
                yield topic, time_ns, data
    finally:
        contents.cover(first_ns, last_ns)
