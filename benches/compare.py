"""Time whole calls beside NumPy, scikit-learn, OpenCV and faiss, and check every result.

A peer's cell gives its time, then how many times faster we are, then its error: the sine of the
largest angle between its subspace and the true one.
"""

import statistics
import subprocess
import sys
from collections.abc import Iterator
from functools import partial

import cv2
import facepca_rs as fp
import faiss
import numpy as np
import peers
from facepca_rs._base.types import Array
from harness import (
    against,
    crops,
    duration,
    faces,
    heading,
    peak_memory,
    photographs,
    row,
    run_sections,
    steadily_timed,
    subspace_sine,
    timed,
)
from sklearn.decomposition import PCA
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

MB = 1e6


def workloads() -> Iterator[tuple[str, Array, int]]:
    yield "Yale", faces("mat/Yale_64x64.mat").images.astype(np.uint8), 100
    yield "ORL", faces("orl").images, 50
    yield "Yale B", faces("yaleb").images, 150
    yield "Crops", crops(13_233, 64, 64), 150
    yield "Crops", crops(200_000, 32, 32), 50


def label(name: str, images: Array, k: int) -> str:
    return f"{name} {len(images):,} × {images[0].size:,}, k = {k}"


def fit(images: Array, k: int | None) -> Array:
    return fp.Eigenfaces(k).fit(images).components_


def cell(ours: float, run: tuple[float, Array], truth: Array, target: float | None) -> str:
    return f"{duration(run[0])}, {against(run[0] / ours, target)}, {subspace_sine(run[1], truth):.0e}"


def eigenfaces() -> None:
    libraries = {
        "scikit-learn f32": peers.best_sklearn_fit,
        "faiss": lambda *job: timed(partial(peers.faiss_fit, *job)),
        "OpenCV": lambda *job: timed(partial(peers.opencv_fit, *job)),
    }
    heading(
        "Eigenfaces fit from uint8",
        "Data",
        "Ours, error",
        "NumPy f64",
        "NumPy f32",
        *libraries,
        "Our memory / limit",
    )
    ratios, skews = [], []
    for name, images, k in workloads():
        small = len(images) <= 400
        ours, components = timed(partial(fit, images, k))
        double = peers.best_numpy_fit(images, k, np.float64)
        single = peers.best_numpy_fit(images, k, np.float32)
        truth = peers.sklearn_fit(images, k, solver="full") if small else double[1]
        error = subspace_sine(components, truth)
        assert error < 1e-8
        assert not small or np.abs(components - truth).max() < 1e-8
        # OpenCV's solver would take hours on the large sets.
        others = [
            cell(ours, call(images, k), truth, 2) if small or peer != "OpenCV" else "not run"
            for peer, call in libraries.items()
        ]
        memory = peak_memory(partial(fit, images, k)) - components.nbytes
        limit = 16 * min(len(images), images[0].size) ** 2 + 64 * MB
        ratios.append(single[0] / ours)
        skews.append(np.abs(components @ components.T - np.eye(k)).max())
        row(
            label(name, images, k),
            f"{duration(ours)}, {error:.0e}",
            f"{duration(double[0])}, {against(double[0] / ours, 2 if name == 'Yale' else 3)}",
            cell(ours, single, truth, 2),
            *others,
            f"{memory / MB:.0f} / {limit / MB:.0f} MB" + (" (**over**)" if memory > limit else ""),
        )
    print(f"\nGeometric mean against NumPy f32: {against(statistics.geometric_mean(ratios), 2)}.")
    print(f"Our components are orthonormal to within {max(skews):.0e}.")


def headline() -> None:
    """The short table, for a run with other kernels."""
    heading("Eigenfaces fit from uint8, beside NumPy alone", "Data", "Ours", "NumPy f32")
    for name, images, k in workloads():
        ours, components = timed(partial(fit, images, k))
        seconds, theirs = peers.best_numpy_fit(images, k, np.float32)
        assert subspace_sine(theirs, components) < 1e-2
        row(label(name, images, k), duration(ours), f"{duration(seconds)}, {against(seconds / ours, 1.2)}")


def floats() -> None:
    heading(
        "Eigenfaces fit from X / 255",
        "Data",
        "Type",
        "Ours, error",
        "NumPy of that type",
    )
    for name, images, k in workloads():
        truth = fit(images, k)
        for dtype in (np.float64, np.float32):
            scaled = images.astype(dtype) / dtype(255)
            ours, components = timed(partial(fit, scaled, k))
            error = subspace_sine(components, truth)
            assert error < (1e-8 if dtype == np.float64 else 1e-3)
            peer = cell(ours, peers.best_numpy_fit(scaled, k, dtype), truth, 1.5 if name == "Yale" else 2)
            row(label(name, images, k), dtype.__name__, f"{duration(ours)}, {error:.0e}", peer)


def twodpca() -> None:
    heading("2DPCA fit, 10 components", "Data", "Side", "Ours, error", "NumPy f32")
    for name, images in (("ORL 400", faces("orl").images), ("Crops 20,000", crops(20_000, 112, 92))):
        for side in ("right", "left", "both"):
            ours, model = timed(partial(fp.TwoDPCA(10, side=side).fit, images))
            seconds, bases = timed(partial(peers.numpy_twodpca, images, 10, side, np.float32))
            truth = peers.numpy_twodpca(images, 10, side, np.float64)[-1]
            error = subspace_sine((model.left_ if side == "left" else model.right_).T, truth)
            assert error < 1e-8
            row(
                f"{name} × 112 × 92",
                side,
                f"{duration(ours)}, {error:.0e}",
                cell(ours, (seconds, bases[-1]), truth, 3),
            )


def batches() -> None:
    heading("Bytes through a fitted Eigenfaces model", "Data", "Call", "scikit-learn f32", "Ours f64", "Ours f32")
    for name, images, k in workloads():
        rows = images.reshape(len(images), -1)
        models = [fp.Eigenfaces(k, dtype=dtype).fit(rows) for dtype in (np.float64, np.float32)]
        peer = PCA(k).fit(rows[: k + 1].astype(np.float32))
        peer.mean_, peer.components_ = models[1].mean_, models[1].components_
        features = (rows[:500] - models[0].mean_) @ models[0].components_.T
        truths = {"transform": features, "reconstruct": features @ models[0].components_ + models[0].mean_}

        def theirs(call: str, peer: PCA = peer, rows: Array = rows) -> Array:
            features = peer.transform(rows.astype(np.float32))
            return features if call == "transform" else peer.inverse_transform(features)

        for call, targets in (("transform", (1.2, 2)), ("reconstruct", (None, 1.5))):
            seconds, cells = steadily_timed(partial(theirs, call))[0], []
            for model, target, tolerance in zip(models, targets, (1e-8, 1e-2), strict=True):
                ours, result = steadily_timed(partial(getattr(model, call), rows))
                assert np.abs(result[:500] - truths[call]).max() < tolerance
                cells.append(f"{duration(ours)}, {against(seconds / ours, target)}")
            row(label(name, images, k), f"`{call}`", duration(seconds), *cells)


def all_components() -> None:
    heading("All components", "Data", "Ours", "scikit-learn f32")
    images = photographs(4000, 64)
    ours, model = timed(partial(fp.Eigenfaces().fit, images))
    seconds, _ = timed(partial(peers.sklearn_fit, images, None, np.float32))
    assert np.abs(model.reconstruct(images[:50]) - images[:50]).max() < 1e-6
    row("LFW 4,000 × 4,096", duration(ours), f"{duration(seconds)}, {against(seconds / ours, 1.5)}")


def iterated() -> None:
    heading("Iterated two-sided PCA of ORL, 10 × 10", "Ours", "TensorLy's `partial_tucker`", "Our error ÷ its")
    images = faces("orl").images
    ours, model = timed(partial(fp.TwoDPCA(10, side="both", max_iter=100).fit, images))
    seconds, core = timed(partial(peers.tensorly_core, images, 10))
    total = np.sum(peers.centred(images, np.float64) ** 2)
    ratio = (total - np.sum(model.project(images) ** 2)) / (total - np.sum(core**2))
    row(duration(ours), f"{duration(seconds)}, {against(seconds / ours, 10)}", f"{ratio:.7f}")


def queries() -> None:
    heading("Queries", "Work", "Ours", "Peer", "Peer's time")

    def compare(work: str, ours: float, peer: str, seconds: float, target: float | None) -> None:
        row(work, duration(ours), peer, f"{duration(seconds)}, {against(seconds / ours, target)}")

    orl = faces("orl")
    train, probe = orl.images[::2], orl.images[1]
    people = np.unique(orl.labels, return_inverse=True)[1][::2]
    recognizer = fp.FaceRecognizer(fp.Eigenfaces(50), metric="euclidean", false_accept_rate=None).fit(train, people)
    opencv = cv2.face.EigenFaceRecognizer_create(50)
    opencv.train(list(train), people)
    pipeline = make_pipeline(PCA(50), KNeighborsClassifier(1)).fit(train.reshape(len(train), -1), people)
    assert recognizer.predict(orl.images[1::2]).tolist() == [opencv.predict(image)[0] for image in orl.images[1::2]]
    ours, work = timed(partial(recognizer.predict, probe))[0], "`predict`, one ORL image, 50 eigenfaces"
    compare(work, ours, "OpenCV", timed(partial(opencv.predict, probe))[0], 2)
    compare(work, ours, "scikit-learn", timed(partial(pipeline.predict, probe.reshape(1, -1)))[0], 2)

    noise = np.random.default_rng(0).standard_normal((102_000, 128), np.float32)
    features = fp.Eigenfaces(128, dtype=np.float32).fit_transform(crops(102_000, 32, 32))
    # Each photograph is there many times, mirrored and shifted.
    copies = np.random.default_rng(0).permutation(
        fp.Eigenfaces(128, dtype=np.float32).fit_transform(photographs(102_000, 64))
    )
    for kind, vectors in (("random", noise), ("Yale B", features), ("LFW", copies), ("LFW", copies[:13_000])):
        gallery, index = vectors[2000:], faiss.IndexFlatL2(128)
        index.add(gallery)
        for count, k, target in ((2000, 1, 2.5), (2000, 10, 2.5), (2000, 100, 2), (1, 1, 1)):
            asked = vectors[:count]
            ours, (distances, _) = timed(partial(fp.nearest, gallery, asked, k))
            seconds, (squares, _) = timed(partial(index.search, asked, k))
            # faiss subtracts squared lengths in float32, so its rounding is a share of those.
            np.testing.assert_allclose(distances**2, squares, atol=1e-5 * np.sum(vectors**2, axis=1).max())
            work = f"`nearest`, {count:,} in {len(gallery):,} × 128 {kind} features, k = {k}"
            compare(work, ours, "faiss `IndexFlatL2`", seconds, target)


def cores() -> None:
    heading("One thread and two", "Work", "One", "Two", "Serial share")
    works = {label(*job): partial(fit, *job[1:]) for job in workloads()}
    works["2DPCA of ORL, k = 10"] = partial(fp.TwoDPCA(10).fit, faces("orl").images)
    for name, work in works.items():
        times = []
        for threads in (1, 2):
            fp.set_num_threads(threads)
            times.append(steadily_timed(work)[0])
        # By Amdahl's law. It includes all that two threads share badly, such as the memory.
        row(name, *map(duration, times), f"{max(0, 2 * times[1] / times[0] - 1):.0%}")
    fp.set_num_threads(None)


def growth() -> None:
    heading("Ten times the images", "Model", "Images", "Time", "Peak memory")
    for model, side, count in (
        (fp.Eigenfaces(50), (32, 32), 100_000),
        (fp.TwoDPCA(10, side="both"), (112, 92), 10_000),
    ):
        for images in (crops(count, *side), crops(10 * count, *side)):
            call = partial(model.fit, images)
            row(
                f"`{model}`",
                f"{len(images):,} × {side[0]} × {side[1]}",
                duration(timed(call)[0]),
                f"{peak_memory(call) / MB:.0f} MB",
            )


def start_up() -> None:
    heading("Start-up", "`import numpy`", "`import facepca_rs`", "Ratio")
    numpy, ours = (
        timed(partial(subprocess.run, [sys.executable, "-c", f"import {name}"], check=True), 2)[0]
        for name in ("numpy", "facepca_rs")
    )
    row(duration(numpy), duration(ours), f"{ours / numpy:.2f}")


def untuned_inputs() -> Iterator[tuple[str, Array, int | None]]:
    orl, random = faces("orl").images, np.random.default_rng(1)
    odd = crops(1001, 37, 53)
    yield "20 × 112 × 92, k = 5", orl[:20], 5
    yield "30 × 8 × 8, k = 5", crops(30, 8, 8), 5
    yield "1,001 × 37 × 53, k = 17", odd, 17
    yield "ORL, k = 1", orl, 1
    yield "ORL, k = all", orl, None
    yield "2,414 × 96 × 84, k = all", faces("yaleb").images[:, ::2, ::2].copy(), None
    yield "20,000 × 30 × 30, k = all", crops(20_000, 30, 30), None
    yield "300 × 256 × 256, k = 40", crops(300, 128, 128).repeat(2, axis=1).repeat(2, axis=2), 40
    yield "noise 2,000 × 50 × 50, k = 100", random.integers(0, 256, (2000, 50, 50), np.uint8), 100
    yield "100,000 × 7 × 9 float64, k = 10", crops(100_000, 7, 9) / 100, 10
    yield "ORL uint16, k = 50", orl * np.uint16(257), 50
    yield "ORL int64, k = 50", orl.astype(np.int64), 50
    yield "ORL `astype(float)`, k = 50", orl.astype(float), 50
    yield "1,001 × 37 × 53 float32, k = 300", (odd / 100).astype(np.float32), 300
    yield "ORL, Fortran order, k = 50", np.asfortranarray(orl), 50
    yield (
        "20,000 × 900 float64, Fortran order, k = 20",
        np.asfortranarray(crops(20_000, 30, 30).reshape(-1, 900) / 100),
        20,
    )
    yield "ORL, a list, k = 50", list(orl), 50


def untuned() -> None:
    heading("Other shapes and types", "Input", "Ours", "scikit-learn f32", "NumPy of the same accuracy")
    for name, images, k in untuned_inputs():
        ours, components = timed(partial(fit, images, k), 0.3)
        library = peers.best_sklearn_fit(images, k, 0.3)[0]
        numpy, truth = peers.best_numpy_fit(images, len(components), components.dtype.type, 0.3)
        assert np.abs(np.abs(np.sum(components[:5] * truth[:5], axis=1)) - 1).max() < 1e-5
        row(
            name,
            duration(ours),
            *(f"{duration(seconds)}, {against(seconds / ours, 1)}" for seconds in (library, numpy)),
        )


if __name__ == "__main__":
    run_sections(
        __doc__,
        [
            eigenfaces,
            headline,
            floats,
            twodpca,
            all_components,
            iterated,
            batches,
            queries,
            cores,
            growth,
            start_up,
            untuned,
        ],
    )
