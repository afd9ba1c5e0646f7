"""Fits every constant of the threshold rule, on all sources and then with one left out at a time.

The constants are in scoring/thresholds.py, and in the PRIOR of features/pcanet.py and features/sface.py.
Run this after any change to those features or their distances, and copy what it finds.
"""

import functools
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple
from unittest import mock

import facepca_rs as fp
import numpy as np
from facepca_rs._base.stack import Stack
from facepca_rs._base.types import Array
from facepca_rs.features import pcanet
from facepca_rs.recognition import matcher as matching
from facepca_rs.recognition.gallery import Gallery
from facepca_rs.scoring import thresholds
from facepca_rs.scoring.base import Templates
from facepca_rs.scoring.thresholds import USUAL_RATE, Calibration, Prior
from harness import heading, row, run_sections
from sources import CROWD, NAMES, ODD_CAMERAS, Draw, draw, impostor_pairs, jittered, source

#: The strangers that may be named in each situation: in the mean over its sources, and for the worst.
ALLOWED = {
    "few": (0.01, 0.025),
    "few, odd camera": (0.02, 0.06),
    "one": (0.03, 0.12),
    "one picture": (0.03, 0.12),
    "many": (0.01, 0.05),
    "crowd": (0.01, 0.015),
    "second source": (0.004, 0.06),
    "pairs": (0.005, 0.03),
    "subspace": (0.005, 0.03),
}
#: ORL's variants show ORL's people, so they leave with it.
FAMILIES = NAMES[:6]
#: The draws start here, so that benches/strangers.py reports on others.
FIRST_DRAW = 1000


class Trial(NamedTuple):
    """One gallery. Distances ascend; a probe that is nearest to someone else is infinitely far."""

    situation: str
    sources: tuple[str, ...]
    #: 0 for a trial of ``verify``.
    people: int
    calibration: Calibration
    strangers: Array
    genuine: Array
    #: Of the templates.
    dimensions: int

    def threshold(self, prior: Prior) -> float:
        if not self.people:
            return self.calibration.pair_threshold(USUAL_RATE, prior)
        return self.calibration.threshold(USUAL_RATE, prior, self.people)


def is_of(name: str, family: str | None) -> bool:
    return family is not None and max((one for one in FAMILIES if name.startswith(one)), key=len) == family


def tried(
    situation: str, sources: tuple[str, ...], matcher: Any, templates: Templates, labels: Array, drawn: Draw
) -> Trial:
    strangers, (distances, nearest) = (
        matcher.nearest(templates[drawn.strangers])[0],
        matcher.nearest(templates[drawn.probes]),
    )
    genuine = np.where(matcher.gallery.labels[nearest[:, 0]] == labels[drawn.probes], distances[:, 0], np.inf)
    people, dimensions = len(set(matcher.gallery.labels)), templates.vectors.shape[1]
    return Trial(
        situation, sources, people, matcher.calibration, np.sort(strangers[:, 0]), np.sort(genuine), dimensions
    )


def verified(sources: tuple[str, ...], matcher: Any, templates: Templates, labels: Array, among: Array) -> Trial:
    distances = matcher.scorer.paired(*(templates[side] for side in impostor_pairs(labels, among, 100)))
    return Trial("pairs", sources, 0, matcher.calibration, np.sort(distances), np.empty(0), 0)


def encoded(name: str) -> tuple[Any, Templates, Array]:
    """One set of filters serves all the draws of a source."""
    images, labels = source(name)
    matcher = fp.FaceRecognizer().fit(images[:: len(images) // 40], labels[:: len(images) // 40])._fitted
    return matcher, matcher.encode(Stack(images)), labels


def one_source(name: str, situations: Iterable[tuple[str, Iterable[int | None], int, int]]) -> Iterator[Trial]:
    matcher, templates, labels = encoded(name)
    for situation, counts, pictures, draws in situations:
        for people, number in itertools.product(counts, range(draws)):
            drawn = draw(labels, people, pictures, FIRST_DRAW + number, most=2000 if name == CROWD else 150)
            enrolled = matcher.with_gallery(Gallery(labels[drawn.gallery], templates[drawn.gallery]))
            yield tried(
                situation, (name, str(people)) if name == CROWD else (name,), enrolled, templates, labels, drawn
            )
            if situation == "few":
                yield verified((name,), enrolled, templates, labels, drawn.strangers)


def second_source(first: str) -> Iterator[Trial]:
    matcher, templates, labels = encoded(first)
    for second in (name for name in NAMES if name != first):
        others, names = matcher.encode(Stack(source(second).images)), source(second).labels
        for number, people in enumerate((1, 3, 5), FIRST_DRAW):
            home = draw(labels, min(25, len(set(labels)) * 3 // 4), 5, number).gallery
            drawn = draw(names, people, 5, number, taken=labels[home])
            gallery = Gallery(labels[home], templates[home]).extended(names[drawn.gallery], others[drawn.gallery])
            yield tried("second source", (first, second), matcher.with_gallery(gallery), others, names, drawn)
            home = draw(labels, people + 1, 5, number).gallery
            few = matcher.with_gallery(Gallery(labels[home], templates[home]))
            yield verified((first, second), few, others, names, drawn.strangers)


@functools.cache
def pcanet_trials() -> list[Trial]:
    alone = [("one", [1], 5, 20), ("one picture", [1], 1, 20)]
    trials = list(one_source(CROWD, [("crowd", [100], 4, 6), ("crowd", [256], 3, 4), ("crowd", [400], 2, 4)]))
    for name in NAMES:
        trials += one_source(name, [("few", (2, 3, 5, 8), 5, 10), ("many", [None], 5, 6), *alone])
        trials += second_source(name)
    for name, camera in itertools.product(FAMILIES, ODD_CAMERAS):
        trials += one_source(f"{name} + {camera}", [("few, odd camera", (2, 3, 5, 8), 5, 8), *alone])
    return trials


@functools.cache
def subspace_trials() -> list[Trial]:
    """Without the confirmation, as for rows that are no pictures."""
    trials = []
    with mock.patch.object(matching, "picture_shape", lambda stack: None):
        for name, method, people, number in itertools.product(
            FAMILIES, ("eigenfaces", "fisherfaces"), (2, 3, 5, 9), range(4)
        ):
            images, labels = source(name)
            drawn = draw(labels, people, 5, FIRST_DRAW + number)
            matcher = fp.FaceRecognizer(method).fit(images[drawn.gallery], labels[drawn.gallery])._fitted
            trials.append(tried("subspace", (name, method), matcher, matcher.encode(Stack(images)), labels, drawn))
    return trials


def rates(trials: list[Trial], threshold: Callable[[Trial], float]) -> dict[str, Array]:
    """For each situation and each of its sources: the strangers named, and the enrolled."""
    found: dict[str, dict[tuple[str, ...], list[Any]]] = defaultdict(lambda: defaultdict(list))
    for trial in trials:
        limit = threshold(trial)
        found[trial.situation][trial.sources].append(
            [side.searchsorted(limit, "right") / max(1, len(side)) for side in (trial.strangers, trial.genuine)]
        )
    return {kind: np.array([np.mean(runs, axis=0) for runs in by_source.values()]) for kind, by_source in found.items()}


def merit(found: dict[str, Array]) -> float:
    """The enrolled who are named, if the strangers are kept out."""
    excess = sum(
        max(0, rows[:, 0].mean() - ALLOWED[kind][0]) + max(0, rows[:, 0].max() - ALLOWED[kind][1])
        for kind, rows in found.items()
    )
    return -excess if excess else float(np.mean([rows[:, 1].mean() for rows in found.values()]))


def climbed(grid: dict[str, Array], value_of: Callable[..., float]) -> dict[str, float]:
    """From the middle of the grid, the best step in any one or two constants, until none gains."""
    value = functools.cache(
        lambda place: value_of(*(values[at] for values, at in zip(grid.values(), place, strict=True)))
    )
    sizes = [len(values) for values in grid.values()]
    steps = [step for step in itertools.product((0, -1, 1), repeat=len(grid)) if np.count_nonzero(step) <= 2]
    best, place = tuple(size // 2 for size in sizes), None
    while best != place:
        place = best
        best = max(
            (tuple(np.clip(np.add(place, step), 0, np.subtract(sizes, 1)).tolist()) for step in steps), key=value
        )
    return {name: round(float(values[at]), 3) for (name, values), at in zip(grid.items(), place, strict=True)}


def pcanet_rates(
    trials: list[Trial], spread: float, weight: float, at_one: float, at_400: float, unmeasured: float
) -> dict[str, Array]:
    """The ceiling is given by its ends, which unlike its mean and deviation can be moved one at a time."""
    low, high = (Prior(0, 1).ceiling(USUAL_RATE, people) for people in (400, 1))
    deviation = (at_one - at_400) / (high - low)
    prior = Prior(at_one - deviation * high, deviation, unmeasured=unmeasured, spread=spread)
    with mock.patch.object(thresholds, "USUAL_SPREAD_WEIGHT", weight):
        return rates(trials, lambda trial: trial.threshold(prior))


def subspace_rates(trials: list[Trial], line_spread: float) -> dict[str, Array]:
    def threshold(trial: Trial) -> float:
        return trial.threshold(Prior.of_subspace(min(trial.dimensions, trial.people), USUAL_RATE))

    with mock.patch.object(thresholds, "LINE_SPREAD", line_spread):
        return rates(trials, threshold)


@functools.cache
def burst_distances(name: str) -> Array:
    """Between the frames of bursts, squared and in their own units."""
    matcher, random, found = encoded(name)[0], np.random.default_rng(0), []
    for image in source(name).images[:: len(source(name).images) // 8]:
        burst = matcher.encode(Stack([jittered(image, random) for _ in range(12)]))
        first, second = np.triu_indices(12, 1)
        squares = ((burst.vectors[first].astype(float) - burst.vectors[second]) ** 2).sum(axis=1)
        found.append(squares / np.sqrt(burst.units[first] * burst.units[second]))
    return np.concatenate(found)


def fit_and_try(trials: list[Trial], grid: dict[str, Array], rates_of: Callable[..., Any], in_use: list[float]) -> None:
    """A row for each left-out source: what the others give, and the strangers / enrolled that it then names."""
    situations = list(dict.fromkeys(trial.situation for trial in trials))
    heading("Constants, and strangers / enrolled named in %", "Left out", *grid, *situations)

    def show(title: str, constants: Iterable[float], tested: list[Trial]) -> None:
        found = rates_of(tested, *constants)
        cells = (
            "{:.1f} / {:.0f}".format(*100 * found[kind].mean(axis=0)) if kind in found else "" for kind in situations
        )
        row(title, *(f"{value:.3g}" for value in constants), *cells)

    show("(the constants in use)", in_use, trials)
    for family in (None, *dict.fromkeys(one for trial in trials for one in FAMILIES if is_of(trial.sources[0], one))):
        is_out = [any(is_of(name, family) for name in trial.sources if name.startswith(FAMILIES)) for trial in trials]
        kept = [trial for trial, out in zip(trials, is_out, strict=True) if not out]
        fitted = climbed(grid, lambda *constants, kept=kept: merit(rates_of(kept, *constants)))
        show(family or "(none)", list(fitted.values()), list(itertools.compress(trials, is_out)) or trials)


def near_copies() -> None:
    heading("`NEAR_COPY`: nine in ten pairs of a burst's frames are nearer", "Left out", "Value")
    row("(the constant in use)", thresholds.NEAR_COPY)
    for family in (None, *FAMILIES):
        distances = np.concatenate([burst_distances(name) for name in FAMILIES if name != family])
        row(family or "(none)", f"{np.quantile(distances, 0.9):.2f}")


def default_features() -> None:
    grid = {
        "`USUAL_SPREAD`": np.arange(0.04, 0.101, 0.005),
        "`USUAL_SPREAD_WEIGHT`": np.array([1, 2, 3, 4, 6, 8, 12, 16, 24]),
        "Ceiling for 1": np.arange(0.82, 0.981, 0.02),
        "Ceiling for 400": np.arange(0.72, 0.801, 0.005),
        "`unmeasured`": np.arange(0.55, 0.751, 0.025),
    }
    prior = pcanet.PRIOR
    ceilings = (prior.ceiling(USUAL_RATE, people) for people in (1, 400))
    in_use = [thresholds.USUAL_SPREAD, thresholds.USUAL_SPREAD_WEIGHT, *ceilings, prior.unmeasured]
    fit_and_try(pcanet_trials(), grid, pcanet_rates, in_use)


def subspaces() -> None:
    fit_and_try(
        subspace_trials(), {"`LINE_SPREAD`": np.arange(0.5, 2.51, 0.125)}, subspace_rates, [thresholds.LINE_SPREAD]
    )


if __name__ == "__main__":
    run_sections(__doc__, [near_copies, default_features, subspaces])
