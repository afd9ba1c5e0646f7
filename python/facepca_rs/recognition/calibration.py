"""Measures how near impostors come.

A model puts the people it was fitted on far apart, so their distances say nothing about strangers.
Instead it is fitted again without some people, who then play the impostors.
"""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from .._base.types import Array
from ..scoring.base import Scorer
from ..scoring.folds import Fold
from ..scoring.sampling import MOST_SAMPLED
from ..scoring.thresholds import Calibration, Prior
from .suspects import Slips, look_alikes

#: More distances than this no longer move a median.
_ENOUGH = 1000

#: From each picture's group, to folds that leave whole groups out.
type Folds = Callable[[Array], Iterator[Fold]]


def calibrate(scorer: Scorer, prior: Prior) -> tuple[Scorer, Calibration]:
    """Also gives the scorer to use, which has learnt nothing from the pictures that seem misfiled."""
    calibration, slips = measure(scorer, prior, scorer.folds)
    misfiled = np.unique(slips.pictures[slips.are_misfiled])
    # Someone must be left to learn from. In a full sample, a few pictures move nothing that is worth learning again.
    matters = 0 < 2 * len(misfiled) < len(scorer.sample) < MOST_SAMPLED
    if not matters or (cleaned := scorer.setting_aside(misfiled)) is scorer:
        return scorer, calibration
    return cleaned, measure(cleaned, prior, cleaned.folds, slips)[0]._replace(set_aside=misfiled)


def measure(scorer: Scorer, prior: Prior, folds: Folds, slips: Slips | None = None) -> tuple[Calibration, Slips]:
    """With these folds of the scorer's pictures. The slips are looked for, unless they are known."""
    by_person = [fold._replace(table=fold.table.astype(_precision(scorer.rounding))) for fold in folds(scorer.people)]
    measured = _impostors(by_person, scorer, np.empty((0, 2), int))
    slips = slips or look_alikes((fold[1:] for fold in by_person), scorer, measured, prior)
    if len(slips.pictures):
        measured = _impostors(by_person, scorer, np.c_[scorer.people[slips.pictures], slips.others])
    if len(measured.impostors):
        whole = (fold._replace(learnt=np.full(len(scorer.people), True)) for fold in by_person)
        return measured._replace(genuine=_genuine(whole, scorer)), slips
    return measured._replace(genuine=_genuine(folds(scorer.distinct.originals), scorer)), slips


def _precision(rounding: float) -> type:
    """Half the memory, unless the metric's unit is beyond float32."""
    return np.float32 if 1e-20 < rounding < 1e20 else np.float64


def _impostors(by_person: list[Fold], scorer: Scorer, alike: Array) -> Calibration:
    """Two people who are listed as ``alike`` may be one, so neither is the other's impostor."""
    people, impostors, pairs, sizes = scorer.people, [np.empty(0)], [np.empty(0)], []
    for learnt, probes, table in by_person:
        is_other = people[probes, None] != people
        for person, other in np.unique(np.r_[alike, alike[:, ::-1]], axis=0):
            is_other[np.ix_(people[probes] == person, people == other)] = False
        nearest = table.min(axis=1, where=is_other & learnt, initial=np.inf)
        impostors.append(nearest[np.isfinite(nearest)])
        some = slice(None, None, -(-table.size // _ENOUGH**2))
        pairs.append(table[some][is_other[some]])
        sizes.append(max(1, min(len(np.unique(people[learnt])), people.max())))
    near, apart = (_thinned(np.concatenate(sample)) for sample in (impostors, pairs))
    count, gallery_people = max(1, len(np.unique(people))), float(np.mean(sizes or 1))
    return Calibration(count, gallery_people, scorer.rounding, near, apart, np.empty(0), np.empty(0, np.int64))


def _genuine(folds: Iterable[Fold], scorer: Scorer) -> Array:
    """How far pictures lie from their own person's others, in fits that leave those pictures out."""
    people, originals, nearest = scorer.people, scorer.distinct.originals, [np.empty(0)]
    for learnt, probes, table in folds:
        is_own_other = (people[probes, None] == people) & (originals[probes, None] != originals)
        nearest.append(table.min(axis=1, where=is_own_other & learnt, initial=np.inf))
    distances = np.concatenate(nearest)
    return _thinned(distances[np.isfinite(distances)])


def _thinned(distances: Array) -> Array:
    """In ascending order, and with the same quantiles."""
    count = min(len(distances), _ENOUGH)
    return np.sort(distances)[(2 * np.arange(count) + 1) * len(distances) // max(2 * count, 1)]
