import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

from nac_control.sim.plants import ACROBOT, CART_POLE, advance, wrap
from nac_control.sim.simulator import SENSOR_SIGMA, Simulator
from nac_control.training.configure import resolve
from nac_control.world.tasks import make_task


def simulator(**given):
    settings = resolve({"seed": 0, **given})
    task = make_task(settings)
    return Simulator(settings, task.plant, task.start)


def equation_38(_, state, action):
    angle, rate = state
    g, m, length, beta = 9.8, 2.0, 0.5, 1 / (2.0 + 8.0)
    above = (
        g * math.sin(angle)
        - beta * m * length * rate**2 * math.sin(2 * angle) / 2
        - 50 * beta * math.cos(angle) * action
    )
    return rate, above / (4 * length / 3 - beta * m * length * math.cos(angle) ** 2)


@given(st.floats(-1.5, 1.5), st.floats(-3, 3), st.sampled_from([-1, 0, 1]))
def test_a_pendulum_step_agrees_with_scipy_on_equation_38(angle, rate, action):
    pendulum = simulator()
    pendulum.state[:] = 0, 0, angle, rate
    expected = solve_ivp(equation_38, (0, 0.1), [angle, rate], args=(action,), rtol=1e-10, atol=1e-12).y[
        :, -1
    ]
    assert pendulum.step(50.0 * action)[2:] == pytest.approx(expected, abs=3e-4)


def test_a_push_adds_its_impulse_to_the_carts_and_poles_momentum():
    cart, pole, half = 1.0, 0.4, 0.3
    state = np.array([0.0, 0.0, 2.5, 0.0])
    for _ in range(100):
        advance(CART_POLE, (cart, pole, half, 9.8, 0.0), state, 2.0, 0.01)
    momentum = (cart + pole) * state[1] + pole * half * state[3] * math.cos(state[2])
    assert momentum == pytest.approx(2.0 * 1.0, rel=1e-5)


def test_the_acrobot_gains_exactly_the_motors_work():
    mass, half, gravity = 0.127, 0.15, 9.81

    def energy(elbow, elbow_rate, shoulder, shoulder_rate):
        total, joint, joint_velocity = 0.0, 0j, 0j
        for angle, rate in [(shoulder, shoulder_rate), (shoulder + elbow, shoulder_rate + elbow_rate)]:
            arm = half * np.exp(1j * angle)  # the real axis points up
            speed = abs(joint_velocity + 1j * rate * arm)
            total += mass * (speed**2 / 2 + (half * rate) ** 2 / 6 + gravity * (joint + arm).real)
            joint, joint_velocity = joint + 2 * arm, joint_velocity + 2j * rate * arm
        return total

    start = np.array([0.3, -1.0, 2.4, 0.5])
    state = start.copy()
    advance(ACROBOT, (1.0, mass, half, gravity, 0.0), state, 0.05, 1.0)
    assert energy(*state) - energy(*start) == pytest.approx(0.05 * (state[0] - start[0]), abs=1e-4)


@given(st.floats(-100, 100))
def test_wrapping_keeps_the_direction_and_leaves_a_wrapped_angle_alone(angle):
    assert abs(wrap(angle)) <= math.pi
    assert np.exp(1j * wrap(angle)) == pytest.approx(np.exp(1j * angle))
    assert wrap(wrap(angle)) == wrap(angle)


def test_the_cartpoles_force_lags_one_step():
    pushed, idle = simulator(task="cartpole"), simulator(task="cartpole")
    assert pushed.step(10.0).tolist() == idle.step(0.0).tolist()
    assert pushed.step(0.0)[1] > idle.step(0.0)[1] + 0.3


def test_the_cartpoles_sensors_have_their_stated_noise():
    cartpole = simulator(task="cartpole", start_spread=0)
    readings = [cartpole.step(0.0) for _ in range(3000)]
    assert np.std(readings, axis=0) == pytest.approx(SENSOR_SIGMA, rel=0.06)
