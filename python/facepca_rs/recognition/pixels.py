"""What the pixels themselves say, whatever their features: a blank frame, noise, or the wrong scale."""

from typing import NamedTuple, Self

import numpy as np

from .. import _core
from .._base.stack import Stack
from .._base.types import Array

#: Photographs of faces have a roughness below 0.3 or so, and noise has 1.
_USUAL_ROUGHNESS, _NEAR_NOISE = 0.6, 0.9
#: A peak above this is on the scale of bytes or more, and not on 0…1.
_BYTE_PEAK = 16


class PixelLimits(NamedTuple):
    #: Rougher images are noise. They have no structure to differ in, so they can lie near anyone.
    roughest: float
    #: The largest magnitude among the training pixels.
    peak: float

    @classmethod
    def of(cls, stack: Stack) -> Self:
        return cls(max(_USUAL_ROUGHNESS, _with_room(stack)), max(_peak(rows) for _, rows in stack.blocks()))

    def admitting(self, stack: Stack) -> Self:
        """Limits that admit grainy pictures such as these, but never noise."""
        return self._replace(roughest=max(self.roughest, min(_with_room(stack), _NEAR_NOISE)))

    def are_pictures(self, stack: Stack) -> Array:
        """Whether each image is neither blank nor noise."""
        return _roughness(stack) <= self.roughest

    def check_scale(self, stack: Stack) -> None:
        """Mixing 0…1 with 0…255 gives nonsense that looks like a result."""
        if self.peak > 1 and (self.peak <= _BYTE_PEAK or stack.holds_integers):
            return
        rows = stack.read(0, min(stack.count, 64))
        peak = _peak(rows)
        too_large = self.peak <= 1 and _BYTE_PEAK < peak < np.inf
        if too_large or (self.peak > 1 and peak <= 1 and np.any(rows != rows.round())):
            raise ValueError(
                f"these pixels reach {peak:.3g}, and those that the recognizer was fitted on {self.peak:.3g}: "
                "put both on one scale, or use the pcanet features, which need none"
            )


def _peak(rows: Array) -> float:
    return max(float(rows.max()), -float(rows.min()))


def _roughness(stack: Stack) -> Array:
    return np.concatenate([_core.roughness(rows) for _, rows in stack.blocks()])


def _with_room(stack: Stack) -> float:
    values = _roughness(stack)
    return float(np.max(1.2 * values[np.isfinite(values)], initial=0))
