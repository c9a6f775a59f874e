"""Other builds of a shipped robot: its size, motor, friction, sensors and rate, drawn from a seed."""

import math
from typing import Any

import mujoco
import numpy as np

from nac_control.settings.joints import EFFORT
from nac_control.training.configure import resolve
from nac_control.training.train import Training


def varied_training(given: dict[str, Any]) -> Training:
    rng, shipped = np.random.default_rng([given["seed"], 2]), resolve(given)

    def between(low: float, high: float, size: int | None = None) -> Any:
        return np.exp(rng.uniform(math.log(low), math.log(high), size))

    counts = [
        int(rng.choice([4000, 20000] if joint.slides else [400, 4096] if joint.driven else [2048, 4096]))
        for joint in shipped.described
    ]
    drawn = {
        "control_rate": int(rng.choice([50, 50, 100, 250])),
        "plant.sensor_rate": 250,
        "plant.counts": counts,
        "plant.lag": rng.uniform(0.004, 0.016),
        "plant.dead_band": shipped.max_force * max(rng.uniform(-0.1, 0.2), 0.0),
    }
    training = Training(drawn | given)
    world: Any = training.world
    mechanism = world.simulator.mechanism
    model, length, strength = mechanism.model, between(0.7, 1.5), between(0.9, 2.5)
    masses = between(0.7, 1.4, model.nbody)
    model.body_mass *= masses
    model.body_inertia *= masses[:, None] * length**2
    model.body_ipos *= length
    model.body_pos[2:] *= length
    model.dof_frictionloss *= between(0.5, 2.0, model.nv)
    for motor, drive in zip(shipped.driven, mechanism.drives, strict=True):
        if motor.command_interface == EFFORT:  # a larger build gets a motor to match
            model.actuator_gainprm[drive.actuators, 0] *= strength * length
    mujoco.mj_setConst(model, world.simulator.data)
    return training
