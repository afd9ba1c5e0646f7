"""Tables for people, JSON for programs, and progress bars. Rich is imported only when it is used."""

import json
import sys
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from .._base.progress import progress

#: Control characters, line breaks, undecodable bytes, and the marks that reorder a line.
_UNPRINTABLE = {"Cc", "Zl", "Zp", "Cs"}
_REORDERING = {"LRE", "RLE", "LRO", "RLO", "LRI", "RLI", "FSI", "PDF", "PDI"}


def printable(value: object) -> str:
    """A name as text that cannot steer the terminal."""

    def is_safe(character: str) -> bool:
        return (
            unicodedata.category(character) not in _UNPRINTABLE
            and unicodedata.bidirectional(character) not in _REORDERING
        )

    text = "".join(character if is_safe(character) else ascii(character)[1:-1] for character in str(value))
    return text.encode(sys.stdout.encoding, "backslashreplace").decode(sys.stdout.encoding)


def listed(names: Sequence[object], most: int) -> str:
    return ", ".join(map(str, [*names[:most], "..."] if names[most:] else names))


def counted_people(count: int) -> str:
    return f"{count} {'person' if count == 1 else 'people'}"


def say_read(counts: dict[str, int]) -> None:
    say(f"Read {counts['pictures']} picture(s) of {counted_people(counts['people'])}")


def say(message: str) -> None:
    print(printable(message))


def note(message: str) -> None:
    print(printable(message), file=sys.stderr)


def show_json(result: Any) -> None:
    print(json.dumps(result, indent=2, allow_nan=False))


def show_json_list(items: Iterable[Any]) -> None:
    """One item a line, as it comes, so that a long video takes no memory."""
    opening = "["
    for item in items:
        print(opening, "\n  ", json.dumps(item, allow_nan=False), sep="", end="")
        opening = ","
    print("[]" if opening == "[" else "\n]")


def show_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(
        *(Column(name, overflow="fold") for name in columns),
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        show_header=any(columns),
    )
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    # In a pipe, a row stays on one line.
    console = Console(width=None if sys.stdout.isatty() else 100_000)
    with console.capture() as drawn:
        console.print(table)
    print(*(line.rstrip() for line in drawn.get().splitlines()), sep="\n")


@contextmanager
def progress_bar() -> Iterator[None]:
    """Shows the library's progress reports, on a terminal only."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=1.0, visible=False)
        with progress(lambda stage, done: bar.update(task, description=stage, completed=done, visible=True)):
            yield
