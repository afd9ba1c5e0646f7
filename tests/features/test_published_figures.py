"""Figures computed independently with NumPy in float64."""

import facepca_rs as fp
import numpy as np
import pytest
from sklearn.decomposition import PCA


@pytest.fixture(scope="module")
def yale(data):
    return fp.load_faces(data / "mat/Yale_64x64.mat").images


def test_yale_spectrum_by_both_routes(yale):
    gram = fp.Eigenfaces(standardize=True, solver="gram").fit(yale)
    covariance = fp.Eigenfaces(162, standardize=True, solver="covariance").fit(yale)
    assert gram.n_components_ == 162
    for model in (gram, covariance):
        np.testing.assert_allclose(
            model.singular_values_[:5], [410.7742, 303.2605, 280.7921, 216.2362, 210.4417], atol=5e-5
        )
    np.testing.assert_allclose(gram.eigenfaces_, covariance.eigenfaces_, atol=1e-9)


@pytest.mark.parametrize(
    ("standardize", "count", "error"),
    [(True, 10, 25.24194), (True, 100, 7.07455), (False, 10, 24.82008), (False, 100, 6.31995)],
)
def test_yale_reconstruction_error(yale, standardize, count, error):
    rebuilt = fp.Eigenfaces(standardize=standardize).fit(yale).reconstruct(yale, count)
    assert np.sqrt(np.mean((rebuilt - yale) ** 2)) == pytest.approx(error, abs=5e-6)


@pytest.mark.parametrize(
    ("count", "percent"), [(1, 50), (2, 68.75), (3, 78.75), (5, 86.25), (10, 91.25), (26, 90), (40, 90)]
)
def test_orl_with_one_mean_image_a_person(orl, count, percent):
    recognizer = fp.FaceRecognizer(fp.TwoDPCA(count, side="left"), metric="euclidean", average_per_person=True)
    assert 100 * fp.evaluate(recognizer, orl.images, orl.labels, "first:8").accuracy == pytest.approx(percent)


def test_orl_mean_images_take_27_components(orl):
    first = np.arange(400) % 10 < 8
    recognizer = fp.FaceRecognizer(fp.TwoDPCA(0.99, side="left"), average_per_person=True)
    assert recognizer.fit(orl.images[first], orl.labels[first]).features_.n_components_ == 27


@pytest.mark.parametrize(
    ("protocol", "features", "metric", "size", "percent"),
    [
        ("first:5", fp.Eigenfaces(0.95), "euclidean", 110, 88.0),
        ("first:5", fp.TwoDPCA(0.95), "euclidean", 27, 90.5),
        ("first:5", fp.TwoDPCA(0.95, side="both"), "euclidean", (26, 27), 90.5),
        ("first:5", fp.TwoDPCA(7), "yang", 7, 93.0),
        ("loo", fp.TwoDPCA(3), "yang", 3, 98.25),
    ],
    ids=repr,
)
def test_orl_with_every_image_enrolled(orl, protocol, features, metric, size, percent):
    result = fp.evaluate(fp.FaceRecognizer(features, metric=metric), orl.images, orl.labels, protocol)
    assert 100 * result.accuracy == pytest.approx(percent)
    assert features.fit(orl.images[np.arange(400) % 10 < 5]).n_components_ == size


def test_orl_components_are_those_of_a_full_svd(orl):
    ours, theirs = (
        fp.Eigenfaces(50).fit(orl.images),
        PCA(50, svd_solver="full").fit(orl.images.reshape(400, -1)),
    )
    np.testing.assert_allclose(ours.components_, theirs.components_, atol=1e-11)
    for name in ("mean_", "singular_values_", "explained_variance_", "explained_variance_ratio_"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-11)
