"""Models of the dynamics. Agents get theirs here, and know only `model.Dynamics`."""

import numpy as np

from nac_control.data.joints import joint_columns
from nac_control.data.scaling import Scaling
from nac_control.dynamics.linear import LinearDynamics
from nac_control.dynamics.model import Dynamics
from nac_control.dynamics.neural import NeuralDynamics
from nac_control.dynamics.second_order import SecondOrderDynamics
from nac_control.settings import Settings
from nac_control.world.spaces import Spaces


def local_model(spaces: Spaces, seeing: Scaling) -> Dynamics:
    """For motion near the centre of `seeing`."""
    joints = joint_columns(spaces)
    return SecondOrderDynamics(spaces, joints, seeing) if joints else LinearDynamics(spaces, seeing)


def global_model(spaces: Spaces, seeing: Scaling, settings: Settings, rng: np.random.Generator) -> Dynamics:
    """For motion anywhere in the range of `seeing`, which may grow."""
    return NeuralDynamics(spaces, seeing, settings.action_history, settings.critic_layers, rng)
