"""The command that turns photographs into a cropped data set."""

import re
from pathlib import Path
from typing import Annotated

from PIL import Image
from typer import Option

from .._base.progress import report
from ..pictures.formats import has_image_suffix
from . import data as reading
from . import files, options, terminal


def crop(
    data: options.Data,
    output: Annotated[Path, Option("--output", "-o", metavar="FOLDER", help="The folder to write into.")],
    size: options.Size = None,
    person: options.Person = None,
    as_json: options.Json = False,
) -> None:
    """Write each photograph's subject, aligned and grey, into a folder for each person."""
    if output.resolve().is_relative_to(data.resolve()):
        raise ValueError(f"{output}: the crops would become part of {data}; choose a folder outside it")
    with terminal.progress_bar():
        read = reading.read(data, size, person, photos=True)
        faces = read.faces
        stems = (path.stem if has_image_suffix(path.name) else path.name for path in map(Path, faces.paths))
        wanted = zip(faces.labels.tolist(), stems, strict=True)
        targets = files.distinct_paths(output / _file_name(label) / f"{_file_name(stem)}.png" for label, stem in wanted)
        for target in targets:
            target.parent.mkdir(parents=True, exist_ok=True)
            files.check_output(target, "picture", files.is_our_picture)
        for done, (target, image) in enumerate(zip(targets, faces.images, strict=True)):
            report("Writing", done / len(targets))
            files.write_picture(target, Image.fromarray(image))
    if as_json:
        return terminal.show_json(
            read.counts | {"folder": str(output), "skipped": [item._asdict() for item in faces.skipped]}
        )
    people = terminal.counted_people(read.counts["people"])
    return terminal.say(f"Wrote {len(targets)} face(s) of {people} into {output}")


def _file_name(label: object) -> str:
    """A label from a list may hold slashes or be "..", and must not lead out of the folder."""
    return re.sub(r'[\x00-\x1f<>:"/\\|?*%]|^\.|[. ]$', lambda match: f"%{ord(match[0]):02X}", str(label))
