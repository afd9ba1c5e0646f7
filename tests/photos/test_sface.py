"""The pretrained embedding, on real photographs."""

import os
import subprocess
import sys

import facepca_rs as fp
import numpy as np
import pytest
from facepca_rs.features.sface import FRAMING
from facepca_rs.networks import runtime, sface
from facepca_rs.networks.weights import cache_folder
from PIL import Image, ImageFilter
from sklearn.model_selection import cross_val_score

PEOPLE = ["ada", "bob", "cy", "di"]


def names(model, picture):
    return [match.label for match in model.identify(picture)]


@pytest.fixture(scope="module")
def crops(photo):
    return np.array([fp.find_faces(photo(person))[0]._crop(FRAMING) for person in PEOPLE])


def test_the_prepared_network_gives_the_published_ones_numbers(crops):
    published = runtime.Network(
        sface.WEIGHTS.read(), "as-published", lambda graph: graph.input.__delitem__(slice(1, None))
    )
    np.testing.assert_allclose(
        fp.SFace().fit_transform(crops), [sface.embed(published, crop) for crop in crops], atol=1e-4
    )


def test_threads_and_batches_change_no_bit(crops):
    features, found = fp.SFace().fit(crops), []
    try:
        for threads in (1, 3):
            fp.set_num_threads(threads)
            found += [
                features.transform(crops).tobytes(),
                np.concatenate(list(map(features.transform, crops))).tobytes(),
            ]
    finally:
        fp.set_num_threads(None)
    assert len(set(found)) == 1


def test_any_form_of_a_face_gives_its_embedding(crops):
    features = fp.SFace().fit(crops)
    expected = features.transform(crops)
    for form in (crops / 255, crops.astype("f4"), list(map(Image.fromarray, crops))):
        np.testing.assert_allclose(features.transform(form), expected, atol=1e-5)
    grey = np.array([Image.fromarray(crop).convert("L").resize((80, 80)) for crop in crops])
    assert fp.nearest(expected, fp.SFace().fit_transform(grey), metric="cosine")[1].ravel().tolist() == [0, 1, 2, 3]


def test_a_damaged_prepared_network_is_prepared_again(crops):
    expected = sface.embed(sface.network_of.__wrapped__(sface.WEIGHTS, None), crops[0])
    (prepared,) = cache_folder().glob("sface-*.prepared")
    whole = prepared.read_bytes()
    prepared.write_bytes(whole[:5_000_000] + bytes(1000) + whole[5_001_000:])
    assert (sface.embed(sface.network_of.__wrapped__(sface.WEIGHTS, None), crops[0]) == expected).all()
    assert prepared.read_bytes() == whole


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_a_forked_child_runs_the_network(networks):
    code = """
import os, numpy as np, facepca_rs as fp
face = np.random.default_rng(0).integers(0, 256, (1, 112, 112, 3), np.uint8)
expected = fp.SFace().fit_transform(face)
if os.fork() == 0:
    print((fp.SFace().fit_transform(face) == expected).all(), flush=True)
    os._exit(0)
os.wait()"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True, timeout=60) == "True\n"


def test_a_copy_of_the_weights_is_checked_and_its_path_is_not_saved(crops, tmp_path):
    with pytest.raises(FileNotFoundError, match=sface.WEIGHTS.file):
        fp.SFace(tmp_path).fit(crops)
    fp.save(fp.FaceRecognizer(fp.SFace(os.environ["FACEPCA_EMBEDDING"])).fit(crops, PEOPLE), tmp_path / "m")
    assert b"models" not in (tmp_path / "m").read_bytes() and fp.load(tmp_path / "m").predict(crops).tolist() == PEOPLE


def test_one_photograph_a_person_is_enough(data, networks):
    people = [
        files for folder in sorted((data / "photos/lfw").iterdir()) if len(files := sorted(folder.iterdir())) >= 4
    ]
    model = fp.PhotoRecognizer().fit([files[0] for files in people[-30:]], range(30))
    assert model.sources_.tolist() == [str(files[0]) for files in people[-30:]] and model.suspects_ == []
    assert (
        np.mean([person in names(model, file) for person, files in enumerate(people[-30:]) for file in files[1:4]])
        >= 0.9
    )
    assert np.mean([name is not None for files in people[:150] for name in names(model, files[0])]) <= 0.01


@pytest.mark.parametrize("angle", [0, 30, -45, 90, 135, 180, 270])
def test_a_photograph_is_named_and_enrolled_any_way_up(model, photo, angle):
    turned = [
        photo(person, 3).rotate(angle, Image.Resampling.BILINEAR, expand=True) for person in (*PEOPLE, "stranger")
    ]
    assert [names(model, picture) for picture in turned] == [[person] for person in (*PEOPLE, None)]
    assert names(model.enroll(turned[-1], "new"), photo("stranger", 5)) == ["new"]


def test_a_team_on_its_side_is_found_whole(model, head, scene):
    team = scene(*((head(person, height=110), (10 + 115 * place, 60)) for place, person in enumerate(PEOPLE)))
    assert sorted(names(model, team.rotate(90, expand=True))) == PEOPLE


@pytest.mark.parametrize("size", [(9000, 1000), (4000, 3000)])
def test_small_faces_are_found_in_a_panorama_and_in_a_large_team_picture(data, networks, scene, size):
    team = Image.open(data / "photos/groups/2007_007763.jpg")
    assert len(fp.find_faces(scene((team, (3000, 500)), size=size))) >= len(fp.find_faces(team)) >= 7


@pytest.mark.parametrize("size", [(9000, 1000), (4000, 3000)])
@pytest.mark.parametrize(
    "height", [40, pytest.param(30, marks=pytest.mark.xfail(strict=True, reason="one of the four is missed"))]
)
def test_tiny_heads_are_found_in_a_large_picture(head, scene, size, height):
    heads = ((head(person, height=height), (500 + 800 * place, 500)) for place, person in enumerate(PEOPLE))
    assert len(fp.find_faces(scene(*heads, size=size))) == len(PEOPLE)


@pytest.mark.parametrize("filler", [0, 255])
def test_a_cameras_fourth_channel_is_no_transparency(model, photo, filler):
    pixels = np.asarray(photo("bob"))
    frame = np.dstack([pixels[..., ::-1], np.full(pixels.shape[:2], filler, np.uint8)])
    assert model.identify(frame[..., ::-1]) == model.identify(frame[..., [2, 1, 0, 3]]) == model.identify(pixels)


def test_a_poor_picture_is_unknown_and_not_enrolled(model, photo, caplog):
    blurred = [photo(person, 2).filter(ImageFilter.GaussianBlur(9)) for person in ("ada", "stranger")]
    assert names(model, blurred[0]) == [None]
    with pytest.raises(ValueError, match="too poor"):
        model.enroll(blurred[1], "new")
    assert [
        path for path, why in model.enroll([photo("stranger"), blurred[1]], "new").skipped_ if "too poor" in why
    ] == ["picture 1"]
    assert len(fp.PhotoRecognizer().fit(blurred, ["a", "b"]).labels_) == 2 and "too poor" in caplog.text


def test_a_larger_face_of_someone_enrolled_is_not_the_subject(model, photo, head, scene):
    together = scene((head("ada", 3, 220), (20, 10)), (head("stranger", 3, 110), (330, 90)))
    assert names(model.enroll(together, "child"), photo("stranger")) == ["child"] and names(model, photo("ada")) == [
        "ada"
    ]


def test_an_enrolled_persons_face_takes_another_name_only_when_trusted(model, photo):
    with pytest.raises(ValueError, match="it shows 'ada'"):
        model.enroll(photo("ada", 3), "bob")
    assert model.enroll([photo("ada", 3), photo("bob", 3)], "bob").skipped_[0].path == "picture 0"
    assert model.enroll(photo("ada", 3), "bob", "twin.jpg", trust=True).suspects_[-1] == ("twin.jpg", "bob", "ada")
    assert model.remove(source="twin.jpg").rename("bob", "Bob").suspects_ == [] and "Bob" in model.classes_


@pytest.mark.parametrize("method", ["sface", "pcanet"])
def test_a_chosen_face_is_enrolled(photo, head, scene, tmp_path, method):
    model = fp.PhotoRecognizer(fp.FaceRecognizer(method)).fit([photo("ada"), photo("bob")], ["ada", "bob"])
    scene((head("other stranger", 3, 220), (20, 10)), (head("stranger", 3, 130), (330, 90))).save(
        file := tmp_path / "two.png"
    )
    model.enroll(fp.find_faces(file)[1], "new")
    assert (
        names(model, file) == [None, "new"]
        and model.sources_[-1] == str(file)
        and model.identify(file)[1].distance < 0.2
    )


def test_means_are_of_the_embeddings(photo):
    recognizer = fp.FaceRecognizer("sface", average_per_person=True)
    model = fp.PhotoRecognizer(recognizer).fit(
        [photo(person, n) for person in PEOPLE for n in (0, 2, 4)], np.repeat(PEOPLE, 3)
    )
    assert len(model.labels_) == 4 and [names(model, photo(person, 6)) for person in (*PEOPLE, "stranger")] == [
        [one] for one in (*PEOPLE, None)
    ]


def test_scikit_learn_keeps_every_person_in_each_fold(photo):
    pictures = [photo(person, number) for person in PEOPLE for number in range(2)]
    assert cross_val_score(fp.PhotoRecognizer(), pictures, np.repeat(PEOPLE, 2), cv=2).tolist() == [1, 1]


def test_methods_are_compared_on_the_same_splits(facepca, photo, tmp_path):
    for person, number in ((person, number) for person in PEOPLE for number in range(4)):
        (tmp_path / person).mkdir(exist_ok=True)
        photo(person, number).save(tmp_path / f"{person}/{number}.jpg")
    found = facepca("evaluate", tmp_path, "--method", "sface,pcanet,eigenfaces", "--json")
    assert [row["trials"] for row in found["results"]] == [8] * 3 and found["accuracy"] == 1 and found["photographs"]
    assert facepca("report", tmp_path, "-o", tmp_path / "r.html", "--json")["method"] == "sface"
    assert (
        facepca("report", tmp_path, "-o", tmp_path / "r.html", "--cropped", "--size", "30x40", "--json")["method"]
        == "pcanet"
    )
