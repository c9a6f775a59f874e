"""Figure 1 of Geist and Pietquin (2010): the mean length of each episode on the inverted pendulum."""

from pathlib import Path
from typing import Any

import numpy as np

from nac_control.bench.trials import Bench
from nac_control.training.configure import resolve
from nac_control.training.train import Training
from nac_control.world.spaces import Array

PUBLISHED = {"ntd": 1600, "td-nac": 1600, "knac": 600, "aknac": 200}
"""The episodes after which the paper finds that each has learned."""
NAMES = {"ntd": "NTD", "td-nac": "TD-NAC", "knac": "KNAC", "aknac": "aKNAC"}
GIVEN = {"task": "pendulum", "preset": "paper", "episodes": 2500, "stop_when_balanced": 20}
LEARNED = 2900 / 3000
"""The part of a full episode at which the mean counts as learned."""


def episode_lengths(given: dict[str, Any], algorithm: str) -> list[int]:
    return [episode.steps for episode in Training(given | {"algorithm": algorithm}).run().episodes]


def run(bench: Bench) -> dict[str, Any]:
    settings, seeds = resolve({**GIVEN, **bench.settings}), bench.seeds(100)
    assert settings.episodes and settings.episode_steps
    figures: dict[str, Any] = {
        "seeds": len(seeds),
        "method": f"a trial stops after {settings.stop_when_balanced} episodes in a row of full length, "
        "and its later episodes count as full",
    }
    curves = {}
    for algorithm in bench.select(list(PUBLISHED)):
        trials = bench.over_seeds(algorithm, episode_lengths, GIVEN, 100, algorithm=algorithm)
        curves[algorithm] = mean_lengths(trials, settings.episodes, settings.episode_steps)
        learned = np.flatnonzero(curves[algorithm] >= LEARNED * settings.episode_steps)
        figures[algorithm] = {
            "episodes_to_2900": int(learned[0]) + 1 if len(learned) else None,
            "published": PUBLISHED[algorithm],
            "mean_lengths": curves[algorithm].round(1).tolist(),
        }
    return figures | {"figure": str(_draw(curves, len(seeds), bench.out / "figure1.png"))}


def mean_lengths(trials: list[list[int]], episodes: int, full: int) -> Array:
    """Trials that stopped early had learned, so they go on at `full` length."""
    padded = [lengths + [full] * (episodes - len(lengths)) for lengths in trials]
    return np.asarray(np.mean(padded, axis=0))


def _draw(curves: dict[str, Array], seeds: int, path: Path) -> Path:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4), dpi=120, tight_layout=True)
    axes = figure.subplots()
    for algorithm, curve in curves.items():
        style = "--" if algorithm == "td-nac" else "-"  # it lies on top of NTD
        axes.plot(np.arange(1, len(curve) + 1), curve, style, label=NAMES[algorithm])
    axes.set(xlabel="episode", ylabel=f"steps balanced, mean of {seeds} seeds", title="Inverted pendulum")
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(path)
    return path
