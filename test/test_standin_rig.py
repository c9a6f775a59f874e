"""The real nodes on the stand-in's driver, with real signals. benchmarks/stop_times.py gives the times."""

import csv
import time
from pathlib import Path

import psutil
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from ros_harness import wait_until
from standin.rig import FATAL, PASSING, Rig
from std_msgs.msg import Float64MultiArray

pytestmark = pytest.mark.ros

WATCH = 0.4  # s for which a zero must stay


def pushing_on_a_held_pole(ros, **settings):
    """No fall ends its episode, so only a fault can zero the force."""
    rig = Rig(ros)
    rig.event("hold")
    rig.start(**settings)
    rig.wait_for_force()
    return rig


@pytest.mark.parametrize("fault", FATAL)
def test_a_force_does_not_outlive_the_run(ros, fault):
    rig = pushing_on_a_held_pole(ros)
    assert rig.seconds_to_zero(FATAL[fault], WATCH) is not None
    code = rig.run.finish()
    assert rig.forces()[-1][1] == 0.0
    assert (code == 0) == (fault in ("Ctrl-C", "SIGTERM"))


def test_the_driver_writes_to_no_shared_memory_port_that_a_stopped_node_could_keep_locked(ros):
    def ports(process):
        return {area.path for area in psutil.Process(process.pid).memory_maps() if "_port" in area.path}

    rig = Rig(ros)
    rig.event("hold")
    alone = ports(rig.driver)
    rig.start()
    rig.wait_for_force()
    assert alone
    assert ports(rig.driver) == alone


def test_the_force_is_zero_for_as_long_as_a_fault_lasts_and_returns_with_its_cure(ros):
    rig = pushing_on_a_held_pole(ros)
    for name, (fault, cure) in PASSING.items():
        assert rig.seconds_to_zero(fault, WATCH) is not None, name
        cure(rig)
        cured = time.monotonic()
        rig.run.until(lambda since=cured: rig.moves(since) or "after a long loss" in rig.run.output)
        if "after a long loss" in rig.run.output:  # on a loaded machine a fault may last that long
            rig.rearm()
        rig.wait_for_force()
    assert all(abs(force) <= 10.0 for _, force in rig.forces())


def test_a_rig_starts_disarmed_and_cannot_be_armed_beside_another_controller(ros):
    rig = Rig(ros)
    rig.event("hold")
    rival = ros.publisher("/effort_controller/commands", Float64MultiArray)
    run = rig.start(arm="")
    run.says("a foreign publisher is on /effort_controller/commands: /probe")
    assert not rig.arm().success
    ros.node.destroy_publisher(rival)
    assert rig.stays_still(4.0)
    assert all(force == 0.0 for _, force in rig.forces())
    assert "reset" not in [what for _, _, _, what, _ in rig.rows()]
    rig.rearm()
    rig.wait_for_force()


def test_on_simulated_time_control_goes_on_after_a_pause_and_when_the_clock_turns_back(ros):
    rig = Rig(ros, "gazebo", "--clock", "--rate=100")  # each reset turns its clock back
    rig.start(config=Path(__file__).parents[1] / "config/gazebo.yaml")
    rig.run.says("episode 2")
    rig.event("hold")
    rig.wait_for_force()
    assert rig.seconds_to_zero(lambda _: rig.event("silent"), WATCH) is not None  # /clock stops too
    rig.event("rewind")
    rig.event("healthy")
    rig.wait_for_force()


def test_control_goes_on_while_a_fit_is_stuck_and_when_its_process_dies(ros):
    reports = ros.listen("/diagnostics", DiagnosticArray)

    def health(key):
        values = [value for report in reports for status in report.status for value in status.values]
        return max((float(value.value) for value in values if value.key == key), default=0)

    rig = pushing_on_a_held_pole(ros, algorithm="fac", episode_steps=20)
    fitter = rig.run.member("training.fitter")
    fitter.suspend()
    episodes = health("episodes")
    rig.run.until(lambda: health("episodes") >= episodes + 2)  # each asks for a fit
    fits = health("fits")
    fitter.kill()
    rig.run.says("the fitting process died")
    rig.wait_for_force()
    wait_until(lambda: health("fitter_restarts") == 1 and health("fits") > fits)


def test_default_knac_learns_to_balance_from_the_yaml_file_alone(ros):
    rig = Rig(ros)
    run = rig.start(out="run", seed=0, episode_steps=125, stop_when_balanced=1, episodes=30)
    assert run.finish() == 0
    with open("run/episodes.csv") as rows:
        assert list(csv.DictReader(rows))[-1]["steps"] == "125"
    last_reset = max(at for at, _, _, what, _ in rig.rows() if what == "reset")
    assert all(abs(angle) < 0.5 for at, _, angle, _, values in rig.rows() if at > last_reset and any(values))
    assert rig.forces()[-1][1] == 0.0
