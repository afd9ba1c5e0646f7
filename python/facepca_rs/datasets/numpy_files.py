"""The variables of NumPy's files. Nothing in them is unpickled."""

import zipfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np

from .._base.errors import blaming
from .._base.types import Array
from .arrays import UNREADABLE, Variable, Variables


def _reading(path: Path) -> AbstractContextManager[None]:
    return blaming(path, "cannot read the NumPy file", Exception)


def _described(file: IO[bytes], read: partial[Array]) -> Variable:
    version = np.lib.format.read_magic(file)
    read_header = np.lib.format.read_array_header_1_0 if version == (1, 0) else np.lib.format.read_array_header_2_0
    shape, _, dtype = read_header(file)
    return UNREADABLE if dtype.hasobject else Variable(shape, dtype.itemsize, read)


@contextmanager
def npz_variables(path: Path) -> Iterator[Variables]:
    def read(name: str) -> Array:
        with _reading(path), archive.open(name) as file:
            return np.lib.format.read_array(file)

    with _reading(path):
        archive = zipfile.ZipFile(path)
    with archive:
        variables = {}
        for name in archive.namelist():
            with _reading(path), archive.open(name) as file:
                variables[name.removesuffix(".npy")] = _described(file, partial(read, name))
        yield variables


def npy_variable(path: Path) -> Variable:
    def read() -> Array:
        with _reading(path):
            return np.asarray(np.load(path))

    with _reading(path), path.open("rb") as file:
        return _described(file, partial(read))
