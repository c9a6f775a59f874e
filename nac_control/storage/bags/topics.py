"""Finds the topic that a setting means, and decodes it in blocks."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import zstandard

from nac_control.errors import InputError
from nac_control.robot.description import resolved
from nac_control.settings import Settings
from nac_control.storage.bags import cdr
from nac_control.storage.bags.contents import Topic
from nac_control.storage.bags.reader import ZSTD_MAGIC, Bag
from nac_control.world.spaces import Array

BLOCK = 16_384  # messages decoded at once
MAX_MESSAGE = 1 << 16  # bytes, once decompressed


def may_mean(setting: str, name: str) -> bool:
    """A relative name fits in any namespace."""
    absolute = "/" + name.removeprefix("/")
    return absolute == setting if setting.startswith("/") else absolute.endswith(f"/{setting}")


def choose(bag: Bag, setting: str, settings: Settings, kind: str) -> str:
    """The name of the one topic of a scanned bag that the `setting` means."""
    value = getattr(settings, setting)
    topics = [topic for topic in bag.contents.topics.values() if topic.count]
    named = [topic for topic in topics if may_mean(value, topic.name)]
    names = sorted({topic.name for topic in named if topic.type == kind})
    if len(names) == 1 or resolved(value, settings) in names:
        return names[0] if len(names) == 1 else resolved(value, settings)
    if names:
        raise InputError(f"{bag.path}: {setting} {value} could be {' or '.join(names)}; give its full name")
    if named:
        raise InputError(f"{bag.path}: {setting} {named[0].name} is a {named[0].type}, not a {kind}")
    listing = ", ".join(sorted(f"{topic.name} ({topic.type})" for topic in topics)) or "no messages"
    damage = "".join(f"; {problem}" for problem in bag.contents.problems)
    raise InputError(f"{bag.path} has no messages on {setting} {value}; it has {listing}{damage}")


class Block(NamedTuple):
    """Consecutive messages of one topic. A malformed one is in no group."""

    topic: str
    times_ns: Array
    groups: list[cdr.Alike]


def blocks(bag: Bag) -> Iterator[Block]:
    """The bag's wanted topics, decoded."""
    messages = bag.messages()
    while some := list(islice(messages, BLOCK)):
        for topic in dict.fromkeys([message[0] for message in some]):
            yield _block(topic, [message for message in some if message[0] is topic])


def _block(topic: Topic, messages: list[tuple[Topic, int, bytes]]) -> Block:
    payloads = [message[2] for message in messages]
    if payloads[0].startswith(ZSTD_MAGIC) or payloads[-1].startswith(ZSTD_MAGIC):
        decompressor = zstandard.ZstdDecompressor()
        payloads = [_expand(payload, decompressor) for payload in payloads]
    times_ns = np.array([message[1] % 2**63 for message in messages], np.int64)
    return Block(topic.name, times_ns, list(cdr.decode(topic.type, payloads)))


def _expand(payload: bytes, decompressor: zstandard.ZstdDecompressor) -> bytes:
    """A message compressed by itself. Any other is left as it is, to be decoded or found malformed."""
    try:
        return decompressor.stream_reader(payload).read(MAX_MESSAGE)
    except zstandard.ZstdError:
        return payload
