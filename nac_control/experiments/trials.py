"""Many independent trials, spread over cores."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

FIRST_SEED = 1000
"""Defaults were tuned on seeds below this."""

SUITES = {
    "paper": "the paper's Figure 1: NTD, TD-NAC, KNAC and aKNAC with preset=paper",
    "falls": "falls until the first balanced episode",
    "continuous": "the fitted family's data and CPU needs",
    "enlargement": "learning in stages against learning the final task directly",
    "speed": "every feature's time, through every interface",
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

    def seeds(self, default_count: int) -> range:
        return range(self.first_seed, self.first_seed + (self.seed_count or default_count))

    def select(self, known: Sequence[str]) -> list[str]:
        """The cases to run, out of those that the suite knows."""
        from nac_control.errors import unknown

        for case in self.cases:
            if case not in known:
                raise unknown("case", case, known)
        return list(self.cases or known)

    def map(self, label: str, trial: Callable[..., Any], calls: Sequence[Mapping[str, Any]]) -> list[Any]:
        """`trial(**call)` for each call, in order. It is a module's function, from JSON values to JSON."""
        from joblib import Parallel, delayed

        results = []
        for result in Parallel(self.jobs, return_as="generator")(delayed(trial)(**call) for call in calls):
            results.append(result)
            self.report(len(results) / len(calls), f"{label}: {len(results)} of {len(calls)} trials")
        return results
