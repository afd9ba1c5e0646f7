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
from facepca_rs.features import pcanet, sface
from facepca_rs.recognition import matcher as matching
from facepca_rs.recognition.calibration import calibrate
from facepca_rs.recognition.gallery import Gallery
from facepca_rs.scoring import thresholds
from facepca_rs.scoring.base import Templates
from facepca_rs.scoring.embedding import EmbeddingScorer
from facepca_rs.scoring.thresholds import USUAL_RATE, Calibration, Prior
from harness import heading, row, run_sections
from photo_sources import CLEAR, POOR, draws_of, embedded
from sources import CROWD, NAMES, ODD_CAMERAS, Draw, draw, impostor_pairs, jittered, source

#: The strangers that may be named in each situation: in the mean over its sources, and for the worst.
ALLOWED = {
    "few": (0.01, 0.025),
    "few, odd camera": (0.016, 0.06),
    **dict.fromkeys(("one", *(f"one, {camera}" for camera in ODD_CAMERAS)), (0.022, 0.08)),
    "one picture": (0.03, 0.12),
    "many": (0.01, 0.015),
    "crowd": (0.01, 0.015),
    "crowd at 10 %": (0.105, 0.17),
    "second source": (0.004, 0.04),
    "pairs": (0.005, 0.03),
    "pairs, odd camera": (0.018, 0.07),
    "clear photographs": (0.005, 0.012),
    "poor photographs": (0.01, 0.025),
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
    rate: float = USUAL_RATE

    def threshold(self, prior: Prior) -> float:
        if not self.people:
            return self.calibration.pair_threshold(self.rate, prior)
        return self.calibration.threshold(self.rate, prior, self.people)


Keeps = Callable[[Trial], bool]


@functools.cache
def involves(sources: tuple[str, ...], family: str) -> bool:
    return any(name.startswith(family) and not name.startswith(f"{family} B") for name in sources)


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


def verified(
    situation: str, sources: tuple[str, ...], matcher: Any, templates: Templates, labels: Array, among: Array
) -> Trial:
    distances = matcher.scorer.paired(*(templates[side] for side in impostor_pairs(labels, among, 100)))
    return Trial(situation, sources, 0, matcher.calibration, np.sort(distances), np.empty(0), 0)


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
            if situation.startswith("few"):
                yield verified(situation.replace("few", "pairs"), (name,), enrolled, templates, labels, drawn.strangers)


def second_source(first: str) -> Iterator[Trial]:
    matcher, templates, labels = encoded(first)
    for second in (name for name in NAMES if name != first):
        others, names = matcher.encode(Stack(source(second).images)), source(second).labels
        for number, people in enumerate((1, 3, 5) * 3, FIRST_DRAW):
            home = draw(labels, min(25, len(set(labels)) * 3 // 4), 5, number).gallery
            drawn = draw(names, people, 5, number, taken=labels[home])
            gallery = Gallery(labels[home], templates[home]).extended(names[drawn.gallery], others[drawn.gallery])
            yield tried("second source", (first, second), matcher.with_gallery(gallery), others, names, drawn)
            home = draw(labels, people + 1, 5, number).gallery
            few = matcher.with_gallery(Gallery(labels[home], templates[home]))
            yield verified("pairs", (first, second), few, others, names, drawn.strangers)


@functools.cache
def pcanet_trials() -> list[Trial]:
    one_picture = ("one picture", [1], 1, 20)
    trials = list(one_source(CROWD, [("crowd", [100], 4, 6), ("crowd", [256], 3, 4), ("crowd", [400], 2, 4)]))
    trials += [trial._replace(situation="crowd at 10 %", rate=0.1) for trial in trials]
    for name in NAMES:
        few, many, one = ("few", (2, 3, 5, 8), 5, 10), ("many", [None], 5, 6), ("one", [1], 5, 20)
        trials += one_source(name, [few, many, one, one_picture])
        trials += second_source(name)
    for name, camera in itertools.product(FAMILIES, ODD_CAMERAS):
        few, one = ("few, odd camera", (2, 3, 5, 8), 5, 8), (f"one, {camera}", [1], 5, 20)
        trials += one_source(f"{name} + {camera}", [few, one, one_picture])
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


@functools.cache
def sface_trials(clear_length: float) -> list[Trial]:
    trials = []
    for name in (*CLEAR, *POOR):
        embeddings, labels = embedded(name)
        with mock.patch.object(sface, "CLEAR_LENGTH", clear_length):
            templates = sface.templates_of(embeddings)
        for people, pictures, drawn in draws_of(name, FIRST_DRAW):
            names, numbers = np.unique(labels[drawn.gallery], return_inverse=True)
            scorer, calibration = calibrate(EmbeddingScorer(templates[drawn.gallery], numbers), sface.PRIOR)
            (strangers, _), (distances, nearest) = (
                scorer.nearest(templates[part], 1) for part in (drawn.strangers, drawn.probes)
            )
            genuine = np.where(names[numbers[nearest[:, 0]]] == labels[drawn.probes], distances[:, 0], np.inf)
            situation, size = f"{'poor' if name in POOR else 'clear'} photographs", f"{people} × {pictures}"
            trials.append(
                Trial(situation, (name, size), people, calibration, np.sort(strangers[:, 0]), np.sort(genuine), 0)
            )
    return trials


def rates(trials: Iterable[Trial], threshold: Callable[[Trial], float]) -> dict[str, Array]:
    """For each situation and each of its sources: the strangers named, and the enrolled."""
    found: dict[str, dict[tuple[str, ...], list[Any]]] = defaultdict(lambda: defaultdict(list))
    for trial in trials:
        limit = threshold(trial)
        found[trial.situation][trial.sources].append(
            [side.searchsorted(limit, "right") / max(1, len(side)) for side in (trial.strangers, trial.genuine)]
        )
    return {kind: np.array([np.mean(runs, axis=0) for runs in by_source.values()]) for kind, by_source in found.items()}


def merit(found: dict[str, Array]) -> float:
    """The enrolled who are named, if the strangers are kept out. Poor pictures need only be safe."""
    excess = sum(
        max(0, rows[:, 0].mean() - ALLOWED[kind][0]) + max(0, rows[:, 0].max() - ALLOWED[kind][1])
        for kind, rows in found.items()
    )
    return (
        -excess if excess else float(np.mean([rows[:, 1].mean() for kind, rows in found.items() if "poor" not in kind]))
    )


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


def prior_through(at_one: float, at_400: float, **rest: float) -> Prior:
    """A ceiling by two of its points, which unlike its mean and its deviation can be moved one at a time."""
    low, high = (Prior(0, 1).ceiling(USUAL_RATE, people) for people in (400, 1))
    deviation = (at_one - at_400) / (high - low)
    return Prior(at_one - deviation * high, deviation, **rest)


def pcanet_rates(
    keeps: Keeps, spread: float, weight: float, at_one: float, at_400: float, floor: float
) -> dict[str, Array]:
    prior = prior_through(at_one, at_400, floor=floor, spread=spread)
    with mock.patch.object(thresholds, "USUAL_SPREAD_WEIGHT", weight):
        return rates(filter(keeps, pcanet_trials()), lambda trial: trial.threshold(prior))


def sface_rates(keeps: Keeps, clear_length: float, at_one: float, at_400: float) -> dict[str, Array]:
    prior = prior_through(at_one, at_400, floor=sface.PRIOR.floor)
    return rates(filter(keeps, sface_trials(clear_length)), lambda trial: trial.threshold(prior))


def subspace_rates(keeps: Keeps, line_spread: float) -> dict[str, Array]:
    def threshold(trial: Trial) -> float:
        return trial.threshold(Prior.of_subspace(min(trial.dimensions, trial.people), USUAL_RATE))

    with mock.patch.object(thresholds, "LINE_SPREAD", line_spread):
        return rates(filter(keeps, subspace_trials()), threshold)


@functools.cache
def burst_distances(name: str) -> Array:
    """Between the frames of bursts, over the median distance between people."""
    (matcher, templates, labels), random = encoded(name), np.random.default_rng(0)
    plain = matcher.scorer._plain_distances
    apart = np.median(plain(templates[np.arange(0, len(labels), 5)])[labels[::5, None] != labels[::5]])
    bursts = ([jittered(image, random) for _ in range(12)] for image in source(name).images[:: len(labels) // 8])
    return np.concatenate([plain(matcher.encode(Stack(burst)))[np.triu_indices(12, 1)] for burst in bursts]) / apart


def fit_and_try(
    title: str, families: Iterable[str], grid: dict[str, Array], rates_of: Callable[..., Any], in_use: list[float]
) -> None:
    """A row for each left-out source: what the others give, and the strangers / enrolled that it then names."""
    situations = list(rates_of(lambda trial: True, *in_use))
    heading(f"{title}: constants, and strangers / enrolled named in %", "Left out", *grid, *situations)

    def show(name: str, constants: Iterable[float], is_tested: Keeps) -> None:
        found = rates_of(is_tested, *constants)
        cells = (
            "{:.1f} / {:.0f}".format(*100 * found[kind].mean(axis=0)) if kind in found else "" for kind in situations
        )
        row(name, *(f"{value:.3g}" for value in constants), *cells)

    def fitted(keeps: Keeps) -> list[float]:
        return list(climbed(grid, lambda *constants: merit(rates_of(keeps, *constants))).values())

    show("(the constants in use)", in_use, lambda trial: True)
    show("(none)", fitted(lambda trial: True), lambda trial: True)
    for family in families:
        constants = fitted(lambda trial, family=family: not involves(trial.sources, family))
        show(family, constants, lambda trial, family=family: involves(trial.sources, family))


def near_copies() -> None:
    heading("`NEAR_COPY`: nine in ten pairs of a burst's frames are nearer", "Left out", "Value")
    row("(the constant in use)", thresholds.NEAR_COPY)
    for family in (None, *FAMILIES):
        distances = np.concatenate([burst_distances(name) for name in FAMILIES if name != family])
        row(family or "(none)", f"{np.quantile(distances, 0.9):.2f}")


def default_features() -> None:
    grid = {
        "`USUAL_SPREAD`": np.arange(0.04, 0.081, 0.002),
        "`USUAL_SPREAD_WEIGHT`": np.array([2, 3, 4, 6, 8, 12, 16, 24, 32]),
        "Ceiling for 1": np.arange(0.84, 1.001, 0.02),
        "Ceiling for 400": np.arange(0.74, 0.801, 0.005),
        "`floor`": np.arange(0.55, 0.691, 0.01),
    }
    prior = pcanet.PRIOR
    ceilings = (prior.ceiling(USUAL_RATE, people) for people in (1, 400))
    in_use = [thresholds.USUAL_SPREAD, thresholds.USUAL_SPREAD_WEIGHT, *ceilings, prior.floor]
    fit_and_try("PCANet", FAMILIES, grid, pcanet_rates, in_use)


def embedding() -> None:
    grid = {
        "`CLEAR_LENGTH`": np.arange(10.5, 13.6, 0.5),
        "Ceiling for 1": np.arange(0.52, 0.681, 0.01),
        "Ceiling for 400": np.arange(0.46, 0.581, 0.01),
    }
    in_use = [sface.CLEAR_LENGTH, *(sface.PRIOR.ceiling(USUAL_RATE, people) for people in (1, 400))]
    fit_and_try("SFace", (*CLEAR, *POOR), grid, sface_rates, in_use)


def subspaces() -> None:
    fit_and_try(
        "Subspaces that nothing confirms",
        FAMILIES,
        {"`LINE_SPREAD`": np.arange(0.4, 2.01, 0.1)},
        subspace_rates,
        [thresholds.LINE_SPREAD],
    )


if __name__ == "__main__":
    run_sections(__doc__, [near_copies, default_features, subspaces, embedding])
