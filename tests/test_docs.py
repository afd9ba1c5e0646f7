"""Every Python example in the README, the manual and the docstrings runs, and every link leads somewhere."""

import doctest
import importlib
import inspect
import os
import pkgutil
import re
import shutil
from pathlib import Path

import facepca_rs as fp
import pytest
from facepca_rs._base.estimator import Estimator
from facepca_rs.features.base import Transformer
from facepca_rs.features.decomposition import Decomposition
from facepca_rs.features.face_space import FaceSpace
from facepca_rs.features.streaming import Streaming
from PIL import Image

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    """Each example's code, and the output that is shown below it."""
    return re.findall(r"^```python\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", page.read_text("utf-8"), re.S | re.M)


@pytest.fixture(scope="module")
def faces(tmp_path_factory):
    """ORL where it is at hand, and otherwise drawn faces in its shape."""
    if (orl := Path(os.environ.get("FACEPCA_DATA", "nowhere"), "orl")).is_dir():
        return orl.resolve()
    folder = tmp_path_factory.mktemp("faces")
    for index, image in enumerate(fp.synthetic_faces(40, 10, size=(112, 92)).images):
        (folder / f"s{index // 10 + 1}").mkdir(exist_ok=True)
        Image.fromarray(image).save(folder / f"s{index // 10 + 1}/{index % 10 + 1}.pgm")
    return folder


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_run_and_print_what_the_page_shows(page, faces, tmp_path, monkeypatch, request, capsys):
    shutil.copytree(faces, tmp_path / "faces")
    if page.name in ("photographs.md", "collections.md"):
        request.getfixturevalue("networks")
        for person in sorted((request.getfixturevalue("data") / "photos/caltech").iterdir())[:6]:
            shutil.copytree(person, tmp_path / "photos" / person.name, copy_function=shutil.copyfile)
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for code, shown in examples(page):
        exec(compile(code, str(page), "exec"), namespace)
        printed = capsys.readouterr().out
        if faces.name == "orl":
            assert printed == shown or not shown
            assert all(figure in printed for figure in re.findall(r"^print.*# ([\d(].*?)(?: on ORL)?$", code, re.M))
    assert namespace["fp"] is fp


def test_the_docstrings_examples_give_what_they_show():
    names = [module.name for module in pkgutil.walk_packages(fp.__path__, "facepca_rs.")]
    results = [doctest.testmod(importlib.import_module(name)) for name in names]
    assert sum(result.attempted for result in results) > 10 and not any(result.failed for result in results)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / (path or page.name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_table_is_empty_or_shows_a_target(page):
    assert not re.search(r"---\|\n(?!\|)|\*\*(misses|over)", page.read_text("utf-8"))


API = (ROOT / "docs/api.md").read_text(encoding="utf-8")
SECTIONS = dict(re.findall(r"^## (.*)\n((?:(?!## ).*\n)*)", API, re.M))
SHARED = {
    "Every model": Estimator,
    "Every estimator": Transformer,
    "Every decomposition": Decomposition,
    "Every face space": FaceSpace,
    "Every stream": Streaming,
}


def call_of(name, function):
    """As the page writes it: without types, and with double quotes."""
    given = [one.replace(annotation=one.empty) for one in inspect.signature(function).parameters.values()]
    return name + str(inspect.Signature([one for one in given if one.name != "self"])).replace("'", '"')


@pytest.mark.parametrize("name", fp.__all__)
def test_the_api_page_has_every_name_with_its_parameters_and_members(name):
    item = getattr(fp, name)
    is_called = inspect.isfunction(item) or (inspect.isclass(item) and issubclass(item, Estimator))
    assert f"`{call_of(name, item) if is_called else name}`" in API
    if not inspect.isclass(item) or issubclass(item, Exception):
        return
    text = SECTIONS[name] + "".join(SECTIONS[title] for title, base in SHARED.items() if issubclass(item, base))
    members = {*dir(item), *getattr(item, "__dataclass_fields__", ())} - set(dir(tuple))
    written = {
        call_of(member, method) if inspect.isfunction(method := getattr(item, member, None)) else member
        for member in members
        if not member.startswith("_")
    }
    first_column = "".join(re.findall(r"^\| (`.*?) \|", text, re.M))
    assert set(re.findall(r"`(.*?)`", first_column)) == written
