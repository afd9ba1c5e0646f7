"""Who is in each image of a flat folder, going by the file names."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ..pictures.formats import has_image_suffix

_SEPARATORS = " _.-"
_SEPARATOR = re.compile(r"[ _.-]+")
# What file managers add: "ada (2)", "ada - Copy", "ada copy 2".
_COPY_MARK = re.compile(r"(?: ?\(\d+\)|(?: -)? copy(?: \d+)?)+$", re.I)
_COUNTERS = re.compile(r"(?:[ _.-]+\d+)+$")
_IDENTIFIER = re.compile(
    r"""
      (?: subject | subj | sub | person | user | id | yaleB ) [ _.-]? \d+ (?= $ | [ _.-] )  # subject01.happy
    | [sp] \d{1,4} $                                                                      # s1
    | [a-z] \d+ (?= [ _.-] )                                                              # s01_03
    | [a-z] [ _.-] \d+ (?= [ _.-] \d )                                                    # M-001-01
    | \d{1,7} (?= [ _.-] \d+ $ )                                                          # 12-03
    """,
    re.I | re.X,
)
_NOT_A_NAME = re.compile(
    r"(_?(img|image|dsc[fn]?|pxl|mvimg|gopr|photo|foto|pic|picture|face|frame|scan|capture|file|untitled)"
    r"|screen ?shot|whatsapp image|download|unnamed)s?($|[ _.-]*\d.*|_E\d+)|win_\d.*|[\d\W_]*",
    re.I | re.S,
)


class NamelessError(ValueError):
    """A file's name is a bare number or a camera's."""


class _Reading(NamedTuple):
    file: str
    stem: str
    person: str
    # The name is an identifier or is followed by a number, so it is known where it ends.
    is_delimited: bool


def people_from_names(files: Sequence[str]) -> list[str]:
    """The person that each file name stands for. Raises ValueError where that is in doubt."""
    readings = _without_attached_counters([_read(file) for file in files])
    _check_counters(readings)
    _check_serial_names(readings)
    examples = list({reading.person: reading for reading in readings}.values())
    _check_spellings(examples)
    _check_conditions(examples)
    return [reading.person for reading in readings]


def _read(file: str) -> _Reading:
    # Whatever follows the last dot is a suffix or, as in "subject01.happy", a condition.
    marked = file.rpartition(".")[0] or file
    stem = _COPY_MARK.sub("", marked).strip()
    if identifier := _IDENTIFIER.match(stem):
        return _Reading(file, identifier[0], identifier[0], True)
    person = _COUNTERS.sub("", stem).strip(_SEPARATORS)
    if _NOT_A_NAME.fullmatch(person):
        raise NamelessError(f"the name of {file!r} does not say who it shows")
    return _Reading(file, stem, person, person != marked or not has_image_suffix(file))


def _without_attached_counters(readings: list[_Reading]) -> list[_Reading]:
    """Read "ada1", "ada2", "bob1" as two people. "staff1", "staff2" alone could as well be two as one."""
    known = {reading.person for reading in readings if reading.is_delimited}
    bases = {
        reading.person: reading.person.rstrip("0123456789")
        for reading in readings
        if reading.person not in known and reading.person[-1] in "0123456789"
    }
    people = {bases.get(reading.person, reading.person) for reading in readings}
    for person, base in bases.items():
        if len(people) == 1 or (len(base) == 1 and base.isascii()):
            raise ValueError(f"the number in {person!r} could count people or pictures")
    return [
        reading._replace(person=bases[reading.person], is_delimited=True) if reading.person in bases else reading
        for reading in readings
    ]


def _check_counters(readings: list[_Reading]) -> None:
    """In "staff_1_01", "staff_2_01", with no other name in sight, the first number may be the person."""
    if len({reading.person for reading in readings}) > 1:
        return
    numbers = [re.findall(r"\d+", reading.stem[len(reading.person) :]) for reading in readings]
    if len({found[0] for found in numbers if len(found) > 1}) > 1:
        raise ValueError(f"the first number in {readings[-1].file!r} could count people or pictures")


def _check_serial_names(readings: list[_Reading]) -> None:
    """Hashes and codes such as "0001fa010" would make a person of every file."""
    pictures = Counter(reading.person for reading in readings)
    coded = [
        reading.file
        for reading in readings
        if pictures[reading.person] == 1 and re.search(r"\d\D", reading.person) and not _IDENTIFIER.match(reading.stem)
    ]
    if 2 * len(coded) > len(readings):
        raise NamelessError(f"the name of {coded[0]!r} does not say who it shows")


def _check_spellings(examples: list[_Reading]) -> None:
    seen: dict[str, _Reading] = {}
    for example in examples:
        other = seen.setdefault(_SEPARATOR.sub(" ", example.person).casefold(), example)
        if other is not example:
            raise _one_or_two(other, example)


def _check_conditions(examples: list[_Reading]) -> None:
    """Tell "ada_happy", "ada_sad" from full names, of which only a few share a word."""
    by_first_word: dict[str, list[_Reading]] = {}
    endings = set()
    for example in examples:
        first_word, *rest = _SEPARATOR.split(example.person, maxsplit=1)
        if not (rest and rest[0].isdigit()):
            by_first_word.setdefault(first_word, []).append(example)
            endings.add(rest[0] if rest else first_word)
    names = [example for group in by_first_word.values() for example in group]
    if not names:
        return
    is_grid = len(names) >= 4 and len(names) >= 1.5 * max(len(by_first_word), len(endings))
    is_grouped = len(names) >= 2 * len(by_first_word) and not any(name.is_delimited for name in names)
    if is_grid or is_grouped:
        raise _one_or_two(*max(by_first_word.values(), key=len)[:2])


def _one_or_two(first: _Reading, second: _Reading) -> ValueError:
    return ValueError(f"{first.file!r} and {second.file!r} could show one person or two")
