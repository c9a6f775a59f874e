"""YAML as users write it, with its scalars left as text for the schema to convert."""

from functools import cache
from typing import Any

import yaml

from nac_control.errors import InputError

MAX_VALUES = 100_000


def load_yaml(text: str | bytes) -> Any:
    try:
        return yaml.load(text, _TextLoader)
    except yaml.MarkedYAMLError as error:
        line = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        problem = f"broken YAML{line}: {error.problem}"
    except yaml.YAMLError as error:
        problem = f"not YAML text in UTF-8: {str(error).splitlines()[0]}"
    except RecursionError:
        problem = "broken YAML: nested too deeply"
    raise InputError(problem)


class _TextLoader(yaml.BaseLoader):
    """Refuses a repeated key, and aliases that make a small file a huge one."""

    def construct_document(self, node: yaml.Node) -> Any:
        @cache
        def size(part: yaml.Node) -> int:
            if isinstance(part, yaml.MappingNode):
                return 1 + sum(size(key) + size(value) for key, value in part.value)
            return 1 + sum(map(size, part.value)) if isinstance(part, yaml.SequenceNode) else 1

        if size(node) > MAX_VALUES:
            raise InputError(f"with its aliases spelt out, it is past the limit of {MAX_VALUES:,} values")
        return super().construct_document(node)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = super().construct_mapping(node, deep)
        seen = set()
        for key, _ in node.value:
            if key.value in seen:
                raise yaml.MarkedYAMLError(problem=f"{key.value} is set twice", problem_mark=key.start_mark)
            seen.add(key.value)
        return mapping
