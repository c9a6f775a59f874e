"""Fits in another process, so that no control step waits for one."""

import contextlib
import os
import pickle
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

import numpy as np

from nac_control.agents import make_agent
from nac_control.agents.roles import Agent
from nac_control.data.transitions import Batch
from nac_control.processes import HUNG_UP, Child, exit_with
from nac_control.settings import Settings
from nac_control.training.trainer import Trainer
from nac_control.world.spaces import Arrays, Spaces

NICENESS = 10


class Job(NamedTuple):
    spaces: Spaces
    settings: Settings
    state: Arrays
    randomness: Mapping[str, Any]
    batch: Batch


class Fitted(NamedTuple):
    state: Arrays
    dropped_updates: int


class BackgroundFitter:
    """Takes over a trainer's fits. Call `poll` between steps: that is when a fitted agent is swapped in.

    Whatever the agent learned step by step during a fit gives way to the fit's result.
    """

    def __init__(self, trainer: Trainer, complain: Callable[[str], None]) -> None:
        self.fits = self.restarts = self.failures = 0
        self._trainer, self._complain = trainer, complain
        self._due, self._fresh = False, 0
        self._running: tuple[Agent, Future[Fitted | str]] | None = None
        self._child = Child(serve, NICENESS)
        self._courier = ThreadPoolExecutor(1)
        trainer.request_fit = self._request

    @property
    def busy(self) -> bool:
        return self._due or self._running is not None

    def poll(self) -> None:
        if self._running and self._running[1].done():
            self._collect(*self._running)
        if self._running:
            return
        if self._child.process.poll() is not None:
            self._restart()
        if self._due:
            agent, self._due = self._trainer.agent, False
            batch, randomness = self._trainer.take_batch(), agent.rng.bit_generator
            job = Job(agent.spaces, agent.settings, agent.state(), randomness.state, batch)
            # The fit takes the random stream with it, and exploration goes on in a new one.
            randomness.state = np.random.PCG64(randomness.random_raw()).state
            self._fresh = batch.fresh
            self._running = agent, self._courier.submit(self._exchange, job)

    def close(self) -> None:
        if self._running:  # so that a resumed run still counts them as new
            self._trainer.memory.fresh += self._fresh
        self._child.process.kill()
        self._courier.shutdown()
        self._child.close(patience=1.0)

    def _request(self) -> None:
        self._due = True

    def _exchange(self, job: Job) -> Fitted | str:
        # Streamed, the batch is not copied, and the control thread keeps the interpreter.
        with open(self._child.pipe.fileno(), "wb", closefd=False) as stream:
            pickle.dump(job, stream, protocol=5)
        outcome: Fitted | str = self._child.pipe.recv()
        return outcome

    def _collect(self, agent: Agent, future: Future[Fitted | str]) -> None:
        self._running = None
        try:
            outcome = future.result()
        except HUNG_UP:
            self._restart()
            self._trainer.memory.fresh += self._fresh
            self._due = True
            return
        if isinstance(outcome, str):
            self.failures += 1
            self._complain(f"a fit failed, and the policy stays as it was: {outcome}")
        elif agent is self._trainer.agent:  # and not one loaded meanwhile
            agent.restore(outcome.state)
            agent.dropped_updates += outcome.dropped_updates
            self.fits += 1

    def _restart(self) -> None:
        self._child.close(patience=0.1)
        self._complain(f"the fitting process died (code {self._child.process.returncode}); restarting it")
        self._child = Child(serve, NICENESS)
        self.restarts += 1


def _fit(job: Job) -> Fitted | str:
    try:
        agent = make_agent(job.spaces, job.settings)
        agent.restore(job.state)
        agent.rng.bit_generator.state, dropped = job.randomness, agent.dropped_updates
        agent.fit(job.batch)
        return Fitted(agent.state(), agent.dropped_updates - dropped)
    except Exception as error:  # control goes on, whatever a fit does
        return f"{type(error).__name__}: {error}"


def serve(learner: Connection) -> None:
    exit_with(os.getppid())  # a long fit would not notice the closed pipe
    with (
        contextlib.suppress(*HUNG_UP, pickle.UnpicklingError),
        open(learner.fileno(), "rb", closefd=False) as jobs,
    ):
        while True:
            learner.send(_fit(pickle.load(jobs)))
