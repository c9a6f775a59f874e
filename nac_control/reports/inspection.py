"""What `nac inspect` says of a bag, a checkpoint or a run."""

import math
import zipfile
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

from nac_control.robot.fields import JOINT_STATE
from nac_control.settings import Settings
from nac_control.settings.joints import EFFORT, Joint
from nac_control.storage.bags import require_mcap

Description = tuple[dict[str, Any], list[str]]
"""Figures and warnings."""


def describe(path: Path, report: Callable[[str], None]) -> Description:
    if (path / "episodes.csv").is_file():
        return _run(path, report)
    if path.suffix == ".npz" or (path / "policy.npz").is_file() or _is_archive(path):
        return _checkpoint(path), []
    return _bags(path, report)


def _is_archive(path: Path) -> bool:
    return path.suffix not in (".mcap", ".db3", ".zstd") and zipfile.is_zipfile(path)


def _bags(path: Path, report: Callable[[str], None]) -> Description:
    require_mcap()
    from nac_control.storage.bags.reader import Bag, find_bags
    from nac_control.storage.bags.topics import blocks

    bags = [Bag(found, lambda name, kind: kind == JOINT_STATE) for found in find_bags(path)]
    joints: dict[str, set[str]] = defaultdict(set)
    for bag in bags:
        for block in blocks(bag):
            report(f"reading {bag.path}: {bag.contents.seconds:.0f} s")
            joints[block.topic.name] |= block.joints
    counts = sum((Counter(bag.contents.counts) for bag in bags), Counter[str]())
    figures: dict[str, Any] = {
        "kind": "bag",
        "files": [str(file) for bag in bags for file in bag.files],
        "seconds": sum(bag.contents.seconds for bag in bags),
        "messages": counts.total(),
        "topics": dict(counts),
        "types": {name: kind for bag in bags for name, kind in sorted(bag.contents.topics)},
    }
    if joints:
        figures["joints"] = {topic: sorted(names) for topic, names in joints.items()}
    return figures, [f"{bag.path}: {problem}" for bag in bags for problem in bag.contents.problems]


def _checkpoint(path: Path) -> dict[str, Any]:
    from nac_control.storage.checkpoint import read_checkpoint
    from nac_control.world.quantities import legend
    from nac_control.world.tasks import is_gym

    checkpoint = read_checkpoint(path)
    spaces, layers = checkpoint.policy.spaces, checkpoint.policy.layers
    headline = ("task", "algorithm", "preset", "seed")
    settings = Settings().updated(checkpoint.settings)
    joints, motors = ((), ()) if is_gym(settings.task) else (settings.described, settings.driven)
    forces = {motor.max_force if motor.command_interface == EFFORT else None for motor in motors}
    return {
        "kind": "checkpoint",
        **{name: checkpoint.settings.get(name) for name in headline},
        "control_rate": spaces.rate,
        "max_force": forces.pop() if len(forces) == 1 else None,
        "joints": {joint.name: _joint(joint) for joint in joints} or None,
        "motors": {motor.name: _motor(motor) for motor in motors} or None,
        "learned_from": checkpoint.progress.sources or None,
        "observations": list(spaces.observation_names),
        "actions": list(spaces.action_names),
        "units": {name: each.unit for name, each in legend(settings, spaces).items() if each.unit} or None,
        "discrete_choices": None if spaces.choices is None else len(spaces.choices),
        "layers": [f"{len(layer.bias)} {layer.activation}" for layer in layers],
        "parameters": sum(layer.weights.size + layer.bias.size for layer in layers),
        "episodes": checkpoint.progress.episodes,
        "steps": checkpoint.progress.steps,
        "stored_transitions": len(checkpoint.memory.get("rows", ())),
    }


def _joint(joint: Joint) -> str:
    facts = {
        f"limit {joint.limit:g} {joint.unit}": joint.limit < math.inf,
        f"goal {joint.goal:g} {joint.unit}": joint.goal,
        "free": joint.free,
        "not read": not joint.joint,
    }
    return ", ".join([joint.type, *(fact for fact, so in facts.items() if so)])


def _motor(motor: Joint) -> str:
    if motor.command_interface == EFFORT:
        return f"{EFFORT}, max_force {motor.max_force:g}"
    ranges = f"max_velocity {motor.max_velocity:g}, max_acceleration {motor.max_action:g}"
    return f"{motor.command_interface}, {ranges}"


def _run(path: Path, report: Callable[[str], None]) -> Description:
    from nac_control.data.progress import first_balanced, summary
    from nac_control.settings.files import read_config
    from nac_control.storage.run_folder import RunFolder
    from nac_control.world.objective import lasting_is_balancing
    from nac_control.world.tasks import TASKS

    folder = RunFolder(path)
    episodes = folder.read_episodes()
    checkpoint = _checkpoint(folder.checkpoint) if folder.checkpoint.exists() else {}
    settings = Settings().updated(read_config(folder.config) if folder.config.exists() else {})
    # Inspecting imports no user's task.
    balancing = lasting_is_balancing(settings) if settings.task in TASKS else None
    seconds = sum(episode.seconds for episode in episodes)
    figures = {"kind": "run", **summary(episodes, first_balanced(episodes, balancing))}
    figures["seconds"] = seconds if checkpoint.get("control_rate", True) else None
    figures["checkpoint"] = checkpoint or None
    warnings: list[str] = []
    if folder.bag.exists():
        figures["bag"], warnings = _bags(folder.bag, report)
    return figures, warnings
