"""Reads a record's fields, and checks each. A checksum vouches for a file's bytes only."""

import math
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from . import checks
from .limits import MAX_IMAGE_PIXELS
from .types import Array, Shape

type Record = dict[str, Any]
FLOATS = ("float32", "float64")


class Fields:
    def __init__(self, record: Any) -> None:
        if not isinstance(record, dict):
            raise ValueError(f"expected a record, got {type(record).__name__}")
        self._record = record

    def __getitem__(self, name: str) -> Any:
        if name not in self._record:
            raise ValueError(f"{name} is missing")
        return self._record[name]

    def part(self, name: str) -> Fields:
        return Fields(self[name])

    def optional[Value](self, name: str, read: Callable[[Fields], Value]) -> Value | None:
        return None if self[name] is None else read(self.part(name))

    def items(self, name: str, count: int) -> Fields:
        """A list, as fields that are named by their places."""
        if not isinstance(self[name], list) or len(self[name]) != count:
            raise ValueError(f"{name} must be a list of {count}")
        return Fields({str(index): item for index, item in enumerate(self[name])})

    def values(self) -> list[Any]:
        return list(self._record.values())

    def whole(self, name: str, least: int = 1) -> int:
        return checks.whole_number(name, self[name], least)

    def positive(self, name: str) -> float:
        return checks.positive(name, self[name])

    def fraction(self, name: str) -> float:
        return checks.fraction(name, self[name])

    def size(self, name: str) -> float:
        return 0.0 if self[name] == 0 else self.positive(name)

    def flag(self, name: str) -> bool:
        return checks.flag(name, self[name])

    def one_of(self, name: str, allowed: Collection[str]) -> str:
        return checks.one_of(name, self[name], allowed)

    def image_shape(self, dimensions: Collection[int]) -> Shape:
        shape = tuple(checks.whole_number("image_shape", side) for side in self["image_shape"])
        if len(shape) not in dimensions or shape[2:] not in ((), (3,)) or math.prod(shape) > MAX_IMAGE_PIXELS:
            raise ValueError(f"image_shape={shape} is not one that this model can have")
        return shape

    def array(self, name: str, *shape: int | None, types: Collection[str] = ("float64",)) -> Array:
        """Of this shape, in which None stands for any length, and with finite values."""
        array = self[name]
        if not isinstance(array, np.ndarray) or array.dtype.name not in types:
            raise ValueError(f"{name} must be an array of {' or '.join(types)}")
        if array.ndim != len(shape) or any(
            side not in (None, own) for side, own in zip(shape, array.shape, strict=True)
        ):
            raise ValueError(f"{name} has shape {array.shape}, and not {shape}")
        if array.dtype.kind == "f" and array.size and not np.isfinite([array.min(), array.max()]).all():
            raise ValueError(f"{name} holds NaN or infinity")
        return array

    def labels(self, name: str) -> Array:
        labels = self[name]
        if not isinstance(labels, np.ndarray) or labels.ndim != 1 or np.any(labels != labels):
            raise ValueError(f"{name} must be a vector of text or numbers")
        return labels
