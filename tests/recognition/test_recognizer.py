"""Who is who: closed set, strangers, and a gallery that changes."""

import copy
import itertools
import pickle
from concurrent.futures import ThreadPoolExecutor

import facepca_rs as fp
import numpy as np
import pytest
from facepca_rs import reference
from facepca_rs.recognition.gallery import Gallery
from facepca_rs.recognition.methods import all_method_names
from facepca_rs.scoring import sampling
from facepca_rs.scoring.base import Templates
from PIL import Image

METHODS = all_method_names(photographs=False)
PERSON, PICTURE = np.divmod(np.arange(160), 8)
TRAINED, PROBES, STRANGERS = (PERSON < 14) & (PICTURE < 5), (PERSON < 14) & (PICTURE >= 5), PERSON >= 14


@pytest.fixture(scope="module")
def fitted(drawn):
    return fp.FaceRecognizer().fit(drawn.images[TRAINED], drawn.labels[TRAINED])


@pytest.fixture
def recognizer(fitted):
    return copy.copy(fitted)


@pytest.mark.parametrize("average", [False, True])
@pytest.mark.parametrize("method", METHODS)
def test_every_method_names_the_enrolled_and_few_strangers(drawn, method, average):
    recognizer = fp.FaceRecognizer(method, average_per_person=average)
    if average and method == "fisherfaces":
        with pytest.raises(ValueError, match="average_per_person"):
            recognizer.fit(drawn.images, drawn.labels)
        return
    recognizer.fit(drawn.images[TRAINED], drawn.labels[TRAINED])
    assert recognizer.score(drawn.images[PROBES], drawn.labels[PROBES]) > 0.85
    assert recognizer.identify(drawn.images[STRANGERS]).known.mean() < 0.1
    assert len(recognizer.labels_) == (14 if average else 70)


@pytest.mark.parametrize("metric", fp.primitives.METRICS)
@pytest.mark.parametrize("side", ["left", "right", "both"])
def test_distances_are_those_of_the_feature_matrices(drawn, side, metric):
    recognizer = fp.FaceRecognizer(fp.TwoDPCA(4, side=side), metric=metric, false_accept_rate=None)
    distances, indices = recognizer.fit(drawn.images[TRAINED], drawn.labels[TRAINED]).kneighbors(
        drawn.images[PROBES], 3
    )
    matrices = recognizer.features_.project(drawn.images)
    matrices = matrices.mT if side == "left" else matrices
    expected = reference.nearest(matrices[TRAINED], matrices[PROBES], 3, metric)
    np.testing.assert_allclose(distances, expected[0])
    np.testing.assert_array_equal(indices, expected[1])


def test_a_stranger_is_unknown_and_still_has_a_nearest_person(drawn, recognizer):
    found = recognizer.identify(drawn.images)
    assert found.known[TRAINED].all() and found.known[PROBES].mean() > 0.8 and found.known[STRANGERS].mean() < 0.05
    assert found.labels.tolist() == [
        name if known else None for name, known in zip(found.nearest, found.known, strict=True)
    ]
    np.testing.assert_array_equal(found.nearest, recognizer.predict(drawn.images))
    np.testing.assert_array_equal(found.known, found.distances <= recognizer.threshold_)


@pytest.mark.parametrize(("method", "people"), [("pcanet", 1), *itertools.product(METHODS, (3, 14))])
def test_blank_frames_noise_and_objects_are_unknown(drawn, random, method, people):
    chosen = TRAINED & (people > PERSON)
    recognizer = fp.FaceRecognizer(method).fit(drawn.images[chosen], drawn.labels[chosen])
    y, x = np.indices((40, 32))
    blanks = [np.full((40, 32), level) for level in (0, 110, 255)]
    objects = [(x // 8 + y // 8) % 2 * 255, 6 * y, 255 * (np.hypot(x - 16, y - 20) < 12)]
    found = recognizer.identify([*blanks, *objects, *random.normal(110, 30, (20, 40, 32))])
    assert not found.known.any() and np.isfinite(found.distances).all()
    assert not recognizer.verify(blanks[0], blanks[0])


def test_without_a_rate_nobody_is_rejected(drawn):
    recognizer = fp.FaceRecognizer("eigenfaces", false_accept_rate=None).fit(
        drawn.images[TRAINED], drawn.labels[TRAINED]
    )
    assert recognizer.identify([*drawn.images, np.zeros((40, 32))]).known.all()
    with pytest.raises(ValueError, match="use distance"):
        recognizer.verify(drawn.images[0], drawn.images[1])


def test_a_higher_rate_loosens_the_threshold(drawn):
    for chosen in (TRAINED, PERSON < 3):
        models = (fp.FaceRecognizer(false_accept_rate=rate) for rate in (0.001, 0.01, 0.3))
        strict, usual, loose = (model.fit(drawn.images[chosen], drawn.labels[chosen]).threshold_ for model in models)
        assert strict < usual < loose


def test_people_come_and_go_without_a_refit(drawn, recognizer):
    new, before = drawn.images[PERSON == 15], recognizer.predict(drawn.images[PROBES])
    assert not recognizer.identify(new).known.any()
    recognizer.enroll(new[:5], "a much longer name than before")
    assert set(recognizer.identify(new).labels) == {"a much longer name than before"}
    np.testing.assert_array_equal(recognizer.predict(drawn.images[PROBES]), before)

    recognizer.remove("synthetic-01")
    assert "synthetic-01" not in {*recognizer.predict(drawn.images), *recognizer.classes_}
    with pytest.raises(ValueError, match="not enrolled"):
        recognizer.remove("synthetic-01")


def test_newcomers_are_known_by_new_pictures(orl):
    person, picture = np.divmod(np.arange(400), 10)
    recognizer = fp.FaceRecognizer().fit(orl.images[person < 30], orl.labels[person < 30])
    enrolled, later = (person >= 30) & (picture % 2 == 0), (person >= 30) & (picture % 2 == 1)
    recognizer.enroll(orl.images[enrolled], orl.labels[enrolled])
    assert np.mean(recognizer.identify(orl.images[later]).labels == orl.labels[later]) > 0.8


def test_an_emptied_gallery_says_so_and_fills_again(drawn, recognizer):
    for name in recognizer.classes_:
        recognizer.remove(name)
    with pytest.raises(ValueError, match="nobody is enrolled"):
        recognizer.identify(drawn.images[0])
    assert recognizer.enroll(drawn.images[0], "x").identify(drawn.images[0]).labels.tolist() == ["x"]


def test_verify_compares_any_two_pictures(drawn, recognizer):
    same = recognizer.verify(drawn.images[PICTURE == 6], drawn.images[PICTURE == 7])
    different = recognizer.verify(drawn.images[PICTURE == 6], np.roll(drawn.images[PICTURE == 7], 1, axis=0))
    assert same.mean() > 0.7 and different.mean() <= 0.05
    assert recognizer.verify(drawn.images[0], drawn.images[1]) is True
    assert recognizer.verify(drawn.images[0], drawn.images[:8]).shape == (8,)
    with pytest.raises(ValueError, match="cannot pair 2 images with 3"):
        recognizer.distance(drawn.images[:2], drawn.images[:3])


def test_verify_works_with_few_people(orl):
    recognizer = fp.FaceRecognizer().fit(orl.images[:30], orl.labels[:30])
    assert recognizer.verify(orl.images[::2], orl.images[1::2]).mean() > 0.5
    assert recognizer.verify(orl.images[:-10], orl.images[10:]).mean() <= 0.01


@pytest.mark.parametrize("names", [["Zoë", "李", "نور", " x ", "007"], [-3, 0, 7, 2**40, 5], [0.5, 1.0, 2.0, 3.0, 4.0]])
def test_labels_come_back_unchanged(drawn, names):
    recognizer = fp.FaceRecognizer().fit(drawn.images[:40], np.repeat(names, 8).tolist())
    found = pickle.loads(pickle.dumps(recognizer)).identify(drawn.images[:40:8]).labels.tolist()
    assert found == names and list(map(type, found)) == list(map(type, names))


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([1, "a"], "all text"),
        (["a", None], "all text"),
        ([1, np.nan], "missing"),
        (["a"], "each of 2"),
        ([1, 2], "are text"),
    ],
)
def test_bad_labels_are_named_and_change_nothing(drawn, recognizer, labels, message):
    with pytest.raises((TypeError, ValueError), match=message):
        recognizer.enroll(drawn.images[:2], labels)
    assert len(recognizer.labels_) == 70


@pytest.mark.parametrize(("people", "pictures"), [(1, 1), (1, 5), (2, 1), (3, 2), (14, 1)])
def test_the_smallest_galleries_work(drawn, people, pictures):
    chosen = (people > PERSON) & (pictures > PICTURE)
    recognizer = fp.FaceRecognizer().fit(drawn.images[chosen], drawn.labels[chosen])
    assert recognizer.identify(drawn.images[chosen]).labels.tolist() == drawn.labels[chosen].tolist()
    assert recognizer.score(drawn.images[people > PERSON], drawn.labels[people > PERSON]) > 0.9


def test_calibration_bears_more_components_than_a_fold_has(drawn):
    assert (
        0 < fp.FaceRecognizer(fp.Eigenfaces(69)).fit(drawn.images[TRAINED], drawn.labels[TRAINED]).threshold_ < np.inf
    )


@pytest.mark.parametrize(
    ("method", "dtype", "people"), [("pcanet", "u1", 5), ("pcanet", "u1", 14), ("eigenfaces", "f4", 14)]
)
def test_a_copy_under_another_name_hardly_moves_the_threshold(drawn, method, dtype, people):
    chosen = (people > PERSON) & (PICTURE < 5)
    images = drawn.images[chosen].astype(dtype)
    clean = fp.FaceRecognizer(method).fit(images, drawn.labels[chosen]).threshold_
    images[7], images[12] = images[0] * 0.99, images[1]
    assert fp.FaceRecognizer(method).fit(images, drawn.labels[chosen]).threshold_ > 0.7 * clean


def test_a_second_name_for_a_newcomer_hardly_moves_the_threshold(drawn, recognizer):
    clean = recognizer.enroll(drawn.images[STRANGERS], drawn.labels[STRANGERS]).threshold_
    assert recognizer.enroll(drawn.images[-1] * 0.9, "again").threshold_ > 0.8 * clean


@pytest.mark.parametrize("people", [1, 3])
def test_a_burst_of_frames_is_no_worse_than_one(drawn, random, people):
    single, labels = drawn.images[: 8 * people : 8], np.arange(people)
    burst = single.repeat(5, axis=0) + random.normal(0, 0.3, (5 * people, 40, 32))
    assert (
        fp.FaceRecognizer().fit(burst, labels.repeat(5)).threshold_
        > 0.85 * fp.FaceRecognizer().fit(single, labels).threshold_
    )


@pytest.mark.parametrize("scale", [1e-100, 1e100])
def test_the_threshold_scales_with_the_pixels(drawn, scale):
    plain, scaled = (
        fp.FaceRecognizer("eigenfaces").fit(X, drawn.labels).threshold_ for X in (drawn.images, drawn.images * scale)
    )
    assert scaled / scale == pytest.approx(plain)


def test_mixing_pixel_scales_is_refused_where_it_matters(drawn, recognizer):
    for fitted, asked in ((1, 255), (255, 1)):
        with pytest.raises(ValueError, match="one scale"):
            fp.FaceRecognizer("eigenfaces").fit(drawn.images / fitted, drawn.labels).predict(drawn.images[0] / asked)
    assert recognizer.score(drawn.images[TRAINED] / 255, drawn.labels[TRAINED]) == 1


def test_pillow_images_are_read_as_grey(drawn, recognizer):
    pictures = [Image.fromarray(image).convert("RGB").quantize(64) for image in drawn.images[TRAINED]]
    assert recognizer.score(pictures, drawn.labels[TRAINED]) == 1
    assert recognizer.identify(pictures[0].convert("RGB")).labels.tolist() == ["synthetic-01"]


def test_large_numbers_stay_distinct_labels(drawn):
    names = np.uint64([2**60 + 1, 2**60 + 2])
    recognizer = fp.FaceRecognizer().fit(drawn.images[:16], names.repeat(8)).enroll(drawn.images[16], 7)
    assert recognizer.remove(2**60 + 1).classes_.tolist() == [7, 2**60 + 2]
    with pytest.raises(TypeError, match="no number type"):
        recognizer.enroll(drawn.images[24], -1)


def test_another_rate_needs_no_refit(drawn, recognizer):
    refitted = fp.FaceRecognizer(false_accept_rate=0.2).fit(drawn.images[TRAINED], drawn.labels[TRAINED])
    assert recognizer.recalibrate(0.2).threshold_ == refitted.threshold_


def test_calibration_swallows_no_error_of_the_source(drawn):
    class Failing:
        shape, dtype = drawn.images.shape, drawn.images.dtype

        def __getitem__(self, place):
            if len(drawn.images[place]) < 160:
                raise ValueError("unreadable")
            return drawn.images[place]

    with pytest.raises(ValueError, match="unreadable"):
        fp.FaceRecognizer("eigenfaces").fit(Failing(), drawn.labels)


def test_the_model_holds_no_photograph(drawn, fitted):
    stored = pickle.dumps(fitted)
    assert all(drawn.images[0].astype(dtype)[20].tobytes() not in stored for dtype in ("u1", "f4", "f8"))


@pytest.mark.parametrize("most_sampled", [1280, 30])
def test_enrolling_and_removing_equal_a_fit(drawn, monkeypatch, most_sampled):
    monkeypatch.setattr(sampling, "MOST_SAMPLED", most_sampled)
    fit = fp.FaceRecognizer().fit(drawn.images[TRAINED], drawn.labels[TRAINED])
    changed = copy.copy(fit).enroll(drawn.images[STRANGERS], drawn.labels[STRANGERS])
    for name in changed.classes_:
        changed.remove(name)
    for index in np.random.default_rng(0).permutation(np.flatnonzero(TRAINED)):
        changed.enroll(drawn.images[index], drawn.labels[index])
    assert (changed.threshold_, changed.pair_threshold_) == pytest.approx(
        (fit.threshold_, fit.pair_threshold_), rel=1e-2
    )
    assert changed.threshold_ == pytest.approx(fit.threshold_, rel=1e-9)
    np.testing.assert_allclose(
        changed.identify(drawn.images).distances, fit.identify(drawn.images).distances, atol=1e-9
    )
    assert fit.score(drawn.images[PROBES], drawn.labels[PROBES]) == 1


def test_a_removed_person_leaves_nothing_in_the_file(drawn, recognizer, tmp_path):
    fp.save(recognizer, tmp_path / "never")
    recognizer.enroll(drawn.images[-8:], "somebody with a long name").identify(drawn.images[0])
    fp.save(recognizer.remove("somebody with a long name"), tmp_path / "removed")
    assert (tmp_path / "removed").read_bytes() == (tmp_path / "never").read_bytes()


@pytest.mark.parametrize("method", METHODS)
def test_every_call_uses_one_scorer(drawn, method):
    first = PICTURE < 5
    recognizer, probes = fp.FaceRecognizer(method).fit(drawn.images[first], drawn.labels[first]), drawn.images[~first]
    found, (distances, indices) = recognizer.identify(probes), recognizer.kneighbors(probes, 100)
    np.testing.assert_allclose(found.distances, distances[:, 0], rtol=1e-9)
    assert (found.distances[found.known] <= recognizer.threshold_).all()
    for place in (0, 7, 99):
        others = drawn.images[first][indices[:, place]]
        np.testing.assert_allclose(recognizer.distance(probes, others), distances[:, place], rtol=1e-9)
        np.testing.assert_allclose(recognizer.distance(others, probes), distances[:, place], rtol=1e-9)
        assert (distances[recognizer.verify(probes, others), place] <= recognizer.pair_threshold_).all()
    result = fp.evaluate(fp.FaceRecognizer(method), drawn.images, drawn.labels, "first:5")
    np.testing.assert_allclose(result.distances, found.distances, rtol=1e-9)
    np.testing.assert_allclose(result.genuine[result.correct], found.distances[result.correct], rtol=1e-6)


@pytest.mark.parametrize("method", ["pcanet", "eigenfaces"])
def test_a_blank_frame_is_never_enrolled(drawn, method):
    images = drawn.images[:16].copy()
    recognizer = fp.FaceRecognizer(method).fit(images, drawn.labels[:16])
    images[3] = 40
    for call in (recognizer.enroll, recognizer.fit):
        with pytest.raises(ValueError, match=r"image 3 .* blank"):
            call(images, drawn.labels[:16])
    assert len(recognizer.labels_) == 16


@pytest.mark.parametrize("method", ["pcanet", "2dpca"])
def test_threads_lose_no_change(drawn, method):
    recognizer = fp.FaceRecognizer(method).fit(drawn.images[:40], drawn.labels[:40])

    def change(index):
        recognizer.enroll(drawn.images[index], f"p{index}").identify(drawn.images[0])
        if index % 2:
            recognizer.remove(f"p{index}")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(change, range(40, 100)))
    assert set(recognizer.labels_[40:]) == {f"p{index}" for index in range(40, 100, 2)}


def test_a_gallery_of_many_single_enrolments_keeps_its_order_and_pickles():
    numbers = np.arange(5000)
    gallery = Gallery(numbers[:1], Templates.plain(numbers[:1, None]))
    for number in range(1, len(numbers)):
        before, gallery = gallery, gallery.extended(numbers[[number]], Templates.plain(numbers[[number], None]))
    for whole in (pickle.loads(pickle.dumps(gallery)), gallery, before):
        np.testing.assert_array_equal(whole.templates.vectors[:, 0], whole.labels)
    assert (len(before), len(gallery), gallery.fitted) == (4999, 5000, 1)
