"""A checkpoint made at the desk, loaded on a robot that has none of the desk's files or libraries."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import nac_control

OBSERVATIONS = [[0.1, -0.2, 0.03, 0.1], [-0.3, 0.0, -0.01, 0.05]]
ON_THE_ROBOT = f"""
import json, sys
sys.modules.update(dict.fromkeys(["numba", "scipy", "threadpoolctl"]))  # None: not installed
import nac_control
policy = nac_control.load("moved.npz")
print(json.dumps([float(policy.act(observation)) for observation in {OBSERVATIONS}]))
"""


@pytest.mark.parametrize("algorithm", ["knac", "fac"])
def test_the_file_alone_gives_the_same_forces_with_its_scaling(algorithm):
    trained = nac_control.train("cartpole", algorithm=algorithm, episodes=3, steps=200, seed=0, out="desk")
    Path("robot").mkdir()
    shutil.copy("desk/policy.npz", "robot/moved.npz")
    shutil.rmtree("desk")
    printed = subprocess.check_output([sys.executable, "-c", ON_THE_ROBOT], cwd="robot")
    expected = [trained.policy.act(observation) for observation in OBSERVATIONS]
    assert expected[0] != expected[1]
    assert json.loads(printed) == pytest.approx(expected, rel=1e-6)
