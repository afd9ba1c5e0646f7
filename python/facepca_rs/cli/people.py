"""Commands that build and use a recognizer."""

import os
import unicodedata
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from .._base.progress import step
from ..datasets.unlabelled import find_images, read_images
from ..recognition.recognizer import FaceRecognizer
from ..storage.models import is_model_file, save
from . import files, options, terminal

Name = Annotated[str, Argument(metavar="NAME", help="The person's label.")]

#: Pictures decoded at a time by ``identify``.
_BATCH = 512


def train(
    data: options.Data,
    output: Annotated[Path, Option("--output", "-o", help="The model file to write.")],
    method: options.Method = "pcanet",
    components: options.Components = None,
    metric: options.Metric = None,
    side: options.Side = None,
    whiten: options.Whiten = False,
    standardize: options.Standardize = False,
    skip: options.Skip = 0,
    average_per_person: options.Average = False,
    false_accept_rate: options.Rate = "0.01",
    size: options.Size = None,
    as_json: options.Json = False,
) -> None:
    """Train a recognizer on a data set and save it."""
    recipe = options.Recipe(components, metric, side, whiten, standardize, skip, average_per_person, false_accept_rate)
    recognizer, *others = recipe.recognizers([method]).values()
    if others:
        raise BadParameter("a model has one method", param_hint="--method")
    files.check_output(output, "model", is_model_file)
    with terminal.progress_bar():
        faces = options.read_faces(data, size)
        with files.blaming(data):
            recognizer.fit(faces.images, faces.labels)
    with files.locked(output):
        save(recognizer, output)
    _confirm(f"Trained on {len(faces)} picture(s)", recognizer, output, as_json)


def identify(
    model: options.Model,
    images: options.Pictures,
    false_accept_rate: Annotated[
        float | None, Option(metavar="RATE", help="Another rate than the model's, for this run.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Name the person in each picture, or say that they are unknown."""
    recognizer, paths = files.load_recognizer(model), _pictures_in(images)
    if false_accept_rate is not None:
        with files.blaming(model):
            recognizer.recalibrate(false_accept_rate)
    size, results = files.picture_size(recognizer, model), []
    with terminal.progress_bar():
        for start in range(0, len(paths), _BATCH):
            with step("Identifying", start, len(paths)):
                batch = paths[start : start + _BATCH]
                pictures = read_images(batch, size)
                with files.blaming(model):
                    found = recognizer.identify(pictures)
            rows = zip(map(str, batch), found.labels, found.nearest.tolist(), found.distances.tolist(), strict=True)
            results += [dict(zip(("path", "label", "nearest", "distance"), row, strict=True)) for row in rows]
    if as_json:
        return terminal.show_json(results)
    return terminal.show_table(
        ["Picture", "Person", "Nearest", f"Distance (known up to {recognizer.threshold_:.4f})"],
        (
            (
                row["path"],
                "(unknown)" if row["label"] is None else row["label"],
                row["nearest"],
                f"{row['distance']:.4f}",
            )
            for row in results
        ),
    )


def enroll(model: options.Model, name: Name, images: options.Pictures, as_json: options.Json = False) -> None:
    """Add a person, or more pictures of one, to a model without training it again."""
    if os.path.isfile(name) and Path(name).suffix:  # noqa: PTH113 - a long name is no error here
        raise BadParameter(f"{name!r} is a file: give the person's name before the pictures", param_hint="NAME")
    paths = _pictures_in(images)
    with files.editing(model) as recognizer, terminal.progress_bar():
        pictures = read_images(paths, files.picture_size(recognizer, model))
        with files.blaming(model):
            recognizer.enroll(pictures, _label(name, recognizer))
    _confirm(f"Enrolled {len(paths)} picture(s) of {name}", recognizer, model, as_json)


def remove(model: options.Model, name: Name, as_json: options.Json = False) -> None:
    """Delete a person's templates from a model."""
    with files.editing(model) as recognizer, files.blaming(model):
        recognizer.remove(_label(name, recognizer))
    _confirm(f"Removed {name}", recognizer, model, as_json)
    if not recognizer._fitted.forgets:
        terminal.note(
            f"The templates are gone, but the {type(recognizer.features_).__name__} features stay as they were learnt. "
            f"If {name} was among the training pictures, they still hold traces of that face until you train again."
        )


def _pictures_in(paths: list[Path]) -> list[Path]:
    if not (found := find_images(paths)):
        raise ValueError(f"{paths[0]}: no pictures here")
    return found


def _label(name: str, recognizer: FaceRecognizer) -> Any:
    if not name.strip():
        raise ValueError("the name is empty")
    if recognizer.labels_.dtype.kind == "U":
        # As load_faces spells the names of folders.
        return name if name in recognizer.labels_ else unicodedata.normalize("NFC", name)
    try:
        return float(name) if recognizer.labels_.dtype.kind == "f" else int(name)
    except ValueError:
        raise ValueError(f"this model's labels are numbers, so {name!r} cannot be one") from None


def _confirm(action: str, recognizer: FaceRecognizer, path: Path, as_json: bool) -> None:
    people = len(recognizer.classes_)
    if as_json:
        terminal.show_json({"model": str(path), "people": people, "templates": len(recognizer.labels_)})
    else:
        names = terminal.listed(list(dict.fromkeys(recognizer.labels_.tolist())), most=8)
        terminal.say(
            f"{action}. {path} now knows {people} {'person' if people == 1 else 'people'}{names and ': '}{names}"
        )
