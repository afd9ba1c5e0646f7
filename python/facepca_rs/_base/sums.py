"""The mergeable sums that one call, a stream and a cluster all build."""

import math
from typing import NamedTuple

from .. import _core
from .stack import Stack
from .types import Array, Shape

#: The images' width, and whether the scatter is between their rows.
type Side = tuple[int, bool]


class Sums(NamedTuple):
    """Exact sums hold pixel totals and raw products; the others hold the mean and centred products.

    Each matrix in ``second`` has its upper triangle filled. Sums are never changed in place.
    """

    images: int
    exact: bool
    first: Array
    sides: list[Side]
    second: list[Array]

    @property
    def mean(self) -> Array:
        return self.first / self.images if self.exact else self.first

    def merge(self, other: Sums) -> Sums:
        return Sums(*_core.merge(self, other))

    def rescaled(self, divisor: float, zero: float) -> Sums:
        """The sums of (pixel − zero) / divisor."""
        if (divisor, zero) == (1, 0):
            return self
        floats = Sums(*_core.as_float_sums(self))
        return floats._replace(first=(floats.first - zero) / divisor, second=[of / divisor**2 for of in floats.second])


def accumulate(stack: Stack, sides: list[Side], earlier: Sums | None = None) -> Sums:
    return Sums(*_core.accumulate(stack.narrowed(), sides, earlier))


def image_sides(shape: Shape, side: str) -> list[Side]:
    """The scatters that 2DPCA's ``side`` needs, the left one first. A colour row is its pixels' channels in turn."""
    return [(math.prod(shape[1:]), name == "left") for name in ("left", "right") if side in (name, "both")]


def pixel_sides(size: int, copies: int = 2) -> list[Side]:
    """The covariance's one scatter. Fails at once if ``copies`` of it cannot fit in memory."""
    needed = 8.0 * size * size
    try:
        _core.ensure_memory(copies * needed)
    except MemoryError:
        raise MemoryError(
            f"the {size:,} × {size:,} sums of images of {size:,} pixels take {needed / 1e9:,.1f} GB, and "
            f"{copies} such matrices do not fit in memory: pass a memmap, HDF5 or Zarr array to "
            "Eigenfaces.fit, which needs no such matrix, or shrink the images, or use TwoDPCA"
        ) from None
    return [(size, False)]
