"""Photographs and video. Most tests use a finder of their own, and need no weights."""

import pickle

import facepca_rs as fp
import numpy as np
import pytest
from facepca_rs import _core
from facepca_rs.photos import finder
from facepca_rs.pictures.alignment import GREY_CROP, Alignment
from facepca_rs.reference.warp import warp
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps
from scipy import ndimage

FACES = fp.synthetic_faces(14, 6).images.reshape(14, 6, 80, 64)
#: Drawn faces are nothing that the pretrained network has seen, and this needs no weights.
PCANET, WITH_PCANET = fp.FaceRecognizer("pcanet"), ("--method", "pcanet")
NAMES = [f"p{person}" for person in range(14)]
#: Where the default alignment puts them, in a face of width and height 1.
LANDMARKS = np.array([[0.29, 0.4], [0.71, 0.4], [0.5, 0.6], [0.3235, 0.753], [0.6765, 0.753]])


def grey_patches(pixels):
    """Backdrops are in colour, so whatever is grey is a face."""
    is_grey = ndimage.binary_opening(np.ptp(pixels, axis=2) < 25, iterations=3)
    places = ndimage.find_objects(ndimage.label(is_grey)[0])
    boxes = np.reshape([(x.start, y.start, x.stop - x.start, y.stop - y.start) for y, x in places], (-1, 4))
    return boxes, boxes[:, None, :2] + LANDMARKS * boxes[:, None, 2:]


def photograph(*faces, room=0, scales=(1, 1, 1)):
    texture = np.random.default_rng(room).integers(0, 120, (10, 16), np.uint8)
    picture = ImageOps.colorize(Image.fromarray(texture).resize((400, 260)), "#a00000", "#ffc000")
    for place, (face, scale) in enumerate(zip(faces, scales, strict=False)):
        picture.paste(Image.fromarray(face).resize((int(64 * scale), int(80 * scale))), (10 + 136 * place, 20))
    return picture


def portraits(people, pictures):
    return [photograph(FACES[p, k], room=p) for p in people for k in pictures], [
        NAMES[p] for p in people for _ in pictures
    ]


@pytest.fixture(scope="module")
def fitted():
    return fp.PhotoRecognizer(PCANET, finder=grey_patches).fit(*portraits(range(10), range(4)))


@pytest.fixture
def photos(fitted):
    return pickle.loads(pickle.dumps(fitted))


@pytest.fixture
def own_finder(monkeypatch):
    monkeypatch.setattr(finder.YuNet, "published", lambda copy: None)
    monkeypatch.setattr(finder, "Search", lambda *how: finder.detector_of(grey_patches))


@given(
    st.tuples(st.integers(1, 20), st.integers(1, 20), st.sampled_from([1, 3])), st.integers(0, 10**6), st.floats(0.1, 3)
)
def test_the_warp_equals_its_reference(shape, seed, scale):
    random = np.random.default_rng(seed)
    picture, matrix = random.integers(0, 256, shape, np.uint8), random.normal(size=(2, 3)) * (scale, scale, 15)
    np.testing.assert_allclose(_core.warp(picture, matrix.tolist(), (5, 7)), warp(picture, matrix, (5, 7)), atol=0.51)


@pytest.mark.parametrize("scale", [1.9, 2.9, 9.3])
def test_shrinking_does_not_alias(scale):
    stripes = Image.fromarray(np.resize(np.uint8([0, 255]), (900, 900)))
    assert np.ptp(GREY_CROP.crop(stripes, 30 + scale * LANDMARKS * (64, 80))) < 32


@pytest.mark.parametrize(("angle", "scale"), [(0, 1), (25, 2), (-70, 7)])
def test_a_turned_and_enlarged_face_comes_out_as_it_was(angle, scale):
    canvas = Image.new("L", (200 * scale, 200 * scale))
    canvas.paste(
        Image.fromarray(FACES[0, 0]).resize((64 * scale, 80 * scale), Image.Resampling.BICUBIC),
        (68 * scale, 60 * scale),
    )
    points = scale * (((LANDMARKS - 0.5) * (64, 80)) @ [1, 1j] * np.exp(-1j * np.radians(angle)) + 100 + 100j)
    turned = canvas.rotate(angle, Image.Resampling.BICUBIC)
    (face,) = fp.find_faces(turned, finder=lambda pixels: [((0, 0, 9, 9), np.c_[points.real, points.imag], 0.5)])
    assert face.score == 0.5 and np.abs(face.image - 1.0 * FACES[0, 0])[2:-2, 2:-2].mean() < 2.5


def test_faces_come_largest_first_from_any_kind_of_picture(tmp_path):
    picture = photograph(FACES[0, 0], FACES[1, 0], scales=(1, 1.5))
    exif = Image.Exif()
    exif[0x0112] = 6
    picture.rotate(90, expand=True).save(tmp_path / "a.png", exif=exif)
    for given_as in (picture, np.asarray(picture), tmp_path / "a.png", Image.open(tmp_path / "a.png")):
        large, small = fp.find_faces(given_as, finder=grey_patches)
        assert (large.box, small.box, small.landmarks.shape) == ((146, 20, 96, 120), (10, 20, 64, 80), (5, 2))
        np.testing.assert_array_equal(small.image, FACES[0, 0])
    assert fp.find_faces(photograph(), finder=grey_patches) == []


@pytest.mark.parametrize(
    "result",
    [7, ([[0, 0, 9, 9]], [[1, 2]]), ([[0, 0, 9, 9]], np.full((1, 5, 2), np.nan)), ([[0, 0, 9, 9]], np.ones((1, 5, 2)))],
)
def test_a_finders_nonsense_is_named(result):
    with pytest.raises(ValueError, match="a finder must return"):
        fp.find_faces(photograph(), finder=lambda pixels: result)


def test_faces_are_recognised_and_backdrops_never(photos):
    assert photos.identify(photograph(room=3)) == []
    found = photos.identify(photograph(FACES[1, 5], FACES[12, 0], FACES[2, 5], room=3))
    assert [match.label for match in found] == ["p1", None, "p2"] and found[1].distance > photos.threshold_
    assert photos.predict([photograph(FACES[4, 5]), photograph()]).tolist() == ["p4", None]
    assert photos.score([photograph(FACES[4, 5]), photograph()], ["p4", "p0"]) == 0.5
    assert photos.verify(photograph(FACES[12, 0]), photograph(FACES[12, 1], room=1))
    assert not photos.verify(photograph(FACES[12, 0]), photograph(FACES[13, 0]))
    with pytest.raises(ValueError, match="no face"):
        photos.verify(photograph(), photograph(FACES[0, 0]))


def test_a_bystander_is_never_enrolled(photos):
    pictures = [
        photograph(FACES[11, 0]),
        photograph(FACES[12, 1], FACES[11, 1]),
        photograph(FACES[12, 2], FACES[11, 2], scales=(1.8, 1)),
        photograph(FACES[12, 3], FACES[13, 3]),
        photograph(),
    ]
    photos.enroll(pictures, "new")
    assert photos.skipped_ == [("picture 3", "2 faces and no clear subject"), ("picture 4", "no face found")]
    assert photos.labels_.tolist().count("new") == 3
    assert [match.label for match in photos.identify(photograph(*FACES[11:, 5]))] == ["new", None, None]
    assert "new" not in photos.remove("new").classes_


def test_the_gallery_helps_to_find_a_known_person_in_a_group(photos):
    assert photos.enroll(photograph(FACES[12, 0], FACES[3, 5]), "p3").skipped_ == []
    assert photos.identify(photograph(FACES[3, 5]))[0].distance < 1e-6


def test_a_person_left_with_no_picture_is_an_error(photos):
    with pytest.raises(ValueError, match="no picture of 'new' is left"):
        photos.enroll([photograph(), photograph(FACES[11, 0], FACES[12, 0])], "new")
    assert len(photos.classes_) == 10


@pytest.mark.parametrize("recognizer", [PCANET, fp.FaceRecognizer(fp.Eigenfaces(5))], ids=repr)
def test_a_model_file_keeps_the_alignment(tmp_path, recognizer):
    model = fp.PhotoRecognizer(recognizer, finder=grey_patches).fit(*portraits(range(4), range(3)))
    model._state = model._state._replace(alignment=Alignment.frontal((80, 64), (0.42, 0.38), (0.353, 0.753)))
    fp.save(model, tmp_path / "m")
    loaded, picture = fp.load(tmp_path / "m").set_params(finder=grey_patches), photograph(*FACES[:2, 5])
    assert loaded.identify(picture) == model.identify(picture) and repr(loaded) == repr(model)


def test_a_photograph_without_a_subject_is_an_error_in_an_evaluation():
    pictures, labels = portraits(range(4), range(4))
    pictures[0] = pictures[7] = photograph()
    result = fp.evaluate(fp.PhotoRecognizer(PCANET, finder=grey_patches), pictures, labels, "first:2")
    assert (result.accuracy, result.missed, result.confusion_matrix.trace()) == (7 / 8, [7], 7)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for person, picture in np.ndindex(8, 4):
        (tmp_path / "set" / NAMES[person]).mkdir(parents=True, exist_ok=True)
        photograph(FACES[person, picture], room=person).save(tmp_path / f"set/p{person}/p{person}_{picture + 1:04}.png")
    photograph().save(tmp_path / "set/p0/p0_0005.png")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_loading_gives_each_photographs_subject(folder):
    faces = fp.load_faces("set", find_faces=True, finder=grey_patches)
    np.testing.assert_array_equal(faces.images, FACES[:8, :4].reshape(-1, 80, 64))
    assert [reason for _, reason in faces.skipped] == ["no face found"] and len(faces.labels) == len(faces.paths)
    square = fp.load_faces("set", find_faces=True, finder=grey_patches, size=(64, 64)).images
    np.testing.assert_array_equal(square, faces.images[:, 8:72])


def write_video(av, path, pictures, rate=10):
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", rate, options={"crf": "5"})
        stream.cctx.width, stream.cctx.height = pictures[0].size
        for picture in pictures:
            container.mux(stream.encode(av.VideoFrame.from_image(picture)))
        container.mux(stream.encode())


def test_commands_go_from_photographs_to_names(facepca, av, folder, own_finder):
    trained = facepca("train", "set", "-o", "m", *WITH_PCANET)
    assert "32 photograph(s)" in trained.out and "p0_0005.png: no face found" in trained.err
    assert facepca("enroll", "m", "p1", "set/p1", "--json")["templates"] == 36
    (folder / "seen").mkdir()
    photograph(FACES[1, 5], FACES[12, 0]).save("seen/group.png")
    photograph().save("seen/room.jpg")
    write_video(
        av, "seen/film.mp4", [photograph(FACES[2, 5])] * 5 + [photograph()] * 15 + [photograph(*FACES[2:4, 4])] * 5
    )

    entries = facepca("identify", "m", "seen", "--json")
    assert [(entry["box"], entry["label"]) for entry in entries[-2:]] == [
        ([10, 20, 64, 80], "p1"),
        ([146, 20, 64, 80], None),
    ]
    assert [(entry["frame"], entry["time"]) for entry in entries if entry["label"] == "p3"] == [
        (n, n / 10) for n in range(20, 25)
    ]
    for _ in range(2):
        shown = facepca("identify", "m", "seen", "--draw", "drawn").out
    assert "(no face)" in shown and "0:00.0-0:00.4, 0:02.0-0:02.4" in shown
    assert Image.open("drawn/group.png").getpixel((10, 60)) == (0x1B, 0x7F, 0x3B)
    with av.open("drawn/film.mp4") as copy:
        assert [round(frame.time, 1) for frame in copy.decode(video=0)] == [n / 10 for n in range(25)]
    assert "left as it is" in facepca("identify", "m", "seen", "--draw", "seen", status=1).err

    (folder / "broken.mp4").write_text("ffconcat version 1.0\nfile seen/film.mp4\n")
    assert "broken.mp4: cannot read the video" in facepca("identify", "m", "broken.mp4", status=1).err
    assert facepca("verify", "m", "set/p1/p1_0001.png", "set/p1/p1_0002.png", "--json")["same"] is True
    assert facepca("verify", "m", "set/p1/p1_0001.png", "set/p2/p2_0002.png", "--json")["same"] is False


def test_cropped_and_photos_overrule_the_size(facepca, folder, own_finder):
    facepca("train", "set", "-o", "m", "--cropped")
    assert facepca("info", "m", "--json")["model"] == "FaceRecognizer"
    assert facepca("crop", "set", "-o", "crops", "--json")["pictures"] == 32
    np.testing.assert_array_equal(fp.load_faces("crops").images, FACES[:8, :4].reshape(-1, 80, 64))
    assert facepca("evaluate", "crops", "--json")["missed"] == 0
    assert facepca("evaluate", "set", "--photos", *WITH_PCANET, "--json")["missed"] == 1
    facepca("evaluate", "set", "--photos", "--cropped", status=2)
    facepca("report", "set", "-o", "r.html", "--method", "pcanet")
    assert (folder / "r.html").read_text("utf-8").count('alt="Its aligned face"') == 8


def test_crop_stays_in_its_folder(facepca, folder, own_finder):
    (folder / "list.csv").write_text("set/p1/p1_0001.png;../up\nset/p2/p2_0001.png;..\n")
    facepca("crop", "list.csv", "-o", "deep/crops")
    assert [path.name for path in (folder / "deep").iterdir()] == ["crops"] and len(
        list(folder.glob("deep/*/*/*.png"))
    ) == 2


def lfw_lines(people):
    genuine = [f"p{p}\t{a}\t{b}" for p in people for a, b in ((1, 2), (3, 4))]
    return genuine + [f"p{p}\t{k}\tp{people[at - 1]}\t{k}" for at, p in enumerate(people) for k in (1, 3)]


def test_pairs_in_every_form(facepca, folder, own_finder):
    first, second = lfw_lines([0, 1, 2, 3]), lfw_lines([4, 5, 6, 7])
    (folder / "folds.txt").write_text("\n".join(["2\t8", *first, *second]))
    (folder / "train.txt").write_text("\n".join(["8", *second]))
    (folder / "test.txt").write_text("\r\n".join([*first, "p0 1 5"]), "utf-8-sig")
    folded = fp.evaluate_pairs(fp.PhotoRecognizer(PCANET), "folds.txt")
    assert folded.folds.tolist() == [0] * 16 + [1] * 16 and folded.auc > 0.95 and folded.accuracy > 0.8
    split = facepca("evaluate", "set", "--pairs", "train.txt", "--pairs", "test.txt", *WITH_PCANET, "--json")
    assert split["missed"] == 1 and split["accuracy"] == pytest.approx(folded.fold_accuracies[0] * 16 / 17)

    rows = [f"{a},{b},{int(same)}" for (a, b), same in zip(folded.paths[:16], folded.same, strict=False)]
    (folder / "plain.csv").write_text("\n".join(["first,second,same", *rows]))
    plain = fp.evaluate_pairs(fp.PhotoRecognizer(PCANET), "plain.csv", training="train.txt")
    np.testing.assert_array_equal(plain.distances, folded.distances[:16])


def test_the_test_pairs_answers_change_no_threshold(folder, own_finder):
    (folder / "train.txt").write_text("\n".join(lfw_lines([4, 5, 6, 7])))
    results = []
    for answers in ((1, 0), (0, 1)):
        others = "set/p1/p1_0002.png", "set/p2/p2_0001.png"
        (folder / "test.csv").write_text(
            "".join(f"set/p1/p1_0001.png,{b},{same}\n" for b, same in zip(others, answers, strict=True))
        )
        results.append(fp.evaluate_pairs(fp.PhotoRecognizer(PCANET), "test.csv", training="train.txt"))
    assert (results[0].thresholds == results[1].thresholds).all() and [result.accuracy for result in results] == [1, 0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("p0 1 2\np0 1 p1 9", "no such picture"),
        ("p0 1 2\np0 3 4", "some of two people"),
        ("p0 1 2\np0 1 x", r"txt:2: expected"),
        ("5\np0 1 2\np0 1 p1 1", "promises 10"),
    ],
)
def test_a_bad_list_of_pairs_says_why(folder, text, cause):
    (folder / "pairs.txt").write_text(text)
    with pytest.raises((ValueError, FileNotFoundError), match=cause):
        fp.evaluate_pairs(fp.FaceRecognizer(), "pairs.txt", folder="set")


def test_yunet_finds_the_marked_faces_and_no_others(data, networks):
    marks = np.genfromtxt(data / "photos/groups/eyes.csv", str, delimiter=",", skip_header=1)
    faces = {name: fp.find_faces(data / "photos/groups" / name) for name in set(marks[:, 0])}
    eyes = marks[:, 1:].astype(float).reshape(-1, 2, 2)
    gaps = [
        min(np.abs(face.landmarks[:2] - pair).max() for face in faces[name])
        for name, pair in zip(marks[:, 0], eyes, strict=True)
    ]
    assert np.mean(gaps < 0.5 * np.linalg.norm(eyes[:, 0] - eyes[:, 1], axis=1)) >= 0.95
    assert sum(len(fp.find_faces(path)) for path in (data / "photos/no_faces").iterdir()) <= 1


@pytest.mark.parametrize("width", [150, 400, 1300, 4000])
def test_yunet_finds_a_close_face_at_any_size(data, networks, width):
    picture = Image.open(data / "photos/caltech/s01/image_0001.jpg")
    x, y, across, down = fp.find_faces(picture)[0].box
    close = picture.resize(
        (width, width * 4 // 3), box=(x - 0.15 * across, y - 0.1 * down, x + 1.15 * across, y + 1.2 * down)
    )
    (face,) = fp.find_faces(close)
    assert face.box[2] == pytest.approx(width / 1.3, rel=0.2)


def test_caltech_from_three_photographs_a_person(data, networks):
    faces = fp.load_faces(data / "photos/caltech", lazy=True)
    assert fp.evaluate(fp.PhotoRecognizer(), faces.paths, faces.labels, "random:3", repeats=3).accuracy >= 0.99


def test_crop_never_adds_to_its_own_data(facepca, folder, own_finder):
    before = sorted(folder.rglob("*"))
    assert "outside" in facepca("crop", "set", "-o", "set/crops", status=1).err
    assert sorted(folder.rglob("*")) == before


def test_a_model_of_crops_says_so_when_given_photographs(facepca, folder, own_finder):
    facepca("crop", "set", "-o", "crops")
    facepca("train", "crops", "-o", "model")
    assert "trained on photographs" in facepca("identify", "model", "set/p1").err
    assert not facepca("identify", "model", "crops/p1").err
