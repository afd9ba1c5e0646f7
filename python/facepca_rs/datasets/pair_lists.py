"""Lists of pairs of pictures: LFW's, and plain lines of path, path, same."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from .._base.errors import blaming
from .._base.types import Array
from ..pictures.formats import IMAGE_SUFFIXES, has_image_suffix
from .lists import is_file
from .tables import DELIMITERS, Table
from .written_labels import words_of

#: Copies of a large set often lack a picture or two. More than this share means a wrong folder.
_MOST_ABSENT = 0.005
_ANSWERS = dict.fromkeys(("1", "1.0", "true", "yes", "same", "match", "genuine"), True) | dict.fromkeys(
    ("0", "0.0", "-1", "false", "no", "different", "mismatch", "impostor"), False
)
_ANSWER_HEADINGS = {"same", "issame", "match", "label", "target", "genuine"}


class Pairs(NamedTuple):
    first: list[str]
    second: list[str]
    same: Array
    #: The number of folds that the list's first line states, or None.
    folds: int | None
    #: For each path, its person, where the list names them.
    people: dict[str, str]
    #: The paths at which there is no file.
    absent: list[str]


def read_pairs(file: Path, folder: Path | None) -> Pairs:
    """Pictures are looked for in ``folder``, or else beside the list and in the folders there."""
    table = Table.of(file, lambda cells: bool(_entry(list(filter(None, cells)))) or len(_files(cells)) == 2)
    stated: list[int] = []
    pictures: list[tuple[str, str]] = []
    same: list[bool] = []
    answers_at: list[int] = []
    for line in (line for line in table.rows() if not line.text.lstrip(DELIMITERS + '"').startswith("#")):
        row = table.cells(line)
        # A line that was added by hand to a list with tabs may have spaces.
        row = row[0].split() if len(row) == 1 and _entry(row[0].split()) else row
        with blaming(table.place(line)):
            cells, files = list(filter(None, row)), _files(row)
            if len(files) == 2:
                # A table may have its columns in any order, and others beside them.
                cells = files + (
                    [row[at] for at in answers_at if at < len(row) and row[at] not in files]
                    or [cell for cell in cells if cell not in files]
                )
            if not same and len(cells) < 3 and all(map(str.isdecimal, cells)):
                stated = list(map(int, cells))
            elif (entry := _entry(cells)) is not None:
                pictures += entry[0]
                same.append(entry[1])
            elif same or files:
                raise ValueError(
                    "expected path,path,same with 1 or 0 (in a wider table, under the heading 'same'), "
                    "or LFW's name and two numbers, or two of each"
                )
            else:
                answers_at = [at for at, heading in enumerate(row) if words_of(heading) & _ANSWER_HEADINGS]
    if len(set(same)) < 2:
        raise ValueError(f"{file}: a list of pairs needs some of one person and some of two people")
    if stated and 2 * np.prod(stated, dtype=float) != len(same):
        raise ValueError(
            f"{file}: its first line promises {2 * np.prod(stated, dtype=float):.0f} pairs, and it has {len(same)}"
        )
    paths, absent = _located(file, [name for name, _ in pictures], folder)
    people = {path: person for path, (_, person) in zip(paths, pictures, strict=True) if person}
    folds = stated[0] if len(stated) == 2 and stated[0] > 1 else None
    return Pairs(paths[::2], paths[1::2], np.array(same), folds, people, absent)


def _files(cells: list[str]) -> list[str]:
    return list(filter(has_image_suffix, cells))


def _entry(cells: list[str]) -> tuple[list[tuple[str, str]], bool] | None:
    """Each picture's relative path and its person, if named; and whether the two are of one person."""
    if len(cells) == 3 and cells[1].isdecimal() and cells[2].isdecimal():
        cells = [cells[0], cells[1], cells[0], cells[2]]
    if len(cells) == 4 and cells[1].isdecimal() and cells[3].isdecimal():
        names = [(f"{name}/{name}_{int(number):04}", name) for name, number in (cells[:2], cells[2:])]
        return names, cells[0] == cells[2]
    if len(cells) == 3 and cells[2].lower() in _ANSWERS and ("." in cells[0] or not cells[2].isalpha()):
        return [(cell.replace("\\", "/"), "") for cell in cells[:2]], _ANSWERS[cells[2].lower()]
    return None


def _located(file: Path, names: list[str], folder: Path | None) -> tuple[list[str], list[str]]:
    """Each picture's path, and those that are absent."""

    def find(path: Path) -> str:
        return next(filter(is_file, (f"{path}{suffix}" for suffix in ("", *IMAGE_SUFFIXES))), "")

    folders = [folder, file.parent] if folder else [file.parent, *sorted(filter(Path.is_dir, file.parent.iterdir()))]
    root = next((root for root in folders if any(find(root / name) for name in names[:10])), folders[0])
    paths, absent = {}, []
    for name in dict.fromkeys(names):
        paths[name] = find(root / name) or str(root / name)
        if not is_file(paths[name]):
            absent.append(paths[name])
            if len(absent) > _MOST_ABSENT * len(names):
                raise FileNotFoundError(f"{file}: no such picture: {absent[0]}")
    return [paths[name] for name in names], absent
