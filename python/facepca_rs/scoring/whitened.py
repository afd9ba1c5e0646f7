"""PCANet's byte templates, whitened within people. The distance is a function of the gallery alone."""

import copy
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from .. import _core
from .._base.labels import numbered
from .._base.types import Array
from .base import Scorer, Templates, probe_blocks
from .folds import Fold, leaving_out


class Geometry(NamedTuple):
    """What fixes the distance's scale. docs/distances.md has the formulas."""

    #: The ridge, over the mean within-person variance.
    shrinkage: float = 0.03
    #: A picture's usual squared distance from the centre, and the part of it that varies within a person.
    usual_square: float = 0.545
    usual_within: float = 0.37
    #: How much nearer impostors come to a template, for each unit of variation that whitening takes from it.
    hubness: float = 1.15


GEOMETRY = Geometry()


class WhitenedScorer(Scorer):
    _usually_apart = 2 * GEOMETRY.usual_square

    def __init__(self, gallery: Templates, people: Array) -> None:
        if not len(gallery):
            # Pairs can still be compared. A template of zeros whitens nothing.
            gallery, people = Templates.plain(np.zeros((1, gallery.vectors.shape[1]), np.uint8)), np.zeros(1, int)
        super().__init__(gallery, people)
        # Few people's mean is nobody's average face, so the centre moves there from the origin as they get more.
        centring = 1 - len(np.unique(people)) ** -1.5
        self._settings = (GEOMETRY.shrinkage, centring, *GEOMETRY[1:])
        self._squares = _squares(gallery)
        self._take_sample(self.sample)
        self._learn(self._with_sample(gallery))

    def _order(self, checksums: Array) -> Array:
        """Neither the names nor the order of enrolment can change it, so enrolling equals a fit."""
        return np.argsort(checksums, kind="stable")

    def _take_sample(self, sample: Array) -> None:
        self.sample = sample
        # Where all are sampled, half of the products will do.
        self._is_whole = len(self.sample) == len(self.gallery)
        self._sampled = self.gallery.vectors if self._is_whole else self.gallery.vectors[self.sample]

    def _learn(self, products: Array) -> None:
        """From the gallery's products with the sample."""
        self._products = products
        self._whitening = self._learnt_from(np.arange(len(self.sample)))
        self._whitened = self._whitened_gallery(self._whitening, self._products)
        self._scales = self._whitened.scales()

    def _whitened_gallery(self, whitening: _core.Whitening, products: Array) -> _core.Whitened:
        return whitening.apply(products, self._squares, self.gallery.units, self.distinct.stand_ins.tolist())

    def setting_aside(self, templates: Array) -> Self:
        changed, kept = copy.copy(self), np.flatnonzero(~np.isin(self.sample, templates))
        changed._take_sample(self.sample[kept])
        changed._learn(self._products.take(kept, axis=1))
        return changed

    def _with_sample(self, templates: Templates) -> Array:
        products = _core.byte_products(self._sampled, templates.vectors)
        return products.take(self.sample, axis=1) if self._is_whole else products

    def _learnt_from(self, places: Array) -> _core.Whitening:
        chosen = self.sample[places]
        gram, people = self._products[chosen].take(places, axis=1), numbered(self.people[chosen])[1]
        return _core.Whitening(gram, people.tolist(), self._sampled.shape[1], self._settings)

    def _whiten(self, templates: Templates, with_sample: Array) -> _core.Whitened:
        return self._whitening.apply(with_sample, _squares(templates), templates.units, [])

    def table(self, probes: Templates) -> Array:
        products = _core.byte_products(self.gallery.vectors, probes.vectors)
        return self._whitened.table(self._whiten(probes, products.take(self.sample, axis=1)), products)

    def ranking(self, table: Array) -> Array:
        """The angle alone tells people apart best. The templates' scales are there to keep strangers out."""
        return np.asarray(table / self._scales)

    def paired(self, a: Templates, b: Templates, scaled: bool = True) -> Array:
        distances = np.empty(len(a))
        for place in probe_blocks(len(a), len(self.sample)):
            first, second = (self._whiten(side[place], self._with_sample(side[place])) for side in (a, b))
            distances[place] = first.paired(second, _core.paired_byte_products(a.vectors[place], b.vectors[place]))
            distances[place] /= 1 if scaled else 2 * first.scales() * second.scales()
        return distances

    def folds(self, groups: Array) -> Iterator[Fold]:
        return leaving_out(groups, self.probes, self._held_out_table)

    def _held_out_table(self, learnt: Array, probes: Array) -> Array:
        """It takes no new product of templates."""
        places = np.flatnonzero(learnt[self.sample])
        whitened = self._whitened_gallery(self._learnt_from(places), self._products.take(places, axis=1))
        place_of = np.empty(len(learnt), np.intp)
        place_of[self.sample] = np.arange(len(self.sample))
        products = np.ascontiguousarray(self._products[:, place_of[probes]].T)
        return whitened.table(whitened.chosen(probes.tolist()), products)

    def _plain_distances(self, templates: Templates) -> Array:
        products = _core.byte_products(templates.vectors, templates.vectors)
        squares, roots = products.diagonal(), np.sqrt(templates.units)
        return np.asarray((squares[:, None] + squares - 2 * products) / np.outer(roots, roots))


def _squares(templates: Templates) -> Array:
    return _core.paired_byte_products(templates.vectors, templates.vectors)
