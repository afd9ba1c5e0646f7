"""A fitted recognizer's four parts: features, a gallery, and the scorer and the thresholds that follow from them."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np

from .._base.estimator import clone
from .._base.labels import numbered
from .._base.stack import Stack
from .._base.types import Array, Shape
from ..features.base import Traits, Transformer, mean_images
from ..features.pcanet import PCANet
from ..scoring.base import Scorer, Templates, probe_blocks
from ..scoring.folds import leaving_out
from ..scoring.thresholds import USUAL_RATE, Calibration, Prior
from .calibration import calibrate, measure
from .gallery import Gallery
from .pixels import blank, check_scale, peak_of, picture_shape
from .suspects import Suspect, look_alikes


def confirming_network() -> PCANet:
    return PCANet((8, 5), patch_size=5, cells=((4, 4), (2, 1)), size=48)


@dataclass(frozen=True, eq=False)
class Matcher:
    features: Transformer[Any]
    metric: str
    gallery: Gallery
    #: Whether a template is of a person's mean image.
    average: bool
    #: The false-accept rate, or None to reject nobody.
    rate: float | None
    #: What was measured of impostors. Unless that took refits of the features, the gallery gives it again.
    measured: Calibration | None = None
    #: The largest magnitude among the training pixels, if the features need one scale.
    peak: float | None = None
    #: A second test of each match. A subspace is blind to all that lies outside it: Fisherfaces of two people
    #: is one number, which a stranger or an object can have as well.
    confirmation: Matcher | None = None

    @classmethod
    def fit(
        cls,
        features: Transformer[Any],
        metric: str,
        stack: Stack,
        labels: Array,
        sources: Array | None = None,
        *,
        average: bool = False,
        rate: float | None = None,
    ) -> Self:
        traits, (names, people) = features._traits(metric), numbered(labels)
        learnt = (
            (mean_images(stack, people), np.arange(len(names))) if average and traits.learns_people else (stack, people)
        )
        features, sources = clone(features)._fit_for_recognition(*learnt), None if average else sources
        gallery = Gallery(*_entries(features, metric, stack, labels, average), sources)
        matcher = cls(features, metric, gallery, average, None, peak=peak_of(stack) if traits.needs_one_scale else None)
        return matcher if rate is None else matcher.with_thresholds(stack, labels, rate, sources)

    def with_thresholds(self, stack: Stack, labels: Array, rate: float, sources: Array | None = None) -> Self:
        """Takes the pictures that it was fitted on again."""
        matcher = self._deciding_by(rate=rate)
        if self.traits.prior is None and (shape := picture_shape(stack)):
            confirmation = self.fit(confirming_network(), "cosine", Stack(stack, shape), labels, sources, rate=rate)
            return matcher._deciding_by(confirmation=confirmation)
        if self.traits.learns_people:
            return matcher._deciding_by(measured=matcher._refitting(stack, labels))
        return matcher

    def _deciding_by(self, **changes: Any) -> Self:
        """Changes that leave the gallery as it is, so a scorer that was built for it still serves."""
        changed = replace(self, **changes)
        if "_whole_scorer" in vars(self):
            vars(changed)["_whole_scorer"] = self._whole_scorer
        return changed

    @classmethod
    def empty(cls, features: Transformer[Any], stack: Stack, labels: Array) -> Self:
        """For features that learn no people, with room for labels of this type, and at the usual rate."""
        features, metric = (
            clone(features)._fit_for_recognition(stack, np.zeros(stack.count, int)),
            features._traits().metric,
        )
        nothing = features._templates(Stack(np.empty((0, *stack.shape), np.uint8), stack.shape), metric)
        return cls(features, metric, Gallery(labels[:0], nothing), False, USUAL_RATE)

    @cached_property
    def traits(self) -> Traits:
        return self.features._traits(self.metric)

    @property
    def shape(self) -> Shape:
        return self.features.image_shape_

    def _check_scale(self, stack: Stack) -> None:
        if self.peak is not None:
            check_scale(stack, self.peak)

    def encode(self, stack: Stack) -> Templates:
        self._check_scale(stack)
        return self.features._templates(stack, self.metric)

    @cached_property
    def _whole_scorer(self) -> Scorer:
        """Before any picture is set aside."""
        return self.features._scorer(self.gallery.templates, numbered(self.gallery.labels)[1], self.metric)

    @property
    def scorer(self) -> Scorer:
        return self._calibrated[0]

    # Thresholds

    @cached_property
    def _is_confirmed(self) -> bool:
        """A file of format 1 has no pictures to confirm its people by."""
        return self.confirmation is not None and bool(
            np.isin(self.gallery.labels, self.confirmation.gallery.labels).all()
        )

    def _prior(self, is_confirmed: bool) -> Prior:
        if self.traits.prior or is_confirmed:
            # A confirmation keeps the rate, so the first test needs no caution of its own.
            return self.traits.prior or Prior(spread=0)
        # People differ in no more directions than there are people, as far as a model can know.
        dimensions = min(self.gallery.templates.vectors.shape[1], max(1, len(np.unique(self.gallery.labels))))
        return Prior.of_subspace(dimensions, self.rate or USUAL_RATE)

    @property
    def prior(self) -> Prior:
        return self._prior(self._is_confirmed)

    @cached_property
    def _calibrated(self) -> tuple[Scorer, Calibration | None]:
        """Features that have learnt these people flatter themselves here, which a confirmation makes harmless."""
        scorer = self._whole_scorer
        if self.measured is not None:
            return scorer.setting_aside(aside) if len(aside := self.measured.set_aside) else scorer, self.measured
        return (scorer, None) if self.rate is None else calibrate(scorer, self.prior)

    @property
    def calibration(self) -> Calibration:
        if (calibration := self._calibrated[1]) is not None:
            return calibration
        if self.traits.learns_people:
            raise ValueError("this recognizer was fitted with false_accept_rate=None, so it measured no strangers")
        return calibrate(self.scorer, self.prior)[1]

    def _refitting(self, stack: Stack, labels: Array) -> Calibration:
        """Where features have learnt the people and nothing confirms them, each fold learns them again."""
        people = numbered(labels)[1]

        def held_out_table(learnt: Array, probes: Array) -> Array | None:
            part = self._refitted(stack.subset(np.flatnonzero(learnt)), people[learnt])
            if part is None:
                return None
            known, unseen = part.gallery, part.features._templates(stack.subset(np.flatnonzero(~learnt)), self.metric)
            # With averages, each picture that was learnt from is represented by its person's mean.
            seen = known.templates[np.searchsorted(known.labels, people[learnt])] if self.average else known.templates
            templates = Templates.joined([seen, unseen])[np.argsort(np.argsort(~learnt, kind="stable"))]
            return part.features._scorer(templates, people, self.metric).table(templates[probes])

        pictures = self.features._scorer(self.encode(stack), people, self.metric)
        return measure(pictures, self.prior, lambda groups: leaving_out(groups, pictures.probes, held_out_table))[0]

    def _refitted(self, stack: Stack, people: Array) -> Matcher | None:
        """None where these pictures are too few for the features, such as one person for Fisherfaces."""
        # A part of the pictures may hold fewer components than were asked of the whole.
        counts = [name for name in self.features.get_params() if name.endswith("_components")]
        for changes in [{}, dict.fromkeys(counts)] if counts else [{}]:
            try:
                return self.fit(
                    clone(self.features).set_params(**changes), self.metric, stack, people, average=self.average
                )
            except self.traits.refusal:
                continue
        return None

    @cached_property
    def thresholds(self) -> tuple[float, float]:
        """For a search of the gallery, and for one pair."""
        if self.rate is None:
            return np.inf, np.inf
        search = self.calibration.threshold(self.rate, self.prior, max(1, len(np.unique(self.gallery.labels))))
        return search, self.calibration.pair_threshold(self.rate, self._prior(self.confirmation is not None))

    def usual_threshold(self, people: int | None) -> float:
        """At the usual rate, whatever this recognizer's is: for a search among so many people, or for a pair."""
        if self.rate is None and self.traits.learns_people:
            return 0.0
        if people is None:
            return self.calibration.pair_threshold(USUAL_RATE, self.prior)
        return self.calibration.threshold(USUAL_RATE, self.prior, people)

    @cached_property
    def suspects(self) -> list[Suspect]:
        if self.confirmation is not None:
            return self.confirmation.suspects
        if len(names := np.unique(self.gallery.labels)) < 2 or (self.rate is None and self.traits.learns_people):
            return []
        scorer, originals = self.scorer, self.scorer.distinct.originals
        # The scorer has not learnt from the pictures outside its sample, so they need no fold.
        rest = np.setdiff1d(originals, scorer.sample)
        tables = chain(
            (fold[1:] for fold in scorer.folds(scorer.people)),
            (
                (rest[part], scorer.table(scorer.gallery[rest[part]]))
                for part in probe_blocks(len(rest), len(originals))
            ),
        )
        slips = look_alikes(tables, scorer, self.calibration, self.prior)
        likest = dict(zip(slips.pictures[::-1].tolist(), names[slips.others[::-1]].tolist(), strict=True))
        entries = zip(self.gallery.sources, self.gallery.labels.tolist(), originals.tolist(), strict=True)
        return [Suspect(source, label, likest[original]) for source, label, original in entries if original in likest]

    # Decisions

    def nearest(self, probes: Templates, k: int = 1) -> tuple[Array, Array]:
        if not len(self.gallery):
            raise ValueError("nobody is enrolled: call enroll or fit")
        return self.scorer.nearest(probes, k)

    def distances(self, first: Stack, second: Stack, scaled: bool = True) -> Array:
        """Pair by pair. One image on either side is paired with all on the other."""
        if first.count != second.count and min(first.count, second.count) != 1:
            raise ValueError(f"cannot pair {first.count} images with {second.count}")
        count = max(first.count, second.count)
        a, b = (
            side if len(side) == count else side[np.zeros(count, int)] for side in map(self.encode, (first, second))
        )
        return self.scorer.paired(a, b, scaled)

    def accepts(self, stack: Stack, distances: Array, labels: Array, threshold: float | None = None) -> Array:
        """Whether each image is the person with its label, at its distance. A given threshold alone decides."""
        if threshold is not None:
            return np.asarray((distances <= threshold) & ~blank(stack))
        near = distances <= self.thresholds[0]
        if self.rate is None:
            return near
        near &= ~blank(stack)
        return near if self.confirmation is None else self.confirmation._confirms(stack, near, labels)

    def _confirms(self, stack: Stack, near: Array, labels: Array) -> Array:
        """``near``, less the images that are too far from their person. Those of a format-1 file cannot be asked."""
        asked, confirmed = np.flatnonzero(near & np.isin(labels, self.gallery.labels)), near.copy()
        for place in probe_blocks(len(asked), len(self.gallery)):
            table = self.scorer.table(self.encode(Stack(stack, self.shape).subset(asked[place])))
            own = labels[asked[place], None] == self.gallery.labels
            confirmed[asked[place]] = (own & (table <= self.thresholds[0])).any(axis=1)
        return confirmed

    def accepts_pairs(self, first: Stack, second: Stack) -> Array:
        same: Array = (self.distances(first, second) <= self.thresholds[1]) & ~blank(first) & ~blank(second)
        if (second_test := self.confirmation) is not None:
            same &= second_test.accepts_pairs(Stack(first, second_test.shape), Stack(second, second_test.shape))
        return same

    # Changes

    def enrolled(self, stack: Stack, labels: Array, sources: Array | None = None) -> Self:
        sources, second_test = None if self.average else sources, self.confirmation
        second_test = second_test and second_test.enrolled(Stack(stack, second_test.shape), labels, sources)
        self._check_scale(stack)
        gallery = self.gallery.extended(*_entries(self.features, self.metric, stack, labels, self.average), sources)
        return replace(self.with_gallery(gallery), confirmation=second_test)

    def edited(self, edit: Callable[[Gallery], Gallery]) -> Self:
        return replace(
            self.with_gallery(edit(self.gallery)), confirmation=self.confirmation and self.confirmation.edited(edit)
        )

    def with_gallery(self, gallery: Gallery) -> Self:
        needed_pictures = self.traits.learns_people and not self._is_confirmed
        return replace(self, gallery=gallery, measured=self.measured if needed_pictures else None)

    def at_rate(self, rate: float) -> Self:
        second_test = self.confirmation and self.confirmation.at_rate(rate)
        return self._deciding_by(rate=rate, measured=self.calibration, confirmation=second_test)

    def __getstate__(self) -> dict[str, Any]:
        # What is cached can be worked out again, and some of it cannot be pickled.
        state = {field.name: getattr(self, field.name) for field in fields(self)}
        return state | {"measured": vars(self).get("_calibrated", (None, self.measured))[1]}


def _entries(
    features: Transformer[Any], metric: str, stack: Stack, labels: Array, average: bool
) -> tuple[Array, Templates]:
    """The labels and the templates to enrol."""
    if not average:
        return labels, features._templates(stack, metric)
    names, people = numbered(labels)
    return names, features._mean_templates(stack, people, metric)
