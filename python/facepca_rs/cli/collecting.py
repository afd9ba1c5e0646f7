"""Commands that turn photographs into folders of faces."""

from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Argument, Exit, Option

from .. import jobs
from ..datasets.inventory import CONTACT_SHEET
from ..pictures.naming import Skipped
from . import options, terminal

Folder = Annotated[Path, Option("--output", "-o", metavar="FOLDER", help="The folder to write into.")]


def group(
    folders: Annotated[list[Path], Argument(metavar="FOLDER...", help="Folders of photographs, or photographs.")],
    output: Folder,
    min_faces: Annotated[int, Option(metavar="COUNT", help="Write only the groups with at least so many faces.")] = 1,
    as_json: options.Json = False,
) -> None:
    """Find the people in unlabelled photographs, and write a folder of faces for each."""
    with terminal.progress_bar():
        found = jobs.group(folders, output, min_faces=min_faces)
    sizes, faceless = np.bincount(found.groups), sum(one.reason == "no face found" for one in found.skipped)
    if as_json:
        counts = {"faces": len(found.paths), "groups": len(sizes), "sizes": sizes.tolist()}
        terminal.show_json(counts | _listing(output, found.skipped, found.errors))
    else:
        terminal.say(
            f"Found {len(found.paths)} face(s) in {len(set(found.paths))} picture(s); {faceless} more had no face."
        )
        terminal.say(
            f"Wrote {np.sum(sizes >= min_faces)} of {len(sizes)} group(s) into {output}; see {output / CONTACT_SHEET}"
        )
        if np.any(sizes >= min_faces):
            terminal.say(f"Rename the folders that matter and delete the others. Then: facepca train {output} -o MODEL")
    _end(found.errors)


def crop(
    data: options.Data,
    output: Folder,
    size: options.Size = None,
    person: options.Person = None,
    as_json: options.Json = False,
) -> None:
    """Write each photograph's subject, aligned and grey, into a folder for each person."""
    with terminal.progress_bar():
        labels, skipped, errors = jobs.crop(data, output, size=options.parse_size(size), person=person)
    if as_json:
        terminal.show_json({"pictures": len(labels), "people": len(set(labels))} | _listing(output, skipped, errors))
    else:
        terminal.say(f"Wrote {len(labels)} face(s) of {terminal.counted_people(len(set(labels)))} into {output}")
    _end(errors)


def _listing(output: Path, skipped: list[Skipped], errors: list[Skipped]) -> dict[str, object]:
    return {
        "folder": str(output),
        "skipped": [item._asdict() for item in skipped],
        "errors": [{"path": path, "error": reason} for path, reason in errors],
    }


def _end(errors: list[Skipped]) -> None:
    for path, reason in errors:
        terminal.note(f"error: {path}: {reason}")
    if errors:
        raise Exit(1)
