"""Lists of pairs, however they are typed."""

import numpy as np
import pytest
from facepca_rs.datasets.pair_lists import read_pairs
from hypothesis import given
from hypothesis import strategies as st

CELLS = st.sampled_from(
    ["a", "b", "1", "2", "0", "a/a_0001.png", "b/b_0002", "yes", "", '"', "²", "9" * 30, "\0", ".."]
)
LINES = st.builds(str.join, st.sampled_from("\t;,| "), st.lists(CELLS | st.text(max_size=3), max_size=5))
GOOD = st.sampled_from(
    ["a 1 2", "a\t1\tb\t2", "a/a_0001.png,b/b_0001.png,0", "b/b_0001.png;b/b_0002.png;1", "1 1", "#"]
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("pairs")
    for name in "ab":
        (root / name).mkdir()
        for number in (1, 2):
            (root / f"{name}/{name}_{number:04}.png").touch()
    return root


@given(st.lists(GOOD | GOOD | LINES, max_size=6), st.sampled_from(["\n", "\r\n", "\r"]))
def test_any_text_gives_pairs_or_names_the_file(folder, lines, ending):
    (file := folder / "pairs.txt").write_bytes(ending.join(lines).encode())
    try:
        pairs = read_pairs(file, None)
    except (ValueError, FileNotFoundError) as error:
        assert str(error).startswith(str(file))
    else:
        people = [[path.replace("\\", "/").split("/")[-2] for path in side] for side in (pairs.first, pairs.second)]
        assert len(people[0]) == len(people[1]) == len(pairs.same) and set(np.ravel(people)) <= {"a", "b"}


@pytest.mark.parametrize(
    "form",
    [
        "{a},{b},{same}",
        "{same};{a};{b}",
        ",source,target,same\n{row},{a},{b},{same}",
        "\tis_same\tleft\tright\tnote\n{row}\t{same}\t{a}\t{b}\tyes",
    ],
)
def test_columns_may_come_in_any_order_and_with_others(folder, form):
    *header, line = form.split("\n")
    rows = [
        line.format(row=row, a="a/a_0001.png", b=b, same=1 - row)
        for row, b in enumerate(("a/a_0002.png", "b/b_0001.png"))
    ]
    (folder / "table.csv").write_text("\n".join(header + rows))
    pairs = read_pairs(folder / "table.csv", None)
    assert pairs.same.tolist() == [True, False] and pairs.second[1] == str(folder / "b/b_0001.png")


def test_two_unnamed_columns_that_could_be_the_answer_are_refused(folder):
    (folder / "table.csv").write_text("0,a/a_0001.png,a/a_0002.png,1\n1,a/a_0001.png,b/b_0001.png,0")
    with pytest.raises(ValueError, match="heading 'same'"):
        read_pairs(folder / "table.csv", None)
