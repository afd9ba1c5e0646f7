"""Files of labels beside an array of images, and the columns of labels in a table."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from .._base.errors import blaming
from .arrays import UNREADABLE, Variable, Variables
from .numpy_files import npy_variable
from .tables import DELIMITERS, Row, Table
from .written_labels import INTEGER, checked_labels, named_as_labels, tidied

_MOST_TITLES = 5


def labels_beside(path: Path, counts: Collection[int]) -> Variables:
    """The files beside this one that are named as labels are. There are one of ``counts`` images."""
    variables: Variables = {}
    problem = f"{path}: no labels; put a file labels.npy or labels.txt beside it, with one for each picture"
    for other in sorted(path.parent.iterdir()):
        if other == path or not named_as_labels([other.stem]) or not other.is_file():
            continue
        name = other.stem if other.stem not in (path.stem, *variables) else other.name
        if other.suffix.lower() == ".npy" and len((variable := npy_variable(other)).sides) < 2:
            variables[name] = variable
        elif other.suffix.lower() in (".txt", ".csv", ".tsv"):
            if (labels := _read_labels(other, counts)) is None:
                problem = f"{other}: this file is empty; it needs a label for each picture of {path.name}"
            else:
                variables[name] = labels
    if not variables:
        raise ValueError(problem)
    return variables


def label_columns(header: Sequence[str], rows: Sequence[Sequence[str]], numbers: Sequence[int]) -> Variables:
    """The columns that may hold the labels. ``numbers`` are the rows' lines."""
    columns = [[tidied(row[at]) if at < len(row) else "" for row in rows] for at in range(len(header))]
    # Beside another column, row numbers are nobody's label.
    filled = [at for at, column in enumerate(columns) if any(column)]
    kept = [at for at in filled if not _counts_rows(columns[at])]
    chosen = [kept[place] for place in named_as_labels([header[at] for at in kept])] or kept
    places = [f"line {number}" for number in numbers]
    return {header[at]: Variable.of(np.array(checked_labels(columns[at], places))) for at in chosen}


def _counts_rows(column: list[str]) -> bool:
    return any(column == list(map(str, range(first, len(column) + first))) for first in (0, 1))


def _read_labels(path: Path, counts: Collection[int]) -> Variable | None:
    table = Table.of(path, lambda cells: len(cells) > 1, DELIMITERS.strip(" "))
    rows = [row for row in table.rows() if not row.text.startswith("# ")]
    cells = [_without_empty_end(table.cells(row)) for row in rows]
    if not rows:
        return None
    if Counter(map(len, cells)).most_common(1)[0][0] == 1:
        # In a single column, a delimiter is part of a name.
        cells = [
            [own[0] if len(own) == 1 else row.text.strip(DELIMITERS)] for row, own in zip(rows, cells, strict=True)
        ]
    start = _first_label(rows, cells, counts)
    width = max(map(len, cells[start:]), default=0)
    header = cells[start - 1] if start and len(cells[start - 1]) == width else list(map(str, range(width)))
    numbers = [row.number for row in rows[start:]]
    with blaming(path):
        if width == 1:
            labels = [tidied(label) for (label,) in cells[start:]]
            if start and _counts_rows(labels) and not named_as_labels(table.cells(rows[start - 1])[:1]):
                raise ValueError("it holds only the rows' numbers; if they are the labels, head them 'label'")
            return Variable.of(np.array(checked_labels(labels, [f"line {number}" for number in numbers])))
        if len(columns := label_columns(header, cells[start:], numbers)) > 1:
            raise ValueError("several columns could be the labels; head one 'label', or quote a label that has a comma")
    return next(iter(columns.values()), UNREADABLE)


def _without_empty_end(cells: list[str]) -> list[str]:
    return cells[: max((place + 1 for place, cell in enumerate(cells) if cell), default=1)]


def _first_label(rows: list[Row], cells: list[list[str]], counts: Collection[int]) -> int:
    """The place of the row after the headings, and after a title that could be no label."""
    seen, start = Counter(map(tuple, cells)), 0
    for place, own in enumerate(cells[:_MOST_TITLES]):
        # pandas leaves the heading of its row numbers empty. "Person A" is a label.
        is_heading = any(named_as_labels([cell]) and re.fullmatch(r"[^\W\d_]+|\D+[_ ]\D{2,}", cell) for cell in own)
        is_like_last = len(own) == len(cells[-1]) and bool(named_as_labels(cells[-1])) and " " in own[-1]
        if seen[tuple(own)] == 1 and (not own[0] or (is_heading and not is_like_last) or len(own) < len(cells[-1])):
            start = place + 1
    for end in range(start, min(_MOST_TITLES, len(rows))):
        title, labels = cells[start:end], [own[-1] for own in cells[end:]]
        if len(labels) not in counts or any(seen[tuple(own)] > 1 or INTEGER.fullmatch(own[-1]) for own in title):
            continue
        is_set_off = end > start and rows[end].number > rows[end - 1].number + 1
        if not title or is_set_off or all(map(INTEGER.fullmatch, labels)) or min(Counter(labels).values()) > 1:
            return end
    return start
