"""Turns the tree of a format-2 file into today's, which is then read and checked as any other."""

from typing import Any

import numpy as np

from .._base.fields import Fields, Record
from ..features.pcanet import UnitCurve
from ..pictures.alignment import Alignment
from ..recognition.calibration import measure
from .photos import write_places
from .recognizer import read_matcher


def migrate(tree: Any) -> Record:
    change = _CHANGES.get(tree["estimator"], dict)
    migrated: Record = tree | {"fitted": change(tree["fitted"])}
    return migrated


def _matcher(old: Record) -> Record:
    new: Record = old | {
        "features": migrate(old["features"]),
        "units": np.ones(len(old["labels"])),
        "sources": [None] * len(old["labels"]),
    }
    if Fields(old).one_of("kind", ("histograms", "subspace")) == "subspace":
        # Unless a confirmation covers everyone, the old distances serve: the pictures to refit on are gone.
        measured = old["calibration"] and old["calibration"] | {
            "rounding": max(old["calibration"]["rounding"], 1e-295),
            "set_aside": np.empty(0, np.int64),
        }
        confirmation = old["confirmation"] and _matcher(old["confirmation"])
        is_confirmed = confirmation and np.isin(old["labels"], confirmation["labels"]).all()
        return new | {"calibration": None if is_confirmed else measured, "confirmation": confirmation}
    # A template ended in its picture's grain.
    curve, templates = (
        UnitCurve.from_record(Fields(old["yardstick"])),
        Fields(old).array("templates", None, None, types=["uint8"]),
    )
    new["features"]["fitted"]["unit_curve"] = curve._asdict()
    new |= {
        "metric": "cosine",
        "templates": np.ascontiguousarray(templates[:, :-1]),
        "units": curve(templates[:, -1]),
        "calibration": None,
        "peak": None,
        "confirmation": None,
    }
    if new["false_accept_rate"] is None:
        return new
    # Suspects move no threshold, but stay in the whitening until the gallery changes, so that the distances stay.
    plain = read_matcher(Fields(new | {"false_accept_rate": None}))
    return new | {"calibration": measure(plain.scorer, plain.prior, plain.scorer.folds)[0]._asdict()}


def _photos(old: Record) -> Record:
    places, (height, width) = old["alignment"], old["recognizer"]["fitted"]["features"]["fitted"]["image_shape"]
    eyes, mouth = ((places[f"{part}_gap"], places[f"{part}_level"]) for part in ("eye", "mouth"))
    landmarks = write_places(Alignment.frontal((height, width), eyes, mouth))
    return {"landmarks": landmarks, "recognizer": migrate(old["recognizer"])}


_CHANGES: dict[str, Any] = {
    "PCANet": lambda old: old | {"unit_curve": None},
    "FaceRecognizer": _matcher,
    "PhotoRecognizer": _photos,
}
