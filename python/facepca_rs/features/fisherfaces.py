"""Fisherfaces (Belhumeur, Hespanha and Kriegman, 1997), with a shrunk within-class scatter."""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from .. import _core
from .._base import checks
from .._base.fields import Fields, Record
from .._base.labels import as_labels, numbered
from .._base.stack import Stack
from .._base.types import Amount, Array, Images, Shape
from .base import Traits, Transformer
from .decomposition import Spectrum


class Discriminants(NamedTuple):
    shape: Shape
    mean: Array
    spectrum: Spectrum


class Fisherfaces(Transformer[Discriminants]):
    """The directions that tell people apart best, against how each person's own pictures vary.

    Parameters
    ----------
    n_components
        A count, at most the number of people less one; a fraction of the between-class variance;
        or None for all.
    shrinkage
        This share of the within-class scatter's mean eigenvalue is added to each of its eigenvalues.

    Examples
    --------
    >>> images = np.random.default_rng(0).integers(0, 256, (12, 8, 6), dtype=np.uint8)
    >>> Fisherfaces().fit_transform(images, list("aaaabbbbcccc")).shape
    (12, 2)
    """

    _needs_labels = True

    def __init__(self, n_components: Amount = None, *, shrinkage: float = 0.3) -> None:
        self.n_components = n_components
        self.shrinkage = shrinkage

    def fit(self, X: Images, y: Any = None) -> Self:
        """Learn from images, (N, H, W) or (N, D), and their labels."""
        amount, shrinkage = checks.amount(self.n_components), checks.positive("shrinkage", self.shrinkage)
        stack = Stack(X)
        _, people = numbered(as_labels(y, stack.count))
        mean, spectrum = _core.fit_fisherfaces(stack, people.tolist(), amount, shrinkage)
        self._assign(
            Discriminants(stack.shape, mean, Spectrum(*spectrum).with_vectors_as(stack.dtype.name)), stack.names
        )
        return self

    def _traits(self, metric: str | None = None, people: int = 0) -> Traits:
        # In the few dimensions that few people give, angles say little.
        return Traits(metric or ("cosine" if people >= 10 else "euclidean"), needs_variation=True)

    def _record(self) -> Record:
        shape, mean, spectrum = self._fitted
        return {"image_shape": list(shape), "mean": mean, "spectrum": spectrum.record()}

    def _state_from(self, record: Fields) -> Discriminants:
        size = math.prod(shape := record.image_shape((1, 2, 3)))
        return Discriminants(shape, record.array("mean", size), Spectrum.from_record(record.part("spectrum"), size))

    def _transform_rows(self, rows: Array, dtype: np.dtype[Any]) -> Array:
        _, mean, spectrum = self._fitted
        return _core.project(rows, mean, None, spectrum.vectors, dtype == np.float32).astype(dtype, copy=False)

    @property
    def n_components_(self) -> int:
        return len(self.components_)

    _n_features_out = n_components_

    @property
    def components_(self) -> Array:
        """(k, D), scaled to a shrunk within-class variance of 1, and so not orthonormal."""
        return self._fitted.spectrum.vectors

    @property
    def fisherfaces_(self) -> Array:
        """The components as images, (k, H, W)."""
        return self.components_.reshape(-1, *self._fitted.shape)

    @property
    def mean_(self) -> Array:
        return self._fitted.mean.astype(self.components_.dtype, copy=False)

    @property
    def explained_variance_ratio_(self) -> Array:
        """Each component's share of the whitened between-class variance."""
        spectrum = self._fitted.spectrum
        return (spectrum.variances / spectrum.total).astype(self.components_.dtype)
