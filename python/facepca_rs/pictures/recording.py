"""Writes frames as an MP4 file, with the sound of the video that they came from."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

from .video import Frame, ffmpeg, open_video

_CLOCK, _SAMPLE_RATE = Fraction(1, 1000), 48_000


def comment_of(path: Path) -> str:
    try:
        with open_video(path) as container:
            return str(container.metadata.get("comment", ""))
    except ffmpeg().FFmpegError:
        return ""


def record(path: Path, frames: Iterable[Frame], original: Path, comment: str) -> None:
    av, last_tick = ffmpeg(), -1
    with ExitStack() as stack:
        container = stack.enter_context(av.open(path.absolute(), "w", format="mp4"))
        container.metadata["comment"] = comment
        pictures = container.add_stream("libx264", options={"preset": "ultrafast"})
        sounds: Iterator[Any] = iter(())
        # An animation is in no container of FFmpeg's, and has no sound.
        with suppress(av.FFmpegError):
            sounds = _sound_of(stack.enter_context(open_video(original)))
        if (waiting := next(sounds, None)) is not None:
            sound = container.add_stream("aac", _SAMPLE_RATE, layout="stereo")

        def write_sound(until: float) -> None:
            nonlocal waiting
            while waiting is not None and waiting.time <= until:
                container.mux(sound.encode(waiting))
                waiting = next(sounds, None)

        for frame in frames:
            if last_tick < 0:
                # The colour planes are half the size, so the sides must be even.
                pictures.cctx.width, pictures.cctx.height = (side + side % 2 for side in frame.picture.size)
                pictures.cctx.time_base = _CLOCK
            encoded = av.VideoFrame.from_image(frame.picture)
            last_tick = max(last_tick + 1, round(frame.time / _CLOCK))
            encoded.pts, encoded.time_base = last_tick, _CLOCK
            container.mux(pictures.encode(encoded))
            write_sound(frame.time)
        write_sound(float("inf"))
        for stream in container.streams:
            container.mux(stream.encode())


def _sound_of(container: Any) -> Iterator[Any]:
    """Its first sound track in stereo, on the frames' clock. MP4 takes few codecs, so it is always encoded again."""
    av = ffmpeg()
    if (stream := next((one for one in container.streams.audio if one.cctx is not None), None)) is None:
        return
    starts = [float((one.start_time or 0) * one.time_base) for one in (stream, *container.streams.video[:1])]
    position, resampler, form = round((starts[0] - starts[-1]) * _SAMPLE_RATE), None, None
    with suppress(av.FFmpegError):
        for packet in container.demux(stream):
            # A bad packet costs its own samples.
            with suppress(av.FFmpegError):
                for frame in packet.decode():
                    if form != (form := (frame.format.name, frame.layout.name, frame.sample_rate)):
                        resampler = av.AudioResampler("fltp", "stereo", _SAMPLE_RATE)
                    frame.pts = None
                    for part in resampler.resample(frame):  # type: ignore[union-attr]
                        part.pts, part.time_base = position, Fraction(1, _SAMPLE_RATE)
                        position += part.samples
                        if part.pts >= 0:
                            yield part
