"""A labelled data set, as cropped faces or as photographs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from .._base.notes import note
from .._base.types import Array, Size
from ..datasets.faces import Faces, cropped_faces
from ..datasets.inventory import CONTACT_SHEET
from ..datasets.opening import DataSet, Pattern, open_data_set
from ..datasets.unlabelled import StrPath
from ..photos.recognizer import PhotoRecognizer
from ..photos.survey import Photograph, plain_subjects, survey, without_subject
from ..pictures.alignment import GREY_CROP, Alignment
from ..pictures.decoding import as_array, checked_size, picture_of
from ..pictures.drawing import with_boxes
from ..pictures.naming import Skipped
from ..pictures.stacking import LARGEST_CROP, check_same_size
from ..recognition.methods import usual_method
from ..recognition.recognizer import FaceRecognizer

#: Named recognizers, or a call that gives them once it is known whether the pictures are photographs.
type Methods = Mapping[str, FaceRecognizer] | Callable[[bool], Mapping[str, FaceRecognizer]]

#: Pictures that are named when they are left out, and that a report shows beside their crops.
_MOST_LISTED, _EXAMPLES = 20, 8


def usual_methods(photographs: bool) -> dict[str, FaceRecognizer]:
    return {usual_method(photographs): FaceRecognizer(usual_method(photographs))}


@dataclass(frozen=True)
class Data:
    #: From photographs: grey subjects, and a blank crop where there is none.
    faces: Faces[Any]
    recognizers: dict[str, FaceRecognizer]
    #: None for cropped faces.
    photographs: list[Photograph] | None = None
    #: The crop that each recognizer takes from a photograph, and under None the grey one.
    framings: dict[str | None, Alignment] = field(default_factory=dict)
    #: For a report: a picture's place, and its photograph with the subject's box.
    examples: dict[int, Array] = field(default_factory=dict)
    #: With a test set: how many of the pictures, at the start, are the training set.
    training_count: int | None = None

    @property
    def facts(self) -> dict[str, Any]:
        people = len(set(self.faces.labels.tolist()))
        return {"pictures": len(self.faces), "people": people, "photographs": self.photographs is not None}

    def trial(self, name: str) -> tuple[FaceRecognizer, Any, Array, tuple[Any, Array] | None]:
        """A recognizer of crops, its crops, their labels and the test set. No label has a say in choosing a subject."""
        recognizer, images, labels = self.recognizers[name], self.faces.images, self.faces.labels
        if self.photographs is not None:
            recognizer = PhotoRecognizer(recognizer)._new_recognizer()
            images = plain_subjects(self.photographs, self.framings[name])[0]
        if (count := self.training_count) is None:
            return recognizer, images, labels, None
        return recognizer, images[:count], labels[:count], (images[count:], labels[count:])

    def with_test_set(self, test: Data) -> Data:
        own, other = self.faces, test.faces
        check_same_size(other.paths[0], other.images.shape[1:], own.paths[0], own.images.shape[1:])
        # A folder's names are text, and a list's may be numbers.
        are_text = any(faces.labels.dtype.kind == "U" for faces in (own, other))
        labels = np.concatenate([faces.labels.astype(str) if are_text else faces.labels for faces in (own, other)])
        faces = Faces(
            np.concatenate([own.images, other.images]), labels, own.paths + other.paths, own.skipped + other.skipped
        )
        photographs = None if self.photographs is None else self.photographs + (test.photographs or [])
        return replace(self, faces=faces, photographs=photographs, training_count=len(own))


def read_data(
    path: StrPath,
    methods: Methods,
    size: Size | None,
    person: Pattern,
    photos: bool | None,
    *,
    with_examples: bool = False,
) -> Data:
    """Unless ``photos`` says which they are, pictures that are mostly over 240 pixels are photographs."""
    size = checked_size(size)
    with open_data_set(path, person) as data:
        note_passed_over(data.skipped)
        photos = data.usual_side() > LARGEST_CROP if photos is None else photos
        recognizers = dict(methods(photos) if callable(methods) else methods)
        if not photos:
            colour = any(recognizer._traits.framing.colour for recognizer in recognizers.values())
            return Data(cropped_faces(data, size, color=colour), recognizers)
        framings: dict[str | None, Alignment] = {None: GREY_CROP.sized(size)}
        framings |= {name: PhotoRecognizer(recognizer)._framing(size) for name, recognizer in recognizers.items()}
        photographs = survey(data.paths, data.jobs(data.paths), None, list(dict.fromkeys(framings.values())))
        refuse_faceless(path, photographs)
        faces = Faces(
            plain_subjects(photographs, framings[None])[0],
            data.labels,
            data.paths,
            data.skipped + without_subject(photographs),
        )
        return Data(faces, recognizers, photographs, framings, _examples(photographs, data) if with_examples else {})


def refuse_faceless(path: StrPath, photographs: Sequence[Photograph]) -> None:
    if not any(len(photograph.boxes) for photograph in photographs):
        raise ValueError(f"{path}: no face was found in any picture; if they are cropped already, pass photos=False")


def note_passed_over(skipped: Sequence[Skipped]) -> None:
    skipped = [one for one in skipped if not Path(one.path).name.startswith((".facepca-", CONTACT_SHEET))]
    for path, reason in skipped[:1]:
        note(f"Passed over {len(skipped)} file(s), such as {path} ({reason}); facepca info lists them.")


def note_left_out(skipped: Sequence[Skipped]) -> None:
    for path, reason in skipped[:_MOST_LISTED]:
        note(f"Left out {path}: {reason}")
    if skipped[_MOST_LISTED:]:
        note(f"Left out {len(skipped) - _MOST_LISTED} more; facepca info DATA --photos lists those with no subject.")


def _examples(photographs: Sequence[Photograph], data: DataSet) -> dict[int, Array]:
    boxes = {at: one.boxes[place] for at, one in enumerate(photographs) if (place := one.subject()) is not None}
    chosen, examples = list(boxes)[:: max(1, -(-len(boxes) // _EXAMPLES))], {}
    for place, content in data.jobs([data.paths[index] for index in chosen]):
        index = chosen[place]
        picture = picture_of(data.paths[index], content(), color=True)
        picture.thumbnail((320, 320))
        scale = picture.width / photographs[index].size[0]
        examples[index] = as_array(with_boxes(picture, [(tuple(scale * boxes[index]), "")]))
    return dict(sorted(examples.items()))
