"""A disk that can be filled."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

NAC = [sys.executable, "-m", "nac_control"]


def on_a_small_disk(mebibytes, script, environment=os.environ):
    """Runs a shell script with a file system of its own on `disk`."""
    Path("disk").mkdir()
    mount = f"mount -t tmpfs -o size={mebibytes}m none disk"
    private = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    if subprocess.run([*private, mount]).returncode:
        pytest.skip("this user cannot mount a file system")
    environment = environment | {"TMPDIR": os.getcwd()}
    return subprocess.run([*private, f"{mount}; {script}"], capture_output=True, text=True, env=environment)
