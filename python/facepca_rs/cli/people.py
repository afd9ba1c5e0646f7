"""Commands that build and change a recognizer."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from .. import jobs
from .._base.errors import blaming
from .._base.notes import listed
from ..datasets.unlabelled import holds_images
from ..jobs.models import Recognizer, label_of, new_label, of_crops
from ..photos.recognizer import PhotoRecognizer
from . import options, terminal

Name = Annotated[str, Argument(metavar="NAME", help="The person's label.")]


@options.with_recipe
def train(
    data: options.Data,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    recipe: options.Recipe,
    method: options.Method = None,
    size: options.Size = None,
    person: options.Person = None,
    photos: options.Photos = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace a model even if it has enrolments, or people whom DATA lacks.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Train a recognizer on a data set and save it."""
    if method and "," in method:
        raise BadParameter("a model has one method", param_hint="--method")
    methods = recipe.methods([method] if method else None)
    with terminal.progress_bar():
        model = jobs.train(
            data,
            output,
            lambda photographs: next(iter(methods(photographs).values())),
            size=options.parse_size(size),
            person=person,
            photos=photos,
            overwrite=overwrite,
        )
    count = len(model.labels_) if not recipe.average_per_person else "the means of the"
    if isinstance(model, PhotoRecognizer):
        took = f"Trained on {count} photograph(s), in which the faces were first found (--cropped takes pictures whole)"
    else:
        took = f"Trained on {count} picture(s), taken whole as cropped faces (--photos finds the faces in photographs)"
    _confirm(took, model, output, as_json)


def enroll(
    model: options.Model,
    name: Name,
    images: Annotated[list[Path], Argument(metavar="IMAGE...", help="Pictures or videos, or folders of them.")],
    cropped: Annotated[
        bool, Option("--cropped", help="For a model of cropped faces: these large pictures are crops too.")
    ] = False,
    trust: Annotated[
        bool, Option("--trust", help="Enrol a face even if it is like another enrolled person's.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Add a person, or more pictures of one, to a model without training it again."""
    _refuse_path_as_name(name, images)
    with jobs.editing(model) as recognizer, terminal.progress_bar():
        count = jobs.enroll_files(recognizer, images, name, cropped=cropped, trust=trust)
    _confirm(f"Enrolled {count} picture(s) of {name}", recognizer, model, as_json)


def remove(
    model: options.Model,
    name: Annotated[str | None, Argument(metavar="NAME", help="The person's label.")] = None,
    pictures: Annotated[
        list[str] | None,
        Option("--picture", metavar="FILE", help="Delete only what came from this file. Repeat it for more."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Delete a person's templates from a model, or those of one picture."""
    if name is None and not pictures:
        raise BadParameter("give a person, or --picture FILE", param_hint="NAME")
    with jobs.editing(model) as recognizer, blaming(model):
        label = label_of(name, recognizer)
        for source in dict.fromkeys(pictures) if pictures else [None]:
            recognizer.remove(label, source=source)
    _confirm(f"Removed {listed(pictures, 8) if pictures else name}", recognizer, model, as_json)
    if (crops := of_crops(recognizer))._fitted.traits.learns_people:
        terminal.note(
            f"The templates are gone, but the {type(crops.features_).__name__} features stay as they were learnt. "
            "If that face was among the training pictures, they still hold traces of it until you train again."
        )


def rename(
    model: options.Model,
    old: Annotated[str, Argument(metavar="OLD", help="The person's label.")],
    new: Annotated[str, Argument(metavar="NEW", help="Their new label. If someone has it, the two become one.")],
    as_json: options.Json = False,
) -> None:
    """Give a person another name, or merge two names."""
    with jobs.editing(model) as recognizer, blaming(model):
        before = label_of(old, recognizer)
        after = new_label(new, recognizer, replaced=before)
        merges = after != before and after in recognizer.labels_
        recognizer.rename(before, after)
    _confirm(f"Merged {old} into {new}" if merges else f"Renamed {old} to {new}", recognizer, model, as_json)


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


def _confirm(action: str, recognizer: Recognizer, path: Path, as_json: bool) -> None:
    people, photographs = len(recognizer.classes_), isinstance(recognizer, PhotoRecognizer)
    if as_json:
        terminal.show_json(
            {"model": str(path), "people": people, "templates": len(recognizer.labels_), "photographs": photographs}
        )
    else:
        names = listed(list(dict.fromkeys(recognizer.labels_.tolist())), most=8)
        terminal.say(f"{action}. {path} now knows {terminal.counted_people(people)}{names and ': '}{names}")
