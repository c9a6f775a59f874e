import ast
import subprocess
import sys
from pathlib import Path

import pytest

import nac_control

PACKAGE = Path(nac_control.__file__).parent
LAYERS = [
    *("cli", "bench", "ros", "reports", "training", "storage", "agents"),
    *("dynamics", "policies", "data", "world", "sim", "robot", "settings"),
]


def trees(layer):
    return {path: ast.parse(path.read_text()) for path in (PACKAGE / layer).rglob("*.py")}


def imported_modules(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_every_folder_has_its_place_in_the_order():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == set(LAYERS)


@pytest.mark.parametrize("layer", LAYERS[1:])
def test_imports_point_down_only(layer):
    banned = tuple(f"nac_control.{above}." for above in LAYERS[: LAYERS.index(layer)])
    banned += () if layer in ("bench", "ros") else ("rclpy.",)
    upward = [
        (path.name, module)
        for path, tree in trees(layer).items()
        for module in imported_modules(tree)
        if f"{module}.".startswith(banned)
    ]
    assert upward == []


@pytest.mark.parametrize("layer", ["agents", "dynamics", "policies", "data"])
def test_learners_never_read_the_plants_constants(layer):
    readers = [
        path.name
        for path, tree in trees(layer).items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute) and node.attr in ("plant", "constants")
    ]
    assert readers == []


def test_help_needs_no_numpy():
    script = "import sys; from nac_control.cli import main; main(['--help']); print('numpy' in sys.modules)"
    printed = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    assert "train" in printed
    assert printed.endswith("False\n")
