"""Pretrained weights: where they come from, and that nothing else leaves the machine."""

import hashlib
import http.server
import os
import socket
import subprocess
import sys
import threading
from types import SimpleNamespace

import facepca_rs as fp
import numpy as np
import pytest
from facepca_rs.networks.weights import Weights, cache_folder

CONTENT = b"stands in for the weights"
WEIGHTS = Weights("maker/network", "network.onnx", hashlib.sha256(CONTENT).hexdigest(), len(CONTENT), "OWN_COPY")


@pytest.fixture
def hub(tmp_path, monkeypatch):
    state = SimpleNamespace(status=200, content=CONTENT, requests=[])

    class Hub(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests.append((self.path, dict(self.headers)))
            self.send_response(state.status)
            self.end_headers()
            self.wfile.write(state.content)

    with http.server.HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
        yield state
        server.shutdown()


def test_the_weights_are_fetched_once_by_a_request_that_says_nothing(hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "a secret")
    assert WEIGHTS.read() == WEIGHTS.read() == CONTENT
    ((path, headers),) = hub.requests
    assert path == "/maker/network/resolve/main/network.onnx" and headers["User-Agent"] == "facepca_rs"
    assert set(headers) <= {"Host", "User-Agent", "Accept", "Accept-Encoding", "Connection"}


def test_a_damaged_copy_in_the_cache_is_fetched_again(hub):
    WEIGHTS.read()
    (cached := cache_folder() / WEIGHTS.file).write_bytes(CONTENT[:-1])
    assert WEIGHTS.read() == cached.read_bytes() == CONTENT and len(hub.requests) == 2


def test_a_download_by_the_hubs_own_tools_is_used(hub, tmp_path):
    (folder := tmp_path / "hub/models--maker--network/snapshots/0a1b").mkdir(parents=True)
    (folder / WEIGHTS.file).write_bytes(CONTENT)
    assert WEIGHTS.read() == CONTENT and not hub.requests


@pytest.mark.parametrize(("change", "cause"), [({"status": 403}, "answered 403"), ({"content": b"<html>"}, "SHA-256")])
def test_a_failed_download_says_what_to_do_and_keeps_nothing(hub, change, cause):
    vars(hub).update(change)
    with pytest.raises(OSError, match=f"{cause}.*set OWN_COPY"):
        WEIGHTS.read()
    assert not cache_folder().exists()


def test_offline_the_error_says_what_to_do(hub, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(OSError, match=r"no connection.*set OWN_COPY"):
            WEIGHTS.read()
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with pytest.raises(OSError, match="HF_HUB_OFFLINE is set"):
        WEIGHTS.read()


def test_the_users_copy_is_checked_and_never_replaced(hub, tmp_path, monkeypatch):
    monkeypatch.setenv("OWN_COPY", str(tmp_path))
    with pytest.raises(FileNotFoundError, match="OWN_COPY"):
        WEIGHTS.read()
    (tmp_path / WEIGHTS.file).write_bytes(CONTENT + b"!")
    with pytest.raises(ValueError, match="SHA-256"):
        WEIGHTS.read()
    (tmp_path / WEIGHTS.file).write_bytes(CONTENT)
    assert WEIGHTS.read() == CONTENT and not hub.requests


def test_without_the_extra_the_error_says_what_to_install(hub, monkeypatch):
    monkeypatch.setitem(sys.modules, "requests", None)
    with pytest.raises(ModuleNotFoundError, match="'photos' extra"):
        WEIGHTS.read()


def test_a_finder_that_is_no_model_is_refused(tmp_path):
    pytest.importorskip("onnxruntime")
    (tmp_path / "yunet.onnx").write_bytes(b"something else")
    with pytest.raises(ValueError, match="not a YuNet model"):
        fp.find_faces(np.zeros((64, 64), "u1"), finder=tmp_path / "yunet.onnx")


def test_telemetry_is_off_before_the_runtime_starts():
    """The child ends as the import begins, so the runtime never starts with its telemetry on."""
    code = """
import os, sys
from facepca_rs.networks.runtime import onnx_runtime
class Finder:
    def find_spec(self, name, *rest):
        if name == "onnxruntime":
            sys.exit(os.environ["ORT_DISABLE_TELEMETRY"])
sys.meta_path.insert(0, Finder())
onnx_runtime()"""
    environment = os.environ | {"ORT_DISABLE_TELEMETRY": "0"}
    assert subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True).stderr.strip() == b"1"
