"""Run folders that release 0.1.0 wrote."""

import json

import numpy as np
import pytest
from shared_data import shared_folder

import nac_control
from nac_control.cli import main
from nac_control.storage.checkpoint import read_checkpoint
from nac_control.storage.run_folder import RunFolder
from nac_control.training.configure import resolve
from nac_control.world.spaces import End

RUNS = [
    *("aknac-paper", "cacla", "fac-gym", "fac-stages", "fitted", "knac-acrobot", "knac-cartpole"),
    *("knac-pendulum", "nfac", "nfq", "nodes-realtime", "ntd", "td-nac"),
]


@pytest.fixture
def released():
    return shared_folder("NAC_RELEASED") / "e906b77"


@pytest.mark.parametrize("name", RUNS)
def test_it_acts_as_it_did_resumes_and_is_reported(released, name, caplog):
    folder, expected = released / name, json.loads((released / "expected.json").read_text())[name]
    actions = [nac_control.load(folder).act(observation) for observation in expected["observations"]]
    assert np.ravel(actions) == pytest.approx(expected["actions"], abs=1e-5)
    nac_control.train(policy=folder, config=folder / "config.yaml", steps=1, record=False, out="resumed")
    assert len(read_checkpoint("resumed").memory["rows"]) >= expected["stored_transitions"]
    assert not caplog.messages
    assert resolve({"config": folder / "config.yaml"}).seed == read_checkpoint(folder).settings["seed"]
    assert main(["report", str(folder), "--out", "report.html"]) == 0
    if (folder / "bag").exists():
        assert nac_control.fit(folder).fitted


def test_what_its_header_does_not_say_is_worked_out(released):
    checkpoints = {name: read_checkpoint(released / name) for name in RUNS}
    assert [name for name in RUNS if checkpoints[name].progress.sources] == ["fitted"]
    assert [name for name in RUNS if not checkpoints[name].policy.spaces.rate] == ["fac-gym"]


@pytest.mark.parametrize("name", RUNS)
def test_its_stored_transitions_get_the_ends_that_its_table_gives(released, name):
    ends = read_checkpoint(released / name).batch().ends
    episodes = RunFolder(released / name).read_episodes()
    if name not in ("fitted", "fac-stages"):  # one has no episodes, and the other's stages cut them short
        assert (ends == End.FAILED).sum() == sum(episode.failed for episode in episodes)
        assert (ends == End.TIME_LIMIT).sum() >= sum(episode.end == End.TIME_LIMIT for episode in episodes)
    assert len(ends) == json.loads((released / "expected.json").read_text())[name]["stored_transitions"]


def test_the_paper_preset_repeats_its_run(released):
    episodes = nac_control.train(config=released / "aknac-paper/config.yaml").episodes
    expected = RunFolder(released / "aknac-paper").read_episodes()
    assert [episode.steps for episode in episodes] == [episode.steps for episode in expected]
    assert [episode.total_reward for episode in episodes] == pytest.approx(
        [each.total_reward for each in expected]
    )
