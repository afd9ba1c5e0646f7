"""The record of PhotoRecognizer."""

import numpy as np

from .._base.fields import Fields, Record
from ..photos.recognizer import PhotoRecognizer, Photos
from ..pictures.alignment import Alignment
from .recognizer import read_recognizer, write_recognizer


def write_places(alignment: Alignment) -> list[list[float] | None]:
    return [None if place is None else [place.real, place.imag] for place in alignment.places]


def write_photos(model: PhotoRecognizer) -> Record:
    alignment, recognizer, _ = model._fitted
    fitted = {"landmarks": write_places(alignment), "recognizer": write_recognizer(recognizer)}
    given = None if model.recognizer is None else write_recognizer(model.recognizer, fitted=False)
    return {"estimator": "PhotoRecognizer", "parameters": {"recognizer": given}, "fitted": fitted}


def read_photos(fields: Fields) -> PhotoRecognizer:
    fitted = fields.part("fitted")
    recognizer = read_recognizer(fitted.part("recognizer"))
    height, width, *channels = recognizer.image_shape_
    places = tuple(None if place is None else complex(*place) for place in fitted.items("landmarks", 5).values())
    used = np.array([place for place in places if place is not None])
    if len(used) < 2 or not (np.abs(used).max() < 100 * (height + width) and used.std() > 0.005 * width):
        raise ValueError(f"the landmarks' places {places} are out of range")
    model = PhotoRecognizer(
        fields.part("parameters").optional("recognizer", lambda part: read_recognizer(part, fitted=False))
    )
    model._state = Photos(Alignment(height, width, places, bool(channels)), recognizer, [])
    return model
