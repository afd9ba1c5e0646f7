"""What all feature estimators share."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple, Self

import numpy as np

from .. import _core
from .._base.checks import float_type, one_of
from .._base.estimator import Estimator, HasShape
from .._base.fields import Fields, Record
from .._base.frames import CONTAINERS, as_frame, chosen_container
from .._base.stack import Stack, empty
from .._base.types import Array, Images
from ..pictures.alignment import GREY_CROP, Alignment
from ..scoring.base import Scorer, Templates
from ..scoring.metric import MetricScorer
from ..scoring.thresholds import Prior


class Traits(NamedTuple):
    """What a recognizer needs to know of its features, when it compares them by one metric."""

    metric: str
    #: The crop, grey or in colour, that they take from a photograph.
    framing: Alignment = GREY_CROP
    #: None if their distances have no fixed scale. A small PCANet then confirms each match.
    prior: Prior | None = None
    #: They are learnt from the people themselves, so a fold must learn them again, and nobody is wholly forgotten.
    learns_people: bool = True
    #: Pixels on another scale give other features.
    needs_one_scale: bool = True
    #: They learn from the differences between one person's pictures.
    needs_variation: bool = False
    #: A fit with fewer components gives the leading ones of a fit with more.
    is_nested: bool = True
    #: What ``fit`` raises when there are too few images. Errors of a lazy source or a callback are not this.
    refusal: type[Exception] = _core.InputError


class Transformer[State: HasShape](Estimator[State], ABC):
    """A subclass fits, and transforms one block."""

    @abstractmethod
    def fit(self, X: Images, y: Any = None) -> Self: ...

    @abstractmethod
    def _transform_rows(self, rows: Array, dtype: np.dtype[Any]) -> Array: ...

    @property
    @abstractmethod
    def _n_features_out(self) -> int: ...

    def transform(self, X: Images) -> Any:
        """The features, (N, features). One image counts as a stack of one."""
        stack = self._stack(X)
        features = self._transform(stack, stack.dtype)
        container = chosen_container(getattr(self, "_sklearn_output_config", {}).get("transform"))
        return (
            features
            if container == "default"
            else as_frame(container, features, self.get_feature_names_out(), stack.frame)
        )

    def set_output(self, *, transform: str | None = None) -> Self:
        """Make ``transform`` give ``"pandas"`` or ``"polars"`` data frames, or arrays again with ``"default"``."""
        if transform is not None:
            self._sklearn_output_config = {"transform": one_of("transform", transform, CONTAINERS)}
        return self

    def _transform(self, stack: Stack, dtype: np.dtype[Any]) -> Array:
        if stack.block >= stack.count:
            return self._transform_rows(stack.read(0, stack.count), dtype)
        features = empty((stack.count, self._n_features_out), dtype)
        for place, rows in stack.blocks():
            features[place] = self._transform_rows(rows, dtype)
        return features

    def _traits(self, metric: str | None = None, people: int = 0) -> Traits:
        """Without a metric, for the one that suits these features and so many people."""
        return Traits(metric or "euclidean")

    def _fit_for_recognition(self, stack: Stack, people: Array) -> Self:
        return self.fit(stack, people)

    def _templates(self, stack: Stack, metric: str) -> Templates:
        """The features as a recognizer keeps them: component after component."""
        return Templates.plain(self._transform(stack, stack.dtype))

    def _mean_templates(self, stack: Stack, people: Array, metric: str) -> Templates:
        """One for each person."""
        return self._templates(mean_images(stack, people), metric)

    def _scorer(self, gallery: Templates, people: Array, metric: str) -> Scorer:
        if metric == "yang":
            raise ValueError(f"metric='yang' compares 2DPCA's feature matrices, which {self._public!r} does not give")
        return MetricScorer(gallery, people, metric)

    def _load_weights(self) -> object:
        """For features that are pretrained."""
        return None

    def _for_photographs(self) -> Self:
        """What the name of these features means for aligned faces."""
        return self

    def _saved_parameters(self) -> Record:
        parameters = self.get_params(deep=False)
        return parameters | ({} if parameters.get("dtype") is None else {"dtype": float_type(parameters["dtype"]).name})

    def _record(self) -> Record:
        """The fitted state, for a model file."""
        raise TypeError(f"cannot save a {type(self).__name__}")

    def _state_from(self, record: Fields) -> State:
        raise TypeError(f"cannot load a {type(self).__name__}")

    @property
    def _public(self) -> Any:
        """The estimator that the user knows these features as."""
        return self

    def fit_transform(self, X: Images, y: Any = None) -> Any:
        stack = self._as_stack(X, None, type(self).__name__)
        return self.fit(stack, y).transform(stack)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        if input_features is not None:
            if self._names is not None and not np.array_equal(self._names, input_features):
                raise ValueError("input_features is not equal to feature_names_in_")
            if len(input_features) != self.n_features_in_:
                raise ValueError(
                    f"input_features should have length equal to {self.n_features_in_}, got {len(input_features)}"
                )
        prefix = type(self).__name__.lower()
        return np.array([f"{prefix}{index}" for index in range(self._n_features_out)], dtype=object)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import TransformerTags

        tags = super().__sklearn_tags__()
        tags.transformer_tags = TransformerTags(preserves_dtype=["float64", "float32"])
        return tags


def mean_images(stack: Stack, people: Array) -> Stack:
    means = _core.class_means(stack, people.tolist()).astype(stack.dtype, copy=False)
    return Stack(means.reshape(-1, *stack.shape))
