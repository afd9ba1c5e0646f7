"""What a recognizer checks in the pixels themselves."""

import numpy as np

from .._base.stack import Stack
from .._base.types import Array, Shape
from ..pictures.unflattening import evident_run_length

#: A peak above this is on the scale of bytes or more, and not on 0…1.
_BYTE_PEAK = 16


def blank(stack: Stack) -> Array:
    """Whether each image is of one level throughout. A row of one value is a measurement, and not an image."""
    return np.concatenate([(rows.min(axis=1) == rows.max(axis=1)) & (stack.size > 1) for _, rows in stack.blocks()])


def refuse_blank(stack: Stack, sources: Array | None) -> None:
    if (found := np.flatnonzero(blank(stack))).size:
        name = (None if sources is None else sources[found[0]]) or f"image {found[0]} (counting from 0)"
        raise ValueError(f"{name} is blank, so it shows nobody: leave it out")


def picture_shape(stack: Stack) -> Shape | None:
    """The images' shape, also of flattened ones. None for rows that are not pictures, such as embeddings."""
    if len(stack.shape) == 2:
        return stack.shape
    run = evident_run_length(stack.read(0, min(stack.count, 64)))
    return None if run is None else (stack.size // run, run)


def peak_of(stack: Stack) -> float:
    return max(_peak(rows) for _, rows in stack.blocks())


def _peak(rows: Array) -> float:
    return max(float(rows.max()), -float(rows.min()))


def check_scale(stack: Stack, fitted_peak: float) -> None:
    """Mixing 0…1 with 0…255 would make ``predict`` give nonsense that looks like a result."""
    if not stack.count or (fitted_peak > 1 and (fitted_peak <= _BYTE_PEAK or stack.holds_integers)):
        return
    rows = stack.read(0, min(stack.count, 64))
    peak = _peak(rows)
    too_large = fitted_peak <= 1 and _BYTE_PEAK < peak < np.inf
    if too_large or (fitted_peak > 1 and peak <= 1 and np.any(rows != rows.round())):
        raise ValueError(
            f"these pixels reach {peak:.3g}, and those that the model was fitted on {fitted_peak:.3g}: "
            "put both on one scale, or use the pcanet features, which need none"
        )
