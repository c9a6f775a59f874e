"""Sample files that are kept outside the project. An environment variable names each folder."""

import os
from pathlib import Path

import pytest


def shared_folder(variable):
    if not os.environ.get(variable):
        pytest.skip(f"{variable} does not name a folder of samples")
    return Path(os.environ[variable])
