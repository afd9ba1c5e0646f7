"""The default matcher. Its gallery is the only truth: the rest is worked out from it when next needed."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from .._base.labels import numbered
from .._base.stack import Stack
from .._base.types import Array
from ..features.base import Transformer
from .calibration import calibrate
from .gallery import Gallery
from .matcher import Matcher
from .thresholds import USUAL_PICTURES, Calibration, Prior
from .whitened import WhitenedScorer, Yardstick

# The prior for the 1 % quantile of impostor distances, fitted by benches/calibration.py on the cameras whose faces
# are most alike. For P people with n pictures each, of a share `area` of 64 × 64 pixels, it is
#   t = (MANY_PEOPLE + (ONE_PERSON − MANY_PEOPLE) / √P) · (n / 5)^PICTURES_POWER · area^ASPECT_POWER.
ONE_PERSON, MANY_PEOPLE = 0.985, 0.751
#: Each picture is one more chance of a false match, until they repeat each other. The power that was measured
#: for one person is −0.07. Galleries of several people need this steeper one.
PICTURES_POWER, _MOST_PICTURES = -0.09, 60
ASPECT_POWER, _USUAL_SIDE = 0.2, 64
#: The same quantile for one pair of pictures.
PAIR = 0.85
_GENUINE_MARGIN, _FLOOR = 1.2, 0.65
#: The distance is in units near 1, and in double precision.
_ROUNDING = 1e-6


@dataclass(frozen=True, eq=False)
class HistogramMatcher(Matcher):
    yardstick: Yardstick

    forgets = True

    @classmethod
    def empty(cls, features: Transformer[Any], labels: Array, average: bool, rate: float | None) -> Self:
        """With a fitted PCANet, and room for labels of this type."""
        network = features._fitted
        gallery = Gallery(labels[:0], np.empty((0, network.feature_count + 1), np.uint8))
        return cls(features, "cosine", gallery, average, rate, None, Yardstick.of(network))

    def encode(self, stack: Stack) -> Array:
        templates: Array = self.features._fitted.byte_templates(stack)
        return templates

    @cached_property
    def scorer(self) -> WhitenedScorer:
        templates = self.gallery.templates
        if not len(templates):
            # Pairs can still be compared. A template of zeros whitens nothing.
            return WhitenedScorer(np.zeros((1, templates.shape[1]), np.uint8), np.zeros(1, int), self.yardstick)
        return WhitenedScorer(templates, numbered(self.gallery.labels)[1], self.yardstick)

    @cached_property
    def calibration(self) -> Calibration:
        if self.measured is not None:
            return self.measured
        return calibrate(self.scorer.fold, self.scorer.people, self.scorer.sample, _ROUNDING, most_rounds=5)

    @property
    def priors(self) -> tuple[Prior, Prior]:
        network = self.features._fitted
        narrowness = min(math.prod(network.working_shape) / min(network.size, _USUAL_SIDE) ** 2, 1) ** ASPECT_POWER
        search = narrowness * (MANY_PEOPLE + (ONE_PERSON - MANY_PEOPLE) / self.calibration.people**0.5)
        pictures = min(max(len(self.gallery) / self.calibration.people, USUAL_PICTURES), _MOST_PICTURES)
        ceiling, pair = search * (pictures / USUAL_PICTURES) ** PICTURES_POWER, narrowness * PAIR
        return Prior(ceiling, _GENUINE_MARGIN, _FLOOR * search), Prior(pair, _GENUINE_MARGIN, _FLOOR * pair)

    def with_gallery(self, gallery: Gallery) -> Self:
        return replace(self, gallery=gallery, measured=None)
