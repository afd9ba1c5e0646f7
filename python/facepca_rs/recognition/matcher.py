"""A fitted recognizer's state: features, a gallery, and the scorer and thresholds that follow from them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from .. import _core
from .._base.labels import numbered
from .._base.stack import Stack
from .._base.types import Array, Shape
from ..features.base import Transformer
from .gallery import Gallery
from .scorers import Scorer
from .thresholds import Calibration, Prior


@dataclass(frozen=True, eq=False)
class Matcher(ABC):
    features: Transformer[Any]
    metric: str
    gallery: Gallery
    #: Whether a template is of a person's mean image.
    average: bool
    #: The false-accept rate, or None to reject nobody.
    rate: float | None
    #: What was measured of impostors, if that has been done.
    measured: Calibration | None

    @abstractmethod
    def encode(self, stack: Stack) -> Array:
        """The images' templates."""

    @property
    @abstractmethod
    def scorer(self) -> Scorer: ...

    @property
    @abstractmethod
    def calibration(self) -> Calibration: ...

    @property
    @abstractmethod
    def priors(self) -> tuple[Prior, Prior]:
        """For a search of the gallery, and for one pair."""

    @property
    @abstractmethod
    def forgets(self) -> bool:
        """Whether removing people also removes what was learnt of them."""

    @property
    def shape(self) -> Shape:
        return self.features.image_shape_

    @cached_property
    def thresholds(self) -> tuple[float, float]:
        """For a search of the gallery, and for one pair."""
        if self.rate is None:
            return np.inf, np.inf
        search, pair = self.priors
        calibration = self.calibration
        return calibration.threshold(self.rate, search, self.gallery.labels), calibration.pair_threshold(
            self.rate, pair
        )

    def nearest(self, stack: Stack, k: int = 1) -> tuple[Array, Array]:
        if not len(self.gallery):
            raise ValueError("nobody is enrolled: call enroll or fit")
        return self.scorer.nearest(self.encode(stack), k)

    def distances(self, first: Stack, second: Stack, scaled: bool = True) -> Array:
        """Pair by pair. One image on either side is paired with all on the other."""
        if first.count != second.count and min(first.count, second.count) != 1:
            raise ValueError(f"cannot pair {first.count} images with {second.count}")
        a, b = map(np.ascontiguousarray, np.broadcast_arrays(self.encode(first), self.encode(second)))
        return self.scorer.paired(a, b, scaled)

    def accepts(self, stack: Stack, distances: Array, labels: Array) -> Array:
        """Whether each image is the person with its label, at its distance."""
        near = distances <= self.thresholds[0]
        return near if self.rate is None else near & ~blank(stack)

    def accepts_pairs(self, first: Stack, second: Stack) -> Array:
        same: Array = (self.distances(first, second) <= self.thresholds[1]) & ~blank(first) & ~blank(second)
        return same

    def enrolled(self, stack: Stack, labels: Array) -> Self:
        if self.average:
            stack, labels = mean_images(stack, labels)
        return self.with_gallery(self.gallery.extended(labels, self.encode(stack)))

    def without(self, label: Array) -> Self:
        return self.with_gallery(self.gallery.without(label))

    def with_gallery(self, gallery: Gallery) -> Self:
        return replace(self, gallery=gallery)

    def at_rate(self, rate: float) -> Self:
        return replace(self, rate=rate, measured=self.calibration)

    def __getstate__(self) -> dict[str, Any]:
        # What is cached can be worked out again, and some of it cannot be pickled.
        state = {field.name: getattr(self, field.name) for field in fields(self)}
        return state | {"measured": vars(self).get("calibration", self.measured)}


def mean_images(stack: Stack, labels: Array) -> tuple[Stack, Array]:
    """Each person's mean image, and whose it is."""
    names, people = numbered(labels)
    means = _core.class_means(stack, people.tolist()).astype(stack.dtype, copy=False)
    return Stack(means.reshape(-1, *stack.shape)), names


def blank(stack: Stack) -> Array:
    """Whether each image is of one level throughout. A row of one value is a measurement, and not an image."""
    return np.concatenate([(rows.min(axis=1) == rows.max(axis=1)) & (stack.size > 1) for _, rows in stack.blocks()])
