"""What the owner of a real motor must have said before it is driven."""

import math

from nac_control.errors import InputError
from nac_control.settings import Settings
from nac_control.sim.plants import CART_POLE
from nac_control.training.configure import Plan
from nac_control.world.tasks import task_class

LONGEST_RAIL = 20.0  # m each way
LARGEST_OFFSET = 4 * math.pi


def cart_slides(settings: Settings) -> bool:
    return task_class(settings.task).plant == CART_POLE


def unstated_limits(planned: Plan) -> str:
    """Empty if all are stated."""
    needed = {"max_force": "the most that the motor may give"}
    if cart_slides(planned.settings):
        needed["cart.limit"] = "metres from the rail's middle, or .inf if it has no end"
    missing = [f"{name} ({meaning})" for name, meaning in needed.items() if name not in planned.stated]
    if not missing:
        return ""
    return (
        f"on hardware you must state {' and '.join(missing)}, in the rig's config or as a flag; "
        "the value of a task or a checkpoint does not count, nor one that a run's config.yaml took from them"
    )


def check_for_hardware(planned: Plan) -> None:
    if problem := unstated_limits(planned) or _slip(planned.settings):
        raise InputError(problem)


def _slip(settings: Settings) -> str:
    """A limit that can never be passed protects nothing."""
    cart, pole = settings.cart, settings.pole
    if math.pi < pole.limit < math.inf:
        advice = f"if that is in degrees, set it to {math.radians(pole.limit):.3g}; for no limit, to .inf"
        return f"pole.limit is {pole.limit:g} rad, which no angle passes: {advice}"
    if abs(pole.offset) > LARGEST_OFFSET:
        advice = f"if that is in degrees, set it to {math.radians(pole.offset):.6f}"
        return f"pole.offset is {pole.offset:g} rad: {advice}; if not, to {pole.offset % math.tau:.6f}"
    if LONGEST_RAIL < cart.limit < math.inf:
        return f"cart.limit is {cart.limit:g}: give it in metres, or as .inf for a rail without an end"
    if not cart.joint and math.isfinite(cart.limit):
        return "cart.limit cannot be kept without cart.joint: name the joint, or set the limit to .inf"
    return ""
