"""Video, one frame at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

from .._base import limits
from .._base.errors import blaming
from .._base.extras import needs_extra

VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv", ".3gp", ".mts", ".ogv")
#: FFmpeg knows a file by its content, and would also follow a playlist to other files or to the network.
_CONTAINERS = "mov,avi,matroska,mpeg,mpegvideo,mpegts,asf,ogg,flv"
_CLOCK = Fraction(1, 1000)


class Frame(NamedTuple):
    #: From 0.
    number: int
    #: Seconds from the start.
    time: float
    picture: Image.Image
    #: How much of the video lies before it, in 0…1; 0 if the file does not say how long it is.
    share: float


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def _av() -> Any:
    with needs_extra("photos", "Reading video"):
        import av
    return av


def _open(path: Path) -> Any:
    return _av().open(path, options={"format_whitelist": _CONTAINERS, "protocol_whitelist": "file"})


def frames(path: Path) -> Iterator[Frame]:
    """Upright, as a player shows them."""
    av = _av()
    with blaming(path, "cannot read the video", (av.FFmpegError, EOFError)), _open(path) as container:
        if not container.streams.video:
            raise EOFError("it has no pictures")
        stream, start, count = container.streams.video[0], None, 0
        if stream.cctx is None:
            raise EOFError("its pictures are in a format that FFmpeg does not know")
        limits.check_pixels(str(path), stream.cctx.height, stream.cctx.width)
        length = (container.duration or 0) / av.time_base
        # One converter serves all frames: making it costs more than using it.
        converter, aspect = av.video.reformatter.VideoReformatter(), stream.sample_aspect_ratio or 1
        for count, frame in enumerate(container.decode(stream), start=1):
            moment = (count - 1) / float(stream.guessed_rate or 25) if frame.time is None else frame.time
            start = moment if start is None else start
            pixels = converter.reformat(frame, round(frame.width * aspect), frame.height, "rgb24").to_ndarray()
            picture = Image.fromarray(pixels)
            picture = picture.rotate(frame.rotation, expand=True) if frame.rotation else picture
            yield Frame(count - 1, moment - start, picture, min((moment - start) / length, 1) if length else 0)
        if not count:
            raise EOFError("it has no pictures")


def comment_of(path: Path) -> str:
    try:
        with _open(path) as container:
            return str(container.metadata.get("comment", ""))
    except _av().FFmpegError:
        return ""


@contextmanager
def video_writer(path: Path, comment: str) -> Iterator[Any]:
    """Gives a call that adds a ``Frame`` to a silent MP4 file."""
    av, last_tick = _av(), -1
    with av.open(path, "w", format="mp4") as container:
        container.metadata["comment"] = comment

        def write(frame: Frame) -> None:
            nonlocal last_tick
            if not container.streams.video:
                stream = container.add_stream("libx264", options={"preset": "ultrafast"})
                # The colour planes are half the size, so the sides must be even.
                stream.cctx.width, stream.cctx.height = (side + side % 2 for side in frame.picture.size)
                stream.cctx.time_base = _CLOCK
            encoded = av.VideoFrame.from_image(frame.picture)
            last_tick = max(last_tick + 1, round(frame.time / _CLOCK))
            encoded.pts, encoded.time_base = last_tick, _CLOCK
            container.mux(container.streams.video[0].encode(encoded))

        yield write
        for stream in container.streams.video:
            container.mux(stream.encode())


class Appearances:
    """Who appears when. A person who is out of sight for up to a second has not left."""

    def __init__(self) -> None:
        #: For each label, or None for strangers: the first and last time of each appearance.
        self.spans: dict[Any, list[list[float]]] = {}

    def add(self, label: Any, time: float) -> None:
        spans = self.spans.setdefault(label, [])
        if spans and time - spans[-1][1] <= 1:
            spans[-1][1] = time
        else:
            spans.append([time, time])
