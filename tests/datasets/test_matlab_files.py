import sys

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse
from facepca_rs._base import limits
from facepca_rs.datasets.faces import load_faces

LABELS = np.array([3, 3, 1, 1, 2, 2])


def faces_like(height, width):
    """Two eyes and a mouth, with noise."""
    y, x = np.ogrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
    eyes = np.exp(-((np.abs(x) - 0.4) ** 2 + (y + 0.4) ** 2) / 0.03)
    mouth = np.exp(-(x**2 / 0.15 + (y - 0.55) ** 2 / 0.02))
    noise = np.random.default_rng(0).integers(0, 4, (len(LABELS), height, width))
    return (220 - 180 * (eyes + mouth) + noise).astype(np.uint8)


def by_columns(images):
    return images.transpose(0, 2, 1).reshape(len(images), -1)


@pytest.fixture
def load(tmp_path):
    def load(size=None, **variables):
        scipy.io.savemat(tmp_path / "set.mat", variables)
        return load_faces(tmp_path / "set.mat", size=size)

    return load


ARRANGEMENTS = {
    "rows": by_columns,
    "columns": lambda images: by_columns(images).T,
    "doubles": lambda images: by_columns(images).astype(float),
    "sparse": lambda images: scipy.sparse.csc_array(by_columns(images).astype(float)),
    "flattened by NumPy": lambda images: images.reshape(len(images), -1),
    "cube": lambda images: images.transpose(1, 2, 0),
    "cube from NumPy": lambda images: images,
    "one channel": lambda images: images.transpose(1, 2, 0)[:, :, None],
    "RGB": lambda images: np.stack([images.transpose(1, 2, 0)] * 3, axis=2),
}


# 50 × 32 has a square number of pixels.
@pytest.mark.parametrize("shape", [(32, 32), (40, 30), (50, 32)])
@pytest.mark.parametrize("arrangement", ARRANGEMENTS)
def test_faces_come_out_upright(load, shape, arrangement):
    images = faces_like(*shape)
    faces = load(pictures=ARRANGEMENTS[arrangement](images), who=LABELS.astype(float))
    np.testing.assert_array_equal(faces.images, images, strict=True)
    np.testing.assert_array_equal(faces.labels, LABELS, strict=True)
    assert faces.images.flags.c_contiguous and faces.paths[-1].endswith("set.mat#6")


def test_version_73_keeps_fractions(tmp_path):
    images = faces_like(32, 32) / 255
    with h5py.File(tmp_path / "set.mat", "w", userblock_size=512) as file:
        file["fea"], file["gnd"] = by_columns(images).T, LABELS[None].astype(float)
    np.testing.assert_array_equal(load_faces(tmp_path / "set.mat").images, images, strict=True)


def test_without_evidence_pixels_are_column_major(load):
    noise = np.random.default_rng(0).integers(0, 256, (6, 16, 16), dtype=np.uint8)
    np.testing.assert_array_equal(load(fea=by_columns(noise), gnd=LABELS).images, noise)
    oblong = noise[:, :, :10]
    np.testing.assert_array_equal(load(fea=by_columns(oblong), gnd=LABELS, h=16, w=10).images, oblong)
    with pytest.raises(ValueError, match="height and width"):
        load(fea=by_columns(oblong), gnd=LABELS)


@pytest.mark.parametrize("dtype", [str, object])
def test_struct_with_names(load, dtype):
    names = ["Ada", "Ada", "Bo", "Bo", "Zoë", "Zoë"]
    faces = load(data={"images": faces_like(20, 20), "names": np.array(names, dtype)})
    assert faces.labels.tolist() == names


def test_size(load):
    images = faces_like(40, 30)
    np.testing.assert_array_equal(load(size=(30, 30), x=images, y=LABELS).images, images[:, 5:35])


def test_usual_names_settle_a_choice_and_others_are_listed(load):
    rows = by_columns(faces_like(20, 20))
    assert load(fea=rows, gnd=LABELS, pose=LABELS * 2, noisy=rows).labels.tolist() == LABELS.tolist()
    with pytest.raises(ValueError, match=r"several.*train \(6 × 400\), test \(6 × 400\), gnd \(6\)"):
        load(train=rows, test=rows, gnd=LABELS)
    with pytest.raises(ValueError, match=r"no images with a label each.*fea \(6 × 400\)"):
        load(fea=rows)


def test_nan_is_refused(load):
    with pytest.raises(ValueError, match=r"'fea'.*NaN"):
        load(fea=np.full((6, 16), np.nan), gnd=LABELS)


@pytest.mark.parametrize("kept", [0, 50, 200, 2000])
def test_truncated_file(load, tmp_path, kept):
    load(fea=faces_like(20, 20), gnd=LABELS)
    path = tmp_path / "set.mat"
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(ValueError, match=r"set\.mat: " + ("cannot read" if kept else "this is an empty file")):
        load_faces(path)


def test_limit(load, monkeypatch):
    monkeypatch.setattr(limits, "MAX_LOADED_BYTES", 1000)
    with pytest.raises(ValueError, match="over the limit"):
        load(fea=faces_like(20, 20), gnd=LABELS)


def test_missing_extra(load, monkeypatch):
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(ModuleNotFoundError, match="'mat' extra"):
        load(fea=faces_like(20, 20), gnd=LABELS)
