"""Turns the tree of a format-1 file into today's, which is then read and checked as any other.

Format 1 wrapped an estimator as {"estimator", "params", "state"}, and each part of a state as {"record", "fields"}.
"""

import math
from typing import Any

import numpy as np

from .._base.fields import Fields, Record
from .._base.stack import Stack
from .._base.types import Array
from ..features.pcanet import UnitCurve
from ..recognition.matcher import confirming_network
from .features import read_features, write_features

#: The origin of a template of a person whom the fit saw, and of one that was the mean of a newcomer's others.
_LEARNT, _POOLED = 0, 2
#: Format 1 kept no grain. A sharp face's is this multiple of pink noise's, and assuming one is the safe side.
_SHARP_GRAIN = 1.08


def migrate(tree: Any, fitted: bool = True) -> Record:
    name, parameters = tree["estimator"], dict(tree["params"])
    if isinstance(parameters.get("features"), dict):
        parameters["features"] = migrate(parameters["features"], fitted=False)
    state = _STATES[name](tree["state"]["fields"]) | {"feature_names": None} if fitted else None
    return {"estimator": name, "parameters": parameters, "fitted": state}


def _spectrum(record: Record) -> Record:
    old: Record = record["fields"]
    return old | {"total_variance": old["total"], "skipped_variance": old["skipped"], "measured_rest": None}


def _decomposition(old: Record) -> Record:
    spectra, sums = old["spectra"] and list(map(_spectrum, old["spectra"])), old["sums"] and old["sums"]["fields"]
    return (
        old
        | dict(old["settings"]["mapping"])
        | {"image_shape": old["shape"], "spectra": spectra, "sums": sums, "iterations": 0}
    )


def _recognizer(old: Record) -> Record:
    encoder, calibration = old["encoder"]["fields"], old["calibration"] and old["calibration"]["fields"]
    features, pictures = migrate(encoder["features"]), old["origins"] != _POOLED
    new = {
        "features": features,
        "labels": old["labels"][pictures],
        "templates": old["templates"][pictures],
        "units": np.ones(pictures.sum()),
        "sources": [None] * pictures.sum(),
        "fitted_templates": int(np.argmin(np.append(old["origins"] == _LEARNT, False))),
        "average_per_person": old["average"],
        "false_accept_rate": calibration and calibration["rate"],
    }
    if encoder["whitening"] is not None:
        new["templates"] = _unwhitened(new["templates"], **encoder["whitening"]["fields"])
        if encoder["metric"] == "cosine":
            return new | _histograms(features, new["templates"])
    return new | {
        "metric": encoder["metric"],
        "peak": old["pixels"]["fields"]["peak"] if encoder["whitening"] is None else None,
        "calibration": calibration and _calibration(calibration),
        "confirmation": calibration and _empty_confirmation(Fields(features["fitted"]), new),
    }


def _unwhitened(templates: Array, mean: Array, directions: Array, damping: Array) -> Array:
    """The whitening took the share ``damping``, below 1, off each of these orthonormal directions."""
    restored = templates + (templates @ directions.T * (damping / (1 - damping)).astype(np.float32)) @ directions
    restored += mean
    return np.asarray(restored)


def _histograms(features: Record, raw: Array) -> Record:
    """The thresholds are worked out from these templates when they are first needed."""
    network = read_features(Fields(features))._fitted
    curve = UnitCurve.of(network)
    return {
        "features": features | {"fitted": features["fitted"] | {"unit_curve": curve._asdict()}},
        "metric": "cosine",
        "templates": (raw * network.steps).round().clip(0, 255).astype(np.uint8),
        "units": curve(np.full(len(raw), min(round(_SHARP_GRAIN * curve.grain), 255))),
        "calibration": None,
        "peak": None,
        "confirmation": None,
    }


def _calibration(old: Record) -> Record:
    """The old ceiling was the distance within which nine in ten genuine pictures lay."""
    return {
        # Each fold left out a fifth of the people.
        "people": max(1, round(old["people"] * 5 / 4)),
        "gallery_people": old["people"],
        "rounding": max(old["rounding"], 1e-295),
        "impostors": old["strangers"],
        "pairs": old["pairs"],
        "set_aside": np.empty(0, np.int64),
        "genuine": np.array([old["ceiling"]] if math.isfinite(old["ceiling"]) else []),
    }


def _empty_confirmation(features: Fields, recognizer: Record) -> Record | None:
    """It serves ``verify``, and the people who are enrolled from now on. Its filters are learnt from a random walk."""
    if len(shape := features.image_shape((1, 2))) != 2:
        return None
    network = confirming_network()
    network.fit(Stack(np.random.default_rng(0).standard_normal((4, 48, 48)).cumsum(axis=1).cumsum(axis=2)))
    network._state = network._fitted._replace(shape=shape)
    nobody = _histograms(write_features(network), np.empty((0, network._n_features_out)))
    labels = recognizer["labels"][:0]
    return recognizer | nobody | {"labels": labels, "sources": [], "fitted_templates": 0, "average_per_person": False}


_STATES = {
    "Eigenfaces": _decomposition,
    "TwoDPCA": _decomposition,
    "Fisherfaces": lambda old: old | {"image_shape": old["shape"], "spectrum": _spectrum(old["spectrum"])},
    "PCANet": lambda old: old | {"image_shape": old["shape"], "unit_curve": None},
    "FaceRecognizer": _recognizer,
}
