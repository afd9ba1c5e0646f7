"""Pictures beside their reconstructions."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from .._base.errors import blaming
from .._base.estimator import clone
from .._base.types import Size
from ..datasets.faces import faces_of
from ..datasets.opening import Pattern, open_data_set
from ..datasets.unlabelled import StrPath, find_files, read_images
from ..features.eigenfaces import Eigenfaces
from ..photos.recognizer import PhotoRecognizer
from ..photos.survey import subject_of
from ..pictures.alignment import GREY_CROP, Alignment
from ..pictures.decoding import checked_size
from ..recognition.recognizer import FaceRecognizer
from ..storage.models import load
from .data import note_passed_over
from .models import is_meant_as_model, of_crops, picture_size
from .outputs import Inputs, check_output, is_our_picture, write_picture


def reconstruct_files(
    source: StrPath,
    paths: StrPath | Iterable[StrPath],
    output: StrPath,
    components: Sequence[Any] = (None,),
    *,
    features: Any = None,
    size: Size | None = None,
    person: Pattern = None,
    photos: bool = False,
    color: bool = False,
) -> dict[Path, list[float]]:
    """Write a PNG of each picture beside its reconstructions, and give their RMS errors.

    ``source`` is a model file, or pictures to fit ``features`` on: by default eigenfaces. Only Fisherfaces need labels.
    """
    source, output = Path(source).expanduser(), Path(output).expanduser()
    if output.suffix.lower() != ".png":
        raise ValueError(f"{output}: the result is a PNG picture, so its name must end in .png")
    check_output(output, "picture", is_our_picture)
    files = list(dict.fromkeys(find_files(paths)[0]))
    Inputs(files).refuse(output)
    if is_meant_as_model(source):
        if features is not None:
            raise ValueError(f"{source}: this model is fitted already, so it takes no method or setting of one")
        model, alignment = _decomposition(source)
    else:
        model, alignment = _able_to_rebuild(source, features or Eigenfaces()), GREY_CROP.sized(size) if photos else None
        with open_data_set(source, person, is_labelled=model._needs_labels or person is not None) as data:
            faces = faces_of(data, checked_size(size), color=color, find_faces=photos)
        note_passed_over(faces.skipped)
        if model.n_components is None and all(isinstance(amount, int) for amount in components):
            model = clone(model).set_params(n_components=max(components))
        with blaming(source):
            model = clone(model).fit(faces.images, faces.labels)
    if alignment:
        originals = np.array([subject_of(file, None, alignment) for file in files])
    else:
        originals = read_images(files, picture_size(model), color=len(model.image_shape_) == 3)
    # An array file may have taught the model pixels on 0…1. Picture files are on 0…255.
    scale = 255 if np.abs(model.mean_face_).max() <= 1 else 1
    with blaming(source):
        rebuilt = [scale * model.reconstruct(originals / scale, amount) for amount in components]
    sheet = np.vstack(list(np.concatenate([originals, *rebuilt], axis=2)))
    write_picture(output, Image.fromarray(sheet.round().clip(0, 255).astype(np.uint8)))
    errors = [np.sqrt(np.mean((images - originals) ** 2, axis=tuple(range(1, images.ndim)))) for images in rebuilt]
    return dict(zip(files, np.transpose(errors).tolist(), strict=True))


def _decomposition(path: Path) -> tuple[Any, Alignment | None]:
    model = load(path)
    alignment, model = model._fitted.alignment if isinstance(model, PhotoRecognizer) else None, of_crops(model)
    return _able_to_rebuild(path, model.features_ if isinstance(model, FaceRecognizer) else model), alignment


def _able_to_rebuild(source: Path, features: Any) -> Any:
    if not hasattr(features, "reconstruct"):
        raise ValueError(
            f"{source}: {type(features).__name__} cannot rebuild a picture; use --method eigenfaces or 2dpca"
        )
    return features
