"""Derives the default recognizer's constants, and checks the thresholds on sources that were left out.

The constants are in recognition/whitened.py, histograms.py and thresholds.py. Run this after any change to
PCANet's defaults or to the distance, and copy what it finds.
"""

import copy
import functools
import itertools
from collections import defaultdict
from collections.abc import Sequence
from unittest import mock

import facepca_rs as fp
import numpy as np
from facepca_rs._base.types import Array
from facepca_rs.recognition import histograms, thresholds, whitened
from harness import heading, row, run_sections
from sources import LEFT_OUT, NAMES, NARROW, draw, impostor_pairs, source

#: For each situation: the false-accept rate that is allowed in the mean over sources, and for the worst.
ALLOWED = {"one person": (0.007, 0.02), "newcomers": (0.012, 0.065), "pair": (0.002, 0.012)}
HOME_PEOPLE = 25


def unrated(name: str, chosen: Array) -> fp.FaceRecognizer:
    return fp.FaceRecognizer(false_accept_rate=None).fit(source(name).images[chosen], source(name).labels[chosen])


def one_person(name: str, pictures: int = 5) -> Array:
    draws = [draw(source(name).labels, 1, pictures, number) for number in range(20)]
    found = [unrated(name, drawn.gallery).kneighbors(source(name).images[drawn.strangers])[0] for drawn in draws]
    return np.concatenate(found).ravel()


@functools.cache
def impostors() -> dict[str, dict[tuple[str, ...], Array]]:
    """Their distances in each situation, by the sources involved."""
    found: dict[str, dict[tuple[str, ...], list[Array]]] = defaultdict(lambda: defaultdict(list))
    for first, number in itertools.product(NAMES, range(6)):
        labels = source(first).labels
        gallery = draw(labels, min(HOME_PEOPLE, len(set(labels)) * 3 // 4), 5, 100 + number).gallery
        recognizer = unrated(first, gallery)
        for second in (name for name in (*NAMES, LEFT_OUT) if name != first):
            images, people = source(second)
            drawn = draw(people, (1, 3, 5)[number % 3], 5, 100 + number, taken=labels[gallery])
            mixed = copy.copy(recognizer).enroll(images[drawn.gallery], people[drawn.gallery])
            found["newcomers"][first, second].append(mixed.identify(images[drawn.strangers]).distances)
            pairs = impostor_pairs(people, drawn.strangers, 150)
            found["pair"][first, second].append(recognizer.distance(*(images[side] for side in pairs)))
    found["one person"] = {(name,): [one_person(name)] for name in (*NAMES, LEFT_OUT)}
    return {kind: {key: np.concatenate(parts) for key, parts in cases.items()} for kind, cases in found.items()}


def ceiling(situation: str, names: Sequence[str]) -> float:
    """The largest threshold that keeps the allowed rates on these sources."""
    samples = [sample for sources, sample in impostors()[situation].items() if set(sources) <= set(names)]
    candidates = np.arange(0.5, 1.2, 0.005)
    rates = np.array([np.searchsorted(np.sort(sample), candidates) / len(sample) for sample in samples])
    mean, worst = ALLOWED[situation]
    return float(candidates[(rates.mean(axis=0) <= mean) & (rates.max(axis=0) <= worst)].max())


def spreads(name: str) -> tuple[float, float]:
    """Half the squared distance between pictures: of two people at its 5 % quantile, and of one at its median."""
    labels = source(name).labels
    matcher = unrated(name, np.arange(len(labels)))._fitted
    templates = matcher.gallery.templates[:600].astype(float)
    features, units = templates[:, :-1], matcher.yardstick.units(templates[:, -1])
    squares = (features**2).sum(axis=1)
    table = (squares[:, None] + squares - 2 * features @ features.T) / np.sqrt(np.outer(units, units))
    same = labels[:600, None] == labels[:600]
    return np.quantile(table[~same], 0.05) / 2, np.median(table[np.triu(same, 1)]) / 2


def constants() -> None:
    heading("Constants", "Name", "In use", "Derived")
    geometry, (between, within) = whitened.GEOMETRY, np.transpose([spreads(name) for name in NAMES])
    # That quantile named the most people at the same rates. The median names ten points fewer.
    row("`usual_square`: the median source's", geometry.usual_square, f"{np.median(between):.3f}")
    row("`usual_within`: the sources' first quartile", geometry.usual_within, f"{np.quantile(within, 0.25):.3f}")
    with mock.patch.object(whitened, "GEOMETRY", geometry._replace(attraction=0)):
        nearer = [np.quantile(one_person(name, 5), 0.01) / np.quantile(one_person(name, 1), 0.01) for name in NAMES]
    attraction = (1 - np.mean(nearer)) / (geometry.usual_within * (1 - 1 / 5))
    row("`attraction`: at least this, from five pictures against one", geometry.attraction, f"{attraction:.3f}")

    one, root = ceiling("one person", NAMES), (HOME_PEOPLE + 3) ** 0.5
    row("`ONE_PERSON`", histograms.ONE_PERSON, f"{one:.3f}")
    row("`MANY_PEOPLE`", histograms.MANY_PEOPLE, f"{(root * ceiling('newcomers', NAMES) - one) / (root - 1):.3f}")
    few, many = (
        np.array(
            [
                np.quantile(one_person(name, count), 0.01)
                for name in ("Yale B", "Yale B, 32 × 32", "Georgia Tech", "LFW")
            ]
        )
        for count in (5, 14)
    )
    row(
        "`PICTURES_POWER`: at most the steepest source's, for one person",
        histograms.PICTURES_POWER,
        f"{np.log(many / few).min() / np.log(14 / 5):.3f}",
    )
    narrower = [np.quantile(one_person(name + NARROW), 0.01) / np.quantile(one_person(name), 0.01) for name in NAMES]
    row(
        "`ASPECT_POWER`: the mean source's", histograms.ASPECT_POWER, f"{np.log(narrower).mean() / np.log(40 / 64):.3f}"
    )
    row("`PAIR`", histograms.PAIR, f"{ceiling('pair', NAMES):.3f}")
    tails = [np.quantile(impostors()["one person"][name,], [0.002, 0.02]) for name in NAMES]
    row("`RATE_POWER`: the longest tail's", thresholds.RATE_POWER, f"{max(np.log10(b / a) for a, b in tails):.3f}")


def left_out() -> None:
    heading("Strangers named, %, by ceilings that were derived without the source", "Source", *ALLOWED)
    for name in (*NAMES, LEFT_OUT):
        # ORL's variants show ORL's people, so they leave together.
        others = [other for other in NAMES if other != name and other[:3] + name[:3] != "ORLORL"]
        tried = {kind: [part for key, part in impostors()[kind].items() if key[-1] == name] for kind in ALLOWED}
        row(name, *(f"{100 * np.mean(np.concatenate(tried[kind]) <= ceiling(kind, others)):.1f}" for kind in ALLOWED))


if __name__ == "__main__":
    run_sections(__doc__, [constants, left_out])
