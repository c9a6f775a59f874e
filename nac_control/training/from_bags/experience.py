"""Turns bags into experience, and accounts for all that it leaves out."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from nac_control.data.transitions import Batch, join
from nac_control.errors import InputError
from nac_control.robot.pacing import LONGEST_STEP
from nac_control.settings import Settings
from nac_control.storage.bags import cdr, transitions
from nac_control.storage.bags.reader import Bag, find_bags
from nac_control.storage.bags.topics import Block, blocks, choose, may_mean
from nac_control.training.from_bags.commands import Commands
from nac_control.training.from_bags.rebuild import Rebuilder
from nac_control.training.from_bags.ticks import TickPicker, Ticks
from nac_control.world.spaces import Array, Spaces
from nac_control.world.tasks import is_gym, make_task

Say = Callable[[str], None]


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
    """The task's settings, if the bag holds one of our runs."""
    for block in blocks(Bag(path, _is_transitions)):
        for group in block.groups:
            if origin := transitions.origin(group.labels):
                if ":" in str(origin["task"]):  # a bag does not get to choose which code is imported
                    raise InputError(f"{path} holds the task {origin['task']}; name it with task or config")
                return origin
    return {}


def read_experience(path: Path, settings: Settings, spaces: Spaces, report: Say) -> Experience:
    """The learner's own transitions if the bag has them for this task; else ones rebuilt."""

    def wants(name: str, kind: str) -> bool:
        is_command = kind == cdr.FLOAT_ARRAY and may_mean(settings.command_topic, name)
        return is_command or (_is_transitions(name, kind) and not settings.rebuild)

    bag = Bag(path, wants)
    topics: dict[str, list[Block]] = defaultdict(list)
    for block in _reporting(bag, "commands", report):
        topics[block.topic].append(block)
    recorded = [_table(topics[name]) for name in topics if transitions.is_transition_topic(name)]
    layouts = [found for found in recorded if found]
    unlike = [text for layout, _, _ in layouts for text in transitions.differences(layout, settings, spaces)]
    why_rebuilt = f"its transitions were recorded with {'; '.join(unlike)}"
    if layouts and not unlike:
        experience = _unpack(path, layouts, spaces)
        if _forces_sent(topics) > 1.5 * len(experience.batch) + 100:
            experience.warnings.append(
                "it has far more commands than recorded transitions; set rebuild to true to use them all"
            )
    else:
        try:
            experience = _rebuild(bag, topics, settings, report)
        except InputError as error:
            raise InputError(f"{error}; and {why_rebuilt}" if unlike else str(error)) from None
        experience.warnings += [f"{why_rebuilt}, so they were rebuilt"] if unlike else []
    experience.warnings += bag.contents.problems
    return _keep_finite(experience)


def _is_transitions(name: str, kind: str) -> bool:
    return kind == cdr.FLOAT_ARRAY and transitions.is_transition_topic(name)


def _reporting(bag: Bag, what: str, report: Say) -> Iterator[Block]:
    report(f"reading the {what} of {bag.path}")
    for block in blocks(bag):
        report(f"reading the {what} of {bag.path}: {bag.contents.seconds:.0f} s")
        yield block


def _table(topic: list[Block]) -> tuple[cdr.Layout, Array, int] | None:
    """A topic's commonest transition layout, the data of those messages, and how many others there are."""
    counts: Counter[cdr.Layout] = Counter()
    for block in topic:
        for rows, layout, (data,) in block.groups:
            if transitions.origin(layout) and data.shape[1] == sum(size for _, size in layout):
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


def _forces_sent(topics: dict[str, list[Block]]) -> int:
    commands = [topic for name, topic in topics.items() if not transitions.is_transition_topic(name)]
    return sum(int(np.count_nonzero(group.arrays[0])) for block in chain(*commands) for group in block.groups)


def _unpack(path: Path, layouts: list[tuple[cdr.Layout, Array, int]], spaces: Spaces) -> Experience:
    batches, lost = zip(*(transitions.unpack(table, spaces) for _, table, _ in layouts), strict=True)
    dropped = {
        "lost on the way to the recorder": sum(lost),
        "malformed, or from a run with other settings": sum(others for _, _, others in layouts),
    }
    return Experience(path, "recorded transitions", join(batches), +Counter(dropped))


def _rebuild(bag: Bag, topics: dict[str, list[Block]], settings: Settings, report: Say) -> Experience:
    if is_gym(settings.task):
        raise InputError(f"{bag.path} has no transitions of {settings.task}, which has no joint states")
    state_topic = choose(bag, "state_topic", settings, cdr.JOINT_STATE)
    command_topic = choose(bag, "command_topic", settings, cdr.FLOAT_ARRAY)
    commands = Commands(topics.pop(command_topic), settings)
    if not len(commands.times):
        raise InputError(f"{bag.path}: no command on {command_topic} stepped the simulation")
    if not commands.lengths[1]:
        lengths = " or ".join(map(str, sorted(+commands.lengths))) or "no readable"
        raise InputError(
            f"{bag.path}: expected one force in each message of {command_topic}, found {lengths} values"
        )
    picker = _pick_ticks(bag.path, state_topic, TickPicker(settings, commands), report)
    if picker.estimator.velocity_faults():  # again, so that they are passed over from the start
        picker = _pick_ticks(bag.path, state_topic, TickPicker(settings, commands, picker.estimator), report)
    ticks = picker.ticks()
    _check_states(f"{bag.path}: {state_topic}", picker, ticks, settings)
    if picker.clock.rewinds != commands.clock.rewinds:
        raise InputError(
            f"{bag.path}: the log time goes back {picker.clock.rewinds} time(s) among the states and "
            f"{commands.clock.rewinds} among the commands, so they cannot be paired"
        )
    report(f"rebuilding the transitions of {bag.path}")
    rebuilder = Rebuilder(ticks, commands, make_task(settings))
    warnings = [f"skipped {picker.malformed:,} malformed message(s) on {state_topic}"] * bool(
        picker.malformed
    )
    warnings += picker.estimator.velocity_faults().values()
    source = f"rebuilt from {state_topic} and {command_topic}"
    return Experience(bag.path, source, rebuilder.batch(), rebuilder.dropped, warnings)


def _pick_ticks(path: Path, topic: str, picker: TickPicker, report: Say) -> TickPicker:
    states = Bag(path, lambda name, kind: (name, kind) == (topic, cdr.JOINT_STATE))
    for block in _reporting(states, "states", report):
        picker.add(block)
    return picker


def _check_states(where: str, picker: TickPicker, ticks: Ticks, settings: Settings) -> None:
    for name, joint in {"cart": settings.cart, "pole": settings.pole}.items():
        if joint.joint and joint.joint not in picker.joints_seen:
            seen = ", ".join(sorted(picker.joints_seen)) or "none"
            raise InputError(f"{where} has no joint {joint.joint!r} ({name}.joint); its joints are {seen}")
    if len(ticks.times) < 2:
        raise InputError(f"{where} has too few finite positions, or too far apart, to tell a velocity")
    step = float(np.median(np.diff(ticks.times)))
    if step * settings.control_rate > LONGEST_STEP:
        raise InputError(
            f"{where} comes at {1 / step:.3g} Hz, which is slower than control_rate {settings.control_rate:g}"
        )


def _keep_finite(experience: Experience) -> Experience:
    batch = experience.batch
    numbers = np.column_stack([batch.observations, batch.actions, batch.rewards, batch.next_observations])
    finite = np.isfinite(numbers).all(axis=1)
    dropped = experience.dropped + Counter({"not finite": int((~finite).sum())})
    return replace(experience, batch=batch.select(finite), dropped=dropped)
