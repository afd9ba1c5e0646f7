"""What the benchmarks share: the data, the clock, peak memory and Markdown tables."""

import argparse
import ctypes
import functools
import os
import platform
import re
import statistics
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import facepca_rs as fp
import numpy as np
import threadpoolctl
from facepca_rs import _core
from facepca_rs._base.types import Array

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

#: OpenBLAS's and OpenMP's threads spin for a while after a call, and would slow the next contender.
PAUSE = 0.25


def data_folder() -> Path:
    if not (folder := os.environ.get("FACEPCA_DATA")):
        sys.exit("set FACEPCA_DATA to the folder of the face sets")
    return Path(folder)


@functools.cache
def faces(name: str) -> Any:
    return fp.load_faces(data_folder() / name)


def crops(count: int, height: int, width: int, seed: int = 0, shrink: int = 1) -> Array:
    """Windows at random places in Yale B, for sets larger than any at hand."""
    images, random = faces("yaleb").images[:, ::shrink, ::shrink], np.random.default_rng(seed)
    windows = np.lib.stride_tricks.sliding_window_view(images, (height, width), axis=(1, 2))
    return np.ascontiguousarray(windows[tuple(random.integers(0, end, count) for end in windows.shape[:3])])


@functools.cache
def photographs(count: int, side: int) -> Array:
    """LFW in grey. Past the pictures at hand come their mirror images, and then both again, shifted."""
    images = fp.load_faces(data_folder() / "photos/lfw", size=(side, side)).images
    stack = np.empty((count, side, side), np.uint8)
    for round_, start in enumerate(range(0, count, len(images))):
        shift = round_ // 2 * side // 40
        part = np.roll(images[: count - start, :, :: (-1) ** round_], (shift, -shift), (1, 2))
        stack[start : start + len(part)] = part
    return stack


def timed(call: Callable[[], Any], budget: float = 0.6) -> tuple[float, Any]:
    """The median time of as many calls as fit the budget, and a result. Up to 3 s, at least three."""
    time.sleep(PAUSE)
    times: list[float] = []
    while sum(times) < budget or (len(times) < 3 and times[0] < 3):
        result = None
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return statistics.median(times), result


def steadily_timed(call: Callable[[], Any]) -> tuple[float, Any]:
    """The best of four medians. Large arrays can meet memory that a virtual machine must first fetch from its host."""
    earlier = min(timed(call)[0] for _ in range(3))
    seconds, result = timed(call)
    return min(earlier, seconds), result


def status_bytes(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0])


def peak_memory(call: Callable[[], Any]) -> float:
    """How far the call raises the process's resident memory, in bytes. Linux only."""
    if sys.platform != "linux":
        return float("nan")
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = status_bytes("VmRSS")
    call()
    return status_bytes("VmHWM") - before


def subspace_sine(components: Array, truth: Array) -> float:
    """The sine of the largest angle between two row spaces; ``truth`` is orthonormal."""
    basis = np.linalg.qr(components.T.astype(np.float64))[0]
    return float(np.linalg.norm(basis - truth.T @ (truth @ basis), 2))


def duration(seconds: float) -> str:
    if seconds < 1e-3:
        return f"{seconds * 1e6:.0f} µs"
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def against(ratio: float, target: float | None) -> str:
    """A speed-up, marked if it misses its target."""
    missed = f" (**misses {target}×**)" if target and ratio < target else ""
    return f"{ratio:.{2 if ratio < 3 else 1}f}×{missed}"


def heading(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    row(*columns)
    print("|---" * len(columns) + "|")


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def describe_machine() -> None:
    cpu = Path("/proc/cpuinfo")
    names = re.findall(r"model name\s*: (.*)", cpu.read_text()) if cpu.exists() else []
    blas = sorted({str(pool["architecture"]) for pool in threadpoolctl.threadpool_info() if "architecture" in pool})
    print(
        f"{(names or [platform.machine()])[0]}, {fp.get_num_threads()} threads, kernel {_core.kernel_name()}; "
        f"NumPy {np.__version__}, OpenBLAS kernels {', '.join(blas)}."
    )


def run_sections(description: str | None, sections: Iterable[Callable[[], None]]) -> None:
    by_name: Mapping[str, Callable[[], None]] = {section.__name__: section for section in sections}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(by_name)}; all by default")
    chosen = parser.parse_args().sections or list(by_name)
    if unknown := set(chosen) - set(by_name):
        parser.error(f"unknown sections: {', '.join(sorted(unknown))}")
    describe_machine()
    for name in chosen:
        by_name[name]()
