"""Finds the topic that a setting means, and decodes it in blocks."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import zstandard

from nac_control.errors import InputError
from nac_control.robot.description import resolved
from nac_control.robot.fields import JOINT_STATE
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


def choose(bag: Bag, setting: str, value: str, settings: Settings, usual: str) -> Topic:
    """The one topic of a scanned bag that a `setting` means. Of several, one of the `usual` type is taken."""
    topics = [topic for topic in bag.contents.topics.values() if topic.count]
    named = [topic for topic in topics if may_mean(value, topic.name)]
    named = [topic for topic in named if topic.name == resolved(value, settings)] or named
    named = [topic for topic in named if topic.type == usual] or named
    names = sorted({topic.name for topic in named})
    if len(names) == 1:
        return max(named, key=lambda topic: topic.count)
    if names:
        raise InputError(f"{setting} {value} could be {' or '.join(names)}; give its full name")
    listing = ", ".join(sorted(f"{topic.name} ({topic.type})" for topic in topics)) or "no messages"
    damage = "".join(f"; {problem}" for problem in bag.contents.problems)
    raise InputError(f"there are no messages on {setting} {value}; it has {listing}{damage}")


class Block(NamedTuple):
    """Consecutive messages of one topic."""

    topic: Topic
    times_ns: Array
    groups: list[cdr.Alike]
    """Of a type that `cdr` decodes. A malformed message is in none."""
    payloads: list[bytes]
    """Of any other type."""

    @property
    def joints(self) -> set[str]:
        """The names in its JointStates."""
        groups = self.groups if self.topic.type == JOINT_STATE else []
        return {name for group in groups for name, _ in group.labels}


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
    if topic.type in cdr.DEFINITIONS:
        return Block(topic, times_ns, list(cdr.decode(topic.type, payloads)), [])
    return Block(topic, times_ns, [], payloads)


def _expand(payload: bytes, decompressor: zstandard.ZstdDecompressor) -> bytes:
    """A message compressed by itself. Any other is left as it is, to be decoded or found malformed."""
    try:
        return decompressor.stream_reader(payload).read(MAX_MESSAGE)
    except zstandard.ZstdError:
        return payload
