"""The estimators inside scikit-learn's tools."""

import pickle
import subprocess
import sys

import facepca_rs as fp
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

SEARCHES = [
    (fp.Eigenfaces(whiten=True), "n_components", 1, 20),
    (fp.TwoDPCA(side="both"), "n_components", (1, 1), (6, 5)),
    (fp.Fisherfaces(), "n_components", 1, 12),
    (fp.PCANet(size=32), "n_filters", (1, 1), (4, 5)),
]


@pytest.mark.filterwarnings("ignore:Estimator .* does not inherit", "ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("model", [fp.Eigenfaces(), fp.Eigenfaces(1, whiten=True)], ids=repr)
def test_eigenfaces_pass_the_estimator_checks(model):
    statuses = [check["status"] for check in check_estimator(model)]
    assert statuses.count("passed") > 40


@pytest.mark.parametrize(("features", "name", "poor", "good"), SEARCHES, ids=repr)
def test_features_clone_pickle_and_take_part_in_a_grid_search(drawn, features, name, poor, good):
    key = f"{type(features).__name__.lower()}__{name}"
    search = GridSearchCV(
        make_pipeline(features, KNeighborsClassifier(1)), {key: [poor, good]}, cv=2, error_score="raise"
    )
    search.fit(drawn.images, drawn.labels)
    assert search.best_params_ == {key: good}
    fitted = search.best_estimator_[0]
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(fitted)).transform(drawn.images), fitted.transform(drawn.images)
    )
    assert len(fitted.get_feature_names_out()) == fitted.transform(drawn.images[0]).shape[1]
    with pytest.raises(fp.NotFittedError):
        clone(fitted).transform(drawn.images)


def test_the_recognizer_is_a_classifier(drawn):
    recognizer = fp.FaceRecognizer(fp.Eigenfaces(), false_accept_rate=None)
    assert is_classifier(recognizer)
    search = GridSearchCV(recognizer, {"features__n_components": [1, 30]}, cv=2).fit(drawn.images, drawn.labels)
    assert search.best_estimator_.features_.n_components_ == 30
    assert recognizer.features.n_components is None
    assert cross_val_score(fp.FaceRecognizer(false_accept_rate=None), drawn.images, drawn.labels, cv=2).mean() > 0.95


def test_other_libraries_features_serve_a_recognizer(drawn):
    def distances(features):
        return (
            fp.FaceRecognizer(features).fit(drawn.images[::2], drawn.labels[::2]).identify(drawn.images[1::2]).distances
        )

    np.testing.assert_allclose(distances(PCA(9, svd_solver="full")), distances(fp.Eigenfaces(9)))
    np.testing.assert_allclose(
        distances(make_pipeline(fp.TwoDPCA(3, side="both"))), distances(fp.TwoDPCA(3, side="both"))
    )


def test_data_frames_are_arrays(drawn):
    rows = drawn.images.reshape(len(drawn), -1)
    recognizer = fp.FaceRecognizer("eigenfaces").fit(pd.DataFrame(rows), pd.Series(drawn.labels, index=range(7, 167)))
    assert recognizer.score(rows, drawn.labels) == 1


def test_the_import_brings_in_nothing_heavy():
    code = "import sys, facepca_rs; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"sklearn", "scipy", "matplotlib", "PIL", "typer", "rich", "dask", "facepca_rs.reference"}
