"""The models and evaluations that a plot accepts."""

from typing import Any

from ..evaluation.result import Evaluation
from ..recognition.methods import METHODS
from ..recognition.recognizer import FaceRecognizer


def features_of(model: Any, *kinds: type) -> Any:
    """The model itself, or a recognizer's features, if that is one of ``kinds``."""
    features = model.features_ if isinstance(model, FaceRecognizer) else model
    if not isinstance(features, kinds):
        allowed = " or ".join({type(one).__name__: None for one in METHODS.values() if isinstance(one, kinds)})
        raise TypeError(f"this plot needs a fitted {allowed}, got {type(features).__name__}")
    return features


def checked_evaluation(evaluation: Any) -> Evaluation:
    if not isinstance(evaluation, Evaluation):
        raise TypeError(f"expected an Evaluation (or, for curves, a dict of them), got {type(evaluation).__name__}")
    return evaluation
