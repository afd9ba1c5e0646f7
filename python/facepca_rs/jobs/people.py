"""Building and changing a model file."""

import os
import stat
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from .._base.atomic import check_writable
from .._base.errors import blaming
from .._base.estimator import clone
from .._base.notes import listed, note
from .._base.sources import source_of
from .._base.types import Array, Size
from ..datasets.opening import Pattern
from ..datasets.unlabelled import StrPath, find_files, read_images
from ..photos.recognizer import PhotoRecognizer
from ..pictures.stacking import LARGEST_CROP, longer_side
from ..recognition.methods import usual_method
from ..recognition.recognizer import FaceRecognizer
from ..recognition.suspects import Suspect
from ..storage.models import is_model_file, save
from .data import note_left_out, read_data
from .grouping import is_unnamed_group
from .models import Recognizer, load_recognizer, new_label, of_crops, picture_size
from .outputs import check_output

_MOST_SUSPECTS = 20


def train(
    data: StrPath,
    output: StrPath | None = None,
    recognizer: FaceRecognizer | Callable[[bool], FaceRecognizer] | None = None,
    *,
    size: Size | None = None,
    person: Pattern = None,
    photos: bool | None = None,
    overwrite: bool = False,
) -> Recognizer:
    """Fit a recognizer on a data set of cropped faces or of photographs, and save it as ``output``.

    ``recognizer`` is cloned; a function gets whether the pictures are photographs, and gives one. Without
    ``overwrite``, a model that has enrolments, or people whom ``data`` lacks, is not replaced.
    """

    def methods(photographs: bool) -> dict[str, FaceRecognizer]:
        return {
            "": recognizer(photographs)
            if callable(recognizer)
            else recognizer or FaceRecognizer(usual_method(photographs))
        }

    if path := None if output is None else Path(output).expanduser():
        check_output(path, "model", is_model_file)
    read = read_data(data, methods, size, person, photos)
    labels, sources = read.faces.labels, np.array(list(map(source_of, read.faces.paths)), object)
    if path and not overwrite:
        _check_nothing_lost(path, labels)
    model: Recognizer
    with blaming(data):
        if read.photographs is None:
            model = clone(read.recognizers[""]).fit(read.faces.images, labels, sources)
        else:
            optional = np.array(list(map(is_unnamed_group, labels.tolist())), bool)
            model = PhotoRecognizer(read.recognizers[""])._fit_surveyed(
                read.photographs, labels, sources, read.framings[""], optional
            )
            note_left_out(model.skipped_)
    if path:
        with _locked(path):
            # Again, because someone may have been enrolled during the fit.
            if not overwrite:
                _check_nothing_lost(path, labels)
            save(model, path)
    _note_suspects(model.suspects_)
    return model


def _check_nothing_lost(path: Path, labels: Array) -> None:
    if not is_model_file(path):
        return
    try:
        gallery = of_crops(load_recognizer(path))._fitted.gallery
    except ValueError as error:
        raise FileExistsError(f"{error}. Pass overwrite=True to replace it") from error
    lacking = sorted(set(map(str, gallery.labels.tolist())) - set(map(str, labels.tolist())))
    enrolled = list(dict.fromkeys(gallery.labels[gallery.fitted :].tolist()))
    if lacking or enrolled:
        lost = "people whom the data set lacks" if lacking else "pictures that were enrolled after training"
        raise FileExistsError(
            f"{path}: this model has {lost} ({listed(lacking or enrolled, most=8)}), so it is left as it is. "
            "Choose another file, or pass overwrite=True to lose them"
        )


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """One writer at a time. The model itself cannot carry the lock, because a save replaces it."""
    from filelock import FileLock

    target = path.resolve()
    # Whoever may change a shared model must be able to open its lock, whoever made that.
    # In a sticky folder, such as /tmp, only its owner may, and another user's lock would be refused.
    user = f".{os.getuid()}" if sys.platform != "win32" and target.parent.stat().st_mode & stat.S_ISVTX else ""
    with FileLock(target.with_name(f".{target.name}{user}.lock"), mode=0o666):
        yield


@contextmanager
def editing(model: StrPath) -> Iterator[Recognizer]:
    """Gives the recognizer of a model file, and saves it at the end of the block. Other writers wait."""
    # A missing model is to fail before a lock file is made beside it.
    (path := Path(model).expanduser()).stat()
    check_writable(path)
    with _locked(path):
        recognizer = load_recognizer(path)
        yield recognizer
        save(recognizer, path)


def enroll_files(
    recognizer: Recognizer,
    paths: StrPath | Iterable[StrPath],
    label: Any,
    *,
    cropped: bool = False,
    trust: bool = False,
) -> int:
    """Enrol the pictures, and for photographs the videos, in these files and folders. Gives the count of new templates.

    A model of cropped faces refuses what is plainly a whole photograph, unless told that it is ``cropped``.
    ``trust`` is as for ``PhotoRecognizer.enroll``.
    """
    label, before = new_label(label, recognizer), len(recognizer.labels_)
    files, passed_over = find_files(paths, videos=isinstance(recognizer, PhotoRecognizer))
    if isinstance(recognizer, PhotoRecognizer):
        note_left_out(passed_over + recognizer.enroll(files, label, trust=trust).skipped_)
    else:
        size = picture_size(recognizer)
        if not cropped and (large := [file for file in files if longer_side(file) > max(LARGEST_CROP, 2 * max(size))]):
            raise ValueError(
                f"{large[0]}: this looks like a whole photograph, and the model takes cropped faces. "
                "Use a model that was trained on photographs or, if it is a cropped face, pass cropped=True"
            )
        recognizer.enroll(
            read_images(files, size, color=len(recognizer.image_shape_) > 2), label, map(source_of, files)
        )
        note_left_out(passed_over)
    _note_suspects([suspect for suspect in recognizer.suspects_ if label in suspect[1:]])
    return len(recognizer.labels_) - before


def _note_suspects(suspects: list[Suspect]) -> None:
    files = defaultdict(list)
    for source, label, looks_like in suspects:
        files[label, looks_like].append(source or "a picture without a file")
    for (label, looks_like), sources in list(files.items())[:_MOST_SUSPECTS]:
        note(f"Filed as {label}, but like {looks_like}: {listed(list(dict.fromkeys(sources)), _MOST_SUSPECTS)}")
    if files:
        more = " facepca info lists them all." * (len(files) > _MOST_SUSPECTS)
        note(f"They stay enrolled: facepca remove --picture deletes one, and facepca rename merges two names.{more}")
