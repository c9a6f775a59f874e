"""The fitted family."""

from dataclasses import dataclass


@dataclass(frozen=True)
class NeuralSettings:
    """The fitted family"""
