"""2DPCA-L1."""

import facepca_rs as fp
import numpy as np
import pytest
from facepca_rs import reference
from hypothesis import given
from hypothesis import strategies as st
from strategies import assert_close, assert_leaders_positive, assert_orthonormal, layouts, stacks, tolerance

SIDES = st.sampled_from(["left", "right", "both"])


@given(st.tuples(st.integers(6, 40), st.integers(3, 40), st.integers(3, 40)), st.booleans(), SIDES, st.data())
def test_it_is_the_reference(shape, colour, side, data):
    random = np.random.default_rng(data.draw(st.integers(0, 2**32)))
    images = random.standard_t(3, (*shape, 3)[: 3 + colour]).cumsum(axis=1).cumsum(axis=2)
    count = data.draw(st.integers(1, min(*shape[1:], 6)))
    model, expected = (kind(count, side=side, norm="l1").fit(images) for kind in (fp.TwoDPCA, reference.TwoDPCA))
    assert_close(model.mean_face_, expected.mean_face_, 1e-12)
    assert_close(model.project(images), expected.project(images), 1e-9)
    assert_close(np.hstack(model.explained_variance_), np.hstack(expected.explained_variance_), 1e-10)


@given(stacks(), layouts(), st.data())
def test_any_stack_gives_orthonormal_directions_that_do_no_worse_than_l2(images, layout, data):
    count = data.draw(st.integers(1, images.shape[2]))
    model, plain = (fp.TwoDPCA(count, norm=norm).fit(layout(images)) for norm in ("l1", "l2"))
    assert_orthonormal(model.right_.T, tolerance(images))
    assert_leaders_positive(model.right_.T)
    first, start = (np.abs(one.project(images)[..., 0]).sum(dtype=float) for one in (model, plain))
    assert first >= (1 - 100 * tolerance(images)) * start
    whole = fp.TwoDPCA(norm="l1").fit(images)
    assert_close(whole.reconstruct(images), images.astype(float), 1e3 * tolerance(images))


def test_a_fraction_takes_the_fewest_that_reach_it(drawn):
    shares = fp.TwoDPCA(0.9, norm="l1").fit(drawn.images).explained_variance_ratio_.cumsum()
    assert shares[-2] < 0.9 <= shares[-1]


def test_occluded_images_disturb_it_less(orl, random):
    images, clean = orl.images.copy(), np.arange(400) % 5 > 0
    for image in images[::5]:
        top, left = random.integers(0, (112 - 60, 92 - 50))
        image[top : top + 60, left : left + 50] = 255 * random.integers(0, 2, (60, 50))
    robust, plain = (fp.TwoDPCA(30, norm=norm).fit(images).reconstruct(images[clean]) for norm in ("l1", "l2"))
    assert np.linalg.norm(robust - images[clean]) < np.linalg.norm(plain - images[clean])


def test_it_is_saved_and_cannot_stream(drawn, tmp_path):
    fp.save(model := fp.TwoDPCA(4, norm="l1").fit(drawn.images), tmp_path / "model")
    loaded = fp.load(tmp_path / "model")
    assert loaded.norm == "l1"
    np.testing.assert_array_equal(loaded.transform(drawn.images), model.transform(drawn.images))
    with pytest.raises(ValueError, match="cannot stream"):
        fp.TwoDPCA(norm="l1").partial_fit(drawn.images)
    with pytest.raises(ValueError, match='needs norm="l2"'):
        fp.TwoDPCA(side="both", norm="l1", max_iter=3).fit(drawn.images)
