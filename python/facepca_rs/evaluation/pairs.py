"""Verification of pairs. Everything, the threshold too, is learnt from the training pairs alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from .._base.checks import whole_number
from .._base.estimator import clone
from .._base.foreign import fitted_components
from .._base.labels import place_within_person
from .._base.progress import step
from .._base.stack import Stack
from .._base.tables import ShownAsTable, Table
from .._base.types import Array, Size
from ..datasets.pair_lists import Pairs, read_pairs
from ..datasets.unlabelled import StrPath, read_images
from ..photos.recognizer import PhotoRecognizer
from ..pictures.decoding import checked_size
from ..recognition.pixels import blank
from ..recognition.recognizer import FaceRecognizer
from .display import results_table
from .metrics import VerificationCurves, wilson_interval
from .run import on_crops

#: One training pair in this many is kept from the fit, to choose the threshold on.
_HELD_OUT = 4


@dataclass(frozen=True, eq=False, repr=False)
class PairEvaluation(ShownAsTable, VerificationCurves):
    """Each array has an entry for each test pair, in the list's order."""

    paths: list[tuple[str, str]]
    same: Array
    folds: Array
    #: NaN where a picture has no face or no clear subject. Such a pair is an error.
    distances: Array
    #: The threshold of the pair's fold.
    thresholds: Array
    #: The listed pictures that have no file. They count as pictures with no face.
    absent: list[str]
    #: What was run, as in ``Evaluation``.
    components: Any
    metric: str
    photographs: bool

    def _table(self) -> Table:
        return results_table([self.summary()])

    @property
    def missed(self) -> Array:
        return np.flatnonzero(np.isnan(self.distances))

    @property
    def correct(self) -> Array:
        return np.where(self.same, self.distances <= self.thresholds, self.distances > self.thresholds)

    @property
    def accuracy(self) -> float:
        return float(self.correct.mean())

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95 % interval."""
        return wilson_interval(self.accuracy, len(self.same))

    @property
    def fold_accuracies(self) -> Array:
        return np.asarray(np.bincount(self.folds, self.correct) / np.bincount(self.folds))

    @property
    def genuine(self) -> Array:  # type: ignore[override]
        return np.nan_to_num(self.distances[self.same], nan=np.inf)

    @property
    def impostor(self) -> Array:  # type: ignore[override]
        return np.nan_to_num(self.distances[~self.same], nan=0)

    def summary(self) -> dict[str, Any]:
        """The headline figures, as plain values."""
        return {
            "protocol": f"pairs, {self.folds.max() + 1} folds" if self.folds.any() else "pairs",
            "components": self.components,
            "metric": self.metric,
            "photographs": self.photographs,
            "accuracy": self.accuracy,
            "interval": self.interval,
            "trials": len(self.same),
            "eer": self.eer,
            "eer_interval": self.eer_interval,
            "auc": self.auc,
            "fold_accuracies": self.fold_accuracies.tolist(),
            "missed": len(self.missed),
            "absent": self.absent,
        }


def evaluate_pairs(
    recognizer: FaceRecognizer | PhotoRecognizer,
    pairs: StrPath,
    *,
    training: StrPath | None = None,
    folder: StrPath | None = None,
    folds: int = 10,
    size: Size | None = None,
) -> PairEvaluation:
    """Measure how often a recognizer tells pairs of one person from pairs of two. It is not changed.

    The threshold is learnt from pairs of the same source, so it is set on ``distance(a, b, scaled=False)``.

    Parameters
    ----------
    pairs
        A list in LFW's form, or of ``path,path,same`` lines.
    training
        A second list to learn from. Without it, each fold of ``pairs`` is tested after learning from the others.
    folder
        Where the pictures are. By default, beside the list or in a folder there.
    folds
        How many there are, unless the list's first line says so.
    size
        The size to which the faces are fitted.
    """
    root = None if folder is None else Path(folder).expanduser()
    lists = [read_pairs(Path(file).expanduser(), root) for file in (pairs, training) if file is not None]
    places: dict[str, int] = {}
    ends = np.array(
        [
            [places.setdefault(path, len(places)) for path in pair]
            for part in lists
            for pair in zip(part.first, part.second, strict=True)
        ]
    )
    same, tested = np.concatenate([part.same for part in lists]), len(lists[0].same)
    people = _people(ends[same], [lists[0].people.get(path) or lists[-1].people.get(path) for path in places])
    fold_of = np.zeros(tested, int) if training else _folds(lists[0], whole_number("folds", folds, least=2))

    absent = sorted({path for part in lists for path in part.absent})
    is_present = ~np.isin(list(places), absent)
    present = list(compress(places, is_present))
    if not (photographs := isinstance(recognizer, PhotoRecognizer)) and not isinstance(recognizer, FaceRecognizer):
        raise TypeError(f"pairs need a distance, so expected a FaceRecognizer or a PhotoRecognizer, got {recognizer!r}")
    pictures = present if photographs else read_images(present, size)
    recognizer, found_crops = on_crops(recognizer, pictures, checked_size(size))
    crops = np.zeros((len(places), *found_crops.shape[1:]), found_crops.dtype)
    crops[is_present] = found_crops
    model, is_usable = clone(recognizer).set_params(false_accept_rate=None), ~blank(Stack(crops))

    def distances_of(chosen: Array) -> Array:
        found = model.distance(crops[ends[chosen, 0]], crops[ends[chosen, 1]], scaled=False)
        return np.asarray(np.where(is_usable[ends[chosen]].all(axis=1), found, np.nan))

    distances, thresholds, counts = np.empty(tested), np.empty(tested), []
    for number, (test, held, learnt) in enumerate(_splits(fold_of, ends, same)):
        with step("Evaluating", number, fold_of.max() + 1):
            # No picture that is compared is ever fitted on.
            fitted = np.setdiff1d(ends[learnt], ends[np.r_[test, held]])
            if not (fitted := fitted[is_usable[fitted]]).size:
                raise ValueError(
                    f"{pairs}: every training picture is in a pair that is tested, so none is left to learn from"
                )
            counts.append(fitted_components(model.fit(crops[fitted], people[fitted]).features_))
            distances[test], thresholds[test] = distances_of(test), _best_threshold(distances_of(held), same[held])
    paths = list(zip(lists[0].first, lists[0].second, strict=True))
    what_was_run = max(counts, key=lambda count: count or 0), model.metric_, photographs
    return PairEvaluation(paths, lists[0].same, fold_of, distances, thresholds, absent, *what_was_run)


def _people(genuine_ends: Array, names: list[str | None]) -> Array:
    """Pictures are of one person if the list names them alike, or if a chain of genuine pairs joins them."""
    first_of: dict[object, int] = {}
    parents = [first_of.setdefault(name or picture, picture) for picture, name in enumerate(names)]

    def root(picture: int) -> int:
        while parents[picture] != picture:
            parents[picture] = parents[parents[picture]]
            picture = parents[picture]
        return picture

    for a, b in genuine_ends.tolist():
        parents[root(a)] = root(b)
    return np.array([root(picture) for picture in range(len(names))])


def _folds(pairs: Pairs, count: int) -> Array:
    """Runs of the list, as in LFW's. Unless it states its folds, each kind of pair is cut by itself."""
    if pairs.folds:
        return np.arange(len(pairs.same)) * pairs.folds // len(pairs.same)
    kinds = pairs.same.astype(int)
    count = min(count, int(np.bincount(kinds).min()))
    return np.asarray(place_within_person(kinds) * count // np.bincount(kinds)[kinds])


def _splits(fold_of: Array, ends: Array, same: Array) -> Iterator[tuple[Array, Array, Array]]:
    """For each fold: the pairs to test, those to choose the threshold on, and those to fit on."""
    for number in range(fold_of.max() + 1):
        test = np.flatnonzero(fold_of == number)
        rest = np.setdiff1d(np.arange(len(ends)), test)
        # Runs, because neighbours in a list tend to be of one person.
        kinds = same[rest].astype(int)
        is_held = place_within_person(kinds) * _HELD_OUT < np.bincount(kinds, minlength=2)[kinds]
        yield test, rest[is_held], rest[~is_held]


def _best_threshold(distances: Array, same: Array) -> float:
    """The middle of the thresholds that do within a standard error of the best, which is steadier than the best."""
    order = np.argsort(distances)[: np.count_nonzero(~np.isnan(distances))]
    if not len(order):
        raise ValueError("no training pair has two faces")
    ascending = distances[order]
    gains = np.cumsum(np.r_[0, np.where(same[order], 1, -1)])
    errors = np.count_nonzero(same[order]) - gains.max()
    good = np.flatnonzero(gains >= gains.max() - np.sqrt(errors))
    edges = np.r_[0, ascending, 2 * ascending[-1]]
    return float(edges[good[0] : good[0] + 2].mean() + edges[good[-1] : good[-1] + 2].mean()) / 2
