"""Users' MJCF and URDF files in the simulator."""

import math
from pathlib import Path

import numpy as np
import pytest

from nac_control.errors import InputError
from nac_control.settings.files import SHIPPED, shipped_robots
from nac_control.training.configure import resolve
from nac_control.world.tasks import make_task
from nac_control.world.worlds import check_simulation, make_simulator, make_world

LIFT = """<mujoco><option timestep="{timestep}" gravity="0 0 {gravity}"/>
<default><general ctrlrange="-50 50"/></default>
<worldbody><body><joint name="lift" type="slide" axis="0 0 1"/><geom size="0.1" mass="2"/></body></worldbody>
<actuator>{actuator}</actuator></mujoco>"""
EXACT = {"plant.counts": 0, "plant.lag": 0, "start_spread": 0, "seed": 0}


def simulator(**given):
    settings = resolve(given)
    return make_simulator(settings, make_task(settings))


def lift(actuator="", gravity=0, timestep=0.002, **given):
    Path("lift.xml").write_text(LIFT.format(actuator=actuator, gravity=gravity, timestep=timestep))
    return simulator(
        **EXACT | {"joints": "lift", "lift.type": "prismatic", "plant.model": "lift.xml"} | given
    )


def after(plant, command, steps=50):
    return [plant.drive([command]) for _ in range(steps)][-1]


@pytest.mark.parametrize("timestep", [0.0003, 0.002, 0.03])
@pytest.mark.parametrize(
    "actuator, newtons",
    [("", 1), ('<motor joint="lift" gear="3"/>', 3), ('<position joint="lift" kp="100"/>', 1)],
)
def test_an_effort_goes_through_the_models_motor_or_else_is_the_force(actuator, newtons, timestep):
    assert after(lift(actuator, timestep=timestep), 4.0)[0] == pytest.approx(newtons, rel=0.01)


def test_a_command_comes_late_and_loses_its_dead_band():
    plant = lift(**{"plant.lag": 0.5, "plant.dead_band": 1.0})
    assert after(plant, 5.0, 25)[0] == 0.0
    assert after(plant, 5.0, 25)[0] == pytest.approx(0.25, rel=0.01)


def test_readings_are_whole_counts_in_the_drivers_frame():
    plant = lift(**{"plant.counts": 100, "lift.sign": -1, "lift.scale": 0.001, "lift.offset": 200})
    state = after(plant, 4.0)
    (reading,) = plant.readings(state)
    assert reading == pytest.approx(1200) and plant.data.qpos[0] != pytest.approx(1.2, abs=1e-4)
    assert state == pytest.approx([-1.0, -2.0], rel=0.1)


@pytest.mark.parametrize("interface", ["velocity", "position"])
def test_a_servo_of_our_making_holds_against_gravity_and_follows(interface):
    plant = lift(gravity=-9.8, command_interface=interface, **{"lift.max_velocity": 1, "lift.goal": 0.3})
    assert after(plant, math.nan)[0] == pytest.approx(0.3, abs=1e-3)
    assert after(plant, -0.5)[0] == pytest.approx(-0.2 if interface == "velocity" else -0.5, abs=2e-3)
    plant.reset(1)
    assert after(plant, math.nan)[0] == pytest.approx(0.3, abs=1e-3)


def test_a_free_body_is_read_by_its_fields_over_the_whole_circle():
    plant = simulator(config="balancer", start_angle=2.5, **EXACT, **{"plant.sensor_noise": 0})
    assert plant.reset(0) == pytest.approx([0, 0, 2.5, 0], abs=1e-9)
    plant = simulator(config="balancer", **EXACT)
    position, _, tilt, _ = after(plant, 0.3, 10)
    assert position > 0.03 and tilt < -0.1


def test_a_urdf_needs_none_of_its_meshes():
    mesh = '<geometry><mesh filename="package://lab/cart.dae"/></geometry>'
    parts = f'<link name="cart"><visual>{mesh}</visual><collision>{mesh}</collision>'
    text = (SHIPPED / "models/stepper_cartpole.urdf").read_text().replace('<link name="cart">', parts)
    Path("own.urdf").write_text(text)
    plant = simulator(config="stepper_cartpole", **{"plant.model": "own.urdf"}, **EXACT)
    assert after(plant, 0.1)[0] == pytest.approx(0.1, abs=2e-3)


@pytest.mark.parametrize(
    "given, cause",
    [
        ({"rotor.joint": "motor"}, "rotor.joint is 'motor', but .* are rotor_joint, pendulum_joint"),
        ({"rotor.type": "prismatic"}, "rotor_joint is revolute, but rotor.type is prismatic"),
        ({"plant.counts": [1, 2, 3]}, "plant.counts needs one number, or one for each of rotor, pole"),
        ({"plant.model": "absent.xml"}, "absent.xml: No such file"),
        ({"plant.model": "text.xml"}, "text.xml: it is not XML"),
        ({"plant.model": "other.xml"}, "not <sdf>"),
        ({"plant.model": "wrong.xml"}, "wrong.xml: .*worldbuddy"),
        ({"plant.model": "", "motors": "pole"}, "give plant.model, .* or set `sim: false`"),
    ],
)
def test_what_cannot_be_simulated_is_refused_with_its_cause(given, cause):
    files = {"text": "robot", "other": "<sdf/>", "wrong": "<mujoco><worldbuddy/></mujoco>"}
    for name, text in files.items():
        Path(f"{name}.xml").write_text(text)
    with pytest.raises(InputError, match=cause):
        check_simulation(resolve({"config": "furuta", **given}))
    check_simulation(resolve({"config": "furuta", "sim": False, **given}))


@pytest.mark.parametrize("robot", shipped_robots())
def test_each_shipped_robot_starts_near_its_goal_and_repeats_an_episode(robot):
    world = make_world(resolve({"config": robot, "seed": 0}))
    first, second = ([world.reset(3), *(world.step(world.spaces.high)[0] for _ in range(5))] for _ in "12")
    np.testing.assert_equal(first, second)
    assert 0 < np.abs(first[0]).max() < 0.1 and np.abs(first[-1]).max() > 0.1


def test_a_described_robot_is_a_gymnasium_environment():
    env = pytest.importorskip("gymnasium").make(
        "nac_control.envs:nac_control/Balance-v0", config="two_motor_arm"
    )
    env.reset(seed=0)
    assert env.action_space.shape == (2,)
    assert any(env.step(env.action_space.high)[2] for _ in range(20))
