"""A table of accuracy by method, training size and number of components."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import groupby, product
from typing import Any, NamedTuple

import numpy as np

from .._base.checks import one_of, whole_number
from .._base.progress import step
from .._base.types import Images
from ..recognition.recognizer import FaceRecognizer
from .result import Evaluation, Measurement
from .run import evaluate, has_components


class SweepRow(NamedTuple):
    method: str
    #: Training pictures a person.
    pictures: int
    #: None for features that have none. Where the folds differ, the most.
    components: Any
    metric: str
    accuracy: float
    #: The standard deviation of the accuracy over the repeats, or None for one split.
    spread: float | None
    #: Means over the repeats. A fit serves every count, so the counts share its time.
    fit_seconds: float
    match_seconds: float


@dataclass(frozen=True)
class Sweep:
    rows: list[SweepRow]
    #: The counts that a (method, pictures) does not have.
    out_of_reach: dict[tuple[str, int], list[int]]

    @property
    def best(self) -> list[SweepRow]:
        """For each method and size, the most accurate count. It is chosen on the probes, which flatters it."""
        return [max(rows, key=lambda row: row.accuracy) for _, rows in groupby(self.rows, lambda row: row[:2])]


def sweep(
    recognizers: Mapping[str, FaceRecognizer],
    images: Images,
    labels: Any,
    pictures: Iterable[int] = (1, 2, 3, 4, 5),
    *,
    components: Iterable[int] = (),
    protocol: str = "first",
    repeats: int = 10,
    seed: int = 0,
    keep_duplicates: bool = False,
) -> Sweep:
    """Evaluate each named recognizer with each number of training pictures a person.

    Parameters
    ----------
    components
        The counts to try. Without them, and for features that have none, the recognizer is tried as it is.
    protocol
        ``"first"`` or ``"random"`` pictures. The rest is as in ``evaluate``.
    """
    if not isinstance(recognizers, Mapping) or not all(isinstance(r, FaceRecognizer) for r in recognizers.values()):
        raise TypeError('expected named recognizers, such as {"PCA": FaceRecognizer("eigenfaces")}')
    kind, counts = one_of("protocol", protocol, ("first", "random")), list(components)
    cells = list(product(recognizers, sorted({whole_number("pictures", size) for size in pictures})))
    table = Sweep([], {})
    for number, (name, size) in enumerate(cells):
        with step("Sweeping", number, len(cells)):
            result = evaluate(
                recognizers[name],
                images,
                labels,
                f"{kind}:{size}",
                repeats=repeats,
                seed=seed,
                components=counts if has_components(recognizers[name]) else (),
                keep_duplicates=keep_duplicates,
            )
        table.rows.extend(_row(name, size, result, way) for way in result.by_components.values() or [result.whole])
        if result.components_out_of_reach:
            table.out_of_reach[name, size] = result.components_out_of_reach
    return table


def _row(name: str, size: int, result: Evaluation, measured: Measurement) -> SweepRow:
    accuracies = measured.hits / result.fold_trials
    return SweepRow(
        name,
        size,
        max(measured.components, key=lambda count: count or 0),
        result.metric,
        sum(measured.hits) / len(result.probes),
        float(accuracies.std(ddof=1)) if len(accuracies) > 1 else None,
        float(np.mean(measured.fit_seconds)),
        float(np.mean(measured.match_seconds)),
    )
