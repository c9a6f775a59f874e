"""The real `ros2 launch`, on the package as colcon installed it."""

import os
import shutil
import signal
from importlib.util import find_spec
from pathlib import Path

import pytest

import nac_control
from nac_control.storage.checkpoint import read_checkpoint

PREFIXES = os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)
LAUNCH = ("ros2", "launch", "nac_control", "pendulum.launch.py")

pytestmark = [
    pytest.mark.ros,
    pytest.mark.skipif(
        not (shutil.which("ros2") and find_spec("launch_ros")), reason="ros2 launch is not installed"
    ),
    pytest.mark.skipif(
        not any(Path(prefix, "share/nac_control").exists() for prefix in PREFIXES),
        reason="nac_control is not in a sourced colcon workspace",
    ),
]


def test_with_a_limit_it_learns_what_train_learns_and_exits(ros):
    launch = ros.start(*LAUNCH, "realtime:=false", "episodes:=4", "episode_steps:=200", "seed:=1", "out:=run")
    assert launch.finish() == 0
    nac_control.train(episodes=4, episode_steps=200, seed=1, out="trained")
    assert Path("run/episodes.csv").read_text() == Path("trained/episodes.csv").read_text()
    assert "ERROR" not in launch.output


@pytest.mark.parametrize("send", [os.killpg, os.kill], ids=["from the terminal", "to launch alone"])
def test_ctrl_c_saves_the_checkpoint_and_leaves_no_process(ros, send):
    launch = ros.start(*LAUNCH, "task:=cartpole", "episode_steps:=20", "out:=run")
    launch.says("episode 2:")
    send(launch.pid, signal.SIGINT)
    assert launch.finish() == 0
    assert read_checkpoint("run").progress.episodes >= 2
    assert "ERROR" not in launch.output


@pytest.mark.parametrize("victim", ["launch", "nac_guard"])
def test_a_kill_leaves_no_orphan(ros, victim):
    launch = ros.start(*LAUNCH, "task:=cartpole", "episode_steps:=20", "out:=run")
    launch.says("episode 2:")
    (launch if victim == "launch" else launch.member(victim)).kill()
    assert launch.finish() == (-signal.SIGKILL if victim == "launch" else 1)
    assert read_checkpoint("run").progress.episodes >= 2


def test_a_shipped_robot_starts_with_one_line_and_takes_its_own_joints_arguments(ros):
    launch = ros.start(
        *LAUNCH, "config:=furuta", "rotor.limit:=1.1", "realtime:=false", "episodes:=2", "out:=run"
    )
    assert launch.finish() == 0
    assert read_checkpoint("run").settings["rotor.limit"] == 1.1


def test_a_misspelt_argument_gets_one_message_and_starts_nothing(ros):
    launch = ros.start(*LAUNCH, "algoritm:=nfac")
    assert launch.finish() == 2
    assert "unknown setting 'algoritm'; did you mean 'algorithm'?" in launch.output
    assert "process started" not in launch.output
