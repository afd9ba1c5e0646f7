"""How many strangers are named at the default rate of 1 %, and how many of the enrolled, across cameras."""

import copy
import itertools
from collections import defaultdict
from typing import Any

import facepca_rs as fp
import numpy as np
from facepca_rs._base.types import Array
from harness import data_folder, heading, row
from sources import LEFT_OUT, NAMES, NARROW, SIZE, Draw, Source, draw, impostor_pairs, source

DRAWS = 10
FEW = (1, 2, 3, 5, 9)
OTHER_METHODS = ("eigenfaces", "2dpca", "2d2pca", "fisherfaces")


def at_most(share: float, limit: float | None) -> str:
    return f"{100 * share:.1f}" + (f" (**over {limit:g}**)" if limit and 100 * share > limit else "")


def at_least(share: float, limit: float | None) -> str:
    return f"{100 * share:.1f}" + (f" (**under {limit:g}**)" if limit and 100 * share < limit else "")


def fitted(faces: Source, chosen: Array, method: str = "pcanet") -> fp.FaceRecognizer:
    return fp.FaceRecognizer(method).fit(faces.images[chosen], faces.labels[chosen])


def rates(recognizer: fp.FaceRecognizer, faces: Source, drawn: Draw) -> tuple[float, float]:
    """The share of strangers named, and of the enrolled named rightly."""
    named = recognizer.identify(faces.images[drawn.strangers]).known.mean()
    if not len(drawn.probes):
        return named, np.nan
    return named, np.mean(recognizer.identify(faces.images[drawn.probes]).labels == faces.labels[drawn.probes])


def one_source(
    name: str, counts: tuple[Any, ...], pictures: int = 5, method: str = "pcanet", draws: int = DRAWS
) -> Array:
    faces, found = source(name), []
    for people, number in itertools.product(counts, range(draws)):
        drawn = draw(faces.labels, people, pictures, number + draws * (people or 0))
        found.append(rates(fitted(faces, drawn.gallery, method), faces, drawn))
    return np.nanmean(found, axis=0)


def enrolled_later(name: str) -> Array:
    faces, found = source(name), []
    for number in range(DRAWS):
        drawn = draw(faces.labels, None, 5, number)
        labels = faces.labels[drawn.gallery]
        early = np.isin(labels, list(dict.fromkeys(labels))[::2])
        recognizer = fitted(faces, drawn.gallery[early]).enroll(faces.images[drawn.gallery[~early]], labels[~early])
        found.append(rates(recognizer, faces, drawn))
    return np.mean(found, axis=0)


def one_camera() -> None:
    heading(
        "One source: strangers named / enrolled named, %",
        "Source",
        "1 to 9 people",
        "Three quarters of the people",
        "The same, half of them enrolled later",
        "The same, one picture each",
    )
    table = []
    for name in NAMES:
        few, many = one_source(name, FEW), one_source(name, (None,))
        table.append(cells := [few, many, enrolled_later(name), one_source(name, (None,), 1)])
        limits = (3, None), (1.5, None), (1.5, round(100 * many[1] - 2, 1)), (1.5, None)
        row(name, *(_cell(found, *limit) for found, limit in zip(cells, limits, strict=True)))
    # The enrolled named by version 0.1.0 on these draws, less 3 and 2 points.
    least = 75.6, 73.8, None, None
    row("Mean", *(_cell(found, 1.5, limit) for found, limit in zip(np.mean(table, axis=0), least, strict=True)))


def many_pictures() -> None:
    heading("One source, 1 to 9 people: strangers named / enrolled named, %", "Source", "Pictures each", "Rates")
    for name, counts in (
        ("Yale B", (10, 30)),
        ("Georgia Tech", (10,)),
        ("LFW", (10,)),
        ("Yale B, 32 × 32", (5, 10, 30)),
        ("Georgia Tech, 40 × 30", (5, 10)),
        ("Yale B" + NARROW, (5,)),
        (LEFT_OUT, (5,)),
        (LEFT_OUT + NARROW, (5,)),
    ):
        for pictures in counts:
            row(name, pictures, _cell(one_source(name, FEW, pictures), 3, None))


def _cell(found: Array, most: float | None, least: float | None) -> str:
    return f"{at_most(found[0], most)} / {at_least(found[1], least)}"


def across(method: str, draws: int, refit: bool = False) -> dict[str, dict[tuple[str, str], Array]]:
    """For each pair of sources: the rates for newcomers of the second, and of ``verify`` on its strangers."""
    found: dict[str, dict[tuple[str, str], list[Any]]] = defaultdict(lambda: defaultdict(list))
    for first, number in itertools.product(NAMES, range(draws)):
        home = source(first)
        # Leave ORL's variants enough people who are not enrolled from ORL itself.
        gallery = draw(home.labels, min(25, len(set(home.labels)) * 3 // 4), 5, number).gallery
        recognizer = fitted(home, gallery, method)
        for second in (name for name in NAMES if name != first):
            away = source(second)
            drawn = draw(away.labels, (1, 3, 5)[number % 3], 5, number, taken=home.labels[gallery])
            new = away.images[drawn.gallery], away.labels[drawn.gallery]
            if refit:
                both = np.concatenate([home.images[gallery], new[0]]), np.concatenate([home.labels[gallery], new[1]])
                mixed = fp.FaceRecognizer(method).fit(*both)
            else:
                mixed = copy.copy(recognizer).enroll(*new)
                pairs = impostor_pairs(away.labels, drawn.strangers, 150)
                found["verify"][first, second].append(
                    [recognizer.verify(*(away.images[side] for side in pairs)).mean()]
                )
            found["identify"][first, second].append(rates(mixed, away, drawn))
    return {kind: {pair: np.nanmean(runs, axis=0) for pair, runs in pairs.items()} for kind, pairs in found.items()}


def _show_across(title: str, by_pair: dict[tuple[str, str], Array], most: float, least: float | None) -> None:
    worst, mean = max(by_pair, key=lambda pair: by_pair[pair][0]), np.mean(list(by_pair.values()), axis=0)
    named = at_least(mean[1], least) if len(mean) > 1 else ""
    row(title, at_most(mean[0], 1.5), f"{at_most(by_pair[worst][0], most)} ({', then '.join(worst)})", named)


def two_cameras() -> None:
    heading(
        "Fitted on one source, and tried on another, %",
        "Situation",
        "Strangers named, all pairs of sources",
        "The worst pair",
        "Newcomers named",
    )
    found = across("pcanet", 6)
    _show_across("1, 3 or 5 people of the other source enrolled", found["identify"], 8, 60)
    _show_across("The same people in the fit", across("pcanet", 6, refit=True)["identify"], 8, 60)
    _show_across("`verify` on two people of the other source", found["verify"], 5, None)
    for method in OTHER_METHODS:
        found = across(method, 3)
        _show_across(f"`{method}`, enrolled", found["identify"], 8, None)
        _show_across(f"`{method}`, `verify`", found["verify"], 5, None)


def other_features() -> None:
    heading(
        "The other features, one source, 1 to 9 people and three quarters of them, %",
        "Features",
        "Strangers named",
        "The worst source",
        "Enrolled named, ORL",
        "The same, at the worst number of people",
    )
    for method in OTHER_METHODS:
        counts = (*FEW[method == "fisherfaces" :], None)
        found = np.array([[one_source(name, (count,), 5, method, 4) for count in counts] for name in NAMES])
        named, orl = found[..., 0].mean(axis=1), found[0, :, 1]
        worst = f"{at_most(named.max(), 4)} ({NAMES[named.argmax()]})"
        row(f"`{method}`", at_most(named.mean(), 1.5), worst, at_least(orl.mean(), 60), at_least(orl.min(), None))


def no_faces() -> None:
    random = np.random.default_rng(0)
    kinds = {
        "Blank frames": np.arange(0, 256, 15, np.uint8)[:, None, None] * np.ones(SIZE, np.uint8),
        "Noise": np.concatenate([random.integers(0, 256, (25, *SIZE)), random.normal(110, 25, (25, *SIZE))]),
        "Scenes and objects": fp.read_images(sorted((data_folder() / "photos/no_faces").iterdir()), SIZE),
    }
    heading("What is no face, named in % (mean; worst source)", "Features", *kinds, "Strangers on another scale")
    for method in ("pcanet", *OTHER_METHODS):
        named = []
        for name, (number, people) in itertools.product(NAMES, enumerate((2, 3, 9, None))):
            faces = source(name)
            drawn = draw(faces.labels, people, 5, number)
            recognizer, strangers = fitted(faces, drawn.gallery, method), faces.images[drawn.strangers[:50]]
            rescaled = np.concatenate([strangers / 100, strangers * 257.0])
            named.append([recognizer.identify(images).known.mean() for images in (*kinds.values(), rescaled)])
        by_source = np.reshape(named, (len(NAMES), 4, -1)).mean(axis=1).T
        row(f"`{method}`", *(f"{at_most(kind.mean(), 1)}; {at_most(kind.max(), None)}" for kind in by_source))
