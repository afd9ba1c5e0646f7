"""Exact fits of Dask arrays."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import _core
from ._base.estimator import aligned, clone
from ._base.extras import needs_extra
from ._base.stack import Stack
from ._base.types import Array
from .features.decomposition import Spectrum
from .features.eigenfaces import Eigenfaces
from .features.streaming import Streaming

with needs_extra("dask", "facepca_rs.distributed"):
    import dask.array
    from dask.delayed import delayed


#: Sums merged by one task. More would make fewer tasks, each holding more matrices.
_FAN_IN = 4


def fit[Model: Streaming](model: Model, images: Any) -> Model:
    """Fit an Eigenfaces or TwoDPCA model on a Dask array, and return it.

    The images stay where they are. Their chunks' sums are merged in a tree or, for eigenfaces of large images, the
    eigensolver sends the workers a few vectors at a time. The current ``distributed.Client`` runs the work if there
    is one, and Dask's local threads otherwise.
    """
    if not isinstance(model, Streaming):
        raise TypeError(f"only Eigenfaces and TwoDPCA have sums that merge, got {model!r}")
    if not isinstance(images, dask.array.Array):
        raise TypeError(f"expected a Dask array, got {type(images).__name__}: use model.fit for other arrays")
    settings = model._settings()
    whole_images: Any = images
    if any(count > 1 for count in images.numblocks[1:]):
        whole_images = whole_images.rechunk({0: "auto"} | dict.fromkeys(range(1, images.ndim), -1))
    if isinstance(model, Eigenfaces) and _takes_passes(model, settings, whole_images):
        _fit_by_passes(model, settings, whole_images)
        return model
    parts = [delayed(_accumulate)(clone(model), chunk) for chunk in whole_images.to_delayed().ravel()]
    merged = _joined(parts, _merge)
    if merged._state is None:
        raise ValueError(f"no images: got 0 samples (shape={images.shape})")
    # Solved now, so that a request which the data cannot meet fails here and leaves the model as it was.
    _ = merged._spectra
    model._assign(merged._state)
    return model


def _joined(parts: Sequence[Any], join: Callable[..., Any]) -> Any:
    """In a fixed tree, so that the result does not depend on which worker did what."""
    while len(parts) > 1:
        parts = [delayed(join)(*parts[at : at + _FAN_IN]) for at in range(0, len(parts), _FAN_IN)]
    return parts[0].compute()


def _accumulate[Model: Streaming](blank: Model, chunk: Array) -> Model:
    # A fresh model, because Dask may run a task twice on the same inputs.
    model: Model = clone(blank)
    return model.partial_fit(chunk) if len(chunk) else model


def _merge[Model: Streaming](*parts: Model) -> Model:
    return functools.reduce(lambda merged, part: merged.merge(part), parts)


def _takes_passes(model: Eigenfaces, settings: dict[str, Any], images: Any) -> bool:
    if model.solver == "covariance" or settings["standardize"] or settings["n_components"] == "mle":
        return False
    count = images.shape[0] if images.shape[0] >= 0 else 2**48
    size = math.prod(images.shape[1:])
    return model.solver == "passes" or _core.parts_take_passes(count, size, settings["n_components"], settings["skip"])


def _fit_by_passes(model: Eigenfaces, settings: dict[str, Any], images: Any) -> None:
    # A cluster keeps the chunks between passes, on disk if it must. Local threads could only keep them in memory.
    images = images.persist() if dask.config.get("scheduler", None) == "dask.distributed" else images
    chunks = images.to_delayed().ravel()
    count, mean, total = _joined([delayed(_moments)(chunk) for chunk in chunks], _merged_moments)
    if not count:
        raise ValueError(f"no images: got 0 samples (shape={images.shape})")

    def times(vectors: Array, rounding: float) -> Array:
        # As part of the graph, and not scattered, so that the scheduler can give it again after a lost worker.
        asked = delayed((mean, vectors, rounding), traverse=False)
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
            product: Array = aligned(_joined([delayed(_scatter_times)(chunk, asked) for chunk in chunks], _added))
        return product

    solved = _core.solve_by_passes(times, (count, mean.size), total, settings["n_components"], settings["skip"])
    # Nothing of it is read but its shape and its type.
    stack = model._with_result_type(Stack(np.empty((1, *images.shape[1:]), images.dtype)))
    stack.count = count
    model._keep(stack, aligned(mean), [Spectrum(*solved).skipping(settings["skip"])], None)


def _added(*products: Array) -> Array:
    total: Array = products[0] + products[1] if products[1:] else products[0]
    for product in products[2:]:
        total += product
    return total


def _rows(chunk: Array) -> Array:
    return Stack(chunk).narrowed().read(0, len(chunk))


def _moments(chunk: Array) -> tuple[int, Any, float]:
    """The count, the mean and the sum of the squared distances from it."""
    return (len(chunk), *_core.mean_and_scatter(_rows(chunk))) if len(chunk) else (0, 0.0, 0.0)


def _merged_moments(*parts: tuple[int, Any, float]) -> tuple[int, Any, float]:
    count = sum(part[0] for part in parts)
    mean = sum(own / count * own_mean for own, own_mean, _ in parts if own)
    return count, mean, sum(scatter + own * float(np.sum((own_mean - mean) ** 2)) for own, own_mean, scatter in parts)


def _scatter_times(chunk: Array, asked: tuple[Array, Array, float]) -> Array:
    return _core.scatter_times(_rows(chunk), *aligned(asked)) if len(chunk) else np.zeros_like(asked[1])
