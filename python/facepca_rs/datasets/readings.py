"""The ways in which a set's folders and file names could say who is who, each as a pattern for ``person=``."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

# What file managers add ("ada (2)", "ada - Copy"), and then a suffix or, as in "subject01.happy", a condition.
_END = r"(?: ?\(\d+\)|(?: -)? [Cc]opy(?: \d+)?)*(?:\.[^./]*)?$"
_DATE = r"(?:19|20)\d\d(?:[ _.-]?\d\d){2}"
_BEFORE_COUNTER = rf"([^/]+?)(?:[ _.-]*(?:{_DATE}[\d _.-]*|\d+))?{_END}"
_BEFORE_SEPARATE_COUNTER = rf"([^/]+?)(?:[ _.-]+\d+)?{_END}"
_BEFORE_NUMBER = r"([^/]*?[^/\d _.-])[ _.-]*\d+(?:[ _.-][^/]*)?$"
_THROUGH_NUMBER = rf"([^/]*?(?<!\d)(?!{_DATE})\d+)(?:[ _.-][^/]*)?$"
_AFTER_NUMBER = r"\d[ _.-]+([^/\d]+?)(?:[ _.-]*\d+)*\.[^./]*$"
_FIRST_WORD = r"([^/ _.-]+)[^/]*$"
_LAST_WORD = rf"([^/\d _.-]+)[\d _.-]*{_END}"


def _any_of(words: str, then: str = "") -> re.Pattern[str]:
    return re.compile(f"(?:{words.replace(' ', '|')}){then}", re.I)


_IDENTIFIER = _any_of("subject subj sub person user id yaleB", r"[ _.-]*\d+|[sp]\d{1,4}")
_CAMERA = _any_of(
    r"_?img image dsc[fn]? pxl mvimg gopr photo foto pic picture face frame scan capture file untitled download "
    r"unnamed screen\s?shot whatsapp\simage",
    r"s?(?:[ _.-]*\d.*|_E\d*)?|win_\d.*|[\d\W_]*",
)
_SPLIT = _any_of(
    "train training test testing val valid validation dev gallery probes?", r"(?:[ _-]?(?:set|data|im\w+))?"
)
_OCCASION = _any_of("session video clip take day cam camera", r"[ _-]?\d+|(?:19|20)\d\d(?:[ _-]\d\d){1,2}")
_CONDITION = _any_of(
    r"happy sad angry neutral normal smil\w* surprise\w* sleepy wink fear\w* disgust\w* (?:no|sun)?glasses hat mask\w* "
    r"(?:left|right|cent(?:er|re))(?:light)? front(?:al)? profile side up down light dark indoors? outdoors? [a-z]"
)


class Reading(NamedTuple):
    pattern: str
    people: list[str]
    #: Whether it would be enough by itself. One that is not can still cast doubt on another.
    is_sure: bool = True


def read_with(pattern: str | re.Pattern[str], paths: Sequence[str]) -> list[str]:
    """Each path's person, or an empty string."""
    return [(match and match[1]) or "" for match in map(re.compile(pattern).search, paths)]


def grouping(people: Sequence[str]) -> tuple[int, ...]:
    numbers: dict[str, int] = {}
    return tuple(numbers.setdefault(person, len(numbers)) for person in people)


def _repeats(people: Sequence[object]) -> bool:
    return 3 * len(set(people)) <= 2 * len(people)


def _are_names(people: Sequence[str]) -> bool:
    """Hashes and codes such as "0001fa010" would make a person of every file."""
    counts = Counter(people)
    codes = sum(count == 1 and bool(re.search(r"\d\D", person)) for person, count in counts.items())
    return not any(map(_CAMERA.fullmatch, counts)) and 2 * codes <= len(people)


def _are_conditions(words: Sequence[str]) -> bool:
    return 3 * sum(bool(_CONDITION.fullmatch(word)) for word in set(words)) >= len(set(words))


def name_readings(files: Sequence[str]) -> Iterator[Reading]:
    """What the file names alone could mean, the best spelling first."""

    def read(pattern: str) -> Reading:
        return Reading(pattern, read_with(pattern, files))

    numbered = read(_THROUGH_NUMBER)
    if all(map(_IDENTIFIER.fullmatch, set(numbered.people))):
        yield numbered
    elif all(numbered.people) and all(
        re.match(r"[ _.-]+[^.]+\.|[_-]", file[len(person) :]) and not re.fullmatch(_END, file[len(person) :])
        for file, person in zip(files, numbered.people, strict=True)
    ):
        # A number and then more: the person may be what stands before it, the number itself, or what follows.
        before, after = read(_BEFORE_NUMBER), read(_AFTER_NUMBER)
        prefixes, is_grouped = set(before.people), _repeats(numbered.people)
        is_code = all(re.fullmatch(r"[A-Za-z]?|\d.*", prefix) for prefix in prefixes)
        if _are_names(before.people) and not (is_code or (len(prefixes) == 1 and is_grouped)):
            yield before
        # Of several numbers with no name, the first may as well be an age.
        is_bare = all(map(str.isdigit, numbered.people)) and all(len(re.findall(r"\d+", file)) > 2 for file in files)
        yield numbered._replace(
            is_sure=(is_grouped and not is_bare) or all(re.fullmatch(r"[A-Za-z]", prefix) for prefix in prefixes)
        )
        if (
            _are_names(after.people)
            and len(set(after.people)) > 1
            and _repeats(after.people)
            and not _are_conditions(after.people)
        ):
            yield after._replace(is_sure=False)
        if len(prefixes) > 1:
            yield from _word_readings(files, before.people)
    else:
        counted, spaced = read(_BEFORE_COUNTER), read(_BEFORE_SEPARATE_COUNTER)
        # In "ada1" the number counts pictures if there is a "bob1" too. In "staff1" or "m01" it may count people.
        joined = {short for short, long in zip(counted.people, spaced.people, strict=True) if short != long}
        is_doubtful = bool(joined) and (
            len(set(counted.people)) == 1 or any(re.fullmatch("[A-Za-z]", x) for x in joined)
        )
        whole = {*counted.people, *filter(_IDENTIFIER.fullmatch, spaced.people)}
        is_refuted = not joined.isdisjoint(name.rstrip("0123456789") for name in whole if name[-1].isdigit())
        if _are_names(counted.people):
            if not is_refuted:
                yield counted._replace(is_sure=not is_doubtful)
                yield from _word_readings(files, counted.people)
            if is_refuted or is_doubtful:
                yield spaced._replace(is_sure=is_refuted)


def _word_readings(files: Sequence[str], names: Sequence[str]) -> Iterator[Reading]:
    """Tells "ada_happy" and "ada_sad" from full names, of which only some share a word."""
    words = [re.split(r"[ _.-]+", name) for name in set(names)]
    are_counted = any(re.search(r"\d", file[len(name) :]) for file, name in zip(files, names, strict=True))
    for pattern, place, rest in (_FIRST_WORD, 0, slice(1, None)), (_LAST_WORD, -1, slice(-1)):
        people, others = {parts[place] for parts in words}, [" ".join(parts[rest] or parts) for parts in words]
        is_grid = len(words) >= 4 and len(words) >= 1.5 * max(len(people), len(set(others)))
        is_grouped = len(words) >= (2 if not are_counted else len(files) if _repeats(names) else 4) * len(people)
        if len(people) < len(words) and (is_grid or is_grouped or _are_conditions(others)):
            yield Reading(pattern, read_with(pattern, files), is_sure=False)


def folder_readings(paths: Sequence[Sequence[str]], depth: int) -> Iterator[Reading]:
    """What the folders from this depth down, and then the file names, could mean. A path is its parts."""
    files, outer = [parts[-1] for parts in paths], [parts[depth] for parts in paths]
    are_occasions, are_splits = (all(map(kind.fullmatch, set(outer))) for kind in (_OCCASION, _SPLIT))
    is_nested = all(len(parts) > depth + 2 for parts in paths)
    if are_occasions or are_splits:
        # A training part and a test part are not merged unasked.
        inner = folder_readings(paths, depth + 1) if is_nested else name_readings(files)
        yield from (reading._replace(is_sure=reading.is_sure and are_occasions) for reading in inner)
        return
    yield Reading(rf"^{'[^/]+/' * depth}([^/]+)/", outer)

    # A folder with more subfolders than pictures of its own may be a group of people, with a cover picture.
    own_files = Counter(parts[depth] for parts in paths if len(parts) == depth + 2)
    subfolders = {(parts[depth], parts[depth + 1]) for parts in paths if len(parts) > depth + 2}
    counts = Counter(folder for folder, _ in subfolders)
    inner_names = {name for folder, name in subfolders if own_files[folder] < counts[folder]}
    if not all(_OCCASION.fullmatch(name) or re.fullmatch(r"(19|20)\d\d", name) for name in inner_names):
        yield Reading(r"([^/]+)/[^/]+$", [parts[-2] for parts in paths], is_sure=False)
    elif not all(file.startswith(folder) or file[0].isdigit() for file, folder in zip(files, outer, strict=True)):
        for reading in name_readings(files):
            # Files that are named for someone other than their folder, several times over.
            pairs = Counter(zip(outer, reading.people, strict=True))
            strays = [name for folder, name in pairs if _plain(folder) not in _plain(name)]
            is_named = any(map(str.isalpha, "".join(strays))) and not _are_conditions(strays)
            if (
                is_named
                and len(set(reading.people)) > 1
                and len(pairs) > len(set(outer))
                and _repeats(list(pairs.elements()))
            ):
                yield reading


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).casefold()
