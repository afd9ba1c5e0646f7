"""Copies of pictures and videos, with boxes and names."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any

from PIL import Image

from .._base import progress
from .._base.atomic import replacing
from ..pictures import recording, video
from ..pictures.drawing import with_boxes
from ..pictures.fonts import check_font
from .outputs import JPEG_SUFFIXES, SOFTWARE, Inputs, check_output, distinct_paths, is_our_picture, write_picture

type Box = tuple[float, ...]


class Drawing:
    """Every copy's place is checked before any is written."""

    def __init__(self, folder: Path, roots: list[Path], files: list[Path], font: str | None) -> None:
        inputs, given, videos = Inputs(roots + files), set(roots), set(filter(video.is_video, files))
        inputs.refuse(folder)
        if font:
            check_font(font)

        def wanted(file: Path) -> Path:
            relative = next((file.relative_to(root) for root in file.parents if root in given), Path(file.name))
            if file in videos:
                return folder / relative.with_suffix(".mp4")
            return folder / (relative if file.suffix.lower() in (*JPEG_SUFFIXES, ".png") else f"{relative}.png")

        self._font, self._copies = font, dict(zip(files, distinct_paths(map(wanted, files)), strict=True))
        for file, copy in self._copies.items():
            inputs.refuse(copy)
            if copy.exists():
                check_output(copy, *(("video", _is_our_video) if file in videos else ("picture", is_our_picture)))

    def _place(self, file: Path) -> Path:
        self._copies[file].parent.mkdir(parents=True, exist_ok=True)
        return self._copies[file]

    def picture(self, file: Path, picture: Image.Image, faces: list[tuple[Box, Any]]) -> None:
        write_picture(self._place(file), with_boxes(picture, faces, self._font))

    def video(self, file: Path, faces: Iterable[tuple[int, Box, Any]]) -> None:
        """The video is read again, because a track's name is known only at its end. ``faces`` go frame by frame."""

        def drawn() -> Iterator[video.Frame]:
            by_frame = groupby(faces, lambda face: face[0])
            number, own = next(by_frame, (-1, iter(())))
            # The first reading has reported the damage.
            with suppress(video.DamagedVideoError):
                for frame in video.frames(file):
                    progress.report("Drawing", frame.share)
                    if frame.number == number:
                        frame = frame._replace(
                            picture=with_boxes(frame.picture, [face[1:] for face in own], self._font)
                        )
                        number, own = next(by_frame, (-1, iter(())))
                    yield frame

        with replacing(self._place(file)) as copy:
            recording.record(copy, drawn(), file, SOFTWARE)


def _is_our_video(path: Path) -> bool:
    return recording.comment_of(path) == SOFTWARE
