"""Settings in ROS parameters YAML files."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import yaml

from nac_control.errors import InputError
from nac_control.settings import SCHEMA, Settings, joint_of, parse
from nac_control.settings.rig import CART_POLE, NAMESPACE
from nac_control.settings.yaml_text import load_yaml

SHIPPED = Path(__file__).parents[1] / "sim" / "robots"
MAX_CONFIG_BYTES = 256 * 1024
RCLPY_PARAMETERS = ("qos_overrides", "start_type_description_service")
_PARAMETERS = "ros__parameters"
_NODES = ("nac_sim", "nac_learner", "nac_guard")


def shipped_robots() -> list[str]:
    """Names that `config` takes in place of a path."""
    return sorted(file.stem for file in SHIPPED.glob("*.yaml"))


def read_config(
    path: str | Path, namespace: str = "", node: str = "", required: bool = True
) -> dict[str, Any]:
    """The settings that a file gives a graph, checked. Sections for other packages' nodes are passed over.

    `node` is another name for one of ours. If not `required`, the file need not have a section for them.
    """
    found = Path(path).expanduser()
    if not found.is_file() and str(path) in shipped_robots():
        found = SHIPPED / f"{path}.yaml"
    try:
        with found.open("rb") as file:
            content = file.read(MAX_CONFIG_BYTES + 1)
        if len(content) > MAX_CONFIG_BYTES:
            raise InputError(f"larger than the limit of {MAX_CONFIG_BYTES // 1024} KiB")
        values = _merge(_sections(load_yaml(content), namespace, (*_NODES, *filter(None, [node])), required))
        if values.get("plant.model"):
            values["plant.model"] = str(found.resolve().parent / Path(values["plant.model"]).expanduser())
        return values
    except OSError as error:
        problem = str(error.strerror)
    except InputError as error:
        problem = str(error)
    raise InputError(f"config {path}: {problem}")


def is_saved(values: Mapping[str, Any]) -> bool:
    """Whether they are from a run folder's config, which spells out every default too."""
    return "config" in values and "sim" in values


def of_listed_joints(given: Mapping[str, Any], offered: Mapping[str, Any]) -> dict[str, Any]:
    """Those of `offered` that are in the group of a joint of the robot that is `given`."""
    config = read_config(given["config"], given.get("namespace", "")) if given.get("config") else {}
    joints = {*(config | parse(given)).get("joints", ())} - {*CART_POLE}
    return {name: value for name, value in offered.items() if joint_of(name) in joints}


def write_config(path: Path, settings: Settings) -> None:
    """Write every setting in a form that both `read_config` and ROS accept: no nulls or empty lists."""
    values = {name: "" if value in (None, ()) else value for name, value in settings.values().items()}
    text = yaml.safe_dump({"/**": {_PARAMETERS: values}}, sort_keys=False, allow_unicode=True, width=1000)
    path.write_text(text, encoding="utf-8")


def _sections(document: Any, namespace: str, our_nodes: Sequence[str], required: bool) -> list[Any]:
    if not isinstance(document, dict):
        raise InputError(f"expected settings under `/**:` and `{_PARAMETERS}:`")
    nodes = dict(_nodes(document, ""))
    if not nodes:
        if any(name.startswith("/") or name in _NODES for name in document):
            raise InputError(f"expected `{_PARAMETERS}:`, with two underscores, indented under a node's name")
        return [document]
    ours = {}
    for name, section in nodes.items():
        if any(fnmatch(node, name.rpartition("/")[2]) for node in our_nodes):
            ours[name] = section
        else:
            _refuse_near_miss(name.rpartition("/")[2], section)
    if required and not ours:
        raise InputError(f"no section for `/**` or {', '.join(_NODES)}; found {', '.join(nodes)}")
    return _in_namespace(ours, namespace)


def _refuse_near_miss(name: str, section: Any) -> None:
    """A limit under a misspelt name would be passed over as another node's."""
    known = {name.partition(".")[0] for name in SCHEMA} - {"use_sim_time"}
    if isinstance(section, dict) and any(key.partition(".")[0] in known for key in section):
        spelling = name.lower().replace("-", "_").removesuffix("_node")
        words = set(spelling.split("_"))
        meant = [node for node in _NODES if {*node.split("_")} <= words or node == f"nac_{spelling}"]
        meant += ["/**"] * (spelling in ("nac", "nac_control"))
        meant += get_close_matches(spelling, _NODES, cutoff=0.78)
        meant += get_close_matches(f"nac_{spelling}", _NODES, cutoff=0.88)
        if meant:
            raise InputError(f"{name} is none of our nodes; did you mean {meant[0]}?")


def _in_namespace(sections: dict[str, Any], namespace: str) -> list[Any]:
    """One file may describe several robots."""
    places = {name: name.rpartition("/")[0] for name in sections}
    placed = [name for name in sections if places[name].strip("/*")]
    shared = [section for name, section in sections.items() if name not in placed]
    namespace = namespace or _merge(shared).get("namespace", NAMESPACE)
    here = [name for name in placed if fnmatch(f"/{namespace}", places[name])]
    if placed and not here and namespace != NAMESPACE:
        raise InputError(f"it has a section for {placed[0]}, but the namespace is {namespace}; call it `/**`")
    return shared + [sections[name] for name in here or placed]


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
        ours = {key: value for key, value in section.items() if not key.startswith(RCLPY_PARAMETERS)}
        for name, value in parse(ours).items():
            if merged.setdefault(name, value) != value:
                raise InputError(
                    f"{name} is both {merged[name]} and {value}; all nodes share one value, so give it once"
                )
    return merged
