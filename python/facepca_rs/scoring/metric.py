"""A plain metric between feature vectors."""

import numpy as np

from .. import _core
from .._base.types import Array
from .base import Scorer, Templates


class MetricScorer(Scorer):
    """``run`` is the length of each vector in Yang's metric. The table has fewer digits than the other results."""

    def __init__(self, gallery: Templates, people: Array, metric: str, run: int = 0) -> None:
        super().__init__(gallery, people)
        self._metric = metric, run
        # Well above float32's rounding of a template, in whatever unit the metric has.
        lengths = self.paired(gallery[:16], Templates.plain(np.zeros_like(gallery.vectors[:16])))
        self.rounding = 1e-5 * float(lengths.max(initial=1e-290))

    def nearest(self, probes: Templates, k: int) -> tuple[Array, Array]:
        return _core.nearest(self.gallery.vectors, probes.vectors, k, *self._metric)

    def table(self, probes: Templates) -> Array:
        return _core.distance_table(self.gallery.vectors, probes.vectors, *self._metric)

    def paired(self, a: Templates, b: Templates, scaled: bool = True) -> Array:
        return _core.paired_distances(a.vectors, b.vectors, *self._metric)

    def _plain_distances(self, templates: Templates) -> Array:
        return _core.distance_table(templates.vectors, templates.vectors, *self._metric)
