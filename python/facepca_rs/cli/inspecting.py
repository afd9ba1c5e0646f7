"""Commands that look into a model or a data set."""

from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .. import jobs
from .._base.notes import listed
from . import options, terminal

#: Names listed in a table; JSON has them all.
_MOST_LISTED = 50


def reconstruct(
    source: Annotated[
        Path,
        Argument(metavar="MODEL", help="An eigenfaces or 2DPCA model, or a data set to fit eigenfaces on."),
    ],
    images: options.Pictures,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The PNG file to write.")],
    components: Annotated[
        list[str] | None,
        Option(
            metavar="AMOUNTS",
            help="How many to rebuild from; repeat it, or use commas, for more columns. All by default.",
        ),
    ] = None,
    size: options.Size = None,
    person: options.Person = None,
    photos: options.FindFaces = False,
    color: Annotated[bool, Option("--color", help="Fit the eigenfaces of a data set in colour.")] = False,
    as_json: options.Json = False,
) -> None:
    """Rebuild pictures from a few components, and write each beside its original."""
    amounts = [options.parse_components(text) for texts in components or [] for text in texts.split(",")] or [None]
    with terminal.progress_bar():
        errors = jobs.reconstruct_files(
            source, images, output, amounts, size=options.parse_size(size), person=person, photos=photos, color=color
        )
    if as_json:
        return terminal.show_json(
            [{"path": str(path), "components": amounts, "rms_errors": row} for path, row in errors.items()]
        )
    columns = [f"RMS error, {amount or 'all'}" for amount in amounts]
    terminal.show_table(
        ["Picture", *columns], ([path, *(f"{error:.2f}" for error in row)] for path, row in errors.items())
    )
    return terminal.say(f"Wrote {output}")


def info(
    path: Annotated[Path | None, Argument(metavar="PATH", help="A model file or a data set.")] = None,
    size: options.Size = None,
    person: options.Person = None,
    photos: options.FindFaces = False,
    as_json: options.Json = False,
) -> None:
    """Describe a model, a data set or, with no path, this installation."""
    with terminal.progress_bar():
        facts = jobs.describe(path, size=options.parse_size(size), person=person, photos=photos)
    if as_json:
        return terminal.show_json(facts)
    labels, skipped, pictures, suspects = (
        facts.pop(name, []) for name in ("labels", "skipped", "pictures", "suspects")
    )
    rows = [(name.replace("_", " "), value) for name, value in facts.items() if value is not None]
    rows += [("labels", listed(labels, _MOST_LISTED))] * bool(labels) + [("skipped", item) for item in skipped]
    terminal.show_table(["", ""], rows)
    if pictures:
        likenesses = {(one["label"], one["source"]): one["looks_like"] for one in suspects}
        counts, order = (
            Counter((one["label"], one["source"]) for one in pictures),
            {name: at for at, name in enumerate(labels)},
        )
        terminal.say("")
        terminal.show_table(
            ["Person", "Picture", "Templates", *["Looks like"] * bool(suspects)],
            (
                [
                    label,
                    source or "(no file)",
                    counts[label, source],
                    *[likenesses.get((label, source), "")] * bool(suspects),
                ]
                for label, source in sorted(counts, key=lambda picture: order[picture[0]])
            ),
        )
    return None
