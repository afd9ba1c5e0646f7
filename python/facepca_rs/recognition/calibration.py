"""Measures how near impostors come.

A model puts the people it was fitted on far apart, so their distances say nothing about strangers.
Instead it is fitted again without some people, who then play the impostors.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from .._base.labels import place_within_person
from .._base.progress import step
from .._base.types import Array
from .thresholds import Calibration, evidence_weight

_FOLDS = 5
#: More impostors' pictures, or genuine ones, than this no longer move a threshold.
_ENOUGH_IMPOSTORS, _ENOUGH_GENUINE = 1000, 40


class Fold(NamedTuple):
    """The distances from probes to the templates of a fit without them."""

    table: Array
    #: Each template's person.
    owners: Array
    #: The probes' distances from each other.
    between: Array


#: From a mask of the pictures to fit on, and the probes' indices. None if those pictures are too few.
Refit = Callable[[Array, Array], Fold | None]


def calibrate(refit: Refit, people: Array, candidates: Array, rounding: float, most_rounds: int = 1) -> Calibration:
    """``people`` numbers each picture's person. Probes are taken from ``candidates``, whose order decides the folds.

    Two look-alikes in one fold are never compared. Dealing the people out again steadies a small sample.
    """
    rounds = min(max(_ENOUGH_IMPOSTORS // 2 // len(candidates), 1), most_rounds)
    impostors, pairs, sizes = [np.empty(0)], [np.empty(0)], []
    for probes, fold in _without_people(refit, people, candidates, rounds):
        impostors.append(fold.table.min(axis=1))
        # Either picture of a pair may be of someone enrolled. Sorted, so that the gallery's order does not count.
        different = np.triu(people[probes, None] != people[probes])
        against_enrolled = np.sort(_spread(fold.table, 32), axis=None)
        pairs += [_spread(side, _ENOUGH_IMPOSTORS // 4) for side in (fold.between[different], against_enrolled)]
        sizes.append((len(np.unique(fold.owners)), len(fold.owners)))
        if sum(map(len, impostors)) >= _ENOUGH_IMPOSTORS:
            break
    count = len(np.unique(people))
    genuine = _genuine(refit, people, candidates) if evidence_weight(count) < 0.96 or not sizes else np.empty(0)
    gallery_people, gallery_templates = np.mean(sizes or [(1, 1)], axis=0).tolist()
    samples = (np.sort(sample) for sample in (np.concatenate(impostors), np.concatenate(pairs), genuine))
    return Calibration(count, gallery_people, gallery_templates, rounding, *samples)


def _without_people(refit: Refit, people: Array, candidates: Array, rounds: int) -> Iterator[tuple[Array, Fold]]:
    owners = people[candidates]
    in_order = owners[np.sort(np.unique(owners, return_index=True)[1])]
    folds = min(_FOLDS, len(in_order)) if len(in_order) > 1 else 0
    places, total = np.arange(len(in_order)), folds * (rounds if len(in_order) > folds else 1)
    for number in range(total):
        # Dealt as in Latin squares: up to folds² people, two of them share a fold in one round at most.
        held = np.isin(people, in_order[(places + number // folds * (places // folds)) % folds == number % folds])
        probes = _spread(candidates[held[candidates]], _ENOUGH_IMPOSTORS // 2)
        with step("Calibrating", number, total):
            fold = refit(~held, probes)
        if fold is not None:
            yield probes, fold


def _genuine(refit: Refit, people: Array, candidates: Array) -> Array:
    """How far pictures lie from their own person's others, in fits that leave those pictures out."""
    owners, genuine = people[candidates], [np.empty(0)]
    folds = np.where(np.bincount(owners)[owners] > 1, place_within_person(owners) % _FOLDS, -1)
    for number in range(folds.max() + 1):
        probes = _spread(candidates[folds == number], _ENOUGH_IMPOSTORS // 4)
        if (fold := refit(~np.isin(np.arange(len(people)), probes), probes)) is not None:
            genuine.append(np.where(people[probes, None] == fold.owners, fold.table, np.inf).min(axis=1))
        if sum(map(len, genuine)) >= _ENOUGH_GENUINE:
            break
    return np.concatenate(genuine)


def _spread(items: Array, most: int) -> Array:
    """At most so many, evenly spaced."""
    return items if len(items) <= most else items[(2 * np.arange(most) + 1) * len(items) // (2 * most)]
