"""The variables of a MATLAB file. Version 7.3 is HDF5, and gives what the earlier ones give."""

import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .._base import limits
from .._base.errors import blaming
from .._base.extras import needs_extra
from .._base.types import Array
from .arrays import UNREADABLE, Variable, Variables

_NUMBERS = {"double", "single", "logical", *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))}


def _reading(path: Path) -> AbstractContextManager[None]:
    # SciPy and h5py raise many unrelated types on damaged files.
    return blaming(path, "cannot read the MATLAB file", Exception)


@contextmanager
def matlab_variables(path: Path, is_matlab: bool) -> Iterator[Variables]:
    with needs_extra("mat", "Reading MATLAB and HDF5 files"):
        import h5py
        import scipy.io  # noqa: F401

    if not h5py.is_hdf5(path):
        with _reading(path):
            variables = dict(_version_5(path))
        yield variables
        return
    with _reading(path):
        file = h5py.File(path, "r")
    with file:
        with _reading(path):
            variables = dict(_hdf5(path, file, is_matlab))
        yield variables


def _version_5(path: Path) -> Iterator[tuple[str, Variable]]:
    import scipy.io

    with path.open("rb") as file:
        # One by one, because SciPy can list neither strings, tables nor dates, and would give up on the whole file.
        is_version_4 = scipy.io.matlab.matfile_version(file)[0] == 0
        parts: Any = [("", path)] if is_version_4 else scipy.io.matlab.varmats_from_mat(file)
    for own_name, part in parts:
        if not is_version_4:
            content = part.getbuffer()
            if len(content) < 136 + int.from_bytes(content[132:136], "little" if content[126:128] == b"IM" else "big"):
                raise EOFError("it is truncated")
        try:
            listing = scipy.io.whosmat(part, appendmat=False)
        except TypeError:
            yield _opaque_name(part) or own_name, UNREADABLE
            continue
        for name, shape, kind in listing:
            itemsize = {"uint8": 1, "single": 4}.get(kind, 8)
            if kind in ("struct", "cell", "char") and np.prod(shape, dtype=float) * itemsize < limits.MAX_LOADED_BYTES:
                yield from _unpacked(name, _load(path, part, name))
            elif kind in (*_NUMBERS, "sparse"):
                yield name, Variable(shape, itemsize, partial(_load, path, part, name))


def _opaque_name(part: Any) -> str | None:
    """SciPy gives such a variable as a record whose first field is its name."""
    loaded = [value for value in _loadmat(part).values() if isinstance(value, np.ndarray) and value.dtype.names]
    first = loaded[0].flat[0][0] if loaded else None
    return first.decode() if isinstance(first, bytes) else None


def _loadmat(part: Any, **options: Any) -> dict[str, Any]:
    import scipy.io

    with warnings.catch_warnings(action="ignore"):
        return dict(scipy.io.loadmat(part, appendmat=False, **options))


def _load(path: Path, part: Any, name: str) -> Any:
    with _reading(path):
        value = _loadmat(part, simplify_cells=True, variable_names=[name])[name]
    return value.toarray() if hasattr(value, "toarray") else np.asarray(value) if np.isscalar(value) else value


def _unpacked(name: str, value: Any) -> Iterator[tuple[str, Variable]]:
    """A struct's fields are variables of their own. A cell of texts, numbers or pictures is one array."""
    if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        value = {key: [item[key] for item in value] for key in value[0]}
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _unpacked(f"{name}.{key}", item)
    elif hasattr(value, "toarray"):
        yield name, Variable(value.shape, 8, value.toarray)
    else:
        yield name, _joined(value)


def _joined(value: Any) -> Variable:
    items = list(value.flat) if isinstance(value, np.ndarray) and value.dtype == object else value
    if isinstance(items, list) and len({(np.shape(item), np.asarray(item).dtype.kind == "U") for item in items}) != 1:
        return UNREADABLE
    array = np.asarray(items)
    # A char matrix pads its rows with spaces.
    array = np.strings.rstrip(array) if array.dtype.kind == "U" else array
    return Variable.of(array) if array.dtype.kind in "buifU" else UNREADABLE


def _hdf5(path: Path, group: Any, is_matlab: bool, prefix: str = "") -> Iterator[tuple[str, Variable]]:
    import h5py

    for key in group:
        if key.startswith("#") or not isinstance(group.get(key, getlink=True), h5py.HardLink):
            continue
        name, item = prefix + key, group[key]
        kind = _matlab_class(item)
        if "MATLAB_sparse" in item.attrs:
            yield (
                name,
                Variable((int(item.attrs["MATLAB_sparse"]), len(item["jc"]) - 1), 8, partial(_sparse, path, item)),
            )
        elif isinstance(item, h5py.Group):
            if kind in ("struct", "") and prefix.count(".") < 4:
                yield from _hdf5(path, item, is_matlab, f"{name}.")
        elif kind in ("char", "cell") or h5py.check_ref_dtype(item.dtype):
            yield name, _joined(_decoded(item))
        elif h5py.check_string_dtype(item.dtype):
            yield name, _joined(item.asstr()[()])
        elif kind and kind not in _NUMBERS:
            yield name, UNREADABLE
        elif item.shape is not None and "MATLAB_empty" not in item.attrs:
            shape = item.shape[::-1] if is_matlab else item.shape
            yield name, Variable(shape, item.dtype.itemsize, partial(_numbers, path, item, is_matlab))


def _matlab_class(item: Any) -> str:
    kind = item.attrs.get("MATLAB_class", "")
    return kind.decode() if isinstance(kind, bytes) else str(kind)


def _numbers(path: Path, item: Any, is_matlab: bool) -> Array:
    with _reading(path):
        # HDF5 lists MATLAB's axes in reverse.
        return np.asarray(item).T if is_matlab else np.asarray(item)


def _sparse(path: Path, item: Any) -> Array:
    import scipy.sparse

    with _reading(path):
        shape = int(item.attrs["MATLAB_sparse"]), len(item["jc"]) - 1
        matrix = scipy.sparse.csc_array((item["data"][()], item["ir"][()], item["jc"][()]), shape)
        matrix.check_format()
        return np.asarray(matrix.toarray())


def _decoded(item: Any, is_inner: bool = False) -> Any:
    """Text is UTF-16 code units, and a cell holds references. Cells within cells are of no use to us."""
    import h5py

    kind = _matlab_class(item)
    if not isinstance(item, h5py.Dataset) or item.nbytes > limits.MAX_LOADED_BYTES:
        return None
    if "MATLAB_empty" in item.attrs:
        return ""
    values = np.asarray(item).T
    if kind == "char":
        return np.squeeze([row.astype("<u2").tobytes().decode("utf-16-le", "replace") for row in np.atleast_2d(values)])
    if h5py.check_ref_dtype(item.dtype):
        return None if is_inner else [_decoded(item.file[reference], is_inner=True) for reference in values.flat]
    return np.squeeze(values) if kind in _NUMBERS else None
