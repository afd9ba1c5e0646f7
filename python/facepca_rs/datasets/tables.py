"""The one reader of text tables: lists of pictures, pairs, labels and pixels."""

import csv
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, TextIO

from .._base import limits

#: Where several suit a table equally, the earlier is taken.
DELIMITERS = "\t;,| "
#: A table must start within so many rows, and so many characters, of its file.
MOST_HEADINGS, _OPENING = 200, 1 << 21
#: Of a longer row, only the two ends are tried with each delimiter.
_LONGEST_TRIED = 2400
# Spreadsheets write an empty row as bare delimiters.
_HAS_CONTENT = re.compile(r'[^\s;,|"]')


class Row(NamedTuple):
    #: Of its first line in the file.
    number: int
    text: str


class Table(NamedTuple):
    file: Path
    delimiter: str
    #: How well the opening rows suit their reader with that delimiter.
    score: float

    @classmethod
    def of(cls, file: Path, score_row: Callable[[list[str]], float], delimiters: str = DELIMITERS) -> Table:
        """With the delimiter under which the opening rows look most like what the reader expects."""
        with _opened(file) as text:
            lines = islice(filter(_HAS_CONTENT.search, text.read(_OPENING).split("\n")), MOST_HEADINGS)
        half = _LONGEST_TRIED // 2
        ends = [line if len(line) <= _LONGEST_TRIED else line[:half] + line[-half:] for line in lines]
        scores = [sum(score_row(cls(file, mark, 0).cells(Row(0, line))) for line in ends) for mark in delimiters]
        return cls(file, delimiters[scores.index(max(scores))], max(scores))

    def place(self, row: Row) -> str:
        return f"{self.file}:{row.number}"

    def rows(self) -> Iterator[Row]:
        """Those that are not empty. A quoted cell may hold line ends."""
        with _opened(self.file) as text:
            lines = enumerate(text, 1)
            for number, line in lines:
                if '"' in line and not line.lstrip().startswith("#"):
                    line = self._whole_row(Row(number, line), lines)
                if _HAS_CONTENT.search(line):
                    yield Row(number, line.rstrip("\n"))

    def _whole_row(self, first: Row, lines: Iterator[tuple[int, str]]) -> str:
        taken = [first.text]

        def further() -> Iterator[str]:
            for _, line in lines:
                taken.append(line)
                yield line
            raise ValueError(f"{self.place(first)}: a quotation mark opens a cell, and none closes it")

        self._parsed(first, chain([first.text.lstrip(" ")], further()))
        return "".join(taken)

    def _parsed(self, row: Row, lines: Iterator[str]) -> list[str]:
        try:
            return next(csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True))
        except csv.Error as error:
            raise ValueError(f"{self.place(row)}: not a row of a table: {error}") from None

    def cells(self, row: Row) -> list[str]:
        # The csv module refuses a cell as long as a picture, which only quotes make us need it for.
        is_plain = '"' not in row.text and self.delimiter != " "
        cells = row.text.split(self.delimiter) if is_plain else self._parsed(row, iter([row.text.strip(" ")]))
        return [cell.strip() for cell in cells]


@contextmanager
def _opened(file: Path) -> Iterator[TextIO]:
    limits.check_file_size(str(file), file.stat().st_size)
    try:
        with file.open(encoding="utf-8-sig") as text:
            yield text
    except UnicodeDecodeError:
        raise ValueError(f"{file}: this is not text in UTF-8; save a list or a table as UTF-8") from None
