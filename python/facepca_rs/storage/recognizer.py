"""The records of FaceRecognizer and its parts."""

import math

import numpy as np

from .._base.fields import FLOATS, Fields, Record
from .._base.sources import as_sources
from .._base.stack import Stack
from ..primitives import METRICS
from ..recognition.gallery import Gallery
from ..recognition.matcher import Matcher
from ..recognition.recognizer import FaceRecognizer
from ..scoring.base import Templates
from ..scoring.thresholds import Calibration
from .features import assign_with_names, read_features, write_features, write_names


def _read_calibration(fields: Fields) -> Calibration:
    sizes = fields.whole("people"), fields.positive("gallery_people"), fields.positive("rounding")
    impostors, pairs, genuine = (np.sort(fields.array(name, None)) for name in ("impostors", "pairs", "genuine"))
    return Calibration(*sizes, impostors, pairs, genuine, fields.array("set_aside", None, types=["int64"]))


def _write_matcher(matcher: Matcher) -> Record:
    gallery = matcher.gallery
    return {
        "features": write_features(matcher.features._public),
        "metric": matcher.metric,
        "labels": gallery.labels,
        "templates": gallery.templates.vectors,
        "units": gallery.templates.units,
        "sources": gallery.sources.tolist(),
        "fitted_templates": gallery.fitted,
        "average_per_person": matcher.average,
        "false_accept_rate": matcher.rate,
        "calibration": None if matcher.rate is None else matcher.calibration._asdict(),
        "peak": matcher.peak,
        "confirmation": matcher.confirmation and _write_matcher(matcher.confirmation),
    }


def read_matcher(fields: Fields) -> Matcher:
    features, labels = read_features(fields.part("features")), fields.labels("labels")
    metric = fields.one_of("metric", METRICS)
    traits = features._traits(metric)
    shape = fields.part("features").part("fitted").image_shape((1, 2, 3) if traits.framing.colour else (1, 2))
    empty = features._templates(Stack(np.empty((0, *shape)), shape), metric)
    features._scorer(empty, np.empty(0, int), metric)
    types = ("uint8",) if empty.vectors.dtype == np.uint8 else FLOATS
    vectors = fields.array("templates", len(labels), empty.vectors.shape[1], types=types)
    if not (units := fields.array("units", len(labels))).min(initial=1) > 0:
        raise ValueError("units must be above 0")
    sources = as_sources(fields.items("sources", len(labels)).values(), len(labels))
    matcher = Matcher(
        features,
        metric,
        Gallery(labels, Templates(vectors, units), sources, fitted=fields.whole("fitted_templates", least=0)),
        fields.flag("average_per_person"),
        None if fields["false_accept_rate"] is None else fields.fraction("false_accept_rate"),
        fields.optional("calibration", _read_calibration),
        None if fields["peak"] is None else fields.size("peak"),
        fields.optional("confirmation", read_matcher),
    )
    if (second := matcher.confirmation) and (
        math.prod(second.shape) != math.prod(shape)
        or (second.gallery.labels.dtype.kind == "U") != (labels.dtype.kind == "U")
        or second.rate is None
        or second.traits.prior is None
    ):
        raise ValueError("the confirmation does not match the recognizer")
    return matcher


def write_recognizer(model: FaceRecognizer, fitted: bool = True) -> Record:
    matcher = _write_matcher(model._fitted) | {"feature_names": write_names(model)} if fitted else None
    parameters = model.get_params(deep=False)
    if not isinstance(model.features, str):
        parameters["features"] = write_features(model.features, fitted=False)
    return {"estimator": "FaceRecognizer", "parameters": parameters, "fitted": matcher}


def read_recognizer(fields: Fields, fitted: bool = True) -> FaceRecognizer:
    model = FaceRecognizer(**fields["parameters"])
    if not isinstance(model.features, str):
        model.features = read_features(Fields(model.features), fitted=False)
    if fitted:
        assign_with_names(model, read_matcher(fields.part("fitted")), fields.part("fitted"))
    return model
