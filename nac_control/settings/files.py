"""Settings in ROS parameters YAML files."""

from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import yaml

from nac_control.errors import InputError
from nac_control.settings import Settings, parse
from nac_control.settings.yaml_text import load_yaml

MAX_CONFIG_BYTES = 256 * 1024
_PARAMETERS = "ros__parameters"
_NODES = ("nac_sim", "nac_learner", "nac_guard")


def read_config(path: str | Path) -> dict[str, Any]:
    """The settings that a file gives, checked. Sections for other packages' nodes are passed over."""
    try:
        with Path(path).expanduser().open("rb") as file:
            content = file.read(MAX_CONFIG_BYTES + 1)
        if len(content) > MAX_CONFIG_BYTES:
            raise InputError(f"larger than the limit of {MAX_CONFIG_BYTES // 1024} KiB")
        return _merge(_sections(load_yaml(content)))
    except OSError as error:
        problem = str(error.strerror)
    except InputError as error:
        problem = str(error)
    raise InputError(f"config {path}: {problem}")


def write_config(path: Path, settings: Settings) -> None:
    """Write every setting in a form that both `read_config` and ROS accept: no nulls or empty lists."""
    values = {name: "" if value in (None, ()) else value for name, value in settings.values().items()}
    text = yaml.safe_dump({"/**": {_PARAMETERS: values}}, sort_keys=False, allow_unicode=True, width=1000)
    path.write_text(text, encoding="utf-8")


def _sections(document: Any) -> list[Any]:
    if not isinstance(document, dict):
        raise InputError(f"expected settings under `/**:` and `{_PARAMETERS}:`")
    nodes = dict(_nodes(document, ""))
    if not nodes:
        if any(name.startswith("/") or name in _NODES for name in document):
            raise InputError(
                f"expected `{_PARAMETERS}:`, with two underscores, indented under the node's name"
            )
        return [document]
    ours = [
        section
        for name, section in nodes.items()
        if any(fnmatch(node, name.rpartition("/")[2]) for node in _NODES)
    ]
    if not ours:
        raise InputError(f"no section for `/**` or {', '.join(_NODES)}; found {', '.join(nodes)}")
    return ours


def _nodes(tree: dict[str, Any], name: str, depth: int = 3) -> list[tuple[str, Any]]:
    """Each `ros__parameters` section with its node's name, which may be nested under namespaces."""
    found: list[tuple[str, Any]] = []
    strays = []
    for key, value in tree.items():
        if key == _PARAMETERS:
            found.append((name or "*", value))
        elif (
            depth
            and isinstance(value, dict)
            and (inner := _nodes(value, f"{name}/{key.strip('/')}", depth - 1))
        ):
            found += inner
        else:
            strays.append(key)
    if found and strays:
        raise InputError(f"{strays[0]} is not under `{_PARAMETERS}:`; check its indentation")
    return found


def _merge(sections: list[Any]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for section in sections:
        if not isinstance(section, dict):
            raise InputError(f"expected `name: value` lines indented under `{_PARAMETERS}:`")
        for name, value in parse(section).items():
            if merged.setdefault(name, value) != value:
                raise InputError(f"{name} is both {merged[name]} and {value}; all nodes share one value")
    return merged
