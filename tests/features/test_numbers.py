"""Inputs that trip other PCA tools."""

import facepca_rs as fp
import numpy as np
import pytest
from facepca_rs import reference
from strategies import assert_close, assert_orthonormal

SOLVERS = ["auto", "gram", "covariance", "passes"]
MODELS = [fp.Eigenfaces, fp.TwoDPCA, lambda: fp.TwoDPCA(side="both")]


@pytest.fixture
def images(random):
    return random.integers(0, 256, (30, 9, 7), dtype=np.uint8)


def test_many_extreme_bytes_are_exact():
    rows = np.full((140_000, 3), 255, np.uint8)
    rows[::2, 0] = 0
    np.testing.assert_array_equal(fp.covariance(rows, ddof=0), np.diag([127.5**2, 0, 0]))
    assert not fp.image_covariance(np.full((70_000, 2, 2), 255, np.uint8)).any()


def test_many_extreme_pixels_are_exact():
    rows = np.repeat(np.uint8([[255], [0], [255], [0]]), 140_000, axis=1)
    model = fp.Eigenfaces().fit(rows)
    np.testing.assert_allclose(model.singular_values_, [255 * np.sqrt(140_000)], rtol=1e-14)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("offset", [1000, 10_000])
@pytest.mark.parametrize("shape", [(500, 20), (3000, 200), (300, 2000)])
def test_float32_far_from_zero(random, solver, offset, shape):
    rows = (random.normal(size=shape) + offset).astype(np.float32)
    expected = reference.Eigenfaces(10).fit(rows).explained_variance_
    np.testing.assert_allclose(fp.Eigenfaces(10, solver=solver).fit(rows).explained_variance_, expected, rtol=1e-5)


@pytest.mark.parametrize("scale", [1e-17, 1, 1e17])
def test_float32_with_a_wide_spectrum_keeps_its_small_variances(random, scale):
    basis = np.linalg.qr(random.normal(size=(200, 200)))[0]
    rows = (random.normal(size=(3000, 200)) * 0.75 ** np.arange(200) @ basis * scale).astype(np.float32)
    expected = reference.Eigenfaces(40).fit(rows).singular_values_
    np.testing.assert_allclose(fp.Eigenfaces(40).fit(rows).singular_values_, expected, rtol=1e-4)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("scale", [1e-100, 1e100])
def test_scale_does_not_change_the_components(images, solver, scale):
    plain, scaled = (fp.Eigenfaces(5, solver=solver).fit(X) for X in (images, images * scale))
    assert_close(scaled.components_, plain.components_, 1e-10)
    assert_close(fp.TwoDPCA(3).fit(images * scale).right_, fp.TwoDPCA(3).fit(images).right_, 1e-10)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("scale", [1, 0.1])
def test_null_directions_are_orthonormal_and_never_amplified(images, random, solver, scale):
    repeated = np.tile(images[:5], (4, 1, 1)) * scale
    repeated[:, 0] = 7 * scale
    assert fp.Eigenfaces(solver=solver).fit(repeated).n_components_ == 4
    model = fp.Eigenfaces(20, whiten=True, solver=solver).fit(repeated)
    assert_orthonormal(model.components_, 1e-12)
    assert not model.explained_variance_[4:].any()
    assert_close(model.transform(repeated).var(axis=0, ddof=1), [1] * 4 + [0] * 16, 1e-10)
    assert not model.transform(random.normal(size=(3, 9, 7)))[:, 4:].any()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (fp.Eigenfaces(31), "limit is 30"),
        (fp.Eigenfaces(29, skip=2), "skip=2.*limit is 30"),
        (fp.Eigenfaces(skip=29), "rank is 29"),
        (fp.Eigenfaces(0), "at least 1"),
        (fp.Eigenfaces(-1), "at least 1"),
        (fp.Eigenfaces(10**30), "at most"),
        (fp.Eigenfaces(1.5), "at most 1"),
        (fp.Eigenfaces(float("nan")), "above 0"),
        (fp.Eigenfaces("all"), "count, a fraction"),
        (fp.Eigenfaces("mle"), "as many images as pixels"),
        (fp.Eigenfaces(True), "whole number"),
        (fp.Eigenfaces(whiten="no"), "True or False"),
        (fp.Eigenfaces(solver="arpack"), "'gram'"),
        (fp.TwoDPCA(8), "limit is 7, the images' width"),
        (fp.TwoDPCA((10, 2), side="both"), "limit is 9, the images' height"),
        (fp.TwoDPCA((2, 2)), "pair"),
        (fp.TwoDPCA(side="top"), "'left'"),
    ],
    ids=repr,
)
def test_bad_parameters_are_named(images, model, message):
    with pytest.raises((ValueError, TypeError), match=message):
        model.fit(images)


def with_value(value):
    images = np.arange(60.0).reshape(5, 4, 3) / 7
    images[3, 2, 1] = value
    return images


BAD_IMAGES = {
    "one": (np.ones((1, 4, 3)), "at least 2 images"),
    "identical bytes": (np.full((5, 4, 3), 255, np.uint8), "identical"),
    "identical floats": (np.full((7, 4, 3), 0.1), "identical"),
    "none": (np.ones((0, 4, 3)), "no images"),
    "empty list": ([], "no images"),
    "no pixels": (np.ones((4, 0, 3)), "0 feature"),
    "nan": (with_value(np.nan), "NaN"),
    "infinity": (with_value(-np.inf), "infinity"),
    "huge": (with_value(1e200), "too large"),
    "complex": (np.ones((5, 4, 3), complex), "Complex"),
    "text": (np.full((5, 4, 3), "1"), "numbers"),
    "ragged": ([np.ones((4, 3)), np.ones((4, 2))], r"image 1 has \(4, 2\)"),
    "channels": (np.ones((5, 4, 4, 4)), "3 channels"),
    "one colour image": (np.ones((48, 64, 3)), "one colour image"),
    "vector": (np.ones(5), "Reshape"),
    "path": ("faces", "load_faces"),
    "masked": (np.ma.masked_greater(with_value(99), 50), "masked"),
}


@pytest.mark.parametrize("make", [*MODELS, *(lambda s=s: fp.Eigenfaces(solver=s) for s in SOLVERS[1:])])
@pytest.mark.parametrize("case", BAD_IMAGES)
def test_bad_images_are_named_and_leave_the_model_alone(images, make, case):
    model = make().fit(images)
    before = model.transform(images)
    with pytest.raises((ValueError, TypeError), match=BAD_IMAGES[case][1]):
        model.fit(BAD_IMAGES[case][0])
    np.testing.assert_array_equal(model.transform(images), before)


@pytest.mark.parametrize("make", MODELS)
@pytest.mark.parametrize("count", [1, 5])
def test_nan_is_refused_after_the_fit_too(images, make, count):
    model, spoilt = make().fit(images), images[:count].astype(np.float32)
    spoilt[-1, -1, -1] = np.nan
    for call in (
        model.transform,
        model.reconstruct,
        lambda X: fp.nearest(images, X),
        lambda X: fp.nearest(X, images),
    ):
        with pytest.raises(ValueError, match="NaN"):
            call(spoilt)
    with pytest.raises(ValueError, match="NaN"):
        model.inverse_transform(model.transform(images) * np.nan)


def read_only(images):
    return np.frombuffer(images.tobytes(), images.dtype).reshape(images.shape)


def misaligned(images):
    return np.frombuffer(b"\0" + images.astype(float).tobytes(), offset=1).reshape(images.shape)


@pytest.mark.parametrize("make", MODELS)
@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
        read_only,
        misaligned,
        list,
        np.ndarray.tolist,
        lambda X: X[..., None],
        *(lambda X, name=name: X.astype(name) for name in (">u2", "i2", "u4", ">i8", "u8", "f8", ">f8", "g", "O")),
    ],
)
def test_any_layout_or_type_of_the_same_values_gives_the_same_bits(images, make, convert):
    expected, actual = make().fit(images), make().fit(convert(images))
    np.testing.assert_array_equal(actual.transform(convert(images)), expected.transform(images))


def test_an_iterator_is_read_once(images):
    np.testing.assert_array_equal(fp.Eigenfaces(2).fit_transform(iter(images)), fp.Eigenfaces(2).fit_transform(images))


def test_booleans_are_zeros_and_ones(images):
    np.testing.assert_array_equal(fp.covariance(images > 99), fp.covariance((images > 99).astype(np.uint8)))


@pytest.mark.parametrize("make", MODELS)
def test_one_image_is_one_sample(images, make):
    model = make().fit(images)
    assert_close(model.transform(images[3]), model.transform(images)[3:4], 1e-12)
    assert model.reconstruct(images[3]).shape == (9, 7)
    assert model.reconstruct(images.reshape(30, 63)).shape == (30, 63)
    for wrong, message in (
        (images[3].T, r"\(7, 9\).*\(9, 7\)"),
        (images.mT, "resize"),
        (np.ones((9, 7, 3)), "colour"),
    ):
        with pytest.raises(ValueError, match=message):
            model.transform(wrong)


def test_twodpca_needs_the_images_shape(images):
    with pytest.raises(ValueError, match=r"reshape\(-1, H, W\)"):
        fp.TwoDPCA().fit(images[0])


@pytest.mark.parametrize("make", MODELS)
def test_a_second_fit_leaves_no_trace_of_the_first(images, make):
    other = images[:11, :5, :4]
    model = make().fit(images).fit(other)
    assert model.get_params() == make().get_params()
    np.testing.assert_array_equal(model.transform(other), make().fit(other).transform(other))


def test_standardized_features_cannot_be_inverted(images):
    model = fp.Eigenfaces(3, standardize=True).fit(images)
    with pytest.raises(ValueError, match="use reconstruct"):
        model.inverse_transform(model.transform(images))


def test_reconstruction_at_fewer_components_equals_a_smaller_fit(images):
    for make, fewer in (
        (fp.Eigenfaces, 4),
        (fp.Eigenfaces, 0.5),
        (lambda k=None: fp.Eigenfaces(k, skip=3), 0.9),
        (lambda k=None: fp.TwoDPCA(k, side="both"), (3, 2)),
    ):
        assert_close(make().fit(images).reconstruct(images, fewer), make(fewer).fit(images).reconstruct(images), 1e-11)
    with pytest.raises(ValueError, match="more than the 3 fitted"):
        fp.Eigenfaces(3).fit(images).reconstruct(images, 4)


@pytest.mark.parametrize("dtype", ["u1", "f4", "f8"])
@pytest.mark.parametrize(("shape", "k"), [((700, 40, 30), 20), ((620, 40, 30), None), ((9000, 24, 20), 10)])
def test_any_thread_count_gives_the_same_bits(random, dtype, shape, k):
    images = (random.random(shape) * np.linspace(1, 255, shape[2])).astype(dtype)

    def results(threads):
        fp.set_num_threads(threads)
        try:
            models = fp.Eigenfaces(k).fit(images), fp.TwoDPCA(5, side="both").fit(images)
            return [model.reconstruct(images).tobytes() + model.transform(images[0]).tobytes() for model in models]
        finally:
            fp.set_num_threads(None)

    assert results(1) == results(2) == results(5)


def test_eigh_refuses_what_is_not_symmetric(random):
    for matrix, message in (
        (random.random((4, 4)), "not symmetric"),
        (np.ones((2, 3)), "square"),
        ([[np.nan]], "NaN"),
    ):
        with pytest.raises(ValueError, match=message):
            fp.eigh(matrix)


def test_search_is_exact_for_near_duplicates_far_from_the_origin(random):
    gallery = (1e4 + random.normal(size=(3000, 16)) * 0.01).astype(np.float32)
    gallery[1500:] -= 2e4
    gallery[2000] = gallery[7]
    distances, indices = fp.nearest(gallery, gallery[[2000, *range(1490, 1510)]], 2)
    assert indices[0].tolist() == [7, 2000]
    assert indices[1:, 0].tolist() == list(range(1490, 1510))
    assert not distances[:, 0].any()
