"""Reads an MCAP file front to back, trusting no index, so that a cut-off file gives all that it holds.

The records are framed here because the `mcap` package builds an object for every message, wanted or not,
and gives up a whole chunk that lacks its last byte.
"""

import io
import struct
import zlib
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import BinaryIO

import lz4.frame
import zstandard
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.records import Channel, Schema

from nac_control.storage.bags.contents import Contents, Message, Topic

MAGIC = b"\x89MCAP0\r\n"
MAX_RECORD = 1 << 30
_BLOCK = 1 << 20
_RECORD = struct.Struct("<BQ")  # opcode, length
_MESSAGE = struct.Struct("<BQHxxxxQxxxxxxxx")  # opcode, length, channel, log time
_CHUNK = struct.Struct("<16xQII")  # uncompressed size, its CRC, length of the compression's name
_BROKEN = (ValueError, RuntimeError, struct.error, zstandard.ZstdError, McapError)


def read_mcap(path: Path, label: str, contents: Contents) -> Iterator[Message]:
    reader = _Reader(contents)
    with path.open("rb") as stream:
        stream.seek(len(MAGIC))
        yield from reader.messages(stream, path.stat().st_size - len(MAGIC))
    if not reader.finished:
        contents.problems.append(
            f"{label} is cut off or damaged after {reader.count:,} messages (a kill or a power loss?); "
            "those were read"
        )
    elif reader.count < reader.promised:
        contents.problems.append(f"{label} counts {reader.promised:,} messages, and holds {reader.count:,}")
    if reader.bad_chunks:
        contents.problems.append(f"{label}: skipped {reader.bad_chunks} damaged chunk(s) of messages")
    if reader.orphans:
        contents.problems.append(f"{label}: skipped {reader.orphans:,} message(s) of no known topic")


class _Reader:
    def __init__(self, contents: Contents) -> None:
        self.contents = contents
        self.types: dict[int, tuple[str, str]] = {}  # name and definition
        self.channels: dict[int, Topic] = {}
        self.finished = False
        self.bad_chunks = self.orphans = self.promised = 0
        self._counted_before = sum(contents.counts.values())

    @property
    def count(self) -> int:
        return sum(self.contents.counts.values()) - self._counted_before

    def messages(self, stream: BinaryIO, size: int) -> Generator[Message, None, bool]:
        """Walk the `size` bytes of records in a file or in a chunk. Returns whether all were whole."""
        data, at = b"", 0
        while True:
            at = yield from self._run_of_messages(data, at)
            whole = _RECORD.size
            if len(data) - at >= whole:
                opcode, length = _RECORD.unpack_from(data, at)
                whole += length
                if not opcode or length > MAX_RECORD:
                    return False
            missing = at + whole - len(data)
            if missing > 0 and size:
                block = stream.read(min(max(missing, _BLOCK), size))
                data, at, size = data[at:] + block, 0, size - len(block) if block else 0
                continue
            if len(data) - at < _RECORD.size or (missing > 0 and opcode != Opcode.CHUNK):
                return at == len(data)
            body = data[at + _RECORD.size : at + whole]
            if opcode == Opcode.CHUNK:
                yield from self._chunk(body, cut_off=missing > 0)
            elif not self._note(opcode, body) or self.finished:
                return False
            at = min(at + whole, len(data))

    def _run_of_messages(self, data: bytes, at: int) -> Generator[Message, None, int]:
        """The hot loop: consecutive whole message records. Returns where they end."""
        unpack, head, framing, channels = _MESSAGE.unpack_from, _MESSAGE.size, _RECORD.size, self.channels
        size, message, times = len(data), int(Opcode.MESSAGE), []
        while at + head <= size:
            opcode, length, channel, time_ns = unpack(data, at)
            end = at + framing + length
            if opcode != message or not at + head <= end <= size:
                break
            topic = channels.get(channel)
            if topic is None:
                self.orphans += 1
            else:
                topic.count += 1
                times.append(time_ns)
                if topic.wanted:
                    yield topic, time_ns, data[at + head : end]
            at = end
        if times:
            self.contents.cover(min(times), max(times))
        return at

    def _note(self, opcode: int, body: bytes) -> bool:
        """Take in any other record; False if it is damaged."""
        try:
            if opcode == Opcode.SCHEMA:
                schema = Schema.read(ReadDataStream(io.BytesIO(body)))
                self.types[schema.id] = schema.name, schema.data.decode(errors="replace")
            elif opcode == Opcode.CHANNEL:
                channel = Channel.read(ReadDataStream(io.BytesIO(body)))
                kind = self.types.get(channel.schema_id, ("", ""))
                self.channels[channel.id] = self.contents.topic(channel.topic, *kind)
            elif opcode == Opcode.STATISTICS:
                (self.promised,) = struct.unpack_from("<Q", body)
        except _BROKEN:
            return False
        self.finished = opcode == Opcode.FOOTER
        return opcode != Opcode.MESSAGE  # one that is too short to have a header

    def _chunk(self, body: bytes, cut_off: bool) -> Iterator[Message]:
        try:
            records = _unpack_chunk(body, cut_off)
        except _BROKEN:
            whole = False
        else:
            whole = yield from self.messages(io.BytesIO(records), len(records))
            self.finished = False
        self.bad_chunks += not (whole or cut_off)


def _unpack_chunk(body: bytes, cut_off: bool) -> bytes:
    size, crc, name_length = _CHUNK.unpack_from(body)
    name_end = _CHUNK.size + name_length
    compression = body[_CHUNK.size : name_end]
    (length,) = struct.unpack_from("<Q", body, name_end)
    records = body[name_end + 8 : name_end + 8 + length]
    if size > MAX_RECORD or compression not in (b"", b"zstd", b"lz4"):
        raise ValueError("unreadable chunk")
    if compression == b"zstd":
        records = zstandard.ZstdDecompressor().stream_reader(records).read(size)
    elif compression == b"lz4":
        records = lz4.frame.LZ4FrameDecompressor().decompress(records, max_length=size)
    if not cut_off and (len(records) != size or crc not in (0, zlib.crc32(records))):
        raise ValueError("damaged chunk")
    return records
