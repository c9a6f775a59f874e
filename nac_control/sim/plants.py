"""Physics. A state is [position, velocity] of the driven joint, then [angle, rate] of the free one."""

import math
from typing import Any

from numpy.typing import NDArray

from nac_control.compiled import kernel

Vector = NDArray[Any]
CART_POLE, ACROBOT = 0, 1
Constants = tuple[float, float, float, float, float]
"""Cart mass, pole mass, half length, gravity and friction."""


@kernel
def wrap(angle: float) -> float:
    """The same direction in [-π, π]. An angle already there comes back bit for bit."""
    return angle if abs(angle) <= math.pi else (angle + math.pi) % math.tau - math.pi


@kernel
def _cart_pole(c: Constants, angle: float, rate: float, force: float) -> tuple[float, float]:
    """Geist and Pietquin's equation 38, and the cart's acceleration that goes with it."""
    cart_mass, mass, half_length, gravity, _ = c
    sin, cos = math.sin(angle), math.cos(angle)
    beta = 1.0 / (cart_mass + mass)
    push = beta * (force + mass * half_length * rate * rate * sin)
    angular = (gravity * sin - cos * push) / (half_length * (4.0 / 3.0 - beta * mass * cos * cos))
    return push - beta * mass * half_length * angular * cos, angular


@kernel
def _acrobot(
    c: Constants, elbow: float, elbow_rate: float, shoulder: float, shoulder_rate: float, torque: float
) -> tuple[float, float]:
    """Two equal uniform links, driven at the elbow. The shoulder's angle is zero upright."""
    _, mass, half_length, gravity, _ = c
    inertia, weight = mass * half_length * half_length, mass * gravity * half_length
    coupling, coriolis = 2.0 * inertia * math.cos(elbow), 2.0 * inertia * math.sin(elbow)
    m22 = 4.0 / 3.0 * inertia
    m12, m11 = m22 + coupling, 5.0 * m22 + 2.0 * coupling
    outer = weight * math.sin(shoulder + elbow)
    on_shoulder = (
        coriolis * elbow_rate * (2.0 * shoulder_rate + elbow_rate) + 3.0 * weight * math.sin(shoulder) + outer
    )
    on_elbow = torque - coriolis * shoulder_rate * shoulder_rate + outer
    determinant = m11 * m22 - m12 * m12
    elbow_part, shoulder_part = m11 * on_elbow - m12 * on_shoulder, m22 * on_shoulder - m12 * on_elbow
    return elbow_part / determinant, shoulder_part / determinant


@kernel
def _accelerations(
    plant: int, c: Constants, x: float, v: float, angle: float, rate: float, force: float
) -> tuple[float, float]:
    force -= c[4] * v
    return _cart_pole(c, angle, rate, force) if plant == CART_POLE else _acrobot(c, x, v, angle, rate, force)


@kernel
def advance(plant: int, c: Constants, state: Vector, force: float, seconds: float) -> None:
    """Integrate `state` in place by RK4, with the force held."""
    substeps = math.ceil(seconds / (0.05 if plant == CART_POLE else 0.01) - 1e-9)
    h = seconds / substeps
    x, v1, angle, r1 = state[0], state[1], state[2], state[3]
    for _ in range(substeps):
        a1, b1 = _accelerations(plant, c, x, v1, angle, r1, force)
        v2, r2 = v1 + h / 2 * a1, r1 + h / 2 * b1
        a2, b2 = _accelerations(plant, c, x + h / 2 * v1, v2, angle + h / 2 * r1, r2, force)
        v3, r3 = v1 + h / 2 * a2, r1 + h / 2 * b2
        a3, b3 = _accelerations(plant, c, x + h / 2 * v2, v3, angle + h / 2 * r2, r3, force)
        v4, r4 = v1 + h * a3, r1 + h * b3
        a4, b4 = _accelerations(plant, c, x + h * v3, v4, angle + h * r3, r4, force)
        x += h / 6 * (v1 + 2 * v2 + 2 * v3 + v4)
        angle += h / 6 * (r1 + 2 * r2 + 2 * r3 + r4)
        v1 += h / 6 * (a1 + 2 * a2 + 2 * a3 + a4)
        r1 += h / 6 * (b1 + 2 * b2 + 2 * b3 + b4)
    state[0], state[1], state[2], state[3] = x, v1, angle, r1
