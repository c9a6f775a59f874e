"""The jobs that `nac bench speed` times: each feature as a Python call and as a command."""

from collections.abc import Callable, Iterator, Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from nac_control.bench import sweep
from nac_control.bench.trials import Bench
from nac_control.reports.inspection import describe
from nac_control.reports.page import report_page
from nac_control.storage.checkpoint import load, read_checkpoint, write_checkpoint
from nac_control.storage.export_c import c_header
from nac_control.training.evaluation import evaluate
from nac_control.training.offline import fit
from nac_control.training.train import train

_STAGES = "[{observations: [angle, rate], until_episodes: 3}, {}]"


class Job(NamedTuple):
    """`call` and `words` are each given an empty folder to write in."""

    name: str
    call: Callable[[Path], object] | None
    words: Callable[[Path], list[object]] | None
    steps: int = 0


def jobs(scratch: Path, seed: int) -> Iterator[Job]:
    """Inputs are made between the jobs, in `scratch`."""
    yield Job("help", None, lambda out: ["--help"])
    yield Job("train help", None, lambda out: ["train", "--help"])

    runs: dict[str, dict[str, Any]] = {
        "5,000 steps": {"steps": 5000},
        "2 million steps": {"steps": 2_000_000},
        "preset paper, 1 million steps": {"steps": 1_000_000, "preset": "paper"},
        "cartpole in stages, 20,000 steps": {"steps": 20_000, "task": "cartpole", "stages": _STAGES},
        "cartpole, recording, 20,000 steps": {"steps": 20_000, "task": "cartpole", "record": True},
        "fac, swingup, 800 steps": {"steps": 800, "task": "swingup", "algorithm": "fac"},
    }
    for name, given in runs.items():
        yield _training(name, {**given, "seed": seed})

    for size, steps in {"small": 3000, "large": 100_000}.items():
        train("cartpole", steps=steps, memory=steps, record=True, seed=seed, out=scratch / size)
        yield from _on_a_run(f"{steps:,} steps", scratch / size, seed)
    yield _evaluation(scratch / "small", 10)
    yield _evaluation(scratch / "small", 200)

    for width in (32, 512):
        network = {"algorithm": "fac", "actor_layers": [width, width], "steps": 1, "seed": seed}
        train("cartpole", out=scratch / str(width), **network)
        yield from _exports(f"{width} by {width}", scratch / str(width))

    given = {"task": "cartpole", "episodes": 6}
    yield _sweep(4, given, seed)
    yield _sweep(20, given, seed)
    sweep.run(Bench(scratch / "sweep", 10, seed, settings=given, grid={"plant.lag_steps": [0, 1, 2, 3]}))
    yield _report("40 runs", scratch / "sweep")


def _flags(given: Mapping[str, Any]) -> list[str]:
    return [f"--{name}={value}" for name, value in given.items()]


def _training(name: str, given: Mapping[str, Any]) -> Job:
    return Job(
        f"train, {name}",
        lambda out: train(out=out, **given),
        lambda out: ["train", *_flags(given), "--out", out],
        given["steps"],
    )


def _on_a_run(size: str, run: Path, seed: int) -> Iterator[Job]:
    bag, checkpoint = run / "bag", read_checkpoint(run)
    yield Job(f"save, {size}", lambda out: write_checkpoint(out / "policy.npz", checkpoint), None)
    yield Job(f"load, {size}", lambda out: load(run), lambda out: ["inspect", run / "policy.npz"])
    yield Job(
        f"inspect a bag, {size}", lambda out: describe(bag, lambda note: None), lambda out: ["inspect", bag]
    )
    yield Job(
        f"fit, {size}",
        lambda out: fit(bag, seed=seed, out=out),
        lambda out: ["fit", bag, "--seed", seed, "--out", out],
    )
    yield _report(size, run)


def _evaluation(run: Path, episodes: int) -> Job:
    return Job(
        f"eval, {episodes} episodes",
        lambda out: evaluate(run, episodes=episodes),
        lambda out: ["eval", run, "--episodes", episodes],
    )


def _exports(size: str, run: Path) -> Iterator[Job]:
    yield Job(
        f"export to C, {size}",
        lambda out: c_header(load(run), "policy", "cartpole", 25.0),
        lambda out: ["export", run, "--out", out / "policy.h"],
    )
    if find_spec("onnx"):
        from nac_control.storage.export_onnx import onnx_model

        yield Job(
            f"export to ONNX, {size}",
            lambda out: onnx_model(load(run), "cartpole", 25.0),
            lambda out: ["export", run, "--out", out / "policy.onnx"],
        )


def _sweep(seeds: int, given: Mapping[str, Any], seed: int) -> Job:
    return Job(
        f"sweep, {seeds} seeds",
        None,
        lambda out: ["bench", "sweep", *_flags(given), "--seed", seed, "--seeds", seeds, "--out", out],
    )


def _report(size: str, runs: Path) -> Job:
    return Job(
        f"report, {size}",
        lambda out: report_page([runs]),
        lambda out: ["report", runs, "--out", out / "report.html"],
    )
