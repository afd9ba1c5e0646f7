"""The bytes of a model file: safetensors, whose one metadata entry has a checksum, a version and a JSON tree.

The safetensors library copies every array, on saving twice, and aborts if it cannot. The layout is
simple enough to stream from and to the arrays' own memory.
"""

import hashlib
import json
import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from .._base.stack import empty
from .._base.types import Array

_KEY = "facepca_rs"
#: Stands in for the checksum while that is computed.
_BLANK = b"0" * 64
#: safetensors' own limit.
_LARGEST_HEADER = 100_000_000
_TYPES = {"BOOL": np.dtype(bool)} | {
    f"{kind.upper()}{bits}": np.dtype(f"<{kind}{bits // 8}")
    for kind, sizes in (("u", (8, 16, 32, 64)), ("i", (8, 16, 32, 64)), ("f", (16, 32, 64)))
    for bits in sizes
}
_TYPE_NAMES = {dtype: name for name, dtype in _TYPES.items()}


class Header(NamedTuple):
    version: int
    checksum: str
    #: As JSON gives it: ``with_arrays`` puts in the arrays.
    tree: Any
    tensors: dict[str, Any]
    raw: bytes


def file_parts(version: int, tree: Any) -> Iterator[bytes | memoryview]:
    """A file, piece by piece. Each array of numbers in the tree becomes a tensor, named by its place."""
    arrays: dict[str, Array] = {}
    entry = {"sha256": _BLANK.decode(), "format": version, "model": _without_arrays(tree, "model", arrays)}
    header: dict[str, Any] = {"__metadata__": {_KEY: json.dumps(entry, separators=(",", ":"), allow_nan=False)}}
    buffers, end = [], 0
    # The widest types come first, so that every tensor is aligned.
    for name, array in sorted(arrays.items(), key=lambda item: -item[1].itemsize):
        start, end = end, end + array.nbytes
        header[name] = {"dtype": _TYPE_NAMES[array.dtype], "shape": array.shape, "data_offsets": (start, end)}
        buffers.append(array.reshape(-1).view(np.uint8).data)
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    if len(text) > _LARGEST_HEADER:
        raise ValueError(f"the labels take more than a model file's limit of {_LARGEST_HEADER // 10**6} MB")
    raw = len(text).to_bytes(8, "little") + text
    yield raw.replace(_BLANK, _checksum(raw, *buffers).encode(), 1)
    yield from buffers


def _without_arrays(value: Any, place: str, arrays: dict[str, Array]) -> Any:
    match value:
        case np.generic():
            return _without_arrays(value.item(), place, arrays)
        case float() if not math.isfinite(value):
            return {"float": str(value)}
        case None | bool() | int() | float() | str():
            return value
        case np.ndarray() if value.dtype.kind == "U":
            return {"text": value.tolist()}
        case np.ndarray() if (stored := value.dtype.newbyteorder("<")) in _TYPE_NAMES:
            arrays[place] = np.ascontiguousarray(value, stored)
            return {"tensor": place}
        case tuple() | list():
            items = [_without_arrays(item, f"{place}.{index}", arrays) for index, item in enumerate(value)]
            return {"tuple": items} if isinstance(value, tuple) else items
        case dict():
            return {key: _without_arrays(item, f"{place}.{key}", arrays) for key, item in value.items()}
    raise TypeError(f"cannot save a {type(value).__name__}: model files hold facepca_rs's own estimators only")


def read_header(file: BinaryIO) -> Header | None:
    """None if the file does not start as a model file does."""
    start = file.read(8)
    length = int.from_bytes(start, "little")
    text = file.read(length if length <= _LARGEST_HEADER else 0)
    try:
        tensors = json.loads(text)
        entry = json.loads(tensors["__metadata__"][_KEY])
    except ValueError, LookupError, TypeError, RecursionError:
        return None
    match entry:
        case {"sha256": str(checksum), "format": int(version), "model": tree}:
            return Header(version, checksum, tree, tensors, start + text)
    return None


def read_body(path: Path, file: BinaryIO, header: Header) -> Array:
    """The bytes after the header, checked."""
    body = empty((os.fstat(file.fileno()).st_size - len(header.raw),), np.uint8)
    file.readinto(body.data)  # type: ignore[attr-defined]
    blanked = header.raw.replace(header.checksum.encode("ascii", "replace"), _BLANK, 1)
    if _checksum(blanked, body.data) != header.checksum:
        raise ValueError(f"{path}: the model file is damaged or cut short: its checksum does not match")
    return body


def with_arrays(tree: Any, header: Header, body: Array) -> Any:
    match tree:
        case {"float": str(text)}:
            return float(text)
        case {"text": list(items)} if all(isinstance(item, str) for item in items):
            return np.array(items, str)
        case {"tensor": str(name)}:
            tensor = header.tensors[name]
            array = body[slice(*tensor["data_offsets"])].view(_TYPES[tensor["dtype"]]).reshape(tensor["shape"])
            return np.require(array, requirements=["A", "C"])
        case {"tuple": list(items)}:
            return tuple(with_arrays(items, header, body))
        case list():
            return [with_arrays(item, header, body) for item in tree]
        case dict():
            return {key: with_arrays(item, header, body) for key, item in tree.items()}
    return tree


def _checksum(*parts: bytes | memoryview) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return digest.hexdigest()
