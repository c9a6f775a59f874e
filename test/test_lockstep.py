import os
import pty
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from std_msgs.msg import Bool, Float64MultiArray
from std_srvs.srv import SetBool

import nac_control
from nac_control.storage.checkpoint import read_checkpoint

pytestmark = pytest.mark.ros


def rows(*folders):
    return [row for folder in folders for row in Path(folder, "episodes.csv").read_text().splitlines()[1:]]


def test_lockstep_gives_the_episodes_of_train_also_when_resumed_in_the_middle_of_one(ros):
    stages = "[{start_spread: 0.01, until_episodes: 1}, {start_spread: 0.08}]"  # which nac_sim must follow
    run = {"task": "cartpole", "seed": 3, "episode_steps": 100, "stages": stages}
    nac_control.train(steps=400, out="unbroken", **run)
    assert ros.nac("run", realtime=False, steps=170, out="first", **run).finish() == 0
    assert read_checkpoint("first").progress.episode_steps > 0
    assert ros.nac("run", realtime=False, steps=230, out="second", policy="first").finish() == 0

    assert rows("first", "second") == rows("unbroken")
    resumed, unbroken = read_checkpoint("second"), read_checkpoint("unbroken")
    np.testing.assert_equal([resumed.agent, resumed.memory], [unbroken.agent, unbroken.memory])


def test_an_estop_in_lockstep_freezes_the_world_and_changes_no_episode(ros):
    commands = ros.listen("/nac/commands", Float64MultiArray)
    run = ros.nac("run", realtime=False, slow_start=True, seed=1, steps=150, out="run")
    estop = ros.publisher("/nac/estop", Bool)
    run.until(lambda: any(command.data[0] for command in commands))
    estop.publish(Bool(data=True))
    run.says("waiting for the service guard/arm: estop is latched")
    run.until(lambda: commands[-1].data[0] == 0.0)
    assert ros.call("/nac/guard/arm", SetBool, data=True).success
    assert run.finish() == 0
    nac_control.train(seed=1, steps=150, out="trained")
    np.testing.assert_equal(read_checkpoint("run").memory, read_checkpoint("trained").memory)


def test_a_piped_demo_prints_plain_lines_and_ends_once_it_balances(ros):
    demo = ros.nac("demo", seed=1, episode_steps=200)
    assert demo.finish() == 0
    (folder,) = Path("runs").iterdir()
    trained = nac_control.train(seed=1, episode_steps=200, stop_when_balanced=1, out="trained")
    assert rows(folder) == rows("trained")
    assert f"episode {len(trained.episodes)}: full length, 200 steps" in demo.output
    assert f"Balanced after {sum(episode.failed for episode in trained.episodes)} fall" in demo.output
    assert "\x1b" not in demo.output


def test_in_a_terminal_the_demo_draws_a_moving_pendulum_and_its_learning_curve(ros):
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "nac_control", "demo", "--seed=1", "--episodes=4", "--episode_steps=30"]
    command.append("--stop_when_balanced=4")  # long enough to be seen on a loaded machine
    environment = ros.environment | {"TERM": "xterm", "COLUMNS": "100", "LINES": "30", "PYTHONUTF8": "1"}
    demo = subprocess.Popen(command, stdout=terminal, stderr=terminal, env=environment)
    ros.cleanup.callback(demo.kill)
    os.close(terminal)
    shown = bytearray()
    with open(screen, "rb", buffering=0) as output, pytest.raises(OSError, match="Input/output"):
        while True:
            shown += output.read(65536)
    assert demo.wait() == 0
    frames = shown.decode().split("steps per episode")
    assert len({tuple(re.findall("[\u2801-\u28ff]+", frame)) for frame in frames}) > 3
    assert "█" in frames[-1] and "█" not in frames[1]
