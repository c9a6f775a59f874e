"""How long after each fault the stand-in's driver has received a zero force that then stays."""

import argparse
import math
import random
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rigs import FATAL, PASSING, Rig, standin

PERIOD = 0.04  # s; the stand-in's config asks for 25 Hz
WATCH = 0.5  # s


@contextmanager
def running_rig() -> Iterator[Rig]:
    with standin() as rig:
        rig.event("hold")  # so that no fall zeroes the force first
        rig.start(out=rig.ros.folder / "run")
        yield rig


def milliseconds_to_zero(rig: Rig, fault: Callable[[Rig], object]) -> float:
    """The fault strikes at a random moment of a control period in which a force is applied."""
    while True:
        rig.wait_for_force()
        time.sleep(random.uniform(0, PERIOD))
        if rig.forces()[-1][1]:
            seconds = rig.seconds_to_zero(fault, WATCH)
            return math.inf if seconds is None else 1000 * seconds


def report(name: str, times: list[float]) -> None:
    print(f"| {name} | {statistics.median(times):.0f} | {max(times):.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tries", type=int, default=20)
    tries = range(parser.parse_args().tries)
    print("| Fault | Median, ms | Worst, ms |\n|---|---|---|")
    with running_rig() as rig:
        for name, (fault, cure) in PASSING.items():
            times = []
            for _ in tries:
                times.append(milliseconds_to_zero(rig, fault))
                cure(rig)
            report(name, times)
    for name, fault in FATAL.items():
        times = []
        for _ in tries:
            with running_rig() as rig:
                times.append(milliseconds_to_zero(rig, fault))
        report(name, times)


if __name__ == "__main__":
    main()
