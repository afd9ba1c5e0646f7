"""Measures recognizers on a data set's files."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

from .._base.atomic import write_atomically
from .._base.errors import blaming
from .._base.notes import harmless, note
from .._base.types import Size
from .._core import InputError
from ..datasets.opening import Pattern
from ..datasets.pair_lists import read_pairs
from ..datasets.synthetic import synthetic_faces
from ..datasets.unlabelled import StrPath
from ..evaluation.comparison import compare
from ..evaluation.components import has_no_components
from ..evaluation.pairs import evaluate_pairs
from ..evaluation.protocols import suited_protocol
from ..evaluation.run import evaluate
from ..evaluation.sweeps import Sweep, refuse_unsweepable, sweep
from ..photos.recognizer import PhotoRecognizer
from ..photos.survey import without_subject
from ..pictures.naming import Skipped
from ..pictures.stacking import LARGEST_CROP, file_jobs, usual_side
from ..recognition.methods import all_method_names
from ..recognition.recognizer import FaceRecognizer
from . import tables
from .data import Data, Methods, note_left_out, read_data, usual_methods
from .outputs import SOFTWARE, Inputs, check_output, is_our_picture, is_our_report

#: Where the report's curves of accuracy against components are measured.
_CURVE = (1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 70, 100, 150, 200)
#: A component of 2DPCA is a whole column, so its curve is flat, and costly, much sooner.
_CURVES = {"2dpca": _CURVE[:7], "2d2pca": _CURVE[:9]}
_DEMO_PICTURES = ("mean-face", "eigenfaces", "reconstructions")


class Assessment(NamedTuple):
    #: Each method's ``Evaluation`` or ``PairEvaluation``.
    results: dict[str, Any]
    #: What was read, and whether faces were first found and aligned.
    facts: dict[str, Any]
    files: list[Path]

    def summaries(self) -> list[dict[str, Any]]:
        """Each method's main figures, and from the second on its comparison with the first."""
        results = list(self.results.values())
        return [
            {"method": name}
            | result.summary()
            | ({"against_first": compare(result, results[0])._asdict()} if place else {})
            for place, (name, result) in enumerate(self.results.items())
        ]


def _all_methods(photographs: bool) -> dict[str, FaceRecognizer]:
    return {name: FaceRecognizer(name) for name in all_method_names(photographs)}


def assess(
    data: StrPath,
    methods: Methods = usual_methods,
    protocol: str | None = None,
    *,
    test: StrPath | None = None,
    size: Size | None = None,
    person: Pattern = None,
    photos: bool | None = None,
    scores: StrPath | None = None,
    **settings: Any,
) -> Assessment:
    """Evaluate named recognizers on the same splits of a data set. ``scores`` is a CSV file for every trial.

    ``test`` is a second data set to test on.
    ``methods`` may be a function that gets whether the pictures are photographs. ``settings`` go to ``evaluate``.
    """
    files = _checked_scores(scores)
    read = _read(data, test, methods, size, person, photos)
    with blaming(data):
        results = {name: _measure(read, name, protocol, **settings) for name in read.recognizers}
    for file in files:
        tables.write_probes(file, results, read.faces.paths)
    return Assessment(results, read.facts, files)


def assess_pairs(
    folder: StrPath,
    lists: Sequence[StrPath],
    methods: Methods = usual_methods,
    *,
    size: Size | None = None,
    photos: bool | None = None,
    scores: StrPath | None = None,
) -> Assessment:
    """As ``assess``, for one list of pairs in ``folder``, or for a training and a test list."""
    files, folder = _checked_scores(scores), Path(folder).expanduser()
    if len(lists) not in (1, 2):
        raise ValueError("give one list of pairs, or a training list and then a test list")
    if not folder.is_dir():
        raise NotADirectoryError(f"{folder}: with a list of pairs, give the folder that holds the pictures")
    *training, test = sorted(
        map(Path, lists), key=lambda path: ("test" in path.name.lower()) - ("train" in path.name.lower())
    )
    if photos is None:
        listed = read_pairs(test, folder)
        photos = usual_side([path for path in listed.first if path not in listed.absent], file_jobs) > LARGEST_CROP
    results = {
        name: evaluate_pairs(
            PhotoRecognizer(model) if photos else model,
            test,
            training=next(iter(training), None),
            folder=folder,
            size=size,
        )
        for name, model in (methods(photos) if callable(methods) else methods).items()
    }
    note_left_out([Skipped(path, "no such file") for path in next(iter(results.values())).absent])
    for file in files:
        tables.write_pairs(file, results)
    return Assessment(results, {"photographs": photos}, files)


def sweep_data(
    data: StrPath,
    methods: Methods,
    pictures: Iterable[int],
    *,
    components: Iterable[int] = (),
    test: StrPath | None = None,
    size: Size | None = None,
    person: Pattern = None,
    photos: bool | None = None,
    **settings: Any,
) -> tuple[Sweep, dict[str, Any]]:
    """``sweep`` on a data set's files. Also gives the facts of what was read."""
    read, table = _read(data, test, methods, size, person, photos), Sweep([], {})
    pictures, components = list(pictures), list(components)
    refuse_unsweepable(read.recognizers, components)
    for name in read.recognizers:
        recognizer, images, labels, test_set = read.trial(name)
        counts = [] if has_no_components(recognizer) else components
        with blaming(data):
            part = sweep({name: recognizer}, images, labels, pictures, test=test_set, components=counts, **settings)
        table.rows.extend(row._replace(photographs=read.facts["photographs"]) for row in part.rows)
        table.out_of_reach.update(part.out_of_reach)
        table.settings.update(part.settings)
    return table, read.facts


def write_report(
    data: StrPath,
    output: StrPath,
    methods: Methods | None = None,
    protocol: str | None = None,
    *,
    test: StrPath | None = None,
    size: Size | None = None,
    person: Pattern = None,
    photos: bool | None = None,
    repeats: int = 3,
    seed: int = 0,
) -> Assessment:
    """Write one self-contained HTML page of a data set's eigenfaces, accuracy and misses, of all methods by default."""
    from ..report import render_report

    check_output(output := Path(output).expanduser(), "report", is_our_report)
    read = _read(data, test, methods or _all_methods, size, person, photos, with_examples=True)
    with blaming(data):
        results = _measure_with_curves(read, protocol, bool(methods or protocol), repeats=repeats, seed=seed)
        page = render_report(read.faces, results, title=_title(data), photographs=read.examples)
    write_atomically(output, [page.encode(errors="backslashreplace")])
    return Assessment(results, read.facts, [output])


def write_demo(
    data: StrPath | None = None,
    output: StrPath = "facepca-demo",
    methods: Methods | None = None,
    *,
    size: Size | None = None,
    person: Pattern = None,
    photos: bool | None = None,
) -> Assessment:
    """Compare the methods on a data set, or on synthetic faces, and write their pictures and a report."""
    from ..report import overview_figures, render_report

    folder, chosen = Path(output).expanduser(), methods or _all_methods
    page_path, pictures = folder / "report.html", {name: folder / f"{name}.png" for name in _DEMO_PICTURES}
    if data is None:
        read = Data(synthetic_faces(), dict(chosen(False) if callable(chosen) else chosen))
    else:
        Inputs([Path(data).expanduser()]).refuse(folder)
        read = _read(data, None, chosen, size, person, photos, with_examples=True)
    folder.mkdir(parents=True, exist_ok=True)
    check_output(page_path, "report", is_our_report)
    for path in pictures.values():
        check_output(path, "picture", is_our_picture)
    with blaming(data or folder):
        results = _measure_with_curves(read, None, strict=bool(methods))
        page = render_report(read.faces, results, title=_title(data), photographs=read.examples)
        figures = overview_figures(read.faces)
    write_atomically(page_path, [page.encode(errors="backslashreplace")])
    for name, path in pictures.items():
        figures[name].savefig(content := BytesIO(), format="png", metadata={"Software": SOFTWARE})
        write_atomically(path, [content.getbuffer()])
    return Assessment(results, read.facts | {"title": _title(data)}, [page_path, *pictures.values()])


def _title(data: StrPath | None) -> str:
    return "Synthetic faces, drawn by facepca_rs" if data is None else harmless(Path(data).resolve().name)


def _checked_scores(scores: StrPath | None) -> list[Path]:
    files = [] if scores is None else [Path(scores).expanduser()]
    for file in files:
        check_output(file, "table of scores", tables.is_our_table)
    return files


def _read(
    data: StrPath,
    test: StrPath | None,
    methods: Methods,
    size: Size | None,
    person: Pattern,
    photos: bool | None,
    with_examples: bool = False,
) -> Data:
    read = read_data(data, methods, size, person, photos, with_examples=with_examples)
    if test is not None:
        read = read.with_test_set(read_data(test, read.recognizers, size, person, read.facts["photographs"]))
    note_left_out(without_subject(read.photographs or []))
    return read


def _measure(read: Data, name: str, protocol: str | None, **settings: Any) -> Any:
    recognizer, images, labels, test = read.trial(name)
    protocol = protocol or (None if test else suited_protocol(labels))
    try:
        result = evaluate(recognizer, images, labels, protocol, test=test, **settings)
    except InputError as error:
        part = f"the training part of {protocol}" if protocol else "the training part"
        raise ValueError(f"{error} (for {name}, in {part})") from error
    return replace(result, photographs=read.facts["photographs"])


def _measure_with_curves(read: Data, protocol: str | None, strict: bool, **settings: Any) -> dict[str, Any]:
    """Unless ``strict``, a method that this set is too small for is left out, with a note."""
    results = {}
    for name, recognizer in read.recognizers.items():
        try:
            counts = () if has_no_components(recognizer) else _CURVES.get(name, _CURVE)
            results[name] = _measure(read, name, protocol, components=counts, **settings)
        except ValueError as error:
            if strict:
                raise
            note(f"{name} is left out: {error}")
    return results
