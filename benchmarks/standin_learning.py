"""Falls until the real nodes, with default settings and in real time, balance a stand-in for 30 s."""

import argparse
import csv
import math
import time

from rigs import ROOT, AnyRig, standin

MOST_FALLS = 30
BUILDS = {
    "lab": ([], ROOT / "test/standin/lab.yaml"),
    "workshop": (["--person"], ROOT / "test/standin/workshop.yaml"),
    "gazebo": (["--clock"], ROOT / "config/gazebo.yaml"),
}
WIRINGS = {
    **dict.fromkeys(["pwm_cartpole", "torque_pendulum", "two_motor_arm", "double_cartpole"], "control"),
    **dict.fromkeys(["furuta", "stepper_cartpole"], "split"),
    **dict.fromkeys(["reaction_wheel", "pendubot", "servo_arm"], "named"),
    "balancer": "mobile",
}
"""Of the shipped robots."""


def falls_until_balanced(build: str, algorithm: str, seed: int, later: int) -> str:
    """With `later` more episodes of 30 s, the falls among those follow a plus sign."""
    if build in BUILDS:
        flags, config = BUILDS[build]
        running, given = standin(build, "--seed", seed, *flags), {"config": config, "episode_steps": 750}
    else:
        running, given = standin(build, WIRINGS[build], "--seed", seed, kind=AnyRig), {}
    with running as rig:
        out = rig.ros.folder / "run"
        limits = {"stop_when_balanced": 1 + later, "episodes": MOST_FALLS + 1 + later}
        run = rig.start(out=out, algorithm=algorithm, seed=seed, **given, **limits)
        while run.poll() is None and "[ERROR]" not in run.output:  # as a false alarm of the guard is
            time.sleep(0.5)
        if run.poll() != 0:
            raise SystemExit(run.output)
        with (out / "episodes.csv").open() as rows:
            fell = [row["failed"] == "1" for row in csv.DictReader(rows)]
    first = fell.index(False) if False in fell else math.inf
    return (
        f"over {MOST_FALLS}" if first > MOST_FALLS else f"{first}" + f" + {sum(fell) - first}" * bool(later)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--builds", nargs="+", choices=[*BUILDS, *WIRINGS], default=list(BUILDS))
    parser.add_argument("--algorithms", nargs="+", default=["knac"])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--later", type=int, default=0, help="balanced episodes to go on for")
    args = parser.parse_args()
    print("| Algorithm | Build | Falls, by seed |\n|---|---|---|")
    for algorithm in args.algorithms:
        for build in args.builds:
            seeds = range(args.first_seed, args.first_seed + args.seeds)
            cells = ", ".join(falls_until_balanced(build, algorithm, seed, args.later) for seed in seeds)
            print(f"| `{algorithm}` | `{build}` | {cells} |", flush=True)


if __name__ == "__main__":
    main()
