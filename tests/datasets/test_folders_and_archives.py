import gzip
import os
import pickle
import shutil
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
from facepca_rs._base import limits
from facepca_rs.datasets.faces import load_faces
from PIL import Image

PEOPLE = ["s1/1.pgm", "s1/2.pgm", "s1/10.pgm", "s2/1.pgm", "s10/1.pgm", "李 明/фото 1.pgm"]
FLAT = ["ada.pgm", "ada (2).PGM", "ada (10).pgm", "bob_1.pgm"]
CLUTTER = ["README", ".DS_Store", "Thumbs.db", "__MACOSX/s1/._1.pgm", "s1/WS_FTP.LOG"]


def make(root, names, clutter=()):
    """Each picture's pixels are its place in `names`."""
    for name in [*names, *clutter]:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("clutter")
    for value, name in enumerate(names):
        Image.new("L", (4, 6), value).save(root / name, "PPM")
    return root


def pack(folder, kind, wrapped=True):
    root, base = (folder.parent, folder.name) if wrapped else (folder, ".")
    return shutil.make_archive(folder.parent / "packed", kind, root, base)


def order(faces):
    return faces.images[:, 0, 0].tolist()


@pytest.mark.parametrize("kind", [None, "zip", "tar", "gztar", "bztar", "xztar", "zstdtar"])
@pytest.mark.parametrize("wrapped", [False, True])
@pytest.mark.parametrize(
    ("names", "labels"),
    [(PEOPLE, ["s1", "s1", "s1", "s2", "s10", "李 明"]), (FLAT, ["ada", "ada", "ada", "bob"])],
)
def test_every_container_gives_the_same_faces(tmp_path, kind, wrapped, names, labels):
    folder = make(tmp_path / "мои лица", names, CLUTTER)
    faces = load_faces(pack(folder, kind, wrapped) if kind else tmp_path if wrapped else folder)
    assert faces.labels.tolist() == labels
    assert order(faces) == list(range(len(names)))
    assert (faces.images.shape, faces.images.dtype) == ((len(names), 6, 4), np.uint8)
    assert all(path.replace(os.sep, "/").endswith(name) for path, name in zip(faces.paths, names, strict=True))
    assert len(faces.skipped) == len(CLUTTER)


def test_images_that_are_no_faces_are_listed(tmp_path):
    others = ["a/a_P00_Ambient.pgm", "a/3.pgm.bad", "b/1.dng", "preview.pgm"]
    (tmp_path / "c").mkdir()
    faces = load_faces(make(tmp_path, ["a/1.pgm", "b/1.pgm", *others]))
    assert order(faces) == [0, 1]
    assert {skipped.path for skipped in faces.skipped} == {str(tmp_path / name) for name in [*others, "c"]}


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        (["ada/1.pgm", "ada/2.pgm"], ["ada", "ada"]),
        (["ada/ada1.pgm", "ada/ada2.pgm"], ["ada", "ada"]),
        (["ada/1.pgm", "ada/trip/2.pgm", "bob/1.pgm"], ["ada", "ada", "bob"]),
        (["ada/session1/1.pgm", "bob/2020-01/1.pgm"], ["ada", "bob"]),
        (["Jose\u0301/1.pgm", "x/1.pgm"], ["José", "x"]),
        (["007/1.pgm", "10/1.pgm"], ["007", "10"]),
    ],
)
def test_layouts(tmp_path, names, labels):
    assert load_faces(make(tmp_path, names)).labels.tolist() == labels


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ([], "no images found"),
        (["1.pgm", "2.pgm"], "does not say who"),
        (["train/ada/1.pgm", "test/ada/1.pgm"], "reads 1 .this one as 'ada'"),
        (["female/ada/1.pgm", "male/bob/1.pgm"], "as 'male'.*as 'bob'"),
        (["ada_1.pgm", "bob_1.pgm", "thumbs/ada_1.pgm"], "2 of 3 pictures.*in no person's folder"),
    ],
)
def test_doubtful_layouts_are_refused(tmp_path, names, cause):
    with pytest.raises(ValueError, match=cause):
        load_faces(make(tmp_path, names))


def test_a_damaged_picture_is_never_skipped(tmp_path):
    with pytest.raises(ValueError, match=r"broken\.jpg: not an image"):
        load_faces(make(tmp_path, PEOPLE, ["s2/broken.jpg"]))


def test_paths_that_are_no_data_set(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        load_faces(tmp_path / "absent")
    with pytest.raises(ValueError, match="one image"):
        load_faces(make(tmp_path, ["a.pgm"]) / "a.pgm")


def test_links_are_followed_but_not_in_circles(tmp_path, symlinks):
    make(tmp_path, ["set/ada/1.pgm", "elsewhere/1.pgm"])
    (tmp_path / "set/bob").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "set/ada/loop").symlink_to(tmp_path / "set")
    faces = load_faces(tmp_path / "set")
    assert (faces.labels.tolist(), len(faces.skipped)) == (["ada", "bob"], 1)


def test_links_in_a_tar(tmp_path, symlinks):
    folder = make(tmp_path / "set", ["a/1.pgm", "b/1.pgm"])
    (folder / "b/2.pgm").hardlink_to(folder / "a/1.pgm")
    (folder / "b/3.pgm").symlink_to("../a/1.pgm")
    assert order(load_faces(pack(folder, "gztar"))) == [0, 1, 0, 0]


def test_compressed_tar_is_not_restarted_for_each_file(tmp_path, monkeypatch):
    names = [f"s{number // 10}/{number}.pgm" for number in range(200)]
    folder = make(tmp_path / "set", names)
    with tarfile.open(tmp_path / "set.tgz", "w:gz") as archive:
        for name in reversed(names):
            archive.add(folder / name, name)
    steps_back = []
    seek = gzip.GzipFile.seek

    def watched_seek(self, offset, whence=0):
        steps_back.append(whence == 0 and offset < seek(self, 0, 1))
        return seek(self, offset, whence)

    monkeypatch.setattr(gzip.GzipFile, "seek", watched_seek)
    assert order(load_faces(tmp_path / "set.tgz")) == list(range(200))
    assert 1 <= sum(steps_back) <= 3


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "bztar", "xztar", "zstdtar"])
@pytest.mark.parametrize("kept", [0.1, 0.5, 0.75])
def test_truncated_archive(tmp_path, kind, kept):
    path = Path(pack(make(tmp_path / "set", PEOPLE), kind))
    content = path.read_bytes().rstrip(b"\0")  # A tar's padding holds nothing to lose.
    path.write_bytes(content[: int(len(content) * kept)])
    with pytest.raises(ValueError, match=r"packed\..*cannot read the archive"):
        load_faces(path)


@pytest.mark.parametrize("is_cut", [True, False])
def test_tar_that_seems_to_end_between_two_files(tmp_path, is_cut):
    pack(make(tmp_path / "set", PEOPLE), "tar")
    path = tmp_path / "packed.tar"
    with tarfile.open(path) as archive:
        offset = archive.getmembers()[-1].offset
    content = path.read_bytes()
    path.write_bytes(content[:offset] + (b"" if is_cut else b"?" + content[offset + 1 :]))
    with pytest.raises(ValueError, match="truncated" if is_cut else "damaged"):
        load_faces(path)


def test_zip_member_with_a_wrong_checksum(tmp_path):
    path = tmp_path / "set.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("ada_1.pgm", b"P5 2 2 255\nabcd")
    path.write_bytes(path.read_bytes().replace(b"abcd", b"abce"))
    with pytest.raises(ValueError, match=r"ada_1\.pgm: .*CRC"):
        load_faces(path)


def test_zip_with_backslashes_and_unflagged_utf8(tmp_path):
    path = tmp_path / "set.zip"
    with zipfile.ZipFile(path, "w") as archive:
        for name in ["ada\\1.pgm", "ZoXX\\1.pgm"]:
            archive.writestr(name, b"P5 1 1 255\na")
    path.write_bytes(path.read_bytes().replace(b"XX", "ë".encode()))
    assert load_faces(path).labels.tolist() == ["ada", "Zoë"]


@pytest.mark.parametrize("kind", ["zip", "gztar"])
@pytest.mark.parametrize("limit", ["MAX_UNPACKED_BYTES", "MAX_ARCHIVE_MEMBERS", "MAX_FILE_BYTES"])
def test_archive_limits(tmp_path, monkeypatch, kind, limit):
    path = pack(make(tmp_path / "set", PEOPLE), kind)
    monkeypatch.setattr(limits, limit, 3)
    with pytest.raises(ValueError, match="over the limit"):
        load_faces(path)


@pytest.mark.parametrize(
    "key",
    [
        *(0, -1, np.int64(2), slice(None), slice(4, 0, -2), slice(0, 0), [3, 0, 3], [], np.array([[0], [5]])),
        *(np.arange(6) % 2 == 0, (1, 2), (slice(1, 3), slice(2), 0), ([1, 2], [0, 3]), (..., 0), ()),
    ],
    ids=repr,
)
def test_lazy_images_index_as_an_array_does(tmp_path, key):
    make(tmp_path, PEOPLE)
    lazy = pickle.loads(pickle.dumps(load_faces(tmp_path, lazy=True).images))
    np.testing.assert_array_equal(lazy[key], load_faces(tmp_path).images[key], strict=True)


def test_lazy_images_decode_on_demand_from_any_folder(tmp_path, monkeypatch):
    make(tmp_path / "set", PEOPLE)
    Image.fromarray(np.full((9, 9), 514, np.uint16)).save(tmp_path / "set/s1/10.pgm", "PNG")
    monkeypatch.chdir(tmp_path)
    lazy = load_faces("set", size=(3, 2), lazy=True).images
    monkeypatch.chdir("set")
    assert (lazy.shape, lazy.ndim, len(lazy), lazy.dtype, lazy[0].dtype) == ((6, 3, 2), 3, 6, "f4", "f4")
    Image.new("L", (4, 6), 99).save("s1/2.pgm")
    assert np.asarray(lazy)[:, 0, 0].tolist() == [0, 99, 2, 3, 4, 5]
    with pytest.raises(IndexError):
        lazy[6]


def test_lazy_loading_refuses_mixed_sizes_at_once(tmp_path):
    Image.new("L", (5, 5)).save(make(tmp_path, PEOPLE) / "s2/1.pgm")
    with pytest.raises(ValueError, match=r"5 × 5.*6 × 4"):
        load_faces(tmp_path, lazy=True)


@pytest.mark.parametrize("kind", [None, "tar"])
def test_a_dangling_link_is_passed_over_unless_it_may_be_pictures(tmp_path, kind, symlinks):
    folder = make(tmp_path / "set", ["a/1.pgm", "b/1.pgm"])
    for name in (".venv", "notes.txt"):
        (folder / name).symlink_to("/nowhere")
    assert len(load_faces(pack(folder, kind) if kind else folder).skipped) == 2
    (folder / "b/2.pgm").symlink_to("/nowhere")
    with pytest.raises(ValueError if kind else FileNotFoundError, match=r"2\.pgm: the link"):
        load_faces(pack(folder, kind) if kind else folder)
