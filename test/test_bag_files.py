"""Bags are read whole, or with a word on what is missing; and written so that others can read them."""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml
import zstandard
from mcap.writer import CompressionType, Writer
from recordings import FLOAT_ARRAY, JOINT_STATE, TYPES, float_array, joint_state, write_bag
from rosbags.highlevel import AnyReader

from nac_control.cli import main
from nac_control.errors import InputError
from nac_control.storage.bags import cdr
from nac_control.storage.bags.reader import Bag
from nac_control.storage.bags.topics import blocks
from nac_control.storage.bags.writer import BagWriter

COUNT = 3000
COUNTING = [("/commands", number / 100, float_array([number])) for number in range(COUNT)]


@pytest.fixture
def samples():
    if "NAC_SAMPLE_BAGS" not in os.environ:
        pytest.skip("NAC_SAMPLE_BAGS does not name a folder of rosbag2's sample recordings")
    folder = Path(os.environ["NAC_SAMPLE_BAGS"])
    return {
        folder / name: counts for name, counts in json.loads((folder / "expected.json").read_text()).items()
    }


def inspect(path, capsys):
    assert main(["inspect", str(path), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def numbers(path):
    """The first value of each message, and what the reader had to say."""
    bag = Bag(Path(path), lambda name, kind: True)
    values = [value for block in blocks(bag) for group in block.groups for value in group.arrays[0][:, 0]]
    return values, " ".join(bag.contents.problems)


def snapshot(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def write_mcap(path, compression, chunk_size=4000):
    with open(path, "wb") as file:
        writer = Writer(file, chunk_size=chunk_size, compression=compression)
        writer.start("ros2")
        channel = writer.register_channel("/commands", "cdr", writer.register_schema(FLOAT_ARRAY, "", b""))
        for number, (_, _, payload) in enumerate(COUNTING):
            writer.add_message(channel, number, payload, number)
        writer.finish()
    return Path(path)


def test_sample_bags_read_exactly_as_folders_and_file_by_file_and_stay_unchanged(samples, capsys):
    for original, expected in samples.items():
        folder = Path(shutil.copytree(original, original.name, copy_function=shutil.copyfile))
        folder.chmod(0o755)
        before, whole = snapshot(folder), inspect(folder, capsys)
        assert (whole["topics"], whole["warnings"]) == (expected, [])
        parts = [inspect(file, capsys)["topics"] for file in whole["files"]]
        assert {topic: sum(part.get(topic, 0) for part in parts) for topic in expected} == expected
        assert snapshot(folder) == before


@pytest.mark.parametrize("compression", CompressionType)
def test_an_mcap_cut_anywhere_gives_its_beginning_and_says_so(compression):
    path = write_mcap("whole.mcap", compression)
    assert numbers(path) == (list(range(COUNT)), "")
    data, counts = path.read_bytes(), []
    for size in np.linspace(0.1, 0.8, 15) * len(data):
        Path("cut.mcap").write_bytes(data[: int(size)])
        values, problems = numbers("cut.mcap")
        assert values == list(range(len(values)))
        assert f"after {len(values):,} messages" in problems
        counts.append(len(values))
    assert counts == sorted(counts) and counts[-1] > 0.75 * COUNT


def test_half_a_chunk_gives_half_its_messages():
    data = write_mcap("whole.mcap", CompressionType.NONE, chunk_size=2**20).read_bytes()
    Path("cut.mcap").write_bytes(data[: data.index(COUNTING[1000][2]) + 5])
    assert numbers("cut.mcap")[0] == list(range(1000))


def test_a_damaged_chunk_is_skipped_and_reported():
    path = write_mcap("bag.mcap", CompressionType.NONE)
    path.write_bytes(path.read_bytes().replace(COUNTING[1000][2], float_array([-1])))
    values, problems = numbers(path)
    assert -1 not in values and COUNT - 100 < len(values) < COUNT
    assert "1 damaged chunk" in problems


def test_a_message_whose_record_is_garbled_is_missed_aloud():
    writer = BagWriter(Path("bag"), {"/commands": FLOAT_ARRAY}, pytest.fail)
    for number, (topic, _, payload) in enumerate(COUNTING[:3]):
        writer.write(topic, number, payload)
    writer.close()
    data = bytearray(Path("bag/bag_0.mcap").read_bytes())
    data[data.index(COUNTING[1][2]) - 31] = 0x85  # its opcode
    Path("garbled.mcap").write_bytes(data)
    assert numbers("garbled.mcap") == ([0, 2], "garbled.mcap counts 3 messages, and holds 2")


@pytest.mark.parametrize("spare_bytes", [0, 1000])
def test_a_cut_sqlite_file_gives_its_beginning_and_says_so(spare_bytes):
    (path,) = write_bag(Path("bag"), COUNTING, "sqlite3").glob("*.db3")
    os.truncate(path, 4096 * 20 + spare_bytes)
    values, problems = numbers(path)
    assert values == list(range(len(values))) and 500 < len(values) < COUNT
    assert "cut off" in problems


def test_messages_still_in_sqlites_log_are_read_without_touching_it():
    (path,) = write_bag(Path("bag"), COUNTING, "sqlite3").glob("*.db3")
    recorder = sqlite3.connect(path, isolation_level=None)
    recorder.execute("PRAGMA journal_mode = WAL")
    recorder.execute(
        "INSERT INTO messages (topic_id, timestamp, data) VALUES (1, 0, ?)", [float_array([COUNT])]
    )
    killed = Path(shutil.copytree("bag", "killed"))
    recorder.close()
    before = snapshot(killed)
    assert numbers(killed)[0] == list(range(COUNT + 1))
    assert snapshot(killed) == before


def test_a_missing_split_is_named():
    folder = write_bag(Path("bag"), COUNTING)
    metadata = yaml.safe_load((folder / "metadata.yaml").read_text())
    metadata["rosbag2_bagfile_information"]["relative_file_paths"].append("bag_1.mcap")
    metadata["rosbag2_bagfile_information"]["message_count"] += 7
    (folder / "metadata.yaml").write_text(yaml.safe_dump(metadata))
    assert "3,007 messages, the files hold 3,000; missing: bag_1.mcap" in numbers(folder)[1]


def test_splits_are_read_in_order_and_once_each():
    Path("bag").mkdir()
    for number in range(12):
        (file,) = write_bag(Path(f"part{number}"), [COUNTING[number]]).glob("*.mcap")
        Path(f"bag/bag_{number}.mcap.zstd").write_bytes(zstandard.compress(file.read_bytes()))
    file.rename("bag/bag_11.mcap")
    assert numbers("bag") == (list(range(12)), "")


def test_messages_compressed_one_by_one_are_decoded():
    squeezed = [(topic, time, zstandard.compress(payload)) for topic, time, payload in COUNTING]
    assert numbers(write_bag(Path("bag"), squeezed, "sqlite3"))[0] == list(range(COUNT))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"time,force\n0,1\n", "neither MCAP nor sqlite3"),
        (b"#ROSBAG V2.0\n", "ROS 1"),
        (b"\x89MCAP0\r\n\x05" + b"\xff" * 40, "damaged"),
        (b"SQLite format 3\x00" + b"\xff" * 4000, "damaged"),
    ],
)
def test_a_file_that_is_no_bag_is_refused(content, cause):
    Path("file.mcap").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        numbers("file.mcap")


@pytest.mark.parametrize("little_endian", [True, False])
def test_joint_states_of_any_shape_decode_as_another_library_wrote_them(little_endian):
    rng, originals = np.random.default_rng(0), []
    for _ in range(300):
        names = rng.permutation(["a", "bb", "cc", "ä_joint"])[: rng.integers(5)].tolist()
        arrays = rng.normal(size=len(names)), rng.normal(size=len(names) * rng.integers(2))
        originals.append(TYPES.deserialize_cdr(joint_state(rng.uniform(0, 2e9), names, *arrays), JOINT_STATE))
    payloads = [
        bytes(TYPES.serialize_cdr(each, JOINT_STATE, little_endian=little_endian)) for each in originals
    ]
    decoded = {
        row: ([name for name, _ in labels], *(array[place].tolist() for array in arrays))
        for rows, labels, arrays in cdr.decode(JOINT_STATE, [*payloads, b"", payloads[0][:17]])
        for place, row in enumerate(rows)
    }
    assert decoded == {
        row: (
            m.name,
            [m.header.stamp.sec, m.header.stamp.nanosec],
            m.position.tolist(),
            m.velocity.tolist(),
            [],
        )
        for row, m in enumerate(originals)
    }


def test_another_library_reads_our_bag():
    writer = BagWriter(Path("bag"), {"/states": JOINT_STATE, "/commands": FLOAT_ARRAY}, pytest.fail)
    writer.write("/states", 10, cdr.encode_joint_state(3 * 10**9 + 5, ["cart", "pole"], [1, 2], [3, 4]))
    writer.write("/commands", 25, cdr.encode_float_array([7, 8], (("pair", 2),)))
    writer.close()
    with AnyReader([Path("bag")]) as reader:
        state, command = (reader.deserialize(data, topic.msgtype) for topic, _, data in reader.messages())
    assert (state.header.stamp.sec, state.header.stamp.nanosec, state.name) == (3, 5, ["cart", "pole"])
    assert [*state.position, *state.velocity, *command.data] == [1, 2, 3, 4, 7, 8]
    assert command.layout.dim[0].label == "pair"
    metadata = yaml.safe_load(Path("bag/metadata.yaml").read_text())["rosbag2_bagfile_information"]
    assert (metadata["version"], metadata["message_count"], metadata["duration"]) == (
        5,
        2,
        {"nanoseconds": 15},
    )


WRITER = """
import os, pathlib, resource, time
from nac_control.storage.bags import cdr, writer
bag = writer.BagWriter(pathlib.Path("bag"), {"/commands": "std_msgs/msg/Float64MultiArray"}, print)
def write(numbers):
    for number in numbers:
        bag.write("/commands", number, cdr.encode_float_array([number]))
"""


def test_a_kill_loses_nothing_older_than_the_flush_period():
    ending = "write(range(50)); time.sleep(writer.FLUSH_PERIOD + 0.01); write([50]); os.kill(os.getpid(), 9)"
    assert subprocess.run([sys.executable, "-c", WRITER + ending]).returncode == -signal.SIGKILL
    values, problems = numbers("bag")
    assert values == list(range(51)) and "cut off" in problems


def test_a_full_disk_stops_the_recording_with_one_message():
    ending = "resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)); write(range(5000)); bag.close()"
    finished = subprocess.run(
        [sys.executable, "-c", WRITER + ending], capture_output=True, text=True, check=True
    )
    assert finished.stdout == "recording stopped: cannot write bag/bag_0.mcap: File too large\n"
    assert finished.stderr == ""
    values, _ = numbers("bag")
    assert values == list(range(len(values))) and len(values) > 300
