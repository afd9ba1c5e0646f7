"""Many image files to one (N, H, W) array, on all cores."""

import io
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np

from .._base import limits, progress
from .._base.errors import raise_together
from .._base.parallel import map_in_order
from .._base.threads import get_num_threads
from .._base.types import Array, Size
from .decoding import Content, decode, open_image
from .formats import HEAD_BYTES, format_of

# An image's place in the result, and a call that gives its content on any thread.
type Job = tuple[int, Callable[[], Content]]

#: Cropped sets are no larger than this, in pixels, and photographs are.
LARGEST_CROP = 240

_STAGE = "Reading images"
# A task is a few milliseconds of work: long enough to pay for its hand-over, short enough to share out.
_TASK_BYTES = 2**18
_MAX_TASK_FILES = 32
# Small uncompressed files are all Python and no decoder, so threads would only queue for the GIL.
_UNCOMPRESSED = ("PPM", "BMP")
_MIN_THREADED_UNCOMPRESSED_BYTES = 2**17
_ADVICE = "give a smaller size, or load lazily"


def file_jobs(paths: Sequence[str]) -> Iterator[Job]:
    return enumerate(partial(read_bytes, path) for path in paths)


def usual_side(names: Sequence[str], jobs: Callable[[Sequence[str]], Iterable[Job]]) -> float:
    """The median of the longer sides of a few pictures from all over the list."""
    some = names[:: -(-len(names) // 15)]
    sides = [_longer_side(partial(_in_memory, read)) for _, read in jobs(some)]
    return float(np.median(list(filter(None, sides)) or 0))


def longer_side(path: Path) -> int:
    return _longer_side(lambda: path.open("rb"))


def _in_memory(read: Callable[[], bytes]) -> IO[bytes]:
    return io.BytesIO(read())


def _longer_side(opened: Callable[[], IO[bytes]]) -> int:
    """0 for a bad file, which is named when it is read."""
    with suppress(ValueError, OSError), opened() as file:
        return max(open_image("", file).size)
    return 0


def read_files(paths: Sequence[str], size: Size | None, color: bool = False) -> Array:
    return stack(paths, file_jobs(paths), size, color)


def stack(names: Sequence[str], jobs: Iterable[Job], size: Size | None, color: bool = False) -> Array:
    """Decode one job for each of `names`. The jobs may come in any order, and are drawn on this thread."""
    jobs, errors = iter(jobs), {}
    for first_index, read_first in jobs:
        try:
            first = decode(first_name := names[first_index], content := read_first(), size, color)
            break
        except (ValueError, OSError) as error:
            errors[first_index] = error
    else:
        raise_together(list(errors.values()))
    shape = (len(names), *first.shape)
    limits.check_loaded_size(first_name, shape, first.itemsize, _ADVICE)
    images = np.empty(shape, first.dtype)
    images[first_index] = first

    content = content if isinstance(content, bytes) else first.tobytes()

    def decode_task(task: list[Job]) -> list[tuple[int, Array]]:
        decoded = []
        for index, read in task:
            try:
                decoded.append((index, decode(names[index], read(), size, color)))
            except (ValueError, OSError) as error:
                errors[index] = error
        return decoded

    is_light = format_of(content[:HEAD_BYTES]) in _UNCOMPRESSED and len(content) < _MIN_THREADED_UNCOMPRESSED_BYTES
    threads = 1 if is_light else min(get_num_threads(), len(names) - 1)
    task_files = max(1, min(_MAX_TASK_FILES, _TASK_BYTES // len(content)))
    tasks = iter(lambda: list(islice(jobs, task_files)), [])
    done = 1
    progress.report(_STAGE, done / len(names))
    for decoded in map_in_order(decode_task, tasks, threads):
        for index, image in decoded:
            check_same_size(names[index], image.shape, first_name, first.shape)
            if image.itemsize > images.itemsize:
                limits.check_loaded_size(names[index], shape, image.itemsize, _ADVICE)
                images = images.astype(image.dtype)
            images[index] = image
        done += len(decoded)
        progress.report(_STAGE, done / len(names))
    raise_together([errors[index] for index in sorted(errors)])
    return images


def check_same_size(name: str, shape: Sequence[int], first_name: str, first_shape: Sequence[int]) -> None:
    if shape != first_shape:
        raise ValueError(
            f"{name} is {shape[0]} × {shape[1]} (height × width), but {first_name} is "
            f"{first_shape[0]} × {first_shape[1]}; for photographs give find_faces=True, and for cropped faces "
            "size=(height, width) to fit them all to one size"
        )


def read_bytes(path: str) -> bytes:
    # Building a Path and a buffer would take as long as the read.
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123
        limits.check_file_size(path, os.fstat(file.fileno()).st_size)
        return file.readall()
