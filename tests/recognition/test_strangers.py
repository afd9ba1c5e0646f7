"""The false-accept rate on real faces, from one camera and from two."""

import copy

import facepca_rs as fp
import numpy as np
import pytest
from facepca_rs.recognition.methods import all_method_names

METHODS = all_method_names(photographs=False)
PERSON, PICTURE = np.divmod(np.arange(400), 10)
NAMED_TOO_SELDOM = pytest.mark.xfail(
    strict=True, reason="with so few to compare, the threshold must suit a masked camera too"
)


@pytest.fixture(scope="module")
def cameras(data):
    paths = {"orl": "orl", "yale": "mat/Yale_64x64.mat", "gt": "mat/GT.mat"}
    loaded = {name: fp.load_faces(data / path, size=(64, 64)) for name, path in paths.items()}
    return {name: (faces.images, np.array([f"{name}{who}" for who in faces.labels])) for name, faces in loaded.items()}


def first_five(labels, people):
    return np.concatenate([np.flatnonzero(labels == name)[:5] for name in people])


def test_the_default_on_random_pictures(orl):
    result = fp.evaluate(fp.FaceRecognizer(), orl.images, orl.labels, "open:5", repeats=10)
    assert result.accuracy > 0.99 and result.identification_rate >= 0.9 and result.false_accept_rate <= 0.015


@pytest.mark.parametrize("pictures", ["first", "random"])
@pytest.mark.parametrize(("people", "later"), [(1, 0), (2, 0), (3, 0), (5, 0), (15, 15)])
def test_the_rate_holds_for_few_people_and_after_enrolling(request, orl, random, people, later, pictures):
    if people == 1 or (people, pictures) == (2, "first"):
        request.applymarker(NAMED_TOO_SELDOM)
    rates = []
    for _ in range(10):
        rank, first = random.permutation(40).repeat(10), PICTURE < 5
        if pictures == "random":
            first = random.permuted(first.reshape(40, 10), axis=1).ravel()
        trained, enrolled = rank < people, rank < people + later
        recognizer = fp.FaceRecognizer().fit(orl.images[trained & first], orl.labels[trained & first])
        if later:
            recognizer.enroll(orl.images[enrolled & ~trained & first], orl.labels[enrolled & ~trained & first])
        found = recognizer.identify(orl.images)
        rates.append((found.known[~enrolled].mean(), (found.labels == orl.labels)[enrolled & ~first].mean()))
    strangers, named = np.mean(rates, axis=0)
    assert strangers <= (0.015 if later else 0.03) and named >= 0.8


@pytest.mark.parametrize(
    ("people", "pictures", "most"), [([1], 1, 0.15), ([1], 5, 0.15), ([2], 5, 0.08), ([2, 3, 5, 8], 5, 0.08)]
)
@pytest.mark.parametrize("camera", ["plain", "masked", "dim"])
def test_the_rate_holds_on_an_odd_camera(request, cameras, random, camera, people, pictures, most):
    if (camera, people, pictures) == ("plain", [1], 5):
        request.applymarker(NAMED_TOO_SELDOM)
    images, labels = cameras["orl"]
    if camera == "masked":
        images = np.where(np.hypot(*np.ogrid[-1:1:64j, -1:1:64j]) < 1, images, 0)
    elif camera == "dim":
        images = (0.15 * images + random.normal(8, 3, images.shape)).round()
    named = []
    for count in np.resize(people, 24):
        enrolled = np.isin(PERSON, random.choice(40, count, replace=False))
        chosen = enrolled & (pictures > PICTURE)
        found = fp.FaceRecognizer().fit(images[chosen], labels[chosen]).identify(images)
        named.append((found.known[~enrolled].mean(), found.known[enrolled & ~chosen].mean()))
    strangers, own = np.mean(named, axis=0)
    assert strangers <= (0.03 if camera == "plain" else most)
    assert own >= 0.5 or pictures == 1 or camera == "dim"


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("home", "away"), [("orl", "yale"), ("yale", "gt"), ("gt", "orl")])
def test_another_cameras_strangers_stay_strangers(cameras, method, home, away):
    (images, labels), (new_images, new_labels) = cameras[home], cameras[away]
    chosen = first_five(labels, np.unique(labels)[:30])
    recognizer = fp.FaceRecognizer(method).fit(images[chosen], labels[chosen])
    different = new_labels != np.roll(new_labels, 20)
    assert recognizer.verify(new_images, np.roll(new_images, 20, axis=0))[different].mean() <= 0.05

    newcomers = np.unique(new_labels)[:3]
    added, strangers = first_five(new_labels, newcomers), ~np.isin(new_labels, newcomers)
    found = copy.copy(recognizer).enroll(new_images[added], new_labels[added]).identify(new_images)
    assert found.known[strangers].mean() <= 0.08 and found.known[added].all()


@pytest.mark.parametrize("flat", [False, True])
@pytest.mark.parametrize("method", ["eigenfaces", "fisherfaces"])
def test_a_subspace_of_two_people_knows_strangers(orl, method, flat):
    images, rates = orl.images.reshape(400, -1) if flat else orl.images, []
    for start in range(0, 40, 5):
        enrolled = np.isin(PERSON, (start, start + 1))
        chosen = enrolled & (PICTURE < 5)
        found = fp.FaceRecognizer(method).fit(images[chosen], orl.labels[chosen]).identify(images)
        rates.append((found.known[~enrolled].mean(), (found.labels == orl.labels)[enrolled & ~chosen].mean()))
    strangers, named = np.mean(rates, axis=0)
    assert strangers <= 0.015 and named >= 0.6


@pytest.mark.parametrize("method", METHODS)
def test_scenes_and_objects_are_never_named(data, cameras, method):
    scenes = fp.read_images(sorted((data / "photos/no_faces").iterdir()), (64, 64))
    for count in (20, 150):
        images, labels = cameras["orl"]
        assert not fp.FaceRecognizer(method).fit(images[:count], labels[:count]).identify(scenes).known.any()


def test_the_default_model_of_orl_is_small(orl, tmp_path):
    fp.save(fp.FaceRecognizer().fit(orl.images, orl.labels), tmp_path / "model")
    assert (tmp_path / "model").stat().st_size < 8e6


@pytest.mark.parametrize(("name", "people"), [("YaleB_32x32", 1), ("YaleB_32x32", 5), ("GT", 3), ("GT", 5)])
def test_few_people_with_many_small_pictures(data, name, people):
    faces, random, named = fp.load_faces(data / f"mat/{name}.mat"), np.random.default_rng(7), []
    for _ in range(10):
        chosen = random.choice(np.unique(faces.labels), people, replace=False)
        gallery = np.concatenate([random.permutation(np.flatnonzero(faces.labels == one))[:10] for one in chosen])
        strangers = random.choice(np.flatnonzero(~np.isin(faces.labels, chosen)), 200, replace=False)
        recognizer = fp.FaceRecognizer().fit(faces.images[gallery], faces.labels[gallery])
        named.append(recognizer.identify(faces.images[strangers]).known.mean())
    assert np.mean(named) <= 0.03


def test_narrow_pictures_keep_the_rate(data):
    faces, random, named = fp.load_faces(data / "mat/GT.mat", size=(64, 40)), np.random.default_rng(7), []
    for person in np.unique(faces.labels)[:20]:
        gallery = random.permutation(np.flatnonzero(faces.labels == person))[:5]
        recognizer = fp.FaceRecognizer().fit(faces.images[gallery], faces.labels[gallery])
        named.append(recognizer.identify(faces.images[faces.labels != person][::4]).known.mean())
    assert np.mean(named) <= 0.03
