"""False alarms of the guard, and its time to notice a frozen encoder, on the stand-in's own clock.

Each run learns for a while. At random moments a copy of it has an encoder frozen.
"""

import argparse
import math
import os
import struct
from dataclasses import replace

import numpy as np
from joblib import Parallel, delayed
from rigs import ROOT
from standin.loop import Loop
from standin.robot import BUILDS, Build

from nac_control.agents.roles import Frozen
from nac_control.settings.files import shipped_robots

SECONDS, STRIKES, PATIENCE = 150.0, 6, 5.0
FREEZES = [("cart", "pole"), ("cart",), ("pole",)]
CONFIGS = {
    "lab": ROOT / "test/standin/lab.yaml",
    "workshop": ROOT / "test/standin/workshop.yaml",
    "gazebo": ROOT / "config/gazebo.yaml",
}
MAX_FORCES = {"lab": 10.0, "workshop": 15.0, "gazebo": 100.0}
CASES = ("as built", "not learning", "a hand on the pole", "a sticking cart", "coarse encoders", "all three")


def varied(name: str, case: str, rng: np.random.Generator) -> Build:
    build = BUILDS[name]
    if case in ("a sticking cart", "all three"):
        build = replace(build, cart_friction=rng.uniform(0.05, 0.3) * MAX_FORCES[name], sticks=True)
    if case in ("coarse encoders", "all three"):
        cart = replace(build.cart, count=rng.uniform(0.0005, 0.003))
        build = replace(
            build, cart=cart, pole=replace(build.pole, count=math.tau / rng.choice([400, 600, 1024]))
        )
    return build


def seconds_to_disarm(loop: Loop, parts: tuple[str, ...]) -> float:
    """In a copy of this process, which spares copying the robot and the learner."""
    read, write = os.pipe()
    if not (child := os.fork()):
        start = loop.robot.time
        loop.robot.freeze(*parts)
        loop.run(PATIENCE, until=lambda: not loop.interlock.armed)
        os.write(write, struct.pack("d", math.inf if loop.interlock.armed else loop.robot.time - start))
        os._exit(0)
    os.close(write)
    with open(read, "rb") as answer:
        os.waitpid(child, 0)
        return struct.unpack("d", answer.read())[0]


def run(name: str, case: str, seed: int) -> tuple[int, list[list[float]]]:
    rng = np.random.default_rng(seed)
    loop = Loop(varied(name, case, rng), config=CONFIGS[name], seed=seed)
    strikes = sorted(SECONDS * rng.random(STRIKES) ** 2)  # more of them while it still falls
    alarms, times = 0, []
    while loop.robot.time < SECONDS:
        if case in ("a hand on the pole", "all three"):
            loop.robot.gripped = loop.pilot.running and rng.random() < (0.9 if loop.robot.gripped else 0.05)
        if case == "not learning" and loop.trainer.progress.calm_steps > 250 and loop.trainer.agent.fits:
            loop.pilot.swap_agent(Frozen(loop.trainer.agent.policy(), {}, loop.trainer.settings, None))
        loop.run(0.3)
        if not loop.interlock.armed:
            alarms += 1
            loop.interlock.arm()
        elif strikes and loop.robot.time > strikes[0] and loop.guard.applied[0]:
            strikes.pop(0)
            loop.robot.gripped = False
            times.append([seconds_to_disarm(loop, parts) for parts in FREEZES])
    return alarms, times


def run_shipped(robot: str, seed: int) -> tuple[int, list[list[float]]]:
    """Each joint in turn is frozen, once it balances."""
    loop, alarms, times = Loop(robot, seed=seed), 0, []
    while loop.robot.time < SECONDS:
        loop.run(SECONDS / STRIKES, until=lambda: not loop.interlock.armed)
        if not loop.interlock.armed:
            alarms += 1
            loop.interlock.arm()
        elif loop.guard.motors.active:
            times.append([seconds_to_disarm(loop, (name,)) for name in loop.robot.names])
    return alarms, times


def summary(times: np.ndarray) -> str:
    return f"{np.mean(times <= 1):.0%}, {np.mean(times <= 2):.0%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument(
        "--shipped", action="store_true", help="the shipped robots, in place of the cart-poles"
    )
    args = parser.parse_args()
    if args.shipped:
        print("| Robot | False alarms | Each joint's |\n|---|---|---|")
        for robot in shipped_robots():
            trials = (delayed(run_shipped)(robot, args.seed + seed) for seed in range(args.seeds))
            alarms, times = zip(*Parallel(-1)(trials), strict=True)
            cells = "; ".join(map(summary, np.concatenate(times).T))
            print(f"| `{robot}` | {sum(alarms)} in {args.seeds} runs | {cells} |", flush=True)
        return
    print("| Case | False alarms | Both frozen | The cart's | The pole's |\n|---|---|---|---|---|")
    for case in CASES:
        trials = [(name, case, args.seed + seed) for name in BUILDS for seed in range(args.seeds)]
        alarms, times = zip(*Parallel(-1)(delayed(run)(*trial) for trial in trials), strict=True)
        cells = " | ".join(map(summary, np.concatenate(times).T))
        print(f"| {case} | {sum(alarms)} in {len(trials)} runs | {cells} |", flush=True)


if __name__ == "__main__":
    main()
