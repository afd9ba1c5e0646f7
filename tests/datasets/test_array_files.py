"""NumPy files, tables of pixels and MATLAB 7.3, and files that are no data set."""

import pickle
import struct
import subprocess
import sys
import zipfile

import facepca_rs as fp
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

FACES = fp.synthetic_faces(3, 4, size=(30, 24))
IMAGES, WHO = FACES.images, np.repeat([7, 8, 9], 4)
NAMES = np.repeat(["Ada Lane", "Bo", "Zoë"], 4)
ROWS = IMAGES.reshape(12, -1)


def assert_loads(path, labels):
    faces = fp.load_faces(path)
    np.testing.assert_array_equal(faces.images, IMAGES, strict=True)
    assert faces.labels.tolist() == list(labels)


@pytest.mark.parametrize(
    "images", [IMAGES, ROWS, ROWS.T, IMAGES[..., None], np.stack([IMAGES] * 3, axis=1), IMAGES * 1.0]
)
@pytest.mark.parametrize("labels", [WHO, NAMES])
def test_npz(tmp_path, images, labels):
    np.savez_compressed(tmp_path / "set.npz", images=images, target=labels, age=WHO + 20, notes=np.array({}, object))
    assert_loads(tmp_path / "set.npz", labels)


def test_labels_that_need_unpickling_are_not_replaced_by_others(tmp_path):
    np.savez(tmp_path / "set.npz", images=IMAGES, labels=NAMES.astype(object), height_cm=WHO + 170)
    with pytest.raises(ValueError, match=r"labels \(of a type that cannot be read\)"):
        fp.load_faces(tmp_path / "set.npz")


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("faces_train_target.npy", lambda path: np.save(path, WHO)),
        ("y_train.npy", lambda path: (np.save(path, WHO), np.save(path.with_name("y_test.npy"), WHO[::-1]))),
        ("labels.txt", lambda path: path.write_text("\r\n".join(map(str, WHO)), "utf-8-sig", newline="")),
        ("labels.csv", lambda path: pd.Series(WHO).to_csv(path)),
        ("labels.csv", lambda path: pd.Series(WHO, name="label").to_csv(path, index=False)),
    ],
)
def test_npy_with_labels_beside_it(tmp_path, name, write):
    np.save(tmp_path / "faces_train.npy", IMAGES)
    with pytest.raises(ValueError, match="no labels"):
        fp.load_faces(tmp_path / "faces_train.npy")
    write(tmp_path / name)
    assert_loads(tmp_path / "faces_train.npy", WHO)


@pytest.mark.parametrize("labels", [WHO, NAMES])
@pytest.mark.parametrize("is_first", [False, True])
@pytest.mark.parametrize(
    "options", [{"index": False}, {}, {"header": False, "index": False}, {"sep": ";", "decimal": ","}, {"sep": "\t"}]
)
def test_tables_of_pixels(tmp_path, labels, is_first, options):
    table = pd.DataFrame(ROWS * 1.0).add_prefix("pixel" * is_first)
    table.insert(0 if is_first else ROWS.shape[1], "label", labels)
    table.to_csv(tmp_path / "set.csv", **options)
    assert_loads(tmp_path / "set.csv", labels)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [(lambda line: line[:200], "line 4 has"), (lambda line: "?" + line, "line 4: could not convert")],
)
def test_a_damaged_row_is_named(tmp_path, damage, cause):
    lines = pd.DataFrame(ROWS).assign(target=WHO).to_csv(index=False).splitlines()
    lines[3] = damage(lines[3])
    (tmp_path / "set.csv").write_text("\n".join(lines))
    with pytest.raises(ValueError, match=cause):
        fp.load_faces(tmp_path / "set.csv")


def save_73(path, variables):
    """As MATLAB writes it: axes reversed, text as UTF-16, cells as references and structs as groups."""

    def put(group, name, value):
        if isinstance(value, dict):
            item, kind = group.create_group(name), "struct"
            for key, field in value.items():
                put(item, key, field)
        elif isinstance(value, list):
            cells = [put(file.require_group("#refs#"), f"{name}{at}", cell).ref for at, cell in enumerate(value)]
            item, kind = group.create_dataset(name, data=np.array([cells], h5py.ref_dtype)), "cell"
        elif np.asarray(value).dtype.kind == "U":
            rows = np.atleast_1d(value)
            codes = [list(map(ord, row.ljust(max(map(len, rows))))) for row in rows]
            item, kind = group.create_dataset(name, data=np.array(codes, "u2").T), "char"
        else:
            item, kind = group.create_dataset(name, data=np.atleast_2d(value).T * 1.0), "double"
        item.attrs["MATLAB_class"] = np.bytes_(kind)
        return item

    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            put(file, name, value)


def save_5(path, variables):
    def cell(items):
        cells = np.empty(len(items), object)
        cells[:] = items
        return cells

    scipy.io.savemat(
        path, {name: cell(value) if isinstance(value, list) else value for name, value in variables.items()}
    )


@pytest.mark.parametrize("save", [save_5, save_73])
@pytest.mark.parametrize(
    ("variables", "labels"),
    [
        ({"images": IMAGES.transpose(1, 2, 0), "labels": NAMES.tolist(), "age": WHO + 20}, NAMES),
        ({"images": list(IMAGES), "who": NAMES, "title": "twelve chars"}, NAMES),
        ({"data": {"faces": IMAGES.transpose(1, 2, 0), "ids": WHO}}, WHO),
        (
            {"faces": IMAGES.transpose(2, 1, 0).reshape(-1, 12), "nfaces": np.array([3, 5, 4])},
            [1] * 3 + [2] * 5 + [3] * 4,
        ),
    ],
)
def test_both_matlab_versions_give_the_same(tmp_path, save, variables, labels):
    save(tmp_path / "set.mat", variables)
    assert_loads(tmp_path / "set.mat", labels)


def test_ages_are_never_labels(tmp_path):
    save_73(tmp_path / "set.mat", {"images": IMAGES, "age": WHO})
    with pytest.raises(ValueError, match="no images with a label each"):
        fp.load_faces(tmp_path / "set.mat")


def matlab_string(name):
    """A variable of the class string, which SciPy cannot read."""

    def tagged(kind, content):
        return struct.pack("<II", kind, len(content)) + content + bytes(-len(content) % 8)

    def flags(matlab_class):
        return tagged(6, struct.pack("<II", matlab_class, 0))

    handle = flags(13) + tagged(5, struct.pack("<ii", 1, 1)) + tagged(1, b"") + tagged(6, bytes(4))
    return tagged(14, flags(17) + b"".join(tagged(1, text) for text in (name, b"MCOS", b"string")) + tagged(14, handle))


def test_other_variables_do_no_harm_unless_they_may_be_the_labels(tmp_path):
    path = tmp_path / "set.mat"
    scipy.io.savemat(path, {"fea": IMAGES, "gnd": WHO, "affinity": scipy.sparse.eye(90_000)})
    path.write_bytes(path.read_bytes() + matlab_string(b"folder"))
    assert_loads(path, WHO)
    scipy.io.savemat(path, {"fea": IMAGES, "weight": WHO})
    path.write_bytes(path.read_bytes() + matlab_string(b"labels"))
    with pytest.raises(ValueError, match=r"labels \(of a type that cannot be read\)"):
        fp.load_faces(path)


def test_a_list_finds_its_pictures_in_the_folder_beside_it(tmp_path):
    for folder in ("aligned", "docs"):
        (tmp_path / folder).mkdir()
    for name in ("1.pgm", "2.pgm"):
        (tmp_path / "aligned" / name).write_bytes(b"P5 1 1 255\na")
    (tmp_path / "identity.txt").write_text("1.pgm 5\n2.pgm 6\n")
    assert fp.load_faces(tmp_path / "identity.txt").labels.tolist() == [5, 6]
    (tmp_path / "docs/1.pgm").write_bytes(b"P5 1 1 255\nb")
    with pytest.raises(ValueError, match="could be those in"):
        fp.load_faces(tmp_path / "identity.txt")


@pytest.mark.parametrize(
    ("name", "write", "cause"),
    [
        ("paper.pdf", lambda path: path.write_bytes(b"%PDF-1.7\n"), "application/pdf"),
        ("film.mp4", lambda path: path.write_bytes(b"\0\0\0\x18ftypmp42" + bytes(99)), "video/mp4"),
        ("notes.docx", lambda path: zipfile.ZipFile(path, "w").close(), "not a data set"),
        ("faces.pkl", lambda path: path.write_bytes(pickle.dumps(IMAGES)), "a pickle"),
        ("model", lambda path: fp.save(fp.Eigenfaces(1).fit(IMAGES), path), "a model file"),
        ("log.txt", lambda path: path.write_text("nothing happened today\n" * 500_000), "no line names an image"),
    ],
)
def test_what_is_no_data_set_is_refused_as_what_it_is(tmp_path, name, write, cause):
    write(tmp_path / name)
    with pytest.raises(ValueError, match=cause):
        fp.load_faces(tmp_path / name)


def test_a_python_without_lzma_loads_folders(tmp_path):
    (tmp_path / "ada_1.pgm").write_bytes(b"P5 1 1 255\na")
    code = "import sys; sys.modules['lzma'] = None; import facepca_rs as fp; print(len(fp.load_faces(sys.argv[1])))"
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path], text=True) == "1\n"


@pytest.mark.parametrize("delimiter", [",", ", ", ";", " ", "   "])
@pytest.mark.parametrize("ending", ["", "{}"])
def test_quoted_and_spaced_cells(tmp_path, delimiter, ending):
    names = np.repeat(['Lane, Ada "A"', "Bo; Li", "Zoë"], 4)
    rows = (
        [f'"{name.replace(chr(34), 2 * chr(34))}"', f'"{row[0]},0"', *map(str, row[1:])]
        for name, row in zip(names, ROWS, strict=True)
    )
    lines = [
        delimiter.join(["label", *(f"pixel{at}" for at in range(ROWS.shape[1]))]),
        *(delimiter.join(row) + ending.format(delimiter) for row in rows),
    ]
    (tmp_path / "set.csv").write_text("\n".join(lines), "utf-8")
    assert_loads(tmp_path / "set.csv", names)


@pytest.mark.parametrize("labels", [WHO, NAMES, np.repeat(["Person A", "Person B", "Lane, Ada"], 4)])
@pytest.mark.parametrize(
    ("top", "line"),
    [
        ("", "{label}\n\n"),
        ("", "{label};\n"),
        ("label,\n", "{label},\n,\n"),
        ("Our faces, May 2031\n", "{label}\n"),
        ("Our faces\n\nperson\n", "{label}\n"),
        ("# a remark\n", "{label}\n"),
        ("Our faces;\nfile;label\n", "{number}.png;{label}\n"),
    ],
)
def test_files_of_labels_as_people_save_them(tmp_path, labels, top, line):
    np.save(tmp_path / "images.npy", IMAGES)
    lines = [line.format(label=f'"{label}"', number=number) for number, label in enumerate(labels)]
    (tmp_path / "labels.csv").write_text(top + "".join(lines), "utf-8")
    assert_loads(tmp_path / "images.npy", labels)


@pytest.mark.parametrize(
    ("first_pixel", "has_totals", "message"),
    [
        ("n/a", False, "line 1: could not convert 'n/a'"),
        ("\N{FULLWIDTH DIGIT SEVEN}", False, "line 1: could not convert"),
        ("NaN", False, "line 1 holds NaN"),
        (str(ROWS[0, 0]), True, "line 13 holds the columns' totals"),
    ],
)
def test_what_is_no_pixel_or_no_picture_is_named(tmp_path, first_pixel, has_totals, message):
    rows = [[*map(str, row), name] for row, name in zip(ROWS, NAMES, strict=True)]
    rows[0][0] = first_pixel
    rows += [[*map(str, ROWS.sum(axis=0)), "Total"]] * has_totals
    (tmp_path / "faces.csv").write_text("\n".join(map(",".join, rows)), encoding="utf-8")
    with pytest.raises(ValueError, match=message):
        fp.load_faces(tmp_path / "faces.csv")


def test_numbered_columns_of_pixels_may_come_in_any_order(tmp_path):
    table = pd.DataFrame(ROWS).add_prefix("pixel").assign(label=NAMES)
    table.sort_index(axis=1).to_csv(tmp_path / "faces.csv", index=False)
    assert_loads(tmp_path / "faces.csv", NAMES)


@pytest.mark.parametrize("text", ["", "\n,,\n"])
def test_an_empty_file_of_labels_is_named_unless_another_serves(tmp_path, text):
    np.save(tmp_path / "images.npy", np.zeros((4, 8, 8), np.uint8))
    (tmp_path / "labels.csv").write_text(text)
    with pytest.raises(ValueError, match=r"labels\.csv: this file is empty"):
        fp.load_faces(tmp_path / "images.npy")
    np.save(tmp_path / "y.npy", [3, 3, 7, 7])
    assert fp.load_faces(tmp_path / "images.npy").labels.tolist() == [3, 3, 7, 7]


def test_row_numbers_do_not_stand_in_for_an_empty_column_of_labels(tmp_path):
    np.save(tmp_path / "faces.npy", IMAGES)
    (tmp_path / "labels.csv").write_text("index,label\n" + "".join(f"{number},\n" for number in range(12)))
    with pytest.raises(ValueError, match="only the rows' numbers"):
        fp.load_faces(tmp_path / "faces.npy")
    (tmp_path / "labels.csv").write_text("label\n" + "".join(f"{number}\n" for number in range(12)))
    assert_loads(tmp_path / "faces.npy", range(12))


@pytest.mark.parametrize("images", [IMAGES, IMAGES.transpose(1, 2, 0), ROWS, ROWS.T])
@pytest.mark.parametrize("count", [13, 24, 30, 720])
def test_a_wrong_count_of_labels_never_chooses_the_axis(tmp_path, images, count):
    np.savez(tmp_path / "set.npz", images=images, labels=np.arange(count) // 3)
    with pytest.raises(ValueError, match=f"{count} labels"):
        fp.load_faces(tmp_path / "set.npz")


@pytest.mark.parametrize("form", ["{},{}", '"{}";{}', "{1}\t[{0}]"])
def test_pixels_in_one_cell(tmp_path, form):
    between = ", " if "[" in form else " "
    lines = [form.format(between.join(map(str, row)), name) for row, name in zip(ROWS, NAMES, strict=True)]
    (tmp_path / "set.csv").write_text("\n".join(lines), "utf-8")
    assert_loads(tmp_path / "set.csv", NAMES)


def test_a_quoted_cell_may_hold_line_ends(tmp_path):
    pd.DataFrame(ROWS).assign(label=NAMES, note="two\nlines").to_csv(tmp_path / "set.csv")
    assert_loads(tmp_path / "set.csv", NAMES)


def test_commas_that_may_mark_thousands_are_refused(tmp_path):
    pd.DataFrame(ROWS * np.uint16(100)).map("{:,}".format).assign(label=WHO).to_csv(tmp_path / "set.csv")
    with pytest.raises(ValueError, match="thousands or decimals"):
        fp.load_faces(tmp_path / "set.csv")


def test_a_damaged_first_row_is_no_title(tmp_path):
    lines = pd.DataFrame(ROWS).assign(target=NAMES).to_csv(index=False, header=False).splitlines()
    (tmp_path / "set.csv").write_text("\n".join([lines[0][:50], *lines[1:]]), "utf-8")
    with pytest.raises(ValueError, match="line 2 has 721 cells"):
        fp.load_faces(tmp_path / "set.csv")


@pytest.mark.parametrize("suffix", [".csv", ".mat", ".npz", ".zip"])
@pytest.mark.parametrize(
    ("text", "what"),
    [
        ("\n<!doctype HTML><html>", "web page"),
        ("version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        ('{"error": "quota"}', "JSON"),
        ("404: Not Found", "error message"),
    ],
)
def test_a_failed_download_is_named_whatever_its_suffix(tmp_path, suffix, text, what):
    (tmp_path / f"set{suffix}").write_text(text)
    with pytest.raises(ValueError, match=what):
        fp.load_faces(tmp_path / f"set{suffix}")


@pytest.mark.parametrize("block", [512, 4096])
def test_hdf5_after_a_user_block(tmp_path, block):
    with h5py.File(tmp_path / "set.h5", "w", userblock_size=block) as file:
        file["images"], file["labels"] = IMAGES, WHO
    assert_loads(tmp_path / "set.h5", WHO)


PIECES = st.sampled_from(
    [*',;\t \n"#[]', "label", "nan", "1e999", "5,911", ",".join("7" * 40), " ".join("8" * 40), "\0"]
)


@given(st.lists(st.tuples(st.integers(0, 10**6), st.integers(0, 9), PIECES), max_size=4), st.booleans())
def test_any_change_to_a_table_gives_faces_or_names_the_file(tmp_path_factory, changes, is_beside):
    folder = tmp_path_factory.mktemp("changed")
    np.save(folder / "set.npy", IMAGES)
    text = (pd.DataFrame(index=range(12)) if is_beside else pd.DataFrame(ROWS[:, :36])).assign(label=NAMES).to_csv()
    for place, length, piece in changes:
        text = text[: place % len(text)] + piece + text[place % len(text) + length :]
    (folder / ("labels.csv" if is_beside else "set.csv")).write_text(text, "utf-8")
    try:
        faces = fp.load_faces(folder / ("set.npy" if is_beside else "set.csv"))
    except ValueError as error:
        assert changes and str(error).startswith(str(folder)) and "\n" not in str(error)
    else:
        assert len(faces.images) == len(faces.labels) and (changes or faces.labels.tolist() == NAMES.tolist())
