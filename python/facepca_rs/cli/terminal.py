"""Tables for people, JSON for programs, and progress bars. Rich is imported only when it is used."""

import json
import logging
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from .._base.notes import harmless
from .._base.progress import progress
from .._base.tables import Table

_OPTIONS = {
    "size=(height, width)": "--size HEIGHTxWIDTH",
    "find_faces=True": "--photos",
    "photos=False": "--cropped",
    "cropped=True": "--cropped",
    "overwrite=True": "--overwrite",
    "trust=True": "--trust",
    "font=": "--font FILE",
    "person='": "--person '",
    "person=": "--person",
}


def printable(value: object) -> str:
    return harmless(value).encode(sys.stdout.encoding, "backslashreplace").decode(sys.stdout.encoding)


def in_options(message: str) -> str:
    """The library's advice, with its arguments as the commands spell them."""
    for argument, option in _OPTIONS.items():
        message = message.replace(argument, option)
    return message


class Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(in_options(record.getMessage()))


def counted_people(count: int) -> str:
    return f"{count} {'person' if count == 1 else 'people'}"


def say_read(counts: dict[str, Any]) -> None:
    if "people" in counts:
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
    try:
        for item in items:
            print(opening, "\n  ", json.dumps(item, allow_nan=False), sep="", end="")
            opening = ","
    finally:
        # What was printed before an error stays valid.
        if opening != "[":
            print("\n]")
    if opening == "[":
        print("[]")


def show_table(columns: Sequence[str], rows: Iterable[Sequence[object]], notes: Sequence[str] = ()) -> None:
    table = Table(columns, [list(map(printable, row)) for row in rows], list(map(printable, notes)))
    # In a pipe, a row stays on one line.
    print(table.text(shutil.get_terminal_size().columns) if sys.stdout.isatty() else table.text())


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
