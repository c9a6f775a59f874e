"""Where trials run: in this process, on this machine's cores, or on a Dask cluster."""

import logging
import os
import signal
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import BrokenExecutor, CancelledError
from functools import partial
from threading import Lock
from typing import Any

from joblib import Parallel, delayed

from nac_control.bench.fingerprint import source_digest
from nac_control.errors import InputError, RunError, require
from nac_control.processes import exit_with
from nac_control.threads import one_thread

Trial = Callable[..., Any]
Calls = Mapping[int, Mapping[str, Any]]
Results = Iterator[tuple[int, Any]]
"""Each call's key and result, as it finishes."""

CONNECT_SECONDS = 5
LOSSES_IN_A_ROW = 3
_one_at_a_time = Lock()


def on_cores(trial: Trial, calls: Calls, jobs: int) -> Results:
    """`jobs` processes, or one a core if it is -1. If one dies, the unfinished calls start again."""
    left, losses, home = dict(calls), 0, (os.getcwd(), os.getpid())
    while left:
        pool = Parallel(jobs, return_as="generator_unordered", batch_size=1)
        try:
            for key, result in pool([delayed(_run_near)(*home, trial, *call) for call in left.items()]):
                del left[key]
                losses = 0
                yield key, result
        except BrokenExecutor as error:
            losses += 1
            if losses == LOSSES_IN_A_ROW:
                raise RunError(
                    f"workers died {losses} times in a row; if memory ran out, try fewer --jobs"
                ) from error


def on_cluster(trial: Trial, calls: Calls, address: str, say: Callable[[str], None]) -> Results:
    """The scheduler gives a lost worker's calls to another."""
    require("distributed", "--cluster needs Dask: install this package with its [cluster] extra")
    from distributed import Client, KilledWorker, as_completed
    from distributed.comm import CommClosedError

    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # its tracebacks bury our one message
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cluster: no Dask scheduler answers at {address} ({error})") from error
    with client:
        try:
            if not client.nthreads():
                say(f"waiting for a worker: start one with `dask worker {address} --nthreads 1`")
            run = partial(_run_far, source_digest(), trial)
            keys = {client.submit(run, call, pure=False): key for key, call in calls.items()}
            yield from (
                (keys.pop(future), future.result()) for future in as_completed(list(keys), loop=client.loop)
            )
        except KilledWorker as error:
            raise RunError(f"cluster: one trial ended every worker that took it ({error})") from error
        except (CancelledError, CommClosedError) as error:
            raise RunError(f"cluster: lost the scheduler at {address}; run this again to resume") from error


def _run_near(folder: str, parent: int, trial: Trial, key: int, call: Mapping[str, Any]) -> tuple[int, Any]:
    if os.getpid() != parent:
        os.chdir(folder)
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to answer
        exit_with(parent)
    return key, _run(trial, call)


def _run_far(source: str, trial: Trial, call: Mapping[str, Any]) -> Any:
    if source != source_digest():
        raise RunError("a worker has another version of nac_control; install the same one, and restart it")
    return _run(trial, call)


def _run(trial: Trial, call: Mapping[str, Any]) -> Any:
    # Threads of one worker would gain nothing, and would count each other's CPU time.
    with _one_at_a_time, one_thread():
        return trial(**call)
