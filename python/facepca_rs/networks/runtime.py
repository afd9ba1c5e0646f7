"""ONNX Runtime, with its telemetry off."""

import os
from typing import Any

from .._base.extras import needs_extra


def onnx_runtime() -> Any:
    # Its official builds report to their maker by default. Only this variable, set before they start, stops it all.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    with needs_extra("photos", "Running a pretrained network"):
        import onnxruntime
    # For a program that had started the runtime already, and for Windows' own tracing.
    onnxruntime.disable_telemetry_events()
    return onnxruntime
