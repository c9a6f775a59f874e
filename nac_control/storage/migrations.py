"""Released checkpoint formats, brought up to the present one as they are read."""

from typing import Any

import numpy as np

from nac_control.agents.natural.refining import make_refiner
from nac_control.data.progress import BAG, HARDWARE
from nac_control.data.scaling import Scaling
from nac_control.settings.joints import REVOLUTE
from nac_control.world.spaces import Arrays, End
from nac_control.world.tasks import is_gym


def from_version_1(header: dict[str, Any], arrays: Arrays) -> None:
    settings, progress, rows = header["settings"], header["progress"], arrays["memory/rows"]
    header["spaces"].setdefault("rate", None if is_gym(settings["task"]) else settings["control_rate"])
    if settings["task"] == "acrobot":  # joints had no type
        settings.setdefault("cart.type", REVOLUTE)
    unexplained = (
        len(rows) > progress["steps"] and not settings["grow"]
    )  # `nac fit` stores, and takes no step
    sources = {HARDWARE: not settings["sim"], BAG: settings["bags"] or unexplained}
    progress.setdefault("sources", [source for source, so in sources.items() if so])

    # It kept only whether a step was terminal. Of the built-in tasks, one has a success, which pays 1.
    _, rewards, terminal, first = rows[:, :4].T
    succeeded = (terminal > 0) & (rewards == 1) & (settings["task"] == "acrobot")
    broke_off = np.append(first[1:] > 0, not len(arrays["unfinished"]))[: len(rows)]
    rows[:, 2] = np.select([succeeded, terminal > 0, broke_off], [End.SUCCEEDED, End.FAILED, End.TIME_LIMIT])

    if "agent/tally" in arrays:  # a natural actor-critic
        for name, value in zip(("steps", "dropped", "reward_gain"), arrays.pop("agent/tally"), strict=True):
            arrays[f"agent/{name}"] = np.array(value)
        best = rewards.max() * arrays["agent/reward_gain"] if len(rows) else 0.0
        refiner = make_refiner(0, *arrays["agent/omega"].shape)._replace(best_reward=np.array(best))
        arrays |= {f"agent/refiner.{name}": array for name, array in refiner._asdict().items()}
        arrays.setdefault("agent/surveyed_at", np.zeros(()))
        seen = arrays["agent/seen"]
        known = np.isfinite(seen).all(axis=0)
        arrays["agent/seen"] = Scaling.between(*np.where(known, seen, 0.0)).arrays()["numbers"] * known
