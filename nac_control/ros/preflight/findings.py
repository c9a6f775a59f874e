"""One line of what `nac check` says."""

from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

from nac_control.settings import Settings
from nac_control.settings.rig import CART_POLE

NO_DRIVER = "is the driver running, in this ROS_DOMAIN_ID?"

Level = Literal["ok", "warn", "fix"]


class Finding(NamedTuple):
    level: Level
    subject: str
    text: str
    figures: Mapping[str, float] = {}


def set_to(setting: str, choices: Iterable[str]) -> str:
    return f"set {setting} to {listed}" if (listed := " or ".join(choices)) else NO_DRIVER


def is_cart_pole_task(settings: Settings) -> bool:
    """Whether the task is written for a cart and a pole, in newtons and with their usual signs."""
    return settings.joints == CART_POLE and settings.cart.slides and settings.task != "balance"
