"""Which of a gallery's pictures are near-copies of others, and which are learnt from."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Self

import numpy as np

from .._base.labels import place_within_person
from .._base.types import Array
from .thresholds import NEAR_COPY

#: A sample has at most this many templates, and then at least so many of each person in it.
MOST_SAMPLED, _FEWEST_EACH = 1280, 4
#: Templates of several people that are compared in one table.
_BLOCK = 64


class Distinct(NamedTuple):
    people: Array
    #: The templates, in the order in which they are considered.
    order: Array
    #: For each template, the first of its group of near-copies under one name.
    originals: Array
    #: For each template, the one that a sample takes for it. A few near-copies show how a picture varies, as other
    #: pictures do, so they stand for themselves. Exact copies and the frames of a burst would swamp the others.
    stand_ins: Array

    @classmethod
    def among(
        cls, checksums: Array, order: Array, people: Array, distances: Callable[[Array], Array], usually_apart: float
    ) -> Self:
        """``distances`` gives the table of some templates among themselves."""
        originals = np.arange(len(people))
        some = order[place_within_person(people[order]) < _FEWEST_EACH][:_BLOCK]
        apart = distances(some)[people[some, None] != people[some]]
        limit = NEAR_COPY * (np.median(apart) if len(apart) else usually_apart)

        by_person = order[np.argsort(people[order], kind="stable")]
        for block in _whole_people(by_person[np.bincount(people)[people[by_person]] > 1], people):
            is_near = np.tril((distances(block) <= limit) & (people[block, None] == people[block]), -1)
            for place in np.flatnonzero(is_near.any(axis=1)):
                # Copies of copies do not count, or a slow turn of the head would be one picture.
                if len(earlier := block[is_near[place] & (originals[block] == block)]):
                    originals[block[place]] = earlier[0]

        _, firsts, kinds = np.unique((checksums + (originals << 32))[order], return_index=True, return_inverse=True)
        stand_ins = np.empty_like(order)
        stand_ins[order] = order[firsts[kinds]]
        in_burst = np.bincount(originals[order[firsts]], minlength=len(people))[originals] > _FEWEST_EACH
        return cls(people, order, originals, np.where(in_burst, originals, stand_ins))

    def sample(self) -> Array:
        order = self.order[self.stand_ins[self.order] == self.order]
        if len(order) <= MOST_SAMPLED:
            return np.asarray(order)
        places = place_within_person(self.people[order])
        each = max(_FEWEST_EACH, np.searchsorted(np.cumsum(np.bincount(places)), MOST_SAMPLED, "right"))
        order = order[places < each]
        # Whole people, and those with several pictures first: only they show how pictures vary.
        owners = self.people[order]
        first_seen = np.unique(owners, return_index=True)[1]
        by_person = np.lexsort((first_seen[owners], np.bincount(owners)[owners] == 1))
        return np.asarray(order[by_person[:MOST_SAMPLED]])


def _whole_people(order: Array, people: Array) -> Iterator[Array]:
    """Runs of an order that goes person by person. Only someone with more templates than a sample is cut."""
    start = 0
    for end in np.flatnonzero(place_within_person(people[order]) % MOST_SAMPLED == 0).tolist():
        if end - start >= _BLOCK:
            yield order[start:end]
            start = end
    if start < len(order):
        yield order[start:]
