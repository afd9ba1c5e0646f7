"""Attendance in videos that are put together from photographs, with people crossing and with cuts."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import av
import facepca_rs as fp
import numpy as np
from facepca_rs._base.types import Array
from harness import heading, row, run_sections
from photo_sources import listed
from PIL import Image
from strangers import at_least, at_most

RATE, SCENE_FRAMES, SIZE = 25, 50, (640, 480)


class Walker(NamedTuple):
    """Someone who crosses one scene."""

    label: str
    head: Image.Image
    start: complex
    end: complex

    def centre(self, frame: int) -> complex:
        return self.start + (self.end - self.start) * frame / (SCENE_FRAMES - 1)


def head_of(path: str, height: int) -> Image.Image:
    picture = Image.open(path).convert("RGB")
    x, y, width, down = min(
        (face.box for face in fp.find_faces(path)),
        key=lambda box: abs(box[0] + box[2] / 2 - picture.width / 2) / box[2],
    )
    return picture.crop((x - 0.2 * width, y - 0.2 * down, x + 1.2 * width, y + 1.1 * down)).resize(
        (height * 5 // 6, height)
    )


def scene_of(paths: Array, labels: Array, random: np.random.Generator) -> list[Walker]:
    """The first two cross on one line, one behind the other. Each scene starts where the one before had faces."""
    routes = [(90 + 150j, 550 + 150j), (550 + 165j, 90 + 165j), (320 + 380j, 320 + 380j)]
    return [
        Walker(label, head_of(path, random.integers(90, 170)), *route)
        for path, label, route in zip(paths.tolist(), labels, routes, strict=False)
    ]


def pictures_of(scenes: list[list[Walker]], random: np.random.Generator) -> Iterator[Image.Image]:
    for scene in scenes:
        for frame in range(SCENE_FRAMES):
            picture = Image.new("RGB", SIZE, (90, 100, 110))
            for walker in scene:
                head, centre = (
                    walker.head.rotate(8 * np.sin(frame / 6) + random.normal(), Image.Resampling.BILINEAR),
                    walker.centre(frame),
                )
                picture.paste(head, (round(centre.real - head.width / 2), round(centre.imag - head.height / 2)))
            yield picture


def write_video(path: Path, pictures: Iterator[Image.Image]) -> None:
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", RATE, options={"preset": "veryfast"}, width=SIZE[0], height=SIZE[1])
        for picture in pictures:
            container.mux(stream.encode(av.VideoFrame.from_image(picture)))
        container.mux(stream.encode())


def assembled(
    name: str, path: Path, seed: int, people: int, scenes: int, pictures: int = 1
) -> tuple[fp.PhotoRecognizer, list[list[Walker]]]:
    """A model with photographs of its people, and a video of their others and of as many strangers."""
    (paths, labels), random = listed(name), np.random.default_rng(seed)
    names, counts = np.unique(labels, return_counts=True)
    cast = random.permutation(names[counts > pictures])[: 2 * people]
    own = {label: random.permutation(paths[labels == label]) for label in cast}
    model = fp.PhotoRecognizer().fit(
        [path for label in cast[:people] for path in own[label][:pictures]], cast[:people].repeat(pictures)
    )
    order = np.resize(random.permutation(cast), (scenes, 3))
    film = [
        scene_of(np.array([random.choice(own[label][pictures:]) for label in three]), three, random) for three in order
    ]
    write_video(path, pictures_of(film, random))
    return model, film


def attendance() -> None:
    heading(
        "Videos of people crossing",
        "Source, people × photographs",
        "Appearances of the enrolled",
        "Listed, %",
        "Strangers' tracks",
        "Named, %",
        "Faces with a wrong name, %",
        "Tracks for each appearance",
    )
    videos = 8
    for name, people, pictures, scenes in (("LFW", 30, 1, 20), ("LFW", 30, 3, 20), ("Caltech", 12, 1, 8)):
        present, strangers, wrong, tracks = [], [], [], 0
        for seed in range(videos):
            with tempfile.TemporaryDirectory() as folder:
                model, film = assembled(name, path := Path(folder, "film.mp4"), seed, people, scenes, pictures)
                (result,) = fp.jobs.identify_files(model, path)
            shown, found = {}, set()
            for frame, _, (x, y, width, height), appearance in result.faces_in_frames():
                scene, place = divmod(frame, SCENE_FRAMES)
                gaps = sorted(
                    (abs(walker.centre(place) - complex(x + width / 2, y + height / 2)), walker.label)
                    for walker in film[scene]
                )
                # Where two heads overlap, the box does not say whose it is.
                if gaps[1][0] > 60:
                    shown.setdefault(appearance, []).append(who := gaps[0][1])
                    found.add((scene, who, appearance.label))
                    wrong.append(appearance.label not in (None, who))
            cast = [(scene, walker.label) for scene, walkers in enumerate(film) for walker in walkers]
            present += [(scene, who, who) in found for scene, who in cast if who in model.classes_]
            strangers += [
                one.label is not None
                for one, who in shown.items()
                if max(set(who), key=who.count) not in model.classes_
            ]
            tracks += len(result.appearances) / len(cast) / videos
        row(
            f"{name}, {people} × {pictures}",
            len(present),
            at_least(np.mean(present), 95),
            len(strangers),
            at_most(np.mean(strangers), 1),
            f"{100 * np.mean(wrong):.2f}",
            f"{tracks:.2f}",
        )


if __name__ == "__main__":
    run_sections(__doc__, [attendance])
