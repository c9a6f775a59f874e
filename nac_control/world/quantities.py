"""What the observations and actions of a described robot are, for those who show or export them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from nac_control.settings import Settings
from nac_control.settings.joints import EFFORT, VELOCITY, Joint
from nac_control.settings.rig import CART_POLE
from nac_control.world.spaces import Spaces
from nac_control.world.task import Task, action_names, state_names
from nac_control.world.tasks import TASKS, Acrobot, is_gym


class Quantity(NamedTuple):
    unit: str
    """Empty for an effort, which is in the driver's own."""
    meaning: str


Legend = Mapping[str, Quantity]


def is_cart_pole(settings: Settings) -> bool:
    """A driven cart and a free pole: the one robot whose kinematics a description tells."""
    kinds = [(joint.slides, joint.driven) for joint in settings.described]
    return settings.joints == CART_POLE and kinds == [(True, True), (False, False)]


def legend(settings: Settings, spaces: Spaces) -> Legend:
    """For each observation and action whose name tells what it is."""
    if is_gym(settings.task):
        return {}
    states = [quantity for joint in settings.described for quantity in _states(joint)]
    known = dict(zip(state_names(settings.described), states, strict=True))
    if settings.task in TASKS and settings.joints == CART_POLE:  # a user's task may mean anything by these
        known |= zip(Task.observation_names, states, strict=True)
    if settings.task == "acrobot":  # which has names of its own
        known = {
            name: Quantity("rad/s" if "rate" in name else "rad", "") for name in Acrobot.observation_names
        }
    motors = settings.driven
    known |= zip(action_names(motors), map(_action, motors), strict=True)
    if len(motors) == 1:
        known["force"] = _action(motors[0])
    return {name: known[name] for name in (*spaces.observation_names, *spaces.action_names) if name in known}


def labelled(name: str, known: Legend) -> str:
    return f"{name} ({known[name].unit})" if name in known and known[name].unit else name


def units(names: Sequence[str], known: Legend) -> list[str]:
    return [known[name].unit if name in known else "" for name in names]


def explained(spaces: Spaces, known: Legend) -> Iterator[str]:
    """A line for each value that is known. None of its text is a user's, but for the joints' plain names."""
    for array, names in {"observation": spaces.observation_names, "action": spaces.action_names}.items():
        for place, name in enumerate(names):
            if name in known:
                yield f"{array}[{place}] is {labelled(name, known)}: {known[name].meaning}".removesuffix(": ")


def _states(joint: Joint) -> Iterator[Quantity]:
    wrapped = ", wrapped to within pi" * joint.wraps
    yield Quantity(joint.unit, f"sign * scale * (reading - offset), less the goal of {joint.goal:g}{wrapped}")
    if joint.joint or joint.command_interface != VELOCITY:
        yield Quantity(f"{joint.unit}/s", "")
    else:
        yield Quantity("", "nothing reads this joint, so it is the v of its motor")


def _action(motor: Joint) -> Quantity:
    if motor.command_interface == EFFORT:
        return Quantity("", "an effort in the driver's unit; send sign * action")
    integrate = f"v += action / control_rate, from 0 and within +-{motor.max_velocity:g}"
    if motor.command_interface == VELOCITY:
        return Quantity("command/s", f"each step, {integrate}; send sign * v; stop with 0")
    return Quantity(
        f"{motor.unit}/s^2",
        f"each step, {integrate}, and then setpoint += v / control_rate / (sign * scale), from the "
        "driver's reading; send the setpoint; stop with the reading, never with 0",
    )
