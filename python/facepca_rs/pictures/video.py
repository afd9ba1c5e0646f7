"""Videos and animations, one frame at a time."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageSequence

from .._base import limits
from .._base.errors import blaming
from .._base.extras import needs_extra
from .._base.upright import upright
from .decoding import open_image
from .formats import HEAD_BYTES, format_of

#: A file with one of these that FFmpeg cannot open is a damaged video, and not something to pass over.
_SUFFIXES = (
    ".mp4",
    ".m4v",
    ".mov",
    ".avi",
    ".mkv",
    ".webm",
    ".mpg",
    ".mpeg",
    ".wmv",
    ".3gp",
    ".mts",
    ".m2ts",
    ".ogv",
    ".flv",
)
#: FFmpeg knows a file by its content, and would also follow a playlist to other files or to the network.
_CONTAINERS = "mov,avi,matroska,mpeg,mpegvideo,mpegts,asf,ogg,flv"
#: These do not state their length, and their clock may jump where two recordings were joined.
_STREAMED = ("mpeg", "mpegvideo", "mpegts", "ogg")
_ANIMATED = ("GIF", "PNG", "WEBP", "AVIF")
#: Seconds: a longer step of such a clock is a jump; and a video may end this much before its stated length.
_JUMP, _SLACK = 10.0, 0.3


class Frame(NamedTuple):
    #: From 0.
    number: int
    #: Seconds from the start.
    time: float
    picture: Image.Image
    #: How much of the video lies before it, in 0…1; 0 if the file does not say how long it is.
    share: float = 0.0


class DamagedVideoError(ValueError):
    """Raised after every frame that could be read."""


def ffmpeg() -> Any:
    with needs_extra("photos", "Reading video"):
        import av
    return av


def open_video(path: Path) -> Any:
    # An absolute path cannot be taken for a protocol, as "12:30.mp4" would be.
    return ffmpeg().open(path.absolute(), options={"format_whitelist": _CONTAINERS, "protocol_whitelist": "file"})


def _picture_stream(container: Any) -> Any:
    """A song's cover is a stream of pictures too."""
    cover = ffmpeg().stream.Disposition.attached_pic
    return next((stream for stream in container.streams.video if not stream.disposition & cover), None)


def _image_format(path: Path) -> str | None:
    with path.open("rb") as file:
        return format_of(file.read(HEAD_BYTES))


def is_video(path: Path) -> bool:
    """By its content. An animation is one too. What cannot be told is left for the reader of pictures to name."""
    try:
        if (image_format := _image_format(path)) is not None:
            with path.open("rb") as file:
                return image_format in _ANIMATED and getattr(open_image(str(path), file), "is_animated", False)
        with open_video(path) as container:
            return _picture_stream(container) is not None
    except Exception:  # Pillow's plugins and FFmpeg raise a dozen unrelated types.
        return path.suffix.lower() in _SUFFIXES


def frames(path: Path) -> Iterator[Frame]:
    """Turned and mirrored as a player shows them. Time runs forwards."""
    if _image_format(path) is not None:
        yield from _animation(path)
        return
    av = ffmpeg()
    with blaming(path, "cannot read the video", (av.FFmpegError, EOFError)), open_video(path) as container:
        if (stream := _picture_stream(container)) is None:
            raise EOFError("it has no pictures")
        if stream.cctx is None:
            raise EOFError("its pictures are in a format that FFmpeg does not know")
        limits.check_pixels(str(path), stream.cctx.height, stream.cctx.width)
        # One converter serves all frames: making it costs more than using it.
        converter, aspect = av.video.reformatter.VideoReformatter(), stream.sample_aspect_ratio or 1
        decoding, number = _Decoding(container, stream), -1
        for number, (time, frame) in enumerate(decoding.timed_frames()):
            limits.check_pixels(str(path), frame.height, width := max(1, round(frame.width * aspect)))
            picture = Image.fromarray(converter.reformat(frame, width, frame.height, "rgb24").to_ndarray())
            yield Frame(
                number, time, _as_displayed(picture, frame), min(time / decoding.length, 1) if decoding.length else 0
            )
        if number < 0:
            raise EOFError("it has no pictures")
    if damage := decoding.damage():
        raise DamagedVideoError(f"{path}: {damage}; the rest was read")


class _Decoding:
    """Goes on past bad packets, and keeps what is needed to say what was lost."""

    def __init__(self, container: Any, stream: Any) -> None:
        self._container, self._stream, self._format = container, stream, container.format.name
        self._frame_time = 1 / float(stream.guessed_rate or 25)
        self.length = (container.duration or 0) / ffmpeg().time_base
        if self._format == "avi":
            # FFmpeg shortens the duration to fit a truncated file, but leaves the count.
            self.length = max(self.length, float(stream.frames * stream.time_base))
        self._bad_packets, self._reached, self._has_stopped = 0, 0.0, False

    def _packets(self) -> Iterator[Any]:
        try:
            # The sound too, because the stated length is that of the longest stream.
            for packet in self._container.demux():
                if (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
                    self._reached = max(self._reached, float((stamp + (packet.duration or 0)) * packet.time_base))
                if packet.stream is self._stream and packet.size:
                    yield packet
        except ffmpeg().FFmpegError:
            self._has_stopped = True
        yield None

    def _frames(self) -> Iterator[Any]:
        for packet in self._packets():
            try:
                decoded = self._stream.decode(packet)
            except ffmpeg().FFmpegError:
                self._bad_packets += 1
            else:
                self._bad_packets += any(frame.is_corrupt for frame in decoded)
                yield from decoded

    def timed_frames(self) -> Iterator[tuple[float, Any]]:
        time, before = None, None
        for frame in self._frames():
            # AVI stores no times of display, and those that FFmpeg makes up are out of order.
            stamp = frame.dts if self._format == "avi" else frame.pts
            step = 0.0 if stamp is None or before is None else float((stamp - before) * self._stream.time_base)
            is_sound = step > 0 and (step < _JUMP or self._format not in _STREAMED)
            time, before = 0.0 if time is None else time + (step if is_sound else self._frame_time), stamp
            yield time, frame

    def damage(self) -> str:
        missing = 0 if self._format in _STREAMED else self.length - self._reached
        if self._has_stopped or missing > max(_SLACK, 2 * self._frame_time):
            return f"the video breaks off after {self._reached:.1f} s" + f" of {self.length:.1f}" * (missing > 0)
        return f"{self._bad_packets} damaged packet(s) cost their frames" if self._bad_packets else ""


def _as_displayed(picture: Image.Image, frame: Any) -> Image.Image:
    """By the display matrix, which maps (x, y) to (ax + cy, bx + dy). PyAV's ``rotation`` drops its mirroring."""
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
        return picture
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    swaps = abs(b) > abs(a)
    for is_needed, change in (
        (swaps, Image.Transpose.TRANSPOSE),
        ((c if swaps else a) < 0, Image.Transpose.FLIP_LEFT_RIGHT),
        ((b if swaps else d) < 0, Image.Transpose.FLIP_TOP_BOTTOM),
    ):
        picture = picture.transpose(change) if is_needed else picture
    return picture


def _animation(path: Path) -> Iterator[Frame]:
    with path.open("rb") as file:
        images, time, number = ImageSequence.Iterator(open_image(str(path), file)), 0.0, 0
        while True:
            try:
                image = next(images, None)
                picture = image and upright(image.copy(), color=True)
            except Exception as error:  # As for any damaged picture.
                raise DamagedVideoError(f"{path}: the animation breaks off after {number} frame(s): {error}") from error
            if image is None or picture is None:
                return
            yield Frame(number, time, picture)
            # Browsers show a frame without a duration for a tenth of a second.
            time, number = time + (image.info.get("duration") or 100) / 1000, number + 1
