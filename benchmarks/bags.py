"""The figures of docs/bags.md: reading a long bag, fitting from poor recordings, and ranking policies."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
import recordings
from recordings import SESSIONS

import nac_control
from nac_control.bench.trials import FIRST_SEED
from nac_control.data.history import History
from nac_control.data.transitions import Batch
from nac_control.policies.policy import Layer, Policy
from nac_control.training.estimate import Trials
from nac_control.training.evaluation import Tester
from nac_control.training.offline import hold_out

SESSION_SECONDS = 180
RANKED_POLICIES = 20
DISCOUNTS = (0.5, 0.7, 0.8, 0.9, 0.95)  # the rival estimate is given its best


def long_bag(path: Path, minutes: int, storage: str) -> None:
    """One minute of 1 kHz states, repeated, beside a camera that is not to be decoded."""
    minute, _ = recordings.drive(SESSIONS["gazebo"], 60, FIRST_SEED)
    minute += [("/camera", frame / 10, bytes(20_000)) for frame in range(600)]
    minute.sort(key=lambda message: message[1])
    messages = ((topic, 61 * repeat + at, data) for repeat in range(minutes) for topic, at, data in minute)
    recordings.write_bag(path, messages, storage, {"/camera": "sensor_msgs/msg/Image"})


def read(arguments: argparse.Namespace, scratch: Path) -> None:
    """The whole of `nac fit`, in a process of its own."""
    config = scratch / "rig.yaml"
    config.write_text(json.dumps(SESSIONS["gazebo"].settings()))
    for storage in ("mcap", "sqlite3"):
        for minutes in (6, 60):
            bag = scratch / f"{storage}-{minutes}"
            long_bag(bag, minutes, storage)
            command = ["-m", "nac_control", "fit", bag, "--config", config, "--out", f"{bag}-fit", "--json"]
            started = time.perf_counter()
            with subprocess.Popen(
                [sys.executable, *command], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
            ) as child:
                figures = json.load(child.stdout)
                _, _, usage = os.wait4(child.pid, 0)
            print(
                f"{storage}, {minutes} min: {time.perf_counter() - started:.1f} s "
                f"({usage.ru_utime + usage.ru_stime:.1f} s of CPU), {usage.ru_maxrss / 1024:.0f} MiB, "
                f"{figures['transitions']} transitions"
            )


def recorded(name: str, seed: int, scratch: Path) -> Path:
    session, bag = SESSIONS[name], scratch / f"{name.replace(' ', '_')}-{seed}"
    if not bag.exists():
        recordings.write_bag(bag, recordings.drive(session, SESSION_SECONDS, seed)[0], session.storage)
    return bag


def fit(arguments: argparse.Namespace, scratch: Path) -> None:
    for name in arguments.case or [*SESSIONS, "pendulum"]:
        passed, foreseen, started = 0, 0, time.process_time()
        for seed in range(arguments.seed, arguments.seed + arguments.seeds):
            given = {"algorithm": arguments.algorithm, "seed": seed}
            if name == "pendulum":
                bag = recordings.write_bag(
                    scratch / f"random-{time.time_ns()}", recordings.random_pendulum(30, seed)
                )
                result = nac_control.fit(bag, "pendulum", **given)
                balanced = not Tester(result.settings).score(result.policy, 1).episodes[0].failed
            else:
                result = nac_control.fit(recorded(name, seed, scratch), **given, **SESSIONS[name].settings())
                balanced = recordings.try_policy(result.policy, SESSIONS[name], seed + 1)[0] == 30
            passed += balanced
            foreseen += bool(result.estimate) and balanced == (result.estimate.lasted >= 0.5)
        print(
            f"{name}: {passed} of {arguments.seeds} balance; the estimate foresaw {foreseen} outcomes "
            f"({time.process_time() - started:.0f} s of CPU)",
            flush=True,
        )


def spoiled(policy: Policy, rng: np.random.Generator) -> Policy:
    """The policy with each observation scaled at random, from a little to ruinously."""
    (weights, bias, activation), *rest = policy.layers
    scales = np.exp(rng.uniform(0.2, 1.2) * rng.standard_normal((len(weights), 1)))
    return Policy(policy.spaces, [Layer(weights * scales, bias, activation), *rest])


def fitted_q(policy: Policy, batch: Batch, discount: float) -> float:
    """The rival estimate, fitted Q evaluation: the policy's mean value, by LSTD-Q on quadratic features."""

    def features(observations: np.ndarray, actions: np.ndarray, earlier: np.ndarray) -> np.ndarray:
        inputs = np.column_stack([observations, actions, earlier, np.ones(len(batch))])
        rows, columns = np.triu_indices(inputs.shape[1])
        return inputs[:, rows] * inputs[:, columns]

    def following(observations: np.ndarray, earlier: np.ndarray) -> np.ndarray:
        return features(observations, policy.actions(observations), earlier)

    earlier = History(4, 1, [0.0]).states(batch)[:, 4:]
    now = features(batch.observations, batch.actions, earlier)
    later = following(batch.next_observations, batch.actions) * ~batch.terminal[:, None]
    weights = np.linalg.lstsq(now.T @ (now - discount * later), now.T @ batch.rewards, rcond=None)[0]
    return float(np.mean(following(batch.observations, earlier) @ weights))


def rank(arguments: argparse.Namespace, scratch: Path) -> None:
    for name in arguments.case or SESSIONS:
        session, correlations, rivals, verdicts = SESSIONS[name], [], [], []
        for seed in range(arguments.seed, arguments.seed + arguments.seeds):
            result = nac_control.fit(recorded(name, seed, scratch), seed=seed, **session.settings())
            batch, rng = result.bags[0].batch, np.random.default_rng(seed)
            held_out = batch.select(hold_out(batch, rng))
            in_model = Trials(held_out, batch, result.settings, result.policy.spaces)
            policies = [spoiled(result.policy, rng) for _ in range(RANKED_POLICIES)]
            estimates = [in_model.estimate(policy) for policy in policies]
            trials = [recordings.try_policy(policy, session, seed + 1) for policy in policies]
            truth = [total_reward for _, total_reward in trials]
            correlations.append(spearmanr([estimate.mean_return for estimate in estimates], truth)[0])
            values = [[fitted_q(policy, held_out, discount) for policy in policies] for discount in DISCOUNTS]
            rivals.append([spearmanr(row, truth)[0] for row in values])
            verdicts += [
                (e.lasted >= 0.5, seconds == 30) for e, (seconds, _) in zip(estimates, trials, strict=True)
            ]
        told, balanced = np.array(verdicts).T
        print(
            f"{name}: rank correlation {np.median(correlations):.2f} (least {min(correlations):.2f});"
            f" fitted Q evaluation {np.median(rivals, axis=0).max():.2f};"
            f" of {len(told)} policies {balanced.sum()} balance, {(told & ~balanced).sum()} were "
            f"wrongly trusted and {(~told & balanced).sum()} wrongly doubted",
            flush=True,
        )


def main() -> None:
    benchmarks = {"read": read, "fit": fit, "rank": rank}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("--algorithm", default="knac")
    parser.add_argument("--case", action="append", choices=[*SESSIONS, "pendulum"])
    parser.add_argument("--seed", type=int, default=FIRST_SEED, help="the first one")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--keep", type=Path, help="a folder in which recordings are kept for the next time")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        benchmarks[arguments.benchmark](arguments, arguments.keep or Path(scratch))


if __name__ == "__main__":
    main()
