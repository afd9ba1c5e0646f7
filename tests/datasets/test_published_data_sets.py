import shutil

import numpy as np
import pytest
import scipy.io
from facepca_rs.datasets.faces import load_faces
from facepca_rs.datasets.unlabelled import find_files, read_images
from PIL import Image


def correlation(a, b):
    return np.corrcoef(a.ravel(), b.ravel())[0, 1]


@pytest.mark.parametrize(
    ("name", "shape", "people"),
    [("orl", (400, 112, 92), 40), ("yale", (165, 243, 320), 15), ("yaleb", (2414, 192, 168), 38)],
)
def test_folders(data, name, shape, people):
    faces = load_faces(data / name)
    assert (faces.images.shape, faces.images.dtype, len(set(faces.labels))) == (shape, np.uint8, people)
    assert len(faces.paths) + len(faces.skipped) == sum(path.is_file() for path in (data / name).rglob("*"))


def test_orl_is_the_same_from_folder_zip_and_list(data, tmp_path):
    files = [data / f"orl/s{person}/{number}.pgm" for person in range(1, 41) for number in range(1, 11)]
    expected = np.stack([Image.open(file) for file in files])
    archive = shutil.make_archive(tmp_path / "orl", "zip", data, "orl")
    for source in (data / "orl", archive, data / "lists/at.txt"):
        np.testing.assert_array_equal(load_faces(source).images, expected)


def test_every_damaged_orl_file_is_refused(data):
    for path in find_files([data / "orl_crlf_damaged"])[0]:
        with pytest.raises(ValueError, match="longer than its header"):
            read_images([path])


def test_every_matlab_file_is_upright(data):
    # Tight crops are compared with a tight crop, and whole heads with whole heads.
    crop, head = (load_faces(data / name, size=(32, 32)).images.mean(axis=0) for name in ("yaleb", "orl"))
    paths = list((data / "mat").rglob("*.mat"))
    assert len(paths) == 7
    for path in paths:
        mean = load_faces(path, size=(32, 32)).images.mean(axis=0)
        upright = head if path.name == "GT.mat" else crop
        turned = [correlation(np.rot90(mean, turns), upright) for turns in range(4)]
        assert np.argmax(turned) == 0, path


@pytest.mark.parametrize("name", ["orl", "mat/GT.mat"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_oblong_faces_are_unflattened(data, tmp_path, name, order):
    faces = load_faces(data / name)
    rows = faces.images.reshape(len(faces), -1, order=order)
    scipy.io.savemat(tmp_path / "flat.mat", {"fea": rows, "gnd": np.arange(len(faces))})
    np.testing.assert_array_equal(load_faces(tmp_path / "flat.mat").images, faces.images)


@pytest.mark.parametrize("kind", ["Landscape", "Portrait"])
def test_exif_examples_agree(data, kind):
    images = read_images(sorted((data / "formats/exif").glob(f"{kind}_*.jpg")), (60, 60))
    assert min(correlation(image, images[1]) for image in images) > 0.97


def test_every_sample_format_decodes(data):
    paths = find_files([data / "formats"])[0]
    assert len(paths) > 200
    for path in paths:
        image = read_images([path], (16, 16))
        assert image.min() >= 0 and image.max() <= 255, path


def test_one_picture_in_many_formats(data):
    names = [
        "hopper.png",
        "hopper.ppm",
        "hopper.bmp",
        "hopper.gif",
        "hopper.tif",
        "hopper.jpg",
        "hopper.webp",
    ]
    names += ["hopper_8bit.pgm", "hopper_8bit_plain.pgm", "hopper_16bit.pgm", "hopper_16bit_plain.pgm"]
    images = read_images([data / "formats/pillow" / name for name in names])
    assert np.abs(images - images[0]).mean(axis=(1, 2)).max() < 5
