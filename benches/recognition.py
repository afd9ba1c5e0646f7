"""The default recognizer's accuracy, strangers and speed, beside OpenCV's and scikit-learn's on the same splits."""

import copy
from collections.abc import Callable, Iterator
from functools import partial

import cv2
import facepca_rs as fp
import numpy as np
from facepca_rs._base.types import Array
from facepca_rs.evaluation.protocols import Protocol
from harness import against, crops, duration, faces, heading, peak_memory, row, run_sections, timed
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from strangers import no_faces, one_camera, other_features, two_cameras

SPLITS = 10
#: Name, path, training pictures a person, and the share of the enrolled that must be named.
SETS = (
    ("ORL", "orl", 5, 0.9),
    ("Yale 64 × 64", "mat/Yale_64x64.mat", 5, None),
    ("Yale B 32 × 32", "mat/YaleB_32x32.mat", 10, 0.8),
    ("Georgia Tech", "mat/GT.mat", 5, 0.65),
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
        "Set, pictures a person",
        *contenders,
        "Default ÷ best peer (at most 0.5)",
    )
    for name, path, pictures, _ in SETS:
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


def open_set(path: str, pictures: int, trained: int, later: int = 0) -> tuple[float, float]:
    """The share of strangers named, and of the enrolled named rightly."""
    images, people = load(path)
    rates, random = [], np.random.default_rng(0)
    for train, probes in splits(images, people, pictures):
        rank = random.permutation(people.max() + 1)[people]
        first, enrolled = rank < trained, rank < trained + later
        recognizer = fp.FaceRecognizer().fit(images[train & first], people[train & first])
        if later:
            recognizer.enroll(images[train & enrolled & ~first], people[train & enrolled & ~first])
        found = recognizer.identify(images)
        rates.append((found.known[~enrolled].mean(), (found.labels == people)[probes & enrolled].mean()))
    return tuple(np.mean(rates, axis=0))


def strangers() -> None:
    heading(
        f"Strangers at a target of 1 %, mean of {SPLITS} splits",
        "Set, pictures a person",
        "People fitted + enrolled later",
        "Strangers named, %",
        "Enrolled named rightly, %",
    )

    def show(name: str, path: str, pictures: int, counts: tuple[int, int], most: float, least: float | None) -> None:
        named, right = open_set(path, pictures, *counts)
        row(
            f"{name}, {pictures}",
            f"{counts[0]} + {counts[1]}" if counts[1] else counts[0],
            f"{100 * named:.1f}" + (f" (**over {100 * most:g}**)" if named > most else ""),
            f"{100 * right:.1f}" + (f" (**under {100 * least:g}**)" if least and right < least else ""),
        )

    for name, path, pictures, least in SETS:
        everyone = load(path)[1].max() + 1
        enrolled = everyone - everyone // 4
        show(name, path, pictures, (enrolled, 0), 0.02, least)
        show(name, path, pictures, (enrolled // 2, enrolled // 2), 0.02, None)
        show(name, path, 1, (enrolled, 0), 0.02, None)
        for count in (1, 2, 3, 4, 5) if name == "ORL" else (1, 5):
            show(name, path, pictures, (count, 0), 0.05, 0.8 if name == "ORL" else None)


def speed() -> None:
    heading("The default recognizer on all of ORL", "Work", "Ours", "Peer", "Peer's time")
    images, people = load("orl")
    seconds, recognizer = timed(partial(fp.FaceRecognizer().fit, images, people), 3)
    peer = timed(lambda: cv2.face.FisherFaceRecognizer_create().train(list(images), people), 3)[0]
    row(
        "`fit`, with calibration", duration(seconds), "OpenCV Fisher", f"{duration(peer)}, {against(peer / seconds, 1)}"
    )
    lbph = cv2.face.LBPHFaceRecognizer_create()
    lbph.train(list(images), people)
    (seconds, found), (peer, answer) = (
        timed(partial(recognizer.identify, images[17])),
        timed(partial(lbph.predict, images[17])),
    )
    assert found.labels[0] == answer[0] == people[17]
    row("`identify`, one image", duration(seconds), "OpenCV LBPH", f"{duration(peer)}, {against(peer / seconds, 2)}")
    seconds = timed(lambda: copy.copy(recognizer).enroll(images[:5, ::-1], 99))[0]
    row("`enroll`, five images", duration(seconds), "", "")


def large() -> None:
    heading(
        "Training on 13,000 images of 64 × 64 (at most 300 s and 6 GB)",
        "People",
        "`fit`",
        "Peak memory",
        "`identify`, one image",
    )
    images = crops(13_000, 64, 64, shrink=2)
    for count in (40, 5000):
        recognizer, times = fp.FaceRecognizer(), []
        fit = partial(recognizer.fit, images, np.arange(13_000) % count)
        memory = peak_memory(lambda fit=fit, times=times: times.append(timed(fit)[0]))
        row(
            f"{count:,}",
            duration(times[0]),
            f"{memory / 1e9:.1f} GB",
            duration(timed(partial(recognizer.identify, images[0]))[0]),
        )


if __name__ == "__main__":
    run_sections(__doc__, [accuracy, strangers, one_camera, two_cameras, other_features, no_faces, speed, large])
