"""Affine resampling with a tent filter that widens when the map shrinks the picture."""

import numpy as np
from numpy.typing import ArrayLike

from .primitives import Floats, floats


def warp(picture: ArrayLike, matrix: ArrayLike, shape: tuple[int, int]) -> Floats:
    """``matrix`` takes an output position (x, y, 1) to the (H, W, channels) picture's. Pixel centres are at halves."""
    source, affine = floats(picture), floats(matrix)
    radii = np.maximum(np.hypot(affine[:, 0], affine[:, 1]), 1)

    def weights(centre: float, radius: float, length: int) -> Floats:
        """On each pixel of an axis. What falls beyond an edge goes to the pixel there."""
        positions = np.arange(int(centre - radius) - 2, int(centre + radius) + 3)
        tent = np.maximum(0, 1 - np.abs(positions + 0.5 - centre) / radius)
        return floats(np.bincount(positions.clip(0, length - 1), tent, length) / tent.sum())

    out = np.empty((*shape, source.shape[2]))
    for row, column in np.ndindex(shape):
        x, y = affine @ (column + 0.5, row + 0.5, 1)
        down, across = weights(y, radii[1], source.shape[0]), weights(x, radii[0], source.shape[1])
        out[row, column] = np.einsum("y,x,yxc->c", down, across, source)
    return out
