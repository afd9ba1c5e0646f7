"""2DPCA (Yang, Zhang, Frangi and Yang, 2004), (2D)²PCA (Zhang and Zhou, 2005) and 2DPCA-L1 (Li et al., 2010)."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import numpy as np

from .. import _core
from .._base import checks
from .._base.fields import Fields
from .._base.stack import Stack, empty
from .._base.sums import Side, Sums, image_sides
from .._base.types import Amount, Array, Images, Shape
from ..primitives import by_column
from ..scoring.base import Scorer, Templates
from ..scoring.metric import MetricScorer
from .base import Traits
from .decomposition import Decomposed, leading
from .streaming import Streaming

#: The left and the right factor, with their vectors as columns; None for an unused side.
type Factors = tuple[Array | None, Array | None]


class TwoDPCA(Streaming):
    """Principal directions of the images' rows or columns, without flattening.

    Parameters
    ----------
    n_components
        A count, a fraction of the variance, or None for the numerical rank. With ``side="both"``
        it may be a pair (p, q).
    side
        ``"right"`` gives features (A − Ā)R, of shape (H, q); ``"left"`` gives Lᵀ(A − Ā), (p, W);
        ``"both"`` gives Lᵀ(A − Ā)R, (p, q). The channels of colour images share L and R.
    norm
        ``"l1"`` maximises the sum of the features' magnitudes and not of their squares, so that a few occluded or
        foreign images have less say. It holds all the images in memory.
    max_iter
        With ``side="both"``: the most times that each side is fitted again to suit the other (GLRAM; Ye, 2005).
    dtype
        The type of the results: float32, which is quicker, or float64. By default, float32 only for float32 input.

    Examples
    --------
    >>> images = np.random.default_rng(0).integers(0, 256, (20, 8, 6), dtype=np.uint8)
    >>> TwoDPCA((3, 2), side="both").fit(images).project(images).shape
    (20, 3, 2)
    """

    _recorded_settings = _summed_with = ("side",)

    def __init__(
        self,
        n_components: Amount | Sequence[Amount] = None,
        *,
        side: str = "right",
        norm: str = "l2",
        max_iter: int = 0,
        dtype: Any = None,
    ) -> None:
        self.n_components = n_components
        self.side = side
        self.norm = norm
        self.max_iter = max_iter
        self.dtype = dtype

    def _settings(self) -> dict[str, Any]:
        side = checks.one_of("side", self.side, ("right", "left", "both"))
        if checks.whole_number("max_iter", self.max_iter, least=0) and side != "both":
            raise ValueError(f'max_iter={self.max_iter} alternates the two sides, so it needs side="both"')
        if checks.one_of("norm", self.norm, ("l2", "l1")) == "l1" and self.max_iter:
            raise ValueError(f'max_iter={self.max_iter} lowers the squared error, so it needs norm="l2"')
        return {
            "side": side,
            "n_components": [checks.amount(item) for item in _per_side(self.n_components, side)],
        }

    def fit(self, X: Images, y: Any = None) -> Self:
        """Learn from images of shape (N, H, W) or (N, H, W, 3)."""
        settings, stack = self._settings(), self._with_result_type(Stack(X))
        sides = image_sides(stack.require_images("TwoDPCA", colour=True), self.side)
        if self.norm == "l1":
            images = stack.narrowed().read(0, stack.count).reshape(stack.count, *stack.shape[:2], -1)
            fits = map(partial(_fit_l1, images), sides, settings["n_components"], strict=True)
            means, found = zip(*fits, strict=True)
            self._keep(stack, means[0], list(found), None)
            return self
        fields, spectra, iterations = _core.fit_twodpca(
            stack.narrowed(), sides, settings["n_components"], _channels(stack.shape), self.max_iter
        )
        sums = Sums(*fields)
        self._keep(stack, sums.mean, spectra, None if self.max_iter else sums, iterations=iterations)
        return self

    def _sides(self, stack: Stack) -> list[Side]:
        if self.max_iter or self.norm == "l1":
            option = "max_iter" if self.max_iter else 'norm="l1"'
            raise ValueError(f"{option} reads the images again and again, so it cannot stream: pass them all to fit")
        return image_sides(stack.require_images("TwoDPCA", colour=True), self.side)

    def _solve(self, sums: Sums, shape: Shape, settings: dict[str, Any]) -> list[Any]:
        if len(settings["n_components"]) != len(sums.sides):
            raise ValueError(f"side has changed since the first batch: set it back to {settings['side']!r}")
        return _core.solve_twodpca(sums, settings["n_components"], _channels(shape))

    def _factors(self, n_components: Any = None) -> Factors:
        spectra, side = self._spectra, self._fitted.settings["side"]
        pairs = zip(spectra, _per_side(n_components, side), strict=True)
        bases = [spectrum.vectors[: leading(spectrum, wanted)].T for spectrum, wanted in pairs]
        return None if side == "right" else bases[0], None if side == "left" else bases[-1]

    def _feature_shape(self, factors: Factors) -> Shape:
        (left, right), (height, width, *channels) = factors, self._fitted.shape
        return height if left is None else left.shape[1], width if right is None else right.shape[1], *channels

    def _for_channels(self, factors: Factors) -> Factors:
        """A colour row holds its pixels' channels in turn, and the right factor must act on each alike."""
        (left, right), channels = factors, _channels(self._fitted.shape)
        return left, right if right is None or channels == 1 else np.kron(right, np.eye(channels))

    def _forward(self, rows: Array, factors: Factors, dtype: np.dtype[Any]) -> Array:
        (left, right), state = self._for_channels(factors), self._fitted
        features = empty((len(rows), math.prod(self._feature_shape(factors))), dtype)
        ordered = _ordered(left, dtype, transpose=True), _ordered(right, dtype, transpose=False)
        _core.congruence(rows, state.shape[0], state.mean, ordered, None, features)
        return features

    def _backward(self, features: Array, factors: Factors, out: Array) -> None:
        left, right = self._for_channels(factors)
        ordered = _ordered(left, out.dtype, transpose=False), _ordered(right, out.dtype, transpose=True)
        _core.congruence(features, self._feature_shape(factors)[0], None, ordered, self._fitted.mean, out)

    def _transform_rows(self, rows: Array, dtype: np.dtype[Any]) -> Array:
        return self._forward(rows, self._factors(), dtype)

    def _traits(self, metric: str | None = None, people: int = 0) -> Traits:
        return Traits(metric or ("euclidean" if self.side == "both" else "yang"), is_nested=not self.max_iter)

    def _templates(self, stack: Stack, metric: str) -> Templates:
        rows = self._transform(stack, stack.dtype)
        return Templates.plain(
            rows if self.right_ is None else by_column(rows.reshape(len(rows), *self.feature_shape_))
        )

    def _scorer(self, gallery: Templates, people: Array, metric: str) -> Scorer:
        return MetricScorer(
            gallery, people, metric, self.feature_shape_[self.right_ is None] if metric == "yang" else 0
        )

    def _state_from(self, record: Fields) -> Decomposed:
        shape, side = record.image_shape((2, 3)), record.one_of("side", ("right", "left", "both"))
        lengths = {"left": shape[:1], "right": shape[1:2], "both": shape[:2]}[side]
        return Decomposed.from_record(record, shape, image_sides(shape, side), lengths, {"side": side})

    def project(self, X: Images) -> Array:
        """The feature matrices, (N, H, q), (N, p, W) or (N, p, q), channels last. ``transform`` flattens them."""
        stack = self._stack(X)
        return self._transform(stack, stack.dtype).reshape(-1, *self.feature_shape_)

    def inverse_transform(self, X: Any) -> Array:
        """Images, (N, H, W), from the output of ``transform`` or ``project``."""
        factors = self._factors()
        stack = self._with_result_type(Stack(X, self._feature_shape(factors), "inverse_transform"))
        images = empty((stack.count, self.n_features_in_), stack.dtype)
        for place, features in stack.blocks():
            self._backward(features, factors, images[place])
        return images.reshape(-1, *self._fitted.shape)

    def reconstruct(self, X: Images, n_components: Amount | Sequence[Amount] = None) -> Array:
        """The images rebuilt from their first ``n_components`` directions, in X's shape."""
        stack, factors = self._stack(X), self._factors(n_components)
        images = empty((stack.count, stack.size), stack.dtype)
        for place, rows in stack.blocks(most=max(1, (1 << 22) // stack.size)):
            self._backward(self._forward(rows, factors, stack.dtype), factors, images[place])
        return images.reshape(stack.given_shape)

    @property
    def _n_features_out(self) -> int:
        return math.prod(self.feature_shape_)

    @property
    def feature_shape_(self) -> Shape:
        """The shape of one image's feature matrix."""
        return self._feature_shape(self._factors())

    @property
    def n_iter_(self) -> int:
        """How many times the sides were alternated."""
        return self._fitted.iterations

    @property
    def left_(self) -> Array | None:
        """L, (H, p), or None for ``side="right"``."""
        return self._factors()[0]

    @property
    def right_(self) -> Array | None:
        """R, (W, q), or None for ``side="left"``."""
        return self._factors()[1]

    @property
    def n_components_(self) -> Any:
        """A count, or (p, q) for ``side="both"``."""
        return _one_or_pair([len(spectrum.variances) for spectrum in self._spectra])

    @property
    def explained_variance_(self) -> Any:
        """The variance along each direction (divisor N); a pair of arrays for ``side="both"``."""
        return _one_or_pair([self._typed(spectrum.variances) for spectrum in self._spectra])

    @property
    def explained_variance_ratio_(self) -> Any:
        return _one_or_pair([self._typed(spectrum.variances / spectrum.total) for spectrum in self._spectra])


def _fit_l1(images: Array, side: Side, amount: Amount) -> tuple[Array, Any]:
    """The mean and the spectrum of (N, H, W, channels) images. The core takes each channel's lines as rows."""
    axes = (0, 3, 2, 1) if side[1] else (0, 3, 1, 2)
    planes = np.ascontiguousarray(images.transpose(axes))
    mean, spectrum = _core.fit_l1(planes.reshape(len(planes), -1), planes.shape[3], amount)
    return mean.reshape(1, *planes.shape[1:]).transpose(np.argsort(axes).tolist()).ravel(), spectrum


def _channels(shape: Shape) -> int:
    return math.prod(shape[2:])


def _per_side(n_components: Any, side: str) -> list[Any]:
    if not isinstance(n_components, (tuple, list)):
        return [n_components] * (2 if side == "both" else 1)
    if side != "both" or len(n_components) != 2:
        raise ValueError(f'n_components={n_components!r} must be one value, or a pair with side="both"')
    return list(n_components)


def _one_or_pair(values: list[Any]) -> Any:
    return values[0] if len(values) == 1 else tuple(values)


def _ordered(factor: Array | None, dtype: np.dtype[Any], *, transpose: bool) -> Array | None:
    return None if factor is None else np.ascontiguousarray(factor.T if transpose else factor, dtype)
