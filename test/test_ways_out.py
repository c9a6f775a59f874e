"""However a run in one process ends, its motor is off and its work is kept."""

import contextlib
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from ros_harness import wait_until
from small_disk import NAC, on_a_small_disk

import nac_control
from nac_control.cli import main
from nac_control.storage.checkpoint import read_checkpoint

gym_robots = pytest.importorskip("gym_robots")

MOTOR = "gym:gym_robots:Motor-v0"
ENVIRONMENT = os.environ | {"PYTHONPATH": f"{Path(__file__).parent}:{os.environ.get('PYTHONPATH', '')}"}


def motor():
    return Path("motor.txt").read_text()


def test_an_environment_that_we_made_is_closed_after_each_command():
    for words in (
        ["train", "--task", MOTOR, "--episodes=3", "--record=true", "--out=run"],
        ["eval", "run", "--episodes=1"],
        ["fit", "run", "--task", MOTOR],
        ["bench", "sweep", "--task", MOTOR, "--episodes=1", "--seeds=1", "--jobs=1"],
    ):
        assert (main(words), motor()) == (0, "off"), words


def test_a_driver_that_raises_is_closed_and_its_steps_are_saved():
    with pytest.raises(ConnectionError):
        nac_control.train("gym:gym_robots:Breaking-v0", out="run")
    assert motor() == "off"
    assert read_checkpoint("run").progress.steps == 49
    with pytest.raises(ConnectionError):
        nac_control.evaluate("run")
    assert motor() == "off"


@pytest.mark.parametrize(
    "given", [{"task": "gym:gym_robots:Unusable-v0"}, {"task": MOTOR, "algorithm": "nfq"}]
)
def test_an_environment_that_is_refused_is_closed(given):
    with pytest.raises(nac_control.InputError):
        nac_control.train(**given)
    assert motor() == "off"


def test_an_environment_that_was_passed_in_is_left_to_its_maker():
    nac_control.train(gym_robots.Motor(), steps=5)
    assert motor() == "on"


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGTERM, signal.SIGQUIT])
@pytest.mark.parametrize(
    "command",
    [
        [*NAC, "train", "--task", MOTOR, "--episodes=1000000", "--out=run"],
        [
            sys.executable,
            "-c",
            f"import nac_control; nac_control.train('{MOTOR}', episodes=10**6, out='run')",
        ],
    ],
    ids=["nac train", "python"],
)
def test_a_signal_stops_the_motor_and_saves(command, number):
    def as_a_terminal_starts_it():
        signal.signal(number, signal.SIG_DFL)

    with subprocess.Popen(command, env=ENVIRONMENT, preexec_fn=as_a_terminal_starts_it) as run:
        wait_until(Path("running").exists)
        run.send_signal(number)
    assert motor() == "off"
    assert read_checkpoint("run").progress.steps >= 29


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_whose_exception_is_swallowed_still_stops_the_run(number):
    class Deaf(gym_robots.Motor):
        def step(self, action):
            with contextlib.suppress(KeyboardInterrupt):
                if self.steps == 10:
                    signal.raise_signal(number)
            return super().step(action)

    with pytest.raises(KeyboardInterrupt):
        nac_control.train(Deaf(), steps=1000, out="run")
    assert read_checkpoint("run").progress.steps == 11


def test_a_reader_that_has_seen_enough_gets_no_complaint():
    read, write = os.pipe()
    os.close(read)
    for words in (["--help"], ["train", "--help"], ["train", "--episodes=1"]):
        ended = subprocess.run([*NAC, *words], stdout=write, stderr=subprocess.PIPE, text=True)
        assert "pipe" not in ended.stderr.lower()
    os.close(write)


def test_a_recording_stops_while_there_is_room_for_the_checkpoint():
    train = f"{' '.join(NAC)} train --task cartpole --seed 1 --steps 20000 --memory 10000 --record true"
    ended = on_a_small_disk(8, f"{train} --out disk/run && cp -r disk/run .")
    assert ended.returncode == 0, ended.stderr
    assert ended.stderr.count("recording stopped") == 1
    assert read_checkpoint("run").progress.steps == 20_000
    assert Path("run/bag/metadata.yaml").exists()
    assert nac_control.fit("run").fitted > 1000


def test_a_full_disk_is_named_and_the_checkpoint_is_put_elsewhere():
    ended = on_a_small_disk(1, f"{' '.join(NAC)} train --task cartpole --steps 20000 --out disk/run")
    assert ended.returncode == 1
    refuge = re.search(r"disk/run/policy.npz: No space left.*the checkpoint is in (.*)", ended.stderr)
    assert read_checkpoint(refuge[1]).progress.steps == 20_000
