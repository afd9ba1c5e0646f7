"""Other libraries' classifiers, users' own features, and given test sets."""

import facepca_rs as fp
import numpy as np
import pandas as pd
import pytest
from facepca_rs import plot, reference
from matplotlib.figure import Figure
from PIL import Image
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression
from sklearn.metrics import top_k_accuracy_score
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

FIRST = np.arange(160) % 8 < 2


class OwnTwoDPCA(reference.TwoDPCA):
    takes_images = True
    transform = reference.TwoDPCA.project


def run(faces, model, protocol="first:2", **settings):
    return fp.evaluate(model, faces.images, faces.labels, protocol, **settings)


@pytest.mark.parametrize("last", [SVC(kernel="linear"), SVC(decision_function_shape="ovo"), KNeighborsClassifier(3)])
def test_a_classifier_scores_as_in_scikit_learn(drawn, last):
    model, rows = make_pipeline(PCA(4, svd_solver="full"), last), drawn.images.reshape(160, -1)
    result = run(drawn, model)
    assert not hasattr(model[0], "components_")
    model.fit(rows[FIRST], drawn.labels[FIRST])
    np.testing.assert_array_equal(result.predicted, model.predict(rows[~FIRST]))
    assert (result.components, result.metric) == (4, type(last).__name__)
    assert result.identification_rate == result.accuracy == result.cmc[0] < 1
    assert fp.compare(result, run(drawn, fp.FaceRecognizer())).difference < 0


def test_a_classifiers_scores_rank_the_people(drawn):
    model = make_pipeline(fp.Eigenfaces(3), LinearDiscriminantAnalysis())
    result = run(drawn, model)
    scores = model.fit(drawn.images[FIRST], drawn.labels[FIRST]).decision_function(drawn.images[~FIRST])
    assert result.cmc[2] == top_k_accuracy_score(drawn.labels[~FIRST], scores, k=3) < 1


def test_own_matrices_with_yangs_distance_sweep_as_ours_do(drawn):
    models = {"own": fp.FaceRecognizer(OwnTwoDPCA(1), metric="yang"), "ours": fp.FaceRecognizer("2dpca")}
    rows = fp.sweep(models, drawn.images, drawn.labels, [2], components=[1, 3, 4]).rows
    shown = [(row.components, row.metric, row.accuracy, row.identification_rate) for row in rows]
    assert shown[:3] == shown[3:] and len({row.accuracy for row in rows}) > 1


def test_a_pipeline_is_fitted_for_each_count(drawn):
    def pipeline(count):
        return make_pipeline(PCA(count, svd_solver="full"), StandardScaler(), LinearDiscriminantAnalysis())

    table = fp.sweep({"lda": pipeline(999)}, drawn.images, drawn.labels, [2], components=[2, 9, 41])
    assert [row.accuracy for row in table.rows] == [run(drawn, pipeline(count)).accuracy for count in (2, 9)]
    assert table.out_of_reach == {("lda", 2): [41]}


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (SVC(), "no parameter n_components"),
        (fp.FaceRecognizer(StandardScaler()), "no parameter n_components"),
        (fp.FaceRecognizer(), "no parameter n_components"),
        (make_pipeline(PCA(9), PCA(3), SVC()), "could mean pca-1__n_components or pca-2__n_components"),
        (fp.FaceRecognizer(PCA(), metric="yang"), r"must give \(N, rows, components\)"),
    ],
)
def test_what_cannot_be_swept_is_refused(drawn, model, cause):
    with pytest.raises(ValueError, match=cause):
        fp.sweep({"it": model}, drawn.images, drawn.labels, [2], components=[2, 3])


class CentresInPlace:
    def __init__(self, n_components=6):
        self.n_components = n_components

    def fit(self, X, y):
        self.mean = X.mean(axis=0)
        X -= self.mean
        self.basis = np.linalg.svd(X, full_matrices=False)[2][: self.n_components]
        return self

    def transform(self, X):
        X -= self.mean
        return X @ self.basis.T


def test_own_features_may_overwrite_what_they_are_given(drawn):
    floats, own = drawn.images.astype(float), fp.FaceRecognizer(CentresInPlace())
    result, expected = (
        fp.evaluate(own, floats, drawn.labels, "first:2"),
        run(drawn, fp.FaceRecognizer(fp.Eigenfaces(6))),
    )
    np.testing.assert_allclose(result.distances, expected.distances)
    own.fit(floats, drawn.labels)
    np.testing.assert_array_equal(floats, drawn.images)
    assert result.settings == "CentresInPlace"


@pytest.mark.parametrize("features", [CentresInPlace(), "robustpca"])
def test_no_row_has_more_components_than_the_features_do(drawn, features):
    table = fp.sweep(
        {"it": fp.FaceRecognizer(features)}, drawn.images[:, ::4, ::4], drawn.labels, 2, components=[2, 41]
    )
    assert [row.components for row in table.rows] == [2] and "it cannot have so many" in repr(table)


def test_iterated_sides_are_fitted_for_each_count(drawn):
    def glram(count):
        return fp.FaceRecognizer(fp.TwoDPCA(count, side="both", max_iter=20))

    rows = fp.sweep({"GLRAM": glram(0.95)}, drawn.images, drawn.labels, 2, components=[1, 2, 3]).rows
    assert [row.accuracy for row in rows] == [run(drawn, glram(count)).accuracy for count in (1, 2, 3)]


def test_a_search_gets_the_images_that_its_pipeline_needs(drawn):
    pipeline = make_pipeline(fp.TwoDPCA(3), SVC())
    assert run(drawn, GridSearchCV(pipeline, {"svc__C": [1]}, cv=2)).accuracy == run(drawn, pipeline).accuracy


def test_a_classifier_that_scores_only_its_answer_has_no_equal_error_rate(drawn):
    summaries = [run(drawn, model).summary() for model in (KNeighborsClassifier(1), SVC())]
    assert [summary["eer"] is None for summary in summaries] == [True, False]


def test_fisherfaces_are_swept_from_two_pictures(drawn):
    table = fp.sweep({"LDA": fp.FaceRecognizer("fisherfaces")}, drawn.images, drawn.labels, [1, 2])
    assert [row.pictures for row in table.rows] == [2]


def test_a_test_set_is_checked_against_the_training_set(drawn):
    given, (images, labels) = ((drawn.images[part], drawn.labels[part]) for part in (FIRST, ~FIRST))
    with pytest.raises(ValueError, match="one scale"):
        fp.evaluate(SVC(), *given, test=(images / 255, labels))
    with pytest.raises(ValueError, match="nobody has more than 2"):
        fp.evaluate(SVC(), *given, "first:3", test=(images, labels))
    training, test = (pd.DataFrame(part[:, 30]).add_prefix("p") for part in (given[0], images))
    with pytest.raises(ValueError, match="feature names"):
        fp.evaluate(SVC(), training, given[1], test=(test[test.columns[::-1]], labels))
    misspelt = np.where(labels == labels[0], "typo", labels)
    assert "and so strangers: typo" in repr(fp.evaluate(SVC(), *given, test=(images.reshape(120, -1), misspelt)))


def test_the_misses_of_a_test_set_show_its_pictures(drawn):
    given, test = ((drawn.images[part], drawn.labels[part]) for part in (FIRST, ~FIRST))
    model = fp.FaceRecognizer(fp.Eigenfaces(2))
    result = fp.evaluate(model, *given, test=test)
    with pytest.raises(ValueError, match="test="):
        plot.misses(result, drawn.images)
    figures = plot.misses(result, given[0], test=test[0]), plot.misses(run(drawn, model), drawn.images)
    shown = [[image.get_array() for axes in figure.axes for image in axes.images] for figure in figures]
    assert shown[0]
    np.testing.assert_array_equal(*shown)


def test_a_regression_is_no_classifier(drawn):
    with pytest.raises(ValueError, match="no classifier"):
        fp.evaluate(LinearRegression(), drawn.images, np.arange(160) // 8, "first:2")


@pytest.mark.parametrize("method", ["pcanet", "eigenfaces", "2d2pca"])
def test_the_named_share_is_that_of_identify(drawn, method):
    found = fp.FaceRecognizer(method).fit(drawn.images[FIRST], drawn.labels[FIRST]).identify(drawn.images[~FIRST])
    result = run(drawn, fp.FaceRecognizer(method))
    assert 0 < result.identification_rate == np.mean(found.labels == drawn.labels[~FIRST]) < result.accuracy


def test_one_person_is_scored_only_beside_strangers(drawn):
    with pytest.raises(ValueError, match="two people, or strangers"):
        fp.evaluate(fp.FaceRecognizer(), drawn.images[:8], drawn.labels[:8])
    test = drawn.images[5:], drawn.labels[5:]
    assert fp.evaluate(fp.FaceRecognizer(), drawn.images[:5], drawn.labels[:5], test=test).false_accept_rate < 0.1


def test_a_test_sets_other_people_are_the_strangers(drawn):
    training = FIRST & (np.arange(160) < 120)
    given, test = ((drawn.images[part], drawn.labels[part]) for part in (training, ~FIRST))
    result = fp.evaluate(fp.FaceRecognizer().set_params(false_accept_rate=0.5), *given, test=test)
    found = fp.FaceRecognizer(false_accept_rate=0.5).fit(*given).identify(test[0])
    assert result.accuracy == np.mean(found.nearest[:90] == test[1][:90])
    assert result.false_accept_rate == found.known[90:].mean() > 0
    rows = fp.sweep({"net": fp.FaceRecognizer()}, *given, [1, 2], test=test).rows
    assert rows[0].identification_rate < rows[1].identification_rate and rows[1].accuracy == result.accuracy
    with pytest.raises(ValueError, match="with a test set"):
        fp.evaluate(fp.FaceRecognizer(), *given, "loo", test=test)
    with pytest.raises(ValueError, match="one size="):
        fp.evaluate(fp.FaceRecognizer(), *given, test=(test[0][:, 1:], test[1]))


def test_the_commands_take_a_test_set_and_every_option(drawn, facepca, tmp_path):
    for index, (image, label) in enumerate(zip(drawn.images[:48], drawn.labels, strict=False)):
        folder = tmp_path / ("train" if index % 8 < 3 and index < 40 else "test") / label
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / f"{index}.png")
    data, test = tmp_path / "train", ("--test", tmp_path / "test")
    options = "--method", "fisherfaces,2dpca", "--shrinkage", 0, "--pca-components", 3, "--norm", "l1", "--json"
    first, second = facepca("evaluate", data, *test, *options)["results"]
    assert (first["components"], first["trials"], second["metric"]) == (3, 25, "yang") and "false_accept_rate" in first
    assert "norm='l1'" in second["settings"] and second["strangers"] == [drawn.labels[40]]
    assert facepca("report", data, *test, *options, "-o", tmp_path / "page.html")["results"] == [first, second]
    assert facepca("sweep", data, *test, *options, "--pictures", 3)["results"][0]["accuracy"] == first["accuracy"]

    picture, output = next(data.glob("*/*.png")), ("-o", tmp_path / "out.png", "--json")
    errors = [
        facepca("reconstruct", data, picture, "--components", 2, *method, *output)[0]["rms_errors"][0]
        for method in ([], ["--skip", 2], ["--method", "2dpca"], ["--method", "fisherfaces"], ["--method", "robustpca"])
    ]
    assert len(set(errors)) == 5


def test_pictures_of_nobody_in_particular_can_be_rebuilt(drawn, facepca, tmp_path):
    (tmp_path / "heap").mkdir()
    for index in range(6):
        Image.fromarray(drawn.images[index]).save(tmp_path / f"heap/IMG_{index}.png")
    np.save(tmp_path / "heap.npy", drawn.images[:6])
    for source in ("heap", "heap.npy"):
        found = facepca(
            "reconstruct", tmp_path / source, tmp_path / "heap/IMG_0.png", "-o", tmp_path / "o.png", "--json"
        )
        assert found[0]["rms_errors"][0] < 1e-9


def test_results_show_as_tables_that_say_what_was_run(drawn):
    result = run(drawn, fp.FaceRecognizer(fp.TwoDPCA((3, 2), side="both")))
    assert f"first:2 3x2 euclidean {100 * result.accuracy:.2f} %" in " ".join(repr(result).split())
    assert "cropped faces" in repr(result) and "<td" in result._repr_html_()
    assert "+0.0" in repr(fp.compare(result, result))
    table = fp.sweep(
        {"<b>[red]x": fp.FaceRecognizer("2dpca")}, drawn.images, drawn.labels, [2], components=range(1, 30)
    )
    assert "<b>[red]x" in repr(table) and "&lt;b&gt;[red]x" in table._repr_html_()
    assert "All 29 rows" in repr(table) and len(repr(table).splitlines()) < 8


def test_the_new_plots_draw_the_results_on_given_axes(drawn):
    model, figure = fp.Eigenfaces(9).fit(drawn.images), Figure()
    table = fp.sweep({"PCA": fp.FaceRecognizer("eigenfaces")}, drawn.images, drawn.labels, [1, 2], components=[2, 5])
    spectrum, scatter, by_pictures, by_components = figure.subplots(1, 4)
    assert plot.spectrum(model, ax=spectrum) is figure
    np.testing.assert_array_equal(spectrum.lines[0].get_ydata(), model.explained_variance_)
    plot.scatter(model, drawn.images, drawn.labels, (1, 3), ax=scatter)
    np.testing.assert_array_equal(scatter.collections[1].get_offsets(), model.transform(drawn.images)[:8, [0, 2]])
    plot.sweep(table, ax=by_pictures), plot.sweep(table, pictures=2, ax=by_components)
    assert by_pictures.lines[0].get_xydata().tolist() == [[row.pictures, row.accuracy] for row in table.best]
    assert by_components.lines[0].get_xydata().tolist() == [[row.components, row.accuracy] for row in table.rows[2:]]
