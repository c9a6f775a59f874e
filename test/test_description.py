import math

import pytest

from nac_control import InputError
from nac_control.cli import main
from nac_control.robot.description import command_topics, state_topics
from nac_control.ros.hardware import check_for_hardware
from nac_control.ros.parameters import check_for_nodes
from nac_control.settings.files import of_listed_joints, read_config, write_config
from nac_control.training.configure import plan, resolve
from nac_control.world.tasks import make_task

FURUTA = {"joints": ["rotor", "pole"], "max_force": 6, "rotor": {"joint": "rotor_joint", "limit": 1.8}}
ARM = {"joints": ["base", "elbow", "finger"], "motors": ["elbow", "base"], "max_force": 2}


def on_hardware(values):
    planned = plan({"sim": False, "task": "balance"} | values)
    check_for_hardware(planned)
    check_for_nodes(planned.settings)
    return planned.settings


def test_a_described_robot_balances_by_default_and_a_pole_gets_a_limit():
    settings = resolve(FURUTA)
    rotor, pole = settings.described
    assert (settings.task, settings.algorithm, settings.driven) == ("balance", "knac", (rotor,))
    assert (rotor.type, rotor.limit, rotor.max_force, pole.limit) == ("revolute", 1.8, 6, 0.5)


def test_the_released_cart_pole_is_the_default_description():
    cart, pole = resolve({"task": "cartpole"}).described
    assert (cart.joint, cart.unit, cart.driven, pole.joint, pole.unit, pole.driven) == (
        *("slider_to_cart", "m", True),
        *("cart_to_pendulum", "rad", False),
    )


def test_actions_follow_the_order_of_motors_and_their_own_ranges():
    servo = {"command_interface": "position", "max_velocity": 2}
    spaces = make_task(resolve(ARM | {"base": servo, "finger.free": True})).spaces
    assert spaces.action_names == ("elbow_effort", "base_acceleration")
    assert spaces.high.tolist() == [2, 8]
    assert "finger_position" not in spaces.observation_names
    assert spaces.observation_names[-1] == "finger_velocity"


def test_a_saved_config_gives_the_same_robot(tmp_path):
    settings = resolve(ARM | {"base": {"topic": "/a", "field": "data[1]", "scale": 0.01, "max_force": 1}})
    write_config(tmp_path / "saved.yaml", settings)
    assert resolve(read_config(tmp_path / "saved.yaml")).described == settings.described


def test_a_top_level_topic_that_no_joint_uses_is_ignored():
    own = {"rotor.topic": "/a", "pole.topic": "b", "rotor.command_topic": "/c"}
    settings = on_hardware(FURUTA | own)
    assert (list(state_topics(settings)), list(command_topics(settings))) == (["/a", "/nac/b"], ["/c"])
    assert list(state_topics(settings, simulated=True)) == ["/nac/joint_states"]


def test_flags_reach_any_joints_group(tmp_path, capsys):
    words = "train --config furuta --rotor.max-force 2 rotor.limit:=0.7 --steps 3 --out run"
    assert main(words.split()) == 0, capsys.readouterr().err
    rotor = resolve({"config": tmp_path / "run/config.yaml"}).described[0]
    assert (rotor.max_force, rotor.limit) == (2, 0.7)


def test_a_launch_takes_only_its_own_joints_arguments():
    offered = {"rotor.limit": "1", "camera.topic": "/image", "pole.limit": "auto"}
    assert of_listed_joints({"config": "furuta"}, offered) == {"rotor.limit": "1"}


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"joints": ["arm", "pole"], "arm": {"limit": 1}}, "arm is already a setting"),
        ({"joints": ["plant"]}, "plant is already a setting"),
        ({"joints": ["left-wheel"]}, "'left-wheel' is not a name of letters"),
        ({"joints": ["a", "a"]}, "names a twice"),
        ({"joints": []}, "from 1 to 32 joints, not 0"),
        ({"joints": [f"j{number}" for number in range(33)]}, "from 1 to 32 joints, not 33"),
        (FURUTA | {"motors": ["rotr"]}, "rotr is not among the joints, rotor, pole"),
        (FURUTA | {"motors": ["rotor", "rotor"]}, "names rotor twice"),
        (FURUTA | {"rotr": {"limit": 1}}, "rotr is not among the joints"),
        (FURUTA | {"cart": {"limit": 1}}, "cart is not among the joints"),
        (FURUTA | {"rotor.limt": 1}, "did you mean 'rotor.limit'"),
        (FURUTA | {"rotor": 1}, "rotor must be a mapping"),
        (FURUTA | {"rotor.type": "linear"}, "choose from revolute, prismatic"),
        (FURUTA | {"rotor.scale": 0}, "rotor.scale must be at least"),
        (FURUTA | {"rotor.goal": 2}, "2 rad, which is not within its limit"),
        (FURUTA | {"rotor.field": "data[x]"}, "must be a field such as"),
        (FURUTA | {"rotor.field": "__class__"}, "must be a field such as"),
        (FURUTA | {"rotor.topic": "/a b"}, "rotor.topic must be a ROS name"),
        (FURUTA | {"rotor.command_topic": "joint_states"}, "cannot carry both"),
        (FURUTA | {"pole.max_force": 1}, "pole is not among the motors"),
        (FURUTA | {"pole.joint": "rotor_joint"}, "another than rotor.joint"),
        (FURUTA | {"command_interface": "velocity"}, "you must state rotor.max_velocity"),
        ({"joints": ["rotor", "pole"]}, "you must state max_force"),
        ({"joints": ["a", "b"], "motors": ["a", "b"], "a.max_force": 1}, "you must state b.max_force"),
        (FURUTA | {"joints": ["rotor", "lift"], "lift.type": "prismatic"}, "you must state lift.limit"),
        (FURUTA | {"rotor": {"limit": 90}}, "rotor.limit is 90 rad: if that is in degrees, set it to 1.57"),
        (FURUTA | {"pole.offset": 180}, "pole.scale to 0.0174533"),
    ],
)
def test_a_wrong_description_gets_one_message_that_names_the_cause(values, cause):
    with pytest.raises(InputError) as refusal:
        on_hardware(values)
    assert cause in str(refusal.value)


def test_what_need_not_be_stated_on_hardware():
    wheel = {"type": "prismatic", "free": True, "max_velocity": 1}
    settings = on_hardware({"joints": ["wheel", "tilt"], "command_interface": "velocity", "wheel": wheel})
    assert settings.driven[0].max_action == 4
    assert on_hardware(FURUTA | {"pole": {"offset": 180, "scale": math.pi / 180}}).pole.position(190) == (
        pytest.approx(math.radians(10))
    )


def test_a_cart_poles_task_refuses_another_robot():
    with pytest.raises(InputError, match="and a motor at cart; choose balance"):
        make_task(resolve(FURUTA | {"task": "cartpole"}))
