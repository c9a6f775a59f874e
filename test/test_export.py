import ctypes
import json
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from policies import HEADS, KINDS, observations, random_policy

import nac_control
from nac_control.cli import main
from nac_control.policies.policy import Layer, Policy
from nac_control.settings.run import ALGORITHMS
from nac_control.storage.export_c import c_header

STRICT = ["-pedantic", "-Wall", "-Wextra", "-Werror", "-Wconversion", "-Wshadow"]
UNFIT = np.array([[np.nan, 0, 0], [0, np.inf, 0], [0, 0, -np.inf]])
REST = {"force": [0], "levels": [0], "vector": [0, 0.5], "index": [2]}
AWKWARD = ('*/ "; exit(1); /*', "line\nbreak\\", "??/ é {{ 7 * 7 }} %s")


def run_header(header, seen, actions, real=np.float64, flags=()):
    """Each row's action and flag, from a library that is linked with nothing at all."""
    Path("policy.h").write_text(header)
    Path("user.c").write_text(
        '#include "policy.h"\nint act(const policy_real *seen, policy_real *action) '
        "{ return policy_act(seen, action); }\n"
    )
    single = (
        ["-DPOLICY_REAL=float", "-Wno-float-conversion", "-Wdouble-promotion"] if real is np.float32 else []
    )
    alone = ["-shared", "-fPIC", "-nostdlib", "-fno-stack-protector", "-Wl,--no-undefined"]
    library = Path(f"user{len(list(Path().glob('*.so')))}.so").absolute()
    subprocess.run(["gcc", "-std=c99", *STRICT, *single, *flags, *alone, "user.c", "-o", library], check=True)
    act = ctypes.CDLL(str(library)).act
    taken = np.full((len(seen), actions), np.nan, real)
    fit = [act(row.ctypes, action.ctypes) for row, action in zip(seen.astype(real), taken, strict=True)]
    return taken, fit


def run_c(policy, seen, **options):
    return run_header(c_header(policy, "policy", "task", 25), seen, policy.spaces.action_size, **options)


def open_model(model):
    onnx, runtime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")
    onnx.checker.check_model(onnx.load_from_string(model), full_check=True)
    return runtime.InferenceSession(model)


def onnx_session(policy, task="task"):
    return open_model(pytest.importorskip("nac_control.storage.export_onnx").onnx_model(policy, task, 25.0))


def run_onnx(session, seen):
    (actions,) = session.run(None, {"observation": seen.astype(np.float32)})
    return actions


def acted(policy, seen):
    return np.array([policy.action(row) for row in seen])


@pytest.mark.parametrize(("activation", "head"), KINDS)
def test_the_header_agrees_with_act_in_both_precisions(activation, head):
    policy, seen = random_policy(activation, head), observations()
    taken, fit = run_c(policy, seen)
    assert all(fit)
    np.testing.assert_allclose(taken, acted(policy, seen), atol=1e-12, rtol=0)
    np.testing.assert_allclose(run_c(policy, seen, real=np.float32)[0], taken, atol=1e-5, rtol=0)


@pytest.mark.parametrize(("activation", "head"), KINDS)
def test_the_onnx_model_agrees_with_act(activation, head):
    policy, seen = random_policy(activation, head), observations()
    np.testing.assert_allclose(run_onnx(onnx_session(policy), seen), acted(policy, seen), atol=1e-5, rtol=0)


@pytest.mark.parametrize(("name", "reach"), [("exp", 80), ("tanh", 1000), ("cos", 1000)])
def test_the_headers_own_functions_agree_with_libm_far_from_zero(name, reach):
    wide = replace(HEADS["force"], low=np.array([-1e38]), high=np.array([1e38]))
    seen = np.linspace(-1, 1, 1001)[:, None] ** 3 * [reach, 0, 0]
    taken, _ = run_c(Policy(wide, [Layer([[1], [0], [0]], [0], name)]), seen)
    tolerance = 0 if name == "exp" else 1e-12
    np.testing.assert_allclose(taken[:, 0], getattr(np, name)(seen[:, 0]), rtol=1e-13, atol=tolerance)


@pytest.mark.parametrize("head", HEADS)
def test_an_observation_that_is_not_finite_gives_the_resting_action(head):
    policy = random_policy("relu", head)
    taken, fit = run_c(policy, UNFIT, flags=["-O2", "-ffinite-math-only"])
    assert (taken.tolist(), fit) == ([REST[head]] * 3, [0, 0, 0])
    assert run_onnx(onnx_session(policy), UNFIT).tolist() == [REST[head]] * 3


def test_an_overflow_inside_the_network_gives_no_force():
    policy, seen = random_policy("exp", "force"), np.array([[1e30, -1e30, 1e30]])
    taken, fit = run_c(policy, seen)
    assert (taken.item(), fit) == (0, [0])
    assert run_onnx(onnx_session(policy), seen).item() == 0


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_trained_policy_exports_through_the_command(algorithm):
    nac_control.train("cartpole", algorithm=algorithm, episodes=3, episode_steps=40, seed=0, out="run")
    policy, seen = nac_control.load("run"), observations(size=4) / 16
    expected = acted(policy, seen)
    assert expected.any()
    assert main(["export", "run/policy.npz", "--format", "c", "--out", "out/policy.h"]) == 0
    np.testing.assert_allclose(run_header(Path("out/policy.h").read_text(), seen, 1)[0], expected, atol=1e-9)
    pytest.importorskip("onnx")
    assert main(["export", "run", "--out", "out/policy.onnx"]) == 0
    session = open_model(Path("out/policy.onnx").read_bytes())
    np.testing.assert_allclose(run_onnx(session, seen), expected, atol=1e-4)


def test_an_export_of_several_motors_says_what_each_value_is(capsys):
    effort = {"command_interface": "effort", "max_force": 2}
    nac_control.train(config="servo_arm", shoulder=effort, elbow={"goal": 0.25}, steps=60, seed=0, out="run")
    policy, seen = nac_control.load("run"), observations(size=4) / 16
    assert main(["export", "run", "--out", "out/policy.h"]) == 0
    header = Path("out/policy.h").read_text()
    np.testing.assert_allclose(run_header(header, seen, 2)[0], acted(policy, seen), atol=1e-9)
    assert '#define POLICY_OBSERVATION_UNITS { "rad", "rad/s", "rad", "rad/s" }' in header
    assert "elbow_position (rad): sign * scale * (reading - offset), less the goal of 0.25" in header
    assert "action[1] is elbow_acceleration (rad/s^2): each step, v += action / control_rate" in header

    capsys.readouterr()
    assert main(["inspect", "run/policy.npz", "--json"]) == 0
    described = json.loads(capsys.readouterr().out)
    assert described["joints"]["elbow"] == "revolute, limit 1.4 rad, goal 0.25 rad"
    assert described["motors"] == {
        "shoulder": "effort, max_force 2",
        "elbow": "position, max_velocity 2, max_acceleration 8",
    }

    pytest.importorskip("onnx")
    assert main(["export", "run", "--out", "out/policy.onnx"]) == 0
    session = open_model(Path("out/policy.onnx").read_bytes())
    np.testing.assert_allclose(run_onnx(session, seen), acted(policy, seen), atol=1e-4)
    assert json.loads(session.get_modelmeta().custom_metadata_map["action_units"]) == ["", "rad/s^2"]
    assert "never with 0" in session.get_modelmeta().description


def test_names_stay_text_and_two_policies_share_a_cpp_program():
    spaces = replace(HEADS["force"], observation_names=AWKWARD)
    policy = Policy(spaces, random_policy("tanh", "force").layers)
    Path("a.h").write_text(c_header(policy, "2nd try*/", AWKWARD[0], 25))
    Path("b.h").write_text(c_header(policy, "Swing-Up", "task", 25))
    Path("user.cpp").write_text(
        '#include <stdio.h>\n#include "a.h"\n#include "b.h"\nint main() {\n'
        "const char *names[] = SWING_UP_OBSERVATION_NAMES;\n"
        'printf("%s|%s|%s|%s", POLICY_2ND_TRY_TASK, names[0], names[1], names[2]); }\n'
    )
    subprocess.run(["g++", "-std=c++11", *STRICT, "user.cpp", "-o", "user"], check=True)
    assert subprocess.check_output("./user").decode() == "|".join([AWKWARD[0], *AWKWARD])
    metadata = onnx_session(policy, AWKWARD[0]).get_modelmeta().custom_metadata_map
    assert (metadata["task"], json.loads(metadata["observation_names"])) == (AWKWARD[0], list(AWKWARD))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["run", "--format", "c", "--out", "run/policy.npz"], "a run's own data"),
        (["run", "--format", "c", "--out", "run"], "is a folder"),
        (["run", "--out", "policy.txt"], "give --format"),
        (["missing.npz", "--out", "policy.h"], "missing.npz"),
    ],
)
def test_a_slip_is_refused_and_the_checkpoint_is_untouched(words, cause, capsys):
    nac_control.train(episodes=1, seed=0, out="run")
    before = Path("run/policy.npz").read_bytes()
    assert main(["export", *words]) == 2
    assert cause in capsys.readouterr().err
    assert Path("run/policy.npz").read_bytes() == before
