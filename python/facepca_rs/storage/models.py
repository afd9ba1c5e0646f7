"""Model files: safetensors, with a format version and a checksum. docs/models.md gives the format."""

import hashlib
import json
import math
import os
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import safetensors.numpy

from .. import _core
from .._base.estimator import Estimator
from .._base.types import Array
from ..features.decomposition import Decomposed, Decomposition
from ..features.pcanet import PCANet
from ..pictures.limits import MAX_IMAGE_PIXELS
from ..recognition.recognizer import FaceRecognizer
from .atomic import write_atomically
from .model_tree import from_tree, to_tree

FORMAT_VERSION = 1
#: One metadata key, because safetensors writes several in random order.
_KEY = "facepca_rs"
#: Stands in for the checksum while that is computed.
_BLANK = b"0" * 64
#: safetensors' own limit.
_LARGEST_HEADER = 100_000_000


def save(model: Estimator[Any], path: str | os.PathLike[str]) -> None:
    """Write a fitted, or partly fitted, model. An existing file is replaced whole or not at all."""
    if not isinstance(model, Estimator):
        raise TypeError(f"expected a model and then a path, got {type(model).__name__} first")
    if isinstance(model, Decomposition) and model._fitted.spectra is None:
        # Unsolved sums are loaded with the current parameters, so those must be valid.
        model._settings()
    _ = model._fitted
    tensors: dict[str, Array] = {}
    entry = {"sha256": _BLANK.decode(), "format": FORMAT_VERSION, "model": to_tree(model, tensors)}
    content = safetensors.numpy.save(tensors, {_KEY: json.dumps(entry, separators=(",", ":"))})
    digest = hashlib.sha256(content).hexdigest().encode()
    write_atomically(Path(path).expanduser(), _with_checksum(content, _BLANK, digest))


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that ``save`` wrote. Nothing in the file is ever run as code."""
    with Path(path).expanduser().open("rb") as file:
        entry = _read_entry(file)
        if entry is None:
            raise ValueError(f"{path}: this is not a facepca_rs model file, or its header is damaged")
        if entry["format"] != FORMAT_VERSION:
            raise ValueError(
                f"{path}: the file has format version {entry['format']}, and this facepca_rs reads up to "
                f"{FORMAT_VERSION}: it is from a newer release (upgrade facepca_rs) or it is damaged"
            )
        file.seek(0)
        content = file.read()
    digest = hashlib.sha256()
    for part in _with_checksum(content, entry["sha256"].encode("ascii", "replace"), _BLANK):
        digest.update(part)
    if digest.hexdigest() != entry["sha256"]:
        raise ValueError(f"{path}: the model file is damaged or cut short: its checksum does not match")
    try:
        model = from_tree(entry["model"], safetensors.numpy.load(content))
        _try_out(model)
    except MemoryError:
        raise
    except Exception as error:
        raise ValueError(f"{path}: the file does not hold a valid model ({error!r})") from error
    return model


def is_model_file(path: Path) -> bool:
    """Whether the file starts as a model file does. It may still be damaged."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _read_entry(file) is not None


def _with_checksum(content: bytes, old: bytes, new: bytes) -> list[bytes | memoryview]:
    start, whole = content.find(old), memoryview(content)
    return [whole[:start], new, whole[start + len(old) :]]


def _read_entry(file: BinaryIO) -> dict[str, Any] | None:
    length = int.from_bytes(file.read(8), "little")
    try:
        entry = json.loads(json.loads(file.read(length if length <= _LARGEST_HEADER else 0))["__metadata__"][_KEY])
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
    match entry:
        case {"sha256": str(), "format": int(), "model": _}:
            return dict(entry)
    return None


def _try_out(model: Any) -> None:
    """A checksum vouches for the bytes only. One blank image through the model tests that its parts agree."""
    state = model._fitted
    if not all(type(side) is int for side in state.shape) or not 0 < math.prod(state.shape) <= MAX_IMAGE_PIXELS:
        raise ValueError(f"images of shape {state.shape}")
    features = model.features_ if isinstance(model, FaceRecognizer) else model
    if features.image_shape_ != state.shape:
        raise ValueError("the features are of other images than the gallery")
    if isinstance(features, PCANet):
        features._fitted.checked()
    blank = np.zeros((1, *state.shape), np.uint8)
    if isinstance(model, FaceRecognizer):
        templates = state.encoder.encode(model._stack(blank))
        state._replace(templates=templates).nearest(templates)
        if (
            state.templates.shape != (len(state.labels), templates.shape[1])
            or state.labels.shape != state.origins.shape
        ):
            raise ValueError("the templates do not match the labels")
        state.accepts(model._stack(blank), np.zeros(1))
    elif isinstance(state, Decomposed) and state.spectra is None:
        # Solving could take long, or need more images than there are so far.
        sums = model._continued_sums()
        _core.check_sums(sums)
        if sums.mean.size != blank.size or model._settings().keys() != state.settings.keys():
            raise ValueError("the sums do not match the model")
        if state.dtype not in ("float32", "float64") or state.mean.shape != sums.mean.shape:
            raise ValueError("the mean does not match the sums")
    else:
        model.transform(blank)
