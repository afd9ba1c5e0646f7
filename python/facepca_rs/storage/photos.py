"""The record of PhotoRecognizer."""

from ..photos.alignment import Alignment
from ..photos.recognizer import PhotoRecognizer, Photos
from .fields import Fields, Record
from .recognizer import read_recognizer, write_recognizer

_PLACES = ("eye_gap", "eye_level", "mouth_gap", "mouth_level")


def write_photos(model: PhotoRecognizer) -> Record:
    alignment, recognizer, _ = model._fitted
    fitted = {
        "alignment": {name: getattr(alignment, name) for name in _PLACES},
        "recognizer": write_recognizer(recognizer),
    }
    given = None if model.recognizer is None else write_recognizer(model.recognizer, fitted=False)
    return {"estimator": "PhotoRecognizer", "parameters": {"recognizer": given}, "fitted": fitted}


def read_photos(fields: Fields) -> PhotoRecognizer:
    fitted = fields.part("fitted")
    recognizer, places = (
        read_recognizer(fitted.part("recognizer")),
        [fitted.part("alignment")[name] for name in _PLACES],
    )
    height, width = recognizer.image_shape_
    if not all(isinstance(place, float) and abs(place) < 100 for place in places) or places[0] < 0.01:
        raise ValueError(f"the alignment {places} is out of range")
    model = PhotoRecognizer(
        fields.part("parameters").optional("recognizer", lambda part: read_recognizer(part, fitted=False))
    )
    model._state = Photos(Alignment(height, width, *places), recognizer, [])
    return model
