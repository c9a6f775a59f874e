import os
import signal
from pathlib import Path

import pytest
import yaml
from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.srv import GetState
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.parameter import Parameter
from ros_harness import wait_until
from sensor_msgs.msg import JointState
from small_disk import NAC, on_a_small_disk
from std_msgs.msg import Float64, Float64MultiArray
from std_srvs.srv import SetBool, Trigger
from visualization_msgs.msg import MarkerArray

import nac_control
from nac_control.errors import InputError
from nac_control.ros.graph import RVIZ_CONFIG, describe
from nac_control.ros.loading import agent_from
from nac_control.storage.checkpoint import read_checkpoint

pytestmark = pytest.mark.ros


def latest(arrays, node):
    """A node's latest diagnostics: its values, and its message."""
    statuses = [status for array in arrays for status in array.status if status.name == f"/nac/{node}"]
    return (
        {"message": statuses[-1].message} | {v.key: v.value for v in statuses[-1].values} if statuses else {}
    )


def set_parameter(ros, name, value):
    values = [Parameter(name, value=value).to_parameter_msg()]
    return ros.call("/nac/nac_learner/set_parameters", SetParameters, parameters=values).results[0]


def test_a_run_in_real_time_shows_itself_obeys_its_services_and_saves_on_ctrl_c(ros):
    commands = ros.listen("/nac/commands", Float64MultiArray)
    diagnostics = ros.listen("/diagnostics", DiagnosticArray)
    steps = ros.listen("/nac/learning/steps", Float64)
    display = yaml.safe_load(RVIZ_CONFIG.read_text())["Visualization Manager"]
    markers = ros.listen(display["Displays"][0]["Topic"]["Value"], MarkerArray)
    run = ros.nac("run", task="cartpole", seed=1, episode_steps=25, record=True, out="run")
    run.says("episode 2:")
    run.until(lambda: commands and steps and markers and latest(diagnostics, "nac_guard"))

    def state():
        return ros.call("/nac/nac_learner/get_state", GetState).current_state.label

    assert state() == "active"
    run.member("fitter").kill()
    run.says("the fitting process died")
    assert ros.call("/nac/learner/pause", Trigger).success
    run.until(lambda: "learner/resume" in latest(diagnostics, "nac_learner").get("message", ""))
    assert state() == "inactive"
    run.until(lambda: list(commands[-1].data) == [0.0])

    health = latest(diagnostics, "nac_learner")
    episodes = Path("run/episodes.csv").read_text().splitlines()[1:]
    assert (health["episodes"], health["fitter_restarts"]) == (str(len(episodes)), "1")
    assert 0 < float(health["latency_median_ms"]) <= float(health["latency_p99_ms"])
    run.until(lambda: latest(diagnostics, "nac_guard")["armed"] == "True")
    run.until(lambda: steps[-1].data == float(episodes[-1].split(",")[1]))
    assert {(part.ns, part.header.frame_id) for part in markers[-1].markers} == {
        (name, display["Global Options"]["Fixed Frame"]) for name in ("rail", "cart", "pole", "force")
    }
    assert ros.call("/nac/learner/save", Trigger).success
    saved = read_checkpoint("run").progress
    assert saved.episodes == len(episodes)

    assert ros.call("/nac/learner/resume", Trigger).success
    run.says(f"episode {len(episodes) + 1}:")
    os.killpg(run.pid, signal.SIGINT)
    assert run.finish() == 0
    wait_until(lambda: list(commands[-1].data) == [0.0])
    final = read_checkpoint("run").progress
    bag = yaml.safe_load(Path("run/bag/metadata.yaml").read_text())["rosbag2_bagfile_information"]
    counts = {t["topic_metadata"]["name"]: t["message_count"] for t in bag["topics_with_message_count"]}
    assert saved.steps < final.steps == counts["/nac/transitions"] <= counts["/nac/joint_states"]


def test_a_running_learner_takes_a_checkpoint_that_fits_and_names_what_another_differs_in(ros):
    first = nac_control.train("cartpole", episodes=1, seed=1, out="first")
    better = nac_control.train("cartpole", episodes=3, seed=2, episode_steps=100, out="better")
    nac_control.train("cartpole", episodes=1, seed=1, control_rate=50, out="faster")
    transitions = ros.listen("/nac/transitions", Float64MultiArray)
    run = ros.nac("run", policy="first", learn=False, out="run")

    def acts_like(policy):
        data = transitions[-1].data if transitions else None
        return data and data[9] == pytest.approx(policy.act(list(data[5:9])))

    run.until(lambda: acts_like(first.policy) and not acts_like(better.policy))
    refusal = set_parameter(ros, "policy", "faster")
    assert not refusal.successful and "control_rate is 50.0, but this run's is 25.0" in refusal.reason
    assert not set_parameter(ros, "max_force", 100.0).successful
    assert set_parameter(ros, "policy", "better/policy.npz").successful
    run.until(lambda: acts_like(better.policy) and not acts_like(first.policy))

    run.family()
    run.kill()
    run.finish()  # no node outlives its launcher
    assert nac_control.load("run").act([0.1, 0, 0.01, 0]) == better.policy.act([0.1, 0, 0.01, 0])


def test_a_learning_run_takes_a_checkpoint_only_if_it_would_act_the_same():
    settings = describe({"task": "cartpole"}).settings
    alike = nac_control.train("cartpole", episodes=2, episode_steps=50, seed=1, out="alike")
    nac_control.train("cartpole", episodes=2, episode_steps=50, seed=1, features="polynomial", out="other")
    state = [0.1, 0.0, 0.02, 0.0]
    assert agent_from("alike", settings)[0].policy().act(state) == alike.policy.act(state)
    with pytest.raises(InputError, match=r"features is polynomial|other settings"):
        agent_from("other", settings)


def test_a_killed_deadman_is_replaced_by_one_that_covers_for_a_stopped_guard(ros):
    commands = ros.listen("/nac/commands", Float64MultiArray)
    run = ros.nac("run", task="cartpole", seed=1)
    run.until(lambda: commands and commands[-1].data[0])
    run.member("deadman").kill()
    run.says("the deadman process has died")
    run.until(lambda: not commands[-1].data[0])
    run.until(lambda: commands[-1].data[0])
    run.member("nac_guard").suspend()
    start = len(commands)
    run.until(lambda: [command.data[0] for command in commands[start:][-5:]] == [0.0] * 5)
    run.terminate()
    assert run.finish() == 0


def test_executables_started_one_by_one_take_a_params_file_and_say_what_they_wait_for(ros):
    Path("rig.yaml").write_text(
        "/**:\n  ros__parameters:\n    task: cartpole\n    max_force: 8\n    episodes: 1\n"
        "    command_topic: /motor\n    cart: {joint: rail, sign: -1, offset: 0.3}\n"
    )
    learner = ros.executable("nac_learner", "--params-file", "rig.yaml", "-p", "out:=run")
    guard = ros.executable("nac_guard", "--params-file", "rig.yaml")
    learner.says("waiting for joint states on joint_states")
    ros.executable("nac_sim", "--params-file", "rig.yaml")
    learner.says("the guard is disarmed")
    (limit,) = ros.call("/nac/nac_guard/get_parameters", GetParameters, names=["max_force"]).values
    assert limit.double_value == 8.0

    intruder = ros.publisher("/motor", Float64MultiArray)
    guard.says("a foreign publisher is on /motor: /probe")
    assert not ros.call("/nac/guard/arm", SetBool, data=True).success
    ros.node.destroy_publisher(intruder)
    wait_until(lambda: ros.call("/nac/guard/arm", SetBool, data=True).success)
    assert learner.finish() == 0
    assert read_checkpoint("run").progress.episodes == 1
    guard.family()
    guard.terminate()
    assert guard.finish() == 0


def test_like_a_driver_the_simulator_keeps_the_last_good_force(ros):
    states = ros.listen("/nac/joint_states", JointState)
    sim = ros.executable("nac_sim", "-p", "control_rate:=50")
    commands = ros.publisher("/nac/commands", Float64MultiArray)
    sim.until(lambda: commands.publish(Float64MultiArray(data=[10.0])) or (states and states[-1].effort[0]))
    commands.publish(Float64MultiArray(data=[float("nan")]))
    start = len(states)
    sim.until(lambda: len(states) > start + 100)
    assert {state.effort[0] for state in states[start:]} == {10.0}
    assert states[start + 100].velocity[0] - states[start].velocity[0] == pytest.approx(2.0, abs=1.5)


def test_an_executable_refuses_a_misspelt_parameter_in_one_line(ros):
    guard = ros.executable("nac_guard", "-p", "max_froce:=5.0")
    assert guard.finish() == 2
    assert guard.output == "nac_guard: unknown setting 'max_froce'; did you mean 'max_force'?\n"


def test_a_simulation_stays_off_the_topics_of_the_rig_whose_config_it_is_given():
    rig = {"config": Path(__file__).parent / "standin" / "lab.yaml"}
    simulated, real = describe(rig), describe(rig | {"sim": False})
    assert simulated.settings.command_topic == "effort_controller/commands"
    assert simulated.settings.reset_service == "reset"
    assert (real.settings.command_topic, real.settings.starts_armed) == ("/effort_controller/commands", False)
    assert [process.executable for process in real.processes] == ["nac_guard", "nac_learner"]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"state_topic": "joint states"}, "state_topic must be a ROS name"),
        ({"pole.joint": "slider_to_cart"}, "another than cart.joint"),
        ({"task": "gym:Pendulum-v1"}, "only in process"),
        ({"policy": "absent.npz"}, "No such file"),
    ],
)
def test_bad_input_is_refused_before_anything_starts(given, cause):
    with pytest.raises(InputError, match=cause):
        describe(given)
    assert not Path("runs").exists()


def test_rviz_is_started_with_our_config_and_may_be_closed(monkeypatch):
    monkeypatch.setenv("PATH", str(Path.cwd()))
    with pytest.raises(InputError, match="rviz2 is not on the PATH"):
        describe({"rviz": True})
    Path("rviz2").touch(mode=0o755)
    arguments = "-d", str(RVIZ_CONFIG), "--ros-args", "-r", "/nac/markers:=/left/markers"
    assert describe({"rviz": True, "namespace": "left"}).processes[-1] == ("rviz2", "rviz2", arguments, False)


def test_on_a_small_disk_the_recording_stops_and_the_checkpoint_is_saved(ros):
    run = f"{' '.join(NAC)} run --task cartpole --realtime false --steps 9000 --memory 1000 --record true"
    ended = on_a_small_disk(4, f"{run} --out disk/run && cp -r disk/run .", ros.environment)
    assert ended.returncode == 0, ended.stderr
    assert "recording stopped" in ended.stderr
    assert read_checkpoint("run").progress.steps == 9000


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGQUIT], ids=["SIGHUP", "SIGQUIT"])
def test_any_ending_signal_from_the_terminal_saves_the_run(ros, number):
    run = ros.nac("run", task="cartpole", seed=1, episode_steps=10, out="run")
    run.says("episode 2:")
    os.killpg(run.pid, number)
    assert run.finish() == 0
    assert "saved run/" in run.output and "died" not in run.output
    assert read_checkpoint("run").progress.episodes >= 2
