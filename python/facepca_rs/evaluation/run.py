"""Runs a protocol. Everything that is learnt is learnt again in each fold."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from .. import _core
from .._base.checks import whole_number
from .._base.estimator import clone
from .._base.labels import as_labels, numbered
from .._base.progress import step
from .._base.stack import Stack
from .._base.types import Array, Images, Size
from ..photos.alignment import Alignment
from ..photos.recognizer import PhotoRecognizer
from ..photos.subjects import plain_subjects
from ..recognition.matcher import Matcher, blank
from ..recognition.methods import make_features
from ..recognition.recognizer import FaceRecognizer
from ..recognition.scorers import probe_blocks
from .protocols import Protocol
from .result import Evaluation

#: Enough impostor distances to draw a ROC curve down to one in a hundred thousand.
_MOST_IMPOSTORS = 2_000_000


def evaluate(
    recognizer: FaceRecognizer | PhotoRecognizer,
    images: Images,
    labels: Any,
    protocol: str = "first:5",
    *,
    repeats: int = 10,
    seed: int = 0,
    components: Iterable[int] = (),
) -> Evaluation:
    """Measure a recognizer on images that it was not fitted on. The recognizer itself is not changed.

    A ``PhotoRecognizer`` takes photographs. Their subjects are found without the labels, and a probe that has
    none counts as an error.

    Parameters
    ----------
    protocol
        ``"first:P"`` trains on each person's first P images, and ``"random:P"`` on P random ones.
        ``"open:P"`` does that too, and keeps a quarter of the people out as strangers. ``"kfold:K"``
        and ``"loo"`` (leave one out) try every image once.
    repeats, seed
        How often the random and open protocols are drawn, and from what seed.
    components
        Also measure the accuracy with only the first k components, for each of these k that every fold has.
    """
    plan = Protocol.parse(protocol)
    recognizer, images = on_crops(recognizer, images)
    stack = Stack(images)
    labels = as_labels(labels, stack.count)
    repeats, seed = whole_number("repeats", repeats), whole_number("seed", seed, least=0)
    counts = sorted({whole_number("components", count) for count in components})
    if counts and not hasattr(type(features := make_features(recognizer.features)._public), "n_components_"):
        raise ValueError(f"{features!r} has no ordered components to count")
    folds = plan.fold_count(stack.count, repeats)
    run = _Run(stack, numbered(labels)[1], counts, _MOST_IMPOSTORS // folds)
    model = clone(recognizer)
    if plan.kind != "open":
        model.set_params(false_accept_rate=None)
    for fold, training in enumerate(plan.training_masks(run.people, repeats, seed)):
        with step("Evaluating", fold, folds):
            run.try_fold(model, fold, training, plan.kind == "open")
    if not run.parts["probes"]:
        most = np.bincount(run.people).max()
        reason = "the probes are copies of training images" if run.duplicates else f"nobody has more than {most}"
        raise ValueError(f"protocol {protocol!r} leaves no picture to test: {reason}")
    return run.result(protocol, labels)


def on_crops(
    recognizer: FaceRecognizer | PhotoRecognizer, pictures: Any, size: Size | None = None
) -> tuple[FaceRecognizer, Images]:
    """The recognizer of crops, and the crops. A photograph with no clear subject gives a blank one."""
    if isinstance(recognizer, PhotoRecognizer):
        alignment = Alignment().sized(size)
        return recognizer._new_recognizer(), plain_subjects(recognizer._survey(pictures, alignment), alignment)[0]
    if not isinstance(recognizer, FaceRecognizer):
        raise TypeError(f"expected a FaceRecognizer, got {recognizer!r}: wrap features as FaceRecognizer(features)")
    return recognizer, pictures


class _Run:
    def __init__(self, stack: Stack, people: Array, counts: list[int], impostors_per_fold: int) -> None:
        self.stack, self.people, self.impostors_per_fold = stack, people, impostors_per_fold
        digests = [hashlib.sha256(row).digest() for _, rows in stack.blocks() for row in rows]
        self.pictures = np.unique(digests, return_inverse=True)[1]
        self.is_blank = blank(stack)
        self.parts: dict[str, list[Array]] = defaultdict(list)
        self.hits = dict.fromkeys(counts, 0)
        self.duplicates: set[tuple[int, int]] = set()
        self.unmatched: set[int] = set()

    def _record(self, **parts: Array) -> None:
        for name, values in parts.items():
            self.parts[name].append(values)

    def try_fold(self, model: FaceRecognizer, fold: int, mask: Array, is_open: bool) -> None:
        training, probes = np.flatnonzero(mask & ~self.is_blank), np.flatnonzero(~mask)
        trained_copy = np.full(len(self.pictures), -1)
        trained_copy[self.pictures[training]] = training
        twins = trained_copy[self.pictures[probes]]
        self.duplicates.update(zip(probes[twins >= 0].tolist(), twins[twins >= 0].tolist(), strict=True))
        probes = probes[twins < 0]
        enrolled = np.isin(self.people[probes], self.people[training])
        probes, others = probes[enrolled], probes[~enrolled]
        if not is_open:
            self.unmatched.update(others.tolist())
        if not len(probes):
            return

        matcher = model.fit(self.stack.subset(training), self.people[training])._fitted
        asked = self.stack.subset(probes)
        queries = matcher.encode(asked)
        distances, nearest = (found[:, 0] for found in matcher.scorer.nearest(queries, 1))
        missed = self.is_blank[probes]
        # A blank probe may lie nearest its own person by chance. It is charged to somebody else.
        nearest[missed] = np.argmax(matcher.gallery.labels != self.people[probes[missed], None], axis=1)
        named = matcher.gallery.labels[nearest]
        if matcher.average:
            # A mean image is shown by its person's first picture.
            training = training[np.unique(self.people[training], return_index=True)[1]]
        self._record(
            folds=np.full(len(probes), fold),
            probes=probes,
            matches=training[nearest],
            distances=distances,
            accepted=matcher.accepts(asked, distances, named),
        )
        self._rank(matcher, queries, self.people[probes], named == self.people[probes], missed)
        self._count_components(matcher, queries, np.where(missed, -1, self.people[probes]))
        if is_open and len(others):
            strangers = model.identify(self.stack.subset(others))
            self._record(stranger_distances=strangers.distances, strangers_accepted=strangers.known)

    def _rank(self, matcher: Matcher, queries: Array, people: Array, correct: Array, missed: Array) -> None:
        labels = matcher.gallery.labels
        order = np.argsort(labels, kind="stable")
        enrolled, starts = np.unique(labels[order], return_index=True)
        kept_share = min(1, self.impostors_per_fold / (len(queries) * len(enrolled)))
        random = np.random.default_rng(0)
        for place in probe_blocks(len(queries), len(order)):
            table = matcher.scorer.table(queries[place])
            table[missed[place]] = table.max()
            by_person, ranking = (
                np.minimum.reduceat(values[:, order], starts, axis=1)
                for values in (table, matcher.scorer.ranking(table))
            )
            own = enrolled == people[place, None]
            genuine, impostor = by_person[own], by_person[~own]
            # The exact search has the last word on who is first, as it has in predict.
            ranks = np.where(correct[place], 1, np.maximum(2, 1 + (ranking < ranking[own][:, None]).sum(axis=1)))
            ranks[missed[place]] = max(2, len(enrolled))
            self._record(ranks=ranks, genuine=genuine, impostor=impostor[random.random(len(impostor)) < kept_share])

    def _count_components(self, matcher: Matcher, queries: Array, people: Array) -> None:
        for count in list(self.hits):
            fitted = matcher.features._public.n_components_
            if count > np.min(fitted):
                del self.hits[count]
                continue
            known, asked = (_leading(fitted, rows, count) for rows in (matcher.gallery.templates, queries))
            run = known.shape[1] // count
            nearest = _core.nearest(known, asked, 1, matcher.metric, run)[1][:, 0]
            self.hits[count] += int(np.sum(matcher.gallery.labels[nearest] == people))

    def result(self, protocol: str, labels: Array) -> Evaluation:
        arrays = {"stranger_distances": np.empty(0), "strangers_accepted": np.empty(0, bool)}
        arrays |= {name: np.concatenate(parts) for name, parts in self.parts.items() if parts}
        return Evaluation(
            protocol=protocol,
            labels=labels,
            duplicates=sorted(self.duplicates),
            missed=np.intersect1d(arrays["probes"], np.flatnonzero(self.is_blank)).tolist(),
            unmatched=sorted(self.unmatched),
            accuracy_by_components={count: hits / len(arrays["probes"]) for count, hits in self.hits.items()},
            **arrays,
        )


def _leading(fitted: int | tuple[int, int], templates: Array, count: int) -> Array:
    """Templates, which hold component after component, cut to the first ``count`` on each side."""
    two_sided = isinstance(fitted, tuple)
    vectors = templates.reshape(len(templates), fitted[1] if isinstance(fitted, tuple) else fitted, -1)
    return np.ascontiguousarray(vectors[:, :count, : count if two_sided else None]).reshape(len(templates), -1)
