import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from trial_functions import always_die, read_rate, square

import nac_control
from nac_control.bench import fingerprint, workers
from nac_control.bench.trials import Bench
from nac_control.cli import main
from nac_control.errors import RunError
from nac_control.storage.run_folder import RunFolder

SWEEP = ["bench", "sweep", "--episodes", "2", "--episode_steps", "30", "--seeds", "2", "--json"]
GRID = ["--grid", "discount=0.9,0.95"]
SQUARES = [{"square": number**2} for number in range(6)]


def calls(**extra):
    return [{"number": number, "folder": os.getcwd(), **extra} for number in range(6)]


def called():
    return list(map(int, Path("calls").read_text().split()))


def interrupt(bench_calls, trial=square, after=3):
    def report(completed, note):
        if completed >= after / len(bench_calls):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Bench(Path(), jobs=1, report=report).map("test", trial, bench_calls)


def sweep(capsys, *words):
    assert main([*SWEEP, *words]) == 0
    return json.loads(capsys.readouterr().out)


def tables(folder):
    return {path.relative_to(folder): path.read_text() for path in Path(folder).rglob("episodes.csv")}


def test_an_interrupted_suite_runs_only_what_is_missing_and_says_so():
    interrupt(calls())
    bench = Bench(Path(), jobs=1)
    assert bench.map("test", square, calls()) == SQUARES
    assert (called(), bench.resumed) == ([0, 1, 2, 3, 4, 5], 3)


def test_a_finished_suite_is_measured_afresh():
    for _ in range(2):
        bench = Bench(Path(), jobs=1)
        bench.map("test", square, calls())
        bench.finish()
    assert (len(called()), bench.resumed, Path("unfinished").exists()) == (12, 0, False)


def test_times_are_never_taken_from_an_earlier_run():
    interrupt(calls())
    assert Bench(Path()).map("test", square, calls(), timed=True) == SQUARES
    assert called() == [0, 1, 2, 0, 1, 2, 3, 4, 5]


def test_a_result_cut_short_by_a_kill_is_run_again():
    interrupt(calls())
    for file in Path("unfinished").iterdir():
        file.write_text(file.read_text()[:-1])
    bench = Bench(Path(), jobs=1)
    assert (bench.map("test", square, calls()), bench.resumed) == (SQUARES, 0)


def test_results_of_other_code_are_not_resumed(monkeypatch):
    interrupt(calls())
    monkeypatch.setattr(fingerprint, "source_digest", lambda: "edited")
    Bench(Path(), jobs=1).map("test", square, calls())
    assert len(called()) == 9


def test_results_of_an_edited_file_are_not_resumed():
    Path("rig.yaml").write_text("control_rate: 25")
    reading = [{"given": {"config": "rig.yaml"}}]
    interrupt(reading, read_rate, after=1)
    Path("rig.yaml").write_text("control_rate: 100")
    assert Bench(Path(), jobs=1).map("test", read_rate, reading) == ["control_rate: 100"]


def test_a_killed_process_loses_no_trial():
    assert Bench(Path(), jobs=2).map("test", square, calls(fatal=2)) == SQUARES
    assert called().count(2) == 2


def test_a_trial_that_kills_every_process_ends_in_a_message():
    with pytest.raises(RunError, match="workers died 3 times"):
        Bench(Path(), jobs=2).map("test", always_die, [{}])


def test_a_sweep_leaves_the_runs_that_train_gives_on_any_number_of_cores(capsys):
    Path("mine.yaml").write_text("task: cartpole")
    one = sweep(capsys, *GRID, "--config", "mine.yaml", "--jobs", "1", "--out", "one")
    two = sweep(capsys, *GRID, "--config", "mine.yaml", "--jobs", "2", "--out", "two")
    assert list(one["variants"]) == ["discount=0.9", "discount=0.95"]
    assert (one["variants"], tables("one")) == (two["variants"], tables("two"))
    assert len(tables("one")) == 4
    alone = nac_control.train("cartpole", discount=0.95, episodes=2, episode_steps=30, seed=1001)
    folder = RunFolder("one/2-discount=0.95/seed-1001")
    assert [row[:4] for row in folder.read_episodes()] == [row[:4] for row in alone.episodes]
    assert (
        one["variants"]["discount=0.95"]["test_returns"][1] == nac_control.evaluate(folder.path).mean_return
    )


def test_a_sweep_grows_by_seeds_and_never_overwrites_other_runs(capsys):
    out = sweep(capsys, "--jobs", "1")["out"]
    more = sweep(capsys, "--jobs", "1", "--seeds", "3")
    assert (more["out"], more["resumed_trials"], len(tables(out))) == (out, 2, 3)
    assert main([*SWEEP, "--discount", "0.5", "--out", out]) == 2
    assert "other settings" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--seeds", "0"], "seeds must be at least 1"),
        (["--jobs", "two"], "jobs must be a whole number"),
        (["--seed", "-1"], "seed must be at least 0"),
        (["--jobs", "2", "--cluster", "tcp://127.0.0.1:1"], "not allowed with"),
        (["--grid", "discount"], "a setting and its values"),
        (["--grid", "discout=0.9"], "did you mean 'discount'"),
        (["--grid", "discount=0.9,2"], "discount must be"),
        (["--grid", "seed=1,2"], "use --seeds"),
        (["--task", "swingup", "--grid", "algorithm=knac,nfq"], "algorithm=nfq: nfq cannot learn"),
        (["--seeds", "6000", *GRID], "past the limit"),
    ],
)
def test_a_bad_flag_is_refused_before_any_run(words, cause, capsys):
    assert main([*SWEEP, *words]) == 2
    assert cause in capsys.readouterr().err
    assert tables(".") == {}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A real scheduler and two real workers, on loopback, in a folder of their own."""
    pytest.importorskip("distributed")
    home = tmp_path_factory.mktemp("cluster")
    file = home / "scheduler.json"
    shared = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    commands = [["scheduler", "--port", "0"], *[["worker", "--nthreads", "1", "--no-nanny"]] * 2]
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", "dask", *words, *shared, "--scheduler-file", file],
            cwd=home,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )
        for words in commands
    ]
    try:
        while not (file.exists() and file.read_text().strip().endswith("}")):
            assert processes[0].poll() is None
            time.sleep(0.1)
        yield json.loads(file.read_text())["address"]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_loses_no_trial_with_a_worker_and_gives_what_one_core_gives(cluster, capsys):
    assert Bench(Path(), cluster=cluster).map("test", square, calls(fatal=2)) == SQUARES
    assert called().count(2) == 2
    Path("mine.yaml").write_text("task: cartpole")
    far = sweep(capsys, "--config", "mine.yaml", "--cluster", cluster, "--out", "far")
    near = sweep(capsys, "--config", "mine.yaml", "--jobs", "1", "--out", "near")
    assert (far["variants"], tables("far")) == (near["variants"], tables("near"))


def test_a_worker_with_other_code_is_refused(cluster, monkeypatch):
    monkeypatch.setattr(workers, "source_digest", lambda: "edited")
    with pytest.raises(RunError, match="another version"):
        Bench(Path(), cluster=cluster).map("test", square, calls())


def test_a_missing_scheduler_is_named(monkeypatch, capsys):
    pytest.importorskip("distributed")
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.3)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        assert main([*SWEEP, "--cluster", address]) == 2
    assert f"no Dask scheduler answers at {address}" in capsys.readouterr().err


def test_the_speed_suite_times_each_policy_and_refuses_settings(capsys):
    assert main(["bench", "speed", "--case", "act", "--json"]) == 0
    times = json.loads(capsys.readouterr().out)["act"]
    assert {"knac, pendulum, us", "fac, cartpole, us"} <= times.keys()
    assert min(times.values()) > 0
    assert main(["bench", "speed", "--algorithm", "fac"]) == 2
    assert "takes no settings" in capsys.readouterr().err
