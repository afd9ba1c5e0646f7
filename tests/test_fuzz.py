"""Any array and any parameter gives a finite result or a clear error: no panic, abort or hang."""

import contextlib
import traceback

import facepca_rs as fp
import numpy as np
import pytest
from facepca_rs.recognition.methods import METHODS
from hypothesis import example, given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

# Results of float32's extremes may themselves be beyond float32.
pytestmark = pytest.mark.filterwarnings("ignore:overflow encountered")

NUMBERS = st.sampled_from(["u1", "u2", "i8", "f2", "f4", "f8", ">f8", "?"])
ANY_ARRAY = arrays.arrays(
    NUMBERS | arrays.scalar_dtypes(), arrays.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=4)
)
IMAGES = arrays.arrays(NUMBERS, arrays.array_shapes(min_dims=3, max_dims=3, max_side=12))
AMOUNTS = (
    st.none()
    | st.integers(1, 4)
    | st.floats(0, 1)
    | st.integers()
    | st.floats()
    | st.tuples(st.integers(0, 3), st.none())
)
FEATURES = st.one_of(
    st.builds(
        fp.Eigenfaces,
        AMOUNTS,
        whiten=st.booleans(),
        standardize=st.booleans(),
        skip=st.integers(0, 2),
        solver=st.sampled_from(["auto", "gram", "covariance", "passes"]),
    ),
    st.builds(fp.TwoDPCA, AMOUNTS, side=st.sampled_from(["left", "right", "both"]), norm=st.sampled_from(["l2", "l1"])),
    st.builds(fp.RobustPCA, AMOUNTS, sparsity=st.none() | st.floats()),
    st.builds(fp.Fisherfaces, AMOUNTS, shrinkage=st.sampled_from([0.3, 0]) | st.floats(), pca_components=AMOUNTS),
    st.builds(fp.PCANet, st.just((2, 3)), patch_size=st.integers(3, 9), size=st.integers(8, 12), mirror=st.booleans()),
)


@contextlib.contextmanager
def may_be_refused():
    try:
        yield
    except (ValueError, TypeError) as error:
        # An error that escapes from some other line is an accident, whatever its type.
        line = traceback.extract_tb(error.__traceback__)[-1].line
        assert line.startswith("raise ") or "_core." in line or "np.asarray(" in line, repr(error)


def assert_no_nan(*results):
    assert not any(np.isnan(result).any() for result in results)


def labels_for(images, data):
    count = len(images) if images.ndim else 1
    return data.draw(st.lists(st.integers(0, 2) | st.integers(0, 20), min_size=count, max_size=count))


@given(IMAGES | ANY_ARRAY, st.integers(-1, 5), st.sampled_from(fp.primitives.METRICS), st.data())
def test_functions(array, k, metric, data):
    other = data.draw(arrays.arrays(NUMBERS, array.shape) | ANY_ARRAY)
    for call in (
        lambda: [fp.covariance(array, k)],
        lambda: fp.image_covariance(array, "both"),
        lambda: fp.eigh(array, k),
        lambda: fp.nearest(array, other, k, metric),
    ):
        with may_be_refused():
            assert_no_nan(*call())


def underflowing():
    """nalgebra's eigenvectors of this matrix are not orthogonal."""
    matrix = np.zeros((7, 7))
    matrix[[3, 4, 6], [0, 1, 1]] = 1, 4.6684556394729297e86, 1.0332011838673052
    return matrix


@example(underflowing())
@given(st.integers(1, 40).flatmap(lambda order: arrays.arrays("f8", (order, order), elements=st.floats(-1e300, 1e300))))
def test_every_symmetric_matrix_is_solved(square):
    matrix = np.tril(square) + np.tril(square, -1).T
    values, vectors = fp.eigh(matrix)
    scale = max(np.abs(matrix).max(), 1e-290)
    np.testing.assert_allclose(matrix / scale @ vectors, vectors * (values / scale), rtol=0, atol=1e-12)
    np.testing.assert_allclose(vectors.T @ vectors, np.eye(len(matrix)), rtol=0, atol=1e-12)


@given(FEATURES, IMAGES | ANY_ARRAY, st.data())
def test_estimators(model, images, data):
    labels, other = labels_for(images, data), data.draw(arrays.arrays(NUMBERS, images.shape) | ANY_ARRAY)
    with may_be_refused():
        assert_no_nan(model.fit_transform(images, labels), model.transform(other))
    if isinstance(model, (fp.Eigenfaces, fp.TwoDPCA)):
        for call in (model.reconstruct, model.inverse_transform, lambda X: model.partial_fit(X).transform(X)):
            with may_be_refused():
                assert_no_nan(call(other))


@given(
    st.sampled_from(list(METHODS)[:4]) | FEATURES,
    IMAGES,
    st.booleans(),
    st.sampled_from(["loo", "open:1", "kfold:2"]),
    st.data(),
)
def test_recognizers(features, images, average, protocol, data):
    recognizer, labels = fp.FaceRecognizer(features, average_per_person=average), labels_for(images, data)
    with may_be_refused():
        found = recognizer.fit(images, labels).enroll(images[::-1], labels_for(images, data)).identify(images)
        assert_no_nan(found.distances, recognizer.threshold_, recognizer.distance(images, images[0]))
        assert recognizer.verify(images, images[0]).shape == (len(images),)
    with may_be_refused():
        assert 0 <= fp.evaluate(recognizer, images, labels, protocol, repeats=1).summary()["accuracy"] <= 1


@given(st.sampled_from(list(METHODS)[:6]), st.integers(0, 2**32), st.sampled_from(["u1", "u2", "i8", "f4", ">f8"]))
def test_sound_input_is_never_refused(method, seed, dtype):
    """The tests above would pass if every call were."""
    faces = fp.synthetic_faces(3, 3, size=(16, 12), seed=seed)
    recognizer = fp.FaceRecognizer(method).fit(images := faces.images.astype(dtype), faces.labels)
    assert recognizer.identify(images).labels.tolist() == faces.labels.tolist()
