"""Commands that use a recognizer on pictures and videos."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

from PIL import Image
from typer import Argument, BadParameter, Option

from .._base import progress
from .._base.atomic import replacing
from .._base.errors import blaming
from .._base.threads import get_num_threads
from ..datasets.unlabelled import find_images
from ..photos import video
from ..photos.finder import detector_of, one_picture
from ..photos.recognizer import Match, PhotoRecognizer
from ..pictures.parallel import map_in_order
from ..recognition.recognizer import FaceRecognizer
from . import data as reading
from . import files, options, terminal

First = Annotated[Path, Argument(metavar="A", help="A picture.")]
Second = Annotated[Path, Argument(metavar="B", help="The picture to compare it with.")]
Rate = Annotated[float | None, Option(metavar="RATE", help="Another rate than the model's, for this run.")]
Entry = dict[str, Any]

#: Cropped pictures that are decoded at a time.
_BATCH = 512


def identify(
    model: options.Model,
    images: Annotated[list[Path], Argument(metavar="IMAGE...", help="Pictures or videos, or folders of them.")],
    false_accept_rate: Rate = None,
    draw: Annotated[
        Path | None, Option(metavar="FOLDER", help="Write copies with boxes and names into this folder.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Name every face in the pictures and videos, or say that it is unknown."""
    recognizer = _load(model, false_accept_rate)
    if isinstance(recognizer, PhotoRecognizer):
        paths = list(dict.fromkeys(find_images(images, videos=True)))
        entries = _in_photographs(recognizer, paths, _copies(paths, images, draw))
    elif draw or any(map(video.is_video, images)):
        raise BadParameter(
            f"{model} takes cropped faces; for video and --draw, train on photographs", param_hint="MODEL"
        )
    else:
        entries = _in_crops(recognizer, model, find_images(images))
    with terminal.progress_bar():
        if as_json:
            return terminal.show_json_list(_with_faces(entries))
        rows, appearances = _summarised(entries)
    if rows:
        box = ["Box (x, y, width, height)"] * isinstance(recognizer, PhotoRecognizer)
        terminal.show_table(
            ["Picture", *box, "Person", "Nearest", f"Distance (known up to {recognizer.threshold_:.4f})"], rows
        )
    if appearances:
        terminal.show_table(["Video", "Person", "Appears"], appearances)
    return terminal.say(f"Wrote copies into {draw}") if draw else None


def verify(
    model: options.Model, a: First, b: Second, false_accept_rate: Rate = None, as_json: options.Json = False
) -> None:
    """Say whether two pictures show one person, who need not be enrolled."""
    recognizer = _load(model, false_accept_rate)
    if isinstance(recognizer, PhotoRecognizer):
        pair, recognizer = [recognizer._subject(path) for path in (a, b)], recognizer.recognizer_
    else:
        pair = list(reading.crops_for(recognizer, model, [a, b]))
    with blaming(model):
        same, distance, threshold = recognizer.verify(*pair), recognizer.distance(*pair), recognizer.pair_threshold_
    if as_json:
        return terminal.show_json({"same": same, "distance": distance, "threshold": threshold})
    verdict = "The same person" if same else "Not shown to be the same person"
    return terminal.say(f"{verdict}: the distance is {distance:.4f}, and the threshold {threshold:.4f}")


def _load(model: Path, rate: float | None) -> files.Recognizer:
    recognizer = files.load_recognizer(model)
    with blaming(model):
        return recognizer if rate is None else recognizer.recalibrate(rate)


def _in_crops(recognizer: FaceRecognizer, model: Path, paths: list[Path]) -> Iterator[Entry]:
    for start in range(0, len(paths), _BATCH):
        with progress.step("Identifying", start, len(paths)):
            batch = paths[start : start + _BATCH]
            pictures = reading.crops_for(recognizer, model, batch, warns=not start)
            with blaming(model):
                found = recognizer.identify(pictures)
        for row in zip(map(str, batch), found.labels, found.nearest.tolist(), found.distances.tolist(), strict=True):
            yield dict(zip(("path", "label", "nearest", "distance"), row, strict=True))


def _copies(paths: list[Path], given: list[Path], folder: Path | None) -> dict[Path, Path]:
    """Where each one's copy goes. All are checked before any is written."""
    if folder is None:
        return {}

    def wanted(path: Path) -> Path:
        relative = next((path.relative_to(root) for root in path.parents if root in roots), Path(path.name))
        if video.is_video(path):
            return folder / relative.with_suffix(".mp4")
        return folder / (relative if path.suffix.lower() in (*files.JPEG_SUFFIXES, ".png") else f"{relative}.png")

    roots = set(given)
    copies = dict(zip(paths, files.distinct_paths(map(wanted, paths)), strict=True))
    for path, copy in copies.items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        if video.is_video(path):
            files.check_output(copy, "video", lambda old: video.comment_of(old) == files.SOFTWARE)
        else:
            files.check_output(copy, "picture", files.is_our_picture)
    return copies


def _in_photographs(recognizer: PhotoRecognizer, paths: list[Path], copies: dict[Path, Path]) -> Iterator[Entry]:
    """An entry for each face, and one with only a path for a file that has none."""
    # Before the threads start, so that the weights are fetched once.
    detector_of(recognizer.finder)

    def look(path: Path) -> tuple[Path, list[Match] | None]:
        if video.is_video(path):
            return path, None
        picture = one_picture(path)[1]
        matches = recognizer.identify(picture)
        if path in copies:
            files.write_picture(copies[path], _drawn(picture, matches))
        return path, matches

    for done, (path, matches) in enumerate(map_in_order(look, iter(paths), min(get_num_threads(), len(paths)))):
        progress.report("Identifying", done / len(paths))
        entries = _in_video(recognizer, path, copies.get(path)) if matches is None else map(_entry, matches)
        yield {"path": str(path)} | next(entries, {})
        yield from ({"path": str(path)} | entry for entry in entries)


def _in_video(recognizer: PhotoRecognizer, path: Path, copy: Path | None) -> Iterator[Entry]:
    def look(frame: video.Frame) -> tuple[video.Frame, list[Match]]:
        matches = recognizer.identify(frame.picture)
        return frame._replace(picture=_drawn(frame.picture, matches)) if copy else frame, matches

    with ExitStack() as stack:
        write = copy and stack.enter_context(video.video_writer(stack.enter_context(replacing(copy)), files.SOFTWARE))
        for frame, matches in map_in_order(look, video.frames(path), get_num_threads()):
            progress.report("Identifying in a video", frame.share)
            if write:
                write(frame)
            yield from ({"frame": frame.number, "time": round(frame.time, 3)} | _entry(match) for match in matches)


def _drawn(picture: Image.Image, matches: list[Match]) -> Image.Image:
    from ..photos.drawing import with_boxes

    return with_boxes(picture, [(match.box, match.label) for match in matches])


def _entry(match: Match) -> Entry:
    return match._asdict() | {"box": [round(value) for value in match.box]}


def _with_faces(entries: Iterator[Entry]) -> Iterator[Entry]:
    for entry in entries:
        if "label" in entry:
            yield entry
        else:
            terminal.note(f"No face in {entry['path']}")


def _summarised(entries: Iterator[Entry]) -> tuple[list[list[object]], list[list[object]]]:
    """A row for each face of a picture, and one for each person of a video."""
    rows: list[list[object]] = []
    videos: dict[str, video.Appearances] = {}
    for entry in entries:
        if "time" in entry:
            videos.setdefault(entry["path"], video.Appearances()).add(entry["label"], entry["time"])
        elif "label" in entry:
            box = [", ".join(map(str, entry["box"]))] if "box" in entry else []
            rows.append([entry["path"], *box, _shown(entry["label"]), entry["nearest"], f"{entry['distance']:.4f}"])
        else:
            rows.append([entry["path"], "", "(no face)"])
    appearances: list[list[object]] = [
        [path, _shown(label), ", ".join(f"{_clock(first)}-{_clock(last)}" for first, last in spans)]
        for path, seen in videos.items()
        for label, spans in seen.spans.items()
    ]
    return rows, appearances


def _shown(label: object) -> object:
    return "(unknown)" if label is None else label


def _clock(seconds: float) -> str:
    minutes, tenths = divmod(round(10 * seconds), 600)
    return f"{minutes}:{tenths / 10:04.1f}"
