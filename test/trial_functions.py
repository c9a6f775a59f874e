"""Trials for the tests of the runner, in a module that workers can import."""

import os
import signal
from pathlib import Path

import numpy as np


def square(number, folder=".", fatal=None):
    """Notes each call. The first call with the `fatal` number kills its own process."""
    with Path(folder, "calls").open("a") as file:
        print(number, file=file)
    if number == fatal and not Path(folder, "killed").exists():
        Path(folder, "killed").touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return {"square": np.int64(number) ** 2}


def always_die():
    os.kill(os.getpid(), signal.SIGKILL)


def read_rate(given):
    return Path(given["config"]).read_text()
