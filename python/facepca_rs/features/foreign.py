"""Another library's estimator, as features for a recognizer."""

from typing import Any, NamedTuple, Self

import numpy as np

from .._base.estimator import Estimator, clone
from .._base.stack import Stack
from .._base.types import Array, Images, Shape
from .base import Traits, Transformer


class Adapted(NamedTuple):
    shape: Shape
    estimator: Any


class Foreign(Transformer[Adapted]):
    def __init__(self, estimator: Any = None) -> None:
        self.estimator = estimator

    def _input(self, rows: Array, shape: Shape) -> Array:
        """Flat rows, as other libraries expect, unless a pipeline starts with one of our estimators."""
        first = getattr(self.estimator, "steps", [(None, self.estimator)])[0][1]
        return rows.reshape(-1, *shape) if isinstance(first, Estimator) else rows

    def fit(self, X: Images, y: Any = None) -> Self:
        stack, estimator = Stack(X), clone(self.estimator)
        estimator.fit(self._input(stack.read(0, stack.count), stack.shape), y)
        self._state = Adapted(stack.shape, estimator)
        return self

    def _transform(self, stack: Stack, dtype: np.dtype[Any]) -> Array:
        return np.concatenate([self._transform_rows(rows, dtype) for _, rows in stack.blocks()])

    def _transform_rows(self, rows: Array, dtype: np.dtype[Any]) -> Array:
        shape, estimator = self._fitted
        outputs = Stack(estimator.transform(self._input(rows, shape)))
        return outputs.read(0, outputs.count)

    @property
    def _n_features_out(self) -> int:
        return self._transform_rows(np.zeros((1, self.n_features_in_)), np.dtype(float)).size

    def _traits(self, metric: str | None = None, people: int = 0) -> Traits:
        # It may rescale the pixels itself.
        return Traits(metric or "euclidean", needs_one_scale=False, refusal=ValueError)

    @property
    def _public(self) -> Any:
        return self.estimator if self._state is None else self._state.estimator
