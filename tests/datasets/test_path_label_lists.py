import csv

import pytest
from facepca_rs.datasets.faces import load_faces
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

FILES = ["a/2.pgm", "a/10.pgm", "b c/é,1.pgm", "a/plain"]


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    root = tmp_path_factory.mktemp("lists")
    for value, name in enumerate(FILES):
        (root / name).parent.mkdir(exist_ok=True)
        Image.new("L", (2, 2), value).save(root / name, "PPM")

    def load(text, encoding="utf-8", **options):
        (root / "list.csv").write_bytes(text.encode(encoding))
        return load_faces(root / "list.csv", **options)

    return load


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize(
    "text",
    [
        "b c/é,1.pgm;10\na/10.pgm;9\na/2.pgm;9",
        '\ufeffpath,label\r\na\\2.pgm,9\r\n\r\n,\r\na\\10.pgm, 9\r\n"b c\\é,1.pgm",10\r\n',
        "My faces\n\n# comment\nfile\tperson\na/2.pgm\t9\na/10.pgm\t9\nb c/é,1.pgm\t10\n",
        'a/2.pgm 9\na/10.pgm   9\n"b c/é,1.pgm" 10 \n',
        "sep=;\r9;a/2.pgm;\r9;./a/10.pgm;\r10;b c/é,1.pgm;\r",
        ";id;file name;Label\n0;5;a/2.pgm;9\n1;6;a/10.pgm;9\n2;7;b c/é,1.pgm;10\n",
        "0;1\na/2.pgm;9\na/2.pgm;9\na/10.pgm;9\nb c/é,1.pgm;10\n",
    ],
)
def test_forms_give_the_same_faces(load, text, lazy):
    faces = load(text, lazy=lazy)
    assert faces.labels.tolist() == [9, 9, 10]
    assert faces.images[:][:, 0, 0].tolist() == [0, 1, 2]


def test_lines_passed_over_are_listed(load):
    faces = load("# note\npath;label\na/2.pgm;1\na/2.pgm;1")
    assert sorted(skipped.path[-2:] for skipped in faces.skipped) == [":1", ":2", ":4"]


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["007", "8"], ["007", "8"]),
        (["0", "-1"], [-1, 0]),
        (["s10", "s2"], ["s2", "s10"]),
        (["Ada\xa0King", " Ada  King"], ["Ada King", "Ada King"]),
        (["Nan", "King, Ada"], ["King, Ada", "Nan"]),
    ],
)
def test_labels(load, labels, expected):
    assert load("a/2.pgm;{}\na/10.pgm;{}".format(*labels)).labels.tolist() == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "an empty file"),
        ("nothing", "no line names an image"),
        ("a/2.pgm\na/10.pgm", ":1: a path with no label"),
        ("a/2.pgm;1\na/10.pgm;", ":2: the label is empty"),
        ("a/2.pgm;1\na/10.pgm,1", ":2: expected a path and a label"),
        ("a/gone.pgm;1\na/2.pgm;1", r":1: no such file.*gone\.pgm"),
        ("gone;1\na/plain;2", ":1: no such file"),
        ("a/2.pgm;1\na/2.pgm;2", "both '1' and '2'"),
        ("a/2.pgm,King,Ada", "could be any of"),
        ("a/2.pgm,Bob\na/10.pgm,King,Ada", ":2: more columns"),
        ("a/2.pgm;1\na/10.pgm;NaN", "missing value"),
        ("a/2.pgm;Ada\na/10.pgm;#N/A", "missing value"),
        ("a/2.pgm;Ada\na/10.pgm;ada", "one person or two"),
    ],
)
def test_errors_name_the_cause(load, text, cause):
    with pytest.raises((ValueError, FileNotFoundError), match=rf"list\.csv.*{cause}"):
        load(text)


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_other_encodings_are_refused(load, encoding):
    with pytest.raises(ValueError, match="UTF-8"):
        load("a/2.pgm;José", encoding)


@given(st.lists(st.sampled_from([*FILES, *';;,\t \n\n\r"#\\\0', "1", "label"]) | st.text(max_size=3)))
def test_any_text_gives_faces_or_a_clear_error(load, pieces):
    try:
        faces = load("".join(pieces))
    except (ValueError, FileNotFoundError) as error:
        assert "list.csv" in str(error) and "\n" not in str(error)
    else:
        assert len(faces.images) == len(faces.labels) == len(faces.paths) > 0


@given(
    st.from_regex(r'[A-Zé李][a-z,;"\'=<|]{3,8}( [a-z]{1,4})?', fullmatch=True),
    st.sampled_from(";,\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.permutations(FILES),
)
def test_what_a_csv_writer_wrote_is_read_back(load, label, delimiter, quoting, files):
    class Lines(list):
        write = list.append

    lines = Lines()
    csv.writer(lines, delimiter=delimiter, quoting=quoting).writerows([file, label] for file in files)
    faces = load("".join(lines))
    assert faces.labels.tolist() == [label] * 4
    assert faces.images[:, 0, 0].tolist() == [0, 1, 3, 2]
