"""`nac_sim` on a model, as a driver and in lockstep."""

import numpy as np
import pytest
from ros_harness import wait_until
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import Trigger

import nac_control
from nac_control.storage.checkpoint import read_checkpoint

pytestmark = pytest.mark.ros


def test_in_real_time_a_model_gives_positions_and_its_servos_keep_their_last_command(ros):
    states = ros.listen("/nac/joint_states", JointState)
    sim = ros.executable("nac_sim", "-p", "config:=servo_arm")
    sim.until(lambda: len(states) > 50)
    assert states[-1].name == ["shoulder", "elbow"] and not states[-1].velocity
    assert states[-1].position == pytest.approx([0, 0], abs=0.15)

    commands = ros.publisher("/nac/commands", Float64MultiArray)

    def arrived():
        commands.publish(Float64MultiArray(data=[1.0, -0.5]))
        return states[-1].position == pytest.approx([1.0, -0.5], abs=0.1)

    wait_until(arrived)
    assert list(states[-1].effort) == [1.0, -0.5]
    commands.publish(Float64MultiArray(data=[1.0]))
    sim.says("expected one finite value for each of shoulder, elbow")
    assert ros.call("/nac/reset", Trigger).success
    count = len(states)
    wait_until(lambda: len(states) > count + 100)
    assert states[-1].position == pytest.approx([0, 0], abs=0.15)


@pytest.mark.parametrize("robot", ["furuta", "balancer", "servo_arm"])
def test_lockstep_on_a_model_gives_the_steps_of_train(ros, robot):
    run = {"config": robot, "seed": 3, "steps": 200, "episode_steps": 80}
    nac_control.train(out="trained", **run)
    assert ros.nac("run", realtime=False, out="run", **run).finish() == 0
    np.testing.assert_equal(read_checkpoint("run").memory, read_checkpoint("trained").memory)
