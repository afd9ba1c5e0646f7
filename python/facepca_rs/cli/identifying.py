"""Commands that use a recognizer on pictures and videos."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Exit, Option

from .. import jobs
from .._base.errors import blaming
from ..jobs.identification import FileResult
from ..jobs.models import Recognizer, load_recognizer
from ..jobs.outputs import check_output
from ..jobs.tables import is_our_table
from ..photos.recognizer import PhotoRecognizer
from . import options, terminal

First = Annotated[Path, Argument(metavar="A", help="A picture.")]
Second = Annotated[Path, Argument(metavar="B", help="The picture to compare it with.")]
Rate = Annotated[float | None, Option(metavar="RATE", help="Another rate than the model's, for this run.")]


def identify(
    model: options.Model,
    images: Annotated[list[Path], Argument(metavar="IMAGE...", help="Pictures or videos, or folders of them.")],
    false_accept_rate: Rate = None,
    threshold: Annotated[float | None, Option(metavar="DISTANCE", help="Name whoever is within this distance.")] = None,
    only: Annotated[
        str | None, Option(metavar="NAME", help="Give only this person, and the files that show them.")
    ] = None,
    draw: Annotated[
        Path | None, Option(metavar="FOLDER", help="Write copies with boxes and names into this folder.")
    ] = None,
    font: Annotated[Path | None, Option(metavar="FILE", help="A font for the names that are drawn.")] = None,
    sort: Annotated[
        Path | None, Option(metavar="FOLDER", help="Copy each file into a subfolder for every person in it.")
    ] = None,
    table: Annotated[Path | None, Option("--csv", metavar="FILE", help="Write the results to this CSV file.")] = None,
    as_json: options.Json = False,
) -> None:
    """Name every face in the pictures and videos, or say that it is unknown."""
    if threshold is not None and false_accept_rate is not None:
        raise BadParameter("give a threshold or a false-accept rate, not both", param_hint="--threshold")
    recognizer, kept = _load(model, false_accept_rate), []
    if table:
        check_output(table, "table", is_our_table)

    def noted(results: Iterable[FileResult]) -> Iterator[FileResult]:
        for result in results:
            kept.append(result.without_frames())
            if result.error:
                terminal.note(f"error: {result.path}: {result.error}")
            elif as_json and not (result.matches or result.appearances):
                terminal.note(f"No face in {result.path}")
            yield result

    with terminal.progress_bar():
        results = noted(
            jobs.identify_files(recognizer, images, threshold=threshold, only=only, draw=draw, sort=sort, font=font)
        )
        if as_json:
            terminal.show_json_list(entry for result in results for entry in _entries(result))
        deque(results, maxlen=0)
    if table:
        jobs.write_table(table, kept)
    if not as_json:
        _show(kept, isinstance(recognizer, PhotoRecognizer), recognizer.threshold_ if threshold is None else threshold)
        if only is not None and not any(result.people for result in kept):
            terminal.say(f"No file shows {only}")
        for path, done in ((draw, "Wrote copies into"), (sort, "Sorted copies into"), (table, "Wrote")):
            if path:
                terminal.say(f"{done} {path}")
    if any(result.error for result in kept):
        raise Exit(1)


def verify(
    model: options.Model, a: First, b: Second, false_accept_rate: Rate = None, as_json: options.Json = False
) -> None:
    """Say whether two pictures show one person, who need not be enrolled."""
    recognizer = _load(model, false_accept_rate)
    (same, distance), threshold = jobs.verify_files(recognizer, a, b), recognizer.pair_threshold_
    if as_json:
        return terminal.show_json({"same": same, "distance": distance, "threshold": threshold})
    verdict = "The same person" if same else "Not shown to be the same person"
    return terminal.say(f"{verdict}: the distance is {distance:.4f}, and the threshold {threshold:.4f}")


def _load(model: Path, rate: float | None) -> Recognizer:
    recognizer = load_recognizer(model)
    with blaming(model):
        return recognizer if rate is None else recognizer.recalibrate(rate)


def _entries(result: FileResult) -> Iterator[dict[str, Any]]:
    def entry(box: tuple[float, ...], face: Any, **place: Any) -> dict[str, Any]:
        boxed = {"box": [round(value) for value in box]} if box else {}
        return {
            "path": str(result.path),
            **place,
            **boxed,
            "label": face.label,
            "nearest": face.nearest,
            "distance": face.distance,
        }

    yield from (entry(match.box, match) for match in result.matches)
    for frame, time, box, face in result.faces_in_frames():
        yield entry(box, face, frame=frame, time=round(time, 3), track=face.track) | {"stranger": face.stranger}
    if result.error:
        yield {"path": str(result.path), "error": result.error}


def _show(results: list[FileResult], has_boxes: bool, threshold: float) -> None:
    """A row for each face of a picture, and one for each person of a video."""
    pictures: list[list[object]] = []
    videos: list[list[object]] = []
    for result in results:
        for box, label, nearest, distance in result.matches:
            place = [", ".join(str(round(value)) for value in box)] * has_boxes
            pictures.append([result.path, *place, "(unknown)" if label is None else label, nearest, f"{distance:.4f}"])
        if result.appearances is None and not result.matches and not result.error:
            pictures.append([result.path, "", "(no face)"])
        spans = defaultdict(list)
        for one in sorted(result.appearances or [], key=lambda one: (one.label is None, one.stranger is None)):
            unknown = "(too unclear to judge)" if one.stranger is None else f"(stranger {one.stranger})"
            spans[one.label, unknown * (one.label is None)].append(f"{_clock(one.start)}-{_clock(one.end)}")
        videos += [[result.path, unknown or label, ", ".join(times)] for (label, unknown), times in spans.items()]
        videos += [[result.path, label, "absent"] for label in result.absent]
    if pictures:
        columns = ["Picture", *["Box (x, y, width, height)"] * has_boxes, "Person", "Nearest"]
        terminal.show_table([*columns, f"Distance (known up to {threshold:.4f})"], pictures)
    if videos:
        terminal.show_table(["Video", "Person", "Appears"], videos)


def _clock(seconds: float) -> str:
    minutes, tenths = divmod(round(10 * seconds), 600)
    return f"{minutes}:{tenths / 10:04.1f}"
