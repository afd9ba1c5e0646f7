"""Splitters, sweeps and comparisons."""

from dataclasses import replace
from itertools import product

import facepca_rs as fp
import numpy as np
import pytest
from facepca_rs import plot
from scipy.stats import binomtest
from sklearn.model_selection import StratifiedKFold, cross_val_score


def run(faces, features, protocol="first:2", **settings):
    return fp.evaluate(fp.FaceRecognizer(features), faces.images, faces.labels, protocol, **settings)


def test_a_splitter_and_its_indices_give_scikit_learns_scores(drawn):
    splitter = StratifiedKFold(4, shuffle=True, random_state=0)
    expected = cross_val_score(fp.FaceRecognizer(fp.Eigenfaces(3)), drawn.images, drawn.labels, cv=splitter)
    for protocol in (splitter, splitter.split(drawn.images, drawn.labels)):
        np.testing.assert_allclose(run(drawn, fp.Eigenfaces(3), protocol).fold_accuracies, expected)


def test_only_the_given_probes_are_tried(drawn):
    assert run(drawn, "eigenfaces", [(np.arange(160) % 8 < 3, [12, 5])]).probes.tolist() == [5, 12]


@pytest.mark.parametrize(
    ("protocol", "cause"),
    [
        ([([0, 1, 8], [1, 9])], "image 1 is in both"),
        ([([0, 1], [160])], "indices below 160"),
        ([([0.5], [2])], "indices"),
        ([[0, 1], [2, 3]], "indices"),
        ([], "no splits"),
        ([([0, 1, 8], [20])], "no probe's person"),
    ],
)
def test_bad_splits_are_named(drawn, protocol, cause):
    with pytest.raises(ValueError, match=cause):
        run(drawn, "eigenfaces", protocol)


def test_duplicates_can_be_kept(drawn):
    images = drawn.images.copy()
    images[7] = images[0]
    left_out, kept = (run(replace(drawn, images=images), "eigenfaces", keep_duplicates=keep) for keep in (False, True))
    assert left_out.duplicates == kept.duplicates == [(7, 0)]
    assert np.setdiff1d(kept.probes, left_out.probes).tolist() == [7]


@pytest.mark.parametrize(("name", "make"), [("eigenfaces", fp.Eigenfaces), ("2dpca", fp.TwoDPCA)])
def test_counts_beyond_a_methods_default_are_measured(drawn, name, make):
    result = run(drawn, name, components=[2, 32, 500])
    assert max(result.whole.components) < 32 and result.accuracy == run(drawn, name).accuracy
    assert result.accuracy_by_components == {count: run(drawn, make(count)).accuracy for count in (2, 32)}
    assert result.components_out_of_reach == [500]


def test_a_sweep_equals_separate_evaluations(drawn):
    methods = {"PCA": fp.FaceRecognizer("eigenfaces"), "net": fp.FaceRecognizer()}
    table = fp.sweep(methods, drawn.images, drawn.labels, (1, 3), components=(2, 30), protocol="random", repeats=3)
    assert [row[:3] for row in table.rows] == [
        ("PCA", 1, 2),
        ("PCA", 3, 2),
        ("PCA", 3, 30),
        ("net", 1, None),
        ("net", 3, None),
    ]
    assert table.out_of_reach == {("PCA", 1): [30]}
    expected, row = run(drawn, fp.Eigenfaces(30), "random:3", repeats=3), table.best[1]
    assert row[2:5] == (30, "euclidean", expected.accuracy) and row.fit_seconds > 0
    assert row.spread == pytest.approx(np.std([expected.correct[expected.folds == f].mean() for f in range(3)], ddof=1))


def test_the_table_of_yang_and_others(orl):
    table = fp.sweep({"2DPCA": fp.FaceRecognizer("2dpca")}, orl.images, orl.labels, components=range(1, 21))
    assert [round(100 * row.accuracy, 1) for row in table.best] == [75.6, 86.9, 88.6, 91.7, 93.0]


def test_one_split_gives_mcnemars_test_and_agresti_and_mins_interval(drawn):
    a, b = run(drawn, fp.Eigenfaces(5)), run(drawn, fp.Eigenfaces(4))
    found, wins, losses = fp.compare(a, b), np.sum(a.correct & ~b.correct), np.sum(b.correct & ~a.correct)
    assert (found.only_first, found.only_second) == (wins, losses) and min(wins, losses) > 0
    assert found.difference == pytest.approx(a.accuracy - b.accuracy)
    assert found.p_value == pytest.approx(binomtest(wins, wins + losses).pvalue)
    count = len(a.probes) + 2
    half = 1.959964 * np.sqrt(wins + losses + 1 - (wins - losses) ** 2 / count)
    np.testing.assert_allclose(found.interval, (wins - losses + np.array([-half, half])) / count, rtol=1e-6)
    assert fp.compare(a, a).p_value == 1


def test_repeating_a_split_adds_no_evidence(drawn):
    split = (np.arange(160) % 8 < 2, np.arange(160) % 8 >= 2)
    once, often = (fp.compare(*(run(drawn, fp.Eigenfaces(k), [split] * times) for k in (5, 4))) for times in (1, 5))
    np.testing.assert_allclose([often.p_value, *often.interval], [once.p_value, *once.interval])


def test_the_p_value_counts_every_assignment_of_signs(drawn):
    few = replace(drawn, images=drawn.images[:24], labels=drawn.labels[:24])
    a, b = (run(few, fp.Eigenfaces(k), "random:2", repeats=4) for k in (2, 1))
    gains = np.bincount(a.probes, a.correct.astype(int) - b.correct)
    sums = np.abs(np.array(list(product((-1, 1), repeat=np.count_nonzero(gains)))) @ gains[gains != 0])
    assert len(np.unique(np.abs(gains))) > 2
    assert fp.compare(a, b).p_value == pytest.approx(np.mean(sums >= abs(gains.sum())))


def test_other_trials_cannot_be_compared(drawn):
    with pytest.raises(ValueError, match="different trials"):
        fp.compare(run(drawn, "2dpca"), run(drawn, "2dpca", "first:3"))


def test_the_det_curve_crosses_the_diagonal_at_the_equal_error_rate(drawn):
    result = run(drawn, fp.Eigenfaces(4))
    figure = plot.det(result)
    false_accepts, false_rejects = figure.axes[0].lines[0].get_data()
    assert false_accepts[np.argmax(false_accepts >= false_rejects)] == pytest.approx(result.eer, abs=0.01)
    assert figure._repr_png_()
    np.testing.assert_allclose(
        result.eer_interval, binomtest(round(120 * result.eer), 120).proportion_ci(method="wilson"), atol=0.005
    )


def test_reconstruction_errors_are_drawn_against_stored_numbers(drawn):
    models = {"PCA": fp.Eigenfaces(9), "2DPCA": fp.TwoDPCA(3), "both": fp.TwoDPCA((6, 4), side="both")}
    lines = plot.reconstruction_error({name: m.fit(drawn.images) for name, m in models.items()}, drawn.images)
    for line, model in zip(lines.axes[0].lines, models.values(), strict=True):
        error = np.sqrt(np.mean((model.reconstruct(drawn.images) - drawn.images) ** 2))
        np.testing.assert_allclose(line.get_xydata()[-1], [model.transform(drawn.images).shape[1], error])
