"""Fisherfaces (Belhumeur, Hespanha and Kriegman, 1997)."""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from .. import _core
from .._base import checks
from .._base.fields import Fields, Record
from .._base.labels import as_labels, numbered
from .._base.stack import Stack, empty
from .._base.types import Amount, Array, Images, Shape
from .base import Traits, Transformer
from .decomposition import Spectrum, leading
from .eigenfaces import Eigenfaces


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
        0 gives the textbook method, whose Fisherfaces have unit length.
    pca_components
        First keep only this many eigenfaces, or this fraction of the variance. None keeps all or, without shrinkage,
        as many as the within-class scatter has directions: N less the number of people.

    Examples
    --------
    >>> images = np.random.default_rng(0).integers(0, 256, (12, 8, 6), dtype=np.uint8)
    >>> Fisherfaces().fit_transform(images, list("aaaabbbbcccc")).shape
    (12, 2)
    """

    _needs_labels = True

    def __init__(self, n_components: Amount = None, *, shrinkage: float = 0.3, pca_components: Amount = None) -> None:
        self.n_components = n_components
        self.shrinkage = shrinkage
        self.pca_components = pca_components

    def fit(self, X: Images, y: Any = None) -> Self:
        """Learn from images, (N, H, W) or (N, D), and their labels."""
        amount, shrinkage = checks.amount(self.n_components), checks.not_negative("shrinkage", self.shrinkage)
        first, stack = checks.amount(self.pca_components, "pca_components"), Stack(X)
        people = numbered(as_labels(y, stack.count))[1]
        if first is None and shrinkage:
            mean, found = _core.fit_fisherfaces(stack.narrowed(), people.tolist(), amount, shrinkage)
            spectrum = Spectrum(*found)
        else:
            mean, spectrum = _after_pca(stack, people, first, amount, shrinkage)
        self._assign(Discriminants(stack.shape, mean, spectrum.with_vectors_as(stack.dtype.name)), stack.names)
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

    def inverse_transform(self, X: Any) -> Array:
        """For features, (N, k), the images nearest to the mean that have them."""
        return self._images(Stack(X, (self.n_components_,), "inverse_transform"), self.n_components_)

    def reconstruct(self, X: Images, n_components: Amount = None) -> Array:
        """The mean, plus the part of each image that the first ``n_components`` Fisherfaces span, in X's shape."""
        stack, count = self._stack(X), leading(self._fitted.spectrum, n_components)
        return self._images(Stack(self._transform(stack, stack.dtype)), count).reshape(stack.given_shape)

    def _images(self, features: Stack, count: int) -> Array:
        shape, mean, spectrum = self._fitted
        # Fisherfaces are not orthonormal, so their transpose does not undo them.
        basis = np.ascontiguousarray(np.linalg.pinv(spectrum.vectors[:count].astype(float)).T)
        images = empty((features.count, mean.size), features.dtype)
        for place, rows in features.blocks():
            _core.expand(np.ascontiguousarray(rows[:, :count]), basis, mean, images[place])
        return images.reshape(-1, *shape)

    @property
    def mean_face_(self) -> Array:
        return self.mean_.reshape(self._fitted.shape)

    @property
    def n_components_(self) -> int:
        return len(self.components_)

    _n_features_out = n_components_

    @property
    def components_(self) -> Array:
        """(k, D), not orthogonal. Each has a shrunk within-class variance of 1 or, without shrinkage, unit length."""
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


def _after_pca(stack: Stack, people: Array, first: Amount, amount: Amount, shrinkage: float) -> tuple[Array, Spectrum]:
    if isinstance(first, int) and first > (most := min(stack.count, stack.size)):
        raise _core.InputError(f"pca_components={first} is out of range: these images have at most {most}")
    eigenfaces = Eigenfaces(first, dtype=float).fit(stack)
    features = eigenfaces._transform(stack, np.dtype(float))
    if first is None and (residuals := features - _core.class_means(Stack(features), people.tolist())[people]).any():
        # N less the people, unless some pictures are copies.
        features = features[:, : np.linalg.matrix_rank(residuals, rtol=1e-9)]
    if isinstance(first, int) and isinstance(amount, int) and amount > first:
        raise _core.InputError(f"n_components={amount} is out of range: it can be at most pca_components={first}")
    ratios, directions, total = _core.fit_fisherfaces(Stack(features), people.tolist(), amount, shrinkage)[1]
    if not shrinkage:
        # Some directions have almost no within-class variance, so scaling by that would let them drown the rest.
        lengths = np.linalg.norm(directions, axis=1, keepdims=True)
        directions = directions / np.where(lengths > 0, lengths, 1)
    vectors = empty((len(directions), stack.size), float)
    _core.expand(directions, eigenfaces.components_[: features.shape[1]], np.zeros(stack.size), vectors)
    vectors[vectors.max(axis=1) < -vectors.min(axis=1)] *= -1
    return eigenfaces.mean_, Spectrum(ratios, vectors, total)
