"""Distances between templates. One scorer serves every method of a recognizer, on one scale."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

from .. import _core
from .._base.types import Array

#: Distances held at a time.
_TABLE_SIZE = 1 << 23


class Scorer(Protocol):
    def nearest(self, probes: Array, k: int) -> tuple[Array, Array]:
        """Each probe's ``k`` nearest templates of the gallery: (distances, indices). Ties go to the first."""

    def table(self, probes: Array) -> Array:
        """All distances, (probes, gallery)."""

    def ranking(self, table: Array) -> Array:
        """For such a table, the values by which the people are put in order."""

    def paired(self, a: Array, b: Array, scaled: bool = True) -> Array:
        """The distance of each row of ``a`` from that row of ``b``; unless ``scaled``, in the form that ranks."""


class MetricScorer(NamedTuple):
    """A plain metric. Its table has fewer digits than the other two."""

    gallery: Array
    metric: str
    #: The length of each vector in Yang's metric.
    run: int

    def nearest(self, probes: Array, k: int) -> tuple[Array, Array]:
        return _core.nearest(self.gallery, probes, k, self.metric, self.run)

    def table(self, probes: Array) -> Array:
        return _core.distance_table(self.gallery, probes, self.metric, self.run)

    def ranking(self, table: Array) -> Array:
        return table

    def paired(self, a: Array, b: Array, scaled: bool = True) -> Array:
        return _core.paired_distances(a, b, self.metric, self.run)


def probe_blocks(probes: int, gallery: int) -> Iterator[slice]:
    """Runs of probes whose tables take little memory."""
    block = max(1, _TABLE_SIZE // max(1, gallery))
    return (slice(start, start + block) for start in range(0, probes, block))
