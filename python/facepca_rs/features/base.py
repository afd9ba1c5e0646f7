"""What all feature estimators share."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np

from .._base.estimator import Estimator, State
from .._base.stack import Stack, empty
from .._base.types import Array, Images


class Transformer(Estimator[State], ABC):
    """A subclass fits, and transforms one block."""

    @abstractmethod
    def fit(self, X: Images, y: Any = None) -> Self: ...

    @abstractmethod
    def _transform_rows(self, rows: Array, dtype: np.dtype[Any]) -> Array: ...

    @property
    @abstractmethod
    def _n_features_out(self) -> int: ...

    def transform(self, X: Images) -> Array:
        """The features, (N, features). One (H, W) image counts as a stack of one."""
        stack = self._stack(X)
        return self._transform(stack, stack.dtype)

    def _transform(self, stack: Stack, dtype: np.dtype[Any]) -> Array:
        if stack.block >= stack.count:
            return self._transform_rows(stack.read(0, stack.count), dtype)
        features = empty((stack.count, self._n_features_out), dtype)
        for place, rows in stack.blocks():
            features[place] = self._transform_rows(rows, dtype)
        return features

    def fit_transform(self, X: Images, y: Any = None) -> Array:
        stack = Stack(X)
        return self.fit(stack, y).transform(stack)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        prefix = type(self).__name__.lower()
        return np.array([f"{prefix}{index}" for index in range(self._n_features_out)], dtype=object)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import TransformerTags

        tags = super().__sklearn_tags__()
        tags.transformer_tags = TransformerTags(preserves_dtype=["float64", "float32"])
        return tags
