"""CSV tables with one picture a row: its pixels, in cells of their own or all in one, and a label beside them."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, dropwhile, islice
from pathlib import Path

import numpy as np

from .._base import progress
from .._base.errors import blaming
from .._base.types import Array
from .arrays import Variable, Variables
from .label_files import label_columns, labels_beside
from .tables import Row, Table

#: A line of a list has a few numbers. One of this many holds a picture.
_FEWEST_PIXELS = 36
_NUMBER = re.compile(r"\s*[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?\s*", re.ASCII)
_PIXEL_HEADING = re.compile(r"(?!Unnamed)\D*\d+(\D+\d+)?\D?")
#: A comma that cannot be one between thousands.
_DECIMAL_COMMA = re.compile(r"(?<![\d,])(?:0?|\d{4,}),\d|,(?!\d{3}(?!\d))")


def pixel_table(file: Path) -> Table | None:
    """If this text starts as a table of pixels does."""
    table = Table.of(file, lambda cells: _has_many_numbers(cells) or (len(cells) > 1 and any(map(_is_picture, cells))))
    return table if table.score else None


def _has_many_numbers(cells: list[str]) -> bool:
    return sum(map(bool, map(_NUMBER.fullmatch, cells[: 3 * _FEWEST_PIXELS]))) >= _FEWEST_PIXELS


def _is_picture(cell: str) -> bool:
    return _has_many_numbers(_unpacked(cell[:2000]).split()[:_FEWEST_PIXELS])


def _unpacked(cell: str) -> str:
    """Pixels in one cell are parted by spaces, or are a list as Python prints it."""
    return cell.strip("[] ").replace(", ", " ") if cell.startswith("[") else cell


@contextmanager
def table_variables(table: Table, is_labelled: bool) -> Iterator[Variables]:
    header, is_pixel, rows = _layout(table)
    # The longest run, since a heading such as "id2" looks like a pixel's too.
    edges = np.flatnonzero(np.diff([False, *is_pixel, False])).reshape(-1, 2).tolist()
    start, stop = max(edges, key=lambda run: run[1] - run[0], default=(0, len(header)))
    reader = _Reader(table, (start, stop, len(header)))
    pixels = _in_heading_order(reader.read(rows), header[start:stop])
    with blaming(table.file):
        labels = label_columns(header[:start] + header[stop:], reader.others, reader.numbers)
    if not labels and (edge := _label_edge(pixels)) is not None:
        labels, pixels = {"labels": Variable.of(pixels[:, edge])}, np.delete(pixels, edge, axis=1)
    _check_rows(pixels, table, reader.numbers)
    yield {"images": Variable.of(pixels)} | (
        labels or (labels_beside(table.file, [len(pixels)]) if is_labelled else {})
    )


def _in_heading_order(pixels: Array, headings: list[str]) -> Array:
    """Columns that were sorted by name run p1, p10, p100."""
    places = [int(found[1]) for heading in headings if (found := re.fullmatch(r"\D*(\d{1,9})", heading))]
    is_shuffled = len(set(places)) == pixels.shape[1] and places != sorted(places)
    return pixels[:, np.argsort(places)] if is_shuffled else pixels


def _check_rows(pixels: Array, table: Table, numbers: list[int]) -> None:
    if not (is_finite := np.isfinite(pixels).all(axis=1)).all():
        raise ValueError(f"{table.file}: line {numbers[is_finite.argmin()]} holds NaN or infinity")
    # A picture may well equal the only other one that is not black.
    if np.count_nonzero(pixels[:-1].any(axis=1)) > 1 and np.allclose(pixels[:-1].sum(axis=0), pixels[-1], 1e-3, 0):
        raise ValueError(f"{table.file}: line {numbers[-1]} holds the columns' totals, not a picture; delete it")


def _layout(table: Table) -> tuple[list[str], list[bool], Iterator[Row]]:
    """Each column's heading, whether it holds pixels, and the rows below the title and the header."""
    above: list[str] = []

    def is_title(row: Row) -> bool:
        cells = list(filter(None, table.cells(row)))
        # A row of a few numbers is a damaged picture.
        if len(cells) >= _FEWEST_PIXELS or any(map(_is_picture, cells)) or (cells[2:] and not _is_header(cells)):
            return False
        above[:] = table.cells(row)
        return True

    rows = dropwhile(is_title, table.rows())
    cells = table.cells(first := next(rows))
    numbered = [f"column {number + 1}" for number in range(len(cells))]
    if any(is_pixel := list(map(_is_picture, cells))):
        return above if len(above) == len(cells) else numbered, is_pixel, chain([first], rows)
    if _is_header(cells):
        return cells, [bool(_PIXEL_HEADING.fullmatch(cell)) for cell in cells], rows
    # Several rows vote, or one damaged pixel would make its column the labels.
    opening = [first, *islice(rows, 4)]
    votes = Counter(at for row in opening for at, cell in enumerate(table.cells(row)) if _NUMBER.fullmatch(cell))
    is_pixel = [bool(_NUMBER.fullmatch(cell)) or 2 * votes[at] > len(opening) for at, cell in enumerate(cells)]
    return numbered, is_pixel, chain(opening, rows)


class _Reader:
    """NumPy parses the pixels, and the other cells are kept as they pass."""

    def __init__(self, table: Table, span: tuple[int, int, int]) -> None:
        """``span`` is where a row's pixels start and stop, and how many cells it has."""
        self._table, self._span = table, span
        self.others: list[list[str]] = []
        self.numbers: list[int] = []
        self._last = ""
        #: The first line that has a comma in a number, and whether any such comma must be a decimal one.
        self._comma_at, self._has_decimal_commas = 0, False

    def read(self, rows: Iterator[Row]) -> Array:
        texts = self._texts(rows)
        if (first := next(texts, None)) is None:
            raise ValueError(f"{self._table.file}: it has a header, but no rows of pixels")
        try:
            pixels = np.loadtxt(chain([first], texts), ndmin=2, comments=None)
        except ValueError as error:
            if str(error).startswith(str(self._table.file)):
                raise
            words, place = self._last.split(), f"{self._table.file}: line {self.numbers[-1]}"
            if wrong := [word for word in words if not _NUMBER.fullmatch(word)]:
                raise ValueError(f"{place}: could not convert {wrong[0][:40]!r} to a number") from None
            raise ValueError(f"{place} has {len(words)} pixels, and the first row has {len(first.split())}") from None
        if self._comma_at and not self._has_decimal_commas:
            raise ValueError(
                f"{self._table.file}: line {self._comma_at}: its commas, as in 5,911, could mark thousands or "
                "decimals; save the table with plain numbers"
            )
        return np.asarray(pixels)

    def _texts(self, rows: Iterator[Row]) -> Iterator[str]:
        read, whole = 0, self._table.file.stat().st_size
        for row in rows:
            pixels, others = self._parted(row)
            text = _unpacked(pixels.strip()).replace("\n", " ")
            if "," in text:
                self._comma_at = self._comma_at or row.number
                self._has_decimal_commas = self._has_decimal_commas or bool(_DECIMAL_COMMA.search(text))
            self._last = text.replace(",", ".") or "?"
            self.others.append(others)
            self.numbers.append(row.number)
            read += len(row.text)
            progress.report("Reading images", read / whole)
            yield self._last

    def _parted(self, row: Row) -> tuple[str, list[str]]:
        """Its pixels, with spaces between them, and its other cells."""
        (start, stop, width), mark = self._span, self._table.delimiter
        if '"' in row.text or mark == " ":
            count = len(cells := self._table.cells(row))
            before, pixels, after = cells[:start], " ".join(cells[start:stop]), cells[stop:]
        else:
            # Splitting thousands of cells would take longer than parsing them.
            count, (*before, rest) = row.text.count(mark) + 1, row.text.split(mark, start)
            pixels, *after = rest.rsplit(mark, max(0, count - stop))
            pixels = pixels.replace(mark, " ") if stop > start + 1 else pixels
        if count < stop or any(map(str.strip, after[width - stop :])):
            raise ValueError(f"{self._table.file}: line {row.number} has {count} cells, and the first row has {width}")
        return pixels, before + after[: width - stop]


def _is_header(cells: list[str]) -> bool:
    """Words, or the column numbers that pandas writes."""
    numbers = [cell for cell in cells if _NUMBER.fullmatch(cell)]
    return 2 * len(numbers) < len(cells) or any(
        numbers == list(map(str, range(at, len(numbers) + at))) for at in (0, 1)
    )


def _label_edge(values: Array) -> int | None:
    """The first or the last column, if just one of them is whole numbers that are unlike the pixels beside them."""

    def is_label(edge: int, inward: int) -> bool:
        own, beside, further = (values[:, edge + step * inward] for step in range(3))
        is_whole = np.all(own == own.round()) and len(np.unique(own)) < len(own)
        return bool(is_whole and np.abs(own - beside).mean() > 4 * np.abs(beside - further).mean())

    edges = [edge for edge, inward in ((0, 1), (-1, -1)) if values.shape[1] > 2 and is_label(edge, inward)]
    return edges[0] if len(edges) == 1 else None
