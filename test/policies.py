"""Random policies of every kind."""

import numpy as np

from nac_control.policies.policy import ACTIVATIONS, Layer, Policy
from nac_control.world.spaces import Spaces

NAMES = ("position", "angle", "rate")
HEADS = {
    "force": Spaces(NAMES, ("force",), np.array([-1.0]), np.array([1.0])),
    "levels": Spaces(NAMES, ("force",), np.array([-5.0]), np.array([5.0]), np.array([[-5.0], [0.0], [5.0]])),
    "vector": Spaces(NAMES, ("a0", "a1"), np.array([-1.0, 0.5]), np.array([1.0, 2.0]), None, "float32", (2,)),
    "index": Spaces(
        NAMES, ("a0",), np.array([2.0]), np.array([4.0]), np.array([[2.0], [3.0], [4.0]]), "index"
    ),
}
KINDS = [(activation, "force") for activation in ACTIVATIONS] + [("tanh", head) for head in list(HEADS)[1:]]


def random_policy(activation, head, hidden=(19, 5)):
    rng, spaces = np.random.default_rng(0), HEADS[head]
    widths = [3, *hidden, spaces.action_size if spaces.choices is None else len(spaces.choices)]
    scale = 0.3 if activation in ("exp", "square") else 1.0
    layers = [
        Layer(rng.normal(0, scale / count**0.5, (count, width)), rng.normal(0, 0.1, width), name)
        for count, width, name in zip(
            widths, widths[1:], [activation] * len(hidden) + ["identity"], strict=False
        )
    ]
    return Policy(spaces, layers)


def observations(count=200, size=3):
    """Exact in float32, so that every runtime sees the same numbers."""
    return np.random.default_rng(1).normal(0, 1.5, (count, size)).astype(np.float32).astype(np.float64)
