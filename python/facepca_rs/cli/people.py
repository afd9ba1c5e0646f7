"""Commands that build and change a recognizer."""

import os
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from .._base.errors import blaming
from .._base.labels import alike_spellings
from .._base.stack import Stack
from .._base.types import Array
from ..datasets.unlabelled import find_images, holds_images
from ..photos.recognizer import PhotoRecognizer
from ..recognition.pixels import blank
from ..storage.models import is_model_file, save
from . import data as reading
from . import files, options, terminal

Name = Annotated[str, Argument(metavar="NAME", help="The person's label.")]


def train(
    data: options.Data,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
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
    photos: options.Photos = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace a model even if it has enrolments, or people whom DATA lacks.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Train a recognizer on a data set and save it."""
    recipe = options.Recipe(components, metric, side, whiten, standardize, skip, average_per_person, false_accept_rate)
    recognizers = recipe.recognizers([method])
    recognizer, *others = recognizers.values()
    if others:
        raise BadParameter("a model has one method", param_hint="--method")
    files.check_output(output, "model", is_model_file)
    with terminal.progress_bar():
        faces, alignment, _ = reading.read(data, size, person, photos)
        if alignment:
            options.suited_to_photographs(recognizers)
        if not overwrite:
            _check_nothing_lost(output, faces.labels)
        _refuse_blank(faces.images, faces.paths)
        with blaming(data):
            recognizer.fit(faces.images, faces.labels)
    with files.locked(output):
        # Again, because someone may have been enrolled during the fit.
        if not overwrite:
            _check_nothing_lost(output, faces.labels)
        save(recognizer if alignment is None else PhotoRecognizer._around(recognizer, alignment), output)
    _confirm(f"Trained on {len(faces)} {'photograph' if alignment else 'picture'}(s)", recognizer, output, as_json)


def _check_nothing_lost(path: Path, labels: Array) -> None:
    if not is_model_file(path):
        return
    try:
        gallery = files.of_crops(files.load_recognizer(path))._fitted.gallery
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


def enroll(model: options.Model, name: Name, images: options.Pictures, as_json: options.Json = False) -> None:
    """Add a person, or more pictures of one, to a model without training it again."""
    _refuse_path_as_name(name, images)
    paths = find_images(images)
    with files.editing(model) as recognizer, terminal.progress_bar():
        label = _label(name, recognizer)
        if label not in recognizer.labels_ and (alike := _spelt_alike(label, recognizer)):
            raise ValueError(f"{model}: {alike!r} is enrolled already; use that spelling, or another name")
        left_out = []
        if isinstance(recognizer, PhotoRecognizer):
            left_out = recognizer.enroll(paths, label).skipped_
        else:
            pictures = reading.crops_for(recognizer, model, paths)
            _refuse_blank(pictures, paths)
            with blaming(model):
                recognizer.enroll(pictures, label)
    reading.note_left_out(left_out)
    _confirm(f"Enrolled {len(paths) - len(left_out)} picture(s) of {name}", recognizer, model, as_json)


def remove(model: options.Model, name: Name, as_json: options.Json = False) -> None:
    """Delete a person's templates from a model."""
    with files.editing(model) as recognizer, blaming(model):
        recognizer.remove(_label(name, recognizer))
    _confirm(f"Removed {name}", recognizer, model, as_json)
    if (crops := files.of_crops(recognizer))._fitted.traits.learns_people:
        terminal.note(
            f"The templates are gone, but the {type(crops.features_).__name__} features stay as they were learnt. "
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


def _spelt_alike(label: Any, recognizer: files.Recognizer) -> str | None:
    names = recognizer.classes_.tolist() if isinstance(label, str) else []
    return next((name for name in names if alike_spellings([name, label])), None)


def _refuse_blank(pictures: Array, paths: Sequence[object]) -> None:
    """The library would refuse it too, but by its number."""
    if (are_blank := blank(Stack(pictures))).any():
        raise ValueError(f"{paths[int(are_blank.argmax())]}: the picture is blank, so it shows nobody; leave it out")


def _label(name: str, recognizer: files.Recognizer) -> Any:
    if not name.strip():
        raise ValueError("the name is empty")
    if recognizer.labels_.dtype.kind == "U":
        # As load_faces spells the names of folders.
        return name if name in recognizer.labels_ else unicodedata.normalize("NFC", name)
    try:
        return float(name) if recognizer.labels_.dtype.kind == "f" else int(name)
    except ValueError:
        raise ValueError(f"this model's labels are numbers, so {name!r} cannot be one") from None


def _confirm(action: str, recognizer: files.Recognizer, path: Path, as_json: bool) -> None:
    people = len(recognizer.classes_)
    if as_json:
        terminal.show_json({"model": str(path), "people": people, "templates": len(recognizer.labels_)})
    else:
        names = terminal.listed(list(dict.fromkeys(recognizer.labels_.tolist())), most=8)
        terminal.say(f"{action}. {path} now knows {terminal.counted_people(people)}{names and ': '}{names}")
