"""The matcher for features that are learnt from the people themselves, compared by a plain metric."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from .._base.estimator import clone
from .._base.labels import numbered
from .._base.stack import Stack
from .._base.types import Array
from ..features.base import Traits, Transformer
from .calibration import Fold, calibrate
from .confirmation import Confirmation, picture_shape
from .gallery import Gallery
from .matcher import Matcher, mean_images
from .scorers import MetricScorer
from .thresholds import Calibration, Prior

#: These distances have no usual size, so the prior is a multiple of the genuine distance: a wide one where
#: the confirmation keeps strangers out, and a narrow one where nothing else does.
_CONFIRMED, _UNCONFIRMED = Prior(math.inf, 1.4), Prior(math.inf, 0.4)
#: A peak above this is on the scale of bytes or more, and not on 0…1.
_BYTE_PEAK = 16


@dataclass(frozen=True, eq=False)
class SubspaceMatcher(Matcher):
    #: The largest magnitude among the training pixels, or None if the features need no one scale.
    peak: float | None
    confirmation: Confirmation | None

    forgets = False

    @classmethod
    def fit(
        cls, features: Transformer[Any], metric: str, stack: Stack, labels: Array, average: bool, rate: float | None
    ) -> Self:
        names, people = numbered(labels)
        traits = features._traits(len(names))
        whole = cls._fitted_on(clone(features), metric, stack, people, average)
        gallery = Gallery(names[whole.gallery.labels], whole.gallery.templates)
        peak = max(_peak(rows) for _, rows in stack.blocks()) if traits.needs_one_scale else None
        if rate is None:
            return replace(whole, gallery=gallery, peak=peak)

        def refit(kept: Array, probes: Array) -> Fold | None:
            part = whole._refitted(traits, stack.subset(np.flatnonzero(kept)), people[kept])
            if part is None:
                return None
            templates = part.encode(stack.subset(probes))
            between = part.scorer._replace(gallery=templates).table(templates)
            return Fold(part.scorer.table(templates), part.gallery.labels, between)

        # Well above float32's rounding of a template, in whatever unit the metric has.
        some = gallery.templates[:16]
        rounding = 1e-5 * float(whole.scorer.paired(some, np.zeros_like(some)).max())
        measured, confirmation = calibrate(refit, people, np.arange(stack.count), rounding), None
        if shape := picture_shape(stack):
            confirmation = Confirmation.empty(Stack(stack, shape), labels, rate).enrolled(stack, labels)
        return cls(whole.features, metric, gallery, average, rate, measured, peak, confirmation)

    @classmethod
    def _fitted_on(cls, features: Transformer[Any], metric: str, stack: Stack, people: Array, average: bool) -> Self:
        if average:
            stack, people = mean_images(stack, people)
        templates = features._fit_for_recognition(stack, people)._templates(stack)
        return cls(features, metric, Gallery(people, templates), average, None, None, None, None)

    def _refitted(self, traits: Traits, stack: Stack, people: Array) -> Self | None:
        """None where these pictures are too few for the features, such as one person for Fisherfaces."""
        # A part of the pictures may hold fewer components than were asked of the whole.
        counts = [name for name in self.features.get_params() if name.endswith("n_components")]
        for changes in [{}, dict.fromkeys(counts)] if counts else [{}]:
            try:
                return self._fitted_on(
                    clone(self.features).set_params(**changes), self.metric, stack, people, self.average
                )
            except traits.refusal:
                continue
        return None

    def encode(self, stack: Stack) -> Array:
        if self.peak is not None:
            _check_scale(stack, self.peak)
        return self.features._templates(stack)

    @cached_property
    def scorer(self) -> MetricScorer:
        run = self.features._component_length if self.metric == "yang" else 0
        return MetricScorer(self.gallery.templates, self.metric, run)

    @property
    def calibration(self) -> Calibration:
        if self.measured is None:
            raise ValueError("this recognizer was fitted with false_accept_rate=None, so it measured no strangers")
        return self.measured

    @property
    def priors(self) -> tuple[Prior, Prior]:
        if self.confirmation is None:
            return _UNCONFIRMED, _UNCONFIRMED
        return _CONFIRMED if self.confirmation.covers(self.gallery.labels).all() else _UNCONFIRMED, _CONFIRMED

    def accepts(self, stack: Stack, distances: Array, labels: Array) -> Array:
        near = super().accepts(stack, distances, labels)
        return near if self.confirmation is None else self.confirmation.confirms(stack, near, labels)

    def accepts_pairs(self, first: Stack, second: Stack) -> Array:
        near = super().accepts_pairs(first, second)
        return near if self.confirmation is None else near & self.confirmation.confirms_pairs(first, second)

    def enrolled(self, stack: Stack, labels: Array) -> Self:
        confirmation = self.confirmation and self.confirmation.enrolled(stack, labels)
        return replace(super().enrolled(stack, labels), confirmation=confirmation)

    def without(self, label: Array) -> Self:
        return replace(super().without(label), confirmation=self.confirmation and self.confirmation.without(label))

    def at_rate(self, rate: float) -> Self:
        return replace(super().at_rate(rate), confirmation=self.confirmation and self.confirmation.at_rate(rate))


def _peak(rows: Array) -> float:
    return max(float(rows.max()), -float(rows.min()))


def _check_scale(stack: Stack, fitted_peak: float) -> None:
    """Mixing 0…1 with 0…255 would make ``predict`` give nonsense that looks like a result."""
    if not stack.count or (fitted_peak > 1 and (fitted_peak <= _BYTE_PEAK or stack.holds_integers)):
        return
    rows = stack.read(0, min(stack.count, 64))
    peak = _peak(rows)
    too_large = fitted_peak <= 1 and _BYTE_PEAK < peak < np.inf
    if too_large or (fitted_peak > 1 and peak <= 1 and np.any(rows != rows.round())):
        raise ValueError(
            f"these pixels reach {peak:.3g}, and those that the recognizer was fitted on {fitted_peak:.3g}: "
            "put both on one scale, or use the pcanet features, which need none"
        )
