"""Falls until the real nodes, with default settings and in real time, balance the stand-in for 30 s."""

import argparse
import csv
import math
import time

from rigs import ROOT, standin

STEPS = 750  # 30 s at 25 Hz
MOST_FALLS = 30
BUILDS = {
    "lab": ([], ROOT / "test/standin/lab.yaml"),
    "workshop": (["--person"], ROOT / "test/standin/workshop.yaml"),
    "gazebo": (["--clock"], ROOT / "config/gazebo.yaml"),
}


def falls_until_balanced(build: str, algorithm: str, seed: int) -> float:
    flags, config = BUILDS[build]
    with standin(build, "--seed", seed, *flags) as rig:
        out = rig.ros.folder / "run"
        limits = {"episode_steps": STEPS, "stop_when_balanced": 1, "episodes": MOST_FALLS + 1}
        run = rig.start(config=config, out=out, algorithm=algorithm, seed=seed, **limits)
        while run.poll() is None and "[ERROR]" not in run.output:  # as a false alarm of the guard is
            time.sleep(0.5)
        if run.poll() != 0:
            raise SystemExit(run.output)
        with (out / "episodes.csv").open() as rows:
            *falls, last = csv.DictReader(rows)
    return len(falls) if last["failed"] == "0" else math.inf


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--builds", nargs="+", choices=BUILDS, default=list(BUILDS))
    parser.add_argument("--algorithms", nargs="+", default=["knac"])
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    print("| Algorithm | Build | Falls, by seed |\n|---|---|---|")
    for algorithm in args.algorithms:
        for build in args.builds:
            falls = [falls_until_balanced(build, algorithm, 1000 + seed) for seed in range(args.seeds)]
            cells = ", ".join(str(count) if count <= MOST_FALLS else f"over {MOST_FALLS}" for count in falls)
            print(f"| `{algorithm}` | `{build}` | {cells} |", flush=True)


if __name__ == "__main__":
    main()
