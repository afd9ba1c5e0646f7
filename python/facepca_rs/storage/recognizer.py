"""The records of FaceRecognizer and its stages."""

import math
from typing import Any

from ..features.pcanet import PCANet
from ..primitives import METRICS
from ..recognition.confirmation import Confirmation
from ..recognition.gallery import Gallery
from ..recognition.histograms import HistogramMatcher
from ..recognition.matcher import Matcher
from ..recognition.recognizer import FaceRecognizer
from ..recognition.subspaces import SubspaceMatcher
from ..recognition.thresholds import Calibration
from ..recognition.whitened import Yardstick
from .features import FLOATS, assign_with_names, read_features, write_features, write_names
from .fields import Fields, Record


def _write_calibration(calibration: Calibration) -> Record:
    return {
        "people": calibration.people,
        "gallery_people": calibration.gallery_people,
        "gallery_templates": calibration.gallery_templates,
        "rounding": calibration.rounding,
        "impostors": calibration.impostors,
        "pairs": calibration.pairs,
        "genuine": calibration.genuine,
    }


def _read_calibration(fields: Fields) -> Calibration:
    sizes = fields.whole("people"), fields.positive("gallery_people"), fields.positive("gallery_templates")
    impostors, pairs, genuine = (fields.array(name, None) for name in ("impostors", "pairs", "genuine"))
    return Calibration(*sizes, fields.size("rounding"), impostors, pairs, genuine)


def write_yardstick(yardstick: Yardstick) -> Record:
    return {"unit": yardstick.unit, "grain": yardstick.grain, "power": yardstick.power}


def _read_yardstick(fields: Fields) -> Yardstick:
    yardstick = Yardstick(fields.positive("unit"), fields.positive("grain"), fields.size("power"))
    if not (1e-6 <= yardstick.unit < 1e15 and 1 <= yardstick.grain <= 255 and yardstick.power <= 2):
        raise ValueError(f"{yardstick} is out of range")
    return yardstick


def _write_matcher(matcher: Matcher) -> Record:
    own: Record = {}
    match matcher:
        case HistogramMatcher():
            own = {"kind": "histograms", "yardstick": write_yardstick(matcher.yardstick)}
        case SubspaceMatcher():
            confirmation = matcher.confirmation and _write_matcher(matcher.confirmation.matcher)
            own = {"kind": "subspace", "metric": matcher.metric, "peak": matcher.peak, "confirmation": confirmation}
    return own | {
        "features": write_features(matcher.features._public),
        "labels": matcher.gallery.labels,
        "templates": matcher.gallery.templates,
        "fitted_templates": matcher.gallery.fitted,
        "average_per_person": matcher.average,
        "false_accept_rate": matcher.rate,
        "calibration": None if matcher.rate is None else _write_calibration(matcher.calibration),
    }


def _read_shared(fields: Fields, extra_length: int, types: tuple[str, ...]) -> dict[str, Any]:
    features, labels = read_features(fields.part("features")), fields.labels("labels")
    fields.part("features").part("fitted").image_shape((1, 2))
    templates = fields.array("templates", len(labels), features._n_features_out + extra_length, types=types)
    rate = None if fields["false_accept_rate"] is None else fields.fraction("false_accept_rate")
    return {
        "features": features,
        "gallery": Gallery(labels, templates, fitted=fields.whole("fitted_templates", least=0)),
        "average": fields.flag("average_per_person"),
        "rate": rate,
        "measured": fields.optional("calibration", _read_calibration),
    }


def _read_histograms(fields: Fields) -> HistogramMatcher:
    fields.part("features").one_of("estimator", [PCANet.__name__])
    return HistogramMatcher(
        metric="cosine", yardstick=_read_yardstick(fields.part("yardstick")), **_read_shared(fields, 1, ("uint8",))
    )


def _read_subspace(fields: Fields) -> SubspaceMatcher:
    matcher = SubspaceMatcher(
        metric=fields.one_of("metric", METRICS),
        peak=None if fields["peak"] is None else fields.size("peak"),
        confirmation=fields.optional("confirmation", lambda part: Confirmation(_read_histograms(part))),
        **_read_shared(fields, 0, FLOATS),
    )
    if (matcher.rate is None) != (matcher.measured is None):
        raise ValueError("a false-accept rate and a calibration go together")
    if (second := matcher.confirmation and matcher.confirmation.matcher) and (
        math.prod(second.shape) != math.prod(matcher.shape)
        or (second.gallery.labels.dtype.kind == "U") != (matcher.gallery.labels.dtype.kind == "U")
        or second.rate is None
    ):
        raise ValueError("the confirmation does not match the recognizer")
    return matcher


_MATCHERS = {"histograms": _read_histograms, "subspace": _read_subspace}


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
        matcher = fields.part("fitted")
        assign_with_names(model, _MATCHERS[matcher.one_of("kind", _MATCHERS)](matcher), matcher)
    return model
