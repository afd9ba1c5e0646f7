"""Accuracy with other numbers of components. Where they are nested, one fit serves all; others are fitted for each."""

from collections.abc import Iterator, Sequence
from numbers import Integral
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._base.estimator import clone
from .._base.foreign import steps_of, with_components
from .._base.notes import note
from .._base.stack import Stack
from .._base.types import Array
from ..features.base import Transformer
from ..recognition.calibration import calibrate
from ..recognition.methods import make_features
from ..recognition.recognizer import FaceRecognizer
from ..scoring.base import Templates
from ..scoring.metric import MetricScorer
from .contenders import Classifying, Recognizing, fitted


class Split(NamedTuple):
    """One fold's images."""

    training: Stack
    people: Array
    labels: Array
    asked: Stack
    #: Who each probe shows, or -1 for one that must count as an error.
    expected: Array


class Tally(NamedTuple):
    """A fold's entries of a ``Measurement``."""

    components: Any
    hits: int
    fit_seconds: float
    match_seconds: float
    named: int | None


def is_nested(model: Any) -> bool:
    return isinstance(model, FaceRecognizer) and model._traits.is_nested


def has_no_components(model: Any) -> bool:
    """Whether it is one of our methods that have none."""
    return is_nested(model) and "n_components" not in make_features(model.features).get_params()


def counting(model: Any, count: int | None) -> Any:
    """An unfitted copy with this many components. A model that has no such number is refused."""
    if not isinstance(model, FaceRecognizer):
        return with_components(model, count)
    return clone(model).set_params(features=with_components(make_features(model.features)._public, count))


def tallies(
    model: Any, whole: Recognizing | Classifying, split: Split, counts: Sequence[int]
) -> Iterator[tuple[int, Tally]]:
    """For those of the ascending counts that this fold can have."""
    if not (isinstance(whole, Recognizing) and is_nested(model)):
        yield from _refitted(model, split, counts)
        return
    if counts[-1] > np.min(whole.components) and _keeps_a_share(model):
        try:
            whole = Recognizing(counting(model, counts[-1]), split.training, split.people)
        except _core.InputError:
            # The data have fewer, so take all that there are.
            whole = Recognizing(counting(model, None), split.training, split.people)
    # A count past the rank is filled up with directions of no variance.
    variances = getattr(whole.matcher.features, "explained_variance_", None)
    reach = np.count_nonzero(variances) if isinstance(variances, np.ndarray) else np.min(whole.components)
    yield from _leading(whole, split, [count for count in counts if count <= reach])


def _refitted(model: Any, split: Split, counts: Sequence[int]) -> Iterator[tuple[int, Tally]]:
    for count in counts:
        try:
            contender = fitted(counting(model, count), split.training, split.people, split.labels)
            answers = contender.answer(split.asked)
        except ValueError as error:
            # With its own count it could be fitted, so this one is out of its reach.
            note(f"{count} components are out of reach: {error}")
            return
        if isinstance(contender, Recognizing) and _falls_short(contender.matcher.features, count):
            return
        correct = split.people[answers.matches] == split.expected
        hits, named = int(correct.sum()), int(np.sum(correct & answers.accepted))
        yield count, Tally(contender.components or count, hits, contender.fit_seconds, answers.seconds, named)


def _falls_short(features: Transformer[Any], count: int) -> bool:
    """Some estimators give fewer components than they were asked for. A pipeline's later steps may too."""
    return len(steps_of(features._public)) == 1 and features._n_features_out < count


def _leading(whole: Recognizing, split: Split, counts: Sequence[int]) -> Iterator[tuple[int, Tally]]:
    matcher, start = whole.matcher, perf_counter()
    queries, encode_seconds = matcher.encode(split.asked), perf_counter() - start
    enrolled, people = np.unique(matcher.gallery.labels, return_inverse=True)
    # Only an answer that is right can count as named, so the confirmation is asked about that one alone.
    confirmed = matcher.accepts(split.asked, np.zeros(len(queries)), split.expected)
    for count in counts:
        known, asked = (_cut(whole.components, side.vectors, count) for side in (matcher.gallery.templates, queries))
        scorer, start = MetricScorer(known, people, matcher.metric, known.vectors.shape[1] // count), perf_counter()
        distances, nearest = (found[:, 0] for found in scorer.nearest(asked, 1))
        seconds, correct = encode_seconds + perf_counter() - start, enrolled[people[nearest]] == split.expected
        named: int | None = int(correct.sum())
        if matcher.rate is not None:
            threshold = calibrate(scorer, matcher.prior)[1].threshold(matcher.rate, matcher.prior, len(enrolled))
            # Without a confirmation, the threshold would take five more fits for each count.
            named = int(np.sum(correct & confirmed & (distances <= threshold))) if matcher.confirmation else None
        kept = (count, count) if isinstance(whole.components, tuple) else count
        yield count, Tally(kept, int(correct.sum()), whole.fit_seconds, seconds, named)


def _keeps_a_share(model: FaceRecognizer) -> bool:
    """Of the variance, and not a count that the user chose or every component."""
    amounts = np.array(make_features(model.features).get_params()["n_components"], object).ravel()
    return not all(amount is None or isinstance(amount, Integral) for amount in amounts)


def _cut(fitted: int | tuple[int, int], templates: Array, count: int) -> Templates:
    """Templates, which hold component after component, cut to the first ``count`` on each side."""
    vectors = templates.reshape(len(templates), fitted[1] if isinstance(fitted, tuple) else fitted, -1)
    kept = vectors[:, :count, : count if isinstance(fitted, tuple) else None]
    return Templates.plain(np.ascontiguousarray(kept).reshape(len(templates), -1))
