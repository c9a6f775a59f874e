import math
from pathlib import Path
from textwrap import indent

import pytest

from nac_control.cli import main
from nac_control.errors import InputError
from nac_control.settings import GROUPS, SCHEMA, joint_of
from nac_control.settings.files import MAX_CONFIG_BYTES, read_config, write_config
from nac_control.training.configure import resolve

HEADER = "/**:\n  ros__parameters:\n"
RIG = HEADER + "    task: cartpole\n    max_force: 8  # 5 A\n    cart: {joint: '010', limit: 1e-1}\n"
RIG_VALUES = {"task": "cartpole", "max_force": 8.0, "cart.joint": "010", "cart.limit": 0.1}
ALIASES = "a0: &a0 {x: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {{x: *a{n}, y: *a{n}}}\n" for n in range(40))


def config(content):
    path = Path("rig.yaml")
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize(
    "content",
    [
        RIG,
        RIG.replace("\n", "\r\n").encode("utf-8-sig"),
        RIG.encode("utf-16"),
        RIG.replace("/**", "/nac/nac_learner"),
        RIG + "controller_manager:\n  ros__parameters:\n    update_rate: 100\n",
        RIG
        + "".join(
            f"{name}:\n  ros__parameters:\n    timeout: 1\n"
            for name in ("cart_control", "nac_driver", "collision_guard")
        ),
        "task: cartpole\nmax_force: '8.0'\ncart.joint: 010\ncart:\n  limit: .1\n",
    ],
    ids=[
        "clean",
        "windows",
        "utf-16",
        "node name",
        "beside other nodes",
        "beside nodes with our keys",
        "no header",
    ],
)
def test_a_config_as_users_save_it_reads_like_a_clean_one(content):
    assert read_config(config(content)) == RIG_VALUES


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (HEADER + "    max_forse: 5\n", "unknown setting 'max_forse'; did you mean 'max_force'"),
        (HEADER + "    cart: {limt: 1}\n", "did you mean 'cart.limit'"),
        (HEADER + "    max_force: -5\n", "max_force must be above 0, not -5"),
        (HEADER + "    max_force: .inf\n", "max_force must be a finite number"),
        (HEADER + "    max_force: nan\n", "max_force must be a finite number"),
        (HEADER + "    max_force: 2,5\n", "max_force must be a number, not '2,5'"),
        (HEADER + "    max_force:\n", "max_force must be a number"),
        (HEADER + "    episodes: 2.5\n", "episodes must be a whole number"),
        (HEADER + "    cart: {sign: 0}\n", "cart.sign must be one of 1, -1"),
        (HEADER + "    cart: slider\n", "cart must be a mapping"),
        (HEADER + "    arm: maybe\n", "arm must be true or false"),
        (HEADER + "    max_force: 5\n    max_force: 50\n", "line 4: max_force is set twice"),
        (HEADER + "    cart: {limit: 1\n", "broken YAML at line"),
        (HEADER + "\tmax_force: 5\n", "broken YAML at line 3"),
        (HEADER + "    task: cartpole\n  max_force: 5\n", "max_force is not under `ros__parameters:`"),
        ("/**:\n  ros_parameters:\n    max_force: 5\n", "two underscores"),
        ("motor:\n  ros__parameters:\n    max_force: 5\n", "found /motor"),
        *(
            (RIG + f"{name}:\n  ros__parameters:\n    max_force: 5\n", "did you mean nac_guard?")
            for name in (
                "nac_gaurd",
                "guard",
                "NAC-Guard",
                "/nac/nac_guard_node",
                "guard_node",
                "nac_safety_guard",
            )
        ),
        (RIG + "nac_guard:\n  ros__parameters:\n    max_force: 5\n", "max_force is both 8.0 and 5.0"),
        ("", "expected settings"),
        (b"task: \xe9\xff", "not YAML text in UTF-8"),
        pytest.param(ALIASES, "limit of 100,000 values", id="aliases"),
        pytest.param(
            HEADER + "    stages: |\n" + indent(ALIASES, " " * 6), "limit of 100,000", id="in stages"
        ),
        ("a: &a [*a]", "nested too deeply"),
        pytest.param("#" * (MAX_CONFIG_BYTES + 1), "limit of 256 KiB", id="huge"),
    ],
)
def test_a_bad_config_gets_one_message_before_anything_starts(content, cause, capsys):
    assert main(["train", "--config", str(config(content))]) == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert cause in message
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["train", "--algoritm", "knac"], "did you mean 'algorithm'"),
        (["train", "--algorithm", "ppo"], "choose from ntd, td-nac"),
        (["train", "--task", "pendulm"], "choose from balance, pendulum"),
        (["train", "--episodes", "-1"], "episodes must be at least 1"),
        (["train", "learn:=false"], "policy must name a checkpoint"),
        (["train", "--config", "missing.yaml"], "missing.yaml: No such file"),
        (["train", "--start_spread", "1e308"], "start_spread must be within"),
        (["train", "--plant.force_noise", "1e308"], "force_noise must be within"),
        (["train", "--algorithm", "fac", "--actor_layers", "1024," * 300], "at most 64 layers"),
        (["train", "--algorithm", "nfq", "--critic_layers", "1024," * 20], "8,000,000 weights"),
        (["trane"], "unknown command"),
    ],
)
def test_a_bad_command_line_gets_one_message(words, cause, capsys):
    assert main(words) == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert cause in message


def test_the_command_line_beats_the_file_which_beats_the_task():
    settings = resolve({"config": config(RIG), "cart": {"limit": 2}})
    assert (settings.cart.limit, settings.max_force, settings.pole.limit) == (2.0, 8.0, 0.5)


def test_a_written_config_gives_the_same_settings():
    settings = resolve({"task": "swingup", "reset_service": "", "stages": [{"limits": {"rate": 9}}]})
    write_config(Path("saved.yaml"), settings)
    assert settings.pole.limit == math.inf
    assert resolve(read_config("saved.yaml")) == settings


def test_a_simulations_saved_config_does_not_arm_hardware():
    simulated = resolve({})
    write_config(Path("saved.yaml"), simulated)
    assert simulated.starts_armed
    assert not resolve({"config": "saved.yaml", "sim": False}).starts_armed


def test_a_python_keyword_is_checked_like_a_flag():
    with pytest.raises(InputError, match="max_force must be a number, not True"):
        resolve({"max_force": True})


def test_no_two_groups_declare_the_same_name():
    assert sum(map(len, GROUPS.values())) == sum(not joint_of(name) for name in SCHEMA)
