"""The distance beyond which a face is a stranger's.

A model puts the people it was fitted on far apart, so their distances say nothing about strangers.
Instead it is refitted without some people, who then play the strangers.
"""

from typing import NamedTuple

import numpy as np

from .._base.labels import place_within_person
from .._base.progress import step
from .._base.types import Array
from ..features.pcanet import PCANet
from . import cohort, tails
from .cohort import Cohort
from .encoder import Encoder
from .pooling import NEWCOMER, POOLED
from .training import Training

_FOLDS = 5
#: More strangers' pictures than this no longer move a 1 % threshold.
_ENOUGH = 1000
#: The people enrolled after the fit play strangers to each other once there are this many.
_FEWEST_NEWCOMERS = 4
#: With few people, this share of their own pictures is to be accepted.
_OWN_SHARE = 0.9
#: Where own pictures lie this much nearer than is usual, the images are more alike than faces, and so are strangers.
_OWN_MARGIN = 1.4
#: Own pictures this much nearer than strangers are a burst or copies, and say nothing of another day.
_BURST = 0.15


class Calibration(NamedTuple):
    rate: float
    #: Each stranger's picture's distance to the nearest template, ascending.
    strangers: Array
    #: The people, and the templates, that those were measured against.
    people: float
    templates: float
    #: Distances between single pictures of two different strangers, ascending.
    pairs: Array
    #: For few people, whose strangers are too few to trust: the loosest threshold at a rate of 1 %.
    ceiling: float
    #: Whether the ceiling comes from the default features' usual distance, and stands in for the samples.
    usual: bool
    #: A picture can be this far from itself.
    rounding: float
    #: What rescales the distances to templates, for the default features of enough people.
    cohort: Cohort | None

    def rescale(self, distances: Array, probes: Array) -> Array:
        return distances if self.cohort is None else self.cohort.rescale(distances, probes)

    def for_gallery(self, encoder: Encoder, templates: Array, people: Array, origins: Array) -> float:
        """The threshold for ``identify``."""
        # Every further person, or picture, is a further chance of a false match.
        load = max(len(np.unique(people)) / self.people, np.count_nonzero(origins != POOLED) / self.templates, 1)
        ceiling = self.ceiling * load**tails.PER_CHANCE
        limits = [tails.lower_quantile(self.strangers, self.rate / load, self.people)]
        if (newcomers := len(np.unique(people[origins == NEWCOMER]))) >= _FEWEST_NEWCOMERS:
            chosen = _spread(np.flatnonzero(origins == NEWCOMER), _ENOUGH // 2)
            others = self.rescale(_nearest_others(encoder, templates, people, chosen)[:, None], templates[chosen])
            others = tails.without_mistakes(others[:, 0], self.rounding)
            if self.usual:
                ceiling = tails.adjusted_usual(ceiling, others, newcomers)
            else:
                # Bounded, because someone enrolled under a second name looks like a very near stranger.
                # Features other than the default ones really do bring newcomers much nearer each other.
                floor = (0.5 if encoder.whitening is None else tails.MOST_TIGHTENING) * min(ceiling, *limits)
                measured = tails.lower_quantile(others, self.rate, self.people + newcomers)
                limits.append(max(measured, floor) if np.isfinite(floor) else measured)
        return self._tightest(ceiling, *limits)

    def for_pairs(self) -> float:
        """The threshold for ``verify``, whose pictures may be of enrolled people or of strangers."""
        if self.usual:
            return self._tightest(tails.USUAL_DISTANCE)
        one_person = min(self.rate * self.people, 0.5) if len(self.pairs) else self.rate
        samples = (self.strangers, one_person), (self.pairs, self.rate)
        return self._tightest(self.ceiling, *(tails.lower_quantile(*sample, self.people) for sample in samples))

    def _tightest(self, ceiling: float, *limits: float) -> float:
        """With no evidence at all, only an enrolled picture itself is accepted."""
        tightest = float(min([ceiling * (0.01 / self.rate) ** tails.PER_CHANCE, *limits]))
        return max(tightest, self.rounding) if np.isfinite(tightest) else self.rounding


def calibrate(training: Training, encoder: Encoder, templates: Array, owners: Array, rate: float) -> Calibration:
    """``encoder``, ``templates`` and their ``owners`` are those of the fit on everything."""
    # Well above float32's rounding of a template, in whatever unit the metric has.
    rounding = 1e-5 * float(encoder.paired(templates[:16], np.zeros_like(templates[:16])).max())
    rescales = encoder.whitening is not None and encoder.metric == "cosine" and not training.few
    strangers, spreads, pairs, (people, size) = _measure_strangers(training, rescales)
    scale = None
    if rescales and (typical := float(np.median(spreads))) > 0:
        scale = Cohort(cohort.mean_templates(templates, owners), typical)
        strangers = cohort.rescaled(strangers[:, None], spreads / typical)[:, 0]
    strangers, pairs = (tails.without_mistakes(sample, rounding) for sample in (strangers, pairs))
    measured = Calibration(rate, strangers, people, size, pairs, np.inf, False, rounding, scale)
    if not training.few:
        return measured

    usual = training.metric == "cosine" and repr(training.features) == repr(PCANet())
    own = _measure_own(training)
    apart = tails.USUAL_DISTANCE if usual else np.median(strangers) if len(strangers) else 0
    distinct = own[own > max(rounding, _BURST * apart)]
    own_limit = float(np.quantile(distinct, _OWN_SHARE)) if len(distinct) else np.inf
    if not usual:
        return measured._replace(ceiling=own_limit)

    count = int(training.people.max()) + 1
    pictures = 1 + (len(training.people) / count - 1) * len(distinct) / max(1, len(own))
    start = tails.USUAL_DISTANCE * min(pictures, 16) ** tails.PER_PICTURE * count**tails.PER_CHANCE
    ceiling = tails.adjusted_usual(start, strangers, count)
    ceiling = float(np.clip(_OWN_MARGIN * own_limit, 0.6 * ceiling, ceiling))
    return Calibration(rate, np.empty(0), count, len(templates), np.empty(0), ceiling, True, rounding, None)


def _measure_strangers(training: Training, with_spreads: bool) -> tuple[Array, Array, Array, list[float]]:
    """Distances to the nearest template, their spreads, distances of pairs, and the refits' people and templates."""
    strangers, spreads, pairs, sizes = [np.empty(0)], [np.empty(0)], [np.empty(0)], []
    people, random = training.people, np.random.default_rng(0)
    # By first appearance, so that renaming people changes nothing.
    in_order = people[np.sort(np.unique(people, return_index=True)[1])]
    folds = np.array_split(random.permutation(in_order), min(_FOLDS, len(in_order)))
    for number, left_out in enumerate(folds):
        held = np.isin(people, left_out)
        with step("Calibrating", number, len(folds)):
            if (fitted := training.refit(np.flatnonzero(~held))) is None:
                continue
            encoder, gallery, owners = fitted
            chosen = _spread(np.flatnonzero(held), 2 * _ENOUGH)
            probes = training.encode(encoder, chosen)
            strangers.append(encoder.nearest(gallery, probes)[0][:, 0])
            if with_spreads:
                spreads.append(cohort.spreads(cohort.mean_templates(gallery, owners), probes))
            a, b = random.integers(len(chosen), size=(2, _ENOUGH // 2))
            different = people[chosen[a]] != people[chosen[b]]
            pairs.append(encoder.paired(probes[a[different]], probes[b[different]]))
        sizes.append((len(np.unique(owners)), len(owners)))
        if sum(map(len, strangers)) >= _ENOUGH:
            break
    mean_sizes = np.mean(sizes or [(1, 1)], axis=0).tolist()
    return np.concatenate(strangers), np.concatenate(spreads), np.concatenate(pairs), mean_sizes


def _measure_own(training: Training) -> Array:
    """How far people's own pictures lie from their others, in refits that leave those pictures out."""
    people, own = training.people, [np.empty(0)]
    fold = np.where(np.bincount(people)[people] > 1, place_within_person(people) % _FOLDS, -1)
    for number in range(fold.max() + 1):
        if (fitted := training.refit(np.flatnonzero(fold != number))) is None:
            continue
        (encoder, gallery, owners), held = fitted, np.flatnonzero(fold == number)
        for person in np.unique(people[held]):
            probes = training.encode(encoder, held[people[held] == person])
            own.append(encoder.nearest(gallery[owners == person], probes)[0][:, 0])
        if sum(map(len, own)) >= _ENOUGH // 4:
            break
    return np.concatenate(own)


def _nearest_others(encoder: Encoder, templates: Array, people: Array, chosen: Array) -> Array:
    """Each chosen template's distance to the nearest of another person."""
    table = encoder.table(templates, templates[chosen])
    table[people[chosen, None] == people] = np.inf
    nearest: Array = encoder.paired(templates[chosen], templates[table.argmin(axis=1)])
    return nearest


def _spread(indices: Array, most: int) -> Array:
    return indices[:: -(-len(indices) // most)]
