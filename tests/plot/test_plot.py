import io
import subprocess
import sys
from xml.etree import ElementTree

import facepca_rs as fp
import matplotlib
import numpy as np
import pytest
from facepca_rs import plot
from PIL import Image

pytestmark = pytest.mark.filterwarnings("error")

ODD_NAMES = ["$x_1$", "_x", "<b>x</b>", "山田", "Жанна", r"$\nonsense$", "अमित"]


def evaluate(images, labels, protocol="first:1", **options):
    return fp.evaluate(fp.FaceRecognizer(fp.Eigenfaces(3)), images, labels, protocol, **options)


def tiles(figure):
    return [np.asarray(image.get_array()) for image in figure.axes[0].images]


def greys(figure):
    return [image.to_rgba(image.get_array(), bytes=True)[..., 0] for image in figure.axes[0].images]


def captions(figure):
    return [text.get_text() for text in figure.axes[0].texts]


def drawn_texts(figure):
    file = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(file, format="svg")
    return [text.text for text in ElementTree.fromstring(file.getvalue()).findall(".//{*}text")]


def cells(figure):
    return sum(np.ma.filled(layer.get_array(), 0) for layer in figure.axes[0].collections)


@pytest.fixture(scope="module")
def model(drawn):
    return fp.Eigenfaces(30).fit(drawn.images)


@pytest.fixture(scope="module")
def result(drawn):
    return evaluate(drawn.images, drawn.labels, components=[1, 2, 3])


def test_the_mean_face_comes_from_a_model_or_a_recognizer(drawn, model):
    recognizer = fp.FaceRecognizer("2dpca", false_accept_rate=None).fit(drawn.images, drawn.labels)
    for source in (model, recognizer):
        np.testing.assert_allclose(tiles(plot.mean_face(source)), [drawn.images.mean(axis=0)])


@pytest.mark.parametrize("kind", [fp.Eigenfaces, fp.Fisherfaces])
def test_components_are_stretched_to_full_contrast(drawn, kind):
    fitted = kind(4).fit(drawn.images, drawn.labels)
    figure = plot.eigenfaces(fitted)
    assert figure.get_suptitle().startswith(kind.__name__)
    np.testing.assert_array_equal(np.reshape(tiles(figure)[1:], (4, -1)), fitted.components_)
    assert {(grey.min(), grey.max()) for grey in greys(figure)} == {(0, 255)}


def test_reconstructions_are_limited_to_what_was_fitted(drawn, model):
    figure = plot.reconstructions(model, drawn.images, most=2)
    assert captions(figure) == ["original", "10 components", "30 components"] * 2
    assert figure.get_suptitle().endswith("the first 2 of 160")
    face = drawn.images[1]
    np.testing.assert_allclose(tiles(figure)[3:], [face, model.reconstruct(face, 10), model.reconstruct(face)])
    assert len({image.get_clim() for image in figure.axes[0].images}) == 1


@pytest.mark.parametrize(("scale", "offset"), [(1 / 255, 0), (257.0, 0), (1e-9, 0), (1 / 128, -1)])
def test_pixels_on_any_scale_look_the_same(drawn, model, scale, offset):
    images = drawn.images * scale + offset
    scaled = plot.reconstructions(fp.Eigenfaces(30).fit(images), images[0])
    expected = plot.reconstructions(model, drawn.images[0])
    np.testing.assert_allclose(np.array(greys(scaled), int), np.array(greys(expected), int), atol=2)


@pytest.mark.parametrize("side", ["right", "left", "both"])
def test_feature_images_add_up_to_the_reconstruction(drawn, side):
    fitted, face = fp.TwoDPCA(4, side=side).fit(drawn.images), drawn.images[0]
    _, matrix, *parts = tiles(plot.feature_images(fitted, face))
    np.testing.assert_array_equal(matrix, fitted.project(face)[0])
    np.testing.assert_allclose(fitted.mean_face_ + sum(parts), fitted.reconstruct(face))


def test_explained_variance_has_a_curve_for_each_side(drawn, model):
    both = fp.TwoDPCA((3, 5), side="both").fit(drawn.images)
    figure = plot.explained_variance({"flat": model, "2D": both})
    assert {"flat", "2D left", "2D right"} <= set(drawn_texts(figure))
    ratios = [model.explained_variance_ratio_, *both.explained_variance_ratio_]
    for line, shares in zip(figure.axes[0].lines, ratios, strict=True):
        np.testing.assert_allclose(line.get_ydata(), np.cumsum(shares))


def test_a_method_without_components_is_a_level_line(drawn, result):
    plain = evaluate(drawn.images, drawn.labels, "first:4")
    measured, level = plot.accuracy_by_components({"a": result, "b": plain}).axes[0].lines
    assert dict(measured.get_xydata()) == result.accuracy_by_components
    assert dict(level.get_xydata()) == {1: plain.accuracy, 3: plain.accuracy}


def test_cmc_runs_from_the_accuracy_to_one(result):
    (line,) = plot.cmc(result).axes[0].lines
    assert line.get_xydata()[0].tolist() == [1, result.accuracy]
    assert line.get_ydata()[-1] == 1


def test_roc_points_are_those_of_real_thresholds(result):
    rates, accepted = plot.roc(result).axes[0].lines[0].get_xydata()[:-1].T
    first_refused = np.sort(result.impostor)[(rates * len(result.impostor) + 1e-9).astype(int)]
    np.testing.assert_allclose(accepted, (result.genuine < first_refused[:, None]).mean(axis=1))


def test_the_confusion_matrix_holds_every_trial(result):
    np.testing.assert_array_equal(cells(plot.confusion_matrix(result)), result.confusion_matrix)


def test_each_miss_is_beside_the_face_it_was_taken_for(drawn, result):
    wrong = np.flatnonzero(~result.correct)
    nearest = wrong[np.argmin(result.distances[wrong])]
    figure = plot.misses(result, drawn.images, most=2)
    assert figure.get_suptitle() == f"Misses: {len(wrong)} in 140 trials (2 of {len(wrong)} pairs shown)"
    np.testing.assert_array_equal(tiles(figure)[:2], drawn.images[[result.probes[nearest], result.matches[nearest]]])
    assert captions(figure)[1] == f"taken for\n{result.predicted[nearest]}"


def test_no_misses_is_a_figure_that_says_so(drawn):
    images, labels = drawn.images[:16], drawn.labels[:16]
    assert "Misses: 0 in 2 trials" in drawn_texts(plot.misses(evaluate(images, labels, "first:7"), images))


def test_names_stay_text(random):
    images, labels = random.random((35, 8, 8)), np.repeat(ODD_NAMES, 5)
    odd = evaluate(images, labels)
    for figure in (
        plot.confusion_matrix(odd),
        plot.misses(odd, images, most=28),
        plot.reconstructions(fp.Eigenfaces(2).fit(images), images[::5], labels=ODD_NAMES, most=7),
        plot.cmc(dict.fromkeys(ODD_NAMES, odd)),
    ):
        assert set(ODD_NAMES) <= set(drawn_texts(figure))
        figure.savefig(io.BytesIO(), format="png", bbox_inches="tight")


def test_long_names_keep_their_ends_and_lose_control_characters(drawn, model):
    figure = plot.reconstructions(model, drawn.images[:2], labels=["first" + "-" * 500 + "last", "a\1\nb"])
    assert {"first--…---last", "a  b"} <= set(drawn_texts(figure))


def test_five_thousand_people_are_capped(random, monkeypatch):
    images = random.integers(0, 256, (10_000, 4, 4), dtype=np.uint8)
    crowd = evaluate(images, np.repeat(np.arange(5000), 2))
    monkeypatch.delattr(fp.Evaluation, "confusion_matrix")
    figure = plot.confusion_matrix(crowd)
    assert "40 of 5,000 people, the most confused" in drawn_texts(figure)
    assert cells(figure).shape == (40, 41)
    assert cells(figure).sum(axis=1).tolist() == [1] * 40
    assert len(tiles(plot.misses(crowd, images))) == 48
    assert len(plot.roc(crowd).axes[0].lines[0].get_xdata()) < 1000


def test_a_notebook_can_show_a_figure(model):
    assert Image.open(io.BytesIO(plot.mean_face(model)._repr_png_())).format == "PNG"


def test_bad_input_names_its_cause(drawn, model, result):
    with pytest.raises(TypeError, match="Eigenfaces or Fisherfaces or RobustPCA, got TwoDPCA"):
        plot.eigenfaces(fp.TwoDPCA())
    with pytest.raises(fp.NotFittedError):
        plot.mean_face(fp.Eigenfaces())
    with pytest.raises(ValueError, match="flat rows"):
        plot.eigenfaces(fp.Eigenfaces(2).fit(drawn.images.reshape(160, -1)))
    with pytest.raises(ValueError, match="components is empty"):
        plot.reconstructions(model, drawn.images, [])
    with pytest.raises(ValueError, match="of 160 images, but 5 were given"):
        plot.misses(result, drawn.images[:5])
    with pytest.raises(ValueError, match="call evaluate with components"):
        plot.accuracy_by_components(evaluate(drawn.images, drawn.labels))
    with pytest.raises(ValueError, match="mapping is empty"):
        plot.cmc({})
    with pytest.raises(TypeError, match="expected an Evaluation"):
        plot.roc(model)


def run_python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=120)


def test_pyplot_is_never_imported():
    code = (
        "import sys, facepca_rs as fp, facepca_rs.report as report\n"
        "report.render_report(fp.synthetic_faces(2, 2), {}, title='')\n"
        "print('matplotlib.pyplot' in sys.modules)"
    )
    assert run_python(code).stdout == "False\n"


@pytest.mark.parametrize(("missing", "module"), [("matplotlib", "plot"), ("jinja2", "report")])
def test_a_missing_extra_says_what_to_install(missing, module):
    finished = run_python(f"import sys; sys.modules[{missing!r}] = None; import facepca_rs.{module}")
    assert 'pip install ".[plot]"' in finished.stderr.splitlines()[-1]
