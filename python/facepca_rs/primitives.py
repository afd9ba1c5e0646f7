"""Covariances, eigenpairs and nearest neighbours."""

import math
from typing import Any

import numpy as np

from . import _core
from ._base.checks import one_of, whole_number
from ._base.stack import Stack
from ._base.sums import accumulate, image_sides, pixel_sides
from ._base.types import Array, Images

METRICS = ("euclidean", "cosine", "manhattan", "yang")


def covariance(X: Images, ddof: int = 1) -> Array:
    """The (D, D) covariance of the pixels, with divisor N − ``ddof``.

    >>> covariance([[0, 0], [2, 4]]).tolist()
    [[2.0, 4.0], [4.0, 8.0]]
    """
    stack = Stack(X)
    if stack.count <= whole_number("ddof", ddof, least=0):
        raise ValueError(f"ddof={ddof} needs at least {ddof + 1} images, got {stack.count}")
    sums = accumulate(stack, pixel_sides(stack.size))
    return _core.finish(sums, stack.count - ddof).astype(stack.dtype, copy=False)


def image_covariance(images: Images, side: str = "right") -> Any:
    """2DPCA's image covariance, with divisor N.

    It is (W, W) for ``side="right"``, (H, H) for ``"left"``, and the pair (left, right) for ``"both"``.
    """
    if one_of("side", side, ("right", "left", "both")) == "both":
        return image_covariance(images, "left"), image_covariance(images, "right")
    stack = Stack(images)
    sums = accumulate(stack, image_sides(stack.require_images("image_covariance"), side))
    return _core.finish(sums, stack.count).astype(stack.dtype, copy=False)


def eigh(S: Any, k: int | None = None) -> tuple[Array, Array]:
    """The ``k`` largest eigenvalues of a symmetric matrix, descending, and their vectors as columns.

    >>> eigh([[2, 0], [0, 3]], k=1)[0].tolist()
    [3.0]
    """
    shape = np.shape(S)
    if len(shape) != 2 or shape[0] != shape[1] or not shape[0]:
        raise ValueError(f"expected a square matrix, got shape {shape}")
    stack = Stack(S)
    matrix = stack.read(0, stack.count).astype(np.float64, copy=False)
    count = stack.count if k is None else whole_number("k", k)
    # Half the digits: generous to the rounding of any product, and still far from a wrong matrix.
    values, vectors = _core.eigh(matrix, count, float(np.finfo(stack.dtype).eps) ** 0.5)
    return values.astype(stack.dtype, copy=False), vectors.astype(stack.dtype, copy=False).T


def nearest(gallery: Images, queries: Images, k: int = 1, metric: str = "euclidean") -> tuple[Array, Array]:
    """Each query's ``k`` nearest gallery items, exactly: (distances, indices), both (queries, k).

    Ties go to the lowest index. ``"cosine"`` is one minus the cosine. ``"yang"`` takes feature
    matrices, (N, rows, columns), and sums the Euclidean distances between their columns.

    >>> nearest([[0, 0], [3, 4]], [[3, 3]])[1].tolist()
    [[1]]
    """
    one_of("metric", metric, METRICS)
    known = Stack(gallery)
    if len(known.shape) == 1 and np.ndim(queries) == 1:
        queries = np.asarray(queries)[None]
    asked = Stack(queries, known.shape, "the gallery")
    vectors, run = [stack.read(0, stack.count) for stack in (known, asked)], 0
    if metric == "yang":
        run, columns, *_ = known.require_images('metric="yang"')
        vectors = [by_column(rows.reshape(-1, run, columns)) for rows in vectors]
    distances, indices = _core.nearest(vectors[0], vectors[1], whole_number("k", k), metric, run)
    return distances.astype(np.promote_types(known.dtype, asked.dtype), copy=False), indices


def by_column(matrices: Array) -> Array:
    """Each matrix as one row, column after column."""
    return np.ascontiguousarray(matrices.transpose(0, 2, 1)).reshape(len(matrices), math.prod(matrices.shape[1:]))
