"""Commands that look into a model or a data set."""

import math
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from PIL import Image
from typer import Argument, Option

from .. import _core
from .._base.errors import blaming
from ..datasets.unlabelled import find_images, read_images
from ..features.eigenfaces import Eigenfaces
from ..photos.recognizer import PhotoRecognizer
from ..photos.subjects import subject_of
from ..pictures.alignment import Alignment
from ..recognition.recognizer import FaceRecognizer
from ..storage.models import load
from . import data as reading
from . import files, options, terminal

#: Names listed in a table; JSON has them all.
_MOST_LISTED = 50


def reconstruct(
    source: Annotated[
        Path,
        Argument(metavar="MODEL", help="An eigenfaces or 2DPCA model, or a data set to fit eigenfaces on."),
    ],
    images: options.Pictures,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The PNG file to write.")],
    components: Annotated[
        list[str] | None,
        Option(
            metavar="AMOUNTS",
            help="How many to rebuild from; repeat it, or use commas, for more columns. All by default.",
        ),
    ] = None,
    size: options.Size = None,
    person: options.Person = None,
    photos: options.FindFaces = False,
    color: Annotated[bool, Option("--color", help="Fit the eigenfaces of a data set in colour.")] = False,
    as_json: options.Json = False,
) -> None:
    """Rebuild pictures from a few components, and write each beside its original."""
    amounts = [options.parse_components(text) for texts in components or [] for text in texts.split(",")] or [None]
    if output.suffix.lower() != ".png":
        raise ValueError(f"{output}: the result is a PNG picture, so its name must end in .png")
    files.check_output(output, "picture", files.is_our_picture)
    with terminal.progress_bar():
        model, alignment = _decomposition(source, amounts, size, person, photos, color)
        paths = find_images(images)
        if alignment:
            originals = np.array([subject_of(path, None, alignment) for path in paths])
        else:
            originals = read_images(paths, files.picture_size(model, source), color=len(model.image_shape_) == 3)
        # An array file may have taught the model pixels on 0…1. Picture files are on 0…255.
        scale = 255 if np.abs(model.mean_face_).max() <= 1 else 1
        with blaming(source):
            rebuilt = [scale * model.reconstruct(originals / scale, amount) for amount in amounts]
    sheet = np.vstack(list(np.concatenate([originals, *rebuilt], axis=2)))
    files.write_picture(output, Image.fromarray(sheet.round().clip(0, 255).astype(np.uint8)))

    errors = np.transpose(
        [np.sqrt(np.mean((images - originals) ** 2, axis=tuple(range(1, images.ndim)))) for images in rebuilt]
    ).tolist()
    if as_json:
        return terminal.show_json(
            [
                {"path": str(path), "components": amounts, "rms_errors": row}
                for path, row in zip(paths, errors, strict=True)
            ]
        )
    columns = [f"RMS error, {amount or 'all'}" for amount in amounts]
    terminal.show_table(
        ["Picture", *columns],
        ([path, *(f"{error:.2f}" for error in row)] for path, row in zip(paths, errors, strict=True)),
    )
    return terminal.say(f"Wrote {output}")


def _decomposition(
    source: Path, amounts: list[Any], size: str | None, person: str | None, photos: bool, color: bool
) -> tuple[Any, Alignment | None]:
    if not _is_meant_as_model(source):
        faces, alignment, _ = reading.read(source, size, person, photos, color=color)
        with blaming(source):
            most = max(amounts) if all(isinstance(amount, int) for amount in amounts) else None
            return Eigenfaces(most).fit(faces.images), alignment
    model = load(source)
    alignment, model = model._fitted.alignment if isinstance(model, PhotoRecognizer) else None, files.of_crops(model)
    features = model.features_ if isinstance(model, FaceRecognizer) else model
    if not hasattr(features, "reconstruct"):
        raise ValueError(
            f"{source}: {type(features).__name__} cannot rebuild a picture; train with --method eigenfaces or 2dpca"
        )
    return features, alignment


def _is_meant_as_model(path: Path) -> bool:
    """A model whose header is damaged is still to be refused as a model, not as a data set."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(9)[4:] == b"\0\0\0\0{"


def info(
    path: Annotated[Path | None, Argument(metavar="PATH", help="A model file or a data set.")] = None,
    size: options.Size = None,
    person: options.Person = None,
    photos: options.FindFaces = False,
    as_json: options.Json = False,
) -> None:
    """Describe a model, a data set or, with no path, this installation."""
    facts: dict[str, Any]
    if path is None:
        facts = {
            "version": _core.__version__,
            "kernel": _core.kernel_name(),
            "threads": _core.get_num_threads(),
        }
    elif _is_meant_as_model(path):
        facts = _describe_model(load(path))
    else:
        with terminal.progress_bar():
            faces = reading.read(path, size, person, photos, quiet=True).faces
        facts = {
            "images": len(faces),
            "image_shape": faces.images.shape[1:],
            "dtype": faces.images.dtype.name,
        }
        facts |= _describe_people(faces.labels) | {
            "skipped": [f"{item.path} ({item.reason})" for item in faces.skipped]
        }
    if as_json:
        return terminal.show_json(facts)
    rows = [
        (name.replace("_", " "), value)
        for name, value in facts.items()
        if name not in ("labels", "skipped") and value is not None
    ]
    if labels := facts.get("labels"):
        rows.append(
            (
                "labels",
                terminal.listed(labels, _MOST_LISTED),
            )
        )
    return terminal.show_table(["", ""], rows + [("skipped", item) for item in facts.get("skipped", [])])


def _describe_people(labels: Any) -> dict[str, Any]:
    names = list(dict.fromkeys(labels.tolist()))
    return {"people": len(names), "labels": names}


def _describe_model(model: Any) -> dict[str, Any]:
    facts = {"model": type(model).__name__, "image_shape": model.image_shape_}
    model = files.of_crops(model)
    features = model.features_ if isinstance(model, FaceRecognizer) else model
    facts |= {"features": repr(features), "components": getattr(features, "n_components_", None)}
    if isinstance(model, FaceRecognizer):
        threshold = model.threshold_ if math.isfinite(model.threshold_) else None
        facts |= {
            "metric": model.metric_,
            "false_accept_rate": model.false_accept_rate,
            "threshold": threshold,
            "templates": len(model.labels_),
        }
        facts |= _describe_people(model.labels_)
    return facts
