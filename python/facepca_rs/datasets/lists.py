"""Text files that list an image's path and its label on each line."""

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from .._base.errors import blaming
from ..pictures.formats import has_image_suffix
from ..pictures.naming import Skipped
from .ordering import name_key, path_key
from .tables import DELIMITERS, MOST_HEADINGS, Row, Table
from .written_labels import INTEGER, checked_labels, named_as_labels, tidied


class _List(NamedTuple):
    table: Table
    #: What its paths are relative to.
    folder: Path

    def has(self, cell: str) -> bool:
        return is_file(_resolve(self.folder, cell))

    def is_comment(self, row: Row) -> bool:
        return row.text.lstrip().startswith("#") and not self.has(self.table.cells(row)[0])


class _Columns(NamedTuple):
    path: int
    label: int
    width: int


def read_list(file: Path) -> tuple[list[str], list[str] | list[int], list[Skipped]]:
    """Paths and labels, in natural order of labels and then of paths, and the lines passed over."""
    table = Table.of(file, lambda cells: max(_path_score(file.parent, cell) for cell in cells) if cells[1:] else 0)
    source = _List(table, _folder_of(table))
    first, columns = _find_table(source, (row for row in table.rows() if not source.is_comment(row)))
    labels: dict[str, str] = {}
    headings, skipped = [], []
    for row in table.rows():
        if source.is_comment(row):
            skipped.append(Skipped(table.place(row), "comment"))
        elif row.number < first.number:
            headings.append(row)
        elif (entry := _read_entry(source, row, columns))[0] not in labels:
            labels[entry[0]] = entry[1]
        elif labels[entry[0]] == entry[1]:
            skipped.append(Skipped(table.place(row), f"{entry[0]} is listed twice"))
        else:
            raise ValueError(f"{table.place(row)}: {entry[0]} is labelled both {labels[entry[0]]!r} and {entry[1]!r}")
    with blaming(file):
        typed: dict[str, Any] = dict(zip(labels, checked_labels(list(labels.values()), list(labels)), strict=True))
    for row in headings:
        if _is_entry(table.cells(row), columns, set(labels.values())):
            _read_entry(source, row, columns)  # Raises: its file is missing.
        skipped.append(Skipped(table.place(row), "heading"))
    paths = sorted(labels, key=lambda path: path_key(path.split(os.sep)))  # noqa: PTH206
    paths.sort(key=lambda path: name_key(label) if isinstance(label := typed[path], str) else label)
    return paths, [typed[path] for path in paths], skipped


def _path_score(folder: Path, cell: str) -> float:
    """Most for a file, and least for what is no path. A path with a delimiter in it may be two cells."""
    if is_file(_resolve(folder, cell)):
        return 100
    return 10 / (1 + sum(map(cell.count, DELIMITERS))) + 1 if _looks_like_path(cell) else 0.1


def _folder_of(table: Table) -> Path:
    """The list's own folder or, if its pictures are not there, the only one beside it that has them."""
    cells, own = [cell for row in islice(table.rows(), MOST_HEADINGS) for cell in table.cells(row)], table.file.parent
    names = list(filter(has_image_suffix, cells))[:20] or cells[:200]

    def has_them(folder: Path) -> bool:
        return any(map(_List(table, folder).has, names))

    if has_them(own):
        return own
    folders = sorted(folder for folder in own.iterdir() if folder.is_dir() and has_them(folder))
    if len(folders) > 1:
        raise ValueError(
            f"{table.file}: its pictures could be those in {folders[0]} or {folders[1]}; move the list into one"
        )
    return folders[0] if folders else own


def _find_table(source: _List, rows: Iterator[Row]) -> tuple[Row, _Columns]:
    """The first row that names an image, and its columns. What comes before is a title or a header."""
    header: list[str] = []
    for row in islice(rows, MOST_HEADINGS):
        cells, place = source.table.cells(row), source.table.place(row)
        if source.has(row.text.strip()):
            raise ValueError(f"{place}: a path with no label; write path;label")
        # A missing file must not pass for a heading. It is reported when its row is read.
        for is_path in (source.has, _looks_like_path):
            if found := [column for column, cell in enumerate(cells) if is_path(cell)]:
                label_column = _label_column(place, cells, found[0], header)
                return row, _Columns(found[0], label_column, max(len(cells), len(header)))
        header = cells
    raise ValueError(
        f"{source.table.file}: no line names an image file, or holds its pixels; "
        "write path;label, with paths relative to the list"
    )


def _label_column(place: str, cells: list[str], path_column: int, header: list[str]) -> int:
    filled = [column for column, cell in enumerate(cells) if cell and column != path_column]
    named = named_as_labels(["" if column == path_column else heading for column, heading in enumerate(header)])
    if len(named) == 1 and len(header) >= len(cells):
        return named[0]
    if len(filled) == 1:
        return filled[0]
    if not filled:
        raise ValueError(f"{place}: a path with no label; write path;label")
    raise ValueError(
        f"{place}: the label could be any of {[cells[column] for column in filled]}; "
        "head its column 'label', or quote a label that contains the delimiter"
    )


def _read_entry(source: _List, row: Row, columns: _Columns) -> tuple[str, str]:
    cells, place, delimiter = source.table.cells(row), source.table.place(row), source.table.delimiter
    if any(cells[columns.width :]):
        raise ValueError(f"{place}: more columns than the lines above; quote a cell with {delimiter!r}")
    if len(cells) <= max(columns.path, columns.label):
        raise ValueError(f"{place}: expected a path and a label, separated by {delimiter!r}")
    if not (cells[columns.path] and cells[columns.label]):
        raise ValueError(f"{place}: the {'label' if cells[columns.path] else 'path'} is empty")
    path = _resolve(source.folder, cells[columns.path])
    if not is_file(path):
        raise FileNotFoundError(f"{place}: no such file: {path!r} (paths are relative to the list)")
    return path, tidied(cells[columns.label])


def _is_entry(cells: list[str], columns: _Columns, people: set[str]) -> bool:
    """Whether a row above the table is an entry all the same, whose path has no image suffix."""
    if len(cells) <= max(columns.path, columns.label):
        return False
    label = cells[columns.label]
    # pandas heads unnamed columns 0 and 1.
    return not cells[columns.path].isdigit() and (label in people or INTEGER.fullmatch(label) is not None)


def _looks_like_path(cell: str) -> bool:
    return has_image_suffix(cell) or re.search(r"\S[/\\][^\s/\\]+\.\w+$", cell) is not None


def _resolve(folder: Path, cell: str) -> str:
    return str(folder / cell.replace("\\", "/"))


def is_file(path: str) -> bool:
    # Unlike Path.is_file, this takes text too long to be a name for "no".
    return os.path.isfile(path)  # noqa: PTH113
