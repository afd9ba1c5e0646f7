"""Who is in which files."""

import os
import shutil
from array import array
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._base import checks, progress
from .._base.atomic import replacing
from .._base.notes import note
from .._base.parallel import map_in_order
from .._base.threads import get_num_threads
from .._base.types import Array
from ..datasets.unlabelled import StrPath, find_files, read_images
from ..photos.appearances import Appearance
from ..photos.finder import one_picture, threads_for
from ..photos.recognizer import Match, PhotoRecognizer
from ..pictures import video
from ..pictures.naming import unreadable
from ..pictures.stacking import LARGEST_CROP, longer_side
from ..recognition.recognizer import FaceRecognizer
from .copies import Drawing
from .folders import OutputFolder, file_name
from .models import Recognizer, label_of, picture_size

#: Cropped pictures that are decoded at a time.
_BATCH = 512
#: Files that are named when they are passed over.
_MOST_LISTED = 20


class FaceInFrame(NamedTuple):
    frame: int
    time: float
    box: tuple[float, ...]
    appearance: Appearance


@dataclass(frozen=True)
class FileResult:
    path: Path
    #: A picture's faces. A model of cropped faces gives one, whose box is empty.
    matches: list[Match] = field(default_factory=list)
    #: A video's tracks, in order of their start; None for a picture.
    appearances: list[Appearance] | None = None
    #: The enrolled people who are not in the video.
    absent: list[Any] = field(default_factory=list)
    #: Why the file, or a part of the video, could not be read.
    error: str | None = None
    #: For each face of each frame: the frame, the time, the track and the box. It is compact, as a video may be long.
    _rows: Array = field(default_factory=lambda: np.empty((0, 7)), repr=False, compare=False)

    @property
    def people(self) -> list[Any]:
        faces: list[Any] = self.appearances or self.matches
        return list(dict.fromkeys(face.label for face in faces if face.label is not None))

    def faces_in_frames(self) -> Iterator[FaceInFrame]:
        by_track = {appearance.track: appearance for appearance in self.appearances or []}
        for row in self._rows:
            frame, time, track, *box = row.tolist()
            if track in by_track:
                yield FaceInFrame(int(frame), time, tuple(box), by_track[track])

    def without_frames(self) -> FileResult:
        return replace(self, _rows=np.empty((0, 7)))

    def of(self, label: Any) -> FileResult:
        appearances = self.appearances and [one for one in self.appearances if one.label == label]
        matches, absent = (
            [one for one in self.matches if one.label == label],
            [one for one in self.absent if one == label],
        )
        return replace(self, matches=matches, appearances=appearances, absent=absent)


def identify_files(
    recognizer: Recognizer,
    paths: StrPath | Iterable[StrPath],
    *,
    threshold: float | None = None,
    only: Any = None,
    draw: StrPath | None = None,
    sort: StrPath | None = None,
    font: StrPath | None = None,
) -> Iterator[FileResult]:
    """A result for each picture and video in these files and folders, also for one that cannot be read.

    Parameters
    ----------
    only
        A person. Other faces, and the files without this person, are left out.
    draw
        A folder for copies with boxes and names, in ``font`` if that file has their letters.
    sort
        A folder in which each file is copied into the subfolder of every person whom it shows.
    """
    roots = [Path(path).expanduser() for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    threshold = None if threshold is None else checks.distance("threshold", threshold)
    if only is not None and (only := label_of(only, recognizer)) not in recognizer.labels_:
        raise ValueError(f"{only!r} is not enrolled")
    if not len(recognizer.labels_):
        raise ValueError("nobody is enrolled")
    if draw is not None and isinstance(recognizer, FaceRecognizer):
        raise ValueError("this model takes cropped faces; to draw boxes, train on photographs")
    files, passed_over = find_files(roots, videos=isinstance(recognizer, PhotoRecognizer), lenient=True)
    files = list(dict.fromkeys(files))
    # Everything that can be refused is, before anything is written.
    folder = None if sort is None else OutputFolder(sort, "sort", roots + files)
    drawing = (
        None
        if draw is None
        else Drawing(Path(draw).expanduser(), roots, files, None if font is None else os.fspath(font))
    )
    for path, reason in passed_over[:_MOST_LISTED]:
        note(f"Passed over {path}: {reason}")
    if passed_over[_MOST_LISTED:]:
        note(f"Passed over {len(passed_over) - _MOST_LISTED} more file(s).")

    def selected(result: FileResult) -> FileResult:
        return result if only is None else result.of(only)

    results: Iterator[FileResult]
    if isinstance(recognizer, FaceRecognizer):
        results = map(selected, _in_crops(recognizer, files, threshold))
    else:
        results = _in_photographs(recognizer, files, threshold, selected, drawing, only is None)
    results = results if folder is None else _sorted_into(folder, results, only)
    return (result for result in results if only is None or result.people or result.error)


def _failed(path: Path, error: Exception) -> str:
    return unreadable(str(path), error).reason


def _in_crops(recognizer: FaceRecognizer, files: list[Path], threshold: float | None) -> Iterator[FileResult]:
    def read(file: Path) -> Array | FileResult:
        try:
            if video.is_video(file):
                raise ValueError("this model takes cropped faces; for video, train on photographs")
            return np.asarray(_crops(recognizer, [file])[0], np.float32)
        except (ValueError, OSError) as error:
            return FileResult(file, error=_failed(file, error))

    _note_photographs(recognizer, files[:: -(-len(files) // 15)])
    for start in range(0, len(files), _BATCH):
        with progress.step("Identifying", start, len(files)):
            batch = files[start : start + _BATCH]
            outcomes = list(map_in_order(read, batch, min(get_num_threads(), len(batch))))
            found = recognizer.identify(
                [one for one in outcomes if not isinstance(one, FileResult)], threshold=threshold
            )
        rows = zip(found.labels.tolist(), found.nearest.tolist(), found.distances.tolist(), strict=True)
        for file, outcome in zip(batch, outcomes, strict=True):
            yield outcome if isinstance(outcome, FileResult) else FileResult(file, [Match((), *next(rows))])  # type: ignore[arg-type]


def _crops(recognizer: FaceRecognizer, files: list[Path]) -> Array:
    return read_images(files, picture_size(recognizer), color=len(recognizer.image_shape_) > 2)


def _note_photographs(recognizer: FaceRecognizer, files: list[Path]) -> None:
    """They may be large crops, and naming them harms no model, so this is no error."""
    if max(picture_size(recognizer)) <= LARGEST_CROP and np.median(list(map(longer_side, files))) > LARGEST_CROP:
        note(
            "This model takes each whole picture as one cropped face. If these are ordinary photographs, "
            "use a model that was trained on photographs."
        )


def _in_photographs(
    recognizer: PhotoRecognizer,
    files: list[Path],
    threshold: float | None,
    selected: Callable[[FileResult], FileResult],
    drawing: Drawing | None,
    draws_all: bool,
) -> Iterator[FileResult]:
    # Before the threads start, so that weights are fetched once, and their lack is no file's error.
    recognizer._load_networks()

    def look(file: Path) -> FileResult | Path:
        if video.is_video(file):
            return file
        try:
            picture = one_picture(file)[1]
        except (ValueError, OSError) as error:
            return FileResult(file, error=_failed(file, error))
        result = selected(FileResult(file, recognizer.identify(picture, threshold=threshold)))
        if drawing and (draws_all or result.people):
            drawing.picture(file, picture, [(match.box, match.label) for match in result.matches])
        return result

    for done, outcome in enumerate(map_in_order(look, files, threads_for(recognizer.finder, len(files)))):
        progress.report("Identifying", done / len(files))
        if isinstance(outcome, Path):
            outcome, frames = _in_video(recognizer, outcome, threshold)
            outcome = selected(outcome)
            if drawing and frames and (draws_all or outcome.people):
                drawing.video(
                    outcome.path, ((face.frame, face.box, face.appearance.label) for face in outcome.faces_in_frames())
                )
        yield outcome


def _in_video(recognizer: PhotoRecognizer, file: Path, threshold: float | None) -> tuple[FileResult, int]:
    """Also gives the number of frames that were read."""
    rows, appearances, frames, problem = array("d"), [], 0, None
    try:
        for frame, sightings, ended in recognizer._watch(file, threshold):
            appearances += [appearance for appearance, _ in ended]
            if frame is not None:
                frames += 1
                rows.extend(value for one in sightings for value in (frame.number, frame.time, one.track, *one.box))
    except (ValueError, OSError) as error:
        problem = _failed(file, error)
    present = {appearance.label for appearance in appearances}
    absent = [label for label in dict.fromkeys(recognizer.labels_.tolist()) if frames and label not in present]
    return FileResult(
        file, [], sorted(appearances, key=lambda one: one.track), absent, problem, np.reshape(rows, (-1, 7))
    ), frames


def _sorted_into(folder: OutputFolder, results: Iterable[FileResult], only: Any) -> Iterator[FileResult]:
    with folder:
        for result in results:
            # The earlier copy of a file that has since been damaged may be the only whole one.
            if result.error is None:
                folder.forget(result.path, None if only is None else file_name(only))
                for label in result.people:
                    with (
                        folder.writing(Path(file_name(label), result.path.name), result.path) as target,
                        replacing(target) as copy,
                    ):
                        shutil.copyfile(result.path, copy)
                        os.utime(copy, ns=(result.path.stat().st_atime_ns, result.path.stat().st_mtime_ns))
            yield result


def verify_files(recognizer: Recognizer, a: StrPath, b: StrPath) -> tuple[bool, float]:
    """Whether two pictures show one person, and their distance."""
    if isinstance(recognizer, PhotoRecognizer):
        pair, recognizer = [recognizer._subject(path) for path in (a, b)], recognizer.recognizer_
    else:
        pair = list(_crops(recognizer, [Path(a), Path(b)]))
        _note_photographs(recognizer, [Path(a), Path(b)])
    return recognizer.verify(*pair), recognizer.distance(*pair)
