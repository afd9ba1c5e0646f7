"""CSV tables with one picture a row: its pixels, and a label before or after them."""

import csv
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from .. import _core
from .._base import limits
from .._base.errors import blaming
from .._base.types import Array
from .arrays import Variable, Variables
from .lists import read_text
from .numpy_files import labels_beside
from .written_labels import checked_labels, named_as_labels, tidied

#: A line of a list has a few cells. One of this many holds a picture.
_FEWEST_CELLS = 36
_NUMBER = re.compile(r"\s*[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?\s*")
_PIXEL_HEADING = re.compile(r"(?!Unnamed)\D*\d+(\D+\d+)?\D?")


def delimiter_of(opening: str) -> str | None:
    """The delimiter, if this text starts as a table of pixels does."""
    for line in opening.split("\n", 20)[:20]:
        for delimiter in "\t;,| ":
            if sum(map(bool, map(_NUMBER.fullmatch, line.replace('"', "").split(delimiter, 999)))) >= _FEWEST_CELLS:
                return delimiter
    return None


@contextmanager
def table_variables(path: Path) -> Iterator[Variables]:
    limits.check_file_size(str(path), path.stat().st_size)
    text = read_text(path)
    delimiter = delimiter_of(text) or ","
    # Spreadsheets write an empty row as bare delimiters.
    lines = [
        (number, line.strip(" ")) for number, line in enumerate(text.split("\n"), 1) if re.search(r'[^\s;,|"]', line)
    ]
    del text

    def cells(line: str) -> list[str]:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))

    with blaming(path, caught=(ValueError, csv.Error)):
        start = next((at for at, line in enumerate(lines) if sum(map(bool, cells(line[1]))) >= _FEWEST_CELLS), 0)
        header = cells(lines[start][1])
        has_header = _is_header(header)
        lines = lines[start + has_header :]
        if not lines:
            raise ValueError("it has a header, but no rows")
        is_pixel = [bool((_PIXEL_HEADING if has_header else _NUMBER).fullmatch(cell.strip())) for cell in header]
        pixels, texts = _core.read_rows(lines, ord(delimiter), is_pixel)
        columns = (column for column, holds_pixels in enumerate(is_pixel) if not holds_pixels)
        others = {column: [tidied(row[at]) for row in texts] for at, column in enumerate(columns)}

        # A column of row numbers, or an empty one, is nobody's label.
        counting = [list(map(str, range(first, len(lines) + first))) for first in (0, 1)]
        others = {column: found for column, found in others.items() if any(found) and found not in counting}
        names = [header[column].strip() if has_header else f"column {column + 1}" for column in others]
        chosen = named_as_labels(names) or range(len(names))
        places = [f"line {number}" for number, _ in lines]
        labels = {names[at]: np.array(checked_labels(list(others.values())[at], places)) for at in chosen}
        if not labels and (edge := _label_edge(pixels)) is not None:
            labels, pixels = {"labels": pixels[:, edge]}, np.delete(pixels, edge, axis=1)
    variables = {name: Variable.of(values) for name, values in labels.items()}
    yield {"images": Variable.of(pixels)} | (variables or labels_beside(path))


def _is_header(cells: list[str]) -> bool:
    """Words, or the column numbers that pandas writes."""
    numbers = [cell.strip() for cell in cells if _NUMBER.fullmatch(cell)]
    return 2 * len(numbers) < len(cells) or any(
        numbers == list(map(str, range(at, len(numbers) + at))) for at in (0, 1)
    )


def _label_edge(values: Array) -> int | None:
    """The first or the last column, if just one of them is whole numbers that are unlike the pixels beside them."""

    def is_label(edge: int, inward: int) -> bool:
        own, beside, further = (values[:, edge + step * inward] for step in range(3))
        is_whole = np.all(own == own.round()) and len(np.unique(own)) < len(own)
        return bool(is_whole and np.abs(own - beside).mean() > 4 * np.abs(beside - further).mean())

    edges = [edge for edge, inward in ((0, 1), (-1, -1)) if is_label(edge, inward)]
    return edges[0] if len(edges) == 1 else None
