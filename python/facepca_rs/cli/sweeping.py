"""The command that tabulates accuracy by training size and components."""

import re
from typing import Annotated

from typer import BadParameter, Option

from .. import jobs
from ..evaluation.display import results_table
from . import options, terminal

_MOST_VALUES = 10_000


@options.with_recipe
def sweep(
    data: options.Data,
    recipe: options.Recipe,
    methods: options.Methods = None,
    pictures: Annotated[
        str, Option(metavar="COUNTS", help="Training pictures per person, such as 1-5 or 2,4,8.")
    ] = "1-5",
    components: Annotated[
        str | None, Option(metavar="COUNTS", help="Counts to try, such as 1-10,20,50. By default, the method's own.")
    ] = None,
    protocol: Annotated[
        str, Option(metavar="first|random", help="Train on each person's first, or on random, pictures.")
    ] = "first",
    test: options.Test = None,
    best: Annotated[bool, Option("--best", help="Show only the most accurate count of each method and size.")] = False,
    keep_duplicates: options.KeepDuplicates = False,
    repeats: options.Repeats = 10,
    seed: options.Seed = 0,
    size: options.Size = None,
    person: options.Person = None,
    photos: options.Photos = None,
    as_json: options.Json = False,
) -> None:
    """Measure accuracy and time with each number of training pictures and of components."""
    chosen = recipe.methods(methods, lambda photographs: ["eigenfaces", "2dpca"])
    sizes, counts = _numbers(pictures, "--pictures"), _numbers(components, "--components") if components else []
    with terminal.progress_bar():
        table, facts = jobs.sweep_data(
            data,
            chosen,
            sizes,
            size=options.parse_size(size),
            person=person,
            photos=photos,
            test=test,
            components=counts,
            protocol=protocol,
            repeats=repeats,
            seed=seed,
            keep_duplicates=keep_duplicates,
        )
    for remark in table._remarks:
        terminal.note(remark)
    rows = table.best if best else table.rows
    if as_json:
        return terminal.show_json(facts | {"settings": table.settings, "results": [row._asdict() for row in rows]})
    terminal.say_read(facts)
    return terminal.show_table(*results_table([row._asdict() for row in rows]))


def _numbers(text: str, option: str) -> list[int]:
    numbers: list[int] = []
    for part in text.split(","):
        ends = re.fullmatch(r"\s*([0-9]{1,9})\s*(?:[-\u2013]\s*([0-9]{1,9})\s*)?", part)
        if not ends or not (run := range(int(ends[1]), int(ends[2] or ends[1]) + 1)):
            raise BadParameter(f"{part!r} is not a number, or a range such as 1-5", param_hint=option)
        if len(numbers) + len(run) > _MOST_VALUES:
            raise BadParameter(f"give at most {_MOST_VALUES:,} values", param_hint=option)
        numbers += run
    return numbers
