"""Every feature's time, from Python, from the command and in the nodes, on small inputs and large ones."""

import json
import shutil
import time
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from subprocess import PIPE
from tempfile import TemporaryDirectory
from timeit import repeat, timeit
from typing import Any

import numpy as np

from nac_control import processes
from nac_control.bench.speed_features import TRAININGS, jobs
from nac_control.bench.trials import Bench
from nac_control.compiled import COMPILED
from nac_control.errors import InputError, RunError
from nac_control.settings.run import ALGORITHMS
from nac_control.threads import one_thread
from nac_control.training.from_bags.experience import Say
from nac_control.training.train import Training
from nac_control.training.trainer import Trainer
from nac_control.world.spaces import Array

Figures = dict[str, Any]

STEP_SECONDS = 1.5
JOB_SECONDS = 1.0
LARGE_TASK = "gym:Hopper-v5"
_GYM = bool(find_spec("gymnasium") and find_spec("mujoco"))
_POLICIES: dict[str, dict[str, Any]] = {
    "knac, pendulum": {},
    "fac, cartpole": {"algorithm": "fac", "task": "cartpole"},
    "fac, Pendulum-v1": {"algorithm": "fac", "task": "gym:Pendulum-v1"},
    "fac, 256 by 256, Hopper-v5": {"algorithm": "fac", "task": LARGE_TASK, "actor_layers": [256, 256]},
}


def run(bench: Bench) -> Figures:
    if bench.settings or bench.seed_count:
        raise InputError("speed has inputs of its own, and takes no settings but --seed")
    cases = {"act": _act, "step": _step, "features": _features, "nodes": _nodes}
    chosen = bench.select(list(cases))
    figures: Figures = {"numba": COMPILED}
    with one_thread():
        for done, name in enumerate(chosen):

            def say(note: str, share: float = done / len(chosen), case: str = name) -> None:
                bench.report(share, f"{case}: {note}")

            figures[name] = cases[name](bench.first_seed, say)
    return figures


def _act(seed: int, say: Say) -> Figures:
    """Microseconds for `policy.act`, on an observation as the task's own users hold it."""
    figures = {}
    for name, given in _POLICIES.items():
        gym = str(given.get("task")).startswith("gym:")
        if _GYM or not gym:
            say(name)
            training = Training({**given, "seed": seed, "episodes": 2, "episode_steps": 50})
            observation = training.world.reset(0).astype(np.float32 if gym else np.float64)
            policy = training.run().policy
            names = {"act": policy.act, "seen": observation}
            figures[f"{name}, us"] = 1e4 * median(repeat("act(seen)", number=100, repeat=200, globals=names))
    return figures


def _step(seed: int, say: Say) -> Figures:
    figures = {}
    for algorithm in ALGORITHMS:
        for task in ("pendulum", LARGE_TASK if _GYM and algorithm != "nfq" else "cartpole"):
            say(name := f"{algorithm}, {task}")
            given = {"algorithm": algorithm, "task": task, "seed": seed}
            _time_steps(Training(given), 0.0)  # loads the kernels
            figures[name] = _time_steps(Training(given), STEP_SECONDS)
    return figures


def _time_steps(training: Training, seconds: float) -> Figures:
    """What the learner node calls for each state: store, act and learn. Fits are timed apart."""
    trainer, world, clock = training.trainer, training.world, time.perf_counter
    steps: list[float] = []
    fits: list[float] = []

    def fit() -> None:
        start = clock()
        trainer.fit()
        fits.append(clock() - start)

    trainer.request_fit = fit
    deadline = clock() + seconds
    while not steps or clock() < deadline:
        action: Array | None = trainer.begin(world.reset(trainer.progress.episodes))
        while action is not None:
            outcome, fitted = world.step(action), len(fits)
            start = clock()
            action = trainer.step(*outcome)
            steps.append(clock() - start - sum(fits[fitted:]))
    middle, p99 = 1e6 * np.percentile(steps, [50, 99])
    figures = {"median_us": middle, "p99_us": p99, "agent_p99_us": _agent_p99_us(trainer, len(steps))}
    return figures | ({"fit_ms": 1e3 * median(fits)} if fits else {})


def _agent_p99_us(trainer: Trainer, count: int) -> float:
    """Acting and learning alone, on the latest stored transitions."""
    agent, times = trainer.agent, []
    for transition in trainer.memory.batch(min(count, len(trainer.memory), 5000)).transitions():
        start = time.perf_counter()
        agent.step(transition)
        times.append(time.perf_counter() - start)
    return 1e6 * float(np.percentile(times, 99))


def _features(seed: int, say: Say) -> Figures:
    figures: Figures = {}
    with TemporaryDirectory() as scratch:
        out = Path(scratch, "out")
        for name, call, words in jobs(Path(scratch), out, seed):
            say(name)
            ways = {"python_s": call, "command_s": words and partial(_python, "nac_control", *words)}
            figures[name] = {way: _seconds(work, out) for way, work in ways.items() if work}
            if name in TRAININGS:
                figures[name]["steps_per_s"] = TRAININGS[name]["steps"] / figures[name]["python_s"]
    return figures


def _seconds(work: Any, out: Path) -> float:
    """The least of a few tries, since the first may load modules and kernels. `out` is empty for each."""
    times: list[float] = []
    while len(times) < 20 and sum(times) < JOB_SECONDS * (3 if len(times) == 1 else 1):
        out.mkdir()
        times.append(timeit(work, "gc.enable()", number=1))
        shutil.rmtree(out)
    return min(times)


def _nodes(seed: int, say: Say) -> Figures:
    if find_spec("rclpy") is None:
        return {"skipped": "rclpy is not installed"}
    from nac_control.bench import nodes

    say("lockstep, bare relays, and launch to the first force")
    figures = json.loads(_python(nodes.__name__).splitlines()[-1])
    return {**figures, "share_of_relays": figures["lockstep_steps_per_s"] / figures["relay_steps_per_s"]}


def _python(module: str, *words: object) -> bytes:
    process = processes.start(processes.python(module, *words), stdout=PIPE, stderr=PIPE)
    output, errors = process.communicate()
    if process.returncode:
        raise RunError(f"`python -m {module} {' '.join(map(str, words))}` failed:\n{errors.decode()}")
    return output
