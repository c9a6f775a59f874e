"""One BLAS thread: at these sizes more only cost time, starve the nodes and change the order of sums."""

import os
from contextlib import AbstractContextManager, nullcontext
from importlib.util import find_spec
from typing import Any


def start_with_one_thread() -> None:
    """For a command or a node, before NumPy loads."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"


def one_thread() -> AbstractContextManager[Any]:
    """For a call from a user's program. A stock robot goes without: rosdep has no key for threadpoolctl."""
    if find_spec("threadpoolctl") is None:
        return nullcontext()
    from threadpoolctl import threadpool_limits

    limits: AbstractContextManager[Any] = threadpool_limits(1)
    return limits
