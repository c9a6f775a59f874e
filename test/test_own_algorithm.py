"""`algorithm: module:Class`, on the worked example of docs/extending.md."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import nac_control
from nac_control.agents.natural.knac import KNAC
from nac_control.cli import main
from nac_control.errors import InputError
from nac_control.storage.run_folder import RunFolder
from nac_control.training.train import Training

CHECKOUT = Path(__file__).parents[1]
EXAMPLE = {"algorithm": "examples.cross_entropy:CrossEntropy", "seed": 0, "episode_steps": 200}


@pytest.fixture(autouse=True)
def examples_at_hand(in_scratch_folder):
    Path("examples").symlink_to(CHECKOUT / "examples")


def test_the_manuals_command_balances_the_pendulum():
    (command,) = re.findall(
        r"^nac (train .*CrossEntropy.*)$", (CHECKOUT / "docs/extending.md").read_text(), re.M
    )
    assert main([*shlex.split(command), "--seed", "0", "--episodes", "10", "--out", "run"]) == 0
    assert RunFolder("run").read_episodes()[-1].steps == 3000
    assert nac_control.evaluate("run", episodes=2).figures()["falls"] == 0


def test_it_resumes_exactly_and_fits_on_a_bag():
    whole = nac_control.train(**EXAMPLE, episodes=4, record=True, out="whole")
    nac_control.train(**EXAMPLE, episodes=2, out="half")
    assert nac_control.train(policy="half", episodes=2).episodes == whole.episodes[2:]
    assert nac_control.fit("whole", **EXAMPLE).policy.act([0.1, 0.0]) > 0


def test_its_run_is_exported_and_reported_without_its_code():
    nac_control.train(**EXAMPLE, episodes=2, out="run")
    Path("examples").unlink()
    for words in (["export", "run", "--out", "policy.h"], ["report", "run"], ["inspect", "run"]):
        subprocess.run([sys.executable, "-m", "nac_control", *words], check=True, capture_output=True)
    assert "Policy: force" in Path("report.html").read_text()


class Timid(KNAC):
    def act(self, observation):
        action, probability = super().act(observation)
        return 0.01 * action, probability


def test_a_subclass_of_ours_is_not_passed_over_by_a_compiled_loop():
    result = nac_control.train("cartpole", algorithm=Timid, episodes=2, seed=0, out="run")
    assert result.settings.algorithm == f"{__name__}:Timid"
    assert 0 < np.abs(np.load("run/policy.npz")["memory/rows"][:, -1]).max() <= 0.1


class Unfinished(nac_control.Agent):
    def act(self, observation):
        return np.zeros(1), 1.0


class Faulty(KNAC):
    def act(self, observation):
        return self.decision


@pytest.mark.parametrize(
    "action", [[1.0], np.array([1000.0]), np.array([np.nan]), np.zeros(2), np.array([1])]
)
def test_an_action_that_is_out_of_range_or_misshapen_is_never_applied(action, monkeypatch):
    for decision in (action, (action, 1.0)):
        monkeypatch.setattr(Faulty, "decision", decision, raising=False)
        with pytest.raises(InputError, match=r"`act` must give a float64 array from \[-50.\] to \[50.\]"):
            nac_control.train(algorithm=Faulty)


def test_an_update_that_rebinds_an_array_is_undone_too():
    agent = Training(EXAMPLE).trainer.agent
    with agent.undone_unless_finite():
        agent.gains = agent.gains + np.nan
    assert (agent.gains.any(), agent.dropped_updates) == (False, 1)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"algorithm": "sac"}, "unknown algorithm 'sac'.*module:Class"),
        ({"algorithm": "nowhere:Agent"}, "cannot be loaded: ModuleNotFoundError"),
        ({"algorithm": "math:pi"}, "must be a class"),
        ({"algorithm": "pathlib:Path"}, "subclass of nac_control.Agent"),
        ({"algorithm": Unfinished}, "lacks arrays, policy"),
        ({**EXAMPLE, "stages": "[{until_episodes: 1}, {}]"}, "no `inherit`"),
    ],
)
def test_what_cannot_serve_is_refused_with_the_cause(given, cause):
    with pytest.raises(InputError, match=cause):
        nac_control.train(**given)


@pytest.mark.ros
def test_the_nodes_run_it_and_fit_it_in_the_background(ros):
    run = ros.nac("run", **EXAMPLE | {"episode_steps": 10}, episodes=2, out="run")
    assert run.finish() == 0
    assert np.load("run/policy.npz")["agent/gains"].any()
