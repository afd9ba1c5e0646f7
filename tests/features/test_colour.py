"""Colour images."""

import facepca_rs as fp
import numpy as np
import pytest
from facepca_rs import plot, reference
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from strategies import SHAPES, assert_close, noise


@given(SHAPES, st.integers(0, 2**32), st.sampled_from(["left", "right", "both"]), st.sampled_from(["u1", "f8"]))
def test_channels_share_the_projections(shape, seed, side, dtype):
    images = noise((*shape, 3), seed).astype(dtype)
    model, expected = fp.TwoDPCA(2, side=side).fit(images), reference.TwoDPCA(2, side).fit(images)
    assert_close(np.hstack(model.explained_variance_), np.hstack(expected.explained_variance_), 1e-10)
    assert_close(model.project(images), expected.project(images), 1e-8)
    assert_close(model.inverse_transform(model.transform(images)), expected.reconstruct(images), 1e-8)


def test_colour_eigenfaces_are_those_of_the_flat_bytes():
    images = noise((15, 6, 5, 3))
    model = fp.Eigenfaces(4).fit(images)
    np.testing.assert_array_equal(model.components_, fp.Eigenfaces(4).fit(images.reshape(15, -1)).components_)
    assert model.eigenfaces_.shape == (4, 6, 5, 3) and model.reconstruct(images[0]).shape == (6, 5, 3)


@pytest.mark.parametrize("make", [lambda: fp.Eigenfaces(3, solver="covariance"), lambda: fp.TwoDPCA(3, side="both")])
def test_colour_streams_saves_and_plots(make, tmp_path):
    images = noise((20, 6, 5, 3))
    fp.save(make().partial_fit(images[:9]), tmp_path / "m")
    model = fp.load(tmp_path / "m").partial_fit(images[9:])
    np.testing.assert_array_equal(model.transform(images), make().fit(images).transform(images))
    drawn = [image.get_array() for axes in plot.reconstructions(model, images).axes for image in axes.images]
    assert drawn and all(pixels.shape[2] >= 3 for pixels in drawn)


def test_files_load_in_colour_and_recognizers_turn_them_grey(drawn, tmp_path):
    tinted = (drawn.images[:24, :, :, None] * [1, 0.8, 0.5]).astype(np.uint8)
    for index, (image, label) in enumerate(zip(tinted, drawn.labels, strict=False)):
        (tmp_path / label).mkdir(exist_ok=True)
        Image.fromarray(image).save(tmp_path / label / f"{index}.png")
    colour, grey = fp.load_faces(tmp_path, color=True), fp.load_faces(tmp_path)
    np.testing.assert_array_equal(colour.images, tinted)
    np.testing.assert_array_equal(fp.load_faces(tmp_path, color=True, lazy=True).images[:5], tinted[:5])
    distances = (fp.evaluate(fp.FaceRecognizer("2dpca"), of.images, of.labels).distances for of in (colour, grey))
    np.testing.assert_array_equal(*distances)
    recognizer = fp.FaceRecognizer().fit(colour.images, colour.labels)
    assert recognizer.distance(colour.images[3], grey.images[3]) < 1e-6
