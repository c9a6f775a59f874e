"""The message that carries a transition: a Float64MultiArray whose layout names its parts.

The last dimension is empty, and its label is the JSON of the settings that shaped the transition,
so that a recording explains itself whoever made it.
"""

from functools import lru_cache

import numpy as np

from nac_control.data.transitions import Batch, Transition
from nac_control.settings import Settings
from nac_control.storage.bags.cdr import Layout
from nac_control.storage.bags.origin import Origin, differences, read_origin, write_origin
from nac_control.world.spaces import Array, End, Spaces

TOPIC = "transitions"
_SCALARS = ("number", "first", "end", "probability", "reward")
_PARTS = (*_SCALARS, "observation", "action", "next_observation")


class TransitionPacker:
    """Numbers a run's transitions, so that a reader notices lost ones."""

    def __init__(self, settings: Settings, spaces: Spaces) -> None:
        self.layout: Layout = (*_parts(spaces), (write_origin(settings), 0))
        self._number = 0

    def pack(self, transition: Transition) -> list[float]:
        self._number += 1
        scalars = (self._number, transition.first, transition.end, transition.probability, transition.reward)
        vectors = transition.observation, transition.action, transition.next_observation
        return [*map(float, scalars), *np.concatenate(vectors).tolist()]


def is_transition_topic(name: str) -> bool:
    return name.rpartition("/")[2] == TOPIC


@lru_cache
def origin_of(layout: Layout) -> Origin | None:
    """Of the run that sent this layout; None if it is not a transition's."""
    return read_origin(layout[-1][0]) if tuple(label for label, _ in layout[:-1]) == _PARTS else None


def misfits(layout: Layout, settings: Settings, spaces: Spaces) -> list[str]:
    """Why transitions of this layout are not what a run with `settings` would make of the same motion."""
    origin = origin_of(layout)
    found = differences(origin, settings) if origin else []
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
