"""The cosine between embeddings, made smaller for pictures that are too poor to judge."""

from functools import cached_property

import numpy as np

from .. import _core
from .._base.types import Array
from .base import Scorer, Templates


def qualities(templates: Templates) -> Array:
    """An embedding's length in its own unit: 1 for a clear picture, and less for a poor one."""
    return np.asarray(np.sqrt(np.square(templates.vectors, dtype=float).sum(axis=1) / templates.units))


class EmbeddingScorer(Scorer):
    """The distance is 1 − cosine · quality · quality, so a poor picture is far from everyone, and from itself."""

    _usually_apart = 1.0

    @cached_property
    def _qualities(self) -> Array:
        return qualities(self.gallery)

    def table(self, probes: Templates) -> Array:
        cosines = 1 - _core.distance_table(self.gallery.vectors, probes.vectors, "cosine", 0)
        return _distances(cosines * qualities(probes)[:, None] * self._qualities)

    def paired(self, a: Templates, b: Templates, scaled: bool = True) -> Array:
        cosines = 1 - _core.paired_distances(a.vectors, b.vectors, "cosine", 0)
        return _distances(cosines * (qualities(a) * qualities(b)) if scaled else cosines)

    def flaws(self, templates: Templates) -> Array:
        return np.asarray(1 - qualities(templates) ** 2)

    def pooled(self, views: Templates) -> Templates:
        """Their mean direction, in which each view's noise cancels. It is as good as they are on average."""
        mean = views.in_own_units.mean(axis=0, keepdims=True)
        return Templates(mean, np.square(mean, dtype=float).sum(axis=1) / qualities(views).mean() ** 2)

    def _plain_distances(self, templates: Templates) -> Array:
        return _core.distance_table(templates.vectors, templates.vectors, "cosine", 0)


def _distances(similarities: Array) -> Array:
    return np.asarray(np.maximum(1 - similarities, 0))
