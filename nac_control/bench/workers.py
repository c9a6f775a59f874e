"""Where trials run: in this process, on this machine's cores, or on a Dask cluster."""

import logging
import os
import signal
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import BrokenExecutor, CancelledError
from functools import partial
from threading import Lock
from typing import Any

from joblib import effective_n_jobs
from joblib.externals import loky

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
    left, losses, workers = dict(calls), 0, effective_n_jobs(jobs)
    if workers == 1:
        yield from ((key, _run(trial, call)) for key, call in calls.items())
    while left and workers > 1:
        pool = loky.get_reusable_executor(workers, initializer=_start, initargs=(os.getcwd(), os.getpid()))
        try:
            keys = {pool.submit(_run, trial, call): key for key, call in left.items()}
            for future in loky.as_completed(keys):
                result, losses = future.result(), 0
                del left[keys[future]]
                yield keys.pop(future), result
        except BrokenExecutor as error:
            if (losses := losses + 1) == LOSSES_IN_A_ROW:
                advice = "if memory ran out, try fewer --jobs"
                raise RunError(f"workers died {losses} times in a row; {advice}") from error
        finally:
            if left:
                pool.shutdown(kill_workers=True)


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
            for future in as_completed(list(keys), loop=client.loop):
                yield keys.pop(future), future.result()
        except KilledWorker as error:
            raise RunError(f"cluster: one trial ended every worker that took it ({error})") from error
        except (CancelledError, CommClosedError) as error:
            raise RunError(f"cluster: lost the scheduler at {address}; run this again to resume") from error


def _start(folder: str, parent: int) -> None:
    os.chdir(folder)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to answer
    exit_with(parent)


def _run_far(source: str, trial: Trial, call: Mapping[str, Any]) -> Any:
    if source != source_digest():
        raise RunError("a worker has another version of nac_control; install the same one, and restart it")
    return _run(trial, call)


def _run(trial: Trial, call: Mapping[str, Any]) -> Any:
    # Threads of one worker would gain nothing, and would count each other's CPU time.
    with _one_at_a_time, one_thread():
        return trial(**call)
