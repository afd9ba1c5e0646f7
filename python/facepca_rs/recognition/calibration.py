"""The distance beyond which a face is a stranger's.

A model puts the people it was fitted on far apart, so their distances say nothing about strangers.
Instead it is refitted without some people, who then play the strangers.
"""

from typing import NamedTuple

import numpy as np

from .. import _core
from .._labels import place_within_person
from .._progress import step
from .._stack import Stack
from .._types import Array
from ..features.pcanet import PCANet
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
#: The default features' distances differ little between face sets. One stranger in a hundred comes
#: this near one picture; the distance falls by these powers of the pictures a person and of the people.
#: Measured on ORL, Yale, Yale B and Georgia Tech, and set near the strictest of them.
_USUAL_DISTANCE, _PER_PICTURE, _PER_PERSON = 0.036, -0.19, -0.04
#: On the same sets, the 1 % distance lies about this far below the strangers' first quartile.
_BELOW_QUARTILE = 0.83
#: Photographs of faces have a roughness below 0.3 or so, and noise has 1.
_ROUGHEST_PICTURE = 0.6
#: A distance this small is rounding.
_SAME_PICTURE = 1e-9


class Calibration(NamedTuple):
    rate: float
    #: Each stranger's picture's distance to the nearest template, ascending.
    strangers: Array
    #: The people, and the templates, that those were measured against.
    people: float
    templates: float
    #: Distances between single pictures of two different strangers, ascending.
    pairs: Array
    #: The loosest threshold that too few strangers may be trusted to give.
    ceiling: float
    #: Rougher images are noise. They have no structure to differ in, so they can lie near anyone.
    roughest: float

    def are_pictures(self, stack: Stack) -> Array:
        """Whether each image is neither blank nor noise."""
        return _roughness(stack) <= self.roughest

    def admitting(self, stack: Stack) -> "Calibration":
        return self._replace(roughest=_roughest(stack, self.roughest))

    def for_gallery(self, encoder: Encoder, templates: Array, people: Array, origins: Array) -> float:
        """The threshold for ``identify``."""
        # Every further person, or picture, is a further chance of a false match.
        load = max(len(np.unique(people)) / self.people, np.count_nonzero(origins != POOLED) / self.templates, 1)
        limits = [self.ceiling * load**_PER_PERSON, lower_quantile(self.strangers, self.rate / load)]
        if len(np.unique(people[origins == NEWCOMER])) >= _FEWEST_NEWCOMERS:
            chosen = _spread(np.flatnonzero(origins == NEWCOMER), _ENOUGH // 2)
            limits.append(lower_quantile(_nearest_others(encoder, templates, people, chosen), self.rate))
        return _tightest(limits)

    def for_pairs(self) -> float:
        """The threshold for ``verify``, whose pictures may be of enrolled people or of strangers."""
        one_person = min(self.rate * self.people, 0.5) if len(self.pairs) else self.rate
        return _tightest(
            [self.ceiling, lower_quantile(self.strangers, one_person), lower_quantile(self.pairs, self.rate)]
        )


def calibrate(training: Training, rate: float) -> Calibration:
    strangers, pairs, sizes = [np.empty(0)], [np.empty(0)], []
    people, random = training.people, np.random.default_rng(0)
    # By first appearance, so that renaming people changes nothing.
    in_order = people[np.sort(np.unique(people, return_index=True)[1])]
    folds = np.array_split(random.permutation(in_order), min(_FOLDS, len(in_order)))
    for number, left_out in enumerate(folds):
        held = np.isin(people, left_out)
        with step("Calibrating", number, len(folds)):
            if (fitted := _refit(training, np.flatnonzero(~held))) is None:
                continue
            encoder, gallery, owners = fitted
            chosen = _spread(np.flatnonzero(held), 2 * _ENOUGH)
            probes = training.encode(encoder, chosen)
            strangers.append(encoder.nearest(gallery, probes)[0][:, 0])
            a, b = random.integers(len(chosen), size=(2, _ENOUGH // 2))
            different = people[chosen[a]] != people[chosen[b]]
            pairs.append(encoder.paired(probes[a[different]], probes[b[different]]))
        sizes.append((len(np.unique(owners)), len(owners)))
        if sum(map(len, strangers)) >= _ENOUGH:
            break
    mean_people, mean_templates = np.mean(sizes or [(1, 1)], axis=0).tolist()
    nearest, paired = (np.sort(np.concatenate(parts)) for parts in (strangers, pairs))
    roughest = _roughest(training.stack, _ROUGHEST_PICTURE)
    ceiling = _own_distance(training) if training.few else np.inf
    if not (training.few and training.metric == "cosine" and repr(training.features) == repr(PCANet())):
        return Calibration(rate, nearest, mean_people, mean_templates, paired, ceiling, roughest)

    # So few strangers have no tail to fit. Their bulk moves the usual distance, the more the more
    # people there are; the nearest of them and the people's own pictures bound it.
    count, nearest = len(in_order), nearest[nearest > _SAME_PICTURE]
    usual = _USUAL_DISTANCE * min(len(people) / count, 16) ** _PER_PICTURE * count**_PER_PERSON
    if len(nearest):
        usual = usual ** (1 / count) * (_BELOW_QUARTILE * np.quantile(nearest, 0.25)) ** (1 - 1 / count)
    ceiling = float(min(usual, 1.15 * ceiling, 0.95 * nearest.min(initial=np.inf)) * (0.01 / rate) ** _PER_PERSON)
    return Calibration(
        rate, np.empty(0), count, count if training.average else len(people), np.empty(0), ceiling, roughest
    )


def _roughness(stack: Stack) -> Array:
    return np.concatenate([_core.roughness(rows) for _, rows in stack.blocks()])


def _roughest(enrolled: Stack, least: float) -> float:
    """A limit that leaves room for images like these, if they are grainy."""
    values = _roughness(enrolled)
    return float(np.max(1.2 * values[np.isfinite(values)], initial=least))


def _refit(training: Training, chosen: Array) -> tuple[Encoder, Array, Array] | None:
    """None where too little is left for these features, such as one person for Fisherfaces."""
    try:
        return training.fit(chosen) if len(chosen) else None
    except ValueError:
        return None


def _own_distance(training: Training) -> float:
    """How far people's own pictures lie from their others, in refits that leave those pictures out."""
    people = training.people
    fold = np.where(np.bincount(people)[people] > 1, place_within_person(people) % _FOLDS, -1)
    own: list[float] = []
    for number in range(fold.max() + 1):
        if (fitted := _refit(training, np.flatnonzero(fold != number))) is None:
            continue
        (encoder, gallery, owners), held = fitted, np.flatnonzero(fold == number)
        for person in np.unique(people[held]):
            probes = training.encode(encoder, held[people[held] == person])
            own += encoder.nearest(gallery[owners == person], probes)[0][:, 0].tolist()
    own = [distance for distance in own if distance > _SAME_PICTURE]
    return float(np.quantile(own, _OWN_SHARE)) if own else np.inf


def _nearest_others(encoder: Encoder, templates: Array, people: Array, chosen: Array) -> Array:
    k = min(len(templates), int(np.bincount(people)[people[chosen]].max()) + 1)
    distances, indices = encoder.nearest(templates, templates[chosen], k)
    first_other = (people[indices] != people[chosen, None]).argmax(axis=1)
    return np.sort(distances[np.arange(len(chosen)), first_other])


def lower_quantile(ascending: Array, share: float) -> float:
    """The distance that this share of such a sample lies below; infinite for an empty sample.

    A small share rests on a few look-alikes, or on none. So it is read from a Weibull curve, which
    the minima of many positive values follow, fitted to the middle of the sample.
    """
    # One picture under two names is a mistake in the labels, not a look-alike.
    ascending = ascending[ascending > _SAME_PICTURE]
    count = len(ascending)
    if count < 2:
        return float(ascending[0]) * 0.5 if count else np.inf
    counted = float(np.quantile(ascending, share))
    if share * count >= 10 or share >= 0.5:
        return counted
    shares = np.linspace(0.1, 0.9, 17)
    slope, offset = np.polyfit(np.log(-np.log1p(-shares)), np.log(np.quantile(ascending, shares)), 1)
    # A curve through few points errs both ways, and erring loose costs more than erring strict saves.
    cautious = share * min(1, count / 80)
    return min(counted, float(np.exp(offset) * (-np.log1p(-cautious)) ** slope))


def _tightest(limits: list[float]) -> float:
    """With no evidence at all, only an enrolled picture itself is accepted."""
    tightest = min(limits)
    return max(float(tightest), _SAME_PICTURE) if np.isfinite(tightest) else _SAME_PICTURE


def _spread(indices: Array, most: int) -> Array:
    return indices[:: -(-len(indices) // most)]
