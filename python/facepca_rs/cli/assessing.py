"""Commands that measure recognizers on a data set."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Option

from .. import jobs
from ..evaluation.display import results_table
from ..recognition.methods import all_method_names
from . import options, terminal

if TYPE_CHECKING:
    from ..jobs.assessment import Assessment
    from ..jobs.data import Methods


@options.with_recipe
def evaluate(
    data: options.Data,
    recipe: options.Recipe,
    methods: options.Methods = None,
    protocol: options.Protocol = None,
    test: options.Test = None,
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
    scores: Annotated[Path | None, Option(metavar="FILE", help="Write every trial to this CSV file.")] = None,
    as_json: options.Json = False,
) -> None:
    """Measure the accuracy of one or more methods on pictures that they were not trained on."""
    chosen = recipe.methods(methods)
    reading: dict[str, Any] = {"size": options.parse_size(size), "photos": photos, "scores": scores}
    if pairs and (protocol or test or person or pairs[2:]):
        raise BadParameter("give one list or two, and none of --protocol, --test and --person", param_hint="--pairs")
    with terminal.progress_bar():
        if pairs:
            found = jobs.assess_pairs(data, pairs, chosen, **reading)
        else:
            found = jobs.assess(
                data,
                chosen,
                protocol,
                test=test,
                person=person,
                repeats=repeats,
                seed=seed,
                keep_duplicates=keep_duplicates,
                **reading,
            )
    _show(found, as_json)


@options.with_recipe
def report(
    data: options.Data,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The HTML file to write.")],
    recipe: options.Recipe,
    methods: options.Methods = None,
    protocol: options.Protocol = None,
    test: options.Test = None,
    repeats: options.Repeats = 3,
    seed: options.Seed = 0,
    size: options.Size = None,
    person: options.Person = None,
    photos: options.Photos = None,
    as_json: options.Json = False,
) -> None:
    """Write one self-contained HTML page of a data set's eigenfaces, accuracy and misses."""
    with terminal.progress_bar():
        found = jobs.write_report(
            data,
            output,
            _unless_default(recipe, methods),
            protocol,
            test=test,
            size=options.parse_size(size),
            person=person,
            photos=photos,
            repeats=repeats,
            seed=seed,
        )
    _show(found, as_json)


@options.with_recipe
def demo(
    recipe: options.Recipe,
    data: Annotated[
        Path | None, Argument(metavar="DATA", help="A real data set to use instead of the drawn one.")
    ] = None,
    output: Annotated[Path, Option("--output", "-o", metavar="FOLDER", help="The folder to write into.")] = Path(
        "facepca-demo"
    ),
    methods: options.Methods = None,
    size: options.Size = None,
    person: options.Person = None,
    photos: options.Photos = None,
    as_json: options.Json = False,
) -> None:
    """Compare the methods on synthetic faces, and write their pictures and a report."""
    with terminal.progress_bar():
        found = jobs.write_demo(
            data, output, _unless_default(recipe, methods), size=options.parse_size(size), person=person, photos=photos
        )
    if not as_json:
        terminal.say(found.facts["title"])
    _show(found, as_json)


def _unless_default(recipe: options.Recipe, methods: list[str] | None) -> Methods | None:
    return recipe.methods(methods, all_method_names) if methods or recipe != options.Recipe() else None


def _show(found: Assessment, as_json: bool) -> None:
    summaries, written = found.summaries(), found.files
    if as_json:
        files = {"files": list(map(str, written))} if written else {}
        return terminal.show_json((summaries[0] if summaries else {}) | found.facts | {"results": summaries} | files)

    terminal.say_read(found.facts)
    if summaries:
        terminal.show_table(*results_table(summaries))
        for row in summaries[1:]:
            difference, (low, high), p_value, *_ = row["against_first"].values()
            terminal.say(
                f"{row['method']} against {summaries[0]['method']}: {100 * difference:+.1f} points "
                f"({100 * low:+.1f} to {100 * high:+.1f}), p = {p_value:.2g}"
            )
    for path in written:
        terminal.say(f"Wrote {path}")
    return None
