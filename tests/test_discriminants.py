"""Fisherfaces, PCANet and the within-person whitening against their plain twins."""

from unittest import mock

import facepca_rs as fp
import numpy as np
import pytest
from facepca_rs import _core, reference
from facepca_rs._base.stack import Stack
from facepca_rs.recognition import whitened
from facepca_rs.recognition.whitened import WhitenedScorer, Yardstick
from facepca_rs.reference.recognition import whitened_distances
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
    np.testing.assert_allclose(model._fitted.byte_templates(Stack(layout(images))), unrounded, rtol=0, atol=0.5 + 1e-9)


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


@given(st.integers(1, 6), st.integers(1, 40), st.integers(2, 60), st.integers(1, 9), st.floats(0.3, 3))
def test_the_default_distance(people, count, length, asked, unit):
    random = np.random.default_rng([people, count, length])
    labels = np.unique(random.integers(people, size=count), return_inverse=True)[1]
    gallery = (random.integers(60, 140, (people, length))[labels] + random.integers(0, 50, (count, length))).astype(
        "u1"
    )
    # Strangers, copies and near copies.
    probes = np.vstack([random.integers(60, 190, (asked, length), "u1"), gallery[:2], gallery[-2:] + 3])
    yardstick = Yardstick(1400 * unit * length, 120, 2 / max(unit, 1))
    scorer = WhitenedScorer(gallery, labels, yardstick)
    expected = whitened_distances(gallery, labels, probes, yardstick)
    np.testing.assert_allclose(scorer.table(probes), expected, rtol=1e-6, atol=1e-7)
    np.testing.assert_allclose(scorer.table(probes[:1]), expected[:1], rtol=1e-6, atol=1e-7)
    np.testing.assert_allclose(scorer.paired(probes, gallery[[0] * len(probes)]), expected[:, 0], rtol=1e-6, atol=1e-7)


@given(st.integers(1, 30), st.integers(2, 90), st.integers(2, 20), st.sampled_from([1, 3, 50]))
def test_screening_loses_no_best_match(people, length, most_sampled, spread):
    random = np.random.default_rng([people, length, most_sampled])
    labels = np.unique(random.integers(people, size=120), return_inverse=True)[1]
    gallery = (random.integers(60, 140, (people, length))[labels] + random.integers(0, spread, (120, length))).astype(
        "u1"
    )
    gallery[100] = gallery[7]
    probes = np.vstack([random.integers(60, 190, (8, length), "u1"), gallery[5:9], gallery[-4:] + 1])
    with mock.patch.object(whitened, "MOST_SAMPLED", most_sampled):
        scorer = WhitenedScorer(gallery, labels, Yardstick(1400 * length, 120, 2))
    table = scorer.table(probes)
    for probe, row, angles in zip(probes, table, scorer.ranking(table), strict=True):
        (distance,), (index,) = (found[0] for found in scorer.nearest(probe[None], 1))
        own = labels == labels[index]
        np.testing.assert_allclose(
            [angles[own].min(), distance, row[index]], [angles.min(), *[row[own].min()] * 2], 1e-7, 1e-9
        )
    assert "_rounded" in vars(scorer)


@pytest.mark.parametrize("count", [1, 9])
def test_byte_products_do_not_wrap(count):
    templates = np.full((count, 70_000), 255, np.uint8)
    assert (_core.byte_products(templates, templates) == 69_999 * 255**2).all()


@pytest.mark.parametrize("n_filters", [(12, 6), (7, 3), (5, 8)])
def test_pcanet_describes_a_lone_image_as_in_a_batch(drawn, n_filters):
    model, images = fp.PCANet(n_filters).fit(drawn.images), drawn.images[:12]
    fp.set_num_threads(3)
    try:
        for describe in (model.transform, lambda images: model._fitted.byte_templates(Stack(images))):
            parts = [describe(images[start:end]) for start, end in ((0, 1), (1, 3), (3, 12))]
            np.testing.assert_array_equal(np.concatenate(parts), describe(images))
    finally:
        fp.set_num_threads(None)
