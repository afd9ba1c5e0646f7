"""Covariances, eigenpairs and nearest neighbours."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Floats = NDArray[np.float64]


def floats(X: ArrayLike) -> Floats:
    return np.asarray(X, dtype=np.float64)


def flat(X: ArrayLike) -> Floats:
    images = floats(X)
    return images.reshape(len(images), -1)


def covariance(X: ArrayLike, ddof: int = 1) -> Floats:
    centred = flat(X) - flat(X).mean(axis=0)
    return floats(centred.T @ centred / (len(centred) - ddof))


def image_covariance(images: ArrayLike, side: str = "right") -> Any:
    if side == "both":
        return image_covariance(images, "left"), image_covariance(images, "right")
    centred = floats(images) - floats(images).mean(axis=0)
    return np.mean([A.T @ A if side == "right" else A @ A.T for A in centred], axis=0)


def with_positive_leaders(rows: Floats) -> Floats:
    """Each row with the sign that makes its entry of largest magnitude positive."""
    leaders = rows[np.arange(len(rows)), np.abs(rows).argmax(axis=1)]
    return floats(rows * np.sign(leaders)[:, None])


def eigh(S: ArrayLike, k: int | None = None) -> tuple[Floats, Floats]:
    values, vectors = np.linalg.eigh(floats(S))
    return values[::-1][:k], with_positive_leaders(vectors.T[::-1][:k]).T


def principal_axes(centred: Floats, n_components: float | None, skip: int = 0) -> tuple[Floats, Floats, float]:
    """The kept sums of squares, their directions as rows, and the total sum of squares."""
    size = centred.shape[1]
    few_rows = isinstance(n_components, int) and n_components + skip > len(centred)
    _, singular, directions = np.linalg.svd(centred, full_matrices=few_rows)
    squares = np.pad(singular**2, (0, len(directions) - len(singular)))
    squares[squares <= squares[0] * np.finfo(float).eps * max(64, min(len(centred), size))] = 0
    rest = squares[skip:]
    if n_components is None:
        count = int(np.count_nonzero(rest))
    elif isinstance(n_components, float):
        count = int(np.argmax(np.cumsum(rest) >= n_components * rest.sum() * (1 - 1e-13))) + 1
    else:
        count = n_components
    return rest[:count], with_positive_leaders(directions[skip : skip + count]), float(squares.sum())


def distance(a: Floats, b: Floats, metric: str) -> float:
    if metric == "yang":
        return float(np.linalg.norm(a - b, axis=0).sum())
    if metric == "cosine":
        lengths = np.linalg.norm(a) * np.linalg.norm(b)
        return float(1 - np.vdot(a, b) / lengths) if lengths else 1.0
    return float(np.linalg.norm((a - b).ravel(), {"euclidean": 2, "manhattan": 1}[metric]))


def nearest(
    gallery: ArrayLike, queries: ArrayLike, k: int = 1, metric: str = "euclidean"
) -> tuple[Floats, NDArray[np.intp]]:
    table = np.array([[distance(query, known, metric) for known in floats(gallery)] for query in floats(queries)])
    indices = np.argsort(table, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(table, indices, axis=1), indices
