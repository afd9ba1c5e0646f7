"""Text files that list an image's path and its label on each line."""

import csv
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

from .._base import limits
from .._base.errors import blaming
from ..pictures.formats import has_image_suffix
from ..pictures.naming import Skipped
from .ordering import name_key, path_key
from .written_labels import INTEGER, checked_labels, named_as_labels, tidied

_DELIMITERS = ("\t", ";", ",", "|", " ")
#: Lines that may stand above the table, and the characters in which it must start.
_MOST_HEADINGS, _START = 200, 1 << 20


class _Line(NamedTuple):
    number: int
    text: str


class _List(NamedTuple):
    file: Path
    #: What its paths are relative to.
    folder: Path

    def __str__(self) -> str:
        return str(self.file)


class _Columns(NamedTuple):
    delimiter: str
    path: int
    label: int
    width: int


def read_list(file: Path) -> tuple[list[str], list[str] | list[int], list[Skipped]]:
    """Paths and labels, in natural order of labels and then of paths, and the lines passed over."""
    limits.check_file_size(str(file), file.stat().st_size)
    opening = read_text(file, _START)
    source = _List(file, _folder_of(file, opening))
    # Text that is no list is refused before all of it is read.
    _find_table(source, _lines_of(source, opening)[0])
    lines, skipped = _lines_of(source, read_text(file))
    start, columns = _find_table(source, lines)
    labels: dict[str, str] = {}
    for line in lines[start:]:
        path, label = _read_entry(source, line, columns)
        if path not in labels:
            labels[path] = label
        elif labels[path] == label:
            skipped.append(Skipped(f"{source}:{line.number}", f"{path} is listed twice"))
        else:
            raise ValueError(f"{source}:{line.number}: {path} is labelled both {labels[path]!r} and {label!r}")
    people = set(labels.values())
    with blaming(source):
        typed: dict[str, Any] = dict(zip(labels, checked_labels(list(labels.values()), list(labels)), strict=True))
    for line in lines[:start]:
        if _is_entry(_split(source, line, columns.delimiter), columns, people):
            _read_entry(source, line, columns)  # Raises: its file is missing.
        skipped.append(Skipped(f"{source}:{line.number}", "heading"))
    paths = sorted(labels, key=lambda path: path_key(path.split(os.sep)))  # noqa: PTH206
    paths.sort(key=lambda path: name_key(label) if isinstance(label := typed[path], str) else label)
    return paths, [typed[path] for path in paths], skipped


def read_text(file: Path, most: int | None = None) -> str:
    try:
        with file.open(encoding="utf-8-sig") as text:
            return text.read(most)
    except UnicodeDecodeError:
        raise ValueError(f"{file}: this is not text in UTF-8; save a list or a table as UTF-8") from None


def _folder_of(file: Path, opening: str) -> Path:
    """The list's own folder or, if its pictures are not there, the only one beside it that has them."""
    lines = opening.split("\n", _MOST_HEADINGS)[:_MOST_HEADINGS]
    cells = [cell.strip(' "') for line in lines for delimiter in _DELIMITERS for cell in line.split(delimiter)]
    names = list(filter(has_image_suffix, cells))[:20] or cells[:200]

    def has_them(folder: Path) -> bool:
        return any(is_file(_resolve(_List(file, folder), name)) for name in names)

    if has_them(file.parent):
        return file.parent
    folders = sorted(folder for folder in file.parent.iterdir() if folder.is_dir() and has_them(folder))
    if len(folders) > 1:
        raise ValueError(f"{file}: its pictures could be those in {folders[0]} or {folders[1]}; move the list into one")
    return folders[0] if folders else file.parent


def _lines_of(source: _List, text: str) -> tuple[list[_Line], list[Skipped]]:
    lines, comments = [], []
    for number, line in enumerate(text.split("\n"), start=1):
        if line.lstrip().startswith("#") and not _starts_with_file(source, line):
            comments.append(Skipped(f"{source}:{number}", "comment"))
        elif re.search(r'[^\s;,|"]', line):  # Spreadsheets write an empty row as bare delimiters.
            lines.append(_Line(number, line))
    return lines, comments


def _starts_with_file(source: _List, line: str) -> bool:
    return is_file(_resolve(source, re.split(r"[\t;,|]", line)[0].strip()))


def _find_table(source: _List, lines: list[_Line]) -> tuple[int, _Columns]:
    """The first line that names an image, and its columns. What comes before is a title or a header."""
    for start, line in enumerate(lines[:_MOST_HEADINGS]):
        if is_file(_resolve(source, line.text.strip())):
            raise ValueError(f"{source}:{line.number}: a path with no label; write path;label")
        splits = [(delimiter, _split(source, line, delimiter)) for delimiter in _DELIMITERS]
        cells = [(delimiter, row, column) for delimiter, row in splits if len(row) > 1 for column in range(len(row))]
        present = [cell for cell in cells if is_file(_resolve(source, cell[1][cell[2]]))]
        # A missing file must not pass for a heading. It is reported when its line is read.
        if found := present or [cell for cell in cells if _looks_like_path(cell[1][cell[2]])]:
            delimiter, row, path_column = found[0]
            header = _split(source, lines[start - 1], delimiter) if start else []
            label_column = _label_column(f"{source}:{line.number}", row, path_column, header)
            return start, _Columns(delimiter, path_column, label_column, max(len(row), len(header)))
        if _looks_like_path(line.text.strip()):
            raise ValueError(f"{source}:{line.number}: expected a path and a label; write path;label")
    raise ValueError(f"{source}: no line names an image file; write path;label, with paths relative to the list")


def _label_column(place: str, row: list[str], path_column: int, header: list[str]) -> int:
    filled = [column for column, cell in enumerate(row) if cell and column != path_column]
    named = named_as_labels(["" if column == path_column else heading for column, heading in enumerate(header)])
    if len(named) == 1 and len(header) >= len(row):
        return named[0]
    if len(filled) == 1:
        return filled[0]
    if not filled:
        raise ValueError(f"{place}: a path with no label; write path;label")
    raise ValueError(
        f"{place}: the label could be any of {[row[column] for column in filled]}; "
        "head its column 'label', or quote a label that contains the delimiter"
    )


def _read_entry(source: _List, line: _Line, columns: _Columns) -> tuple[str, str]:
    place = f"{source}:{line.number}"
    row = _split(source, line, columns.delimiter)
    if any(row[columns.width :]):
        raise ValueError(f"{place}: more columns than the lines above; quote a cell with {columns.delimiter!r}")
    if len(row) <= max(columns.path, columns.label):
        raise ValueError(f"{place}: expected a path and a label, separated by {columns.delimiter!r}")
    if not (row[columns.path] and row[columns.label]):
        raise ValueError(f"{place}: the {'label' if row[columns.path] else 'path'} is empty")
    path = _resolve(source, row[columns.path])
    if not is_file(path):
        raise FileNotFoundError(f"{place}: no such file: {path!r} (paths are relative to the list)")
    return path, tidied(row[columns.label])


def _is_entry(row: list[str], columns: _Columns, people: set[str]) -> bool:
    """Whether a line above the table is an entry all the same, whose path has no image suffix."""
    if len(row) <= max(columns.path, columns.label):
        return False
    label = row[columns.label]
    # pandas heads unnamed columns 0 and 1.
    return not row[columns.path].isdigit() and (label in people or INTEGER.fullmatch(label) is not None)


def _split(source: _List, line: _Line, delimiter: str) -> list[str]:
    text = line.text.strip() if delimiter == " " else line.text
    try:
        return [cell.strip() for cell in next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))]
    except csv.Error as error:
        raise ValueError(f"{source}:{line.number}: not a line of path;label: {error}") from None


def _looks_like_path(cell: str) -> bool:
    return has_image_suffix(cell) or re.search(r"\S[/\\][^\s/\\]+\.\w+$", cell) is not None


def _resolve(source: _List, cell: str) -> str:
    return str(source.folder / cell.replace("\\", "/"))


def is_file(path: str) -> bool:
    # Unlike Path.is_file, this takes text too long to be a name for "no".
    return os.path.isfile(path)  # noqa: PTH113
