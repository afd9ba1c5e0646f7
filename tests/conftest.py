import contextlib
import json
import logging
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import facepca_rs as fp
import numpy as np
import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, max_examples=60, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("thorough", settings.get_profile("seeded"), derandomize=False, max_examples=3000)
settings.load_profile("seeded")
# No test reaches the hub. The weights are beside the face sets.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_OFFLINE="1")
if os.environ.get("FACEPCA_DATA"):
    os.environ.update(
        dict.fromkeys(
            ["FACEPCA_DETECTOR", "FACEPCA_EMBEDDING"], str(Path(os.environ["FACEPCA_DATA"], "models").resolve())
        )
    )


@pytest.fixture(scope="session")
def data():
    folder = os.environ.get("FACEPCA_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs the real face sets: set FACEPCA_DATA to their folder")
    return Path(folder).resolve()


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    os.environ["HF_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def networks(data):
    pytest.importorskip("onnxruntime", reason="needs ONNX Runtime, which has no wheel for every Python")


@pytest.fixture(scope="session")
def av():
    return pytest.importorskip("av", reason="needs PyAV, which has no wheel for every system")


@pytest.fixture
def facepca(capsys, monkeypatch):
    """The command line, in this process."""
    from facepca_rs.cli import main

    # The command takes the notes over for the rest of its process.
    monkeypatch.setattr(logging.getLogger("facepca_rs"), "handlers", [])
    monkeypatch.setattr(logging.getLogger("facepca_rs"), "propagate", True)

    def call(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["facepca", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        out, err = capsys.readouterr()
        assert (stopped.value.code or 0) == status, err
        return json.loads(out) if "--json" in arguments else SimpleNamespace(out=out, err=err)

    return call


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
