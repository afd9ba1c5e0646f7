"""Eigenfaces (Turk and Pentland, 1991)."""

from typing import Any, Self

import numpy as np

from .. import _core
from .._base import checks
from .._base.stack import Stack, empty
from .._base.sums import Side, Sums, pixel_sides
from .._base.types import Amount, Array, Images
from .decomposition import Decomposition, Spectrum, leading

#: Up to this many pixels the sums (8 MB) are kept unasked, so that the model can be continued.
_SMALL_SUMS = 1024


class Eigenfaces(Decomposition):
    """Principal components of flattened images.

    Parameters
    ----------
    n_components
        A count, a fraction of the variance (the fewest components that reach it), or None for the
        numerical rank.
    whiten
        Scale the features to unit variance. A direction of zero variance gives zeros.
    standardize
        Divide each centred image by its own standard deviation over its pixels.
    skip
        Drop this many leading components, which mostly model the lighting. ``n_components`` counts
        those after them.
    solver
        ``"gram"`` (a thin SVD), ``"covariance"``, ``"passes"`` (no square matrix), or ``"auto"``.

    Examples
    --------
    >>> images = np.random.default_rng(0).integers(0, 256, (20, 8, 6), dtype=np.uint8)
    >>> model = Eigenfaces(5).fit(images)
    >>> model.transform(images).shape, model.eigenfaces_.shape
    ((20, 5), (5, 8, 6))
    """

    _summed_with = ("standardize",)

    def __init__(
        self,
        n_components: Amount = None,
        *,
        whiten: bool = False,
        standardize: bool = False,
        skip: int = 0,
        solver: str = "auto",
    ) -> None:
        self.n_components = n_components
        self.whiten = whiten
        self.standardize = standardize
        self.skip = skip
        self.solver = solver

    def _settings(self) -> dict[str, Any]:
        checks.one_of("solver", self.solver, ("auto", "gram", "covariance", "passes"))
        return {
            "n_components": checks.amount(self.n_components),
            "whiten": checks.flag("whiten", self.whiten),
            "standardize": checks.flag("standardize", self.standardize),
            "skip": checks.whole_number("skip", self.skip, least=0),
        }

    def fit(self, X: Images, y: Any = None) -> Self:
        """Learn from images of shape (N, H, W) or (N, D)."""
        settings, stack = self._settings(), Stack(X)
        if self.solver == "covariance":
            pixel_sides(stack.size)
        mean, spectrum, sums = _core.fit_eigenfaces(
            stack.narrowed(),
            settings["n_components"],
            settings["skip"],
            settings["standardize"],
            self.solver,
            stack.dtype == np.float32,
        )
        keep_sums = self.solver == "covariance" or stack.size <= _SMALL_SUMS
        self._keep(
            stack, mean, [Spectrum(*spectrum).skipping(settings["skip"])], Sums(*sums) if sums and keep_sums else None
        )
        return self

    def _sides(self, stack: Stack) -> list[Side]:
        if self.standardize:
            raise ValueError(
                "standardize=True needs the final mean before the first product, so it cannot stream: "
                "pass a memmap, HDF5 or Zarr array to fit instead"
            )
        return pixel_sides(stack.size, copies=2 if self._state is None else 1)

    def _solve(self, sums: Sums, settings: dict[str, Any]) -> list[Any]:
        skip = settings["skip"]
        return [Spectrum(*_core.solve_eigenfaces(sums, settings["n_components"], skip)).skipping(skip)]

    def _coordinates(self, rows: Array, count: int | None, dtype: np.dtype[Any]) -> tuple[Array, Array | None]:
        """Unwhitened features, and the weight that standardising gave each image."""
        basis, state = self._spectra[0].vectors[:count], self._fitted
        weights = _core.standardizing_weights(rows, state.mean) if state.settings["standardize"] else None
        return _core.project(rows, state.mean, weights, basis, dtype == np.float32), weights

    def _transform_rows(self, rows: Array, dtype: np.dtype[Any]) -> Array:
        features, _ = self._coordinates(rows, None, dtype)
        if self._fitted.settings["whiten"]:
            deviations = np.sqrt(self._spectra[0].variances)
            features /= np.where(deviations > 0, deviations, np.inf)
        return features.astype(dtype, copy=False)

    def inverse_transform(self, X: Any) -> Array:
        """Images from features, (N, k), in the shape that ``fit`` saw."""
        spectrum, state = self._spectra[0], self._fitted
        if state.settings["standardize"]:
            raise ValueError(
                "with standardize=True the features do not hold each image's scale, so inverse_transform "
                "cannot restore it: use reconstruct(images)"
            )
        stack = Stack(X, spectrum.variances.shape, "inverse_transform")
        features = stack.read(0, stack.count)
        if state.settings["whiten"]:
            features = features * np.sqrt(spectrum.variances)
        images = empty((stack.count, state.mean.size), stack.dtype)
        _core.expand(features, spectrum.vectors, state.mean, images)
        return images.reshape(-1, *state.shape)

    def reconstruct(self, X: Images, n_components: Amount = None) -> Array:
        """The images rebuilt from their first ``n_components`` features, in X's shape."""
        stack, spectrum = self._stack(X), self._spectra[0]
        count = leading(spectrum, n_components)
        images = empty((stack.count, stack.size), stack.dtype)
        for place, rows in stack.blocks():
            features, weights = self._coordinates(rows, count, stack.dtype)
            if weights is not None:
                features /= weights[:, None]
            _core.expand(features, spectrum.vectors[:count], self._fitted.mean, images[place])
        return images.reshape(stack.given_shape)

    def distance_from_face_space(self, X: Images) -> Array:
        """Each image's Euclidean distance from its reconstruction, (N,). It is large for what is no face."""
        stack = self._stack(X)
        distances = np.empty(stack.count, stack.dtype)
        # Measured from the reconstruction, because the difference of two squared lengths would cancel.
        for place, rows in stack.blocks(most=max(1, (1 << 21) // stack.size)):
            rebuilt = self.reconstruct(rows.reshape(-1, *stack.shape)).reshape(rows.shape)
            distances[place] = _core.paired_distances(rows, rebuilt, "euclidean", 0)
        return distances

    @property
    def n_components_(self) -> int:
        return len(self._spectra[0].variances)

    _n_features_out = n_components_

    @property
    def components_(self) -> Array:
        """(k, D), orthonormal, each with its entry of largest magnitude positive."""
        return self._spectra[0].vectors

    @property
    def eigenfaces_(self) -> Array:
        """The components as images, (k, H, W)."""
        return self.components_.reshape(-1, *self._fitted.shape)

    @property
    def mean_(self) -> Array:
        return self._typed(self._fitted.mean)

    @property
    def explained_variance_(self) -> Array:
        """The variance along each component, with divisor N − 1."""
        return self._typed(self._spectra[0].variances)

    @property
    def explained_variance_ratio_(self) -> Array:
        return self._typed(self._spectra[0].variances / self._spectra[0].total)

    @property
    def singular_values_(self) -> Array:
        return self._typed(np.sqrt(self._spectra[0].variances * (self._fitted.images - 1)))
