"""scikit-learn's conventions, without importing scikit-learn."""

import inspect
import math
import threading
from copy import deepcopy
from typing import Any, Protocol, Self

import numpy as np

from .checks import not_fitted
from .frames import check_names
from .stack import Stack, names_of
from .types import Array, Images, Shape


class HasShape(Protocol):
    @property
    def shape(self) -> Shape: ...


class Estimator[State: HasShape]:
    """Parameters as given, plus one plain, immutable state.

    A change builds a new state and assigns it last, so a call that fails or is interrupted leaves
    the model as it was. A change that reads the old state holds ``_lock``, so that no thread's is lost.
    """

    _state: State | None = None
    #: The column names of the data frame that was fitted on.
    _names: Array | None = None
    _needs_labels = False

    @classmethod
    def _defaults(cls) -> dict[str, Any]:
        return {name: parameter.default for name, parameter in inspect.signature(cls).parameters.items()}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments; with ``deep``, also those of nested estimators."""
        params = {name: getattr(self, name) for name in self._defaults()}
        for name, value in list(params.items()) if deep else []:
            if hasattr(value, "get_params") and not isinstance(value, type):
                params |= {f"{name}__{inner}": item for inner, item in value.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Change parameters for the next ``fit``. ``a__b`` reaches into a nested estimator."""
        # Outer names first, so that nested ones reach the new estimator.
        for key in sorted(params, key=lambda key: "__" in key):
            name, _, inner = key.partition("__")
            if name not in self._defaults() or (inner and not hasattr(getattr(self, name), "set_params")):
                allowed = ", ".join(self.get_params())
                raise ValueError(f"{type(self).__name__} has no parameter {key!r}; it has {allowed}")
            if inner:
                getattr(self, name).set_params(**{inner: params[key]})
            else:
                setattr(self, name, params[key])
        return self

    def __repr__(self) -> str:
        given = ((name, repr(getattr(self, name)), repr(default)) for name, default in self._defaults().items())
        changed = ", ".join(f"{name}={value}" for name, value, default in given if value != default)
        return f"{type(self).__name__}({changed})"

    @property
    def _lock(self) -> threading.RLock:
        # Made here, because scikit-learn allows a constructor to set nothing but parameters.
        lock: threading.RLock = vars(self).setdefault("_own_lock", threading.RLock())
        return lock

    def _assign(self, state: State | None, names: Array | None = None) -> None:
        with self._lock:
            self._state, self._names = state, names

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).copy().items() if name != "_own_lock"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({name: aligned(value) for name, value in state.items()})

    def __sklearn_is_fitted__(self) -> bool:
        return self._state is not None

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags

        return Tags(None, TargetTags(required=self._needs_labels), input_tags=InputTags(three_d_array=True))

    @property
    def _fitted(self) -> State:
        if self._state is None:
            raise not_fitted(f"this {type(self).__name__} is not fitted yet: call fit first")
        return self._state

    def _stack(self, images: Images) -> Stack:
        shape = self._fitted.shape
        check_names(self._names, names_of(images))
        return self._as_stack(images, shape, type(self).__name__)

    @staticmethod
    def _as_stack(images: Images, shape: Shape | None, owner: str) -> Stack:
        return Stack(images, shape, owner)

    @property
    def feature_names_in_(self) -> Array:
        """The column names, after a fit on a data frame."""
        if self._names is None:
            raise AttributeError(f"this {type(self).__name__} was not fitted on a data frame with named columns")
        return self._names

    @property
    def image_shape_(self) -> Shape:
        """(H, W) or (H, W, 3), or (D,) after a fit on flat rows."""
        return self._fitted.shape

    @property
    def n_features_in_(self) -> int:
        return math.prod(self._fitted.shape)


class Classifier[State: HasShape](Estimator[State]):
    """scikit-learn keeps every person in each fold only for what is tagged so."""

    _needs_labels = True

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags

        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        return tags


def clone(estimator: Any) -> Any:
    """An unfitted estimator with the same parameters. Any scikit-learn style estimator will do."""
    if isinstance(estimator, (list, tuple)):
        return type(estimator)(clone(item) for item in estimator)
    if not hasattr(estimator, "get_params") or isinstance(estimator, type):
        return estimator
    if hasattr(estimator, "__sklearn_clone__"):
        return estimator.__sklearn_clone__()
    params = estimator.get_params(deep=False)
    made = type(estimator)(**{name: clone(value) for name, value in params.items()})
    # scikit-learn's own clone carries these two settings over as well.
    for name in {"_sklearn_output_config", "_metadata_request"}.intersection(vars(estimator)):
        setattr(made, name, deepcopy(getattr(estimator, name)))
    return made


def aligned(value: Any) -> Any:
    """With every array at an address that the core can borrow. Dask delivers a scattered model's at any address."""
    if isinstance(value, np.ndarray):
        return value if value.flags.aligned else value.copy()
    if isinstance(value, tuple | list) and (hasattr(value, "_make") or type(value) in (tuple, list)):
        return getattr(value, "_make", type(value))(map(aligned, value))
    return value
