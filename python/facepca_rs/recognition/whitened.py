"""The default scorer: PCANet's byte templates, whitened within people. It is a function of the gallery alone."""

import math
import zlib
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from .. import _core
from .._base.labels import numbered, place_within_person
from .._base.stack import Stack
from .._base.types import Array
from ..features.pcanet import Network
from .calibration import Fold
from .scorers import probe_blocks

#: The whitening is learnt from at most this many templates, and then from at least so many of each person in it.
MOST_SAMPLED, _FEWEST_EACH = 1280, 4
_NOISE_FRAMES = 8
#: Where an embedding holds its picture's scale.
_SCALE = -2


class Geometry(NamedTuple):
    """The distance's constants. benches/calibration.py measures them, and checks them on a set left out."""

    #: The ridge, over the mean within-person variance.
    shrinkage: float = 0.03
    #: A picture's usual squared distance from the centre, and the part of it that varies within a person.
    usual_square: float = 0.545
    usual_within: float = 0.37
    #: How much nearer impostors come to a template, for each unit of variation that whitening takes from it.
    attraction: float = 1.15


GEOMETRY = Geometry()


class Yardstick(NamedTuple):
    """The unit of squared distance, measured on fixed frames of noise, whose histograms differ by chance alone."""

    #: The mean squared distance, and the grain byte, of noise with the spectrum of photographs.
    unit: float
    grain: float
    #: The power of the grain byte with which such distances grow. It is 2 unless the histograms are sparse.
    power: float

    def units(self, grains: Array) -> Array:
        """For pictures with these grain bytes, the squared distance that counts as 1."""
        return np.asarray(self.unit * (np.maximum(grains, 1) / self.grain) ** self.power)

    @classmethod
    def of(cls, network: Network) -> Self:
        shape = network.working_shape
        white = np.random.default_rng(0).standard_normal((_NOISE_FRAMES, *shape))
        frequencies = np.hypot(np.fft.fftfreq(shape[0])[:, None], np.fft.rfftfreq(shape[1]))
        pink = np.fft.irfft2(np.fft.rfft2(white) / np.maximum(frequencies, 1 / max(shape)), shape)
        both = network._replace(shape=shape).byte_templates(Stack(np.concatenate([white, pink])))
        templates = both.reshape(2, _NOISE_FRAMES, -1)
        white_grain, grain = np.maximum(templates[..., -1].mean(axis=1), 1).tolist()
        white_unit, unit = np.maximum(2 * templates[..., :-1].var(axis=1, ddof=1).sum(axis=1), 1).tolist()
        # Pink noise follows faces more closely from one set of filters to another, but it overstates
        # what a small network sees of them. Then white noise, with some room, is the safer guide.
        unit = min(unit, 1.1 * white_unit * (grain / white_grain) ** 2)
        power = math.log(unit / white_unit, grain / white_grain) if grain > white_grain else 2.0
        return cls(unit, grain, min(max(power, 0.0), 2.0))


def sample_of(templates: Array, people: Array) -> Array:
    """The templates to learn from, in an order that neither the names nor the order of enrolment can change."""
    order = np.argsort([zlib.crc32(template) for template in templates], kind="stable")
    if len(order) <= MOST_SAMPLED:
        return order
    places = place_within_person(people[order])
    each = max(_FEWEST_EACH, np.searchsorted(np.cumsum(np.bincount(places)), MOST_SAMPLED, "right"))
    order = order[places < each]
    # Whole people, and those with several pictures first: only they show how pictures vary.
    owners = people[order]
    first_seen = np.unique(owners, return_index=True)[1]
    by_person = np.lexsort((first_seen[owners], np.bincount(owners)[owners] == 1))
    return np.take(order, by_person[:MOST_SAMPLED])


class WhitenedScorer:
    """``people`` numbers each template's person from 0."""

    def __init__(self, gallery: Array, people: Array, yardstick: Yardstick) -> None:
        self.gallery, self.people, self._yardstick = gallery, np.ascontiguousarray(people, np.int64), yardstick
        self.sample = sample_of(gallery, people)
        # Few people's mean is nobody's average face, so the centre moves there from the origin as they get more.
        centring = 1 - max(1, len(np.unique(people))) ** -1.5
        self._settings = (GEOMETRY.shrinkage, centring, *GEOMETRY[1:])
        self._sizes = self._sizes_of(gallery)
        self._is_whole = len(self.sample) == len(gallery)
        self._sampled = gallery if self._is_whole else gallery[self.sample]
        self._products = self._in_sample_order(_core.byte_products(self._sampled, gallery))
        self._whitening = self._whiten(np.arange(len(self.sample)))
        self._embedded = self._whitening.embed(self._products, self._sizes)

    def _sizes_of(self, templates: Array) -> Array:
        sizes = _core.template_sizes(templates)
        sizes[:, 1] = self._yardstick.units(sizes[:, 1])
        return sizes

    def _in_sample_order(self, products: Array) -> Array:
        return products.take(self.sample, axis=1) if self._is_whole else products

    def _whiten(self, places: Array) -> _core.Whitening:
        chosen = self.sample[places]
        gram = self._products[chosen].take(places, axis=1)
        return _core.Whitening(
            gram, numbered(self.people[chosen])[1].tolist(), self.gallery.shape[1] - 1, self._settings
        )

    def _embed(self, templates: Array) -> Array:
        products = self._in_sample_order(_core.byte_products(self._sampled, templates))
        return self._whitening.embed(products, self._sizes_of(templates))

    def _compare(self, probes: Array) -> tuple[Array, Array]:
        """Their products with the whole gallery, and their embeddings."""
        products = _core.byte_products(self.gallery, probes)
        return products, self._whitening.embed(products.take(self.sample, axis=1), self._sizes_of(probes))

    @cached_property
    def _rounded(self) -> _core.RoundedEmbeddings:
        return _core.RoundedEmbeddings(self._embedded)

    def table(self, probes: Array) -> Array:
        products, embedded = self._compare(probes)
        return _core.whitened_table(products, self._embedded, embedded)

    def ranking(self, table: Array) -> Array:
        """The angle alone tells people apart best. The templates' scales are there to keep strangers out."""
        return np.asarray(table / self._embedded[:, _SCALE])

    def nearest(self, probes: Array, k: int) -> tuple[Array, Array]:
        """First comes the nearest template of the person at the smallest angle, and then all others by distance."""
        distances, indices = np.empty((len(probes), k)), np.empty((len(probes), k), np.int64)
        known = self.people, self._embedded
        # Rounded embeddings say little of the sampled templates, and many probes share the cost of reading.
        if k == 1 and len(probes) == 1 and len(self.gallery) > 2 * len(self.sample):
            distances[0], indices[0] = self._rounded.best_match(known, *self._compare(probes))
            return distances, indices
        for place in probe_blocks(len(probes), len(self.gallery)):
            table = self.table(probes[place])
            rows, found = np.arange(len(table))[:, None], _core.best_matches(known, table)[1][:, None]
            if k > 1:
                keys = table.copy()
                keys[rows, found] = -1
                found = keys.argsort(kind="stable")[:, :k]
            distances[place], indices[place] = table[rows, found], found
        return distances, indices

    def paired(self, a: Array, b: Array, scaled: bool = True) -> Array:
        distances = np.empty(len(a))
        for place in probe_blocks(len(a), len(self.sample)):
            sides = a[place], b[place]
            first, second = (self._embed(side) for side in sides)
            scales = 1 if scaled else 2 * first[:, _SCALE] * second[:, _SCALE]
            distances[place] = _core.whitened_pairs(sides, (first, second)) / scales
        return distances

    def fold(self, kept: Array, probes: Array) -> Fold:
        """What a scorer of the ``kept`` templates makes of some sampled others. It takes no new product."""
        places = np.flatnonzero(kept[self.sample])
        embedded = self._whiten(places).embed(self._products.take(places, axis=1), self._sizes)
        place_of = np.empty(len(kept), np.intp)
        place_of[self.sample] = np.arange(len(self.sample))
        products = np.ascontiguousarray(self._products[:, place_of[probes]].T)
        table = _core.whitened_table(products, embedded, embedded[probes])
        return Fold(table[:, kept], self.people[kept], table[:, probes])
