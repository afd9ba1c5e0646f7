"""From images to templates, and the distance between those."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._base.checks import one_of
from .._base.estimator import Estimator, clone
from .._base.labels import numbered
from .._base.stack import Stack, empty
from .._base.types import Array
from ..features.base import Transformer
from ..features.eigenfaces import Eigenfaces
from ..features.fisherfaces import Fisherfaces
from ..features.pcanet import PCANet
from ..features.twodpca import TwoDPCA
from ..primitives import by_column

_METHODS: dict[str, Callable[[], Any]] = {
    "eigenfaces": lambda: Eigenfaces(0.95),
    "2dpca": lambda: TwoDPCA(0.8),
    "2d2pca": lambda: TwoDPCA(0.95, side="both"),
    "fisherfaces": Fisherfaces,
    "pcanet": PCANet,
}
METHODS = tuple(_METHODS)

#: With fewer people their mean is nobody's average face, and there are too few impostors to measure.
FEW_PEOPLE = 10
#: The discriminant on PCANet's features: its shrinkage, and the most within-person directions it models.
_SHRINKAGE, _MOST_DIRECTIONS = 0.03, 768


def make_features(features: Any) -> Any:
    """A new, unfitted estimator, from a method's name or another estimator."""
    if isinstance(features, str):
        return _METHODS[one_of("features", features, METHODS)]()
    if isinstance(features, type) or not all(hasattr(features, name) for name in ("fit", "transform", "get_params")):
        raise TypeError(f"features={features!r} must be an estimator or one of {', '.join(map(repr, METHODS))}")
    return clone(features)


def suited_metric(features: Any, people: int) -> str:
    if isinstance(features, TwoDPCA) and features.side != "both":
        return "yang"
    # In the few dimensions that few people give Fisherfaces, angles say little.
    if isinstance(features, PCANet) or (isinstance(features, Fisherfaces) and people >= FEW_PEOPLE):
        return "cosine"
    return "euclidean"


class Whitening(NamedTuple):
    """Shrunk LDA's metric: it damps the directions in which one person's features vary.

    LDA would go on to keep only the directions between the people it was fitted on. Keeping all
    ranks those people the same, and leaves room for the people who are enrolled later.
    """

    mean: Array
    directions: Array
    damping: Array

    @classmethod
    def fit(cls, features: Array, people: Array, centre: bool) -> "Whitening":
        numbers = numbered(people)[1].tolist()
        mean, directions, damping = _core.fit_whitening(Stack(features), numbers, _SHRINKAGE, _MOST_DIRECTIONS)
        return cls(mean if centre else np.zeros_like(mean), directions.astype(np.float32), damping)

    def apply(self, features: Array) -> Array:
        templates = empty(features.shape, np.float32)
        _core.whiten(features, self.mean, self.directions, self.damping, templates)
        return templates


class Encoder(NamedTuple):
    features: Any
    whitening: Whitening | None
    metric: str

    def extract(self, stack: Stack) -> Array:
        """Features, before any whitening. 2DPCA's come component after component."""
        features = self.features
        if isinstance(features, PCANet):
            return features._transform(stack, np.dtype(np.float32))
        if not isinstance(features, Transformer):
            outputs = Stack(features.transform(foreign_input(features, stack)))
            return outputs.read(0, outputs.count)
        rows = features._transform(stack, stack.dtype)
        if isinstance(features, TwoDPCA) and features.right_ is not None:
            return by_column(rows.reshape(len(rows), *features.feature_shape_))
        return rows

    def encode(self, stack: Stack) -> Array:
        rows = self.extract(stack)
        return rows if self.whitening is None else self.whitening.apply(rows)

    @property
    def run(self) -> int:
        """The length of each vector in Yang's distance."""
        if self.metric != "yang":
            return 0
        rows, columns = self.features.feature_shape_
        return int(columns if self.features.right_ is None else rows)

    def nearest(self, gallery: Array, queries: Array, k: int = 1) -> tuple[Array, Array]:
        return _core.nearest(gallery, queries, k, self.metric, self.run)

    def table(self, gallery: Array, queries: Array) -> Array:
        """All distances, (queries, gallery), to fewer digits than ``nearest`` gives."""
        return _core.distance_table(gallery, queries, self.metric, self.run)

    def paired(self, a: Array, b: Array) -> Array:
        return _core.paired_distances(a, b, self.metric, self.run)


def foreign_input(estimator: Any, stack: Stack) -> Array:
    """Flat rows, as other libraries' estimators expect, unless a pipeline starts with one of ours."""
    rows = stack.read(0, stack.count)
    first = getattr(estimator, "steps", [(None, estimator)])[0][1]
    return rows.reshape(-1, *stack.shape) if isinstance(first, Estimator) else rows
