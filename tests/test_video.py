"""Video files as cameras and phones write them."""

from fractions import Fraction

import av
import numpy as np
import pytest
from facepca_rs.pictures import recording, video

#: 48 × 64, and white in the top left quarter.
PICTURE = np.kron([[255, 0], [0, 0]], np.ones((24, 32))).astype(np.uint8)


def film(path, prepare=lambda stream: None):
    with av.open(path, "w") as container:
        container.metadata["comment"] = "cafe au lait"
        stream = container.add_stream("mpeg4", 25, width=64, height=48)
        prepare(stream)
        for _ in range(3):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(PICTURE, "gray")))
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
