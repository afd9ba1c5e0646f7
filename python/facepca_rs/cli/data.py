"""DATA, as cropped faces or as photographs."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from .._base.errors import blaming
from .._base.types import Array
from ..datasets.unlabelled import read_images
from ..photos.subjects import Photograph, left_out, plain_subjects
from ..pictures.alignment import GREY_CROP, Alignment
from ..pictures.naming import Skipped
from ..pictures.stacking import file_jobs, usual_side
from ..recognition.recognizer import FaceRecognizer
from . import files, options, terminal
from .options import suited_to_photographs

if TYPE_CHECKING:
    from ..datasets.faces import Faces

#: Cropped sets are smaller than this, and photographs larger.
LARGEST_CROP = 240
#: Pictures that are named when they are left out, and that a report shows beside their crops.
_MOST_LISTED, _EXAMPLES = 20, 8


class Data(NamedTuple):
    faces: "Faces[Any]"
    #: None for cropped faces.
    alignment: Alignment | None
    #: For a report: a picture's place, and its photograph with the subject's box.
    examples: dict[int, Array]

    @property
    def counts(self) -> dict[str, int]:
        return {"pictures": len(self.faces), "people": len(set(self.faces.labels.tolist()))}


def read(
    path: Path,
    size: str | None,
    person: str | None,
    photos: bool | None,
    *,
    to_evaluate: bool = False,
    to_report: bool = False,
    quiet: bool = False,
    color: bool = False,
) -> Data:
    """For an evaluation, labels must not choose the subjects, and a picture without one stays as a blank crop."""
    from ..datasets.faces import Faces, cropped_faces, photographs_of, subject_faces
    from ..datasets.opening import open_data_set

    shape, examples = options.parse_size(size), {}
    with open_data_set(path, person) as data:
        if data.skipped and not quiet:
            first = data.skipped[0]
            terminal.note(
                f"Passed over {len(data.skipped)} file(s), such as {first.path} ({first.reason}); "
                "facepca info lists them."
            )
        if not (data.usual_side() > LARGEST_CROP if photos is None else photos):
            return Data(cropped_faces(data, shape, color=color), None, {})
        alignment = GREY_CROP.sized(shape)
        photographs = photographs_of(data, alignment)
        if not any(photograph.faces for photograph in photographs):
            raise ValueError(f"{path}: no face was found in any picture; if they are cropped already, pass --cropped")
        if to_report:
            examples = _examples(photographs, data)
    if to_evaluate or to_report:
        crops, found = plain_subjects(photographs, alignment)
        missed = left_out(photographs, found)
        faces = Faces(crops, data.labels, data.paths, data.skipped + missed)
    else:
        with blaming(path):
            faces = subject_faces(data, photographs, alignment)
        missed = faces.skipped[len(data.skipped) :]
    if not quiet:
        note_left_out(missed)
    return Data(faces, alignment, examples)


def are_photographs(paths: Sequence[object]) -> bool:
    """By the median of the longer sides of a few of these files."""
    return usual_side(list(map(str, paths)), file_jobs) > LARGEST_CROP


def crops_for(recognizer: FaceRecognizer, model: Path, paths: Sequence[Path], warns: bool = True) -> Array:
    """The pictures at the size of a model of cropped faces. They may be large crops, so photographs get only a note."""
    size = files.picture_size(recognizer, model)
    crops = read_images(paths, size)
    if warns and max(size) <= LARGEST_CROP and are_photographs(paths):
        terminal.note(
            f"{model} takes each whole picture as one cropped face. If these are ordinary photographs, "
            "use a model that was trained on photographs."
        )
    return crops


def note_left_out(skipped: Sequence[Skipped]) -> None:
    for path, reason in skipped[:_MOST_LISTED]:
        terminal.note(f"Left out {path}: {reason}")
    if skipped[_MOST_LISTED:]:
        terminal.note(f"Left out {len(skipped) - _MOST_LISTED} more; facepca info DATA --photos lists them.")


def _examples(photographs: Sequence[Photograph], data: Any) -> dict[int, Array]:
    from ..photos.drawing import with_boxes
    from ..pictures.decoding import as_array, picture_of

    subjects = {at: one.faces[place] for at, one in enumerate(photographs) if (place := one.plain_subject) is not None}
    chosen, examples = list(subjects)[:: max(1, -(-len(subjects) // _EXAMPLES))], {}
    for place, content in data.jobs([data.paths[index] for index in chosen]):
        index = chosen[place]
        picture = picture_of(data.paths[index], content(), color=True)
        picture.thumbnail((320, 320))
        scale = picture.width / photographs[index].size[0]
        examples[index] = as_array(with_boxes(picture, [(tuple(scale * value for value in subjects[index].box), "")]))
    return dict(sorted(examples.items()))


def read_for(recognizers: dict[str, FaceRecognizer], path: Path, *how: Any, **purpose: Any) -> Data:
    """Reads the data set, and suits the recognizers to it."""
    data = read(path, *how, **purpose)
    if data.alignment:
        suited_to_photographs(recognizers)
    return data
