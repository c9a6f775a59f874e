"""The natural actor-critics."""

from dataclasses import dataclass


@dataclass(frozen=True)
class NaturalSettings:
    """Natural actor-critics"""
