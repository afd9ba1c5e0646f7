"""Results as CSV files, which a spreadsheet opens as they are."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .._base.atomic import write_atomically
from ..datasets.unlabelled import StrPath
from .outputs import check_output

if TYPE_CHECKING:
    from .identification import FileResult

_PROBES = "method,fold,picture,person,match,matched_person,distance,rank,correct,accepted"
_PAIRS = "method,fold,first,second,same,distance,threshold,correct"
_FACES = "path,label,nearest,distance,x,y,width,height,track,stranger,start,end,status,error"


def is_our_table(path: Path) -> bool:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.readline(200).strip() in (_PROBES, _PAIRS, _FACES)


def write_probes(path: Path, results: Mapping[str, Any], paths: Sequence[str]) -> None:
    """A stranger's trial has no rank, and is correct if it was not accepted."""

    def trials(result: Any) -> Iterator[Sequence[Any]]:
        enrolled = (result.folds, result.probes, result.matches, result.distances, result.ranks)
        strangers = (result.stranger_folds, result.stranger_probes, result.stranger_matches, result.stranger_distances)
        named = result.strangers_accepted
        for columns in (
            (*enrolled, result.correct, result.accepted),
            (*strangers, np.full(len(named), None), ~named, named),
        ):
            for fold, probe, match, *rest in zip(*(column.tolist() for column in columns), strict=True):
                yield fold, paths[probe], str(result.labels[probe]), paths[match], str(result.labels[match]), *rest

    _write(path, _PROBES, ((name, *trial) for name, result in results.items() for trial in trials(result)))


def write_pairs(path: Path, results: Mapping[str, Any]) -> None:
    def trials(result: Any) -> Iterator[Sequence[Any]]:
        columns = (result.folds, result.same, result.distances, result.thresholds, result.correct)
        for paths, fold, *rest in zip(result.paths, *(column.tolist() for column in columns), strict=True):
            yield fold, *paths, *rest

    _write(path, _PAIRS, ((name, *trial) for name, result in results.items() for trial in trials(result)))


def write_table(path: StrPath, results: Iterable[FileResult]) -> None:
    """A row for each face of a picture, each track of a video, and each enrolled person who is not in a video."""

    def rows(result: FileResult) -> Iterator[dict[str, Any]]:
        faces: list[Any] = result.appearances or result.matches
        for face in faces:
            names = {"label": None if face.label is None else str(face.label), "nearest": str(face.nearest)}
            box = dict(zip(("x", "y", "width", "height"), map(round, getattr(face, "box", ())), strict=False))
            times = {name: round(getattr(face, name), 3) for name in ("start", "end") if hasattr(face, name)}
            yield face._asdict() | names | box | times | {"status": "unknown" if face.label is None else "present"}
        yield from ({"label": str(label), "status": "absent"} for label in result.absent)
        if result.error or not faces:
            yield {"status": "error" if result.error else "no face", "error": result.error}

    check_output(file := Path(path).expanduser(), "table", is_our_table)
    columns = _FACES.split(",")[1:]
    _write(file, _FACES, ((str(result.path), *map(row.get, columns)) for result in results for row in rows(result)))


def _write(path: Path, header: str, rows: Iterator[Sequence[Any]]) -> None:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_cell, row) for row in rows)
    # Without the byte-order mark, Excel misreads every name that is not ASCII.
    write_atomically(path, [f"{header}\r\n{text.getvalue()}".encode("utf-8-sig", "backslashreplace")])


def _cell(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula, even in quotes."""
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return int(value) if isinstance(value, bool) else value
