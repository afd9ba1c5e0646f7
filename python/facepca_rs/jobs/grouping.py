"""Finds the people in unlabelled photographs."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from .._base import checks, progress
from .._base.parallel import map_in_order
from .._base.stack import Stack
from .._base.types import Array
from ..datasets.inventory import CONTACT_SHEET
from ..datasets.unlabelled import StrPath, find_files
from ..features.sface import FRAMING, SFace
from ..networks.yunet import Detections
from ..photos.finder import Finder, Surroundings, crops_of, detector_of, largest_first, one_picture, threads_for
from ..pictures.decoding import picture_of
from ..pictures.drawing import contact_sheet
from ..pictures.naming import Skipped, named, one_or_several, unreadable
from ..pictures.video import is_video
from ..recognition.linkage import average_linkage
from .data import note_left_out
from .folders import OutputFolder, file_name
from .outputs import check_output, is_our_picture, write_picture

#: Two groups are one person's if the mean cosine between their faces, times their qualities, reaches this.
SAME_GROUP = 0.5
#: What the contact sheet shows at most: groups, and faces of each.
_GROUPS_SHOWN, _FACES_SHOWN = 400, 7


@dataclass(frozen=True, eq=False, repr=False)
class Groups:
    """``paths``, ``boxes``, ``landmarks`` and ``groups`` have one entry for each face."""

    paths: list[str]
    #: (faces, 4) and (faces, 5, 2), as in ``Face``.
    boxes: Array
    landmarks: Array
    #: The largest group is 0.
    groups: Array
    #: What gave no face, as (path, reason); and of those, the files that could not be read.
    skipped: list[Skipped]
    errors: list[Skipped]

    def __repr__(self) -> str:
        return f"<Groups: {len(self.paths)} faces in {len(np.unique(self.groups))} groups, {len(self.skipped)} skipped>"


def group_faces(pictures: Any, *, finder: Finder = None) -> Groups:
    """Find every face, and put each person's into one group. A picture may also be a folder of pictures."""
    items: list[Any] = []
    skipped: list[Skipped] = []
    for item in [pictures] if isinstance(pictures, str | os.PathLike) else one_or_several(pictures):
        files, passed_over = find_files(item, lenient=True) if isinstance(item, str | os.PathLike) else ([item], [])
        items, skipped = items + files, skipped + passed_over
    # Folders may overlap.
    items = list(
        {item.resolve() if isinstance(item, Path) else place: item for place, item in enumerate(items)}.values()
    )
    detector, features = detector_of(finder), SFace().fit(np.zeros((1, *FRAMING.shape), np.uint8))

    def look(place: int) -> tuple[str, Any]:
        name, read = named(place, items[place])
        if isinstance(items[place], Path) and is_video(items[place]):
            return name, "a video"
        try:
            picture = picture_of(name, read(), color=True)
        except (ValueError, OSError) as error:
            return name, error
        faces = largest_first(detector(picture))
        templates = features._templates(Stack(crops_of(picture, faces, FRAMING), FRAMING.shape), "cosine")
        return name, (faces, templates.in_own_units) if len(templates) else "no face found"

    paths, errors = [], []
    found = [
        (
            Detections(np.empty((0, 4)), np.empty((0, 5, 2)), np.empty(0)),
            np.empty((0, features._n_features_out), np.float32),
        )
    ]
    for done, (name, outcome) in enumerate(map_in_order(look, range(len(items)), threads_for(finder, len(items)))):
        progress.report("Finding faces", done / len(items))
        if isinstance(outcome, tuple):
            found.append(outcome)
            paths += [name] * len(outcome[1])
        else:
            skipped.append(Skipped(name, outcome) if isinstance(outcome, str) else unreadable(name, outcome))
            errors += skipped[-1:] * isinstance(outcome, Exception)
    faces, vectors = Detections.joined(part for part, _ in found), np.concatenate([part for _, part in found])
    return Groups(paths, faces.boxes, faces.landmarks, average_linkage(vectors, SAME_GROUP), skipped, errors)


def is_unnamed_group(label: object) -> bool:
    return re.fullmatch(r"group-\d+", str(label)) is not None


def group(folders: StrPath | Iterable[StrPath], output: StrPath, *, min_faces: int = 1) -> Groups:
    """Write a folder of faces for each group of at least ``min_faces``, and a contact sheet of them.

    Rename the folders that matter, and ``train`` takes ``output`` as a data set of photographs.
    """
    roots = [Path(path).expanduser() for path in ([folders] if isinstance(folders, str | os.PathLike) else folders)]
    min_faces, folder = checks.whole_number("min_faces", min_faces), OutputFolder(output, "group", roots)
    if (sheet := folder.path / CONTACT_SHEET).exists():
        check_output(sheet, "picture", is_our_picture)
    found = group_faces(roots)
    note_left_out([one for one in found.skipped if one not in found.errors and one.reason != "no face found"])
    counts = np.bincount(found.groups)
    names = [f"group-{number + 1:0{len(str(len(counts)))}}" for number in range(len(counts))]
    of_picture = defaultdict(list)
    for face in np.flatnonzero(counts[found.groups] >= min_faces).tolist():
        of_picture[found.paths[face]].append(face)

    def cut(path: str) -> list[Image.Image]:
        picture = one_picture(path)[1]
        return [Surroundings.of(picture, found.landmarks[face]).picture for face in of_picture[path]]

    shown: dict[int, list[Image.Image]] = defaultdict(list)
    seen = np.zeros(len(counts), int)
    with folder:
        folder.clear()
        pictures = map_in_order(cut, of_picture, threads_for(None, len(of_picture)))
        for done, ((path, faces), crops) in enumerate(zip(of_picture.items(), pictures, strict=True)):
            progress.report("Writing", done / len(of_picture))
            for number, crop in zip(found.groups[faces].tolist(), crops, strict=True):
                with folder.writing(Path(names[number], f"{file_name(Path(path).stem)}.jpg"), Path(path)) as target:
                    write_picture(target, crop)
                # Faces from all over the group show best whether it is one person.
                if number < _GROUPS_SHOWN and seen[number] * _FACES_SHOWN >= len(shown[number]) * counts[number]:
                    shown[number].append(crop.resize((96, 96), box=(48, 48, 208, 208)))
                seen[number] += 1
        write_picture(
            sheet, contact_sheet({f"{names[number]} ({counts[number]})": shown[number] for number in sorted(shown)})
        )
    return found
