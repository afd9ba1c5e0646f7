"""How many strangers are named at the default rate of 1 %, and how many of the enrolled, across cameras."""

import copy
import itertools
from collections import defaultdict
from typing import Any

import facepca_rs as fp
import numpy as np
from facepca_rs._base.types import Array
from harness import data_folder, heading, row, run_sections
from sources import (
    CROWD,
    LEFT_OUT,
    NAMES,
    NARROW,
    ODD_CAMERAS,
    SIZE,
    UNSEEN_CAMERAS,
    Draw,
    Source,
    draw,
    impostor_pairs,
    jittered,
    source,
)

DRAWS = 10
FEW = (1, 2, 3, 5, 9)
#: The sets themselves, without ORL's variants.
SETS = (*NAMES[:6], LEFT_OUT)
OTHER_METHODS = ("eigenfaces", "2dpca", "2d2pca", "fisherfaces")


def at_most(share: float, limit: float | None) -> str:
    return f"{100 * share:.1f}" + (f" (**over {limit:g}**)" if limit and 100 * share > limit else "")


def at_least(share: float, limit: float | None) -> str:
    if np.isnan(share):
        return "no picture left"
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
        "One person",
        "2 to 8 people",
        "Three quarters of the people",
        "The same, half of them enrolled later",
        "The same, one picture each",
    )
    table = []
    for name in (*NAMES, LEFT_OUT):
        few = one_source(name, (1,), draws=4 * DRAWS), one_source(name, (2, 3, 5, 8))
        table.append(cells := [*few, one_source(name, (None,)), enrolled_later(name), one_source(name, (None,), 1)])
        row(name, *(_cell(found, limit) for found, limit in zip(cells, (15, 3, 1.5, 1.5, 1.5), strict=True)))
    row("Mean", *(_cell(found, limit) for found, limit in zip(np.mean(table, axis=0), (4, *[1.5] * 4), strict=True)))


def many_pictures() -> None:
    heading("One source, 1 to 9 people: strangers named / enrolled named, %", "Source", "Pictures each", "Rates")
    for name, counts in (
        ("Yale B", (10, 30)),
        ("Georgia Tech", (10,)),
        ("LFW", (10,)),
        ("Yale B, 32 × 32", (5, 10, 30)),
        ("Georgia Tech, 40 × 30", (5, 10)),
        ("Yale B" + NARROW, (5,)),
        (LEFT_OUT, (5, 10)),
        (LEFT_OUT + NARROW, (5, 10)),
    ):
        for pictures in counts:
            row(name, pictures, _cell(one_source(name, FEW, pictures), 3))


def odd_cameras() -> None:
    heading(
        "Odd cameras: strangers named (on the worst set) / enrolled named, %",
        "Camera",
        "2 to 8 people",
        "`verify`, with those people",
        "One person",
        "One person, one picture",
    )
    for camera in (*ODD_CAMERAS, *UNSEEN_CAMERAS):
        found = []
        for name in (f"{name} + {camera}" for name in SETS):
            faces, few = source(name), []
            for people, number in itertools.product((2, 3, 5, 8), range(DRAWS)):
                drawn = draw(faces.labels, people, 5, number)
                recognizer, pairs = fitted(faces, drawn.gallery), impostor_pairs(faces.labels, drawn.strangers, 100)
                accepted = recognizer.verify(*(faces.images[side] for side in pairs)).mean()
                few.append([rates(recognizer, faces, drawn), (accepted, np.nan)])
            alone = (one_source(name, (1,), pictures, draws=3 * DRAWS) for pictures in (5, 1))
            found.append([*np.ma.masked_invalid(few).mean(axis=0).filled(np.nan), *alone])
        cells = zip(np.transpose(found, (1, 2, 0)), ((3, 8), (3, 8), (4, 15), (4, 15)), strict=True)
        row(
            camera,
            *(
                f"{at_most(named.mean(), mean)} ({at_most(named.max(), worst)})"
                + ("" if np.isnan(right).all() else f" / {at_least(right.mean(), None)}")
                for (named, right), (mean, worst) in cells
            ),
        )


def crowds() -> None:
    heading("Many people of LFW: strangers named / enrolled named, %", "People", "Pictures each", "At 1 %", "At 10 %")
    faces = source(CROWD)
    for people, pictures in ((64, 5), (128, 4), (256, 3), (400, 2), (400, 1)):
        found = []
        for number in range(4):
            drawn = draw(faces.labels, people, pictures, number, most=1500)
            recognizer = fitted(faces, drawn.gallery)
            found.append([rates(recognizer.recalibrate(rate), faces, drawn) for rate in (0.01, 0.1)])
        row(people, pictures, *map(_cell, np.mean(found, axis=0), (1.5, 14), strict=True))


def slips() -> None:
    kinds = ("A misfiled picture", "One person under two names", "Every picture nine times more", "Bursts of 50 frames")
    heading(
        "Points by which a slip changes the others' named share; in brackets, % in which `suspects_` has it",
        "Source, people",
        *kinds,
        "No slip: pictures suspected, %",
    )
    for name, people in itertools.product(SETS[:6], (4, 10)):
        (images, labels), changes, noticed, suspected = source(name), [], [], []
        for number in range(2 * DRAWS):
            drawn, random = draw(labels, people, 5, number, most=450), np.random.default_rng(number)
            first, second = sorted(
                np.unique(labels[drawn.gallery]), key=lambda one: -np.sum(labels[drawn.probes] == one)
            )[:2]
            more, others = (
                drawn.probes[labels[drawn.probes] == first][:5],
                ~np.isin(labels[drawn.probes], (first, second)),
            )
            bursts = drawn.gallery[np.isin(labels[drawn.gallery], (first, second))][::5].repeat(50)
            clean = fitted(source(name), drawn.gallery)
            slipped = [
                copy.copy(clean).enroll(*added)
                for added in (
                    (images[more[:1]], second),
                    (images[more], "again"),
                    (images[drawn.gallery.repeat(9)], labels[drawn.gallery.repeat(9)]),
                    ([jittered(image, random) for image in images[bursts]], labels[bursts]),
                )
            ]
            probes = drawn.probes[others][:100]
            if not len(probes):
                continue
            named = [np.mean(one.identify(images[probes]).labels == labels[probes]) for one in (clean, *slipped)]
            changes.append(np.subtract(named[1:], named[0]))
            pairs = [{frozenset(suspect[1:]) for suspect in one.suspects_} for one in slipped[:2]]
            noticed.append([{first, second} in pairs[0], {first, "again"} in pairs[1]])
            suspected.append(len(clean.suspects_) / len(drawn.gallery))
        cells = [f"{100 * change:+.1f}{' (**over 3**)' * bool(change < -0.03)}" for change in np.mean(changes, axis=0)]
        cells[:2] = (
            f"{cell} ({100 * share:.0f})" for cell, share in zip(cells, np.mean(noticed, axis=0), strict=False)
        )
        row(f"{name}, {people}", *cells, at_most(np.mean(suspected), None))


def _cell(found: Array, most: float | None) -> str:
    return f"{at_most(found[0], most)} / {at_least(found[1], None)}"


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


if __name__ == "__main__":
    run_sections(
        __doc__, [one_camera, many_pictures, odd_cameras, crowds, slips, two_cameras, other_features, no_faces]
    )
