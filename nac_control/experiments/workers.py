"""Where trials run: in this process, on this machine's cores, or on a Dask cluster."""

import logging
import os
import signal
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError, Executor, Future
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from queue import Empty, SimpleQueue
from threading import Lock, Thread
from typing import Any

from nac_control.errors import InputError, RunError
from nac_control.experiments.fingerprint import source_digest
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
    from joblib import effective_n_jobs
    from joblib.externals.loky import get_reusable_executor
    from joblib.externals.loky.process_executor import TerminatedWorkerError

    left, losses, workers = dict(calls), 0, effective_n_jobs(jobs)
    if workers == 1:
        yield from ((key, _run(trial, call)) for key, call in calls.items())
        return
    while left:
        pool = get_reusable_executor(workers, initializer=_start_worker, initargs=(os.getcwd(), os.getpid()))
        try:
            for key, result in _as_finished(pool, partial(_run, trial), dict(left), lambda: None):
                del left[key]
                losses = 0
                yield key, result
        except TerminatedWorkerError as error:
            losses += 1
            if losses == LOSSES_IN_A_ROW:
                raise RunError(
                    f"workers died {losses} times in a row; if memory ran out, try fewer --jobs"
                ) from error
        finally:
            if left:
                pool.shutdown(kill_workers=True)


def on_cluster(trial: Trial, calls: Calls, address: str, say: Callable[[str], None]) -> Results:
    """The scheduler gives a lost worker's calls to another."""
    if find_spec("distributed") is None:
        raise InputError("--cluster needs Dask: install this package with its [cluster] extra")
    from distributed import Client, KilledWorker
    from distributed.comm import CommClosedError

    def check_for_workers() -> None:
        with suppress(OSError):  # a lost scheduler soon cancels the calls
            if client.status == "running" and not client.nthreads():
                say(f"waiting for a worker: start one with `dask worker {address} --nthreads 1`")

    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # its tracebacks bury our one message
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cluster: no Dask scheduler answers at {address} ({error})") from error
    with client:
        try:
            run = partial(_run_far, source_digest(), trial)
            yield from _as_finished(client.get_executor(pure=False), run, calls, check_for_workers)
        except KilledWorker as error:
            raise RunError(f"cluster: one trial ended every worker that took it ({error})") from error
        except (CancelledError, CommClosedError) as error:
            raise RunError(f"cluster: lost the scheduler at {address}; run this again to resume") from error


def _as_finished(pool: Executor, run: Trial, calls: Calls, on_idle: Callable[[], None]) -> Results:
    finished: SimpleQueue[Future[Any]] = SimpleQueue()
    keys = {}
    for key, call in calls.items():
        future = pool.submit(run, call)
        keys[future] = key
        future.add_done_callback(finished.put)
    while keys:
        try:
            future = finished.get(timeout=2.0)
        except Empty:
            on_idle()
        else:
            yield keys.pop(future), future.result()


def _start_worker(folder: str, parent: int) -> None:
    os.chdir(folder)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to answer
    Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: int) -> None:
    """A killed parent cannot stop its workers, whose trials may have hours to go."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def _run_far(source: str, trial: Trial, call: Mapping[str, Any]) -> Any:
    if source != source_digest():
        raise RunError("a worker has another version of nac_control; install the same one, and restart it")
    return _run(trial, call)


def _run(trial: Trial, call: Mapping[str, Any]) -> Any:
    # Threads of one worker would gain nothing, and would count each other's CPU time.
    with _one_at_a_time, one_thread():
        return trial(**call)
