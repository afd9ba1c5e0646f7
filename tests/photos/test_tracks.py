"""Who is in a video, and when."""

import csv

import facepca_rs as fp
import numpy as np
import pytest


def told(appearances):
    return [(one.label, one.stranger, round(one.start, 1), round(one.end, 1)) for one in sorted(appearances)]


def test_people_who_cross_keep_their_names(model, head, scene):
    ada, bob = head("ada"), head("bob")
    frames = [scene((bob, (340 - 8 * step, 50)), (ada, (10 + 8 * step, 40))) for step in range(42)]
    seen = list(model.follow(frames))
    assert all(
        [face.label for face in sorted(faces, key=lambda face: face.box)] == ["ada", "bob"] for faces in seen[:10]
    )
    assert all(
        [face.label for face in sorted(faces, key=lambda face: face.box)] == ["bob", "ada"] for faces in seen[-10:]
    )
    named = list(model.identify_video(iter(frames), fps=20))
    assert sorted((one.label, one.start, one.end) for one in named) == [("ada", 0, 2.05), ("bob", 0, 2.05)]


def test_a_cut_to_someone_else_in_the_same_place_starts_a_track(model, head, scene):
    shots = [("ada", 1), ("bob", 1), ("stranger", 1), ("other stranger", 1), ("stranger", 4)]
    frames = [frame for shot in shots for frame in [scene((head(*shot), (100, 40)))] * 15]
    assert told(model.identify_video(frames, fps=10)) == [
        ("ada", None, 0, 1.4), ("bob", None, 1.5, 2.9), (None, 1, 3, 4.4), (None, 2, 4.5, 5.9), (None, 1, 6, 7.4),
    ]  # fmt: skip


def test_two_faces_in_one_frame_are_never_one_person(model, head, scene):
    frames = [scene((head("ada", 0), (10, 40)), (head("ada", 4), (300, 40)))] * 5
    assert all([face.label for face in faces].count("ada") == 1 for faces in model.follow(frames))
    assert sorted(one.label or "" for one in model.identify_video(frames)) == ["", "ada"]


def test_a_track_takes_few_embeddings_and_ends_before_the_video_does(model, head, scene, monkeypatch):
    embed, calls, given = fp.SFace._embeddings, [], []
    monkeypatch.setattr(fp.SFace, "_embeddings", lambda self, rows: (calls.extend(rows), embed(self, rows))[1])

    def camera(ada=head("ada")):  # noqa: B008 - made once
        for step in range(1000):
            given.append(step)
            yield scene((ada, (10 + step, 40))) if step < 100 else scene()

    assert next(model.identify_video(camera())).label == "ada" and len(given) < 130 and len(calls) <= 8


def test_a_video_is_enrolled_by_its_subjects_varied_frames(model, photo, head, scene, film, tmp_path):
    heads, ada = [head("stranger", number) for number in range(6)], head("ada", 2, 200)
    video = film(tmp_path / "hello.mp4", [scene((ada, (10, 20)), (one, (300, 40))) for one in heads for _ in range(10)])
    model.enroll(video, "new")
    assert 4 <= np.sum(model.labels_ == "new") <= 10 and set(model.sources_[4:]) == {str(video)}
    assert [model.identify(photo(person, 9))[0].label for person in ("stranger", "ada")] == ["new", "ada"]
    two = film(tmp_path / "two.mp4", [scene((head("other stranger"), (10, 20)), (heads[0], (300, 40)))] * 3)
    with pytest.raises(ValueError, match="2 people and no clear subject"):
        model.remove("new").enroll(two, "new")


def test_the_command_takes_attendance(facepca, model, head, scene, film, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fp.save(model.rename("di", "=1+1"), "m")
    film(
        "class.mp4",
        [scene((head("ada"), (10, 40)))] * 10 + [scene((head("ada"), (10, 40)), (head("stranger"), (300, 40)))] * 10,
    )
    shown = " ".join(facepca("identify", "m", "class.mp4", "--csv", "list.csv").out.split())
    assert "ada 0:00.0-0:01.9" in shown and "(stranger 1) 0:01.0-0:01.9" in shown and "bob absent" in shown
    with (tmp_path / "list.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = [(row["label"], row["status"], row["start"]) for row in csv.DictReader(file)]
    assert rows == [
        ("ada", "present", "0.0"),
        ("", "unknown", "1.0"),
        *((name, "absent", "") for name in ("bob", "cy", "'=1+1")),
    ]
    entries = facepca("identify", "m", "class.mp4", "--json")
    assert len(entries) == 30 and {(entry["track"], entry["label"]) for entry in entries} == {(0, "ada"), (1, None)}
    assert len(facepca("identify", "m", "class.mp4", "--only", "ada", "--json")) == 20


def test_a_video_that_breaks_off_gives_who_was_seen_and_then_its_error(model, photo, film, tmp_path):
    video, seen = film(tmp_path / "a.mkv", [photo("ada", number).rotate(number) for number in range(16)]), []
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    with pytest.raises(ValueError, match=r"a\.mkv: the video breaks off"):
        seen.extend(model.identify_video(video))
    assert {one.label for one in seen} == {"ada"}


@pytest.mark.parametrize("method", ["pcanet", "eigenfaces"])
def test_a_cut_is_seen_with_other_features_too(photo, method):
    people = ["ada", "bob", "cy", "di"]
    model = fp.PhotoRecognizer(fp.FaceRecognizer(method))
    model.fit([photo(person, number) for person in people for number in range(5)], np.repeat(people, 5))
    frames = [frame for person in ("ada", "stranger", "bob") for frame in [photo(person, 2)] * 5]
    assert [one.label for one in sorted(model.identify_video(frames))] == ["ada", None, "bob"]
