"""Text files that list an image's path and its label on each line."""

import csv
import os
import re
import unicodedata
from pathlib import Path
from typing import NamedTuple

from ..pictures import limits
from ..pictures.formats import has_image_suffix
from .inventory import Skipped
from .ordering import name_key, path_key

_DELIMITERS = ("\t", ";", ",", "|", " ")
# Best first: "id" is a person's only where nothing else is.
_LABEL_HEADINGS = (("label",), ("person", "subject", "identity", "class", "name"), ("id",))
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_NO_VALUE = re.compile(r"#?N/A|#[A-Z/0]+[!?]", re.I)
# These could be names, but not among numbers.
_NO_NUMBER = re.compile(r"nan|na|-?inf|null|none|[-?]", re.I)


class _Line(NamedTuple):
    number: int
    text: str


class _Columns(NamedTuple):
    delimiter: str
    path: int
    label: int
    width: int


def read_list(source: Path) -> tuple[list[str], list[str] | list[int], list[Skipped]]:
    """Paths and labels, in natural order of labels and then of paths, and the lines passed over."""
    lines, skipped = _read_lines(source)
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
    _check_labels(source, labels)
    for line in lines[:start]:
        if _is_entry(_split(source, line, columns.delimiter), columns, people):
            _read_entry(source, line, columns)  # Raises: its file is missing.
        skipped.append(Skipped(f"{source}:{line.number}", "heading"))
    paths = sorted(labels, key=lambda path: path_key(path.split(os.sep)))  # noqa: PTH206
    if all(map(_INTEGER.fullmatch, people)):
        paths.sort(key=lambda path: int(labels[path]))
        return paths, [int(labels[path]) for path in paths], skipped
    paths.sort(key=lambda path: name_key(labels[path]))
    return paths, [labels[path] for path in paths], skipped


def _read_lines(source: Path) -> tuple[list[_Line], list[Skipped]]:
    limits.check_file_size(str(source), source.stat().st_size)
    try:
        text = source.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(
            f"{source}: not a zip or tar archive, a MATLAB file or a list in UTF-8; save a list as UTF-8"
        ) from None
    lines, comments = [], []
    for number, line in enumerate(text.split("\n"), start=1):
        if line.lstrip().startswith("#") and not _starts_with_file(source, line):
            comments.append(Skipped(f"{source}:{number}", "comment"))
        elif re.search(r'[^\s;,|"]', line):  # Spreadsheets write an empty row as bare delimiters.
            lines.append(_Line(number, line))
    return lines, comments


def _starts_with_file(source: Path, line: str) -> bool:
    return _is_file(_resolve(source, re.split(r"[\t;,|]", line)[0].strip()))


def _find_table(source: Path, lines: list[_Line]) -> tuple[int, _Columns]:
    """The first line that names an image, and its columns. What comes before is a title or a header."""
    for start, line in enumerate(lines):
        if _is_file(_resolve(source, line.text.strip())):
            raise ValueError(f"{source}:{line.number}: a path with no label; write path;label")
        splits = [(delimiter, _split(source, line, delimiter)) for delimiter in _DELIMITERS]
        cells = [(delimiter, row, column) for delimiter, row in splits if len(row) > 1 for column in range(len(row))]
        present = [cell for cell in cells if _is_file(_resolve(source, cell[1][cell[2]]))]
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
    words = {
        column: set(re.split(r"[\W_]+", heading.lower()))
        for column, heading in enumerate(header)
        if column != path_column
    }
    for headings in _LABEL_HEADINGS:
        named = [column for column in words if words[column].intersection(headings)]
        if len(named) == 1 and len(header) >= len(row):
            return named[0]
        if named:
            break
    if len(filled) == 1:
        return filled[0]
    if not filled:
        raise ValueError(f"{place}: a path with no label; write path;label")
    raise ValueError(
        f"{place}: the label could be any of {[row[column] for column in filled]}; "
        "head its column 'label', or quote a label that contains the delimiter"
    )


def _read_entry(source: Path, line: _Line, columns: _Columns) -> tuple[str, str]:
    place = f"{source}:{line.number}"
    row = _split(source, line, columns.delimiter)
    if any(row[columns.width :]):
        raise ValueError(f"{place}: more columns than the lines above; quote a cell with {columns.delimiter!r}")
    if len(row) <= max(columns.path, columns.label):
        raise ValueError(f"{place}: expected a path and a label, separated by {columns.delimiter!r}")
    if not (row[columns.path] and row[columns.label]):
        raise ValueError(f"{place}: the {'label' if row[columns.path] else 'path'} is empty")
    path = _resolve(source, row[columns.path])
    if not _is_file(path):
        raise FileNotFoundError(f"{place}: no such file: {path!r} (paths are relative to the list)")
    # A no-break or doubled space must not make a second person.
    return path, unicodedata.normalize("NFC", " ".join(row[columns.label].split()))


def _is_entry(row: list[str], columns: _Columns, people: set[str]) -> bool:
    """Whether a line above the table is an entry all the same, whose path has no image suffix."""
    if len(row) <= max(columns.path, columns.label):
        return False
    label = row[columns.label]
    # pandas heads unnamed columns 0 and 1.
    return not row[columns.path].isdigit() and (label in people or _INTEGER.fullmatch(label) is not None)


def _check_labels(source: Path, labels: dict[str, str]) -> None:
    """Refuse labels that would silently make a person of a missing value, or two people of one."""
    examples = {label: path for path, label in labels.items()}
    has_numbers = any(map(_INTEGER.fullmatch, examples))
    spellings: dict[str, str] = {}
    for label, path in examples.items():
        if _NO_VALUE.fullmatch(label) or (has_numbers and _NO_NUMBER.fullmatch(label)):
            raise ValueError(f"{source}: the label of {path} is {label!r}, which marks a missing value")
        plain = unicodedata.normalize("NFKC", label).casefold().removesuffix(".0")
        if (other := spellings.setdefault(plain, label)) != label:
            raise ValueError(f"{source}: {other!r} and {label!r} could be one person or two; spell them alike")


def _split(source: Path, line: _Line, delimiter: str) -> list[str]:
    text = line.text.strip() if delimiter == " " else line.text
    try:
        return [cell.strip() for cell in next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))]
    except csv.Error as error:
        raise ValueError(f"{source}:{line.number}: not a line of path;label: {error}") from None


def _looks_like_path(cell: str) -> bool:
    return has_image_suffix(cell) or re.search(r"\S[/\\][^\s/\\]+\.\w+$", cell) is not None


def _resolve(source: Path, cell: str) -> str:
    return str(source.parent / cell.replace("\\", "/"))


def _is_file(path: str) -> bool:
    # Unlike Path.is_file, this takes text too long to be a name for "no".
    return os.path.isfile(path)  # noqa: PTH113
