import io
import struct
import subprocess
import sys
import threading
import zlib

import facepca_rs as fp
import numpy as np
import pillow_heif
import pytest
from facepca_rs._base import limits
from facepca_rs.datasets.unlabelled import find_files, read_images
from facepca_rs.pictures import stacking
from facepca_rs.pictures.decoding import decode
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageFile, ImageOps

GREY = np.random.default_rng(0).integers(0, 256, (12, 10), dtype=np.uint8)
DEEP = np.random.default_rng(1).integers(0, 65536, (12, 10), dtype=np.uint16)


def encoded(image, image_format, **options):
    buffer = io.BytesIO()
    (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(buffer, image_format, **options)
    return buffer.getvalue()


@pytest.mark.parametrize("image_format", ["PNG", "PPM", "BMP", "GIF", "TIFF", "WEBP", "JPEG2000", "SGI", "PCX"])
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_lossless_formats_are_known_by_content(image_format, mode):
    result = decode("x.jpg", encoded(Image.fromarray(GREY).convert(mode), image_format, lossless=True))
    assert result.dtype == np.uint8
    np.testing.assert_array_equal(result, GREY)


@pytest.mark.parametrize("mode", ["RGB", "CMYK", "P", "RGBA"])
def test_colour_becomes_luma(mode):
    red = Image.new("RGB", (8, 8), (255, 0, 0)).convert(mode)
    assert (decode("x", encoded(red, "TIFF")) == 76).all()


@pytest.mark.parametrize("mode", ["RGB", "CMYK"])
def test_colour_jpeg_becomes_luma(mode):
    red = Image.new("RGB", (8, 8), (255, 0, 0)).convert(mode)
    assert (decode("x", encoded(red, "JPEG", quality=100)) == 76).all()


def test_transparency_shows_white():
    pixels = np.array([[[0, 0], [0, 128], [0, 255]]], np.uint8)
    assert decode("x", encoded(pixels, "PNG")).tolist() == [[255, 127, 0]]
    deep = np.array([[7, 0]], np.uint16)
    assert decode("x", encoded(deep, "PNG", transparency=7)).tolist() == [[255, 0]]


@pytest.mark.parametrize("image_format", ["PNG", "TIFF", "PPM"])
def test_sixteen_bits_lose_nothing(image_format):
    result = decode("x", encoded(DEEP, image_format))
    assert result.dtype == np.float32
    np.testing.assert_array_equal(np.round(result * 257.0), DEEP)


@pytest.mark.parametrize(
    "content", [b"P2\n2 1\n15\n0 15\n", b"P5 2 1 15\n\0\x0f", b"P5\n# hi\n2 1\n1023\n\0\0\x03\xff"]
)
def test_pgm_is_scaled_by_its_maximum(content):
    assert decode("x", content).tolist() == [[0, 255]]


def test_float_pictures():
    assert decode("x", encoded(np.float32([[0, 0.5, 1]]), "TIFF")).tolist() == [[0, 127.5, 255]]
    assert decode("x", encoded(np.float32([[0, 99.5]]), "TIFF")).tolist() == [[0, 99.5]]
    with pytest.raises(ValueError, match="not within"):
        decode("x", encoded(np.float32([[0, np.nan]]), "TIFF"))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("image_format", ["JPEG", "PNG", "TIFF", "WEBP"])
def test_exif_orientation_is_applied_once(orientation, image_format):
    exif = Image.Exif()
    exif[0x0112] = orientation
    content = encoded(GREY, image_format, exif=exif)
    expected = ImageOps.exif_transpose(Image.open(io.BytesIO(content))).convert("L")
    result = decode("x", content)
    assert result.shape == ((12, 10) if orientation < 5 else (10, 12))
    np.testing.assert_array_equal(result, expected)


@pytest.mark.parametrize("image_format", ["JPEG", "PNG", "PPM", "BMP", "GIF", "WEBP"])
@pytest.mark.parametrize("pillow_pads", [False, True])
def test_truncated_image_is_named(image_format, pillow_pads, monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", pillow_pads)
    content = encoded(np.tile(GREY, (8, 8)), image_format)
    with pytest.raises(ValueError, match=r"^cut\.img: cannot read"):
        decode("cut.img", content[: len(content) * 3 // 4])


def test_pgm_with_converted_line_ends_is_refused():
    with pytest.raises(ValueError, match=r"x\.pgm: .*longer than its header"):
        decode("x.pgm", encoded(GREY, "PPM").replace(b"\n", b"\r\n"))


@pytest.mark.parametrize(
    ("content", "cause"), [(b"", "empty"), (b"<html>", "not an image"), (b"\0\0\0\x18ftypheic", "HEIC")]
)
def test_unreadable_content_says_why(content, cause):
    with pytest.raises(ValueError, match=cause):
        decode("x", content)


def test_too_many_pixels_are_refused_from_the_header():
    content = bytearray(encoded(GREY, "PNG"))
    content[16:24] = struct.pack(">II", 60_000, 60_000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    with pytest.raises(ValueError, match="over the limit of 250,000,000"):
        decode("x", bytes(content))


@pytest.mark.filterwarnings("ignore")
@given(st.sampled_from(["JPEG", "PNG", "PPM", "BMP", "GIF"]), st.integers(0, 10**6), st.integers(0, 255))
def test_damage_gives_a_picture_or_a_one_line_error(image_format, place, value):
    content = bytearray(encoded(GREY, image_format))
    content[place % len(content)] = value
    try:
        assert decode("x", bytes(content), (4, 4)).shape == (4, 4)
    except ValueError as error:
        assert str(error).startswith("x: ") and "\n" not in str(error)


@pytest.mark.parametrize("image_format", ["PNG", "JPEG"])
def test_size_crops_the_centre_without_distortion(image_format):
    rows, columns = np.ogrid[:400, :1200]
    disc = (np.hypot(rows - 199.5, columns - 599.5) < 100).astype(np.uint8) * 255
    inside = decode("x", encoded(disc, image_format), (40, 30)) > 127
    assert np.flatnonzero(inside.any(axis=1)).tolist() == list(range(10, 30))
    assert np.flatnonzero(inside.any(axis=0)).tolist() == list(range(5, 25))


@pytest.mark.parametrize("size", [5, (0, 4), (4, 4, 4), (2.5, 3), "64"])
def test_bad_size(size):
    with pytest.raises(ValueError, match=r"\(height, width\)"):
        read_images(["unread.png"], size)


def test_mixed_depths_share_one_scale(tmp_path):
    Image.fromarray(GREY).save(tmp_path / "1.png")
    Image.fromarray(GREY.astype(np.uint16) * 257).save(tmp_path / "2.png")
    Image.fromarray(GREY).save(tmp_path / "3.png")
    images = read_images(find_files([tmp_path])[0])
    assert images.dtype == np.float32
    np.testing.assert_array_equal(images, [GREY] * 3)


def test_mixed_sizes_name_both(tmp_path):
    Image.fromarray(GREY).save(tmp_path / "a.png")
    Image.fromarray(GREY[:6]).save(tmp_path / "b.png")
    with pytest.raises(ValueError, match=r"b\.png is 6 × 10.*a\.png is 12 × 10.*size="):
        read_images(find_files([tmp_path])[0])
    assert read_images(find_files([tmp_path])[0], (5, 4)).shape == (2, 5, 4)


def test_total_size_is_refused_after_one_image(tmp_path, monkeypatch):
    Image.fromarray(GREY).save(tmp_path / "a.png")
    monkeypatch.setattr(limits, "MAX_LOADED_BYTES", 200)
    with pytest.raises(ValueError, match="over the limit"):
        read_images([tmp_path / "a.png", tmp_path / "never opened.png"])


@pytest.mark.parametrize("threads", [1, 3])
def test_threads_keep_the_order_and_report_from_the_caller(tmp_path, monkeypatch, threads):
    monkeypatch.setattr(stacking, "get_num_threads", lambda: threads)
    for number in range(250):
        Image.new("L", (3, 3), number).save(tmp_path / f"{number}.png")
    reports = []
    with fp.progress(lambda stage, fraction: reports.append((threading.get_ident(), stage, fraction))):
        images = read_images(find_files([tmp_path])[0])
    assert images[:, 0, 0].tolist() == list(range(250))
    assert {report[:2] for report in reports} == {(threading.get_ident(), "Reading images")}
    assert reports == sorted(reports) and reports[-1][2] == 1


def test_find_files(tmp_path):
    for name in ["d/10/a.png", "d/2/b", "d/.hidden/c.png", "given.txt"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(GREY).save(tmp_path / name, "PNG")
    (tmp_path / "d/README").write_text("BMW P1 notes")
    found = find_files([tmp_path / "given.txt", tmp_path / "d"])[0]
    assert found == [tmp_path / name for name in ["given.txt", "d/2/b", "d/10/a.png"]]
    with pytest.raises(FileNotFoundError, match="absent"):
        find_files([tmp_path / "absent"])[0]
    (tmp_path / "empty").mkdir()
    with pytest.raises(ValueError, match="no images found"):
        find_files([tmp_path / "empty"])[0]


def test_one_picture_imports_little(tmp_path):
    Image.fromarray(GREY).save(tmp_path / "a.jpg")
    script = (
        "import sys, numpy; before = set(sys.modules)\n"
        "from facepca_rs.datasets.unlabelled import find_files, read_images\n"
        "read_images(find_files(sys.argv[1:])[0], (4, 4)); print(*set(sys.modules) - before)"
    )
    modules = subprocess.check_output([sys.executable, "-c", script, tmp_path / "a.jpg"], text=True).split()
    assert "PIL.JpegImagePlugin" in modules
    assert not {"natsort", "zipfile", "concurrent.futures", "PIL.GifImagePlugin"} & set(modules)


@pytest.mark.parametrize("orientation", [1, 3, 6])
def test_files_pillow_images_and_arrays_go_one_way(tmp_path, orientation):
    exif, colours = Image.Exif(), np.random.default_rng(0).integers(0, 256, (12, 10, 3), np.uint8)
    exif[0x0112] = orientation
    Image.fromarray(colours).save(tmp_path / "a.png", exif=exif)
    expected = read_images(tmp_path / "a.png")
    turned = np.asarray(ImageOps.exif_transpose(Image.open(tmp_path / "a.png")))
    for picture in (Image.open(tmp_path / "a.png"), turned, turned / 255, turned.astype(int), [turned], turned[None]):
        np.testing.assert_array_equal(read_images(picture), expected, strict=True)
    np.testing.assert_array_equal(decode("a", (tmp_path / "a.png").read_bytes(), color=True), turned)
    model = fp.Eigenfaces(1).fit([expected[0], expected[0] // 2])
    np.testing.assert_array_equal(model.transform(Image.open(tmp_path / "a.png")), model.transform(expected))


def test_wiped_exif_spoils_no_pixels():
    np.testing.assert_array_equal(decode("x", encoded(GREY, "PNG", exif=b"Exif\0\0" + bytes(40))), GREY)


@pytest.mark.parametrize("image_format", ["AVIF", "HEIF"])
def test_phones_formats(image_format):
    pillow_heif.register_heif_opener()
    smooth = np.add.outer(np.arange(64), np.arange(48)).astype(np.uint8)
    assert np.abs(decode("x", encoded(smooth, image_format, quality=95)) - 1.0 * smooth).mean() < 2


def test_none_is_named_and_nothing_gives_nothing(drawn):
    recognizer = fp.FaceRecognizer("2dpca").fit(drawn.images[:24], drawn.labels[:24])
    for call in (read_images, recognizer.identify, fp.Eigenfaces().fit):
        for nothing in (None, [drawn.images[0], None]):
            with pytest.raises(ValueError, match="got None"):
                call(nothing)
    assert read_images([], (40, 32)).shape == (0, 40, 32)
    for model in (recognizer, fp.FaceRecognizer().fit(drawn.images[:24], drawn.labels[:24])):
        assert (
            model.identify([]).labels.shape
            == model.predict(read_images([])).shape
            == model.verify([], []).shape
            == (0,)
        )
        assert model.features_.transform([]).shape == (0, len(model.features_.get_feature_names_out()))
        assert len(model.enroll([], "x").labels_) == 24
    assert fp.Eigenfaces(3).fit(drawn.images).reconstruct(drawn.images[:0]).shape == (0, 40, 32)


def test_pgm_files_of_one_length_are_each_read_by_their_own_header(tmp_path):
    pixels = np.arange(12, dtype=np.uint8)
    headers = {"a": b"P5 4 3 255\n", "b": b"P5 4 3 255\n", "c": b"P5 4 3 085\n", "d": b"P5 3 4 255\n"}
    for number, (name, header) in enumerate(headers.items()):
        (tmp_path / name).write_bytes(header + (pixels + number).tobytes())
    images = fp.read_images([tmp_path / name for name in "abc"])
    np.testing.assert_array_equal(images.reshape(3, 12), [pixels, pixels + 1, 3 * (pixels + 2)])
    with pytest.raises(ValueError, match="d is 4 × 3"):
        fp.read_images([tmp_path / name for name in "abd"])
