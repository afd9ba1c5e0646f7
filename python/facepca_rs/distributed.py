"""Exact fits of Dask arrays."""

import functools
from typing import Any, TypeVar

from ._base.estimator import clone
from ._base.extras import needs_extra
from ._base.types import Array
from .features.streaming import Streaming

with needs_extra("dask", "facepca_rs.distributed"):
    import dask.array
    from dask.delayed import delayed

Model = TypeVar("Model", bound=Streaming)

#: Sums merged by one task. More would make fewer tasks, each holding more matrices.
_FAN_IN = 4


def fit(model: Model, images: Any) -> Model:
    """Fit an Eigenfaces or TwoDPCA model on a Dask array, and return it.

    Each chunk's sums are made where the chunk is, and merged in a tree. The current
    ``distributed.Client`` runs the work if there is one, and Dask's local threads otherwise.
    """
    if not isinstance(model, Streaming):
        raise TypeError(f"only Eigenfaces and TwoDPCA have sums that merge, got {model!r}")
    if not isinstance(images, dask.array.Array):
        raise TypeError(f"expected a Dask array, got {type(images).__name__}: use model.fit for other arrays")
    model._settings()
    whole_images: Any = images
    if any(count > 1 for count in images.numblocks[1:]):
        whole_images = whole_images.rechunk({0: "auto"} | dict.fromkeys(range(1, images.ndim), -1))
    parts = [delayed(_accumulate)(clone(model), chunk) for chunk in whole_images.to_delayed().ravel()]
    while len(parts) > 1:
        parts = [delayed(_merge)(*parts[start : start + _FAN_IN]) for start in range(0, len(parts), _FAN_IN)]
    merged = parts[0].compute()
    if merged._state is None:
        raise ValueError(f"no images: got 0 samples (shape={images.shape})")
    # Solved now, so that a request which the data cannot meet fails here and leaves the model as it was.
    _ = merged._spectra
    model._assign(merged._state)
    return model


def _accumulate(blank: Model, chunk: Array) -> Model:
    # A fresh model, because Dask may run a task twice on the same inputs.
    model: Model = clone(blank)
    return model.partial_fit(chunk) if len(chunk) else model


def _merge(*parts: Model) -> Model:
    return functools.reduce(lambda merged, part: merged.merge(part), parts)
