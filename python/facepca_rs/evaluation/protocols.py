"""Ways to split labelled images into a training part and probes."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from .._base.labels import numbered, place_within_person
from .._base.types import Array

_FORMS = "'first:P', 'random:P', 'open:P', 'kfold:K' or 'loo'"


class Protocol(NamedTuple):
    kind: str
    number: int

    @classmethod
    def parse(cls, text: str) -> Protocol:
        match = re.fullmatch(r"(first|random|open|kfold):([0-9]{1,9})|loo", str(text))
        if match is None:
            raise ValueError(f"protocol={text!r} must be {_FORMS}, with a number for P or K, as in 'kfold:5'")
        protocol = cls(match[1] or "loo", int(match[2] or 1))
        if protocol.number < (least := 2 if protocol.kind == "kfold" else 1):
            raise ValueError(f"protocol={text!r} needs a number of at least {least}")
        return protocol

    def fold_count(self, images: int, repeats: int) -> int:
        return {"first": 1, "kfold": min(self.number, images), "loo": images}.get(self.kind, repeats)

    def training_masks(self, people: Array, repeats: int, seed: int) -> Iterator[Array]:
        """For each fold, which images are trained on. All the others are probes."""
        count, random = len(people), np.random.default_rng(seed)

        def shuffled_places() -> Array:
            order = random.permutation(count)
            return place_within_person(people[order])[np.argsort(order)]

        if self.kind in ("kfold", "loo"):
            # Dealt out person by person, so that each fold has its share of everyone.
            dealt = np.argsort(np.lexsort((shuffled_places(), people))) if self.kind == "kfold" else np.arange(count)
            folds = self.fold_count(count, repeats)
            yield from (dealt % folds != fold for fold in range(folds))
        elif self.kind == "first":
            yield place_within_person(people) < self.number
        else:
            for _ in range(repeats):
                training = shuffled_places() < self.number
                if self.kind == "open":
                    everyone = random.permutation(people.max() + 1)
                    training &= ~np.isin(people, everyone[: max(1, len(everyone) // 4)])
                yield training


class Plan(NamedTuple):
    name: str
    folds: int
    #: For each fold: the training images and the probes, ascending.
    splits: Iterable[tuple[Array, Array]]
    is_open: bool = False
    #: With a test set: how many images come before it.
    training_count: int | None = None


def make_plan(protocol: Any, labels: Array, repeats: int, seed: int) -> Plan:
    """From a protocol's name, a scikit-learn splitter, or (training, test) pairs of indices."""
    count = len(labels)
    if hasattr(protocol, "get_n_splits"):
        name, pairs = " ".join(repr(protocol).split()), list(protocol.split(np.empty((count, 1)), labels))
    elif isinstance(protocol, Iterable) and not isinstance(protocol, (str, bytes)):
        pairs = list(protocol)
        name = f"{len(pairs)} given split(s)"
    else:
        named = Protocol.parse(protocol)
        masks = named.training_masks(numbered(labels)[1], repeats, seed)
        splits = ((np.flatnonzero(mask), np.flatnonzero(~mask)) for mask in masks)
        return Plan(protocol, named.fold_count(count, repeats), splits, named.kind == "open")
    if not pairs:
        raise ValueError("the protocol has no splits: a generator of them can be used only once")
    return Plan(name, len(pairs), [_checked_split(pair, count) for pair in pairs])


def plan_with_test_set(protocol: Any, labels: Array, tested: int, repeats: int, seed: int) -> Plan:
    """The training set has these labels, and the test set follows it."""
    probes = len(labels) + np.arange(tested)
    if protocol is None:
        return Plan("test set", 1, [(np.arange(len(labels)), probes)], True, len(labels))
    if not isinstance(protocol, str) or Protocol.parse(protocol).kind not in ("first", "random"):
        raise ValueError(f"with a test set, protocol={protocol!r} must be 'first:P' or 'random:P', or be left out")
    if Protocol.parse(protocol).number > (most := np.unique(labels, return_counts=True)[1].max()):
        raise ValueError(f"protocol {protocol!r} asks for too many pictures: nobody has more than {most} to train on")
    plan = make_plan(protocol, labels, repeats, seed)
    splits = ((training, probes) for training, _ in plan.splits)
    return Plan(f"{protocol}, test set", plan.folds, splits, True, len(labels))


def _checked_split(pair: Any, count: int) -> tuple[Array, Array]:
    try:
        training, probes = (np.unique(np.arange(count)[np.asarray(part)]) for part in pair)
        if not all(np.ndim(part) == 1 and len(part) for part in pair):
            raise ValueError("a part is not a list")
    except (TypeError, ValueError, IndexError) as error:
        raise ValueError(f"a protocol's splits must be (training, test) indices below {count}: {error}") from error
    if (both := np.intersect1d(training, probes)).size:
        raise ValueError(f"image {both[0]} is in both the training and the test part of a split")
    return training, probes


def suited_protocol(labels: Array) -> str:
    """``"first:5"``, or half of a usual person's pictures where people have five or fewer."""
    counts = np.unique(labels, return_counts=True)[1]
    usual = int(np.median(counts[counts > 1])) if counts.max() > 1 else 2
    return f"first:{5 if usual > 5 else (usual + 1) // 2}"
