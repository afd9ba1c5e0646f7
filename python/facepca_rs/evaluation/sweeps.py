"""A table of accuracy by method, training size and number of components."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from .._base.checks import one_of, whole_numbers
from .._base.errors import blaming
from .._base.progress import step
from .._base.tables import ShownAsTable, Table
from .._base.types import Images
from ..photos.recognizer import PhotoRecognizer
from ..recognition.recognizer import FaceRecognizer
from .components import counting, has_no_components, is_nested
from .display import results_table, settings_note
from .result import Evaluation, Measurement
from .run import evaluate, on_crops, settings_of

_MOST_SHOWN = 20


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
    #: The share that ``identify`` names rightly. None for a cut of features that nothing confirms.
    identification_rate: float | None
    #: Whether the faces were first found and aligned.
    photographs: bool


@dataclass(frozen=True, repr=False)
class Sweep(ShownAsTable):
    rows: list[SweepRow]
    #: The counts that a (method, pictures) does not have.
    out_of_reach: dict[tuple[str, int], list[int]]
    #: For each method whose name does not say it all: its features or classifier, with their parameters.
    settings: dict[str, str] = field(default_factory=dict)

    @property
    def best(self) -> list[SweepRow]:
        """For each method and size, the most accurate count. It is chosen on the probes, which flatters it."""
        return [max(rows, key=lambda row: row.accuracy) for _, rows in groupby(self.rows, lambda row: row[:2])]

    @property
    def _remarks(self) -> list[str]:
        remarks = [settings_note(name, settings) for name, settings in self.settings.items()]
        for name, own in groupby(self.out_of_reach.items(), lambda entry: entry[0][0]):
            stops = (f"with {size} picture(s) per person, {beyond[0]} or more" for (_, size), beyond in own)
            remarks.append(f"{name} cannot have so many components: {'; '.join(stops)}")
        return remarks

    def _table(self) -> Table:
        if len(self.rows) <= max(_MOST_SHOWN, len(self.best)):
            return results_table([row._asdict() for row in self.rows], *self._remarks)
        note = f"These are the most accurate counts. All {len(self.rows)} rows are in .rows."
        return results_table([row._asdict() for row in self.best], *self._remarks, note)


def sweep(
    recognizers: Mapping[str, Any],
    images: Images,
    labels: Any,
    pictures: int | Iterable[int] = (1, 2, 3, 4, 5),
    *,
    test: tuple[Images, Any] | None = None,
    components: int | Iterable[int] = (),
    protocol: str = "first",
    repeats: int = 10,
    seed: int = 0,
    keep_duplicates: bool = False,
) -> Sweep:
    """Evaluate each named recognizer, or classifier, with each number of training pictures a person.

    Parameters
    ----------
    components
        The counts to try. Another library's estimator needs one parameter ``n_components`` to take them.
        PCANet and SFace have none, and are tried as they are beside the others.
    pictures
        Fisherfaces start from 2.
    protocol
        ``"first"`` or ``"random"`` pictures. The rest is as in ``evaluate``.
    """
    if not isinstance(recognizers, Mapping):
        raise TypeError('expected named recognizers, such as {"PCA": FaceRecognizer("eigenfaces")}')
    kind, counts = one_of("protocol", protocol, ("first", "random")), whole_numbers("components", components)
    refuse_unsweepable(recognizers, counts)
    sizes, table = sorted(set(whole_numbers("pictures", pictures))), Sweep([], {})
    for number, (name, given) in enumerate(recognizers.items()):
        (model, crops), test_crops = on_crops(given, images), test and (on_crops(given, test[0])[1], *test[1:])
        own_counts = [] if has_no_components(model) else counts
        if settings := settings_of(model):
            table.settings[name] = settings
        # It is fitted for each count, so its own number plays no part.
        model = counting(model, min(counts)) if counts and not is_nested(model) else model
        for place, size in enumerate(sizes):
            # One picture each shows nothing of how a person varies.
            if size == 1 < sizes[-1] and isinstance(model, FaceRecognizer) and model._traits.needs_variation:
                continue
            progress = step("Sweeping", number * len(sizes) + place, len(recognizers) * len(sizes))
            with progress, blaming(f"{name}, with {size} picture(s) per person"):
                result = evaluate(
                    model,
                    crops,
                    labels,
                    f"{kind}:{size}",
                    test=test_crops,
                    repeats=repeats,
                    seed=seed,
                    components=own_counts,
                    keep_duplicates=keep_duplicates,
                )
            measured = result.by_components.values() or [result.whole]
            table.rows.extend(_row(name, size, result, way, isinstance(given, PhotoRecognizer)) for way in measured)
            if result.components_out_of_reach:
                table.out_of_reach[name, size] = result.components_out_of_reach
    return table


def refuse_unsweepable(recognizers: Mapping[str, Any], counts: list[int]) -> None:
    """Before any work. Our methods without components may stand beside others, as a level to compare with."""
    models = [one._new_recognizer() if isinstance(one, PhotoRecognizer) else one for one in recognizers.values()]
    for model in [model for model in models if not has_no_components(model)] or models if counts else []:
        counting(model, counts[0])


def _row(name: str, size: int, result: Evaluation, measured: Measurement, photographs: bool) -> SweepRow:
    accuracies = measured.hits / result.fold_trials
    return SweepRow(
        name,
        size,
        measured.most_components,
        result.metric,
        sum(measured.hits) / len(result.probes),
        float(accuracies.std(ddof=1)) if len(accuracies) > 1 else None,
        float(np.mean(measured.fit_seconds)),
        float(np.mean(measured.match_seconds)),
        None if None in measured.named else sum(measured.named) / len(result.probes),
        photographs,
    )
