"""Puts people who are enrolled later on a level with those whom the fit has seen.

Whitening draws a learnt person's templates together, to about their mean, which lies nearer to that
person's next picture than any single picture does. Newcomers get such means as further templates.
"""

import numpy as np

from .. import _core
from .._base.labels import numbered, place_within_person
from .._base.stack import Stack
from .._base.types import Array

#: Where a template comes from: a picture of a person whom the fit has seen, one of anyone else, or a mean.
LEARNT, NEWCOMER, POOLED = 0, 1, 2


def pooled(templates: Array, labels: Array, learnt_labels: Array) -> tuple[Array, Array]:
    """Means of each person's templates, and their labels.

    A mean of more pictures than the learnt people have would draw more strangers than were calibrated for.
    """
    most = round(len(learnt_labels) / max(1, len(np.unique(learnt_labels))))
    if most < 2 or not len(labels):
        return templates[:0], labels[:0]
    people = numbered(labels)[1]
    keys = people * len(people) + place_within_person(people) // most
    _, first, groups, sizes = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    means = _core.class_means(Stack(templates), groups.tolist()).astype(templates.dtype)
    return means[sizes > 1], labels[first[sizes > 1]]
