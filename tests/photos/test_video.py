"""Video files as cameras and phones write them."""

from fractions import Fraction

import numpy as np
import pytest
from facepca_rs.pictures import recording, video
from PIL import Image

av = pytest.importorskip("av", reason="needs PyAV, which has no wheel for every system")

#: 48 × 64, and white in the top left quarter.
PICTURE = np.kron([[255, 0], [0, 0]], np.ones((24, 32))).astype(np.uint8)


def film(path, prepare=lambda stream: None, pictures=(PICTURE,) * 3, codec="mpeg4", options=None):
    with av.open(path, "w", options=options) as container:
        container.metadata["comment"] = "cafe au lait"
        stream = container.add_stream(codec, 25, width=64, height=48)
        prepare(stream)
        for picture in pictures:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "gray")))
        container.mux(stream.encode())
    return path


def assert_shows(path, picture):
    frames = list(video.frames(path))
    assert [frame.time for frame in frames] == pytest.approx([0, 0.04, 0.08])
    for frame in frames:
        np.testing.assert_array_equal(np.asarray(frame.picture.convert("L")) > 127, picture > 127)


def test_tags_need_not_be_utf8(tmp_path):
    path = film(tmp_path / "old.avi")
    path.write_bytes(path.read_bytes().replace(b"cafe", "café".encode("latin-1")))
    assert_shows(path, PICTURE)
    assert recording.comment_of(path).endswith("au lait")


def test_a_phones_film_is_upright(tmp_path):
    assert_shows(film(tmp_path / "phone.mp4", lambda stream: stream.set_display_rotation(90)), np.rot90(PICTURE))


@pytest.mark.parametrize("flips", [{"hflip": True}, {"vflip": True}])
@pytest.mark.parametrize("turn", range(4))
def test_a_mirrored_film_is_as_a_player_shows_it(tmp_path, turn, flips):
    path = film(tmp_path / "selfie.mp4", lambda stream: stream.set_display_rotation(90 * turn, **flips))
    assert_shows(path, np.flip(np.rot90(PICTURE, turn), axis=int("hflip" in flips)))


def test_two_joined_recordings_run_on(tmp_path):
    (path := tmp_path / "joined").write_bytes(2 * film(tmp_path / "one.ts", codec="mpeg2video").read_bytes())
    assert video.is_video(path)
    assert [frame.time for frame in video.frames(path)] == pytest.approx(0.04 * np.arange(6))


@pytest.mark.parametrize("suffix", ["avi", "mkv", "mp4", "flv", "wmv"])
def test_only_a_video_that_breaks_off_is_said_to(tmp_path, suffix):
    noise = np.random.default_rng(0).integers(0, 256, (50, 48, 64), np.uint8)
    codec, options = (
        "flv" if suffix == "flv" else "mpeg4",
        {"movflags": "faststart"} if suffix == "mp4" else {},
    )
    path, read = film(tmp_path / f"a.{suffix}", pictures=noise, codec=codec, options=options), []
    assert len(list(video.frames(path))) == 50
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(video.DamagedVideoError, match=r"breaks off|damaged packet"):
        read.extend(video.frames(path))
    assert 10 < len(read) < 45


@pytest.mark.parametrize("suffix", ["gif", "png", "webp"])
def test_an_animation_is_a_video_and_a_still_is_not(tmp_path, suffix):
    first, *rest = (Image.fromarray(np.roll(PICTURE, 8 * shift)) for shift in range(3))
    first.save(tmp_path / f"moving.{suffix}", save_all=True, append_images=rest, duration=200)
    first.save(tmp_path / f"still.{suffix}")
    assert video.is_video(tmp_path / f"moving.{suffix}") and not video.is_video(tmp_path / f"still.{suffix}")
    assert [frame.time for frame in video.frames(tmp_path / f"moving.{suffix}")] == pytest.approx([0, 0.2, 0.4])


@pytest.mark.parametrize(("suffix", "codec", "rate"), [("mkv", "pcm_s16le", 8000), ("mp4", "aac", 44100)])
def test_a_copy_keeps_the_sound(tmp_path, suffix, codec, rate):
    tone = (8000 * np.sin(2 * np.pi * 440 * np.arange(rate) / rate)).astype(np.int16)
    with av.open(original := tmp_path / f"talk.{suffix}", "w") as container:
        pictures, sound = (
            container.add_stream("mpeg4", 25, width=64, height=48),
            container.add_stream(codec, rate, layout="mono"),
        )
        (samples := av.AudioFrame.from_ndarray(tone[None], "s16", "mono")).sample_rate = rate
        container.mux([*sound.encode(samples), *sound.encode()])
        for _ in range(12):
            container.mux(pictures.encode(av.VideoFrame.from_ndarray(PICTURE, "gray")))
        container.mux(pictures.encode())
    # The sound goes on after the last picture, which is no sign of damage.
    recording.record(tmp_path / "copy.mp4", video.frames(original), original, "ours")
    with av.open(tmp_path / "copy.mp4") as copy:
        heard = np.concatenate([frame.to_ndarray()[0] for frame in copy.decode(audio=0)])
    assert len(heard) == pytest.approx(48_000, rel=0.06) and len(list(video.frames(tmp_path / "copy.mp4"))) == 12
    assert np.fft.rfftfreq(len(heard), 1 / 48_000)[np.abs(np.fft.rfft(heard)).argmax()] == pytest.approx(440, abs=2)


def test_wide_pixels_become_square(tmp_path):
    def widen(stream):
        stream.cctx.sample_aspect_ratio = Fraction(2)

    assert_shows(film(tmp_path / "wide.mp4", widen), PICTURE.repeat(2, axis=1))


@pytest.mark.parametrize("name", ["100%d.mp4", "Zoë at 12.mp4"])
def test_a_name_is_only_a_name(tmp_path, name):
    assert_shows(film(tmp_path / "plain.mp4").rename(tmp_path / name), PICTURE)


def test_an_unknown_codec_is_named_as_the_cause(tmp_path):
    path = film(tmp_path / "odd.avi")
    path.write_bytes(path.read_bytes().replace(b"FMP4", b"QQQQ"))
    with pytest.raises(ValueError, match=r"odd\.avi.*FFmpeg does not know"):
        list(video.frames(path))
