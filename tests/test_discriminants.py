"""Fisherfaces and PCANet against their plain twins."""

import facepca_rs as fp
import numpy as np
import pytest
from facepca_rs import reference
from facepca_rs._base.stack import Stack
from hypothesis import assume, given
from hypothesis import strategies as st
from strategies import assert_close, assert_leaders_positive, has_gap, layouts, result_type, stacks, tolerance


@given(stacks(), layouts(), st.integers(2, 6), st.floats(0.01, 3), st.data())
def test_fisherfaces(images, layout, people, shrinkage, data):
    labels = np.random.default_rng(data.draw(st.integers(0, 99))).integers(people, size=len(images))
    means = np.array([images[labels == label].mean(axis=0, dtype=float) for label in np.unique(labels)])
    assume(
        np.ptp(means, axis=0).max() > 1e-3
        and any(np.ptp(images[labels == label] * 1.0, axis=0).max() for label in labels)
    )
    everything = reference.Fisherfaces(shrinkage=shrinkage).fit(images, labels)
    count = data.draw(st.integers(1, min(everything.n_components_, len(means) - 1)))
    assume(has_gap(everything.explained_variance_ratio_, count))
    model = fp.Fisherfaces(count, shrinkage=shrinkage).fit(layout(images), labels)
    expected = reference.Fisherfaces(count, shrinkage).fit(images, labels)
    ours, theirs = model.transform(images), expected.transform(images)
    assert ours.dtype == result_type(images)
    assert_close(ours @ ours.T, theirs @ theirs.T, 10 * tolerance(images))
    assert_close(model.explained_variance_ratio_, expected.explained_variance_ratio_, tolerance(images))
    assert_leaders_positive(model.components_)


@pytest.mark.parametrize(
    ("labels", "count", "message"),
    [
        ("aaaaaa", None, "at least 2 people"),
        ("abcdef", None, "2 different pictures"),
        ("aabbcc", 3, "limit is 2"),
        ("ab", None, "each of 6"),
    ],
)
def test_fisherfaces_say_why_they_cannot(random, labels, count, message):
    with pytest.raises(ValueError, match=message):
        fp.Fisherfaces(count).fit(random.random((6, 5, 4)), list(labels))


def test_fisherfaces_of_images_too_large_for_a_pixel_scatter(random):
    images = random.integers(0, 256, (6, 700, 700), np.uint8)
    assert fp.Fisherfaces().fit(images, list("aabbcc")).fisherfaces_.shape == (2, 700, 700)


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


@given(st.integers(2, 6), st.integers(2, 5), st.integers(2, 9), st.none() | st.integers(1, 2), st.integers(0, 2**32))
def test_textbook_fisherfaces(people, each, side, first, seed):
    images, labels = np.random.default_rng(seed).random((people * each, side, side)), np.arange(people).repeat(each)
    model, expected = (kind(shrinkage=0, pca_components=first) for kind in (fp.Fisherfaces, reference.Fisherfaces))
    features = model.fit_transform(images, labels)
    residuals = features - features.reshape(people, each, -1).mean(axis=1)[labels]
    assert_close(residuals.T @ residuals / (len(images) - 1), np.eye(model.n_components_), 1e-6)
    assert_close(model.reconstruct(images), expected.fit(images, labels).reconstruct(images), 1e-6)
    assert_close(model.transform(model.inverse_transform(features)), features, 1e-8)


def test_textbook_fisherfaces_survive_copies_and_name_a_singular_scatter(drawn):
    images = drawn.images[:40].copy()
    images[1] = images[0]
    assert fp.Fisherfaces(shrinkage=0).fit(images, drawn.labels[:40]).n_components_ == 4
    with pytest.raises(ValueError, match=r"singular.*lower pca_components"):
        fp.Fisherfaces(shrinkage=0, pca_components=37).fit(images, drawn.labels[:40])
