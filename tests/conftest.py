import contextlib
import os
from pathlib import Path

import facepca_rs as fp
import numpy as np
import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, max_examples=60, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("thorough", settings.get_profile("seeded"), derandomize=False, max_examples=3000)
settings.load_profile("seeded")
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


@pytest.fixture(scope="session")
def data():
    folder = os.environ.get("FACEPCA_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs the real face sets: set FACEPCA_DATA to their folder")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def orl(data):
    return fp.load_faces(data / "orl")


@pytest.fixture(scope="session")
def drawn():
    """Twenty synthetic people, eight pictures each."""
    return fp.synthetic_faces(20, 8, size=(40, 32))


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def symlinks(tmp_path_factory):
    """Windows makes them only for some users, and Wine only pretends to."""
    link = tmp_path_factory.mktemp("links") / "link"
    with contextlib.suppress(OSError):
        link.symlink_to(link.parent)
    if not link.is_symlink():
        pytest.skip("needs symbolic links")
