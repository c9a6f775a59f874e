"""Many independent trials. Their results do not depend on where they ran, and survive an interruption."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nac_control.bench.fingerprint import fingerprint
from nac_control.bench.workers import Calls, Results, Trial, on_cluster, on_cores
from nac_control.errors import unknown
from nac_control.storage.files import write_file

FIRST_SEED = 1000
"""Defaults were tuned on seeds below this."""

SUITES = {
    "paper": "the paper's Figure 1: NTD, TD-NAC, KNAC and aKNAC with preset=paper",
    "falls": "falls until the first balanced episode",
    "robots": "the shipped robots: falls, other builds of each, and goals",
    "continuous": "the fitted family's data and CPU needs",
    "enlargement": "learning in stages against learning the final task directly",
    "speed": "every feature's time, through every interface",
    "sweep": "your own settings over many seeds, and over a --grid",
}
"""Each is a module of this package with `run(bench) -> figures`."""


@dataclass
class Bench:
    """What a suite is given."""

    out: Path
    """An existing folder for the suite's pictures."""
    seed_count: int | None = None
    first_seed: int = FIRST_SEED
    cases: Sequence[str] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
    """From the command line, to go on top of the suite's own."""
    jobs: int = -1
    report: Callable[[float, str], None] = lambda completed, note: None
    cluster: str = ""
    """A Dask scheduler's address."""
    grid: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    resumed: int = field(default=0, init=False)
    """How many results were an earlier run's."""
    _kept: list[Path] = field(default_factory=list, init=False)

    def seeds(self, default_count: int) -> range:
        return range(self.first_seed, self.first_seed + (self.seed_count or default_count))

    def select(self, known: Sequence[str]) -> list[str]:
        """The cases to run, out of those that the suite knows."""
        for case in self.cases:
            if case not in known:
                raise unknown("case", case, known)
        return list(dict.fromkeys(self.cases or known))

    def map(
        self, label: str, trial: Trial, calls: Sequence[Mapping[str, Any]], timed: bool = False
    ) -> list[Any]:
        """`trial(**call)` for each call, in order. It is a module's function, from JSON values to JSON.

        `timed` trials are there for their times, so they run now, here, and one at a time.
        """
        if timed:
            results = self._counted(label, on_cores(trial, dict(enumerate(calls)), 1), 0, len(calls))
            return [result for _, result in results]
        name = f"{trial.__module__}.{trial.__qualname__}"
        files = [self.out / "unfinished" / f"{fingerprint(name, call)}.json" for call in calls]
        found = dict(self._read_kept(files))
        self._kept += files
        missing = {index: call for index, call in enumerate(calls) if index not in found}
        for index, result in self.run_missing(label, trial, missing, len(calls)):
            files[index].parent.mkdir(exist_ok=True)
            text = json.dumps([result], default=lambda array: array.tolist())  # no part of a list parses
            write_file(files[index], text.encode())
            found[index] = json.loads(text)[0]
        return [found[index] for index in range(len(calls))]

    def over_seeds(
        self, label: str, trial: Trial, given: Mapping[str, Any], seeds: int, timed: bool = False, **more: Any
    ) -> list[Any]:
        """`trial(given, **more)` on each seed, with the command line's settings on top of `given`."""
        calls = [{"given": {**given, **self.settings, "seed": seed}, **more} for seed in self.seeds(seeds)]
        return self.map(label, trial, calls, timed)

    def run_missing(self, label: str, trial: Trial, calls: Calls, total: int) -> Results:
        """Run those of `total` calls that have no result yet. Keeping the results is up to the caller."""
        done = total - len(calls)
        self.resumed += done
        if self.cluster and calls:
            results = on_cluster(trial, calls, self.cluster, lambda note: self.report(done / total, note))
        else:
            results = on_cores(trial, calls, self.jobs)
        return self._counted(label, results, done, total)

    def finish(self) -> None:
        """Forget the kept results, so that the next run measures afresh."""
        for file in self._kept:
            file.unlink(missing_ok=True)
        with suppress(OSError):  # it may hold another run's
            (self.out / "unfinished").rmdir()

    def _read_kept(self, files: list[Path]) -> Iterator[tuple[int, Any]]:
        own = set(self._kept)
        for index, file in enumerate(files):
            if file not in own:
                with suppress(FileNotFoundError, ValueError):  # not run yet, or cut short by a kill
                    yield index, json.loads(file.read_text())[0]

    def _counted(self, label: str, results: Results, done: int, total: int) -> Results:
        self.report(done / max(total, 1), f"{label}: {done} of {total} trials")
        for count, result in enumerate(results, done + 1):
            yield result
            self.report(count / total, f"{label}: {count} of {total} trials")
