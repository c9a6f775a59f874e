"""Turns bags into experience, and accounts for all that it leaves out."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from nac_control.data.transitions import Batch, join
from nac_control.errors import InputError
from nac_control.robot.fields import FLOAT_ARRAY
from nac_control.settings import Settings
from nac_control.settings.joints import POSITION
from nac_control.storage.bags import cdr, transitions
from nac_control.storage.bags.contents import Topic
from nac_control.storage.bags.origin import Origin
from nac_control.storage.bags.reader import Bag, find_bags
from nac_control.storage.bags.topics import Block, blocks, may_mean
from nac_control.training.from_bags.raw_topics import Say, rebuild, reporting
from nac_control.world.spaces import Array, Spaces
from nac_control.world.tasks import is_gym


@dataclass
class Experience:
    """What one bag gave."""

    path: Path
    source: str
    batch: Batch
    dropped: Counter[str] = field(default_factory=Counter)  # control steps, by reason
    warnings: list[str] = field(default_factory=list)

    def figures(self) -> dict[str, Any]:
        return {
            "source": self.source,
            "transitions": len(self.batch),
            "stretches": int(self.batch.first.sum()),
            "terminal": int(self.batch.terminal.sum()),
            "dropped": dict(self.dropped.most_common()),
        }


def list_bags(paths: Sequence[str | Path]) -> list[Path]:
    """The bags at `paths`, each once."""
    found = [bag for path in paths for bag in find_bags(Path(path).expanduser())]
    unique = {bag.resolve(): bag for bag in found}
    return [bag for place, bag in unique.items() if not (place.is_file() and place.parent in unique)]


def recorded_settings(path: Path) -> dict[str, Any]:
    """The task and the robot's description, if the bag holds one of our runs."""
    for block in blocks(Bag(path, _is_transitions)):
        if origin := _origin([block]):
            if ":" in (
                task := str(origin.values["task"])
            ):  # a bag does not get to choose which code is imported
                raise InputError(f"{path} holds the task {task}; name it with task or config")
            return origin.values
    return {}


def read_experience(path: Path, settings: Settings, spaces: Spaces, report: Say) -> Experience:
    """The learner's own transitions if the bag has them for this task; else ones rebuilt."""
    commanded = {settings.command_topic, *(motor.command_topic for motor in settings.driven)}
    bag = Bag(
        path, lambda name, kind: _is_transitions(name, kind) or any(may_mean(t, name) for t in commanded)
    )
    heard: dict[Topic, list[Block]] = defaultdict(list)
    for block in reporting(bag, "commands", report):
        if not (
            settings.rebuild and block.topic in heard and _is_transitions(block.topic.name, block.topic.type)
        ):
            heard[block.topic].append(block)
    ours = [heard[topic] for topic in heard if _is_transitions(topic.name, topic.type)]
    layouts = [] if settings.rebuild else [found for found in map(_table, ours) if found]
    unlike = [text for layout, _, _ in layouts for text in transitions.misfits(layout, settings, spaces)]
    why_rebuilt = f"its transitions were recorded with {'; '.join(unlike)}"
    if layouts and not unlike:
        experience = _unpack(path, layouts, spaces)
        sent = [
            _moves(heard[topic], settings) for topic in heard if not _is_transitions(topic.name, topic.type)
        ]
        if max(sent, default=0) > 1.5 * len(experience.batch) + 100:
            experience.warnings.append(
                "it has far more commands than recorded transitions; set rebuild to true to use them all"
            )
    else:
        try:
            experience = _rebuild(bag, heard, settings, _origin(chain(*ours)), report)
        except InputError as error:
            raise InputError(f"{path}: {error}" + f"; and {why_rebuilt}" * bool(unlike)) from None
        experience.warnings += [f"{why_rebuilt}, so they were rebuilt"] if unlike else []
    experience.warnings += bag.contents.problems
    return _keep_finite(experience)


def _is_transitions(name: str, kind: str) -> bool:
    return kind == FLOAT_ARRAY and transitions.is_transition_topic(name)


def _origin(some: Iterable[Block]) -> Origin | None:
    origins = (transitions.origin_of(group.labels) for block in some for group in block.groups)
    return next(filter(None, origins), None)


def _table(topic: list[Block]) -> tuple[cdr.Layout, Array, int] | None:
    """A topic's commonest transition layout, the data of those messages, and how many others there are."""
    counts: Counter[cdr.Layout] = Counter()
    for block in topic:
        for rows, layout, (data,) in block.groups:
            if transitions.origin_of(layout) and data.shape[1] == sum(size for _, size in layout):
                counts[layout] += len(rows)
    if not counts:
        return None
    ((layout, count),) = counts.most_common(1)
    width = sum(size for _, size in layout)
    tables = [
        data
        for block in topic
        for _, labels, (data,) in block.groups
        if (labels, data.shape[1]) == (layout, width)
    ]
    return layout, np.concatenate(tables), sum(len(block.times_ns) for block in topic) - count


def _moves(topic: list[Block], settings: Settings) -> int:
    """How many of these commands are no stop, if they are arrays. A servo's stop repeats its setpoint."""
    tables = [group.arrays[0] for block in topic if block.topic.type == FLOAT_ARRAY for group in block.groups]
    servos = any(motor.command_interface == POSITION for motor in settings.driven)
    return sum(int((np.diff(table, axis=0) if servos else table).any(axis=1).sum()) for table in tables)


def _unpack(path: Path, layouts: list[tuple[cdr.Layout, Array, int]], spaces: Spaces) -> Experience:
    batches, lost = zip(*(transitions.unpack(table, spaces) for _, table, _ in layouts), strict=True)
    dropped = {
        "lost on the way to the recorder": sum(lost),
        "malformed, or from a run with other settings": sum(others for _, _, others in layouts),
    }
    return Experience(path, "recorded transitions", join(batches), +Counter(dropped))


def _rebuild(
    bag: Bag, heard: dict[Topic, list[Block]], settings: Settings, origin: Origin | None, report: Say
) -> Experience:
    if is_gym(settings.task):
        raise InputError(f"it has no transitions of {settings.task}, which has no joint states")
    (*others, last), steps, warnings = rebuild(
        bag, heard, settings, origin.simulated if origin else None, report
    )
    source = f"rebuilt from {', '.join(others)} and {last}"
    return Experience(bag.path, source, steps.batch(), steps.dropped, warnings)


def _keep_finite(experience: Experience) -> Experience:
    batch = experience.batch
    numbers = np.column_stack([batch.observations, batch.actions, batch.rewards, batch.next_observations])
    finite = np.isfinite(numbers).all(axis=1)
    dropped = experience.dropped + Counter({"not finite": int((~finite).sum())})
    return replace(experience, batch=batch.select(finite), dropped=dropped)
