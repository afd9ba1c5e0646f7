"""Protocols and metrics."""

import facepca_rs as fp
import numpy as np
import pytest
from facepca_rs.evaluation.protocols import Protocol
from scipy.stats import binomtest
from sklearn import metrics
from sklearn.base import BaseEstimator


@pytest.fixture(scope="module")
def weak(drawn):
    """An evaluation with many misses, and each probe's distance to each person, found apart from it."""
    first = np.arange(160) % 8 < 2
    features = fp.Eigenfaces(4).fit(drawn.images[first]).transform(drawn.images)
    table = np.linalg.norm(features[~first, None] - features[first], axis=2).reshape(120, 20, 2).min(axis=2)
    return fp.evaluate(fp.FaceRecognizer(fp.Eigenfaces(4)), drawn.images, drawn.labels, "first:2"), table


def test_counts_agree_with_scikit_learn(weak):
    result, table = weak
    truth, predicted = result.expected, result.classes[table.argmin(axis=1)]
    assert 0.2 < result.accuracy == metrics.accuracy_score(truth, predicted) < 0.9
    np.testing.assert_array_equal(result.confusion_matrix, metrics.confusion_matrix(truth, predicted))
    np.testing.assert_allclose(list(result.per_person.values()), metrics.recall_score(truth, predicted, average=None))
    assert sum(count for *_, count in result.confusions) == np.sum(truth != predicted)
    np.testing.assert_allclose(
        result.cmc[:19], [metrics.top_k_accuracy_score(truth, -table, k=k) for k in range(1, 20)]
    )
    np.testing.assert_allclose(
        result.interval, binomtest(int(result.correct.sum()), 120).proportion_ci(method="wilson")
    )


def test_the_roc_curve_agrees_with_scikit_learn(weak):
    result, table = weak
    own = (result.expected[:, None] == result.classes).ravel()
    false, true, _ = metrics.roc_curve(own, -table.ravel(), drop_intermediate=False)
    np.testing.assert_allclose(result.roc[:2], (false, true))
    assert result.auc == pytest.approx(metrics.roc_auc_score(own, -table.ravel()))
    assert result.eer == pytest.approx(false[np.argmin(np.abs(false + true - 1))], abs=1e-3)


@pytest.mark.parametrize("metric", fp.primitives.METRICS)
def test_curves_use_the_recognizers_own_distances(drawn, metric):
    result = fp.evaluate(fp.FaceRecognizer("2dpca", metric=metric), drawn.images, drawn.labels, "first:3")
    np.testing.assert_allclose(result.genuine[result.correct], result.distances[result.correct])


@pytest.mark.parametrize(
    "make",
    [
        fp.Eigenfaces,
        fp.Fisherfaces,
        *(lambda k, side=side: fp.TwoDPCA(k, side=side) for side in ("left", "right", "both")),
    ],
)
def test_accuracy_by_components_equals_separate_fits(drawn, make):
    def run(count, **more):
        return fp.evaluate(fp.FaceRecognizer(make(count)), drawn.images, drawn.labels, "kfold:2", **more)

    curve = run(8, components=[2, 5, 8, 9]).accuracy_by_components
    assert curve == {count: run(count).accuracy for count in (2, 5, 8)}


def test_protocols_split_as_they_say():
    people = np.array([0, 1, 2, 3] * 6 + [4])

    def masks(text, seed=0):
        return np.array(list(Protocol.parse(text).training_masks(people, 5, seed)))

    assert np.flatnonzero(masks("first:2")).tolist() == [*range(8), 24]
    assert all(np.bincount(people[mask]).tolist() == [2, 2, 2, 2, 1] for mask in masks("random:2"))
    assert (masks("random:2") == masks("random:2")).all() and (masks("random:2") != masks("random:2", 1)).any()
    assert all(len(set(people[mask])) == 4 for mask in masks("open:2"))
    assert ((~masks("kfold:3")).sum(axis=0) == 1).all() and (~masks("loo") == np.eye(25)).all()
    assert all(np.bincount(people[~mask])[:4].tolist() == [2] * 4 for mask in masks("kfold:3"))


@pytest.mark.parametrize("protocol", ["first", "first:0", "kfold:1", "last:3", "first:2.5", 5, "first:8"])
def test_a_bad_protocol_is_named(drawn, protocol):
    with pytest.raises(ValueError, match="protocol"):
        fp.evaluate(fp.FaceRecognizer(), drawn.images, drawn.labels, protocol)


def test_no_probe_is_ever_fitted_on(drawn):
    seen = []

    class Spy(BaseEstimator):
        def fit(self, X, y):
            seen.append({row.tobytes() for row in X})

        def transform(self, X):
            return X

    recognizer = fp.FaceRecognizer(Spy()).fit(drawn.images, drawn.labels)
    seen.clear()
    result = fp.evaluate(recognizer, drawn.images, drawn.labels, "kfold:4")
    assert len(seen) == 4 and len(recognizer.labels_) == len(result.probes) == 160
    assert not any(
        drawn.images[probe].tobytes() in seen[fold] for probe, fold in zip(result.probes, result.folds, strict=True)
    )


def test_copies_and_lone_pictures_are_reported_and_not_counted(drawn):
    images, labels = drawn.images[:25].copy(), drawn.labels[:25]
    images[7] = images[0]
    result = fp.evaluate(fp.FaceRecognizer("eigenfaces"), images, labels, "loo")
    assert result.duplicates == [(0, 7), (7, 0)] and result.unmatched == [24]
    assert len(result.probes) == 22


def test_yale_has_nine_pairs_of_copies(data):
    yale = fp.load_faces(data / "yale", size=(60, 80))
    result = fp.evaluate(fp.FaceRecognizer(fp.TwoDPCA(3)), yale.images, yale.labels, "loo")
    assert len(result.duplicates) == 18 and len(result.probes) == 165 - 18


def test_an_open_set_has_rates(drawn, weak):
    result = fp.evaluate(fp.FaceRecognizer("eigenfaces"), drawn.images, drawn.labels, "open:4", repeats=2)
    assert (len(result.probes), len(result.stranger_distances)) == (2 * 15 * 4, 2 * 5 * 8)
    assert result.identification_rate <= result.identification_rate_at(1) == result.accuracy
    threshold = np.sort(result.stranger_distances)[8]
    assert result.identification_rate_at(0.1) == np.mean(result.correct & (result.distances < threshold))
    with pytest.raises(ValueError, match="no strangers"):
        _ = weak[0].false_accept_rate


def test_leave_one_out_equals_a_fit_for_each_picture(drawn):
    images, labels = drawn.images[:40], drawn.labels[:40]
    result = fp.evaluate(fp.FaceRecognizer(), images, labels, "loo")
    for probe, distance in zip(result.probes, result.distances, strict=True):
        alone = fp.FaceRecognizer(false_accept_rate=None).fit(np.delete(images, probe, 0), np.delete(labels, probe))
        assert alone.identify(images[probe]).distances[0] == distance
