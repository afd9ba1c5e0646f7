"""A second test of each match that other features than the default have made.

A subspace is blind to all that lies outside it. Fisherfaces of two people is one number, which a stranger,
an object or noise can have as well. So the match must also pass the default test, on a small PCANet.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .._base.stack import Stack
from .._base.types import Array, Shape
from ..features.pcanet import PCANet
from ..pictures.unflattening import evident_run_length
from .histograms import HistogramMatcher
from .scorers import probe_blocks


def small_network() -> PCANet:
    return PCANet((8, 5), patch_size=5, cells=((4, 4), (2, 1)), size=48)


def picture_shape(stack: Stack) -> Shape | None:
    """The images' shape, also of flattened ones. None for rows that are not pictures, such as embeddings."""
    if len(stack.shape) == 2:
        return stack.shape
    run = evident_run_length(stack.read(0, min(stack.count, 64)))
    return None if run is None else (stack.size // run, run)


@dataclass(frozen=True, eq=False)
class Confirmation:
    matcher: HistogramMatcher

    @classmethod
    def empty(cls, pictures: Stack, labels: Array, rate: float) -> Self:
        """With filters learnt from these pictures, and nobody enrolled."""
        return cls(HistogramMatcher.empty(small_network().fit(pictures), labels, False, rate))

    def _shaped(self, stack: Stack) -> Stack:
        return Stack(stack, self.matcher.shape)

    def covers(self, labels: Array) -> Array:
        """A file of format 1 has no pictures to confirm its people by."""
        return np.isin(labels, self.matcher.gallery.labels)

    def confirms(self, stack: Stack, near: Array, labels: Array) -> Array:
        """``near``, less the images that are too far from the person with their label."""
        matcher, asked, confirmed = self.matcher, np.flatnonzero(near & self.covers(labels)), near.copy()
        for place in probe_blocks(len(asked), len(matcher.gallery)):
            table = matcher.scorer.table(matcher.encode(self._shaped(stack).subset(asked[place])))
            own = labels[asked[place], None] == matcher.gallery.labels
            confirmed[asked[place]] = (own & (table <= matcher.thresholds[0])).any(axis=1)
        return confirmed

    def confirms_pairs(self, first: Stack, second: Stack) -> Array:
        return self.matcher.accepts_pairs(self._shaped(first), self._shaped(second))

    def enrolled(self, stack: Stack, labels: Array) -> Self:
        return replace(self, matcher=self.matcher.enrolled(self._shaped(stack), labels))

    def without(self, label: Array) -> Self:
        return replace(self, matcher=self.matcher.without(label))

    def at_rate(self, rate: float) -> Self:
        return replace(self, matcher=self.matcher.at_rate(rate))
