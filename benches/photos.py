"""Photographs and video, beside OpenCV's Haar cascade with LBPH. It needs the default finder's weights."""

import csv
import functools
import io
import itertools
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import av
import cv2
import facepca_rs as fp
import numpy as np
from facepca_rs._base.types import Array
from facepca_rs.evaluation.protocols import Protocol
from facepca_rs.photos.subjects import photo_features
from harness import against, data_folder, duration, heading, row, run_sections, timed
from PIL import Image
from sources import Source, draw, impostor_pairs
from strangers import FEW, at_least, at_most, rates

#: Name, path, training pictures per person, and the most errors in %.
SETS = (("Caltech", "photos/caltech", 3, 1.0), ("LFW, 62 people", "photos/lfw_62_people.txt", 10, 5.5))
#: The command line, which prints its peak memory in KB as it ends.
MEASURED_COMMAND = """
import atexit
atexit.register(lambda: print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]))
from facepca_rs.__main__ import run
run()
"""


def listed(path: str) -> tuple[list[str], Array]:
    faces = fp.load_faces(data_folder() / path, lazy=True)
    return faces.paths, np.unique(faces.labels, return_inverse=True)[1]


@functools.cache
def cascade() -> Any:
    return cv2.CascadeClassifier(str(Path(cv2.data.haarcascades, "haarcascade_frontalface_default.xml")))


def haar_crop(path: str) -> Array | None:
    grey = cv2.imread(path, cv2.IMREAD_GRAYSCALE)
    boxes = cascade().detectMultiScale(grey, 1.2, 5)
    if not len(boxes):
        return None
    x, y, width, height = max(boxes, key=lambda box: box[2])
    return cv2.resize(grey[y : y + height, x : x + width], (100, 100), interpolation=cv2.INTER_AREA)


def trained_lbph(crops: Sequence[Array | None], people: Array, chosen: Array) -> Any:
    chosen, model = [index for index in chosen if crops[index] is not None], cv2.face.LBPHFaceRecognizer_create()
    model.train([crops[index] for index in chosen], people[chosen])
    return model


def lbph_name(model: Any, crop: Array | None) -> int:
    return -1 if crop is None else model.predict(crop)[0]


def accuracy() -> None:
    heading(
        "Errors in %, mean of 3 splits",
        "Set, pictures per person",
        "Haar cascade + LBPH",
        "Ours",
        "Ours, most turned fifth",
    )
    for name, path, pictures, most in SETS:
        paths, people = listed(path)
        crops, wrong = list(map(haar_crop, paths)), []
        for training in Protocol("random", pictures).training_masks(people, 3, seed=0):
            model = trained_lbph(crops, people, np.flatnonzero(training))
            wrong += [lbph_name(model, crops[index]) != people[index] for index in np.flatnonzero(~training)]
        result = fp.evaluate(fp.PhotoRecognizer(), paths, people, f"random:{pictures}", repeats=3)
        turns = np.array([turn(fp.find_faces(path)) for path in paths])[result.probes]
        turned = 1 - result.correct[turns >= np.quantile(turns, 0.8)].mean()
        row(
            f"{name}, {pictures}",
            at_most(np.mean(wrong), None),
            at_most(1 - result.accuracy, most),
            at_most(turned, None),
        )

    folder = data_folder() / "photos"
    heading("LFW's development pairs", "Accuracy, %", "95 % interval", "Area under the ROC curve")
    pairs = fp.evaluate_pairs(fp.PhotoRecognizer(), folder / "pairsDevTest.txt", training=folder / "pairsDevTrain.txt")
    row(at_least(pairs.accuracy, 86), "{:.1f}–{:.1f}".format(*np.multiply(100, pairs.interval)), f"{pairs.auc:.3f}")


def turn(faces: list[fp.Face]) -> float:
    """How far the nose is from between the eyes, in eye gaps."""
    left, right, nose = faces[0].landmarks[:3]
    return abs((nose - (left + right) / 2) @ (right - left)) / np.sum((right - left) ** 2)


def finding() -> None:
    folder = data_folder() / "photos"
    marks = list(csv.reader(io.StringIO((folder / "groups/eyes.csv").read_text())))[1:]
    finders = {
        "Haar cascade": lambda path: cascade().detectMultiScale(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE), 1.2, 5),
        "Ours": lambda path: [face.box for face in fp.find_faces(path)],
    }
    heading("Finding faces", "Finder", f"Marked faces found, of {len(marks)}", "Faces in `no_faces`")
    for name, find in finders.items():
        found = 0
        for file, *eyes in marks:
            middle = np.array(eyes, float).reshape(2, 2).mean(axis=0)
            found += any(
                x < middle[0] < x + w and y < middle[1] < y + h for x, y, w, h in find(folder / "groups" / file)
            )
        row(name, found, sum(len(find(path)) for path in (folder / "no_faces").iterdir()))


def on_backdrops(paths: list[str], rooms: Array) -> list[Image.Image]:
    """Each head, cut out as an oval, in the room with its number."""
    scenes, pictures = sorted((data_folder() / "photos/no_faces").iterdir()), []
    y, x = np.ogrid[-1:1:220j, -1:1:170j]
    oval = Image.fromarray((255 * (x * x + y * y < 1)).astype(np.uint8))
    for path, room in zip(paths, rooms, strict=True):
        left, top, width, height = fp.find_faces(path)[0].box
        head = Image.open(path).crop((left - 0.1 * width, top - 0.15 * height, left + 1.1 * width, top + 1.05 * height))
        pictures.append(Image.open(scenes[room]).convert("RGB").resize((480, 360)))
        pictures[-1].paste(head.resize(oval.size), (150, 70), oval)
    return pictures


def strangers() -> None:
    sources = {}
    for name, path in (*(entry[:2] for entry in SETS), ("Yale, uncropped", "yale")):
        faces = fp.load_faces(data_folder() / path, find_faces=True)
        kept = np.sort(np.unique(faces.images, axis=0, return_index=True)[1])
        sources[name] = Source(faces.images[kept], faces.labels[kept])

    def fitted(faces: Source, chosen: Array) -> fp.FaceRecognizer:
        return fp.FaceRecognizer(photo_features()).fit(faces.images[chosen], faces.labels[chosen])

    def cell(found: list[Any], most: float) -> str:
        named, right = np.nanmean(found, axis=0)
        return f"{at_most(named, most)} / {at_least(right, None)}"

    heading(
        "Photographs: strangers named / enrolled named, %", "Source", "1 to 9 people", "Three quarters of the people"
    )
    for name, faces in sources.items():
        runs = [
            [draw(faces.labels, count, 5, number) for count in counts for number in range(10)]
            for counts in (FEW, [None])
        ]
        few, many = ([rates(fitted(faces, drawn.gallery), faces, drawn) for drawn in draws] for draws in runs)
        row(name, cell(few, 3), cell(many, 1.5))

    heading(
        "Photographs from a second source, %",
        "Fitted on, then",
        "Strangers / newcomers named",
        "`verify` on two people",
    )
    for (first, home), (second, away) in itertools.permutations(sources.items(), 2):
        found, accepted = [], []
        for number in range(12):
            recognizer = fitted(home, draw(home.labels, None, 5, number).gallery)
            drawn = draw(away.labels, (1, 3, 5)[number % 3], 5, number)
            pairs = impostor_pairs(away.labels, drawn.strangers)
            accepted.append(recognizer.verify(*(away.images[side] for side in pairs)).mean())
            found.append(rates(recognizer.enroll(away.images[drawn.gallery], away.labels[drawn.gallery]), away, drawn))
        row(f"{first}, then {second}", cell(found, 8), at_most(np.mean(accepted), 5))

    heading(
        "Caltech's heads, each person in a room of their own, %",
        "Strangers in those rooms named",
        "Enrolled named, in another's room",
    )
    (paths, people), found = listed("photos/caltech"), []
    for number in range(4):
        drawn, random = draw(people, None, 5, number), np.random.default_rng(number)
        model = fp.PhotoRecognizer().fit(
            on_backdrops([paths[at] for at in drawn.gallery], people[drawn.gallery]), people[drawn.gallery]
        )
        tried = (
            on_backdrops([paths[at] for at in part], random.choice(people[drawn.gallery], len(part)))
            for part in drawn[1:]
        )
        own, others = ([[match.label for match in model.identify(picture)] for picture in part] for part in tried)
        named = np.mean([any(label is not None for label in labels) for labels in others])
        found.append((named, np.mean([labels == [people[at]] for labels, at in zip(own, drawn.probes, strict=True)])))
    row(at_most(np.mean(found, axis=0)[0], 1.5), at_least(np.mean(found, axis=0)[1], None))


def speed() -> None:
    heading("From file to name", "Input", "Ours", "Peer", "Peer's time")
    with tempfile.TemporaryDirectory() as scratch:
        for name, path, pictures, _ in SETS:
            paths, people = listed(path)
            if name == "Caltech":
                name, originals = "Caltech at 640 × 480", paths
                paths = [f"{scratch}/{index}.jpg" for index in range(len(paths))]
                for original, copy in zip(originals, paths, strict=True):
                    Image.open(original).resize((640, 480), box=(53, 0, 843, 592)).save(copy)
            training = np.flatnonzero(next(Protocol("first", pictures).training_masks(people, 1, 0)))
            probes = np.setdiff1d(np.arange(len(paths)), training)[::8]
            ours = fp.PhotoRecognizer().fit([paths[at] for at in training], people[training])
            lbph = trained_lbph(
                [haar_crop(path) if at in training else None for at, path in enumerate(paths)], people, training
            )
            files = [paths[at] for at in probes]
            seconds, found = timed(lambda ours=ours, files=files: [ours.identify(file) for file in files], 2)
            peer = timed(lambda lbph=lbph, files=files: [lbph_name(lbph, haar_crop(file)) for file in files], 2)[0]
            assert (
                np.mean(
                    [
                        people[at] in [match.nearest for match in matches]
                        for at, matches in zip(probes, found, strict=True)
                    ]
                )
                > 0.9
            )
            row(
                name,
                duration(seconds / len(files)),
                "`imread`, cascade, LBPH",
                f"{duration(peer / len(files))}, {against(peer / seconds, 2)}",
            )
            if path == "photos/caltech":
                large_and_moving(ours, originals, files, Path(scratch))


def large_and_moving(model: fp.PhotoRecognizer, originals: list[str], files: list[str], scratch: Path) -> None:
    enlarged = np.asarray(Image.open(originals[5]).resize((4032, 3024), box=(53, 0, 843, 592)), np.int16)
    # A phone's pixels have grain, which is most of what a decoder works on.
    grain = np.random.default_rng(0).integers(-4, 5, (*enlarged.shape[:2], 1))
    Image.fromarray((enlarged + grain).clip(0, 255).astype(np.uint8)).save(scratch / "large.jpg", quality=90)
    seconds, found = timed(lambda: model.identify(scratch / "large.jpg"), 2)
    peer = timed(lambda: Image.open(scratch / "large.jpg").load(), 2)[0]
    assert found[0].nearest == 0
    row(
        "A 12-megapixel JPEG",
        duration(seconds),
        "Pillow, decoding only",
        f"{duration(peer)}, {against(peer / seconds, 0.5)}",
    )

    fp.save(model, scratch / "model")
    for count in (300, 3000):
        with av.open(scratch / "film.mp4", "w") as container:
            stream = container.add_stream("libx264", 30, options={"preset": "veryfast"}, width=640, height=480)
            for number in range(count):
                picture = Image.open(files[number // 30 % len(files)]).rotate(0, translate=(number % 30, 0))
                container.mux(stream.encode(av.VideoFrame.from_image(picture)))
            container.mux(stream.encode())
        command = [sys.executable, "-c", MEASURED_COMMAND, "identify"]
        start = time.perf_counter()
        shown = subprocess.check_output([*command, scratch / "model", scratch / "film.mp4", "--json"], text=True)
        rate = count / (time.perf_counter() - start)
        assert shown.count('"frame"') >= count
        memory = f", {int(shown.split()[-1]) / 1e3:.0f} MB"
        row(
            f"`facepca identify`, {count:,} frames of 640 × 480",
            f"{rate:.0f} a second{' (**under 60**)' * (rate < 60)}{memory}",
            "",
            "",
        )


if __name__ == "__main__":
    run_sections(__doc__, [accuracy, finding, strangers, speed])
