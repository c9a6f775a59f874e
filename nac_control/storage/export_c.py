"""A policy as one C99 header that needs no library, not even libm."""

import math
import re
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from textwrap import fill

import numpy as np
from jinja2 import Environment, StrictUndefined

from nac_control.policies.policy import Layer, Policy
from nac_control.world.quantities import Quantity, explained, units

TEMPLATE = Path(__file__).with_name("policy.h.jinja")


def c_header(
    policy: Policy, name: str, task: str, control_rate: float | None, legend: Mapping[str, Quantity] = {}
) -> str:
    """Every identifier starts with `name`, so that one program can hold several policies."""
    prefix = re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_")
    prefix = prefix if prefix[:1].isalpha() else f"policy_{prefix}".rstrip("_")
    environment = Environment(
        undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True
    )
    environment.filters |= {"by_unit": _by_unit, "numbers": _numbers, "string": _string, "comment": _comment}
    environment.globals |= {
        "explained": partial(explained, known=legend),
        "units": partial(units, known=legend),
    }
    return environment.from_string(TEMPLATE.read_text()).render(
        p=prefix,
        P=prefix.upper(),
        task=task,
        control_rate=control_rate and float(control_rate),
        spaces=policy.spaces,
        layers=policy.layers,
        used={layer.activation for layer in policy.layers},
        widest=max(max(layer.weights.shape) for layer in policy.layers),
        exp_series=[1 / math.factorial(power) for power in range(14)],
        cos_series=[(-1) ** term / math.factorial(2 * term) for term in range(15)],
    )


def _by_unit(layer: Layer) -> Iterable[float]:
    return np.column_stack([layer.bias, layer.weights.T]).flat


def _numbers(values: Iterable[float]) -> str:
    """An initialiser that reads back bit for bit."""
    text = ", ".join(repr(float(value)) for value in values)
    lines = fill(text, 100, initial_indent="    ", subsequent_indent="    ", break_on_hyphens=False)
    return f"{{\n{lines}\n}}"


def _comment(line: str) -> str:
    return fill(line, 108, initial_indent=" *   ", subsequent_indent=" *       ")


def _string(text: str) -> str:
    """A literal in which nothing can end the string or the line, or form a trigraph."""
    escaped = re.sub(rb"[^\w .:/^-]", lambda match: b"\\%03o" % match[0][0], text.encode(errors="replace"))
    return f'"{escaped.decode()}"'
