"""MATLAB files: which variables are the faces and their labels."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from .._base import progress
from .._base.extras import needs_extra
from .._base.types import Size
from ..pictures import limits
from ..pictures.decoding import Pixels, fit
from ..pictures.unflattening import unflatten

Variables = dict[str, NDArray[Any]]

_IMAGE_NAMES = ("fea", "x", "images", "faces", "data")
_LABEL_NAMES = ("gnd", "y", "label", "labels", "target", "targets", "id", "ids")
_SIDE_NAMES = (("height", "width"), ("h", "w"), ("rows", "cols"), ("nrow", "ncol"))
_LUMA = (0.299, 0.587, 0.114)
_ADVICE = "split the file"


def read_matlab(path: Path, size: Size | None) -> tuple[Pixels, NDArray[Any]]:
    """Images (N, H, W) and labels, in the file's order."""
    variables = _read_variables(path)
    image_name, label_name = _choose_variables(path, variables)
    labels = variables[label_name].ravel()
    try:
        images = _as_images(variables[image_name], len(labels), _stated_sides(variables))
    except ValueError as error:
        raise ValueError(f"{path}: variable {image_name!r}: {error}") from None
    if size and size != images.shape[1:]:
        images = _fitted(path, images, size)
    progress.report("Reading images", 1.0)
    return np.ascontiguousarray(images), labels if labels.dtype.kind == "U" else labels.astype(np.int64)


def _read_variables(path: Path) -> Variables:
    with needs_extra("mat", "Reading MATLAB files"):
        import h5py
        import scipy.io
        import scipy.sparse

    if h5py.is_hdf5(path):  # Version 7.3.
        with _blaming(path):
            file = h5py.File(path, "r")
        with file:
            with _blaming(path):
                sets = {name: item for name, item in file.items() if isinstance(item, h5py.Dataset)}
            for name, item in sets.items():
                limits.check_loaded_size(f"{path}: {name}", item.shape or (), item.dtype.itemsize, _ADVICE)
            with _blaming(path):
                # HDF5 lists MATLAB's axes in reverse.
                return {name: np.asarray(item).T for name, item in sets.items()}
    with _blaming(path):
        listing = scipy.io.whosmat(path, appendmat=False)
    for name, shape, kind in listing:
        itemsize = {"uint8": 1, "single": 4}.get(kind, 8)
        limits.check_loaded_size(f"{path}: {name}", shape, itemsize, _ADVICE)
    with _blaming(path):
        loaded = scipy.io.loadmat(path, appendmat=False, simplify_cells=True)
        variables = {}
        for name, _, _ in listing:
            value = loaded[name]
            fields = {f"{name}.{key}": value[key] for key in value} if isinstance(value, dict) else {name: value}
            for key, item in fields.items():
                variables[key] = item.toarray() if scipy.sparse.issparse(item) else _as_array(item)
        return variables


def _as_array(value: Any) -> NDArray[Any]:
    array = np.asarray(value, dtype=object if isinstance(value, list) else None)
    if array.dtype.kind in "OU" and array.size and all(isinstance(item, str) for item in array.flat):
        return np.strings.rstrip(array.astype(str))  # A char matrix pads its rows with spaces.
    return array


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # SciPy and h5py raise many unrelated types on damaged files.
        raise ValueError(f"{path}: cannot read the MATLAB file: {' '.join(str(error).split())}") from error


def _choose_variables(path: Path, variables: Variables) -> tuple[str, str]:
    pairs = [
        (image_name, label_name)
        for label_name, labels in variables.items()
        if _could_be_labels(labels)
        for image_name, images in variables.items()
        if images.dtype.kind in "buif" and np.squeeze(images).ndim >= 2 and labels.size in images.shape
    ]
    for position, usual_names in enumerate((_IMAGE_NAMES, _LABEL_NAMES)):
        usual = [pair for pair in pairs if pair[position].rpartition(".")[2].lower() in usual_names]
        pairs = usual or pairs
    if len(pairs) == 1:
        return pairs[0]
    listing = ", ".join(f"{name} ({' × '.join(map(str, value.shape)) or 1})" for name, value in variables.items())
    problem = "several variables could be the images or the labels" if pairs else "no images with a label each"
    raise ValueError(f"{path}: {problem}; name them fea and gnd. The variables are: {listing or 'none'}")


def _could_be_labels(values: NDArray[Any]) -> bool:
    if np.squeeze(values).ndim != 1 or values.size == 0:
        return False
    if values.dtype.kind == "f":
        return bool(np.all((values == np.round(values)) & (np.abs(values) <= 2**53)))
    return values.dtype.kind in "uiU"


def _stated_sides(variables: Variables) -> Size | None:
    numbers = {
        name.rpartition(".")[2].lower(): int(value.item())
        for name, value in variables.items()
        if value.size == 1 and value.dtype.kind in "uif" and 1 <= value.item() < 2**31
    }
    stated = [(numbers[height], numbers[width]) for height, width in _SIDE_NAMES if {height, width} <= {*numbers}]
    return stated[0] if stated else None


def _as_images(values: Pixels, count: int, sides: Size | None) -> Pixels:
    values = np.squeeze(values)
    if not values.size or not np.isfinite(values).all():
        raise ValueError("it is empty, or holds NaN or infinity")
    # Where two axes fit, go by custom: an image to a row in a matrix, and to a page in a cube.
    axes = [axis for axis in ((0, 1) if values.ndim == 2 else (-1, 0)) if values.shape[axis] == count]
    images = _narrowed(np.moveaxis(values, axes[0], 0)) if axes else None
    if images is not None and images.ndim == 2:
        return unflatten(images, sides)
    if images is not None and images.ndim == 3:
        return images
    if images is not None and images.shape[3:] == (3,):
        grey = np.einsum("nhwc,c->nhw", images, np.array(_LUMA, np.result_type(images, np.float32)))
        return np.asarray(grey.round().astype(np.uint8) if images.dtype == np.uint8 else grey)
    raise ValueError(f"its shape {values.shape} is not that of {count} grey or RGB images")


def _narrowed(values: Pixels) -> Pixels:
    """uint8 where that loses nothing, since MATLAB users keep bytes as doubles; else floats."""
    if values.min() >= 0 and values.max() <= 255:
        as_bytes = values.astype(np.uint8, copy=False)
        if np.array_equal(as_bytes, values):
            return as_bytes
    return values.astype(np.result_type(values, np.float32), copy=False)


def _fitted(path: Path, images: Pixels, size: Size) -> Pixels:
    shape = (len(images), *size)
    limits.check_loaded_size(str(path), shape, images.itemsize, "give a smaller size")
    fitted = np.empty(shape, images.dtype)
    for index, image in enumerate(images):
        pixels = image if image.dtype == np.uint8 else image.astype(np.float32)
        fitted[index] = np.asarray(fit(Image.fromarray(pixels), size))
    return fitted
