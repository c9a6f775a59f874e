"""What `nac bench speed` times of each feature: a Python call, a command, or both."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from nac_control.bench import sweep
from nac_control.bench.trials import Bench
from nac_control.processes import flags
from nac_control.reports.inspection import describe
from nac_control.reports.page import report_page
from nac_control.storage.checkpoint import load, read_checkpoint, write_checkpoint
from nac_control.storage.export_c import c_header
from nac_control.training.evaluation import evaluate
from nac_control.training.offline import fit
from nac_control.training.train import train
from nac_control.world.tasks import Pendulum

Job = tuple[str, Callable[[], object] | None, list[object]]
_STAGES = "[{observations: [angle, rate], until_episodes: 3}, {}]"
TRAININGS: dict[str, dict[str, Any]] = {
    "train, 5,000 steps": {"steps": 5000},
    "train, 2 million steps": {"steps": 2_000_000},
    "train, preset paper, 1 million steps": {"steps": 1_000_000, "preset": "paper"},
    "train, the general loop, 300,000 steps": {"steps": 300_000, "task": f"{__name__}:OwnTask"},
    "train, cartpole in stages, 20,000 steps": {"steps": 20_000, "task": "cartpole", "stages": _STAGES},
    "train, cartpole, recording, 20,000 steps": {"steps": 20_000, "task": "cartpole", "record": True},
    "train, fac, swingup, 800 steps": {"steps": 800, "task": "swingup", "algorithm": "fac"},
}


class OwnTask(Pendulum):
    """As a user's task, it does not get the fused loop."""


def jobs(scratch: Path, out: Path, seed: int) -> Iterator[Job]:
    """Each writes in `out`. Their inputs are made between them, in `scratch`."""
    yield "help", None, ["--help"]
    yield "train help", None, ["train", "--help"]
    for name, given in TRAININGS.items():
        given = given | {"seed": seed, "out": out}
        yield name, partial(train, **given), ["train", *flags(given)]

    for steps in (100_000, 3000):
        size, run = f"{steps:,} steps", scratch / f"run-{steps}"
        train("cartpole", steps=steps, memory=steps, record=True, seed=seed, out=run)
        bag, given = run / "bag", {"seed": seed, "out": out}
        yield f"save, {size}", partial(write_checkpoint, out / "policy.npz", read_checkpoint(run)), []
        yield f"load, {size}", partial(load, run), ["inspect", run / "policy.npz"]
        yield f"inspect a bag, {size}", partial(describe, bag, lambda note: None), ["inspect", bag]
        yield f"fit, {size}", partial(fit, bag, **given), ["fit", bag, *flags(given)]
        yield f"report, {size}", partial(report_page, [run]), ["report", run, "--out", out / "report.html"]
    for count in (10, 200):
        yield (
            f"eval, {count} episodes",
            partial(evaluate, run, episodes=count),
            ["eval", run, "--episodes", count],
        )

    for width in (32, 512):
        size, run = f"{width} by {width}", scratch / f"network-{width}"
        train("cartpole", algorithm="fac", actor_layers=[width, width], steps=1, seed=seed, out=run)
        yield f"export to C, {size}", partial(_to_c, run), ["export", run, "--out", out / "policy.h"]
        if find_spec("onnx"):
            yield (
                f"export to ONNX, {size}",
                partial(_to_onnx, run),
                ["export", run, "--out", out / "policy.onnx"],
            )

    given, run = {"task": "cartpole", "episodes": 6}, scratch / "sweep"
    for count in (4, 20):
        words = flags(given | {"seed": seed, "seeds": count, "out": out})
        yield f"sweep, {count} seeds", None, ["bench", "sweep", *words]
    sweep.run(Bench(run, 10, seed, settings=given, grid={"plant.lag_steps": [0, 1, 2, 3]}))
    yield "report, 40 runs", partial(report_page, [run]), ["report", run, "--out", out / "report.html"]


def _to_c(run: Path) -> str:
    return c_header(load(run), "policy", "cartpole", 25.0)


def _to_onnx(run: Path) -> bytes:
    from nac_control.storage.export_onnx import onnx_model

    return onnx_model(load(run), "cartpole", 25.0)
