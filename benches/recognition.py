"""The default recognizer's accuracy and speed, beside OpenCV's and scikit-learn's on the same splits."""

import copy
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import cv2
import facepca_rs as fp
import numpy as np
from facepca_rs._base.types import Array
from facepca_rs.evaluation.protocols import Protocol
from harness import against, crops, duration, faces, heading, peak_memory, row, run_sections, timed
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

SPLITS = 10
#: Name, path, training pictures per person.
SETS = (
    ("ORL", "orl", 5),
    ("Yale 64 × 64", "mat/Yale_64x64.mat", 5),
    ("Yale B 32 × 32", "mat/YaleB_32x32.mat", 10),
    ("Georgia Tech", "mat/GT.mat", 5),
)
Contender = Callable[[Array, Array, Array], Array]


def load(path: str) -> tuple[Array, Array]:
    data = faces(path)
    return data.images.astype(np.uint8), np.unique(data.labels, return_inverse=True)[1]


def splits(images: Array, people: Array, pictures: int) -> Iterator[tuple[Array, Array]]:
    """Training images and probes, without probes that are copies of training images."""
    contents = np.unique(images.reshape(len(images), -1), axis=0, return_inverse=True)[1]
    for training in Protocol("random", pictures).training_masks(people, SPLITS, seed=0):
        yield training, ~np.isin(contents, contents[training])


def opencv(create: Callable, train: Array, people: Array, probes: Array) -> Array:
    model = create()
    model.train(list(train), people)
    return np.array([model.predict(probe)[0] for probe in probes])


def pca_svm(train: Array, people: Array, probes: Array) -> Array:
    model = make_pipeline(PCA(min(150, len(train) - 1), whiten=True, random_state=0), SVC(C=1000, gamma=0.003))
    return model.fit(train.reshape(len(train), -1), people).predict(probes.reshape(len(probes), -1))


def ours(method: str, train: Array, people: Array, probes: Array) -> Array:
    return fp.FaceRecognizer(method, false_accept_rate=None).fit(train, people).predict(probes)


def accuracy() -> None:
    peers: dict[str, Contender] = {
        "OpenCV Eigen": partial(opencv, cv2.face.EigenFaceRecognizer_create),
        "OpenCV Fisher": partial(opencv, cv2.face.FisherFaceRecognizer_create),
        "OpenCV LBPH": partial(opencv, cv2.face.LBPHFaceRecognizer_create),
        "PCA + SVM": pca_svm,
    }
    contenders = peers | {
        f"Our `{method}`": partial(ours, method) for method in ("eigenfaces", "2dpca", "fisherfaces", "pcanet")
    }
    heading(
        f"Errors in %, mean of {SPLITS} splits",
        "Set, pictures per person",
        *contenders,
        "Default ÷ best peer",
    )
    for name, path, pictures in SETS:
        images, people = load(path)
        errors = np.mean(
            [
                [
                    np.mean(run(images[train], people[train], images[probes]) != people[probes])
                    for run in contenders.values()
                ]
                for train, probes in splits(images, people, pictures)
            ],
            axis=0,
        )
        row(
            f"{name}, {pictures}",
            *(f"{100 * error:.1f}" for error in errors),
            f"{errors[-1] / errors[: len(peers)].min():.2f}",
        )


def speed() -> None:
    heading("The default recognizer beside OpenCV's LBPH", "Data", "Work", "Ours", "LBPH")
    large = crops(13_000, 64, 64, shrink=2), np.arange(13_000) % 5000
    for name, (images, people), targets in (("ORL", load("orl"), (2, 6)), ("13,000 × 64 × 64", large, (0.5, None))):
        recognizer, lbph = fp.FaceRecognizer(), cv2.face.LBPHFaceRecognizer_create()
        jobs = {
            "`fit`, with thresholds": (
                partial(recognizer.fit, images, people),
                partial(lbph.train, list(images), people),
            ),
            "`identify`, one image": (partial(recognizer.identify, images[17]), partial(lbph.predict, images[17])),
        }
        for (work, calls), target in zip(jobs.items(), targets, strict=True):
            ours, peer = (timed(call, 1.5)[0] for call in calls)
            row(name, work, duration(ours), f"{duration(peer)}, {against(peer / ours, target)}")
        row(
            name,
            "`identify`, one stranger",
            duration(timed(partial(recognizer.identify, images[17, ::-1].copy()), 1.5)[0]),
            "",
        )
        assert recognizer.identify(images[17]).labels[0] == lbph.predict(images[17])[0] == people[17]
        row(
            name,
            "Peak memory of `fit`",
            f"{peak_memory(partial(fp.FaceRecognizer().fit, images, people)) / 1e6:.0f} MB",
            "",
        )


def upkeep() -> None:
    heading("Other work of the default recognizer on ORL", "Work", "Cost")
    images, people = load("orl")
    half = fp.FaceRecognizer().fit(images[:200], people[:200])

    def enrol_and_ask(step: int) -> None:
        recognizer = copy.copy(half)
        for start in range(200, 400, step):
            recognizer.enroll(images[start : start + step], people[start : start + step])
        assert recognizer.identify(images[399]).labels[0] == people[399]

    singly, together = (timed(partial(enrol_and_ask, step))[0] for step in (1, 200))
    row("200 enrolments in one call, then a query", duration(together))
    row("The same one by one", f"{duration(singly)}, {singly / together:.2f} times")
    row("`evaluate` with `loo`", duration(timed(partial(fp.evaluate, fp.FaceRecognizer(), images, people, "loo"))[0]))
    with tempfile.TemporaryDirectory() as folder:
        fp.save(fp.FaceRecognizer().fit(images, people), file := Path(folder, "model"))
        row("The model's file", f"{file.stat().st_size / 1e6:.1f} MB")


def growth() -> None:
    counts = 150, 1500, 15_000
    heading("Ten times as much, with the default recognizer", "Work", *(f"{count:,} pictures" for count in counts))
    costs: dict[str, list[str]] = defaultdict(list)
    for count in counts:
        images, people = crops(count, 50, 41, shrink=2), np.arange(count) // 6
        fitted = fp.FaceRecognizer().fit(images, people)

        def enrol(images: Array, fitted: fp.FaceRecognizer = fitted) -> None:
            recognizer = copy.copy(fitted)
            for number, image in enumerate(images):
                recognizer.enroll(image[::-1], -1 - number)
            recognizer.identify(images[0])

        for work, call in {
            "`fit`, six pictures per person": partial(fp.FaceRecognizer().fit, images, people),
            "`fit`, ten people": partial(fp.FaceRecognizer().fit, images, people % 10),
            "One enrolment, then a query": partial(enrol, images[:1]),
            "As many enrolments again, one by one, then a query": partial(enrol, images),
            "`verify` on as many pairs": partial(fitted.verify, images, images[::-1]),
        }.items():
            costs[work].append(f"{duration(timed(call)[0])}, {peak_memory(call) / 1e6:.0f} MB")
    for work, cells in costs.items():
        row(work, *cells)


if __name__ == "__main__":
    run_sections(__doc__, [accuracy, speed, upkeep, growth])
