"""Runs a protocol. Everything that is learnt is learnt again in each fold."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from numbers import Integral
from time import perf_counter
from typing import Any

import numpy as np

from .. import _core
from .._base.checks import flag, whole_number
from .._base.estimator import clone
from .._base.labels import as_labels, numbered
from .._base.progress import step
from .._base.stack import Stack
from .._base.types import Array, Images, Size
from ..features.remembering import remembering
from ..photos.recognizer import PhotoRecognizer
from ..photos.survey import plain_subjects
from ..pictures.naming import one_or_several
from ..recognition.matcher import Matcher
from ..recognition.methods import make_features
from ..recognition.pixels import blank
from ..recognition.recognizer import FaceRecognizer
from ..scoring.base import Templates, probe_blocks
from .protocols import make_plan
from .result import Evaluation, Measurement

#: Enough impostor distances to draw a ROC curve down to one in a hundred thousand.
_MOST_IMPOSTORS = 2_000_000


def evaluate(
    recognizer: FaceRecognizer | PhotoRecognizer,
    images: Images,
    labels: Any,
    protocol: Any = "first:5",
    *,
    repeats: int = 10,
    seed: int = 0,
    components: Iterable[int] = (),
    keep_duplicates: bool = False,
) -> Evaluation:
    """Measure a recognizer on images that it was not fitted on. The recognizer itself is not changed.

    A ``PhotoRecognizer`` takes photographs. Their subjects are found without the labels, and a probe that has
    none counts as an error.

    Parameters
    ----------
    protocol
        ``"first:P"`` trains on each person's first P images, and ``"random:P"`` on P random ones.
        ``"open:P"`` does that too, and keeps a quarter of the people out as strangers. ``"kfold:K"``
        and ``"loo"`` (leave one out) try every image once. Or a scikit-learn splitter, or a list of
        (training, test) pairs of indices.
    repeats, seed
        How often the random and open protocols are drawn, and from what seed.
    components
        Also measure the accuracy with only the first k components, for each of these k. Features that keep a
        share of the variance are fitted again if they fall short.
    keep_duplicates
        Also try the probes that are copies of training images.
    """
    recognizer, images = on_crops(recognizer, images)
    stack = recognizer._training_stack(images)
    labels = as_labels(labels, stack.count)
    repeats, seed = whole_number("repeats", repeats), whole_number("seed", seed, least=0)
    counts = sorted({whole_number("components", count) for count in components})
    if counts and not has_components(recognizer):
        raise ValueError(f"{make_features(recognizer.features)._public!r} has no ordered components to count")
    plan = make_plan(protocol, labels, repeats, seed)
    keep_duplicates = flag("keep_duplicates", keep_duplicates)
    run = _Run(stack, numbered(labels)[1], counts, _MOST_IMPOSTORS // plan.folds, keep_duplicates)
    model = clone(recognizer)
    if not plan.is_open:
        model.set_params(false_accept_rate=None)
    with remembering():
        for fold, split in enumerate(plan.splits):
            with step("Evaluating", fold, plan.folds):
                run.try_fold(model, fold, *split, plan.is_open)
    if not run.parts["probes"]:
        most = np.bincount(run.people).max()
        reason = "the probes are copies of training images" if run.duplicates else f"nobody has more than {most}"
        if run.unmatched and not isinstance(protocol, str):
            reason = "no probe's person is in the training part"
        raise ValueError(f"protocol {plan.name!r} leaves no picture to test: {reason}")
    return run.result(plan.name, labels)


def has_components(recognizer: FaceRecognizer) -> bool:
    return hasattr(type(make_features(recognizer.features)._public), "n_components_")


def on_crops(
    recognizer: FaceRecognizer | PhotoRecognizer, pictures: Any, size: Size | None = None
) -> tuple[FaceRecognizer, Images]:
    """The recognizer of crops, and the crops. A photograph with no clear subject gives a blank one."""
    if isinstance(recognizer, PhotoRecognizer):
        alignment = recognizer._framing(size)
        return recognizer._new_recognizer(), plain_subjects(
            recognizer._survey(one_or_several(pictures), alignment), alignment
        )[0]
    if not isinstance(recognizer, FaceRecognizer):
        raise TypeError(f"expected a FaceRecognizer, got {recognizer!r}: wrap features as FaceRecognizer(features)")
    return recognizer, pictures


class _Run:
    def __init__(
        self, stack: Stack, people: Array, counts: list[int], impostors_per_fold: int, keeps_duplicates: bool
    ) -> None:
        self.keeps_duplicates, self.counts = keeps_duplicates, counts
        self.stack, self.people, self.impostors_per_fold = stack, people, impostors_per_fold
        digests = [hashlib.sha256(row).digest() for _, rows in stack.blocks() for row in rows]
        self.pictures = np.unique(digests, return_inverse=True)[1]
        self.is_blank = blank(stack)
        self.parts: dict[str, list[Array]] = defaultdict(list)
        #: Each fold's entries of a Measurement.
        self.whole: list[tuple[Any, ...]] = []
        self.by_components: dict[int, list[tuple[Any, ...]]] = {count: [] for count in counts}
        self.duplicates: set[tuple[int, int]] = set()
        self.unmatched: set[int] = set()

    def _record(self, **parts: Array) -> None:
        for name, values in parts.items():
            self.parts[name].append(values)

    def try_fold(self, model: FaceRecognizer, fold: int, training: Array, probes: Array, is_open: bool) -> None:
        training = training[~self.is_blank[training]]
        trained_copy = np.full(len(self.pictures), -1)
        trained_copy[self.pictures[training]] = training
        twins = trained_copy[self.pictures[probes]]
        self.duplicates.update(zip(probes[twins >= 0].tolist(), twins[twins >= 0].tolist(), strict=True))
        probes = probes[(twins < 0) | self.keeps_duplicates]
        enrolled = np.isin(self.people[probes], self.people[training])
        probes, others = probes[enrolled], probes[~enrolled]
        if not is_open:
            self.unmatched.update(others.tolist())
        if not len(probes):
            return

        known, asked = (self.stack.subset(training), self.people[training]), self.stack.subset(probes)
        matcher, queries, fit_seconds, encode_seconds = _fit_and_encode(model, known, asked)
        start = perf_counter()
        distances, nearest = (found[:, 0] for found in matcher.scorer.nearest(queries, 1))
        match_seconds = encode_seconds + perf_counter() - start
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
        self.metric, kept = matcher.metric, _component_count(matcher)
        self.whole.append((kept, int(np.sum(named == self.people[probes])), fit_seconds, match_seconds))
        if is_open and len(others):
            strangers = self.stack.subset(others)
            apart, matches = (found[:, 0] for found in matcher.nearest(matcher.encode(strangers)))
            self._record(
                stranger_folds=np.full(len(others), fold),
                stranger_probes=others,
                stranger_matches=training[matches],
                stranger_distances=apart,
                strangers_accepted=matcher.accepts(strangers, apart, matcher.gallery.labels[matches]),
            )
        if self.by_components:
            fitted = matcher, queries, fit_seconds, encode_seconds
            if (most := max(self.by_components)) > np.min(kept) and _keeps_a_share(model):
                try:
                    fitted = _fit_and_encode(_with_components(model, most), known, asked)
                except _core.InputError:
                    # The data have fewer, so take all that there are.
                    fitted = _fit_and_encode(_with_components(model, None), known, asked)
            self._count_components(np.where(missed, -1, self.people[probes]), *fitted)

    def _rank(self, matcher: Matcher, queries: Templates, people: Array, correct: Array, missed: Array) -> None:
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

    def _count_components(
        self, people: Array, matcher: Matcher, queries: Templates, fit_seconds: float, encode_seconds: float
    ) -> None:
        fitted = matcher.features._public.n_components_
        for count in list(self.by_components):
            if count > np.min(fitted):
                del self.by_components[count]
                continue
            known, asked = (_leading(fitted, rows.vectors, count) for rows in (matcher.gallery.templates, queries))
            start = perf_counter()
            nearest = _core.nearest(known, asked, 1, matcher.metric, known.shape[1] // count)[1][:, 0]
            hits, seconds = int(np.sum(matcher.gallery.labels[nearest] == people)), perf_counter() - start
            kept = (count, count) if isinstance(fitted, tuple) else count
            self.by_components[count].append((kept, hits, fit_seconds, encode_seconds + seconds))

    def result(self, protocol: str, labels: Array) -> Evaluation:
        arrays: dict[str, Any] = {"stranger_distances": np.empty(0), "strangers_accepted": np.empty(0, bool)}
        arrays |= {f"stranger_{name}": np.empty(0, int) for name in ("folds", "probes", "matches")}
        arrays |= {name: np.concatenate(parts) for name, parts in self.parts.items() if parts}
        return Evaluation(
            protocol=protocol,
            labels=labels,
            duplicates=sorted(self.duplicates),
            missed=np.intersect1d(arrays["probes"], np.flatnonzero(self.is_blank)).tolist(),
            unmatched=sorted(self.unmatched),
            keeps_duplicates=self.keeps_duplicates,
            metric=self.metric,
            whole=_measurement(self.whole),
            by_components={count: _measurement(folds) for count, folds in self.by_components.items()},
            components_out_of_reach=[count for count in self.counts if count not in self.by_components],
            **arrays,
        )


def _component_count(matcher: Matcher) -> Any:
    return getattr(matcher.features._public, "n_components_", None)


def _measurement(folds: list[tuple[Any, ...]]) -> Measurement:
    return Measurement(*map(list, zip(*folds, strict=True)))


def _fit_and_encode(
    model: FaceRecognizer, known: tuple[Stack, Array], asked: Stack
) -> tuple[Matcher, Templates, float, float]:
    start = perf_counter()
    matcher = model.fit(*known)._fitted
    between = perf_counter()
    return matcher, matcher.encode(asked), between - start, perf_counter() - between


def _keeps_a_share(model: FaceRecognizer) -> bool:
    """Of the variance, and not a count that the user chose or every component."""
    amounts = np.array(make_features(model.features).get_params()["n_components"], object).ravel()
    return not all(amount is None or isinstance(amount, Integral) for amount in amounts)


def _with_components(model: FaceRecognizer, count: int | None) -> FaceRecognizer:
    changed: FaceRecognizer = clone(model)
    return changed.set_params(
        features=make_features(model.features).set_params(n_components=count), false_accept_rate=None
    )


def _leading(fitted: int | tuple[int, int], templates: Array, count: int) -> Array:
    """Templates, which hold component after component, cut to the first ``count`` on each side."""
    two_sided = isinstance(fitted, tuple)
    vectors = templates.reshape(len(templates), fitted[1] if isinstance(fitted, tuple) else fitted, -1)
    return np.ascontiguousarray(vectors[:, :count, : count if two_sided else None]).reshape(len(templates), -1)
