"""Plain facts about a model, a data set or the installation."""

import math
from pathlib import Path
from typing import Any

from .. import _core
from .._base.types import Size
from ..datasets.faces import load_faces
from ..datasets.opening import Pattern
from ..datasets.unlabelled import StrPath
from ..recognition.recognizer import FaceRecognizer
from ..storage.models import load
from .models import is_meant_as_model, of_crops


def describe(
    path: StrPath | None = None, *, size: Size | None = None, person: Pattern = None, photos: bool = False
) -> dict[str, Any]:
    """A model file, a data set or, with no path, this installation, as values that JSON can hold."""
    if path is None:
        return {"version": _core.__version__, "kernel": _core.kernel_name(), "threads": _core.get_num_threads()}
    if is_meant_as_model(Path(path).expanduser()):
        return _of_model(load(path))
    faces = load_faces(path, size=size, person=person, find_faces=photos)
    facts = {"images": len(faces), "image_shape": faces.images.shape[1:], "dtype": faces.images.dtype.name}
    return facts | _of_people(faces.labels) | {"skipped": [f"{item.path} ({item.reason})" for item in faces.skipped]}


def _of_people(labels: Any) -> dict[str, Any]:
    names = list(dict.fromkeys(labels.tolist()))
    return {"people": len(names), "labels": names}


def _of_model(model: Any) -> dict[str, Any]:
    facts = {"model": type(model).__name__, "image_shape": model.image_shape_}
    model = of_crops(model)
    features = model.features_ if isinstance(model, FaceRecognizer) else model
    facts |= {"features": repr(features), "components": getattr(features, "n_components_", None)}
    if not isinstance(model, FaceRecognizer):
        return facts
    pictures = zip(model.labels_.tolist(), model.sources_, strict=True)
    return facts | {
        "metric": model.metric_,
        "false_accept_rate": model.false_accept_rate,
        "threshold": model.threshold_ if math.isfinite(model.threshold_) else None,
        "templates": len(model.labels_),
        **_of_people(model.labels_),
        "pictures": [{"label": label, "source": source} for label, source in pictures],
        "suspects": [suspect._asdict() for suspect in model.suspects_],
    }
