"""Saving and loading models."""

import os
from importlib import import_module
from pathlib import Path
from typing import Any

from .._base.atomic import write_atomically
from .._base.estimator import Estimator
from .._base.fields import Fields
from ..photos.recognizer import PhotoRecognizer
from ..recognition.recognizer import FaceRecognizer
from . import container
from .features import read_features, write_features
from .photos import read_photos, write_photos
from .recognizer import read_recognizer, write_recognizer

FORMAT_VERSION = 3
_WRITERS: dict[type, Any] = {FaceRecognizer: write_recognizer, PhotoRecognizer: write_photos}
_READERS: dict[str, Any] = {"FaceRecognizer": read_recognizer, "PhotoRecognizer": read_photos}


def save(model: Estimator[Any], path: str | os.PathLike[str]) -> None:
    """Write a fitted, or partly fitted, model. An existing file is replaced whole or not at all."""
    if not isinstance(model, Estimator):
        raise TypeError(
            f"expected one of facepca_rs's models and then a path, got {type(model).__name__} first; "
            "save other libraries' estimators and pipelines with pickle"
        )
    write = _WRITERS.get(type(model), write_features)
    with model._lock:
        record = write(model)
    write_atomically(Path(path).expanduser(), list(container.file_parts(FORMAT_VERSION, record)))


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that ``save`` wrote. Nothing in the file is ever run as code."""
    with Path(path).expanduser().open("rb") as file:
        header = container.read_header(file)
        if header is None:
            raise ValueError(f"{path}: this is not a facepca_rs model file, or its header is damaged")
        if not 1 <= header.version <= FORMAT_VERSION:
            raise ValueError(
                f"{path}: the file has format version {header.version}, and this facepca_rs reads up to "
                f"{FORMAT_VERSION}: it is from a newer release (upgrade facepca_rs) or it is damaged"
            )
        body = container.read_body(Path(path), file, header)
    try:
        record = container.with_arrays(header.tree, header, body)
        if header.version < FORMAT_VERSION:
            record = import_module(f".from_format{header.version}", __package__).migrate(record)
        fields = Fields(record)
        return _READERS.get(fields["estimator"], read_features)(fields)
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError) as error:
        raise ValueError(f"{path}: the file does not hold a valid model ({error})") from error


def is_model_file(path: Path) -> bool:
    """Whether the file starts as a model file does. It may still be damaged."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return container.read_header(file) is not None
