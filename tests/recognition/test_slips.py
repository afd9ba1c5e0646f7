"""Enrolments as people really make them, and putting them right."""

import copy
import os

import facepca_rs as fp
import numpy as np
import pytest
from facepca_rs.scoring import sampling
from PIL import Image

PERSON, PICTURE = np.divmod(np.arange(160), 8)
TRAINED = (PERSON < 10) & (PICTURE < 5)
FILES = np.array([f"p{person}/{picture}.png" for person, picture in zip(PERSON, PICTURE, strict=True)])


def fitted(drawn, method="pcanet", **options):
    return fp.FaceRecognizer(method, **options).fit(drawn.images[TRAINED], PERSON[TRAINED], FILES[TRAINED])


@pytest.mark.parametrize("rate", [0.01, 0.3])
@pytest.mark.parametrize("method", ["pcanet", "eigenfaces", "fisherfaces"])
def test_a_misfiled_picture_is_the_one_suspect_and_stays_enrolled(drawn, method, rate):
    recognizer = fitted(drawn, method, false_accept_rate=rate)
    assert recognizer.suspects_ == []
    recognizer.enroll(drawn.images[[6, 6]], 4, ["stray.png", "stray (copy).png"])
    assert recognizer.suspects_ == [("stray.png", 4, 0), ("stray (copy).png", 4, 0)] and len(recognizer.labels_) == 52


def test_suspects_are_found_outside_the_sample_too(drawn, monkeypatch):
    monkeypatch.setattr(sampling, "MOST_SAMPLED", 24)
    for person in range(1, 10):
        assert fitted(drawn).enroll(drawn.images[6], person, "stray.png").suspects_ == [("stray.png", person, 0)]


@pytest.mark.parametrize("people", [2, 3, 10])
def test_two_names_for_one_person_are_suspect_and_cost_the_others_nothing(drawn, people):
    chosen = TRAINED & (people > PERSON)
    clean = fp.FaceRecognizer().fit(drawn.images[chosen], PERSON[chosen])
    twice = copy.copy(clean).enroll(drawn.images[5:8], 99)
    assert {frozenset(suspect[1:]) for suspect in twice.suspects_} == {frozenset((0, 99))}
    others = (PERSON > 0) & (people > PERSON)
    assert twice.identify(drawn.images[others]).known.sum() >= clean.identify(drawn.images[others]).known.sum() - 1
    assert twice.rename(99, 0).suspects_ == [] and twice.classes_.tolist() == list(range(people))


def test_copies_change_no_distance_and_no_threshold(drawn):
    clean = fitted(drawn)
    copied = copy.copy(clean).enroll(drawn.images[:5].repeat(9, axis=0), 0)
    assert copied.threshold_ == pytest.approx(clean.threshold_, rel=1e-6)
    np.testing.assert_allclose(
        copied.identify(drawn.images).distances, clean.identify(drawn.images).distances, atol=1e-9
    )


def test_a_saved_model_keeps_its_sources_and_what_it_set_aside(drawn, tmp_path):
    recognizer = fitted(drawn).enroll(drawn.images[6], 4, "李 \udcff.png").enroll(drawn.images[15], 1)
    fp.save(recognizer, tmp_path / "m")
    loaded = fp.load(tmp_path / "m")
    assert (
        loaded.sources_.tolist() == [*FILES[TRAINED], "李 \udcff.png", None]
        and loaded.suspects_ == recognizer.suspects_
    )
    assert loaded.identify(drawn.images).distances.tobytes() == recognizer.identify(drawn.images).distances.tobytes()


@pytest.mark.parametrize("method", ["pcanet", "2dpca"])
def test_a_removed_picture_leaves_nothing_in_the_file(drawn, method, tmp_path):
    recognizer = fitted(drawn, method)
    fp.save(recognizer, tmp_path / "never")
    recognizer.enroll(drawn.images[6], 4, tmp_path / "stray.png")
    fp.save(recognizer.remove(source=tmp_path / "stray.png"), tmp_path / "removed")
    assert (tmp_path / "removed").read_bytes() == (tmp_path / "never").read_bytes()


def test_a_file_is_known_under_another_spelling_and_can_be_removed_for_one_person(drawn, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    recognizer = fitted(drawn).enroll(drawn.images[[7, 15, 23]], [0, 1, 2], tmp_path / "group.jpg")
    assert recognizer.remove(1, source="group.jpg").labels_[50:].tolist() == [0, 2]
    assert len(recognizer.remove(source=f"{os.curdir}/group.jpg").labels_) == 50


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda model, images: model.remove(), TypeError, "say what to remove"),
        (lambda model, images: model.remove(source="0.png"), ValueError, "no template came from 0.png"),
        (lambda model, images: model.remove(1, source="p0/0.png"), ValueError, "no template of 1"),
        (lambda model, images: model.rename(77, 1), ValueError, "77 is not enrolled"),
        (lambda model, images: model.rename(1, "one"), TypeError, "are numbers"),
        (lambda model, images: model.enroll(images[:2], 1, ["a"]), ValueError, "one source for each of 2"),
        (lambda model, images: model.enroll(images[:2], 1, ["a", 3]), TypeError, "a source must be"),
        (lambda model, images: model.enroll(0 * images[0], 1, "dark.png"), ValueError, "dark.png is blank"),
        (lambda model, images: model.identify(images, threshold=-1), ValueError, "threshold=-1"),
        (lambda model, images: model.identify(images, threshold=np.nan), ValueError, "threshold=nan"),
    ],
)
def test_a_bad_correction_is_named_and_changes_nothing(drawn, call, error, message):
    recognizer = fitted(drawn)
    with pytest.raises(error, match=message):
        call(recognizer, drawn.images)
    assert recognizer.labels_.tolist() == PERSON[TRAINED].tolist()


@pytest.mark.parametrize("method", ["pcanet", "eigenfaces"])
def test_renaming_changes_only_the_name(drawn, method, tmp_path):
    recognizer = fp.FaceRecognizer(method).fit(drawn.images[TRAINED], drawn.labels[TRAINED])
    before = recognizer.identify(drawn.images).labels.tolist()
    new = "a name that is longer than any before"
    after = recognizer.rename("synthetic-03", new).identify(drawn.images).labels.tolist()
    assert new in after and after == [new if name == "synthetic-03" else name for name in before]
    fp.save(recognizer, tmp_path / "m")
    assert b"synthetic-03" not in (tmp_path / "m").read_bytes()


@pytest.mark.parametrize("method", ["pcanet", "eigenfaces"])
def test_a_threshold_of_ones_own_alone_decides(drawn, method):
    recognizer = fitted(drawn, method)
    distances = recognizer.identify(drawn.images).distances
    for threshold in (0, np.quantile(distances, 0.8), np.inf):
        np.testing.assert_array_equal(
            recognizer.identify(drawn.images, threshold=threshold).known, distances <= threshold
        )


def shaken(image, random):
    moved = Image.fromarray(np.pad(image, 8, "edge")).rotate(
        random.normal(0, 1.5), Image.Resampling.BILINEAR, translate=tuple(random.normal(0, 1, 2))
    )
    return np.asarray(moved)[8:-8, 8:-8]


@pytest.mark.parametrize("people", [4, 10])
def test_on_real_faces_no_slip_costs_the_others_more_than_three_points(orl, random, people):
    faces, changes = orl.images.reshape(40, 10, 112, 92), []
    for _ in range(10):
        chosen = random.permutation(faces)[:people]
        clean = fp.FaceRecognizer().fit(np.concatenate(chosen[:, :5]), np.arange(people).repeat(5))
        slips = (chosen[0, 5], 1), (chosen[0, 5:], 99), ([shaken(chosen[0, 0], random) for _ in range(50)], 0)
        named = [
            np.mean(model.identify(np.concatenate(chosen[2:, 5:])).labels == np.arange(2, people).repeat(5))
            for model in (clean, *(copy.copy(clean).enroll(*slip) for slip in slips))
        ]
        changes.append(np.subtract(named[1:], named[0]))
    assert np.mean(changes, axis=0).min() >= -0.03
