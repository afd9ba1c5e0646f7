"""A recognizer, or any other classifier, fitted on one fold's training part."""

from collections.abc import Iterator
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from .._base.estimator import clone
from .._base.foreign import fitted_components, input_for, steps_of, unfitted
from .._base.stack import Stack
from .._base.types import Array
from ..recognition.recognizer import FaceRecognizer
from ..scoring.base import probe_blocks


class Answers(NamedTuple):
    """For each probe."""

    #: The nearest training image, or the first of the person who is answered.
    matches: Array
    distances: Array
    accepted: Array
    #: To turn all the probes into features and find their matches.
    seconds: float
    #: For runs of the probes: the distance to each person, ascending by number, and the values that rank them.
    tables: Iterator[tuple[slice, Array, Array]]


class Recognizing:
    def __init__(self, model: FaceRecognizer, training: Stack, people: Array) -> None:
        rate, start = model._rate, perf_counter()
        plain = clone(model).set_params(false_accept_rate=None).fit(training, people)._fitted
        #: Without the thresholds, as papers give it.
        self.fit_seconds = perf_counter() - start
        self.matcher = plain if rate is None else plain.with_thresholds(training, people, rate)
        self.components, self.metric = fitted_components(plain.features._public), plain.metric
        # A mean image is shown by its person's first picture.
        self._shown_by = np.unique(people, return_index=True)[1] if plain.average else np.arange(len(people))

    def answer(self, asked: Stack) -> Answers:
        matcher, scorer, start = self.matcher, self.matcher.scorer, perf_counter()
        queries, labels = matcher.encode(asked), matcher.gallery.labels
        distances, nearest = (found[:, 0] for found in scorer.nearest(queries, 1))
        seconds = perf_counter() - start

        def tables() -> Iterator[tuple[slice, Array, Array]]:
            order = np.argsort(labels, kind="stable")
            starts = np.unique(labels[order], return_index=True)[1]
            for place in probe_blocks(len(queries), len(order)):
                table = scorer.table(queries[place])
                least = (np.minimum.reduceat(of[:, order], starts, axis=1) for of in (table, scorer.ranking(table)))
                yield place, next(least), next(least)

        accepted = matcher.accepts(asked, distances, labels[nearest])
        return Answers(self._shown_by[nearest], distances, accepted, seconds, tables())


class Classifying:
    """A distance is minus its score: by ``decision_function``, or ``predict_proba``, or else 1 for its answer."""

    def __init__(self, model: Any, training: Stack, labels: Array) -> None:
        self._model, start = unfitted(model), perf_counter()
        self._model.fit(self._inputs(training), labels)
        self.fit_seconds = perf_counter() - start
        self.components, self.metric = fitted_components(self._model), type(steps_of(model)[-1]).__name__
        self._names, self._firsts = np.unique(labels, return_index=True)

    def _inputs(self, stack: Stack) -> Array:
        return input_for(self._model, stack.read(0, stack.count), stack)

    def answer(self, asked: Stack) -> Answers:
        start = perf_counter()
        predicted = np.asarray(self._model.predict(self._inputs(asked)))
        seconds = perf_counter() - start
        if predicted.shape != (asked.count,) or not np.isin(predicted, self._names).all():
            raise ValueError(f"{self._model!r} is no classifier: its predict must give a training label for each image")
        places = np.searchsorted(self._names, predicted)
        table, everyone = -self._scores(self._inputs(asked), places), np.full(asked.count, True)
        distances = table[np.arange(asked.count), places]
        return Answers(self._firsts[places], distances, everyone, seconds, iter([(slice(None), table, table)]))

    def _scores(self, inputs: Array, places: Array) -> Array:
        is_by_pairs = getattr(steps_of(self._model)[-1], "decision_function_shape", None) == "ovo"
        for method in ("decision_function", "predict_proba")[is_by_pairs:]:
            if hasattr(self._model, method):
                scores = np.asarray(getattr(self._model, method)(inputs), float)
                return np.c_[-scores, scores] if scores.ndim == 1 else scores
        return np.asarray(places[:, None] == np.arange(len(self._names)), float)


def fitted(model: Any, training: Stack, people: Array, labels: Array) -> Recognizing | Classifying:
    """A classifier gets the labels themselves, which its own settings may name."""
    if isinstance(model, FaceRecognizer):
        return Recognizing(model, training, people)
    return Classifying(model, training, labels)
