"""The records of the feature estimators."""

import math
from typing import Any

from .._base.estimator import Estimator
from .._base.fields import Fields, Record
from ..features.base import Transformer
from ..features.streaming import Streaming
from ..recognition.methods import METHODS

_KINDS = {type(features).__name__: type(features) for features in METHODS.values()}


def write_names(model: Estimator[Any]) -> Any:
    return None if model._names is None else model._names.astype(str)


def assign_with_names(model: Estimator[Any], state: Any, fields: Fields) -> None:
    names = None if fields["feature_names"] is None else fields.labels("feature_names").astype(object)
    if names is not None and len(names) != math.prod(state.shape):
        raise ValueError("there must be one feature name for each feature")
    model._assign(state, names)


def _check_solvable(model: Transformer[Any]) -> None:
    """Sums that are still unsolved will be solved with the current parameters, so those must be valid."""
    if isinstance(model, Streaming) and model._state is not None and model._state.spectra is None:
        model._settings()


def write_features(model: Any, fitted: bool = True) -> Record:
    name = type(model).__name__
    if name not in _KINDS or type(model) is not _KINDS[name]:
        raise TypeError(f"cannot save a {name}: model files hold facepca_rs's own estimators only")
    _check_solvable(model)
    return {
        "estimator": name,
        "parameters": model._saved_parameters(),
        "fitted": model._record() | {"feature_names": write_names(model)} if fitted else None,
    }


def read_features(fields: Fields, fitted: bool = True) -> Transformer[Any]:
    model = _KINDS[fields.one_of("estimator", _KINDS)](**fields["parameters"])
    if fitted:
        assign_with_names(model, model._state_from(fields.part("fitted")), fields.part("fitted"))
    _check_solvable(model)
    return model
