"""The nodes record any robot, in whichever types its driver speaks."""

import sys
from pathlib import Path

import numpy as np
import pytest
import yaml
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from rclpy.serialization import serialize_message
from ros_harness import wait_until
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from sensor_msgs.msg import Imu, JointState
from std_msgs.msg import Float64
from visualization_msgs.msg import MarkerArray

from nac_control.ros.definitions import definition
from nac_control.ros.messages import message_class
from nac_control.training.configure import resolve
from nac_control.training.from_bags.experience import read_experience
from nac_control.world.worlds import world_spaces

pytestmark = pytest.mark.ros


def recorded(path):
    """Each topic's messages, as another library reads them."""
    messages = {}
    with AnyReader([Path(path)]) as reader:
        for topic, _, data in reader.messages():
            messages.setdefault(topic.topic, []).append(reader.deserialize(data, topic.msgtype))
    return messages


@pytest.mark.parametrize(
    "kind",
    [
        "nav_msgs/msg/Odometry",
        "sensor_msgs/msg/Joy",
        "rcl_interfaces/msg/ParameterDescriptor",
        "std_msgs/msg/Byte",
    ],
)
def test_a_definition_made_from_a_class_has_the_fields_of_the_standard_one(kind):
    made, standard = get_types_from_msg(definition(kind), kind), get_typestore(Stores.ROS2_JAZZY)
    assert {name: fields for name, (_, fields) in made.items()} == {
        name: standard.fielddefs[name][1] for name in made
    }
    store = get_typestore(Stores.EMPTY)
    store.register(made)
    assert store.deserialize_cdr(serialize_message(message_class(kind)()), kind).__msgtype__ == kind


def test_a_rig_of_other_types_is_recorded_from_the_first_command_of_its_servo(ros):
    """The driver comes late, and the servo's topic is silent until it is driven."""
    rig = {
        "joints": ["base", "head"],
        "motors": ["base", "head"],
        "reset_service": "",
        "driver_node": "probe",
        "timeout": 2.0,
        "base": {"type": "prismatic", "limit": 1.0, "topic": "/odom", "field": "pose.pose.position.x"}
        | {
            "command_interface": "velocity",
            "max_velocity": 0.1,
            "command_topic": "/cmd_vel",
            "command_field": "linear.x",
        },
        "head": {"limit": 1.0, "topic": "/imu", "field": "orientation.pitch"}
        | {"command_interface": "position", "max_velocity": 0.1, "command_topic": "/servo"},
    }
    Path("rig.yaml").write_text(yaml.safe_dump({"/**": {"ros__parameters": rig}}))
    run = ros.nac(
        "run", config="rig.yaml", sim=False, arm=True, record=True, rehearsal=False, seed=0, out="run"
    )
    run.member("nac_learner")
    twists, setpoints = ros.listen("/cmd_vel", Twist), ros.listen("/servo", Float64)
    markers = ros.listen("/nac/markers", MarkerArray)
    odometry, imu = (
        ros.node.create_publisher(Odometry, "/odom", 10),
        ros.node.create_publisher(Imu, "/imu", 10),
    )

    def drive():
        state, turn = Odometry(), Imu()
        state.pose.pose.position.x = 1e-5 * len(twists)
        turn.orientation.y = 1e-5 * len(setpoints)
        odometry.publish(state)
        imu.publish(turn)

    ros.node.create_timer(0.01, drive)
    run.until(lambda: len(setpoints) > 20 and markers)
    goal = ros.node.create_publisher(JointState, "/nac/goal", 10)
    wait_until(lambda: goal.get_subscription_count() == 2)
    goal.publish(JointState(name=["head"], position=[0.25]))
    run.says("the goal of head")
    run.terminate()
    run.finish()

    messages = recorded("run/bag")
    assert {*messages} == {"/odom", "/imu", "/cmd_vel", "/servo", "/nac/goal", "/nac/transitions"}
    assert [each.data for each in messages["/servo"][:20]] == [each.data for each in setpoints[:20]]
    assert any(each.linear.x for each in messages["/cmd_vel"])
    assert messages["/nac/goal"][0].position.tolist() == [0.25]
    assert [part.text.split()[0] for part in markers[-1].markers if part.text] == ["base", "head"]


LISTENER = """
import sys, rclpy, std_msgs.msg
rclpy.init()
node = rclpy.create_node(sys.argv[1])
node.create_subscription(getattr(std_msgs.msg, sys.argv[2]), "/motor", lambda _: None, 1)
try:
    rclpy.spin(node)
except BaseException:
    node.destroy_node()
"""


def test_the_recorder_holds_the_guard_to_no_type_that_nobody_else_wants(ros):
    given = {"command_topic": "/motor", "max_force": 1, "cart.limit": 1, "reset_service": ""}
    run = ros.nac("run", task="balance", sim=False, record=True, out="run", **given)

    def recorder_takes():
        ends = ros.node.get_subscriptions_info_by_topic("/motor")
        return [end.topic_type for end in ends if end.node_name == "nac_recorder"]

    for name, kind in [("plotter", "Float64"), ("board", "Float32")]:
        listener = ros.start(sys.executable, "-c", LISTENER, name, kind)
        run.until(lambda kind=kind: recorder_takes() == [f"std_msgs/msg/{kind}"])
        listener.terminate()
        listener.finish()
    run.terminate()
    run.finish()
    with AnyReader([Path("run/bag")]) as reader:
        kinds = [topic.msgtype for topic in reader.connections if topic.topic == "/motor"]
    assert kinds == ["std_msgs/msg/Float64", "std_msgs/msg/Float32"]


@pytest.mark.parametrize("robot", ["stepper_cartpole", "servo_arm"])
def test_the_raw_topics_of_a_simulated_robot_rebuild_what_its_learner_recorded(ros, robot):
    pytest.importorskip("mujoco")
    given = {"config": robot, "episodes": 3, "episode_steps": 30, "rehearsal": False, "seed": 0}
    assert ros.nac("run", **given, realtime=False, slow_start=True, record=True, out="run").finish() == 0
    batches = []
    for rebuild in (False, True):
        settings = resolve(given | {"rebuild": rebuild})
        batches.append(
            read_experience(Path("run/bag"), settings, world_spaces(settings), lambda note: None).batch
        )
    for name in ("observations", "actions", "next_observations", "first"):
        np.testing.assert_allclose(*(getattr(batch, name) for batch in batches), atol=1e-6, err_msg=name)
