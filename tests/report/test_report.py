import html
import json
import re
import shutil
import subprocess
from base64 import b64decode

import facepca_rs as fp
import numpy as np
import pytest
from facepca_rs.report import overview_figures, render_report
from PIL import Image

pytestmark = pytest.mark.filterwarnings("error")

DECOMPOSITION = {"eigenfaces", "reconstructions", "feature-images", "2dpca-reconstructions", "variance"}
MARKUP = ["<b>x</b>", "</script><b>y", '"><b>z', "{{ 1 + 1 }}", "$x_1$", "山田 &amp;"]

#: Added to a page, this works its controls and writes down what the browser then shows.
PROBE = """<script>
const errors = [];
window.addEventListener("error", (event) => errors.push(event.message));
window.addEventListener("pageshow", () => {
  const find = (id) => document.getElementById(id);
  const greys = (id) =>
    [...find(id).getContext("2d").getImageData(0, 0, find(id).width, find(id).height).data]
      .filter((_, at) => at % 4 == 0);
  const move = (id, property, value) => {
    find(id)[property] = value;
    find(id).dispatchEvent(new Event("input", {bubbles: true}));
    return {original: greys("original"), rebuilt: greys("rebuilt"), reading: find("reading").value};
  };
  document.body.textContent = JSON.stringify({
    opening: greys("rebuilt"),
    counts: [0, 1, 10, 23].map((count) => move("count", "value", count)),
    second: move("person", "selectedIndex", 1),
    widths: [...document.images].map((image) => image.naturalWidth),
    people: [...find("person").options].map((option) => option.text),
    headings: [document.title, ...[...document.querySelectorAll("h1, h2")].map((each) => each.textContent)],
    bold: document.querySelectorAll("b").length,
    requests: performance.getEntriesByType("resource").map((entry) => entry.name),
    errors,
  });
});
</script>"""


def evaluate(faces, protocol="first:1", **options):
    return fp.evaluate(fp.FaceRecognizer("eigenfaces"), faces.images, faces.labels, protocol, **options)


def figures(page):
    found = re.findall(r'<figure id="([^"]+)">\s*<img src="data:image/svg\+xml;base64,([^"]+)"', page)
    return {name: b64decode(source).decode() for name, source in found}


def words(page):
    body = page[page.index("<body>") : page.index("<script")]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", body)).split())


@pytest.fixture(scope="module")
def marked_up():
    faces = fp.synthetic_faces(6, 4, size=(24, 20))
    images = faces.images.copy()
    # With black and white in an example, the page's grey levels are the pixels' own.
    images[0, 0, :2] = 0, 255
    # Two misfiled pictures make sure of misses.
    images[[19, 23]] = images[[23, 19]]
    return fp.Faces(images, np.repeat(MARKUP, 4), faces.paths)


@pytest.fixture(scope="module")
def result(marked_up):
    return evaluate(marked_up, components=[1, 2])


@pytest.fixture(scope="module")
def page(marked_up, result):
    return render_report(marked_up, {MARKUP[0]: result, "plain": evaluate(marked_up)}, title="</title><b>t")


@pytest.fixture(scope="module")
def browser(page, tmp_path_factory):
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("needs Chromium: apt-get install chromium")
    folder = tmp_path_factory.mktemp("browser")
    file = folder / "report.html"
    file.write_text(page + PROBE, encoding="utf-8")
    options = ["--headless", "--no-sandbox", "--disable-background-networking", f"--user-data-dir={folder}"]
    command = [chromium, *options, "--host-resolver-rules=MAP * ~NOTFOUND", "--dump-dom", file.as_uri()]
    shown = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True).stdout
    return json.loads(html.unescape(re.search(r"<body>(.*)</body>", shown, re.DOTALL)[1]))


def test_the_page_has_every_figure_and_the_summary(page, result):
    assert b'<meta name="generator" content="facepca_rs">' in page.encode()[:300]
    assert set(figures(page)) == DECOMPOSITION | {"cmc", "roc", "components", "misses-0", "misses-1", "confusion-0"}
    low, high = result.interval
    rates = f"{result.accuracy:.1%} {low:.1%} – {high:.1%} {result.identification_rate:.1%} {result.eer:.1%}"
    assert f"plain {result.components} euclidean first:1 18 {rates} 0" in words(page)
    assert "Measured on cropped faces." in words(page)


def test_the_page_refers_to_nothing_outside_itself(page):
    for text in (page, *figures(page).values()):
        assert all(target.startswith(("data:", "#")) for target in re.findall(r'(?:src|href)="([^"]*)', text))


def test_the_browser_draws_every_figure(browser):
    assert browser["errors"] == browser["requests"] == []
    assert len(browser["widths"]) == 11
    assert min(browser["widths"]) > 200


def test_the_slider_shows_the_true_reconstructions(browser, marked_up):
    model, face = fp.Eigenfaces().fit(marked_up.images), marked_up.images[0]
    expected = [model.mean_face_, *(model.reconstruct(face, count) for count in (1, 10, 23))]
    for shown, picture in zip(browser["counts"], expected, strict=True):
        np.testing.assert_allclose(shown["rebuilt"], picture.clip(0, 255).ravel(), atol=2)
    assert len({tuple(shown["rebuilt"]) for shown in browser["counts"]}) == 4
    assert browser["opening"] == browser["counts"][2]["rebuilt"]
    assert browser["counts"][3]["reading"].startswith("23 of 23 components: 100.0%")


def test_choosing_a_person_changes_the_face(browser, marked_up):
    assert browser["second"]["original"] == marked_up.images[4].ravel().tolist()
    np.testing.assert_allclose(browser["second"]["rebuilt"], marked_up.images[4].ravel(), atol=2)


def test_markup_in_names_stays_text(browser):
    assert browser["bold"] == 0
    assert browser["people"] == MARKUP
    assert browser["headings"][:4] == ["</title><b>t"] * 2 + ["Recognition", "Mistakes of <b>x</b>"]


def test_a_tiny_set_without_misses():
    faces = fp.synthetic_faces(2, 2, size=(8, 8))
    page = render_report(faces, {"eigenfaces": evaluate(faces)}, title="")
    assert set(figures(page)) == DECOMPOSITION | {"cmc", "roc"}
    assert "None: every trial found the right person" in words(page)


def test_one_enrolled_person_has_no_roc_curve():
    faces = fp.synthetic_faces(2, 4, size=(8, 8))
    page = render_report(faces, {"eigenfaces": evaluate(faces, "open:3")}, title="")
    assert set(figures(page)) == DECOMPOSITION | {"cmc"}


def test_an_open_set_shows_what_became_of_strangers():
    faces = fp.synthetic_faces(16, 4, size=(16, 12))
    result = evaluate(faces, "open:3", repeats=1)
    text = words(render_report(faces, {"eigenfaces": result}, title=""))
    assert "Named EER Strangers named" in text
    assert f"{result.identification_rate:.1%} {result.eer:.1%} {result.false_accept_rate:.1%}" in text


def test_large_photographs_are_shrunk_and_need_no_evaluation():
    small = fp.synthetic_faces(2, 2)
    large = np.kron(small.images / 255, np.ones((15, 15)))
    page = render_report(fp.Faces(large, small.labels, small.paths), {}, title="")
    assert set(figures(page)) == DECOMPOSITION
    assert "No method was evaluated" in words(page)
    assert "at 200 × 160 pixels" in words(page)
    assert len(page) < 2_000_000


def test_five_thousand_people_make_a_small_page(random):
    images = random.integers(0, 256, (10_000, 4, 4), dtype=np.uint8)
    faces = fp.Faces(images, np.repeat(np.arange(5000), 2), [f"{number}.png" for number in range(10_000)])
    page = render_report(faces, {"eigenfaces": evaluate(faces)}, title="")
    assert "3,000 of the 10,000 pictures" in words(page)
    assert len(words(page)) < 3000
    assert len(page) < 1_000_000


@pytest.mark.parametrize("source", ["faces", "list.txt"])
def test_skipped_files_and_duplicates_are_listed_without_their_location(tmp_path, source):
    images, folder = fp.synthetic_faces(2, 3, size=(16, 12)).images, tmp_path / "faces"
    files = [folder / person / f"{number}.png" for person in "ab" for number in (1, 2, 3)]
    for file, index in zip(files, [0, 0, 2, 3, 4, 5], strict=True):
        file.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(images[index]).save(file)
    (folder / "a" / "notes.txt").write_text("notes")
    (tmp_path / "list.txt").write_text("".join(f"{file};{file.parent.name}\n" for file in [*files, files[0]]))
    faces = fp.load_faces(tmp_path / source, lazy=True)
    page = render_report(faces, {"eigenfaces": evaluate(faces)}, title="")
    assert tmp_path.name not in page
    assert "Same pixels as a/2.png a/1.png" in words(page)
    assert {"faces": "a/notes.txt", "list.txt": "list.txt:7 a/1.png is listed twice"}[source] in words(page)


def test_progress_rises_to_one_in_one_stage():
    reports = []
    with fp.progress(lambda *report: reports.append(report)):
        render_report(fp.synthetic_faces(2, 2, size=(8, 8)), {}, title="")
    stages, fractions = zip(*reports, strict=True)
    assert len(set(stages)) == 1
    assert list(fractions) == sorted(fractions)
    assert (fractions[0], fractions[-1]) == (0, 1)


def test_overview_figures(drawn):
    overview = overview_figures(drawn)
    assert list(overview) == ["mean-face", "eigenfaces", "reconstructions"]
    captions = [text.get_text() for text in overview["reconstructions"].axes[0].texts]
    assert captions[:3] == ["synthetic-01", "10 components", "100 components"]


def test_copies_add_no_empty_eigenfaces():
    faces = fp.synthetic_faces(3, 2, size=(8, 8))
    copies = fp.Faces(faces.images[[0, 0, 2, 2, 4, 4]], faces.labels, faces.paths)
    assert len(overview_figures(copies)["eigenfaces"].axes[0].images) == 1 + 2


def test_bad_input_names_its_cause(drawn, result):
    with pytest.raises(ValueError, match="'eigenfaces' was made on other faces"):
        render_report(drawn, {"eigenfaces": result}, title="")
    with pytest.raises(ValueError, match="at least 2 pictures"):
        render_report(fp.synthetic_faces(1, 1), {}, title="")
    with pytest.raises(ValueError, match=r"identical|the same"):
        render_report(fp.Faces(np.zeros_like(drawn.images), drawn.labels, drawn.paths), {}, title="")
