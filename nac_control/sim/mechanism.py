"""A MuJoCo model matched to a robot's description. All is in the driver's frame, in SI units."""

import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from nac_control.settings import Settings
from nac_control.settings.joints import EFFORT, POSITION, PRISMATIC, REVOLUTE, VELOCITY, Joint
from nac_control.sim.model_file import model_error, read_model

LONGEST_TIMESTEP = 0.002  # s
VELOCITY_LOOP, POSITION_LOOP = 0.001, 0.02  # s; the time constants of a servo that the model lacks
_TYPES = {int(mujoco.mjtJoint.mjJNT_SLIDE): PRISMATIC, int(mujoco.mjtJoint.mjJNT_HINGE): REVOLUTE}
_POSE = re.compile(r"(?:position|translation)\.([xyz])$|\.(roll|pitch|yaw)$")
_AXES = {"x": 0, "y": 1, "z": 2, "roll": 0, "pitch": 1, "yaw": 2}


class Coordinate(NamedTuple):
    """Where a joint's position is in `qpos`."""

    address: int
    axis: int | None = None
    """If set, it is the turn about this axis of the quaternion at `address`."""

    def read(self, qpos: Sequence[float]) -> float:
        if self.axis is None:
            return qpos[self.address]
        w, x, y, z = qpos[self.address : self.address + 4]
        if self.axis == 2:
            return math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))
        # From the direction of gravity, so over the whole circle and whatever the heading.
        return math.atan2(2 * (w * y - x * z if self.axis else w * x + y * z), 1 - 2 * (x * x + y * y))

    def write(self, qpos: Any, position: float) -> None:
        if self.axis is None:
            qpos[self.address] = position
            return
        quaternion = qpos[self.address : self.address + 4]
        turn = Rotation.from_rotvec(np.eye(3)[self.axis] * (position - self.read(qpos)))
        quaternion[:] = np.roll((Rotation.from_quat(np.roll(quaternion, -1)) * turn).as_quat(), 1)


class Drive(NamedTuple):
    """The actuators that take a motor's command, times `gain`."""

    actuators: list[int]
    gain: float


class Mechanism:
    """`coordinates` are in the order of `joints`, with None for one that is neither read nor modelled."""

    def __init__(self, settings: Settings, interval: float) -> None:
        """A whole number of timesteps will make up `interval`."""
        self._path = settings.plant.model
        self._spec = read_model(self._path)
        self.model = self._spec.compile()
        self.coordinates = [self._coordinate(joint) for joint in settings.described]
        self.drives = [self._drive(motor) for motor in settings.driven]
        self.substeps = math.ceil(interval / min(self.model.opt.timestep, LONGEST_TIMESTEP) - 1e-9)
        self._spec.option.timestep = interval / self.substeps
        self.model = self._spec.compile()
        del self._spec

    def _joint_id(self, joint: Joint) -> int:
        return int(mujoco.mj_name2id(self.model, mujoco.mjtObj.mjOBJ_JOINT, joint.joint or joint.name))

    def _coordinate(self, joint: Joint) -> Coordinate | None:
        model, index, pose = self.model, self._joint_id(joint), _POSE.search(joint.field)
        kinds = [_TYPES.get(int(kind)) for kind in model.jnt_type]
        floating = np.flatnonzero(model.jnt_type == int(mujoco.mjtJoint.mjJNT_FREE))
        if index >= 0 and kinds[index]:
            found, kind = Coordinate(int(model.jnt_qposadr[index])), kinds[index]
        elif pose and len(floating):
            address, axis = int(model.jnt_qposadr[floating[0]]), _AXES[pose[1] or pose[2]]
            found = Coordinate(address + axis) if pose[1] else Coordinate(address + 3, axis)
            kind = PRISMATIC if pose[1] else REVOLUTE
        elif not joint.joint:
            return None
        else:
            names = ", ".join(filter(None, (model.joint(i).name for i, kind in enumerate(kinds) if kind)))
            problem = f"{joint.name}.joint is {joint.joint!r}, but its sliding and turning joints are"
            raise model_error(self._path, f"{problem} {names or 'none, or unnamed'}")
        if kind != joint.type:
            raise model_error(self._path, f"{joint.joint} is {kind}, but {joint.name}.type is {joint.type}")
        return found

    def _drive(self, motor: Joint) -> Drive:
        model, index, name = self.model, self._joint_id(motor), motor.joint or motor.name
        on_joint = (model.actuator_trntype <= int(mujoco.mjtTrn.mjTRN_JOINTINPARENT)) & (
            model.actuator_trnid[:, 0] == index
        )
        own = [i for i in range(model.nu) if on_joint[i] or (index < 0 and model.actuator(i).name == name)]
        for actuator in own:
            if _interface(model, actuator) == motor.command_interface:
                self._silence([other for other in own if other != actuator])
                gear = float(model.actuator_gear[actuator, 0])
                return Drive([actuator], 1.0 if motor.command_interface == EFFORT else gear * motor.scale)
        if index < 0 or int(model.jnt_type[index]) not in _TYPES:
            wanted = f"an actuator named {name!r} that takes its {motor.command_interface}"
            raise model_error(self._path, f"the motor {motor.name} needs a joint of that name, or {wanted}")
        self._silence(own)
        if motor.command_interface == EFFORT:
            return Drive([self._add_actuator(name, 1.0)], 1.0)
        # Damping this stiff is stable only if it is integrated implicitly.
        self._spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
        damping = float(model.dof_M0[model.jnt_dofadr[index]]) / VELOCITY_LOOP
        stiffness = damping / POSITION_LOOP
        if motor.command_interface == POSITION:
            return Drive([self._add_actuator(name, stiffness, stiffness, damping)], motor.scale)
        # Like a stepper it loses no ground under load, since a spring pulls it toward the command's integral.
        spring = self._add_actuator(name, stiffness, stiffness, dyntype=mujoco.mjtDyn.mjDYN_INTEGRATOR)
        return Drive([spring, self._add_actuator(name, damping, damping=damping)], motor.scale)

    def _add_actuator(
        self, joint: str, gain: float, stiffness: float = 0.0, damping: float = 0.0, **more: Any
    ) -> int:
        """Each attribute is stated, since it would otherwise take the model's defaults."""
        attributes = {"dyntype": mujoco.mjtDyn.mjDYN_NONE, "gaintype": mujoco.mjtGain.mjGAIN_FIXED} | more
        actuator = self._spec.add_actuator(target=joint, trntype=mujoco.mjtTrn.mjTRN_JOINT, **attributes)
        actuator.biastype, actuator.gear[0], actuator.gainprm[0] = mujoco.mjtBias.mjBIAS_AFFINE, 1.0, gain
        actuator.biasprm[:3], actuator.inheritrange = (0.0, -stiffness, -damping), 0.0
        actuator.ctrllimited = actuator.forcelimited = actuator.actlimited = False
        return len(self._spec.actuators) - 1

    def _silence(self, actuators: list[int]) -> None:
        for index in actuators:
            self._spec.actuators[index].gainprm[:] = self._spec.actuators[index].biasprm[:] = 0.0


def _interface(model: Any, actuator: int) -> str:
    """What an actuator's control means."""
    gain, (_, stiffness, damping) = model.actuator_gainprm[actuator, 0], -model.actuator_biasprm[actuator, :3]
    if model.actuator_biastype[actuator] != int(mujoco.mjtBias.mjBIAS_AFFINE):
        return EFFORT
    if stiffness:
        integrates = model.actuator_dyntype[actuator] == int(mujoco.mjtDyn.mjDYN_INTEGRATOR)
        return VELOCITY if integrates else POSITION
    return VELOCITY if damping == gain else EFFORT
