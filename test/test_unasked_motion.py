"""On real nodes: nothing moves a rig but its own learner, through its own armed guard."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from geometry_msgs.msg import WrenchStamped
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from ros_harness import wait_until
from sensor_msgs.msg import JointState
from standin.rig import HERE, Rig
from std_msgs.msg import Bool, Float64MultiArray, String
from std_srvs.srv import SetBool, Trigger

from nac_control.robot.holds import LISTENING

pytestmark = pytest.mark.ros

COMMANDS = "/effort_controller/commands"
DEFAULT_NAMES = (
    f"-r {COMMANDS}:=/nac/commands -r /joint_states:=/nac/joint_states -r /reset:=/nac/reset".split()
)
WITHOUT_LOCK = "import sys; from nac_control.ros import main; from nac_control.ros.processes import namespace"
WITHOUT_LOCK += "; namespace._address = lambda *_: ''; "
"""As if on another host."""


def assert_left_alone(rig):
    """By a simulation. Now and then DDS connects a driver just as a command is sent; a zero must follow."""
    assert rig.stays_still()
    assert rig.moves() in ([], [row for row in rig.rows() if row[3] == "command"][:1])


def held_rig(ros, *flags, **settings):
    rig = Rig(ros, "lab", *flags)
    rig.event("hold")
    rig.start(**settings)
    rig.wait_for_force()
    return rig


def status(ros, **flags):
    asked = ros.nac("status", "--json", **flags)
    assert asked.finish() == 0
    return json.loads(asked.output)


def test_a_simulation_is_refused_beside_a_rig_and_runs_in_another_namespace(ros):
    rig = Rig(ros)
    rig.start(arm="").says("the guard is disarmed")
    second = ros.nac("run", episodes=1)
    assert second.finish() == 2
    assert "--namespace nac_2" in second.output
    assert ros.nac("run", episodes=2, namespace="nac_2", config=rig.config).finish() == 0
    assert (rig.moves(), rig.run.poll()) == ([], None)


def test_a_strangers_requests_move_nothing_and_its_guard_gives_way(ros):
    rig, states = held_rig(ros), ros.listen("/joint_states", JointState, qos_profile_sensor_data)
    assert ros.call("/nac/learner/pause", Trigger).success
    requests = ros.publisher("/nac/force_request", WrenchStamped)
    assert rig.stays_still(0.2)
    since = time.monotonic()
    for _ in range(30):
        request = WrenchStamped(header=wait_until(lambda: states)[-1].header)
        request.wrench.force.x = 9.0
        requests.publish(request)
        time.sleep(0.02)
    assert rig.moves(since) == []

    learner, guard = (
        ros.start(sys.executable, "-c", f"{WITHOUT_LOCK}sys.exit(main.{node}())")
        for node in ("nac_learner", "nac_guard")
    )
    assert guard.finish() == 2
    assert "already has a nac_guard" in guard.output
    learner.says("belongs to another launch")
    assert rig.moves(since) == []
    assert ros.call("/nac/learner/resume", Trigger).success
    rig.wait_for_force()


def test_a_driver_on_the_default_names_is_not_taken_for_the_simulator(ros):
    rig = Rig(ros, "lab", "--ros-args", *DEFAULT_NAMES)
    run = ros.nac("run", task="cartpole", arm=True)
    run.says("waiting for the service guard/arm: sim is true, but /effort_controller may be a real robot")
    assert not rig.arm().success
    assert_left_alone(rig)


def test_a_simulations_commands_cannot_be_remapped_to_a_motor(ros):
    rig = Rig(ros)
    for node in ("nac_guard", "nac_sim", "nac_learner"):
        learner = ros.executable(node, "-r", f"commands:={COMMANDS}")
    learner.says("may be a real robot")
    assert_left_alone(rig)


@pytest.mark.parametrize(("parts", "named"), [("both", "rail_joint and pivot_joint"), ("cart", "rail_joint")])
def test_a_frozen_encoder_stops_and_disarms(ros, parts, named):
    rig = held_rig(ros)
    rig.event(f"freeze {parts}")
    rig.run.says(f"frozen: {named} did not change")
    rig.event("thaw")
    assert rig.stays_still()
    assert rig.arm().success
    rig.wait_for_force()


def test_a_hanging_pole_that_reads_as_upright_is_named_and_not_driven(ros):
    rig = Rig(ros)
    rig.event("hang")
    Path("rig.yaml").write_text(rig.config.read_text().replace("offset: 3.141593, ", ""))
    rig.start(config="rig.yaml", reset_service="").says("set pole.offset to 3.1416")
    assert rig.stays_still() and rig.moves() == []


def test_observers_are_not_drivers(ros):
    rig = Rig(ros, "lab", "--ros-args", "-r", f"{COMMANDS}:=/elsewhere")
    rig.event("hold")
    commands = ros.listen(COMMANDS, Float64MultiArray)
    check = ros.nac("check", config=rig.config, seconds=1)
    assert check.finish() == 1
    assert "only /probe listens" in check.output
    rig.start(record=True).says("no driver listens")
    assert rig.stays_still() and rig.moves() == []
    assert {command.data[0] for command in commands} == {0.0}


def test_arm_stop_and_status_act_on_their_namespace_and_say_what_the_guard_confirmed(ros):
    rig = Rig(ros)
    rig.event("hold")
    run = rig.start(arm="", namespace="lab/left")
    run.says(
        "on hardware: may command up to ±10 on /effort_controller/commands while rail_joint is within ±1 m "
        "and pivot_joint is within ±0.5 rad on /joint_states; may call /reset"
    )
    astray = ros.nac("stop")
    assert status(ros, namespace="lab/left")["armed"] is False
    assert ros.nac("arm", namespace="lab/left").finish() == 0
    run.until(lambda: len(rig.moves()) > 20)
    assert "episode 1" in status(ros, namespace="/lab/left")["learner"]
    assert ros.nac("stop", namespace="lab/left").finish() == 0
    assert rig.forces()[-1][1] == 0.0 and rig.stays_still()
    assert status(ros, namespace="lab/left")["reason"] == "estop is latched"
    assert astray.finish() == 1
    assert "there is a guard in --namespace lab/left" in astray.output


def test_a_driver_that_is_away_for_long_finds_the_guard_disarmed(ros):
    rig = held_rig(ros)
    earlier = len(rig.run.output)
    rig.driver.kill()
    rig.run.says("disarmed after a long loss")
    assert "the learner has gone silent" not in rig.run.output[earlier:]
    rig.start_driver()
    wait_until(rig.forces)
    assert rig.stays_still() and rig.moves() == []
    assert rig.arm().success
    rig.run.until(rig.moves)


@pytest.mark.parametrize("latched", [False, True], ids=["repeating", "latched"])
def test_a_held_estop_refuses_arming(ros, latched):
    rig = held_rig(ros)
    qos = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL) if latched else 1
    button = ros.publisher("/nac/estop", Bool, qos)
    button.publish(Bool(data=True))
    timer = ros.node.create_timer(1.5, lambda: latched or button.publish(Bool(data=True)))
    rig.run.says("estop is latched")
    assert rig.stays_still(3.0)
    assert not rig.arm().success
    timer.cancel()
    wait_until(lambda: button.publish(Bool(data=False)) or rig.arm().success)
    rig.wait_for_force()


@pytest.mark.parametrize(
    ("name", "cause"), [("button", "estop is latched"), ("rival", "a foreign publisher is on")]
)
def test_what_was_there_before_the_guard_holds_the_rig_though_it_is_found_late(ros, name, cause):
    rig = Rig(ros)
    rig.event("hold")
    late = ros.start(sys.executable, HERE / "late_node.py", name)
    late.says("ready")
    late.send_signal(signal.SIGSTOP)
    statuses = ros.listen("/nac/guard/status", String)
    run = rig.start()
    run.until(lambda: statuses)
    arm = ros.nac("arm")
    run.until(lambda: json.loads(statuses[-1].data)["age"] > 1.5)
    late.send_signal(signal.SIGCONT)
    rig.run.says(cause)
    assert arm.finish() == 1
    assert "cannot arm" in arm.output
    assert rig.moves() == []


@pytest.mark.parametrize("interrupted", [False, True], ids=["a stop", "Ctrl-C"])
def test_nac_arm_is_undone_while_it_waits_for_a_new_guard(ros, interrupted):
    rig = Rig(ros)
    rig.event("hold")
    run = rig.start(arm="")
    run.says("on hardware: may command")
    arm = ros.nac("arm")
    run.says("armed: may command")
    if f"; {LISTENING}" not in run.output:
        pytest.skip("the guard had finished listening, on a very slow machine")
    if interrupted:
        arm.send_signal(signal.SIGINT)
    else:
        assert ros.call("/nac/guard/estop", Trigger).success
    assert arm.finish() == (130 if interrupted else 1)
    assert rig.stays_still(4.0)
    assert status(ros)["reason"] == ("the guard is disarmed" if interrupted else "estop is latched")


def test_a_stop_wins_over_an_earlier_call_to_arm_and_over_a_reset_that_is_asked_for_twice(ros):
    rig = held_rig(ros, "--homing=2", arm=True)
    assert ros.call("/nac/guard/estop", Trigger).success  # so that the guard knows both clients
    rig.rearm()
    rig.wait_for_force()
    arm, stop = ros.client("/nac/guard/arm", SetBool), ros.client("/nac/guard/estop", Trigger)
    rig.guard.suspend()
    calls = arm.call_async(SetBool.Request(data=True)), stop.call_async(Trigger.Request())
    time.sleep(0.2)
    rig.guard.resume()
    wait_until(lambda: all(call.done() for call in calls))
    assert rig.stays_still()

    since = time.monotonic()
    assert rig.arm().success
    wait_until(lambda: rig.moves(since))  # it homes
    for _ in range(2):
        assert ros.call("/nac/guard/estop", Trigger).success
        time.sleep(0.2)
        rig.arm()
        time.sleep(0.2)
    assert ros.call("/nac/guard/estop", Trigger).success
    assert rig.stays_still(3.0)


def test_an_estop_outlives_the_run(ros):
    rig = held_rig(ros)
    rig.estop()
    rig.run.says("estop is latched")
    rig.run.terminate()
    rig.run.finish()
    since = time.monotonic()
    rig.start().says("waiting for the service guard/arm: estop is latched")
    assert rig.moves(since) == []
    assert rig.arm().success
    rig.wait_for_force()


def test_under_a_discovery_server_a_rival_and_the_topics_are_seen(ros):
    """In a network of its own, which has only loopback."""
    private = ["unshare", "--map-root-user", "--net"]
    if not shutil.which("ip") or subprocess.run([*private, "true"]).returncode:
        pytest.skip("this user cannot make a network namespace")
    ros.environment["PYTHONPATH"] = f"{HERE.parent}:{os.environ.get('PYTHONPATH', '')}"
    scene = ros.start(
        *private, "sh", "-c", f"ip link set lo up && {sys.executable} {HERE / 'discovery_server.py'}"
    )
    assert scene.finish() == 0, scene.output
