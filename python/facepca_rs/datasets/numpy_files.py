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
from .lists import read_text
from .written_labels import checked_labels, named_as_labels, tidied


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


def _npy(path: Path) -> Variable:
    def read() -> Array:
        with _reading(path):
            return np.asarray(np.load(path))

    with _reading(path), path.open("rb") as file:
        return _described(file, partial(read))


@contextmanager
def npy_variables(path: Path) -> Iterator[Variables]:
    yield {path.stem: _npy(path)} | labels_beside(path)


def labels_beside(path: Path) -> Variables:
    """The files beside this one that are named as labels are: vectors, or text with one label a line."""
    variables: Variables = {}
    for other in sorted(path.parent.iterdir()):
        if other == path or not named_as_labels([other.stem]) or not other.is_file():
            continue
        name = other.stem if other.stem not in (path.stem, *variables) else other.name
        if other.suffix.lower() == ".npy" and len((variable := _npy(other)).sides) < 2:
            variables[name] = variable
        elif other.suffix.lower() in (".txt", ".csv"):
            variables[name] = _column(other)
    if not variables:
        raise ValueError(f"{path}: no labels; put a file labels.npy or labels.txt beside it, with one for each picture")
    return variables


def _column(path: Path) -> Variable:
    lines = [tidied(line).strip('"') for line in read_text(path).strip().split("\n")]
    # pandas heads an unnamed column 0, and writes a column of row numbers before it.
    if lines[0].startswith(","):
        lines = [line.partition(",")[2].strip('"') for line in lines[1:]]
    elif lines[0].isalpha() and named_as_labels(lines[:1]):
        lines = lines[1:]
    if any(mark in line for line in lines for mark in ",;"):
        return UNREADABLE
    with blaming(path):
        labels = checked_labels(lines, [f"picture {number + 1}" for number in range(len(lines))])
    return Variable.of(np.array(labels))
