"""`policy.npz`: plain arrays and one JSON header, with no pickle."""

import json
import os
import zipfile
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from nac_control.data.memory import Memory
from nac_control.data.progress import Progress
from nac_control.data.transitions import Batch
from nac_control.errors import InputError
from nac_control.policies.policy import Layer, Policy
from nac_control.storage.files import replacing
from nac_control.storage.migrations import from_version_1
from nac_control.world.spaces import Array, Arrays, Spaces

Content = TypeVar("Content")

FORMAT_VERSION = 2
CHECKPOINT_NAME = "policy.npz"
MAX_CHECKPOINT_BYTES = 1024 * 2**20


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """All that is needed to act and to resume. It shares nothing with the running trainer."""

    settings: dict[str, Any]
    policy: Policy
    agent: Arrays
    rng: dict[str, Any]
    memory: Arrays
    progress: Progress
    unfinished: Array
    """The episode under way: each action so far with its probability. The last is not yet applied."""

    def batch(self) -> Batch:
        memory = Memory(self.policy.spaces, len(self.memory["rows"]) + 1)
        memory.restore(self.memory)
        return memory.batch()


def load(path: str | os.PathLike[str]) -> Policy:
    """The deterministic policy of a checkpoint or a run folder."""
    return read_checkpoint(path).policy


def write_arrays(path: Path, arrays: dict[str, Any]) -> None:
    with replacing(path) as file:
        np.savez(file, **arrays)


def read_checkpoint(path: str | os.PathLike[str]) -> Checkpoint:
    """Read a checkpoint file, or a run folder's."""
    file = Path(path).expanduser()
    return read_arrays(file / CHECKPOINT_NAME if file.is_dir() else file, "checkpoint", _checkpoint)


def read_arrays(file: Path, kind: str, build: Callable[[dict[str, Array]], Content]) -> Content:
    """What `build` makes of a file's arrays, or an `InputError` that says what is wrong with the file."""
    try:
        return build(_read_arrays(file))
    except InputError as error:
        problem = str(error)
    except OSError as error:
        problem = str(error.strerror or error)
    except Exception as error:  # damaged bytes can make zipfile, NumPy and JSON raise nearly anything
        problem = f"damaged, or not a {kind} ({type(error).__name__}: {error})"
    raise InputError(f"{kind} {file}: {problem}")


def write_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    policy, spaces = checkpoint.policy, checkpoint.policy.spaces
    header = {
        "settings": checkpoint.settings,
        "progress": asdict(checkpoint.progress),
        "rng": checkpoint.rng,
        "spaces": asdict(spaces),
        "activations": [layer.activation for layer in policy.layers],
    }
    arrays: dict[str, Any] = {
        "format_version": np.array(FORMAT_VERSION),
        "header": np.array(json.dumps(header, default=np.ndarray.tolist)),
        "unfinished": checkpoint.unfinished,
    }
    for index, layer in enumerate(policy.layers):
        arrays |= {f"policy/weights{index}": layer.weights, f"policy/bias{index}": layer.bias}
    for part, state in {"agent": checkpoint.agent, "memory": checkpoint.memory}.items():
        arrays |= {f"{part}/{name}": array for name, array in state.items()}
    write_arrays(path, arrays)


def _read_arrays(file: Path) -> dict[str, Array]:
    too_large = InputError(f"larger than the limit of {MAX_CHECKPOINT_BYTES // 2**20} MiB")
    if file.stat().st_size > MAX_CHECKPOINT_BYTES:
        raise too_large
    with zipfile.ZipFile(file) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_CHECKPOINT_BYTES:
            raise too_large
        # NumPy stops reading at an array's declared end, so by itself it may never reach the checksum.
        if damaged := archive.testzip():
            raise InputError(f"damaged: {damaged} fails its checksum")
    with np.load(file, allow_pickle=False) as arrays:
        return dict(arrays)


def _checkpoint(arrays: dict[str, Array]) -> Checkpoint:
    version = int(arrays["format_version"])
    if not 1 <= version <= FORMAT_VERSION:
        raise InputError(f"format version {version}, but this release reads up to version {FORMAT_VERSION}")
    header = json.loads(arrays["header"].item())
    if version == 1:
        from_version_1(header, arrays)
    layers = [
        Layer(arrays[f"policy/weights{index}"], arrays[f"policy/bias{index}"], activation)
        for index, activation in enumerate(header["activations"])
    ]
    if not all(np.isfinite(layer.weights).all() and np.isfinite(layer.bias).all() for layer in layers):
        raise InputError("damaged: the policy has weights that are not finite")

    def part(prefix: str) -> dict[str, Array]:
        return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}

    return Checkpoint(
        settings=dict(header["settings"]),
        policy=Policy(_spaces(header["spaces"]), layers),
        agent=part("agent/"),
        rng=header["rng"],
        memory=part("memory/"),
        progress=Progress(**header["progress"]),
        unfinished=arrays["unfinished"],
    )


def _spaces(saved: dict[str, Any]) -> Spaces:
    tuples: Any = {name: tuple(saved[name]) for name in ("observation_names", "action_names", "shape")}
    arrays = {name: np.array(saved[name], np.float64) for name in ("low", "high", "choices") if saved[name]}
    return Spaces(**saved | tuples | arrays)
