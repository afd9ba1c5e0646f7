"""People's labels: numbers or text, kept as given."""

import re
import unicodedata
from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np

from .types import Array


def as_labels(labels: Any, count: int) -> Array:
    """One label for each of ``count`` images, as a 1-D array of numbers or of text."""
    if labels is None:
        raise ValueError("this estimator requires y to be passed, but the target y is None: give each image's label")
    array = np.asarray(labels)
    if array.ndim == 2 and array.shape[1] == 1:
        array, labels = array[:, 0], np.asarray(labels, object)[:, 0]
    if array.shape != (count,):
        raise ValueError(f"expected one label for each of {count} images, got labels of shape {array.shape}")
    # NumPy would turn a mixed list into text without a word.
    if array.dtype.kind in "OT" or (array.dtype.kind == "U" and not isinstance(labels, np.ndarray)):
        items = list(labels)
        text = isinstance(items[0], str)
        for item in items:
            if not isinstance(item, str if text else Real):
                raise TypeError(f"labels must be all text or all numbers, got {items[0]!r} and {item!r}")
        array = np.array(items)
    if array.dtype.kind not in "biufU":
        raise TypeError(f"labels must be text or numbers, got dtype {array.dtype}")
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise ValueError(f"label {np.argmin(np.isfinite(array))} is missing: it is NaN or infinite")
    return array


def check_same_kind(known: Array, given: Array) -> None:
    """Text and numbers never compare equal, so mixing them would make new people silently."""
    if len(given) and (known.dtype.kind == "U") != (given.dtype.kind == "U"):
        kind = "text" if known.dtype.kind == "U" else "numbers"
        raise TypeError(f"this model's labels are {kind}, so {given[0].item()!r} cannot be one")


def in_type_of(known: Array, given: Array) -> Array:
    """Labels that can join the known ones. NumPy would make floats of two integer types, and merge people."""
    check_same_kind(known, given)
    with np.errstate(invalid="ignore"):
        alike = given.astype(known.dtype)
    if alike.tolist() == given.tolist():
        return alike
    if np.concatenate([known, given]).tolist() != known.tolist() + given.tolist():
        raise TypeError(f"no number type holds both this model's {known.dtype} labels and {given[0].item()!r}")
    return given


def each_labelled(labels: Any, count: int, known: Array) -> Array:
    """Labels to enrol beside the known ones. A lone label serves for all ``count`` images."""
    if not count:
        return known[:0]
    is_lone = isinstance(labels, str) or (labels is not None and np.ndim(labels) == 0)
    return in_type_of(known, as_labels([labels] * count if is_lone else labels, count))


def numbered(labels: Array) -> tuple[Array, Array]:
    """The distinct labels, sorted, and each image's place among them."""
    return np.unique(labels, return_inverse=True)


def place_within_person(people: Array) -> Array:
    """For each image, how many earlier ones show the same person."""
    order = np.argsort(people, kind="stable")
    places = np.empty(len(people), np.intp)
    places[order] = np.arange(len(people)) - np.searchsorted(people[order], people[order])
    return places


def plain_spelling(name: str) -> str:
    """What is left of a name without its case and spacing."""
    return re.sub(
        r"[\s_.-]+(?!\d)|(?<!\d)[\s_.-]+", "", unicodedata.normalize("NFKC", name).casefold().removesuffix(".0")
    )


def alike_spellings(names: Iterable[str]) -> tuple[str, str] | None:
    """Two of the names that could be one person's, if there are such."""
    seen: dict[str, str] = {}
    for name in dict.fromkeys(names):
        # A minus sign is no spacing.
        if (other := seen.setdefault(name[:1] * name.startswith("-") + plain_spelling(name), name)) != name:
            return other, name
    return None
