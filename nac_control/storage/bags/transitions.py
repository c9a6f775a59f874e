"""The message that carries a transition: a Float64MultiArray whose layout names its parts.

The last dimension is empty, and its label is the JSON of the settings that shaped the transition,
so that a recording explains itself whoever made it.
"""

import json
from typing import Any

import numpy as np

from nac_control.data.transitions import Batch, Transition
from nac_control.settings import Settings
from nac_control.storage.bags.cdr import Layout
from nac_control.world.spaces import Array, End, Spaces

TOPIC = "transitions"
TASK_SETTINGS = ("task", "control_rate", "max_force", "cart.limit", "pole.limit")
JOINT_SETTINGS = [f"{joint}.{part}" for joint in ("cart", "pole") for part in ("joint", "sign", "offset")]
_SCALARS = ("number", "first", "end", "probability", "reward")
_PARTS = (*_SCALARS, "observation", "action", "next_observation")


class TransitionPacker:
    """Numbers a run's transitions, so that a reader notices lost ones."""

    def __init__(self, settings: Settings, spaces: Spaces) -> None:
        values = settings.values()
        origin = {name: values[name] for name in (*TASK_SETTINGS, *JOINT_SETTINGS)}
        self.layout: Layout = (*_parts(spaces), (json.dumps(origin, separators=(",", ":")), 0))
        self._number = 0

    def pack(self, transition: Transition) -> list[float]:
        self._number += 1
        scalars = (self._number, transition.first, transition.end, transition.probability, transition.reward)
        vectors = transition.observation, transition.action, transition.next_observation
        return [*map(float, scalars), *np.concatenate(vectors).tolist()]


def is_transition_topic(name: str) -> bool:
    return name.rpartition("/")[2] == TOPIC


def origin(layout: Layout) -> dict[str, Any] | None:
    """The settings of the run that sent this layout; None if it is not a transition's."""
    if tuple(label for label, _ in layout[:-1]) != _PARTS:
        return None
    try:
        recorded = json.loads(layout[-1][0])
        return {name: recorded[name] for name in (*TASK_SETTINGS, *JOINT_SETTINGS)}
    except (ValueError, LookupError, TypeError):
        return None


def differences(layout: Layout, settings: Settings, spaces: Spaces) -> list[str]:
    """Why transitions of this layout are not what a run with `settings` would make of the same motion."""
    recorded, values = origin(layout) or {}, settings.values()
    names = list(TASK_SETTINGS)
    for joint in ("cart", "pole"):
        if recorded[f"{joint}.joint"] == values[f"{joint}.joint"]:
            names += [f"{joint}.sign", f"{joint}.offset"]
    found = [f"{key} {recorded[key]}, not {values[key]}" for key in names if recorded[key] != values[key]]
    return found or ([] if layout[:-1] == _parts(spaces) else ["other observations or actions"])


def unpack(table: Array, spaces: Spaces) -> tuple[Batch, int]:
    """Messages' data, one a row, as a batch; and how many messages were lost between them."""
    number, first, end, probability, reward = table[:, : len(_SCALARS)].T
    edges = np.cumsum([len(_SCALARS), spaces.observation_size, spaces.action_size])
    _, observations, actions, following = np.split(table, edges, axis=1)
    skipped = np.diff(number, prepend=number[:1]) - 1
    ends = np.nan_to_num(end).clip(End.RUNNING, End.SUCCEEDED).astype(int)
    first = (first > 0) | (skipped != 0)
    batch = Batch(observations, actions, probability, reward, following, ends, first)
    return batch, int(skipped[skipped > 0].sum())


def _parts(spaces: Spaces) -> Layout:
    sizes = (*[1] * len(_SCALARS), spaces.observation_size, spaces.action_size, spaces.observation_size)
    return tuple(zip(_PARTS, sizes, strict=True))
