"""One learner on one case and seed, in a process of its own: trial.py CASE LEARNER SEED RESULT.json"""

import json
import resource
import sys
import time
from pathlib import Path

import numpy as np
from cases import CASES, FIRST_TEST_SEED, Case
from learners import LEARNERS
from lesson import Act, Learner, Lesson, make_env


class Examiner:
    """The same test episodes for every learner, run side by side so that the slow ones can act in batches."""

    def __init__(self, case: Case) -> None:
        self.case = case
        self.envs = [make_env(case) for _ in range(case.tests)]

    def starts(self) -> list[np.ndarray]:
        return [env.reset(seed=FIRST_TEST_SEED + index)[0] for index, env in enumerate(self.envs)]

    def passes(self, learner: Learner) -> bool:
        """Stops as soon as the goal is out of reach."""
        case = self.case
        running = dict(zip(self.envs, self.starts(), strict=True))
        total, steps_left = 0.0, case.horizon
        while running:
            actions = learner.act_on_all(list(running.values()))
            for env, action in zip(list(running), actions, strict=True):
                running[env], reward, fell, timed_out, _ = env.step(action)
                total += (not fell) if case.counts_steps else float(reward)
                if fell or timed_out:
                    del running[env]
            steps_left -= 1
            if total + case.counts_steps * steps_left * len(running) < case.goal * case.tests:
                return False
        return True


def act_microseconds(act: Act, observation: np.ndarray) -> float:
    """The median over batches of 100 calls, which keeps the clock's own cost out."""
    batches = []
    for _ in range(30):
        start = time.perf_counter()
        for _ in range(100):
            act(observation)
        batches.append(time.perf_counter() - start)
    return float(np.median(batches)) * 1e6 / 100


def run(case: Case, name: str, seed: int) -> dict[str, float]:
    step_limit = next(entry.step_limit for entry in case.entries if entry.learner == name)
    examiner = Examiner(case)
    lesson = Lesson(case, seed, step_limit)
    learner = LEARNERS[name](lesson)
    solved, cpu_seconds, rounds = False, 0.0, 0
    while not solved and lesson.steps < step_limit and rounds < learner.rounds:
        rounds += 1
        start = time.process_time()
        learner.train()
        cpu_seconds += time.process_time() - start
        solved = examiner.passes(learner)
    return {
        "solved": solved,
        "steps": lesson.steps,
        "falls": lesson.falls,
        "cpu_seconds": cpu_seconds,
        "act_microseconds": act_microseconds(learner.act, examiner.starts()[0]),
        "peak_mib": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
    }


if __name__ == "__main__":
    case_name, learner_name, seed_text, result = sys.argv[1:]
    Path(result).write_text(json.dumps(run(CASES[case_name], learner_name, int(seed_text))))
