"""Pictures that seem to be filed under the wrong name."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from .._base.types import Array
from ..scoring.base import Scorer
from ..scoring.thresholds import USUAL_RATE, USUAL_SPREAD, Calibration, Prior


class Suspect(NamedTuple):
    """An enrolled picture that looks like another person than its label says."""

    #: Its file, or None.
    source: str | None
    label: Any
    looks_like: Any


class Slips(NamedTuple):
    """Each entry is a picture, and a person whom it looks like. A picture's likest person comes first."""

    pictures: Array
    others: Array
    #: Otherwise it is one of two names that look like one person.
    are_misfiled: Array


def look_alikes(tables: Iterable[tuple[Array, Array]], scorer: Scorer, calibration: Calibration, prior: Prior) -> Slips:
    """From pairs of (pictures, their distances to all of the gallery).

    A picture seems misfiled if it would be named as another person, and is nearer to that person's pictures on
    average than to its own person's. Two names seem one person's if most pictures of each would be named as the other.
    """
    # With the usual spread, because slips have widened the measured one.
    prior = prior._replace(spread=max(prior.spread, USUAL_SPREAD))
    limit, people = calibration._replace(people=0).threshold(USUAL_RATE, prior, calibration.people), scorer.people
    columns = np.unique(scorer.distinct.originals)
    columns = columns[np.argsort(people[columns], kind="stable")]
    _, starts, counts = np.unique(people[columns], return_index=True, return_counts=True)
    found, probed = [np.empty((0, 3), int)], np.zeros(len(counts), int)
    for pictures, table in tables:
        probed += np.bincount(people[pictures], minlength=len(counts))
        is_near = (table <= limit) & (people[pictures, None] != people)
        for row in np.flatnonzero(is_near.any(axis=1)):
            picture, own, sums = pictures[row], people[pictures[row]], np.add.reduceat(table[row, columns], starts)
            own_mean = (sums[own] - table[row, picture]) / (counts[own] - 1) if counts[own] > 1 else limit
            means, others = sums / counts, np.unique(people[is_near[row]])
            others = others[np.argsort(means[others], kind="stable")]
            found.append(np.c_[np.full(len(others), picture), others, means[others] < own_mean])
    pictures, others, are_misfiled = np.concatenate(found).T
    pair, reverse = people[pictures] * len(counts) + others, others * len(counts) + people[pictures]
    pairs, votes = np.unique(pair, return_counts=True)
    mostly_named = pairs[2 * votes > probed[pairs // len(counts)]]
    kept = (are_misfiled > 0) | (np.isin(pair, mostly_named) & np.isin(reverse, mostly_named))
    return Slips(pictures[kept], others[kept], are_misfiled[kept] > 0)
