"""Who is in each image of a folder or an archive, going by where it lies."""

import re
import unicodedata
from itertools import takewhile

from .inventory import Found, Inventory
from .ordering import name_key
from .stems import NamelessError, people_from_names

_SPLIT = re.compile(r"(train(ing)?|test(ing)?|val(id|idation)?|dev|gallery|probes?)([ _-]?(set|data))?", re.I)
_OCCASION = re.compile(r"(session|video|clip|take|day)[ _-]?\d+|(19|20)\d\d([ _-]\d\d){0,2}", re.I)


def label_images(inventory: Inventory, *, is_archive: bool = False) -> tuple[list[str], list[str]]:
    """The faces' paths and people, in natural order of people and then of files."""
    images = inventory.sorted_images()
    levels = zip(*(image.parts[:-1] for image in images), strict=False)
    wrappers = [names[0] for names in takewhile(lambda names: len(set(names)) == 1, levels)]
    depth = len(wrappers)
    if any(len(image.parts) > depth + 1 for image in images):
        images = _without_loose_images(images, depth, inventory)
        _check_folders_are_people(images, depth, inventory.root)
        people = [image.parts[depth] for image in images]
    else:
        # An archive's top folder is just its wrapper.
        subfolder = wrappers[-1] if depth > int(is_archive) else None
        people = _people_in_one_folder([_composed(image.parts[-1]) for image in images], subfolder, inventory.root)
    faces = [(image.path, _composed(person)) for image, person in zip(images, people, strict=True)]
    faces.sort(key=lambda face: name_key(face[1]))
    return [path for path, _ in faces], [person for _, person in faces]


def _people_in_one_folder(files: list[str], subfolder: str | None, root: str) -> list[str]:
    try:
        return people_from_names(files)
    except ValueError as error:
        # A lone subfolder is one person, if its files name nobody else.
        if subfolder and (
            isinstance(error, NamelessError)
            or all(file.casefold().startswith(_composed(subfolder).casefold()) for file in files)
        ):
            return [subfolder] * len(files)
        raise ValueError(f"{root}: {error}; use a folder for each person, or a list of path;label") from None


def _composed(name: str) -> str:
    # macOS stores "é" as two characters, which would not equal the name as it is typed.
    return unicodedata.normalize("NFC", name)


def _without_loose_images(images: list[Found], depth: int, inventory: Inventory) -> list[Found]:
    """Pass over a preview or a logo beside the people's folders; refuse what may be a second layout."""
    loose = [image for image in images if len(image.parts) == depth + 1]
    filed = [image for image in images if len(image.parts) > depth + 1]
    if len(loose) >= len({image.parts[depth] for image in filed}):
        raise ValueError(
            f"{inventory.root}: there are images both loose ({loose[0].path}) and in folders "
            f"({filed[0].path}); give every person a folder, or none"
        )
    for image in loose:
        inventory.skip(image.path, "in no person's folder")
    return filed


def _check_folders_are_people(images: list[Found], depth: int, root: str) -> None:
    folders = {image.parts[depth] for image in images}
    if all(map(_SPLIT.fullmatch, folders)):
        raise ValueError(f"{root}: {', '.join(sorted(folders))} are parts of a split, not people; load one of them")
    with_own_images = {image.parts[depth] for image in images if len(image.parts) == depth + 2}
    for image in images:
        outer, inner = image.parts[depth : depth + 2]
        if outer not in with_own_images and not _OCCASION.fullmatch(inner):
            raise ValueError(
                f"{image.path}: the person could be {outer!r} or {inner!r}; load the folder that holds "
                "the people's folders, or a list of path;label"
            )
