"""How long after each fault a stand-in's driver has received, for every motor, a stop that then stays."""

import argparse
import math
import random
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rigs import FATAL, PASSING, AnyRig, Rig, restless_arm, standin

PERIOD = 0.04  # s; the longest of the stand-ins' control periods
WATCH = 0.5  # s
CART_POLE = "cart-pole"
RIGS = CART_POLE, "effort", "velocity", "position"
"""The last three are the interfaces of a two-motor arm."""


@contextmanager
def running_rig(name: str) -> Iterator[Rig]:
    with standin() if name == CART_POLE else standin(name, kind=restless_arm) as rig:
        if name == CART_POLE:
            rig.event("hold")  # so that no fall zeroes the force first
            rig.start(out=rig.ros.folder / "run")
        yield rig


def milliseconds_to_stop(rig: Rig, fault: Callable[[Rig], object]) -> float:
    """The fault strikes at a random moment of a control period in which the motors are driven."""
    while True:
        rig.wait_for_force()
        time.sleep(random.uniform(0, PERIOD))
        if isinstance(rig, AnyRig):
            stop = rig.stop_after(fault, WATCH)
            stopped = not any(stop.commands) or math.dist(stop.commands, stop.positions) < 0.05
            # A setpoint that merely stays is a stop only once the servo has got there.
            seconds = max(stop.seconds, stop.seconds_to_rest * any(stop.commands))
            return 1000 * seconds if stopped else math.inf
        if rig.forces()[-1][1]:
            seconds = rig.seconds_to_zero(fault, WATCH)
            return math.inf if seconds is None else 1000 * seconds


def times_by_fault(name: str, tries: int) -> Iterator[tuple[str, list[float]]]:
    with running_rig(name) as rig:
        for fault_name, (fault, cure) in PASSING.items():
            times = []
            for _ in range(tries):
                times.append(milliseconds_to_stop(rig, fault))
                cure(rig)
            yield fault_name, times
    for fault_name, fault in FATAL.items():
        times = []
        for _ in range(tries):
            with running_rig(name) as rig:
                times.append(milliseconds_to_stop(rig, fault))
        yield fault_name, times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tries", type=int, default=20)
    parser.add_argument("--rigs", nargs="+", choices=RIGS, default=RIGS)
    args = parser.parse_args()
    print("| Rig | Fault | Median, ms | Worst, ms |\n|---|---|---|---|")
    for name in args.rigs:
        for fault, times in times_by_fault(name, args.tries):
            print(f"| {name} | {fault} | {statistics.median(times):.0f} | {max(times):.0f} |", flush=True)


if __name__ == "__main__":
    main()
