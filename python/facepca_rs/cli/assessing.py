"""Commands that measure recognizers on a data set."""

from collections.abc import Mapping, Sequence
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Option

from .._base.atomic import write_atomically
from .._base.errors import blaming
from .._core import InputError
from ..photos.recognizer import PhotoRecognizer
from ..pictures.naming import Skipped
from ..recognition.methods import METHODS
from ..recognition.recognizer import FaceRecognizer
from . import data as reading
from . import files, options, scores, terminal

if TYPE_CHECKING:
    from ..datasets.faces import Faces
    from ..evaluation.result import Evaluation

#: Where the report's curves of accuracy against components are measured.
_CURVE = (1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 70, 100, 150, 200)
#: A component of 2DPCA is a whole column, so its curve is flat, and costly, much sooner.
_CURVES = {"pcanet": (), "2dpca": _CURVE[:7], "2d2pca": _CURVE[:9]}
_DEMO_PICTURES = ("mean-face", "eigenfaces", "reconstructions")


def evaluate(
    data: options.Data,
    methods: options.Methods = None,
    protocol: options.Protocol = None,
    components: options.Components = None,
    metric: options.Metric = None,
    side: options.Side = None,
    whiten: options.Whiten = False,
    standardize: options.Standardize = False,
    skip: options.Skip = 0,
    average_per_person: options.Average = False,
    false_accept_rate: options.Rate = "0.01",
    repeats: options.Repeats = 10,
    seed: options.Seed = 0,
    size: options.Size = None,
    person: options.Person = None,
    photos: options.Photos = None,
    pairs: Annotated[
        list[Path] | None,
        Option(
            metavar="FILE", help="Verify the pairs of this list, in DATA. Give it twice for a training and a test list."
        ),
    ] = None,
    keep_duplicates: options.KeepDuplicates = False,
    trials: Annotated[
        Path | None, Option("--scores", metavar="FILE", help="Write every trial to this CSV file.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Measure the accuracy of one or more methods on pictures that they were not trained on."""
    recipe = options.Recipe(components, metric, side, whiten, standardize, skip, average_per_person, false_accept_rate)
    recognizers = recipe.recognizers(methods or ["pcanet"])
    if trials:
        files.check_output(trials, "table of scores", scores.is_our_table)
    if pairs:
        if protocol or person:
            raise BadParameter("a list of pairs takes neither --protocol nor --person", param_hint="--pairs")
        results = _evaluate_pairs(data, pairs, recognizers, size, photos)
        if trials:
            scores.write_pairs(trials, results)
        return _show(results, as_json, {}, [trials] if trials else [])
    with terminal.progress_bar():
        read = reading.read_for(recognizers, data, size, person, photos, to_evaluate=True)
        with blaming(data):
            results = {
                name: _measure(model, read.faces, protocol, repeats=repeats, seed=seed, keep_duplicates=keep_duplicates)
                for name, model in recognizers.items()
            }
    if trials:
        scores.write_probes(trials, results, read.faces.paths)
    return _show(results, as_json, read.counts, [trials] if trials else [])


def report(
    data: options.Data,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The HTML file to write.")],
    methods: options.Methods = None,
    protocol: options.Protocol = None,
    components: options.Components = None,
    metric: options.Metric = None,
    repeats: options.Repeats = 3,
    seed: options.Seed = 0,
    size: options.Size = None,
    person: options.Person = None,
    photos: options.Photos = None,
    as_json: options.Json = False,
) -> None:
    """Write one self-contained HTML page of a data set's eigenfaces, accuracy and misses."""
    from ..report import render_report

    recognizers = options.Recipe(components, metric).recognizers(methods or _default_first())
    files.check_output(output, "report", files.is_our_report)
    with terminal.progress_bar():
        read = reading.read_for(recognizers, data, size, person, photos, to_report=True)
        faces = read.faces
        with blaming(data):
            results = _measure_all(
                recognizers,
                faces,
                protocol,
                strict=bool(methods or protocol or components or metric),
                repeats=repeats,
                seed=seed,
            )
            page = render_report(
                faces, results, title=terminal.printable(data.resolve().name), photographs=read.examples
            )
    write_atomically(output, [page.encode(errors="backslashreplace")])
    _show(results, as_json, read.counts, [output])


def demo(
    data: Annotated[
        Path | None, Argument(metavar="DATA", help="A real data set to use instead of the drawn one.")
    ] = None,
    output: Annotated[Path, Option("--output", "-o", metavar="FOLDER", help="The folder to write into.")] = Path(
        "facepca-demo"
    ),
    size: options.Size = None,
    person: options.Person = None,
    photos: options.Photos = None,
    as_json: options.Json = False,
) -> None:
    """Compare the methods on synthetic faces, and write their pictures and a report."""
    from ..datasets.synthetic import synthetic_faces
    from ..report import overview_figures, render_report

    page_path, pictures = output / "report.html", {name: output / f"{name}.png" for name in _DEMO_PICTURES}
    with terminal.progress_bar():
        recognizers = options.Recipe().recognizers(_default_first())
        if data is None:
            read = reading.Data(synthetic_faces(), None, {})
        else:
            read = reading.read_for(recognizers, data, size, person, photos, to_report=True)
        faces = read.faces
        title = "Synthetic faces, drawn by facepca_rs" if data is None else terminal.printable(data.resolve().name)
        output.mkdir(parents=True, exist_ok=True)
        files.check_output(page_path, "report", files.is_our_report)
        for path in pictures.values():
            files.check_output(path, "picture", files.is_our_picture)
        with blaming(data or output):
            results = _measure_all(recognizers, faces, None, strict=False)
            page, figures = (
                render_report(faces, results, title=title, photographs=read.examples),
                overview_figures(faces),
            )
    write_atomically(page_path, [page.encode(errors="backslashreplace")])
    for name, path in pictures.items():
        figures[name].savefig(content := BytesIO(), format="png", metadata={"Software": files.SOFTWARE})
        write_atomically(path, [content.getbuffer()])
    if not as_json:
        terminal.say(title)
    _show(results, as_json, read.counts, [page_path, *pictures.values()])


def _evaluate_pairs(
    folder: Path,
    lists: list[Path],
    recognizers: dict[str, FaceRecognizer],
    size: str | None,
    photos: bool | None,
) -> dict[str, Any]:
    from ..datasets.pair_lists import read_pairs
    from ..evaluation.pairs import evaluate_pairs

    if len(lists) > 2:
        raise BadParameter("give one list, or a training list and then a test list", param_hint="--pairs")
    if not folder.is_dir():
        raise NotADirectoryError(f"{folder}: with --pairs, DATA is the folder that holds the pictures")
    *training, test = sorted(lists, key=lambda path: ("test" in path.name.lower()) - ("train" in path.name.lower()))
    if photos is None:
        listed = read_pairs(test, folder)
        photos = reading.are_photographs([path for path in listed.first if path not in listed.absent])
    if photos:
        options.suited_to_photographs(recognizers)
    settings: dict[str, Any] = {
        "training": next(iter(training), None),
        "folder": folder,
        "size": options.parse_size(size),
    }
    with terminal.progress_bar():
        results = {
            name: evaluate_pairs(PhotoRecognizer(model) if photos else model, test, **settings)
            for name, model in recognizers.items()
        }
    reading.note_left_out([Skipped(path, "no such file") for path in next(iter(results.values())).absent])
    return results


def _default_first() -> list[str]:
    return sorted(METHODS, key=lambda name: name != "pcanet")


def _measure(recognizer: FaceRecognizer, faces: "Faces[Any]", protocol: str | None, **settings: Any) -> "Evaluation":
    from ..evaluation.protocols import suited_protocol
    from ..evaluation.run import evaluate

    protocol = protocol or suited_protocol(faces.labels)
    try:
        return evaluate(recognizer, faces.images, faces.labels, protocol, **settings)
    except InputError as error:
        raise ValueError(f"{error} (in the training part of {protocol})") from error


def _measure_all(
    recognizers: dict[str, FaceRecognizer],
    faces: "Faces[Any]",
    protocol: str | None,
    strict: bool,
    **settings: Any,
) -> dict[str, "Evaluation"]:
    """Unless ``strict``, a method that this set is too small for is left out, with a note."""
    results = {}
    for name, recognizer in recognizers.items():
        try:
            results[name] = _measure(recognizer, faces, protocol, components=_CURVES.get(name, _CURVE), **settings)
        except ValueError as error:
            if strict:
                raise
            terminal.note(f"{name} is left out: {error}")
    return results


def _show(results: Mapping[str, Any], as_json: bool, counts: dict[str, int], written: Sequence[Path] = ()) -> None:
    from ..evaluation.comparison import compare

    summaries: list[dict[str, Any]] = [{"method": name} | result.summary() for name, result in results.items()]
    evaluations = list(results.values())
    for summary, result in zip(summaries[1:], evaluations[1:], strict=True):
        summary["against_first"] = compare(result, evaluations[0])._asdict()
    if as_json:
        first = summaries[0] if summaries else {}
        return terminal.show_json(
            first | counts | {"results": summaries} | ({"files": list(map(str, written))} if written else {})
        )

    def percent(share: float | None) -> str:
        return "" if share is None else f"{100 * share:.2f} %"

    def span(ends: tuple[float, float] | None) -> str:
        return f"{100 * ends[0]:.1f}-{100 * ends[1]:.1f}" if ends else ""

    if counts:
        terminal.say_read(counts)
    if summaries:
        shares = {
            "Accuracy": "accuracy",
            "EER": "eer",
            "Identified": "identification_rate",
            "Strangers named": "false_accept_rate",
        }
        shares = {heading: key for heading, key in shares.items() if summaries[0].get(key) is not None}
        terminal.show_table(
            ["Method", "Protocol", *shares, "Accuracy, 95 % interval", "EER, 95 % interval", "Trials"],
            (
                [
                    row["method"],
                    row["protocol"],
                    *(percent(row[key]) for key in shares.values()),
                    span(row["interval"]),
                    span(row["eer_interval"]),
                    row["trials"],
                ]
                for row in summaries
            ),
        )
        for row in summaries[1:]:
            difference, (low, high), p_value, *_ = row["against_first"].values()
            terminal.say(
                f"{row['method']} against {summaries[0]['method']}: {100 * difference:+.1f} points "
                f"({100 * low:+.1f} to {100 * high:+.1f}), p = {p_value:.2g}"
            )
        for key, reason in (
            ("duplicates", "copies of training pictures"),
            ("unmatched", "their person's only picture"),
        ):
            if summaries[0].get(key):
                terminal.say(f"Not counted: {summaries[0][key]} picture(s) that are {reason}.")
        if missed := summaries[0]["missed"]:
            terminal.say(f"Counted as errors: {missed} with no face or no clear subject.")
    for path in written:
        terminal.say(f"Wrote {path}")
    return None
