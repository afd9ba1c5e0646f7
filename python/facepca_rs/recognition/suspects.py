"""Pictures that seem to be filed under the wrong name."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from .._base.types import Array
from ..scoring.base import Scorer
from ..scoring.thresholds import USUAL_RATE, USUAL_SPREAD, Calibration, Prior, spreads_below_median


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

    A picture seems misfiled if, on average, it is nearer to another person's pictures than to its own person's: by
    any margin if it would be named as that person, and otherwise by as much as a threshold lies below the median.
    Two names seem to be one person's if most pictures of each would be named as the other.
    """
    prior, people = prior._replace(spread=max(prior.spread, USUAL_SPREAD)), scorer.people
    # Slips widen the measured spread, so the usual one alone is tried as well.
    usual = calibration._replace(people=0, genuine=np.empty(0))
    limit = max(one.threshold(USUAL_RATE, prior, calibration.people) for one in (calibration, usual))
    clearly_nearer = math.exp(-spreads_below_median(USUAL_RATE) * prior.spread)
    columns = np.unique(scorer.distinct.originals)
    columns = columns[np.argsort(people[columns], kind="stable")]
    _, starts, counts = np.unique(people[columns], return_index=True, return_counts=True)
    found, probed = [np.empty((0, 4), int)], np.zeros(len(counts), int)
    for pictures, table in tables:
        probed += np.bincount(people[pictures], minlength=len(counts))
        own, rows, by_person = people[pictures], np.arange(len(pictures)), table[:, columns]
        nearest, sums = (reduce.reduceat(by_person, starts, axis=1) for reduce in (np.minimum, np.add))
        means, has_others = sums / counts, counts[own] > 1
        own_means = np.where(
            has_others, (sums[rows, own] - table[rows, pictures]) / np.maximum(counts[own] - 1, 1), limit
        )
        is_near, shares = nearest <= limit, means / np.maximum(own_means, scorer.rounding)[:, None]
        is_misfiled = shares < np.where(is_near, 1, clearly_nearer)
        is_near[rows, own] = is_misfiled[rows, own] = False
        row, other = np.nonzero(is_near | is_misfiled)
        entries = np.c_[pictures[row], other, is_misfiled[row, other], is_near[row, other]]
        found.append(entries[np.argsort(means[row, other], kind="stable")])
    pictures, others, are_misfiled, are_near = np.concatenate(found).T
    pair, reverse = people[pictures] * len(counts) + others, others * len(counts) + people[pictures]
    pairs, votes = np.unique(pair[are_near > 0], return_counts=True)
    mostly_named = pairs[2 * votes > probed[pairs // len(counts)]]
    kept = (are_misfiled > 0) | (np.isin(pair, mostly_named) & np.isin(reverse, mostly_named))
    return Slips(pictures[kept], others[kept], are_misfiled[kept] > 0)
