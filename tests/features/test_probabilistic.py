"""Probabilistic PCA, and variances of very different sizes."""

import facepca_rs as fp
import numpy as np
import pytest
from facepca_rs import reference
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA
from strategies import assert_close, assert_orthonormal

SEEDS = st.integers(0, 2**32)


def noisy_plane(seed, count, size, rank=3):
    random = np.random.default_rng(seed)
    return 5 * random.normal(size=(count, rank)) @ random.normal(size=(rank, size)) + random.normal(size=(count, size))


@given(SEEDS, st.integers(8, 60), st.integers(6, 40), st.integers(1, 5), st.sampled_from(["gram", "covariance"]))
def test_the_model_equals_scikit_learns_and_the_reference(seed, count, size, kept, solver):
    rows = noisy_plane(seed, count + 5, size)
    model = fp.Eigenfaces(kept, solver=solver).fit(rows[:count])
    theirs = PCA(kept, svd_solver="full").fit(rows[:count])
    for expected in (theirs, reference.Eigenfaces(kept).fit(rows[:count])):
        assert model.noise_variance_ == pytest.approx(expected.noise_variance_, rel=1e-8)
        np.testing.assert_allclose(model.score_samples(rows), expected.score_samples(rows), rtol=1e-8)
        assert_close(model.get_covariance(), expected.get_covariance(), 1e-8)
    assert_close(model.get_precision(), theirs.get_precision(), 1e-8)
    assert model.score(rows) == pytest.approx(theirs.score(rows), rel=1e-8)


@given(SEEDS, st.integers(30, 200), st.integers(3, 25), st.integers(1, 8))
def test_mle_chooses_scikit_learns_count(seed, count, size, rank):
    rows = noisy_plane(seed, count, size, rank)
    model, theirs = fp.Eigenfaces("mle").fit(rows), PCA("mle", svd_solver="full").fit(rows)
    assert model.n_components_ == theirs.n_components_
    assert model.score(rows) == pytest.approx(theirs.score(rows), rel=1e-8)


def test_whitening_and_saving_leave_the_likelihood_alone(tmp_path):
    rows = noisy_plane(0, 40, 12)
    fp.save(fp.Eigenfaces(3, whiten=True).fit(rows), tmp_path / "m")
    assert_close(fp.load(tmp_path / "m").score_samples(rows), PCA(3).fit(rows).score_samples(rows), 1e-10)


def test_faces_too_large_for_a_covariance_are_scored(random):
    images = random.integers(0, 256, (12, 500, 600), np.uint8)
    scores = fp.Eigenfaces(3).fit(images[:10]).score_samples(images)
    assert scores[:10].min() > scores[10:].max() > -np.inf


@pytest.mark.parametrize(
    ("model", "cause"), [(fp.Eigenfaces(), "no density"), (fp.Eigenfaces(2, standardize=True), "no likelihood")]
)
def test_a_model_without_a_density_says_so(model, cause):
    rows = noisy_plane(0, 6, 20)
    with pytest.raises(ValueError, match=cause):
        model.fit(rows).score(rows)


@given(SEEDS, st.sampled_from([(200, 6), (6, 50)]), st.integers(5, 10))
def test_small_variances_survive_beside_a_huge_one(seed, shape, power):
    rows = np.random.default_rng(seed).normal(size=shape)
    rows[:, 0] *= 10.0**power
    rows[:, -1] = 7
    model, theirs = fp.Eigenfaces().fit(rows), PCA(5, svd_solver="full").fit(rows)
    assert model.n_components_ == 5
    np.testing.assert_allclose(model.explained_variance_, theirs.explained_variance_, rtol=1e-4)
    assert_orthonormal(model.components_, 1e-9)
