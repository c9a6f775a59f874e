"""The wire format (CDR) of the two standard message types that most recordings are made of."""

import struct
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nac_control.robot.fields import FLOAT_ARRAY, JOINT_STATE

NESTED = "=" * 80 + "\nMSG: "
DEFINITIONS = {
    JOINT_STATE: (
        "std_msgs/Header header\nstring[] name\nfloat64[] position\nfloat64[] velocity\nfloat64[] effort\n"
        f"{NESTED}std_msgs/Header\nbuiltin_interfaces/Time stamp\nstring frame_id\n"
        f"{NESTED}builtin_interfaces/Time\nint32 sec\nuint32 nanosec\n"
    ),
    FLOAT_ARRAY: (
        "std_msgs/MultiArrayLayout layout\nfloat64[] data\n"
        f"{NESTED}std_msgs/MultiArrayLayout\nstd_msgs/MultiArrayDimension[] dim\nuint32 data_offset\n"
        f"{NESTED}std_msgs/MultiArrayDimension\nstring label\nuint32 size\nuint32 stride\n"
    ),
}

Layout = tuple[tuple[str, int], ...]
"""The label and size of each dimension of a Float64MultiArray."""

HEADER_SIZE = 4  # alignment counts from the end of this encapsulation header
LITTLE_ENDIAN = b"\x00\x01\x00\x00"


class _Encoder:
    def __init__(self, start: bytes = LITTLE_ENDIAN) -> None:
        self.data = bytearray(start)

    def align(self, size: int) -> None:
        self.data += bytes((HEADER_SIZE - len(self.data)) % size)

    def count(self, value: int) -> None:
        self.align(4)
        self.data += struct.pack("<I", value)

    def text(self, value: str) -> None:
        encoded = value.encode() + b"\x00"
        self.count(len(encoded))
        self.data += encoded

    def floats(self, values: Sequence[float]) -> None:
        self.count(len(values))
        if len(values):
            self.align(8)
            self.data += struct.pack(f"<{len(values)}d", *values)


def encode_joint_state(
    stamp_ns: int, names: Sequence[str], positions: Sequence[float], velocities: Sequence[float]
) -> bytes:
    out = _Encoder(LITTLE_ENDIAN + struct.pack("<iI", *divmod(stamp_ns, 10**9)) + _encoded_names(*names))
    for values in (positions, velocities, ()):
        out.floats(values)
    return bytes(out.data)


def encode_float_array(values: Sequence[float], layout: Layout = ()) -> bytes:
    out = _Encoder(_encoded_layout(layout))
    out.floats(values)
    return bytes(out.data)


@lru_cache
def _encoded_names(*names: str) -> bytes:
    """An empty frame id and the names, which the stamp before them leaves aligned."""
    out = _Encoder()
    out.text("")
    out.count(len(names))
    for name in names:
        out.text(name)
    return bytes(out.data[HEADER_SIZE:])


@lru_cache
def _encoded_layout(layout: Layout) -> bytes:
    out = _Encoder()
    out.count(len(layout))
    for label, size in layout:
        out.text(label)
        out.count(size)
        out.count(size)
    out.count(0)
    return bytes(out.data)


class Alike(NamedTuple):
    """Messages that differ only in their numbers, decoded at once: one row each."""

    rows: NDArray[np.intp]  # their places among the payloads
    labels: Layout  # an array's dimensions, or the joints' names with size 1
    arrays: list[NDArray[np.float64]]  # data; or stamp in seconds and nanoseconds, position, velocity, effort


def decode(kind: str, payloads: Sequence[bytes]) -> Iterator[Alike]:
    """Parse one message of each shape, and gather the rest with NumPy. Malformed ones are left out."""
    lengths = np.fromiter(map(len, payloads), np.intp, len(payloads))
    for length in np.unique(lengths):
        rows = np.flatnonzero(lengths == length)
        table = np.frombuffer(b"".join([payloads[row] for row in rows.tolist()]), np.uint8)
        table = table.reshape(len(rows), length)
        while len(rows):
            try:
                shape = _Shape(kind, payloads[rows[0]])
            except ValueError:
                rows, table = rows[1:], table[1:]
                continue
            alike = (table[:, shape.fixed] == table[0, shape.fixed]).all(axis=1)
            yield Alike(rows[alike], shape.labels, shape.gather(table[alike]))
            rows, table = rows[~alike], table[~alike]


class _Shape:
    """Where one message keeps its numbers, and which of its bytes say so (padding may hold anything)."""

    def __init__(self, kind: str, data: bytes) -> None:
        if data[:2] not in (b"\x00\x00", b"\x00\x01"):
            raise ValueError("not plain CDR")
        self._data, self._at, self._order = data, HEADER_SIZE, "><"[data[1]]
        self._fields: list[tuple[int, int, str]] = []
        self.fixed = [0, 1]
        if kind == JOINT_STATE:
            self._numbers(2, "i4")
            self._text()
            self.labels = tuple((self._text(), 1) for _ in range(self._count()))
            self._numbers(self._count(), "f8")
            self._numbers(self._count(), "f8")
        else:
            dimensions = [(self._text(), self._count(), self._count()) for _ in range(self._count())]
            self.labels = tuple((label, size) for label, size, _ in dimensions)
            self._count()
        self._numbers(self._count(), "f8")

    def gather(self, table: NDArray[np.uint8]) -> list[NDArray[np.float64]]:
        return [
            np.frombuffer(table[:, start:end].tobytes(), dtype).astype(float).reshape(len(table), -1)
            for start, end, dtype in self._fields
        ]

    def _take(self, size: int, alignment: int) -> range:
        start = self._at + ((HEADER_SIZE - self._at) % alignment if size else 0)
        self._at = start + size
        if self._at > len(self._data):
            raise ValueError("too short")
        return range(start, self._at)

    def _count(self) -> int:
        place = self._take(4, 4)
        self.fixed += place
        return int(struct.unpack_from(f"{self._order}I", self._data, place.start)[0])

    def _text(self) -> str:
        place = self._take(self._count(), 1)
        self.fixed += place
        return self._data[place.start : place.stop].rstrip(b"\x00").decode(errors="replace")

    def _numbers(self, count: int, dtype: str) -> None:
        size = np.dtype(dtype).itemsize
        place = self._take(count * size, size)
        self._fields.append((place.start, place.stop, self._order + dtype))
