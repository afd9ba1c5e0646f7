"""Rows of pixels back to upright faces, where a file does not say how they were flattened."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from .._base.types import Array, Size

_SAMPLE_IMAGES = 200
_MAX_ASPECT = 3
_CLEAR_DIP = 0.95
_CLEARLY_MORE_SYMMETRIC = 0.6


def unflatten(rows: Array, sides: Size | None, *, is_column_major: bool) -> Array:
    """(N, D) to (N, H, W). The custom of the file's format holds unless the pixels speak against it."""
    count, pixels = rows.shape
    sample = rows[:: math.ceil(count / _SAMPLE_IMAGES)]
    if sides and math.prod(sides) != pixels:
        raise ValueError(f"its images have {pixels} pixels, not the stated {sides[0]} × {sides[1]}")
    run = _run_length(sample, sides)
    by_rows = rows.reshape(count, -1, run)
    if sides and sides[0] != sides[1]:
        is_row_major = run == sides[1]
    else:
        # A mean face is its own mirror image from left to right, and not from top to bottom.
        mean = by_rows.mean(axis=0)
        margin = _CLEARLY_MORE_SYMMETRIC if is_column_major else 1 / _CLEARLY_MORE_SYMMETRIC
        is_row_major = _asymmetry(mean) < margin * _asymmetry(mean.T)
    return by_rows if is_row_major else by_rows.transpose(0, 2, 1)


def evident_run_length(rows: Array, candidates: Sequence[int] | None = None) -> int | None:
    """The length of a stored column or row, if evident: pixels that far apart are neighbours, and so alike."""
    sample, pixels = rows.astype(np.float64), rows.shape[1]
    lengths = candidates or [
        length
        for length in range(max(2, math.isqrt(pixels // _MAX_ASPECT)), math.isqrt(pixels * _MAX_ASPECT) + 1)
        if pixels % length == 0
    ]

    @cache
    def contrast(lag: int) -> float:
        # Row by row, which stays in the cache.
        return float(np.mean([np.abs(row[lag:] - row[:-lag]).sum() for row in sample]) / (pixels - lag))

    best = min((length for length in lengths if 2 < length < pixels - 2), key=contrast, default=None)
    return best if best and contrast(best) < _CLEAR_DIP * min(contrast(best - 2), contrast(best + 2)) else None


def _run_length(sample: Array, sides: Size | None) -> int:
    pixels = sample.shape[1]
    if evident := evident_run_length(sample, sides):
        return evident
    if sides:
        return sides[0]
    if math.isqrt(pixels) ** 2 == pixels:
        return math.isqrt(pixels)
    raise ValueError(
        f"cannot tell the height and width of images of {pixels} pixels; "
        "add variables height and width, or save a height × width × N array"
    )


def _asymmetry(image: Array) -> float:
    """How far the image is from its left-right mirror image, once light from one side is taken out."""
    detail = image - image.mean(axis=0) - image.mean(axis=1, keepdims=True) + image.mean()
    return float(np.abs(detail - detail[:, ::-1]).mean())
