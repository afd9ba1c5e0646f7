"""The distance beyond which a face is a stranger's.

A model puts the people it was fitted on far apart, so their distances say nothing about strangers.
Instead it is refitted without some people, who then play the strangers.
"""

from typing import NamedTuple

import numpy as np

from .._labels import place_within_person
from .._progress import step
from .._types import Array
from ..features.pcanet import PCANet
from .encoder import Encoder
from .training import Training

_FOLDS = 5
#: More strangers' pictures than this no longer move a 1 % threshold.
_ENOUGH = 1000
#: The people enrolled after the fit play strangers to each other once there are this many.
_FEWEST_NEWCOMERS = 4
#: With few people, this share of their own pictures is to be accepted and no more.
_OWN_SHARE = 0.9
#: For the default features of few people: the loosest threshold, and the one to use when nobody
#: has a second picture. docs/recognition.md says how they were measured.
_LOOSEST, _WITHOUT_OWN = 1, 1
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

    def for_gallery(self, encoder: Encoder, templates: Array, people: Array, newcomers: Array) -> float:
        """The threshold for ``identify``. ``newcomers`` marks the templates of people enrolled after the fit."""
        # Every further person, or picture, is a further chance of a false match.
        load = max(len(np.unique(people)) / self.people, len(templates) / self.templates, 1)
        limits = [self.ceiling, lower_quantile(self.strangers, self.rate / load)]
        if len(np.unique(people[newcomers])) >= _FEWEST_NEWCOMERS:
            chosen = _spread(np.flatnonzero(newcomers), _ENOUGH // 2)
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
    ceiling = _ceiling(training) if training.few else np.inf
    return Calibration(
        rate,
        np.sort(np.concatenate(strangers)),
        mean_people,
        mean_templates,
        np.sort(np.concatenate(pairs)),
        ceiling,
    )


def _refit(training: Training, chosen: Array) -> tuple[Encoder, Array, Array] | None:
    """None where too little is left for these features, such as one person for Fisherfaces."""
    try:
        return training.fit(chosen) if len(chosen) else None
    except ValueError:
        return None


def _ceiling(training: Training) -> float:
    """From how far people's own pictures lie from their others, in refits that leave those pictures out."""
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
    measured = float(np.quantile(own, _OWN_SHARE)) if own else np.inf
    if training.metric == "cosine" and repr(training.features) == repr(PCANet()):
        return min(measured, _LOOSEST if own else _WITHOUT_OWN)
    return measured


def _nearest_others(encoder: Encoder, templates: Array, people: Array, chosen: Array) -> Array:
    k = min(len(templates), int(np.bincount(people)[people[chosen]].max()) + 1)
    distances, indices = encoder.nearest(templates, templates[chosen], k)
    first_other = (people[indices] != people[chosen, None]).argmax(axis=1)
    return np.sort(distances[np.arange(len(chosen)), first_other])


def lower_quantile(ascending: Array, share: float) -> float:
    """The distance that this share of such a sample lies below; infinite for an empty sample.

    A small share rests on a few look-alikes, or on none. So the lowest distances are taken to follow a
    power law, as the minima of many positive values do, and the quantile is read from that.
    """
    # One picture under two names is a mistake in the labels, not a look-alike.
    ascending = ascending[ascending > _SAME_PICTURE]
    count = len(ascending)
    if count < 2:
        return float(ascending[0]) * 0.5 if count else np.inf
    tail = min(max(count // 5, 8), 100, count - 1)
    if share >= tail / count:
        return float(np.quantile(ascending, share))
    depths = np.log(ascending[tail] / ascending[:tail])
    exponent = np.minimum(depths, 6 * np.median(depths)).mean()
    return float(ascending[tail] * (share * count / tail) ** exponent)


def _tightest(limits: list[float]) -> float:
    """With no evidence at all, only an enrolled picture itself is accepted."""
    tightest = min(limits)
    return max(tightest, _SAME_PICTURE) if np.isfinite(tightest) else _SAME_PICTURE


def _spread(indices: Array, most: int) -> Array:
    return indices[:: -(-len(indices) // most)]
