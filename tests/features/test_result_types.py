"""The quicker routes for scaled bytes and large batches, and the type of the results."""

import facepca_rs as fp
import numpy as np
import pytest
from facepca_rs import reference
from facepca_rs._base import stack
from hypothesis import given
from hypothesis import strategies as st
from strategies import assert_close

SCALINGS = {
    "divided": lambda x: x / 255,
    "multiplied": lambda x: x * (1 / 255),
    "by 256": lambda x: x / 256,
    "signed": lambda x: x / 127.5 - 1,
    "normalised": lambda x: (x / 255 - 0.5) / 0.5,
}


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("scale", SCALINGS.values(), ids=SCALINGS)
@pytest.mark.parametrize("shape", [(20, 60), (300, 12)])
def test_scaled_bytes_take_the_exact_route(random, shape, scale, dtype, monkeypatch):
    monkeypatch.setattr(stack, "BLOCK_BYTES", 140)
    pixels = random.integers(0, 256, shape, np.uint8)
    scaled, close = scale(pixels.astype(dtype)), 1e-5 if dtype == "f4" else 1e-10
    model, expected = fp.Eigenfaces(4).fit(scaled), reference.Eigenfaces(4).fit(scaled)
    np.testing.assert_array_equal(model.components_, fp.Eigenfaces(4, dtype=dtype).fit(pixels).components_)
    for name in ("mean_", "explained_variance_", "explained_variance_ratio_", "noise_variance_"):
        assert_close(getattr(model, name), getattr(expected, name), close)


def test_a_fit_on_scaled_bytes_can_be_continued(random):
    rows = random.integers(0, 256, (200, 12)) / 127.5 - 1
    model = fp.Eigenfaces(4).fit(rows[:150]).partial_fit(rows[150:])
    assert_close(model.transform(rows), reference.Eigenfaces(4).fit_transform(rows), 1e-10)


def test_one_pixel_off_the_scale_counts(random):
    rows = random.integers(0, 256, (40, 50)) / 255
    rows[-1, -1] += 1e-11
    assert fp.Eigenfaces(2).fit(rows).mean_[-1] == pytest.approx(rows[:, -1].mean(), abs=1e-14)


@given(st.integers(0, 2**32), st.integers(60, 200), st.integers(8, 300), st.booleans(), st.sampled_from(["f4", "f8"]))
def test_large_batches_of_bytes_equal_the_reference(seed, count, size, standardize, dtype):
    rows = np.random.default_rng(seed).integers(200, 256, (count, size), np.uint8)
    model = fp.Eigenfaces(5, standardize=standardize, dtype=dtype).fit(rows)
    expected = reference.Eigenfaces(5, standardize=standardize).fit(rows)
    expected.components_ = model.components_.astype(float)
    assert_close(model.transform(rows), expected.transform(rows), 1e-6 if dtype == "f4" else 1e-12)


@pytest.mark.parametrize("make", [fp.Eigenfaces, fp.TwoDPCA])
@pytest.mark.parametrize(("given_as", "dtype"), [("u1", np.float32), ("f8", "float32"), ("f4", float)])
def test_dtype_is_the_type_of_every_result(drawn, make, given_as, dtype, tmp_path):
    images = drawn.images.astype(given_as)
    expected = make(3).fit(drawn.images).reconstruct(drawn.images)
    for fitted in (make(3, dtype=dtype).fit(images), make(3, dtype=dtype).partial_fit(images)):
        fp.save(fitted, tmp_path / "m")
        model = fp.load(tmp_path / "m")
        features, rebuilt = model.transform(images), model.reconstruct(images)
        results = features, rebuilt, model.inverse_transform(features.astype(float)), model.mean_face_
        assert {result.dtype for result in results} == {np.dtype(dtype)}
        assert_close(rebuilt, expected, 1e-10 if dtype is float else 1e-5)


@pytest.mark.parametrize("dtype", [np.uint8, "half", "nonsense", 3])
def test_other_types_are_refused(drawn, dtype):
    with pytest.raises(ValueError, match="float32, float64 or None"):
        fp.Eigenfaces(2, dtype=dtype).fit(drawn.images)
