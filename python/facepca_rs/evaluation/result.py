"""What an evaluation found, and the metrics that follow from it."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._base.checks import fraction
from .._base.labels import numbered
from .._base.tables import ShownAsTable, Table
from .._base.types import Array
from .display import results_table
from .metrics import VerificationCurves, wilson_interval


class Measurement(NamedTuple):
    """One way of matching, with an entry for each fold."""

    #: A count, a pair of counts, or None for features that have no components.
    components: list[Any]
    hits: list[int]
    fit_seconds: list[float]
    #: To turn all the fold's probes into features and find their matches.
    match_seconds: list[float]
    #: The hits that ``identify`` accepts. None where no threshold was measured for this count.
    named: list[Any]

    @property
    def most_components(self) -> Any:
        return max(self.components, key=lambda count: count or 0)


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(ShownAsTable, VerificationCurves):
    """One *trial* is one probe in one fold. Indices count in the images that were evaluated."""

    protocol: str
    #: Every image's label.
    labels: Array
    #: For each trial of an enrolled person: its fold, its image, and the training image nearest to it.
    folds: Array
    probes: Array
    matches: Array
    #: The distance to that match, and whether it was within the fold's threshold.
    distances: Array
    accepted: Array
    #: The place of the right person among all the enrolled, from 1.
    ranks: Array
    #: Distances from probes to their own person and to other people; of the latter, at most two million.
    genuine: Array
    impostor: Array
    #: For each trial of a stranger in an open-set protocol: as above, and whether they were named.
    stranger_folds: Array
    stranger_probes: Array
    stranger_matches: Array
    stranger_distances: Array
    strangers_accepted: Array
    #: (probe, training image) pairs with the same pixels. Such a probe is not tried, unless duplicates are kept.
    duplicates: list[tuple[int, int]]
    #: Probes that were not tried because no picture of their person was left to train on.
    unmatched: list[int]
    #: Probes that are blank or, as photographs, have no face or no clear subject. Their trials are errors.
    missed: list[int]
    keeps_duplicates: bool
    #: For another library's classifier, its name.
    metric: str
    #: Whether the faces were first found and aligned.
    photographs: bool
    #: The features or the classifier, with their parameters. None for a method as its name gives it.
    settings: str | None
    #: With a test set: how many images come before it.
    training_count: int | None
    #: The recognizer as it was given, and cut to each number of components that was asked for.
    whole: Measurement
    by_components: dict[int, Measurement]
    #: The numbers that were asked for, but that some fold's features do not have.
    components_out_of_reach: list[int]

    def _table(self) -> Table:
        return results_table([self.summary()])

    @property
    def components(self) -> Any:
        """A count, a pair of counts, or None for features that have none. Where the folds differ, the most."""
        return self.whole.most_components

    def summary(self) -> dict[str, Any]:
        """The headline figures, as plain values."""
        figures = {
            "protocol": self.protocol,
            "components": self.components,
            "metric": self.metric,
            "photographs": self.photographs,
            "settings": self.settings,
            "accuracy": self.accuracy,
            "identification_rate": self.identification_rate,
            "interval": self.interval,
            "trials": len(self.probes),
            "eer": self.eer if self._has_scores else None,
            "eer_interval": self.eer_interval if self._has_scores else None,
            "duplicates": 0 if self.keeps_duplicates else len({probe for probe, _ in self.duplicates}),
            "missed": len(self.missed),
            "unmatched": len(self.unmatched),
        }
        if self.training_count is not None:
            figures["strangers"] = list(dict.fromkeys(self.labels[self.stranger_probes].tolist()))
        return figures | ({"false_accept_rate": self.false_accept_rate} if self.is_open_set else {})

    @property
    def _has_scores(self) -> bool:
        """A classifier that scores its answer 1 and everyone else 0 has no threshold to move."""
        return not np.isin(self.impostor, (0, -1)).all()

    @property
    def expected(self) -> Array:
        return np.take(self.labels, self.probes)

    @property
    def predicted(self) -> Array:
        return np.take(self.labels, self.matches)

    @property
    def correct(self) -> Array:
        return np.equal(self.ranks, 1)

    @property
    def accuracy(self) -> float:
        """The share of trials whose nearest person is the right one, in 0..1."""
        return float(self.correct.mean())

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95 % interval. An image that is tried in several folds counts once."""
        return wilson_interval(self.accuracy, self._independent_claims)

    @property
    def _independent_claims(self) -> int:
        return len(np.unique(self.probes))

    @property
    def fold_trials(self) -> Array:
        """How many trials each fold had, of those that had any."""
        return np.unique(self.folds, return_counts=True)[1]

    @property
    def fold_accuracies(self) -> Array:
        return np.asarray(self.whole.hits / self.fold_trials)

    @property
    def accuracy_by_components(self) -> dict[int, float]:
        return {count: sum(measured.hits) / len(self.probes) for count, measured in self.by_components.items()}

    @property
    def per_person(self) -> dict[Any, float]:
        """Each tried person's accuracy."""
        names, people = numbered(self.expected)
        shares = np.bincount(people, self.correct) / np.bincount(people)
        return dict(zip(names.tolist(), shares.tolist(), strict=True))

    @property
    def confusions(self) -> list[tuple[Any, Any, int]]:
        """(person, who they were taken for, how often), most frequent first."""
        wrong = ~self.correct
        pairs = Counter(zip(self.expected[wrong].tolist(), self.predicted[wrong].tolist(), strict=True))
        return [(*pair, count) for pair, count in pairs.most_common()]

    @property
    def classes(self) -> Array:
        return np.unique(self.labels)

    @property
    def confusion_matrix(self) -> Array:
        """Counts by true person (rows) and predicted person (columns), in the order of ``classes``."""
        classes = self.classes
        matrix = np.zeros((len(classes), len(classes)), np.int64)
        np.add.at(matrix, (np.searchsorted(classes, self.expected), np.searchsorted(classes, self.predicted)), 1)
        return matrix

    @property
    def cmc(self) -> Array:
        """Entry r − 1 is the share of trials whose right person is among the nearest r."""
        return np.cumsum(np.bincount(self.ranks - 1, minlength=len(self.classes))) / len(self.ranks)

    @property
    def is_open_set(self) -> bool:
        return len(self.stranger_distances) > 0

    def _require_strangers(self) -> None:
        if not self.is_open_set:
            raise ValueError(f"protocol {self.protocol!r} has no strangers: use 'open:P', or a test set that has some")

    @property
    def false_accept_rate(self) -> float:
        """The share of strangers' trials that were given a name."""
        self._require_strangers()
        return float(self.strangers_accepted.mean())

    @property
    def identification_rate(self) -> float:
        """The share of enrolled people's trials that were accepted and named rightly, as ``identify`` would."""
        return float((self.correct & self.accepted).mean())

    def identification_rate_at(self, false_accept_rate: float) -> float:
        """The identification rate at the best threshold, in hindsight, that names at most this share of strangers."""
        self._require_strangers()
        allowed = int(fraction("false_accept_rate", false_accept_rate) * len(self.stranger_distances))
        first_refused = np.append(np.sort(self.stranger_distances), np.inf)[allowed]
        return float((self.correct & (self.distances < first_refused)).mean())
