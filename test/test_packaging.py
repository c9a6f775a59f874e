"""Each route to an installed package, tried outside the checkout."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from ros_harness import free_domain

pytestmark = pytest.mark.packaging
CHECKOUT = Path(__file__).parents[1]
RUN = ["run", "--realtime", "false", "--episodes", "2", "--out", "run"]


def call(*words, **variables):
    # The ROS wheels' note that Python has been restarted for them holds only for this interpreter.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("_ROS_WHEELS")}
    subprocess.run(words, check=True, env=inherited | variables)


@pytest.fixture
def source(tmp_path):
    copy = tmp_path / "src" / "nac_control"
    shutil.copytree(
        CHECKOUT, copy, ignore=shutil.ignore_patterns(".*", "runs", "build", "*.egg-info", "__pycache__")
    )
    return copy


def wheel(source):
    call(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", "dist", source)
    return next(Path("dist").glob("*.whl"))


def git_url(source):
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for words in (["init", "--quiet"], ["add", "."], ["commit", "--quiet", "--message", "Test"]):
        call(*git, *words)
    return f"git+{source.as_uri()}"


def run_installed(nac, site_packages):
    origin = f"import nac_control; assert nac_control.__file__.startswith({str(site_packages)!r})"
    call(sys.executable, "-c", origin, PYTHONPATH=str(site_packages))
    for robot in ("furuta", "pendubot"):  # an MJCF and a URDF
        call(nac, "train", "--config", robot, "--steps", "5", "--out", robot, PYTHONPATH=str(site_packages))
    with free_domain() as domain:
        call(nac, *RUN, PYTHONPATH=str(site_packages), ROS_DOMAIN_ID=str(domain))
    return Path("run/episodes.csv").read_text().splitlines()


@pytest.mark.parametrize("requirement", [wheel, git_url])
def test_nac_run_works_when_installed_by_pip(source, tmp_path, requirement):
    target = tmp_path / "installed"
    call(
        sys.executable,
        "-m",
        "pip",
        "install",
        "--quiet",
        "--no-deps",
        "--target",
        target,
        requirement(source),
    )
    shutil.rmtree(source)
    assert len(run_installed(target / "bin/nac", target)) == 3


def test_colcon_builds_the_layout_that_ros_expects(source, tmp_path):
    colcon = shutil.which("colcon", path=sysconfig.get_path("scripts")) or shutil.which("colcon")
    if not colcon:
        pytest.skip("colcon is not installed")
    call(colcon, "build")
    prefix = tmp_path / "install/nac_control"
    expected = [
        "share/ament_index/resource_index/packages/nac_control",
        "share/nac_control/package.xml",
        "share/nac_control/launch/pendulum.launch.py",
        *(f"share/nac_control/{path.relative_to(CHECKOUT)}" for path in (CHECKOUT / "config").rglob("*.*")),
        *(f"lib/nac_control/{name}" for name in ("nac", "nac_sim", "nac_learner", "nac_guard")),
    ]
    assert [path for path in expected if not (prefix / path).is_file()] == []
    site_packages = next(prefix.glob("lib/python*/site-packages"))
    assert len(run_installed(prefix / "lib/nac_control/nac", site_packages)) == 3
