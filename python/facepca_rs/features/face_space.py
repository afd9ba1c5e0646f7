"""Projection on principal components of flattened images, and reconstruction from them. A subclass only fits."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from .. import _core
from .._base.fields import Fields
from .._base.stack import Stack, empty
from .._base.types import Amount, Array, Images
from .decomposition import Decomposed, Decomposition, leading

#: Values that are rebuilt at a time to measure a distance.
_BLOCK_VALUES = 1 << 21


class FaceSpace(Decomposition):
    _recorded_settings: tuple[str, ...] = ("whiten", "standardize")

    def _state_from(self, record: Fields) -> Decomposed:
        size = math.prod(shape := record.image_shape((1, 2, 3)))
        settings = {name: record.flag(name) for name in self._recorded_settings}
        return Decomposed.from_record(record, shape, [(size, False)], (size,), settings)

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
        stack = self._with_result_type(Stack(X, spectrum.variances.shape, "inverse_transform"))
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
        """Each image's Euclidean distance from its reconstruction, (N,)."""
        stack = self._stack(X)
        return np.concatenate([self._decomposed(rows, stack.dtype)[1] for rows in small_blocks(stack)]).astype(
            stack.dtype
        )

    def _decomposed(self, rows: Array, dtype: np.dtype[Any]) -> tuple[Array, Array]:
        """Unwhitened features on the images' own scale, and distances from face space."""
        features, weights = self._coordinates(rows, None, dtype)
        if weights is not None:
            features /= weights[:, None]
        return features, residual_lengths(rows, features, self._spectra[0].vectors, self._fitted.mean, dtype)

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


def small_blocks(stack: Stack) -> Iterator[Array]:
    return (rows for _, rows in stack.blocks(most=max(1, _BLOCK_VALUES // stack.size)))


def residual_lengths(rows: Array, features: Array, basis: Array, mean: Array, dtype: np.dtype[Any]) -> Array:
    """Measured from the reconstruction, because the difference of two squared lengths would cancel."""
    rebuilt = empty(rows.shape, dtype)
    _core.expand(features, basis, mean, rebuilt)
    return _core.paired_distances(rows, rebuilt, "euclidean", 0)
