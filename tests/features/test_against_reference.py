"""The product against the NumPy reference, over shapes, ranks, types, strides, sides and solvers."""

import facepca_rs as fp
import numpy as np
from facepca_rs import reference
from hypothesis import given, settings
from hypothesis import strategies as st
from strategies import (
    assert_close,
    assert_leaders_positive,
    assert_orthonormal,
    has_gap,
    layouts,
    result_type,
    stacks,
    tolerance,
)

SOLVERS = st.sampled_from(["auto", "gram", "covariance", "passes"])
MORE = settings(max_examples=4 * settings().max_examples)


@given(stacks(), layouts(), st.integers(0, 1))
def test_covariance(images, layout, ddof):
    actual = fp.covariance(layout(images), ddof)
    assert actual.dtype == result_type(images)
    np.testing.assert_array_equal(actual, actual.T)
    assert_close(actual, reference.covariance(images, ddof), tolerance(images) / 100)


@given(stacks(most_side=40), layouts(), st.sampled_from(["left", "right"]))
def test_image_covariance(images, layout, side):
    actual = fp.image_covariance(layout(images), side)
    assert_close(actual, reference.image_covariance(images, side), tolerance(images) / 100)


@MORE
@given(st.integers(1, 330), st.sampled_from(["normal", "repeated", "graded", "banded", "sparse"]), st.data())
def test_eigh(order, kind, data):
    random = np.random.default_rng(data.draw(st.integers(0, 2**32)))
    basis = np.linalg.qr(random.normal(size=(order, order)))[0]
    matrix = {
        "normal": random.normal(size=(order, order)),
        "repeated": basis * random.integers(-2, 3, order) @ basis.T,
        "graded": basis * 0.7 ** np.arange(order) @ basis.T,
        "banded": np.diag(np.abs(np.arange(order) - order // 2)) + np.eye(order, k=1),
        "sparse": 1.0 * (random.random((order, order)) < 1 / order),
    }[kind]
    matrix = matrix + matrix.T
    k = data.draw(st.integers(1, min(order, 12)) | st.integers(1, order))
    values, vectors = fp.eigh(matrix, k)
    scale = np.linalg.norm(matrix, 2)
    assert_close(values, reference.eigh(matrix, k)[0], 1e-12, scale)
    assert_close(matrix @ vectors, vectors * values, 1e-11, scale)
    assert_orthonormal(vectors.T, 1e-12)
    assert_leaders_positive(vectors.T)


@MORE
@given(stacks(), layouts(), SOLVERS, st.booleans(), st.booleans(), st.data())
def test_eigenfaces(images, layout, solver, standardize, whiten, data):
    most, close = min(len(images), images[0].size), tolerance(images)
    skip = data.draw(st.integers(0, min(2, most - 1)))
    count = data.draw(st.integers(1, most - skip))
    options = {"standardize": standardize, "whiten": whiten, "skip": skip}
    model = fp.Eigenfaces(count, solver=solver, **options).fit(layout(images))
    expected = reference.Eigenfaces(count, **options).fit(images)
    everything = reference.Eigenfaces(most, standardize=standardize).fit(images)
    spectrum = everything.explained_variance_

    assert model.components_.dtype == model.transform(images).dtype == result_type(images)
    assert_close(model.mean_face_, expected.mean_face_, close, np.abs(images.astype(float)).max())
    assert_close(model.explained_variance_, expected.explained_variance_, close, spectrum[0])
    assert_close(model.explained_variance_ratio_, expected.explained_variance_ratio_, close, 1)
    assert_orthonormal(model.components_, 10 * close)
    assert_leaders_positive(model.components_)
    scattered = model.components_ @ everything.components_.T * spectrum @ everything.components_
    assert_close(scattered, model.components_ * model.explained_variance_[:, None], close, spectrum[0])

    if has_gap(spectrum, skip) and has_gap(spectrum, skip + count):
        scale = np.abs(images.astype(float)).max()
        assert_close(model.reconstruct(layout(images)), expected.reconstruct(images), 10 * close, scale)
        assert_close(
            model.distance_from_face_space(images),
            expected.distance_from_face_space(images),
            10 * close,
            scale,
        )
        ours, theirs = model.transform(layout(images)), expected.transform(images)
        assert_close(ours @ ours.T, theirs @ theirs.T, 100 * close)
        if not standardize:
            assert_close(model.inverse_transform(ours), expected.inverse_transform(theirs), 10 * close, scale)


@given(stacks(dtypes=["u1", "i4", "f8"]), SOLVERS, st.none() | st.floats(0.05, 0.99))
def test_eigenfaces_choose_the_same_count(images, solver, amount):
    expected = reference.Eigenfaces(amount).fit(images).n_components_
    assert fp.Eigenfaces(amount, solver=solver).fit(images).n_components_ == expected


@MORE
@given(stacks(most_side=34), layouts(), st.sampled_from(["left", "right", "both"]), st.data())
def test_twodpca(images, layout, side, data):
    p, q = (data.draw(st.integers(1, length)) for length in images.shape[1:])
    amount, close = {"left": p, "right": q, "both": (p, q)}[side], tolerance(images)
    model = fp.TwoDPCA(amount, side=side).fit(layout(images))
    expected = reference.TwoDPCA(amount, side=side).fit(images)
    assert model.n_components_ == expected.n_components_
    assert model.project(images).shape == expected.project(images).shape
    assert model.transform(images).dtype == result_type(images)
    assert_close(np.hstack(model.explained_variance_), np.hstack(expected.explained_variance_), close)
    assert (model.left_ is None, model.right_ is None) == (side == "right", side == "left")

    defined = True
    for name, basis in (("left", model.left_), ("right", model.right_)):
        if basis is not None:
            assert_orthonormal(basis.T, close)
            assert_leaders_positive(basis.T)
            defined &= has_gap(reference.eigh(reference.image_covariance(images, name))[0], basis.shape[1])
    if defined:
        scale = np.abs(images.astype(float)).max()
        assert_close(model.reconstruct(layout(images)), expected.reconstruct(images), 10 * close, scale)
        for features in (model.transform(images), model.project(images)):
            assert_close(model.inverse_transform(features), expected.reconstruct(images), 10 * close, scale)


@given(stacks(most_images=70), layouts(), st.sampled_from(fp.primitives.METRICS), st.data())
def test_nearest(images, layout, metric, data):
    queries = images[::-1][: data.draw(st.integers(1, 9))] * 0.75
    k = data.draw(st.integers(1, min(3, len(images))) | st.just(len(images)))
    distances, indices = fp.nearest(layout(images), queries, k, metric)
    expected, _ = reference.nearest(images, queries, k, metric)
    scale = 1 if metric == "cosine" else None
    assert_close(distances, expected, tolerance(images), scale)
    # The indices may differ on ties, but each must be at the distance that is given for it.
    for query, row, found in zip(queries, distances, indices, strict=True):
        assert len(set(found)) == k
        assert_close(reference.nearest(images[found], [query], k, metric)[0][0], row, tolerance(images), scale)
