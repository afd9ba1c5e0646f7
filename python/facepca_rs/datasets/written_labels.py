"""Labels as people type them in a list or a table."""

import re
import unicodedata
from collections.abc import Sequence

from .._base.labels import alike_spellings

INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_NO_VALUE = re.compile(r"#?N/A|#[A-Z/0]+[!?]|", re.I)
# These could be names, but not among numbers.
_NO_NUMBER = re.compile(r"nan|na|-?inf|null|none|[-?]", re.I)
# Best first: "id" is a person's only where nothing else is.
_HEADINGS = (
    {"label", "labels", "gnd", "target", "targets"},
    {"person", "people", "subject", "subjects", "identity", "identities", "class", "classes", "name", "names"},
    {"id", "ids", "y"},
)


def words_of(name: str) -> set[str]:
    return set(re.findall(r"[a-z]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def named_as_labels(names: Sequence[str]) -> list[int]:
    """The places of the headings, or of the variables, that are most like a name for labels."""
    words = list(map(words_of, names))
    found = ([place for place, own in enumerate(words) if own & usual] for usual in _HEADINGS)
    return next(filter(None, found), [])


def tidied(label: str) -> str:
    """A no-break or doubled space must not make a second person."""
    return unicodedata.normalize("NFC", " ".join(label.split()))


def checked_labels(labels: Sequence[str], places: Sequence[str]) -> list[str] | list[int]:
    """Integers if all are written as such. Refuses what would make a person of a missing value, or two of one."""
    examples = dict(zip(labels, places, strict=True))
    are_numbers = [INTEGER.fullmatch(label.removesuffix(".0")) for label in examples]
    for label, place in examples.items():
        if _NO_VALUE.fullmatch(label) or (any(are_numbers) and _NO_NUMBER.fullmatch(label)):
            raise ValueError(f"the label of {place} is {label!r}, which marks a missing value")
    if alike := alike_spellings(examples):
        raise ValueError(f"{alike[0]!r} and {alike[1]!r} could be one person or two; spell them alike")
    return list(map(int, labels)) if all(map(INTEGER.fullmatch, examples)) else list(labels)
