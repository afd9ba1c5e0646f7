"""The same jobs done with other libraries, each as well as we know how. Fits return components as rows."""

from collections.abc import Callable

import cv2
import faiss
import numpy as np
import scipy.linalg
from facepca_rs._base.types import Array
from harness import timed
from sklearn.decomposition import PCA
from tensorly.decomposition import partial_tucker

Solver = Callable[[Array, int], tuple[Array, Array]]


def full_eigh(matrix: Array, k: int) -> tuple[Array, Array]:
    values, vectors = np.linalg.eigh(matrix)
    return values[-k:], vectors[:, -k:]


def subset_eigh(matrix: Array, k: int) -> tuple[Array, Array]:
    order = len(matrix)
    return scipy.linalg.eigh(matrix.T, subset_by_index=(order - k, order - 1), overwrite_a=True, check_finite=False)


def centred(images: Array, dtype: type) -> Array:
    """One copy, centred in place, or made by the subtraction itself if the type is already right."""
    array = np.asarray(images)
    if array.dtype == dtype:
        return array - array.mean(axis=0)
    copy = array.astype(dtype)
    copy -= copy.mean(axis=0)
    return copy


def numpy_fit(images: Array, k: int, dtype: type, solve: Solver) -> Array:
    rows = centred(images, dtype).reshape(len(images), -1)
    if len(rows) > rows.shape[1]:
        return solve(rows.T @ rows, k)[1][:, ::-1].T
    values, vectors = solve(rows @ rows.T, k)
    return np.ascontiguousarray((vectors / np.sqrt(np.abs(values))).T[::-1]) @ rows


def best_numpy_fit(images: Array, k: int, dtype: type, budget: float = 0.6) -> tuple[float, Array]:
    """The faster of NumPy's full solver and SciPy's subset solver."""
    runs = [timed(lambda solve=solve: numpy_fit(images, k, dtype, solve), budget) for solve in (full_eigh, subset_eigh)]
    return min(runs, key=lambda run: run[0])


def numpy_twodpca(images: Array, k: int, side: str, dtype: type) -> list[Array]:
    """One product a side, on a copy that is laid out for it."""
    count, height, width = images.shape
    bases = []
    if side != "right":
        lines = images.transpose(1, 0, 2).astype(dtype, order="C")
        lines -= lines.mean(axis=1, keepdims=True)
        lines = lines.reshape(height, count * width)
        bases.append(full_eigh(lines @ lines.T, k)[1][:, ::-1].T)
        # So that the other side's copy can take this one's memory.
        del lines
    if side != "left":
        lines = centred(images, dtype).reshape(count * height, width)
        bases.append(full_eigh(lines.T @ lines, k)[1][:, ::-1].T)
    return bases


def sklearn_fit(images: Array, k: int | None, dtype: type | None = None, solver: str = "auto") -> Array:
    rows = np.asarray(images).reshape(len(images), -1)
    model = PCA(k, svd_solver=solver, random_state=0, copy=dtype is None)
    return model.fit(rows if dtype is None else rows.astype(dtype)).components_


def best_sklearn_fit(images: Array, k: int | None, budget: float = 0.6) -> tuple[float, Array]:
    """In float32, with the faster of its default solver and, for more images than pixels, the covariance's."""
    solvers = ["auto", "covariance_eigh"] if len(images) > np.size(images[0]) else ["auto"]
    runs = [timed(lambda solver=solver: sklearn_fit(images, k, np.float32, solver), budget) for solver in solvers]
    return min(runs, key=lambda run: run[0])


def tensorly_core(images: Array, k: int) -> Array:
    return partial_tucker(centred(images, np.float64), [k, k], modes=[1, 2])[0][0]


def faiss_fit(images: Array, k: int) -> Array:
    rows = images.reshape(len(images), -1).astype(np.float32)
    model = faiss.PCAMatrix(rows.shape[1], k)
    model.train(rows)
    return faiss.vector_to_array(model.A).reshape(k, -1)


def opencv_fit(images: Array, k: int) -> Array:
    return cv2.PCACompute(images.reshape(len(images), -1), mean=None, maxComponents=k)[1]


def numpy_pursuit(rows: Array) -> Array:
    """The low-rank part, by the same rounds as ours: through the Gram matrix, and in place."""
    matrix, weight = rows.astype(float), max(rows.shape) ** -0.5
    gram = matrix @ matrix.T
    spectral, enough = np.sqrt(np.linalg.eigvalsh(gram)[-1]), 1e-14 * np.trace(gram)
    threshold = spectral / 1.25
    state = matrix * (1 + threshold / max(spectral, matrix.max() / weight))
    low_rank, excess, is_last = np.empty_like(state), np.empty_like(state), False
    while True:
        values, vectors = np.linalg.eigh(state @ state.T)
        kept = 1 - threshold / np.sqrt(np.maximum(values, threshold**2))
        np.matmul(vectors * kept @ vectors.T, state, out=low_rank)
        if is_last:
            return low_rank
        threshold /= 1.5
        state -= low_rank
        state *= 1 / 1.5
        np.subtract(matrix, low_rank, out=excess)
        excess += state
        np.clip(excess, -weight * threshold, weight * threshold, out=excess)
        state -= excess
        is_last = np.vdot(state, state) <= enough
        np.add(low_rank, excess, out=state)


def numpy_l1(images: Array, k: int, dtype: type) -> Array:
    """Kwak's iteration. The rows are never deflated, and only those whose sign changes are summed again."""
    rows = centred(images, dtype).reshape(-1, images.shape[2])
    scatter, across, found = (rows.T @ rows).astype(float), np.eye(rows.shape[1]), []
    for _ in range(k):
        is_negative = rows @ full_eigh(across @ scatter @ across, 1)[1][:, 0].astype(dtype) < 0
        total = ((1 - 2 * is_negative.astype(dtype)) @ rows).astype(float)
        while True:
            direction = across @ total / np.linalg.norm(across @ total)
            changed = np.flatnonzero((rows @ direction.astype(dtype) < 0) != is_negative)
            if not len(changed):
                break
            total += np.where(is_negative[changed], 2.0, -2.0) @ rows[changed]
            is_negative[changed] ^= True
        found.append(direction)
        across -= np.outer(direction, direction)
    return np.array(found)
