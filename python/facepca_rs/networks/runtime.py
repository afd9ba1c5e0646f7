"""Runs a network on ONNX Runtime, with its telemetry off."""

import hashlib
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from .._base.extras import needs_extra
from .._base.parallel import cores_are_shared_out
from .._base.threads import get_num_threads
from .._base.types import Array
from .weights import cache_folder, keep_in_cache

#: The layers of these small networks are too short for more.
_MOST_THREADS = 4


def onnx_runtime() -> Any:
    # Its official builds report to their maker by default. Only this variable, set before they start, stops it all.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    with needs_extra("photos", "Running a pretrained network"):
        import onnxruntime
    # For a program that had started the runtime already, and for Windows' own tracing.
    onnxruntime.disable_telemetry_events()
    return onnxruntime


class Network:
    """An ONNX model of one input. ``prepare`` rewrites its graph in place, and ``recipe`` names that rewriting."""

    def __init__(self, weights: bytes, recipe: str, prepare: Callable[[Any], None]) -> None:
        self._runtime, self._lock = onnx_runtime(), threading.Lock()
        self._model = _prepared(weights, recipe, prepare)
        self._sessions: dict[tuple[int, int], tuple[Any, str]] = {}

    def run(self, pixels: Array) -> list[Array]:
        """The threads share out a layer's outputs, so their number changes no bit."""
        threads = 1 if cores_are_shared_out() else min(get_num_threads(), _MOST_THREADS)
        # A forked child has its parent's sessions, but not their threads.
        key = os.getpid(), threads
        if key not in self._sessions:
            with self._lock:
                self._sessions[key] = self._sessions.get(key) or self._start(threads)
        session, name = self._sessions[key]
        results: list[Array] = session.run(None, {name: pixels})
        return results

    def _start(self, threads: int) -> tuple[Any, str]:
        options = self._runtime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 3
        # Quantised weights are then unpacked once, and not in every run.
        options.add_session_config_entry("session.disable_quant_qdq", "1")
        # Between runs, waiting threads would take the cores from our own.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        session = self._runtime.InferenceSession(self._model, options, ["CPUExecutionProvider"])
        return session, session.get_inputs()[0].name


def _prepared(weights: bytes, recipe: str, prepare: Callable[[Any], None]) -> bytes:
    """Importing onnx takes longer than the rest of a command, so the result is kept, after its own hash."""
    path = cache_folder() / f"{recipe}-{hashlib.sha256(weights).hexdigest()[:16]}.prepared"
    with suppress(OSError):
        content = path.read_bytes()
        if hashlib.sha256(model := content[32:]).digest() == content[:32]:
            return model
    with needs_extra("photos", "Preparing a pretrained network"):
        import onnx
    prepare((parsed := onnx.load_from_string(weights)).graph)
    model = bytes(parsed.SerializeToString())
    keep_in_cache(path, hashlib.sha256(model).digest() + model)
    return model
