"""Commands that build and use a recognizer."""

import os
import unicodedata
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from .._base.errors import blaming
from .._base.labels import alike_spellings
from .._base.progress import step
from .._base.types import Array
from ..datasets.unlabelled import find_images, holds_images, read_images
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
    person: options.Person = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace a model even if it has enrolments, or people whom DATA lacks.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Train a recognizer on a data set and save it."""
    recipe = options.Recipe(components, metric, side, whiten, standardize, skip, average_per_person, false_accept_rate)
    recognizer, *others = recipe.recognizers([method]).values()
    if others:
        raise BadParameter("a model has one method", param_hint="--method")
    files.check_output(output, "model", is_model_file)
    with terminal.progress_bar():
        faces = options.read_faces(data, size, person)
        if not overwrite:
            _check_nothing_lost(output, faces.labels)
        with blaming(data):
            recognizer.fit(faces.images, faces.labels)
    with files.locked(output):
        # Again, because someone may have been enrolled during the fit.
        if not overwrite:
            _check_nothing_lost(output, faces.labels)
        save(recognizer, output)
    _confirm(f"Trained on {len(faces)} picture(s)", recognizer, output, as_json)


def _check_nothing_lost(path: Path, labels: Array) -> None:
    if not is_model_file(path):
        return
    try:
        gallery = files.load_recognizer(path)._fitted.gallery
    except ValueError as error:
        raise FileExistsError(f"{error}. Pass --overwrite to replace it") from error
    lacking = sorted(set(map(str, gallery.labels.tolist())) - set(map(str, labels.tolist())))
    enrolled = list(dict.fromkeys(gallery.labels[gallery.fitted :].tolist()))
    if lacking or enrolled:
        lost = "people whom the data set lacks" if lacking else "pictures that were enrolled after training"
        raise FileExistsError(
            f"{path}: this model has {lost} ({terminal.listed(lacking or enrolled, most=8)}), so it is left as it is. "
            "Choose another file, or pass --overwrite to lose them"
        )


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
        with blaming(model):
            recognizer.recalibrate(false_accept_rate)
    size, results = files.picture_size(recognizer, model), []
    with terminal.progress_bar():
        for start in range(0, len(paths), _BATCH):
            with step("Identifying", start, len(paths)):
                batch = paths[start : start + _BATCH]
                pictures = read_images(batch, size)
                with blaming(model):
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
    _refuse_path_as_name(name, images)
    paths = _pictures_in(images)
    with files.editing(model) as recognizer, terminal.progress_bar():
        label = _label(name, recognizer)
        if label not in recognizer.labels_ and (alike := _spelt_alike(label, recognizer)):
            raise ValueError(f"{model}: it knows {alike!r}; spell the name so, or choose one that differs by more")
        pictures = read_images(paths, files.picture_size(recognizer, model))
        with blaming(model):
            recognizer.enroll(pictures, label)
    _confirm(f"Enrolled {len(paths)} picture(s) of {name}", recognizer, model, as_json)


def remove(model: options.Model, name: Name, as_json: options.Json = False) -> None:
    """Delete a person's templates from a model."""
    with files.editing(model) as recognizer, blaming(model):
        recognizer.remove(_label(name, recognizer))
    _confirm(f"Removed {name}", recognizer, model, as_json)
    if not recognizer._fitted.forgets:
        terminal.note(
            f"The templates are gone, but the {type(recognizer.features_).__name__} features stay as they were learnt. "
            f"If {name} was among the training pictures, they still hold traces of that face until you train again."
        )


def _refuse_path_as_name(name: str, images: list[Path]) -> None:
    """A person may be named as their folder is, but only when the pictures are that folder's."""
    is_file, is_folder = os.path.isfile(name), os.path.isdir(name)  # noqa: PTH112, PTH113 - a long name is no error here
    if (
        is_folder
        and Path(name).name == name
        and all(image.resolve().is_relative_to(Path(name).resolve()) for image in images)
    ):
        return
    if name and (is_file or is_folder) and holds_images(Path(name)):
        kind = "a file" if is_file else "a folder of pictures"
        raise BadParameter(f"{name!r} is {kind}: give the person's name before the pictures", param_hint="NAME")


def _spelt_alike(label: Any, recognizer: FaceRecognizer) -> str | None:
    names = recognizer.classes_.tolist() if isinstance(label, str) else []
    return next((name for name in names if alike_spellings([name, label])), None)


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
        terminal.say(f"{action}. {path} now knows {terminal.counted_people(people)}{names and ': '}{names}")
