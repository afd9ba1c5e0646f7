"""Type names that the whole package uses."""

from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Shape: TypeAlias = tuple[int, ...]
#: (N, H, W), (N, D), a list of images, or an array-like that is read in slices.
Images: TypeAlias = Any
#: A count, a fraction of the variance, or None for the rank.
Amount: TypeAlias = int | float | None
#: (height, width).
Size: TypeAlias = tuple[int, int]
