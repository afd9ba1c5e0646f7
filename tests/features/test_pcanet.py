"""PCANet against its plain twin."""

import facepca_rs as fp
import numpy as np
import pytest
from facepca_rs import reference
from facepca_rs._base.stack import Stack
from hypothesis import given
from hypothesis import strategies as st
from strategies import assert_close, layouts, result_type, tolerance


@given(
    st.tuples(st.integers(1, 4), st.integers(9, 30), st.integers(9, 30)),
    st.sampled_from(["u1", "f4", "f8"]),
    layouts(),
    st.fixed_dictionaries(
        {
            "n_filters": st.tuples(st.integers(1, 7), st.integers(1, 8)),
            "patch_size": st.sampled_from([3, 5, 7]),
            "cells": st.lists(st.tuples(st.integers(1, 4), st.integers(1, 5)), min_size=1, max_size=3),
            "size": st.integers(16, 24),
            "mirror": st.booleans(),
        }
    ),
)
def test_pcanet(shape, dtype, layout, options):
    images = (255 * np.random.default_rng(shape).random(shape)).astype(dtype)
    model, expected = fp.PCANet(**options).fit(layout(images)), reference.PCANet(**options).fit(images)
    for ours, theirs in zip(model.filters_, expected.filters_, strict=True):
        # An antisymmetric filter has two equal leaders, so rounding decides its sign.
        signs = np.sign(np.sum(ours * theirs, axis=(1, 2), keepdims=True))
        assert_close(ours, signs * theirs, 1e-7)
        theirs *= signs
    features = model.transform(layout(images))
    assert features.dtype == result_type(images)
    assert_close(features, expected.transform(images), tolerance(images))
    grains = [[255 * expected.grain(image) ** 0.5] for image in images]
    unrounded = np.hstack([model._fitted.steps * expected.transform(images), grains]).clip(0, 255)
    np.testing.assert_allclose(
        np.column_stack(model._fitted.byte_features(Stack(layout(images)))), unrounded, rtol=0, atol=0.5 + 1e-9
    )


@pytest.mark.parametrize("faint", [0, 1e-12, 1e-8, 1e-6, 1e-4])
def test_pcanet_decides_faint_patches_in_double_precision(drawn, random, faint):
    images = drawn.images[:3] / 255
    images[:, :, :20] = 0.5 + faint * random.random(images[:, :, :20].shape)
    model, expected = fp.PCANet().fit(drawn.images), reference.PCANet()
    expected.filters_ = model.filters_
    np.testing.assert_array_equal(model.transform(images), expected.transform(images))


def test_pcanet_ignores_mirrors_brightness_and_contrast(drawn):
    images = drawn.images[:5].copy()
    images[:, :15, :15] = 255
    model = fp.PCANet().fit(drawn.images)
    for changed in (images[:, :, ::-1], images * 1e-100, images * 3.0 - 1000):
        np.testing.assert_array_equal(model.transform(changed), model.transform(images))


@pytest.mark.parametrize(
    "options",
    [
        {"n_filters": 8},
        {"n_filters": (8, 9)},
        {"patch_size": 4},
        {"cells": (4, 4)},
        {"cells": [(0, 1)]},
        {"size": 10**6},
    ],
)
def test_pcanet_names_a_bad_parameter(drawn, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        fp.PCANet(**options).fit(drawn.images)


@pytest.mark.parametrize("n_filters", [(12, 6), (7, 3), (5, 8)])
def test_pcanet_describes_a_lone_image_as_in_a_batch(drawn, n_filters):
    model, images = fp.PCANet(n_filters).fit(drawn.images), drawn.images[:12]
    fp.set_num_threads(3)
    try:
        for describe in (model.transform, lambda images: np.column_stack(model._fitted.byte_features(Stack(images)))):
            parts = [describe(images[start:end]) for start, end in ((0, 1), (1, 3), (3, 12))]
            np.testing.assert_array_equal(np.concatenate(parts), describe(images))
    finally:
        fp.set_num_threads(None)
