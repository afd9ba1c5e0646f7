"""Fisherfaces against its plain twin."""

import facepca_rs as fp
import numpy as np
import pytest
from facepca_rs import reference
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


@given(st.integers(2, 6), st.integers(2, 5), st.integers(2, 9), st.none() | st.integers(1, 2), st.integers(0, 2**32))
def test_textbook_fisherfaces(people, each, side, first, seed):
    images, labels = np.random.default_rng(seed).random((people * each, side, side)), np.arange(people).repeat(each)
    model, expected = (kind(shrinkage=0, pca_components=first) for kind in (fp.Fisherfaces, reference.Fisherfaces))
    features = model.fit_transform(images, labels)
    residuals = features - features.reshape(people, each, -1).mean(axis=1)[labels]
    residuals /= np.linalg.norm(residuals, axis=0)
    assert_close(residuals.T @ residuals, np.eye(model.n_components_), 1e-6)
    assert_close(np.linalg.norm(model.components_, axis=1), np.ones(model.n_components_), 1e-12)
    assert_close(model.reconstruct(images), expected.fit(images, labels).reconstruct(images), 1e-6)
    assert_close(model.transform(model.inverse_transform(features)), features, 1e-8)


def test_textbook_fisherfaces_survive_copies_and_name_a_singular_scatter(drawn):
    images = drawn.images[:40].copy()
    images[1] = images[0]
    assert fp.Fisherfaces(shrinkage=0).fit(images, drawn.labels[:40]).n_components_ == 4
    with pytest.raises(ValueError, match=r"singular.*lower pca_components"):
        fp.Fisherfaces(shrinkage=0, pca_components=37).fit(images, drawn.labels[:40])
