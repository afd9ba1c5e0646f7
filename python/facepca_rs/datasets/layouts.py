"""Who is in each image of a folder or an archive. A layout is read only where it has one plausible reading."""

import re
import unicodedata
from itertools import takewhile

from .._base.labels import alike_spellings
from .inventory import Found, Inventory
from .ordering import name_key
from .readings import Reading, folder_readings, grouping, name_readings, read_with

_LIST = re.compile(r"(?!readme|licen[cs]e|copying|notes?\b).*\.(csv|tsv|txt|lst)", re.I)


def checked_pattern(person: str | re.Pattern[str] | None) -> re.Pattern[str] | None:
    try:
        pattern = None if person is None else re.compile(person)
    except (re.error, TypeError) as error:
        raise ValueError(f"person={person!r} is not a regular expression: {error}") from None
    if pattern and not pattern.groups:
        raise ValueError(f"person={person!r} needs a group, in parentheses, around the part that names the person")
    return pattern


def label_images(
    inventory: Inventory, person: re.Pattern[str] | None, *, is_archive: bool
) -> tuple[list[str], list[str]]:
    """The faces' paths and people, in natural order of people and then of files."""
    # macOS stores "é" as two characters, which would not equal the name as it is typed.
    images = [
        image._replace(parts=tuple(unicodedata.normalize("NFC", part) for part in image.parts))
        for image in inventory.sorted_images()
    ]
    if person:
        people = read_with(person, ["/".join(image.parts) for image in images])
        images = _without_strays(inventory, images, people, f"not matched by person='{person.pattern}'")
        people = list(filter(None, people))
    else:
        images, readings = _readings(inventory, images, is_archive)
        people = _only_reading(inventory, images, readings)
    faces = sorted(zip(images, people, strict=True), key=lambda face: name_key(face[1]))
    return [image.path for image, _ in faces], [name for _, name in faces]


def _readings(inventory: Inventory, images: list[Found], is_archive: bool) -> tuple[list[Found], list[Reading]]:
    levels = zip(*(image.parts[:-1] for image in images), strict=False)
    wrappers = [names[0] for names in takewhile(lambda names: len(set(names)) == 1, levels)]
    depth = len(wrappers)
    folders = [image.parts[depth] if len(image.parts) > depth + 1 else "" for image in images]
    if any(folders):
        images = _without_strays(inventory, images, folders, "in no person's folder")
        return images, list(folder_readings([image.parts for image in images], depth))

    files = [image.parts[-1] for image in images]
    readings = list(name_readings(files))
    # A lone subfolder is one person, if its files name nobody else. An archive's top folder is just its wrapper.
    if depth > int(is_archive) and [reading.is_sure for reading in readings] != [True]:
        folder = wrappers[-1]
        if not readings or all(file.casefold().startswith(folder.casefold()) for file in files):
            readings = [Reading(r"([^/]+)/[^/]+$", [folder] * len(files))]
    return images, readings


def _without_strays(inventory: Inventory, images: list[Found], people: list[str], reason: str) -> list[Found]:
    """Pass over a preview or a logo that belongs to nobody. As many as there are people may be a second layout."""
    strays = [image for image, person in zip(images, people, strict=True) if not person]
    if len(strays) >= len(set(people) - {""}):
        raise ValueError(
            f"{inventory.root}: {len(strays)} of {len(images)} pictures, such as {strays[0].path}, are {reason}; "
            "give every person a folder, or a person= pattern that matches all their pictures"
        )
    for image in strays:
        inventory.skip(image.path, reason)
    return [image for image, person in zip(images, people, strict=True) if person]


def _only_reading(inventory: Inventory, images: list[Found], readings: list[Reading]) -> list[str]:
    distinct: list[Reading] = []
    for reading in sorted(readings, key=lambda reading: not reading.is_sure):
        # "ada" and "ada.1" are one reading if they group the pictures alike. "female" and "ada" never are.
        twins = (kept for kept in distinct if grouping(kept.people) == grouping(reading.people))
        if not any(twin.people[0] in reading.people[0] or reading.people[0] in twin.people[0] for twin in twins):
            distinct.append(reading)
    readings, example = distinct, "/".join(images[-1].parts)
    lists = [item.path for item in inventory.skipped if _LIST.fullmatch(re.split(r"[/\\]", item.path)[-1])]
    problem = (
        f"it is in doubt who {example!r} shows" if readings else f"the name of {example!r} does not say who it shows"
    )
    if len(readings) == 1 and readings[0].is_sure:
        people = readings[0].people
        if alike := alike_spellings(people):
            problem = f"{alike[0]!r} and {alike[1]!r} could be one person or two; spell them alike if they are one"
        elif lists and len(set(people)) == 1:
            problem = f"all pictures would show {people[0]!r}"
        else:
            return people
    choices = "".join(
        f"person='{reading.pattern}' reads {len(set(reading.people))} (this one as {reading.people[-1]!r}); "
        for reading in readings
    )
    advice = (
        f"load {lists[0]} if that says who is who"
        if lists
        else "load a folder for each person, or a list of path;label"
    )
    raise ValueError(
        f"{inventory.root}: {problem}. Choose the people: {choices or 'give a person= pattern; '}or {advice}"
    )
