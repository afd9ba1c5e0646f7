"""Spares work that meets the same images many times, such as an evaluation's folds, from encoding them again."""

import hashlib
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

from .._base.types import Array

#: For each kind of features: its latest encoder, and what that gave for each image.
_memory: ContextVar[dict[Hashable, tuple[Hashable, dict[bytes, tuple[Array, ...]]]] | None] = ContextVar(
    "memory", default=None
)


@contextmanager
def remembering() -> Iterator[None]:
    token = _memory.set({} if (outer := _memory.get()) is None else outer)
    try:
        yield
    finally:
        _memory.reset(token)


def remembered(
    kind: Hashable, encoder: Hashable, rows: Array, encode: Callable[[Array], tuple[Array, ...]]
) -> tuple[Array, ...]:
    """``encode(rows)``, each of whose arrays has an entry for each row."""
    if (memory := _memory.get()) is None or not len(rows):
        return encode(rows)
    if kind not in memory or memory[kind][0] != encoder:
        memory[kind] = encoder, {}
    known, images = memory[kind][1], [hashlib.sha256(row).digest() for row in rows]
    if new := [index for index, image in enumerate(images) if image not in known]:
        known.update(zip([images[index] for index in new], zip(*encode(rows[new]), strict=True), strict=True))
    return tuple(map(np.array, zip(*(known[image] for image in images), strict=True)))
