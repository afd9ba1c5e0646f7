"""Runs a protocol. Everything that is learnt is learnt again in each fold."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from .._base.checks import flag, whole_number, whole_numbers
from .._base.foreign import described
from .._base.frames import check_names
from .._base.labels import as_labels, check_same_kind, numbered
from .._base.progress import step
from .._base.stack import Stack
from .._base.types import Array, Images, Size
from ..features.remembering import remembering
from ..photos.recognizer import PhotoRecognizer
from ..photos.survey import plain_subjects
from ..pictures.naming import one_or_several
from ..recognition.pixels import blank, check_scale, peak_of
from ..recognition.recognizer import FaceRecognizer
from . import components as by_count
from .contenders import Answers, fitted
from .protocols import Plan, make_plan, plan_with_test_set
from .result import Evaluation, Measurement

#: Enough impostor distances to draw a ROC curve down to one in a hundred thousand.
_MOST_IMPOSTORS = 2_000_000


def evaluate(
    recognizer: Any,
    images: Images,
    labels: Any,
    protocol: Any = None,
    *,
    test: tuple[Images, Any] | None = None,
    repeats: int = 10,
    seed: int = 0,
    components: int | Iterable[int] = (),
    keep_duplicates: bool = False,
) -> Evaluation:
    """Measure a recognizer, or any scikit-learn classifier, on images that it was not fitted on. It is not changed.

    A ``PhotoRecognizer`` takes photographs. Their subjects are found without the labels, and a probe that has
    none counts as an error.

    Parameters
    ----------
    protocol
        ``"first:P"`` trains on each person's first P images, and ``"random:P"`` on P random ones.
        ``"open:P"`` does that too, and keeps a quarter of the people out as strangers. ``"kfold:K"``
        and ``"loo"`` (leave one out) try every image once. Or a scikit-learn splitter, or a list of
        (training, test) pairs of indices. None is ``"first:5"``.
    test
        A test set, as (images, labels). Its people who are not in the training set are the strangers. All of
        ``images`` are then trained on, or those that a protocol ``"first:P"`` or ``"random:P"`` takes.
    repeats, seed
        How often the random and open protocols are drawn, and from what seed.
    components
        Also measure the accuracy with only the first k components, for each of these k. Features that keep a
        share of the variance are fitted again if they fall short.
    keep_duplicates
        Also try the probes that are copies of training images.
    """
    photographs, (model, crops) = isinstance(recognizer, PhotoRecognizer), on_crops(recognizer, images)
    as_stack = model._training_stack if isinstance(model, FaceRecognizer) else Stack
    stack = as_stack(crops)
    labels = as_labels(labels, stack.count)
    repeats, seed = whole_number("repeats", repeats), whole_number("seed", seed, least=0)
    counts = sorted(set(whole_numbers("components", components)))
    if counts:
        by_count.counting(model, counts[0])
    if test is None:
        plan = make_plan("first:5" if protocol is None else protocol, labels, repeats, seed)
    else:
        if not isinstance(test, tuple | list) or len(test) != 2:
            raise TypeError("test must be a pair: (images, labels)")
        probes = as_stack(on_crops(recognizer, test[0])[1])
        plan = plan_with_test_set(protocol, labels, probes.count, repeats, seed)
        if not isinstance(model, FaceRecognizer):
            check_scale(probes, peak_of(stack))
        stack, labels = _joined(stack, labels, probes, as_labels(test[1], probes.count))
    run = _Run(stack, labels, counts, plan, flag("keep_duplicates", keep_duplicates))
    with remembering():
        for fold, split in enumerate(plan.splits):
            with step("Evaluating", fold, plan.folds):
                run.try_fold(model, fold, *split)
    if not run.parts["probes"]:
        most = np.bincount(run.people).max()
        reason = "the probes are copies of training images" if run.duplicates else f"nobody has more than {most}"
        if test is not None or (run.unmatched and not isinstance(protocol, str | None)):
            reason = reason if run.duplicates else "no probe's person is in the training part"
        raise ValueError(f"protocol {plan.name!r} leaves no picture to test: {reason}")
    return run.result(photographs, settings_of(model))


def settings_of(model: Any) -> str | None:
    """What was run, where a method's name does not say it all."""
    if not isinstance(model, FaceRecognizer):
        return described(model)
    said = [] if isinstance(model.features, str) else [described(model.features)]
    return ", ".join(said + ["on each person's mean image"] * bool(model.average_per_person)) or None


def _joined(training: Stack, labels: Array, test: Stack, test_labels: Array) -> tuple[Stack, Array]:
    check_same_kind(labels, test_labels)
    check_names(training.names, test.names)
    if test.shape not in (training.shape, (training.size,)):
        raise ValueError(
            f"the training images have shape {training.shape} and the test images {test.shape}: "
            "load both with one size=(height, width)"
        )
    rows = np.concatenate([part.read(0, part.count) for part in (training, test)])
    return Stack(rows.reshape(-1, *training.shape)), np.concatenate([labels, test_labels])


def on_crops(recognizer: Any, pictures: Any, size: Size | None = None) -> tuple[Any, Images]:
    """The recognizer of crops, and the crops. A photograph with no clear subject gives a blank one."""
    if isinstance(recognizer, PhotoRecognizer):
        alignment = recognizer._framing(size)
        return recognizer._new_recognizer(), plain_subjects(
            recognizer._survey(one_or_several(pictures), alignment), alignment
        )[0]
    if isinstance(recognizer, type) or not all(hasattr(recognizer, name) for name in ("fit", "predict")):
        raise TypeError(
            f"expected a FaceRecognizer or a classifier, got {recognizer!r}: wrap features as FaceRecognizer(features)"
        )
    return recognizer, pictures


class _Run:
    def __init__(self, stack: Stack, labels: Array, counts: list[int], plan: Plan, keeps_duplicates: bool) -> None:
        self.keeps_duplicates, self.counts, self.plan = keeps_duplicates, counts, plan
        self.stack, self.labels, self.people = stack, labels, numbered(labels)[1]
        digests = [hashlib.sha256(row).digest() for _, rows in stack.blocks() for row in rows]
        self.pictures = np.unique(digests, return_inverse=True)[1]
        self.is_blank = blank(stack)
        self.parts: dict[str, list[Array]] = defaultdict(list)
        self.whole: list[by_count.Tally] = []
        self.by_components: dict[int, list[by_count.Tally]] = {count: [] for count in counts}
        self.duplicates: set[tuple[int, int]] = set()
        self.unmatched: set[int] = set()

    def _record(self, **parts: Array) -> None:
        for name, values in parts.items():
            self.parts[name].append(values)

    def _to_try(self, training: Array, probes: Array) -> tuple[Array, Array]:
        """The probes of enrolled people, and the strangers."""
        trained_copy = np.full(len(self.pictures), -1)
        trained_copy[self.pictures[training]] = training
        twins = trained_copy[self.pictures[probes]]
        self.duplicates.update(zip(probes[twins >= 0].tolist(), twins[twins >= 0].tolist(), strict=True))
        probes = probes[(twins < 0) | self.keeps_duplicates]
        enrolled = np.isin(self.people[probes], self.people[training])
        if not self.plan.is_open:
            self.unmatched.update(probes[~enrolled].tolist())
        return probes[enrolled], probes[~enrolled & self.plan.is_open]

    def try_fold(self, model: Any, fold: int, training: Array, probes: Array) -> None:
        training = training[~self.is_blank[training]]
        probes, strangers = self._to_try(training, probes)
        if not len(probes):
            return
        people, missed = self.people[training], self.is_blank[probes]
        if people.min() == people.max() and not len(strangers):
            raise ValueError(
                f"all the training pictures show {self.labels[training[0]].item()!r}, so no answer could be wrong: "
                "an evaluation needs two people, or strangers"
            )
        expected = np.where(missed, -1, self.people[probes])
        split = by_count.Split(
            self.stack.subset(training), people, self.labels[training], self.stack.subset(probes), expected
        )
        contender = fitted(model, split.training, people, split.labels)
        answers = contender.answer(split.asked)
        # A blank probe may lie nearest its own person by chance. It is charged to somebody else.
        answers.matches[missed] = np.argmax(people != self.people[probes[missed], None], axis=1)
        correct = people[answers.matches] == expected
        self._record_answers("", fold, probes, training, answers)
        self._record(accepted=answers.accepted)
        self._rank(answers, np.unique(people), self.people[probes], correct, missed)
        self.metric, hits, named = contender.metric, int(correct.sum()), int(np.sum(correct & answers.accepted))
        self.whole.append(by_count.Tally(contender.components, hits, contender.fit_seconds, answers.seconds, named))
        if len(strangers):
            answers = contender.answer(self.stack.subset(strangers))
            self._record_answers("stranger_", fold, strangers, training, answers)
            self._record(strangers_accepted=answers.accepted)
        if self.by_components:
            tallies = by_count.tallies(model, contender, split, list(self.by_components))
            self.by_components = {count: [*self.by_components[count], tally] for count, tally in tallies}

    def _record_answers(self, kind: str, fold: int, probes: Array, training: Array, answers: Answers) -> None:
        parts = np.full(len(probes), fold), probes, training[answers.matches], answers.distances
        names = (kind + name for name in ("folds", "probes", "matches", "distances"))
        self._record(**dict(zip(names, parts, strict=True)))

    def _rank(self, answers: Answers, enrolled: Array, people: Array, correct: Array, missed: Array) -> None:
        kept_share = min(1, _MOST_IMPOSTORS // self.plan.folds / (len(people) * len(enrolled)))
        random = np.random.default_rng(0)
        for place, distances, ranking in answers.tables:
            distances[missed[place]] = distances.max()
            own = enrolled == people[place, None]
            genuine, impostor = distances[own], distances[~own]
            # The answer itself has the last word on who is first, and a tie counts against the right person.
            ranks = np.where(correct[place], 1, np.maximum(2, (ranking <= ranking[own][:, None]).sum(axis=1)))
            ranks[missed[place]] = max(2, len(enrolled))
            self._record(ranks=ranks, genuine=genuine, impostor=impostor[random.random(len(impostor)) < kept_share])

    def result(self, photographs: bool, settings: str | None) -> Evaluation:
        arrays: dict[str, Any] = {"stranger_distances": np.empty(0), "strangers_accepted": np.empty(0, bool)}
        arrays |= {f"stranger_{name}": np.empty(0, int) for name in ("folds", "probes", "matches")}
        arrays |= {name: np.concatenate(parts) for name, parts in self.parts.items() if parts}
        return Evaluation(
            protocol=self.plan.name,
            labels=self.labels,
            duplicates=sorted(self.duplicates),
            missed=np.intersect1d(arrays["probes"], np.flatnonzero(self.is_blank)).tolist(),
            unmatched=sorted(self.unmatched),
            keeps_duplicates=self.keeps_duplicates,
            metric=self.metric,
            photographs=photographs,
            settings=settings,
            training_count=self.plan.training_count,
            whole=_measurement(self.whole),
            by_components={count: _measurement(folds) for count, folds in self.by_components.items()},
            components_out_of_reach=[count for count in self.counts if count not in self.by_components],
            **arrays,
        )


def _measurement(folds: list[by_count.Tally]) -> Measurement:
    return Measurement(*map(list, zip(*folds, strict=True)))
