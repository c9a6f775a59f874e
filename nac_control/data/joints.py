"""Which observations and actions belong to which joint."""

from typing import NamedTuple

import numpy as np

from nac_control.settings.joints import CART
from nac_control.world.spaces import Array, Spaces


class JointColumns(NamedTuple):
    velocities: Array
    """The observation that is each joint's."""
    placed: Array
    """Whether each joint's position is observed too."""
    positions: Array
    """The observations that are those."""
    driven: Array
    """The joint that each action drives, or -1."""


def joint_columns(spaces: Spaces) -> JointColumns | None:
    """None unless all observations are `<joint>_velocity`, with or without `<joint>_position`."""
    names = spaces.observation_names
    joints = [name.removesuffix("_velocity") for name in names if name.endswith("_velocity")]
    placed = [f"{joint}_position" in names for joint in joints]
    if len(joints) + sum(placed) != len(names) or not spaces.rate:
        return None
    velocities = [names.index(f"{joint}_velocity") for joint in joints]
    positions = [names.index(name) for joint in joints if (name := f"{joint}_position") in names]
    motors = [CART.name if name == "force" else name.rpartition("_")[0] for name in spaces.action_names]
    driven = [joints.index(motor) if motor in joints else -1 for motor in motors]
    return JointColumns(np.array(velocities), np.array(placed), np.array(positions, int), np.array(driven))
