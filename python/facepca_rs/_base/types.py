"""Type names that the whole package uses."""

from typing import Any

import numpy as np

type Array = np.ndarray[Any, np.dtype[Any]]
type Shape = tuple[int, ...]
#: (N, H, W), (N, D), a list of images, or an array-like that is read in slices.
type Images = Any
#: A count, a fraction of the variance, or None for the rank.
type Amount = int | float | None
#: (height, width).
type Size = tuple[int, int]
