"""Commands that look into a model or a data set."""

from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from .. import jobs
from .._base.notes import listed
from . import options, terminal

#: Names listed in a table; JSON has them all.
_MOST_LISTED = 50


@options.with_recipe
def reconstruct(
    source: Annotated[
        Path,
        Argument(metavar="MODEL", help="A model that can rebuild pictures, or pictures to fit one on."),
    ],
    images: options.Pictures,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The PNG file to write.")],
    recipe: options.FeatureRecipe,
    method: Annotated[
        str | None, Option(metavar="NAME", help="What to fit on pictures: eigenfaces by default.")
    ] = None,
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
    color: Annotated[bool, Option("--color", help="Fit on the pictures in colour.")] = False,
    as_json: options.Json = False,
) -> None:
    """Rebuild pictures from a few components, and write each beside its original."""
    amounts = [options.parse_components(text) for texts in components or [] for text in texts.split(",")] or [None]
    features = None
    if method or recipe != options.FeatureRecipe():
        features, *others = recipe.features([method or "eigenfaces"]).values()
        if others:
            raise BadParameter("give one method", param_hint="--method")
        # The columns' amounts decide, and not the share that suits recognition.
        features.set_params(**dict.fromkeys(features.get_params().keys() & {"n_components"}))
    with terminal.progress_bar():
        errors = jobs.reconstruct_files(
            source,
            images,
            output,
            amounts,
            features=features,
            size=options.parse_size(size),
            person=person,
            photos=photos,
            color=color,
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
