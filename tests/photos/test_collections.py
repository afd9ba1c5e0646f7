"""Grouping, sorting and searching a heap of photographs."""

import json
from pathlib import Path

import facepca_rs as fp
import numpy as np
import pytest
from facepca_rs.pictures import fonts
from facepca_rs.recognition.linkage import average_linkage
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform


@given(st.integers(1, 8), st.integers(2, 80), st.integers(0, 999))
def test_the_groups_are_those_of_average_linkage(people, count, seed):
    random = np.random.default_rng(seed)
    vectors = random.normal(size=(people, 64))[random.integers(people, size=count)] + random.normal(0, 0.6, (count, 64))
    vectors *= random.uniform(0.7, 1, (count, 1)) / np.linalg.norm(vectors, axis=1, keepdims=True)
    tree = hierarchy.linkage(squareform(1 - vectors @ vectors.T, checks=False), "average")
    expected, groups = hierarchy.fcluster(tree, 0.7, "distance"), average_linkage(vectors, 0.3)
    np.testing.assert_array_equal(groups[:, None] == groups, expected[:, None] == expected)
    assert (np.diff(np.bincount(groups)) <= 0).all()


def test_thousands_of_copies_are_one_group():
    assert np.bincount(average_linkage(np.eye(8)[[0] * 3000 + [1] * 20 + [2]], 0.5)).tolist() == [3000, 20, 1]


def files_in(folder):
    return sorted(path.relative_to(folder).as_posix() for path in Path(folder).rglob("[!.]*") if path.is_file())


@pytest.fixture
def heap(model, photo, head, scene, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fp.save(model, "m")
    Path("heap/2020").mkdir(parents=True)
    for name, picture in {
        "a.jpg": photo("ada", 1),
        "2020/a.jpg": photo("ada", 2),
        "both.jpg": scene((head("ada", 3), (10, 40)), (head("bob", 3), (300, 40))),
        "b.jpg": photo("bob", 4),
        "s.jpg": photo("stranger"),
        "wall.jpg": scene(),
    }.items():
        picture.save(f"heap/{name}")
    return Path("heap")


def test_groups_have_an_entry_for_each_face(heap, photo):
    (heap / "broken.jpg").write_bytes((heap / "a.jpg").read_bytes()[:900])
    found = fp.group_faces([heap, heap / "2020", photo("stranger", 5)])
    names = [Path(path).name for path in found.paths]
    assert sorted(zip(found.groups.tolist(), names, strict=True))[:3] == [(0, "a.jpg"), (0, "a.jpg"), (0, "both.jpg")]
    assert np.bincount(found.groups).tolist() == [3, 2, 2] and found.boxes.shape == (7, 4)
    assert [Path(path).name for path, _ in found.skipped] == [
        "broken.jpg",
        "wall.jpg",
    ] and found.errors == found.skipped[:1]
    assert len(fp.group_faces([]).groups) == 0


def test_from_a_heap_to_a_model(facepca, heap, photo):
    facepca("group", heap, "-o", "out")
    (heap / "s.jpg").unlink()
    assert facepca("group", heap, "-o", "out", "--json")["sizes"] == [3, 2]
    assert files_in("out") == [
        "contact-sheet.jpg",
        *(f"group-1/{n}.jpg" for n in ("a (2)", "a", "both")),
        "group-2/b.jpg",
        "group-2/both.jpg",
    ]
    Path("out/group-1").rename("out/Ada")
    facepca("train", "out", "-o", "family")
    assert [fp.load("family").identify(photo(person, 9))[0].label for person in ("ada", "bob", "cy")] == [
        "Ada",
        "group-2",
        None,
    ]
    facepca("group", heap, "-o", "out", "--min-faces", 3)
    assert [path.name for path in sorted(Path("out").glob("*/"))] == ["Ada", "group-1"] and len(
        files_in("out/Ada")
    ) == 3


def test_sorting_again_leaves_nobody_under_a_wrong_name_and_loses_nothing(facepca, heap):
    originals = {name: (heap / name).read_bytes() for name in files_in(heap)}
    for _ in range(2):
        facepca("identify", "m", heap, "--sort", "out")
    assert files_in("out") == ["ada/a (2).jpg", "ada/a.jpg", "ada/both.jpg", "bob/b.jpg", "bob/both.jpg"]
    assert Path("out/bob/b.jpg").read_bytes() == originals["b.jpg"]

    Path("out/ada/both.jpg").write_bytes(b"edited by its owner")
    Path("out/Zoë").mkdir()
    Path("out/Zoë/both.jpg").write_bytes(b"put here by its owner")
    facepca("rename", "m", "ada", "Zoë")
    facepca("identify", "m", heap / "both.jpg", heap / "a.jpg", heap / "2020", "--sort", "out")
    assert files_in("out") == [
        *(f"Zoë/{n}.jpg" for n in ("a (2)", "a", "both (2)", "both")),
        "ada/both.jpg",
        "bob/b.jpg",
        "bob/both.jpg",
    ]
    assert Path("out/Zoë/both.jpg").read_bytes() == b"put here by its owner"
    assert originals == {name: (heap / name).read_bytes() for name in files_in(heap)}


def test_only_one_person_is_found(facepca, heap):
    entries = facepca("identify", "m", heap, "--only", "bob", "--sort", "out", "--draw", "drawn", "--json")
    assert [(Path(entry["path"]).name, entry["label"]) for entry in entries] == [("b.jpg", "bob"), ("both.jpg", "bob")]
    assert files_in("out/bob") == files_in("drawn") == ["b.jpg", "both.jpg"] and len(files_in("out")) == 2
    assert "'Bob' is not enrolled" in facepca("identify", "m", heap, "--only", "Bob", status=1).err


def test_a_crop_does_not_stay_under_the_wrong_person(facepca, heap):
    for person, name in (("ada", "a.jpg"), ("ada", "b.jpg"), ("cy", "s.jpg")):
        Path("set", person).mkdir(parents=True, exist_ok=True)
        (heap / name).rename(Path("set", person, name))
    facepca("crop", "set", "-o", "crops")
    Path("set/bob").mkdir()
    Path("set/ada/b.jpg").rename("set/bob/b.jpg")
    Path("set/cy/broken.jpg").write_bytes(b"\xff\xd8\xff")
    assert [Path(one["path"]).name for one in facepca("crop", "set", "-o", "crops", "--json", status=1)["errors"]] == [
        "broken.jpg"
    ]
    assert files_in("crops") == ["ada/a.png", "bob/b.png", "cy/s.png"]


@pytest.mark.parametrize(
    "command", [["identify", "m", "heap", "--sort"], ["identify", "m", "heap", "--draw"], ["group", "heap", "-o"]]
)
@pytest.mark.parametrize("output", ["heap", "heap/2020/out", "heap/../heap/out"])
def test_output_inside_the_input_is_refused_before_anything_is_written(facepca, heap, command, output):
    before = sorted(Path().rglob("*"))
    assert "would become part of" in facepca(*command, output, status=1).err and sorted(Path().rglob("*")) == before


def test_sorted_copies_are_never_sorted_onto_themselves(facepca, heap):
    facepca("identify", "m", heap, "--sort", "out")
    before = files_in("out")
    facepca("identify", "m", "out/ada", "--sort", "out", status=1)
    assert files_in("out") == before


def test_the_list_of_written_files_cannot_lead_elsewhere(facepca, heap):
    facepca("identify", "m", heap, "--sort", "out")
    written = json.loads((listing := Path("out/.facepca-sort.json")).read_text())
    Path("kept.jpg").write_bytes(Path("out/bob/b.jpg").read_bytes())
    listing.write_text(
        json.dumps({source: {"../kept.jpg": files.get("bob/b.jpg")} for source, files in written.items()})
    )
    facepca("identify", "m", heap, "--sort", "out")
    assert Path("kept.jpg").exists()


def test_each_bad_item_costs_one_result_and_nothing_is_passed_over_in_silence(facepca, heap, symlinks, av):
    (heap / "empty.jpg").touch()
    (heap / "cut.mp4").write_bytes(b"\0\0\0\x18ftypisom")
    (heap / "gone.jpg").symlink_to("nowhere.jpg")
    (heap / "notes.txt").write_text("who is who")
    entries = facepca("identify", "m", heap, "--json", "--csv", "t.csv", status=1)
    assert [Path(entry["path"]).name for entry in entries if "error" in entry] == ["cut.mp4", "empty.jpg", "gone.jpg"]
    assert (
        sum("label" in entry for entry in entries) == 6 and Path("t.csv").read_text("utf-8-sig").count('"error"') == 3
    )
    assert "notes.txt: not an image" in facepca("identify", "m", heap, status=1).err
    assert facepca("group", heap, "-o", "out", "--json", status=1)["faces"] == 6


def test_a_name_is_drawn_with_a_font_that_has_it_or_the_lack_is_named(facepca, heap, monkeypatch):
    import matplotlib

    font = str(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"))
    monkeypatch.setattr(fonts, "_installed", list)
    fonts._file_for.cache_clear(), fonts.font_for.cache_clear()
    facepca("rename", "m", "ada", "Աննա")
    assert "--font FILE" in facepca("identify", "m", heap / "a.jpg", "--draw", "boxes").err
    assert not facepca("identify", "m", heap / "a.jpg", "--draw", "letters", "--font", font).err
    assert Image.open("boxes/a.jpg").tobytes() != Image.open("letters/a.jpg").tobytes()
    assert "cannot read the font" in facepca("identify", "m", heap, "--draw", "x", "--font", "m", status=1).err
