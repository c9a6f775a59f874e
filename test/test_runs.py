import json
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import numpy as np
import pytest

import nac_control
from nac_control.cli import main
from nac_control.errors import InputError
from nac_control.settings.run import ALGORITHMS
from nac_control.storage import checkpoint

PROBES = np.random.default_rng(0).uniform(-0.5, 0.5, (20, 2))


def actions(policy):
    return [policy.act(observation) for observation in PROBES]


def same_learning(first, second):
    a, b = checkpoint.read_checkpoint(first), checkpoint.read_checkpoint(second)
    return a.rng == b.rng and all(
        np.array_equal(a.agent[key], b.agent[key], equal_nan=True) for key in a.agent
    )


@pytest.fixture
def run():
    return nac_control.train("pendulum", episodes=3, seed=1, out="run")


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize(("limit", "before", "after"), [("episodes", 2, 2), ("steps", 27, 30)])
def test_a_resumed_run_equals_an_unbroken_one(algorithm, limit, before, after):
    common = {"algorithm": algorithm, "seed": 5, "episode_steps": 50}
    whole = nac_control.train(**common, **{limit: before + after}, out="whole")
    first = nac_control.train(**common, **{limit: before}, out="first")
    second = nac_control.train(policy="first", **{limit: after}, out="second")
    assert first.episodes + second.episodes == whole.episodes
    assert same_learning("whole", "second")
    assert actions(nac_control.load("second/policy.npz")) == actions(whole.policy)


def test_a_runs_config_repeats_it_in_a_new_folder(capsys):
    assert main(["train", "--episodes", "3", "--out", "one"]) == 0
    capsys.readouterr()
    assert main(["train", "--config", "one/config.yaml", "--json"]) == 0
    again = Path(json.loads(capsys.readouterr().out)["out"])
    table = Path("one/episodes.csv").read_text()
    assert table.startswith("episode,steps,return,failed,seconds")
    assert len(table.splitlines()) == 4
    assert (again / "episodes.csv").read_text() == table


def test_an_earlier_run_is_never_overwritten(run):
    before = Path("run/policy.npz").read_bytes()
    with pytest.raises(InputError, match="holds an earlier run"):
        nac_control.train(episodes=1, out="run")
    assert Path("run/policy.npz").read_bytes() == before


def test_a_frozen_run_neither_learns_nor_explores(run):
    frozen = [nac_control.train(policy="run", learn=False, episodes=2, out=out) for out in "ab"]
    assert frozen[0].episodes == frozen[1].episodes
    assert same_learning("a", "b")
    assert actions(nac_control.load("a")) == actions(run.policy)


def test_eval_scores_the_checkpoint_that_it_is_given(capsys):
    nac_control.train(seed=1, steps=1, out="novice")
    nac_control.train(seed=1, stop_when_balanced=2, episodes=60, out="expert")
    scores = {}
    for name in ("novice", "expert"):
        assert main(["eval", f"{name}/policy.npz", "--episodes", "2", "--json"]) == 0
        scores[name] = json.loads(capsys.readouterr().out)
    assert (scores["novice"]["falls"], scores["expert"]["steps"]) == (2, [3000, 3000])


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"task": "cartpole"}, "task is pendulum"),
        ({"control_rate": 50}, "10.0"),
        ({"max_force": 5}, "max_force"),
    ],
)
def test_a_checkpoint_for_another_run_is_refused_by_its_difference(run, change, named):
    with pytest.raises(InputError, match=named):
        nac_control.train(policy="run", episodes=1, **change)


def test_damage_anywhere_in_a_checkpoint_is_named_or_harmless(run):
    whole = Path("run/policy.npz").read_bytes()
    rng = np.random.default_rng(0)
    refused = 0
    for at in rng.integers(len(whole), size=100):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :]):
            Path("damaged.npz").write_bytes(damaged)
            try:
                assert actions(nac_control.load("damaged.npz")) == actions(run.policy)
            except InputError as error:
                assert "checkpoint damaged.npz" in str(error)
                refused += 1
    assert refused > 180


def test_a_checkpoint_from_a_later_release_says_so(run):
    np.savez("later.npz", **{**np.load("run/policy.npz"), "format_version": 99})
    with pytest.raises(InputError, match="format version 99"):
        nac_control.load("later.npz")


def test_a_checkpoint_that_unpacks_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(checkpoint, "MAX_CHECKPOINT_BYTES", 2**20)
    with zipfile.ZipFile("huge.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("header.npy", bytes(2**21))
    with pytest.raises(InputError, match="limit of 1 MiB"):
        nac_control.load("huge.npz")


def test_a_kill_during_a_save_leaves_the_previous_checkpoint_whole(run):
    saver = (
        "from pathlib import Path; import numpy as np\n"
        "from nac_control.storage.checkpoint import *\n"
        "saved = read_checkpoint('run'); saved.memory['padding'] = np.zeros(10**8)\n"
        "write_checkpoint(Path('run/policy.npz'), saved)"
    )
    draft = Path("run/.policy.npz.part")
    with subprocess.Popen([sys.executable, "-c", saver]) as process:
        while process.poll() is None and not (draft.exists() and draft.stat().st_size):
            time.sleep(0.001)
        process.kill()
    assert draft.exists()
    assert actions(nac_control.load("run")) == actions(run.policy)


@pytest.mark.parametrize("observation", [[0.1], [0.1, np.nan], [np.inf, 0.0]])
def test_a_policy_refuses_an_unfit_observation(run, observation):
    with pytest.raises(InputError, match="angle, rate"):
        run.policy.act(observation)
