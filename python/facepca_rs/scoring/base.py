"""Templates, and what every scorer of them offers."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from .._base.types import Array
from .folds import Fold
from .sampling import Distinct

#: Past this flaw, SFace names fewer than one in ten of a person's clear photographs by the picture.
TOO_POOR = 0.25
#: Distances held at a time.
_TABLE_SIZE = 1 << 23


@dataclass(frozen=True, eq=False)
class Templates:
    #: One a row.
    vectors: Array
    #: For each picture, the squared length that counts as 1. It is 1 for features that measure none.
    units: Array

    @classmethod
    def plain(cls, vectors: Array) -> Self:
        return cls(vectors, np.ones(len(vectors)))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        vectors = np.concatenate([part.vectors for part in parts], dtype=parts[0].vectors.dtype)
        return cls(vectors, np.concatenate([part.units for part in parts]))

    @property
    def in_own_units(self) -> Array:
        return np.asarray(self.vectors / np.sqrt(self.units)[:, None], self.vectors.dtype)

    def __len__(self) -> int:
        return len(self.vectors)

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(self.vectors[rows], self.units[rows])

    def __setstate__(self, state: dict[str, Array]) -> None:
        # Dask delivers arrays at any address, and the core borrows only aligned ones.
        vars(self).update({name: np.require(array, requirements="A") for name, array in state.items()})


class Scorer(ABC):
    """Compares probes with one gallery, on one scale. ``people`` numbers each template's person from 0."""

    #: How far a picture can be from itself. This is for distances near 1.
    rounding = 1e-6
    #: The plain distance between two people, for a gallery of one. It is 0 if there is no usual one.
    _usually_apart = 0.0

    def __init__(self, gallery: Templates, people: Array) -> None:
        self.gallery, self.people = gallery, people

    @abstractmethod
    def table(self, probes: Templates) -> Array:
        """All distances, (probes, gallery)."""

    @abstractmethod
    def paired(self, a: Templates, b: Templates, scaled: bool = True) -> Array:
        """The distance of each of ``a`` from that one of ``b``; unless ``scaled``, in the form that ranks."""

    @abstractmethod
    def _plain_distances(self, templates: Templates) -> Array:
        """Between each two of these, without anything that is learnt from the gallery."""

    def setting_aside(self, templates: Array) -> Self:
        """A scorer of the same gallery that learns nothing from these templates."""
        return self

    def flaws(self, templates: Templates) -> Array:
        """How far each picture is from itself: 0 unless it is poor."""
        return np.zeros(len(templates))

    def pooled(self, views: Templates) -> Templates:
        """What stands for several views of one face."""
        return views

    def ranking(self, table: Array) -> Array:
        """For a table of distances, the values by which people are put in order."""
        return table

    def nearest(self, probes: Templates, k: int) -> tuple[Array, Array]:
        """(distances, indices): the nearest template of the person who ranks first, and then the others by distance."""
        distances, indices = np.empty((len(probes), k)), np.empty((len(probes), k), np.int64)
        for place in probe_blocks(len(probes), len(self.gallery)):
            table = self.table(probes[place])
            is_winners = self.people == self.people[self.ranking(table).argmin(axis=1), None]
            rows, found = np.arange(len(table))[:, None], np.where(is_winners, table, np.inf).argmin(axis=1)[:, None]
            if k > 1:
                keys = table.copy()
                keys[rows, found] = -1
                found = keys.argsort(kind="stable")[:, :k]
            distances[place], indices[place] = table[rows, found], found
        return distances, indices

    def folds(self, groups: Array) -> Iterator[Fold]:
        """The distances of the ``probes``, each by a scorer that has learnt nothing of its group."""
        if len(groups):
            yield Fold(np.full(len(groups), True), self.probes, self.table(self.gallery[self.probes]))

    def _order(self, checksums: Array) -> Array:
        return np.arange(len(checksums))

    @cached_property
    def distinct(self) -> Distinct:
        def distances(some: Array) -> Array:
            return self._plain_distances(self.gallery[some])

        checksums = np.array([zlib.crc32(vector) for vector in self.gallery.vectors], np.int64)
        return Distinct.among(checksums, self._order(checksums), self.people, distances, self._usually_apart)

    @cached_property
    def sample(self) -> Array:
        """The templates that it learns from, if it learns."""
        return self.distinct.sample()

    @property
    def probes(self) -> Array:
        """Those of the sample that play the impostors: one of each group of near-copies."""
        return np.asarray(self.sample[self.distinct.originals[self.sample] == self.sample])


def probe_blocks(probes: int, gallery: int) -> Iterator[slice]:
    """Runs of probes whose tables take little memory."""
    block = max(1, _TABLE_SIZE // max(1, gallery))
    return (slice(start, start + block) for start in range(0, probes, block))
