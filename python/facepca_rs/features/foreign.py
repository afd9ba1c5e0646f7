"""Another library's estimator, or a user's own, as features for a recognizer."""

from typing import Any, NamedTuple, Self

import numpy as np

from .._base.foreign import input_for, unfitted
from .._base.stack import Stack
from .._base.types import Array, Images, Shape
from ..primitives import by_column
from ..scoring.base import Scorer, Templates
from ..scoring.metric import MetricScorer
from .base import Traits, Transformer


class Adapted(NamedTuple):
    shape: Shape
    estimator: Any
    #: Of one image's features.
    feature_shape: Shape


class Foreign(Transformer[Adapted]):
    def __init__(self, estimator: Any = None) -> None:
        self.estimator = estimator

    def fit(self, X: Images, y: Any = None) -> Self:
        stack, estimator = Stack(X), unfitted(self.estimator)
        estimator.fit(input_for(estimator, stack.read(0, stack.count), stack), y)
        example = estimator.transform(input_for(estimator, stack.read(0, 1), stack))
        self._state = Adapted(stack.shape, estimator, np.shape(example)[1:])
        return self

    def _transform(self, stack: Stack, dtype: np.dtype[Any]) -> Array:
        return np.concatenate([self._transform_rows(rows, dtype) for _, rows in stack.blocks()])

    def _transform_rows(self, rows: Array, dtype: np.dtype[Any]) -> Array:
        shape, estimator, _ = self._fitted
        if not len(rows):
            return np.empty((0, self._n_features_out), dtype)
        outputs = estimator.transform(input_for(estimator, rows, Stack(rows, shape)))
        flat = Stack(np.reshape(outputs, (len(rows), -1)) if np.ndim(outputs) > 2 else outputs)
        return flat.read(0, flat.count)

    @property
    def _n_features_out(self) -> int:
        return int(np.prod(self._fitted.feature_shape))

    def _traits(self, metric: str | None = None, people: int = 0) -> Traits:
        # It may rescale the pixels itself.
        return Traits(metric or "euclidean", needs_one_scale=False, refusal=ValueError, is_nested=False)

    def _templates(self, stack: Stack, metric: str) -> Templates:
        rows = self._transform(stack, stack.dtype)
        if metric != "yang":
            return Templates.plain(rows)
        if len(shape := self._fitted.feature_shape) != 2:
            raise ValueError(
                f"metric='yang' compares feature matrices, so the transform of {self.estimator!r} must give "
                f"(N, rows, components), and not (N, {', '.join(map(str, shape))})"
            )
        return Templates.plain(by_column(rows.reshape(len(rows), *shape)))

    def _scorer(self, gallery: Templates, people: Array, metric: str) -> Scorer:
        return MetricScorer(gallery, people, metric, self._fitted.feature_shape[0] if metric == "yang" else 0)

    @property
    def _public(self) -> Any:
        return self.estimator if self._state is None else self._state.estimator
