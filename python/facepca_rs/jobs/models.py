"""What the jobs ask of a model."""

import unicodedata
from pathlib import Path
from typing import Any

from .._base.labels import alike_spellings
from .._base.types import Size
from ..datasets.unlabelled import StrPath
from ..photos.recognizer import PhotoRecognizer
from ..recognition.recognizer import FaceRecognizer
from ..storage.models import load

Recognizer = FaceRecognizer | PhotoRecognizer


def load_recognizer(path: StrPath) -> Recognizer:
    model = load(path)
    if not isinstance(model, Recognizer):
        raise ValueError(f"{path}: this holds {type(model).__name__} features, which know no people; use facepca train")
    return model


def is_meant_as_model(path: Path) -> bool:
    """A model whose header is damaged is still to be refused as a model, not as a data set."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(9)[4:] == b"\0\0\0\0{"


def of_crops(model: Any) -> Any:
    """The model without its finder."""
    return model.recognizer_ if isinstance(model, PhotoRecognizer) else model


def picture_size(model: Any) -> Size:
    if len(model.image_shape_) < 2:
        raise ValueError("the model was fitted on flat rows, so it has no picture size")
    height, width = model.image_shape_[:2]
    return height, width


def label_of(name: Any, recognizer: Recognizer) -> Any:
    """A name as it is typed, as a label of this model."""
    if not isinstance(name, str):
        return name
    if not name.strip():
        raise ValueError("the name is empty")
    if recognizer.labels_.dtype.kind == "U":
        # As load_faces spells the names of folders.
        return name if name in recognizer.labels_ else unicodedata.normalize("NFC", name)
    try:
        return float(name) if recognizer.labels_.dtype.kind == "f" else int(name)
    except ValueError:
        raise ValueError(f"this model's labels are numbers, so {name!r} cannot be one") from None


def new_label(name: Any, recognizer: Recognizer, replaced: Any = None) -> Any:
    """A second spelling of an enrolled name would split one person in two."""
    label = label_of(name, recognizer)
    if isinstance(label, str) and label not in recognizer.labels_:
        for other in recognizer.classes_.tolist():
            if other != replaced and alike_spellings([other, label]):
                raise ValueError(f"{other!r} is enrolled already; use that spelling, or another name")
    return label
