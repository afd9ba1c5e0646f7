"""Accuracy on photographs: names, strangers, turned and small faces, and groups. It needs both networks' weights."""

import csv
import io
import itertools
from collections import defaultdict
from typing import Any

import facepca_rs as fp
import numpy as np
from facepca_rs._base.types import Array
from facepca_rs.features import sface
from facepca_rs.networks.yunet import WEIGHTS, YuNet
from facepca_rs.recognition.gallery import Gallery
from facepca_rs.recognition.matcher import Matcher
from facepca_rs.scoring.base import Templates
from harness import data_folder, heading, row, run_sections
from photo_sources import CLEAR, POOR, SIZES, UNSEEN_POOR, WHOLE_CALTECH, draws_of, embedded, listed
from PIL import Image
from sources import Draw, Source, draw
from strangers import FEW, at_least, at_most, rates

METHODS = ("sface", "pcanet", "eigenfaces")
#: OpenCV's documented threshold on the cosine, for the same network.
OPENCV_COSINE = 0.363


def photos(method: str) -> fp.PhotoRecognizer:
    return fp.PhotoRecognizer(fp.FaceRecognizer(method))


def accuracy() -> None:
    folder = data_folder() / "photos"
    heading(
        "Errors of the nearest person in %, mean of 3 splits",
        "Set, pictures per person",
        *(f"`{name}`" for name in METHODS),
    )
    for name, path, pictures, most in (
        ("Caltech", "caltech", 3, None),
        ("LFW, 62 people", "lfw_62_people.txt", 10, 0.3),
        ("LFW, 62 people", "lfw_62_people.txt", 1, None),
    ):
        found = fp.jobs.assess(
            folder / path, {name: fp.FaceRecognizer(name) for name in METHODS}, f"random:{pictures}", repeats=3
        )
        errors = [1 - result.accuracy for result in found.results.values()]
        row(
            f"{name}, {pictures}",
            f"{100 * errors[0]:.2f}" + " (**over 0.3**)" * bool(most and 100 * errors[0] > most),
            *(at_most(one, None) for one in errors[1:]),
        )

    heading("LFW's development pairs", "Features", "Accuracy, %", "95 % interval", "Area under the ROC curve")
    for method, least in (("sface", 99), ("pcanet", None)):
        pairs = fp.evaluate_pairs(photos(method), folder / "pairsDevTest.txt", training=folder / "pairsDevTrain.txt")
        interval = "{:.1f}–{:.1f}".format(*np.multiply(100, pairs.interval))
        row(f"`{method}`", at_least(pairs.accuracy, least), interval, f"{pairs.auc:.3f}")


def templates_of(name: str) -> Templates:
    return sface.templates_of(embedded(name).embeddings)


def enrolled(labels: Array, templates: Templates) -> Matcher:
    """Each photograph is embedded once, and the product's own matcher does the rest."""
    return Matcher(fp.SFace().fit(np.zeros((1, 112, 112, 3))), "cosine", Gallery(labels, templates), False, 0.01)


def named(matcher: Matcher, templates: Templates, labels: Array, drawn: Draw, fixed: bool = False) -> list[float]:
    """The share of strangers named, and of the enrolled named rightly; ``fixed`` is by OpenCV's threshold."""
    shares = []
    for part in (drawn.strangers, drawn.probes):
        if fixed:
            distances, nearest = fp.nearest(matcher.gallery.templates.vectors, templates.vectors[part], metric="cosine")
        else:
            distances, nearest = matcher.nearest(templates[part])
        is_known = distances[:, 0] <= (1 - OPENCV_COSINE if fixed else matcher.thresholds[0])
        shares.append(
            np.mean(is_known & (part is drawn.strangers or matcher.gallery.labels[nearest[:, 0]] == labels[part]))
        )
    return shares


def strangers() -> None:
    heading(
        "SFace, by people × photographs of each: strangers named / enrolled named, %",
        "Source",
        *(f"{p:,} × {n}" for p, n in SIZES),
    )
    for name, fixed in (*((name, False) for name in (*CLEAR, WHOLE_CALTECH, *POOR, *UNSEEN_POOR)), ("LFW", True)):
        templates, labels, found = templates_of(name), embedded(name).labels, defaultdict(list)
        for people, pictures, drawn in draws_of(name):
            found[people, pictures].append(
                named(enrolled(labels[drawn.gallery], templates[drawn.gallery]), templates, labels, drawn, fixed)
            )
        most = None if fixed or name == WHOLE_CALTECH else 1.5 if name in CLEAR else 3
        least = {(20, 1): 93, (100, 1): 90} if name == "LFW" and not fixed else {}
        means = {size: np.mean(runs, axis=0) for size, runs in found.items()}
        cells = (
            f"{at_most(means[size][0], most)} / {at_least(means[size][1], least.get(size))}" if size in means else ""
            for size in SIZES
        )
        row(
            f"LFW, by OpenCV's fixed {OPENCV_COSINE}"
            if fixed
            else name
            if name in (*CLEAR, WHOLE_CALTECH)
            else f"LFW, {name}",
            *cells,
        )

    heading(
        "SFace with 3 people of a second source enrolled: its strangers / newcomers named, %", "First source", *CLEAR
    )
    for first in CLEAR:
        home = next(drawn for people, _, drawn in draws_of(first) if people == 10).gallery
        cells = []
        for second in CLEAR:
            templates, labels, found = templates_of(second), embedded(second).labels, []
            for drawn in (drawn for people, _, drawn in draws_of(second) if people == 3 and second != first):
                both = Templates.joined([templates_of(first)[home], templates[drawn.gallery]])
                found.append(
                    named(
                        enrolled(np.r_[embedded(first).labels[home], labels[drawn.gallery]], both),
                        templates,
                        labels,
                        drawn,
                    )
                )
            cells.append(
                f"{at_most(np.mean(found, axis=0)[0], 1.5)} / {at_least(np.mean(found, axis=0)[1], None)}"
                if found
                else ""
            )
        row(first, *cells)


def with_pcanet() -> None:
    heading(
        "PCANet, five photographs each: strangers named / enrolled named, %",
        "Source",
        "1 to 9 people",
        "Three quarters of the people",
    )
    for name, path in (
        ("Caltech", "photos/caltech"),
        ("LFW, 62 people", "photos/lfw_62_people.txt"),
        ("Yale, uncropped", "yale"),
    ):
        faces = fp.load_faces(data_folder() / path, find_faces=True)
        kept = np.sort(np.unique(faces.images, axis=0, return_index=True)[1])
        crops, cells = Source(faces.images[kept], faces.labels[kept]), []
        for counts, most in ((FEW, 3), ([None], 1.5)):
            draws = (draw(crops.labels, count, 5, number) for count in counts for number in range(10))
            fits = (
                (photos("pcanet")._new_recognizer().fit(*(part[drawn.gallery] for part in crops)), drawn)
                for drawn in draws
            )
            wrong, right = np.nanmean([rates(model, crops, drawn) for model, drawn in fits], axis=0)
            cells.append(f"{at_most(wrong, most)} / {at_least(right, None)}")
        row(name, *cells)


def labels_in(model: fp.PhotoRecognizer, picture: Any) -> set[Any]:
    return {match.label for match in model.identify(picture)} - {None}


def on_backdrops(paths: Array, rooms: Array) -> list[Image.Image]:
    """Each head, cut out as an oval, in the room with its number."""
    scenes, pictures = sorted((data_folder() / "photos/no_faces").iterdir()), []
    y, x = np.ogrid[-1:1:220j, -1:1:170j]
    oval = Image.fromarray((255 * (x * x + y * y < 1)).astype(np.uint8))
    for path, room in zip(paths.tolist(), rooms, strict=True):
        left, top, width, height = fp.find_faces(path)[0].box
        head = Image.open(path).crop((left - 0.1 * width, top - 0.15 * height, left + 1.1 * width, top + 1.05 * height))
        pictures.append(Image.open(scenes[room]).convert("RGB").resize((480, 360)))
        pictures[-1].paste(head.resize(oval.size), (150, 70), oval)
    return pictures


def backdrops() -> None:
    heading(
        "Caltech's heads, each person in a room of their own, %",
        "Features",
        "Strangers in those rooms named",
        "Enrolled named, in another's room",
    )
    paths, people = listed("Caltech")[0], np.unique(listed("Caltech")[1], return_inverse=True)[1]
    for method in METHODS[:2]:
        found = []
        for number in range(4):
            drawn, random = draw(people, None, 5, number), np.random.default_rng(number)
            model = photos(method).fit(on_backdrops(paths[drawn.gallery], people[drawn.gallery]), people[drawn.gallery])
            own, others = (
                on_backdrops(paths[part], random.choice(people[drawn.gallery], len(part))) for part in drawn[1:]
            )
            right = [
                labels_in(model, picture) == {person} for picture, person in zip(own, people[drawn.probes], strict=True)
            ]
            found.append((np.mean([bool(labels_in(model, picture)) for picture in others]), np.mean(right)))
        row(f"`{method}`", at_most(np.mean(found, axis=0)[0], 1.5), at_least(np.mean(found, axis=0)[1], None))


def any_way_up() -> None:
    angles = 0, 20, 45, -45, 90, 180, 270
    heading(
        "Enrolled named in %, by the turn of their photograph; one upright picture each",
        "Source",
        *(f"{angle}°" for angle in angles),
    )
    for name, people in (("LFW", 100), ("Caltech", 20)):
        paths, labels = listed(name)
        drawn = next(drawn for size, pictures, drawn in draws_of(name) if (size, pictures) == (people, 1))
        model, probes = (
            fp.PhotoRecognizer().fit(paths[drawn.gallery].tolist(), labels[drawn.gallery]),
            drawn.probes[:300],
        )
        shares = [
            np.mean(
                [
                    labels[at] in labels_in(model, Image.open(paths[at]).rotate(angle, Image.Resampling.BILINEAR, True))
                    for at in probes
                ]
            )
            for angle in angles
        ]
        row(f"{name}, {people} people", *(at_least(share, round(100 * shares[0] - 3, 1)) for share in shares))


def finding() -> None:
    folder, network, marks = data_folder() / "photos", YuNet.published(WEIGHTS.own_copy), defaultdict(list)
    for file, *eyes in list(csv.reader(io.StringIO((folder / "groups/eyes.csv").read_text())))[1:]:
        marks[file].append(np.array(eyes, float).reshape(2, 2))
    whole, small = [], []
    for file, eyes in ((file, np.array(eyes)) for file, eyes in marks.items()):
        whole.append((picture := Image.open(folder / "groups" / file).convert("RGB"), eyes))
        for gap, quality in itertools.product((12, 13, 14, 16), (20, 40, 70)):
            scale, content = gap / np.median(np.linalg.norm(eyes[:, 0] - eyes[:, 1], axis=1)), io.BytesIO()
            picture.convert("L").resize(np.rint(np.multiply(picture.size, scale)).astype(int).tolist()).save(
                content, "JPEG", quality=quality
            )
            small.append((Image.open(content).convert("RGB"), scale * eyes))
    finders = {
        "YuNet alone, at a score of 0.8": lambda picture: network.candidates(np.asarray(picture), 0.8).distinct().boxes,
        "Ours": lambda picture: [face.box for face in fp.find_faces(picture)],
    }
    totals = [sum(len(eyes) for _, eyes in pictures) for pictures in (whole, small)]
    heading(
        "Finding faces",
        "Finder",
        f"Of {totals[0]} marked faces",
        f"Of {totals[1]} small grey copies",
        "In 55 pictures of no face",
    )
    for name, find in finders.items():
        counts = [
            sum(
                any(x < a < x + w and y < b < y + h for x, y, w, h in boxes)
                for boxes, eyes in found
                for a, b in eyes.mean(axis=1)
            )
            for found in ([(find(picture), eyes) for picture, eyes in pictures] for pictures in (whole, small))
        ]
        row(name, *counts, sum(len(find(Image.open(path).convert("RGB"))) for path in (folder / "no_faces").iterdir()))


def grouping() -> None:
    heading(
        "Grouping every face, scored on the subjects by BCubed",
        "Photographs",
        "People",
        "Groups",
        "Precision",
        "Recall",
        "F",
    )
    for name in ("LFW", WHOLE_CALTECH, "Yale", "ORL"):
        paths, labels = listed(name)
        found = fp.group_faces(paths.tolist())
        files, subjects = np.array(found.paths), []
        for path in paths[np.isin(paths, files)]:
            faces, centre = np.flatnonzero(files == path), np.divide(Image.open(path).size, 2)
            offsets = np.linalg.norm(found.boxes[faces, :2] + found.boxes[faces, 2:] / 2 - centre, axis=1)
            subjects.append(faces[offsets.argmin() if name == "LFW" else 0])
        groups, people = found.groups[subjects], np.unique(labels[np.isin(paths, files)], return_inverse=True)[1]
        _, cells, counts = np.unique(np.c_[groups, people], axis=0, return_inverse=True, return_counts=True)
        precision, recall = (np.mean(counts[cells.ravel()] / np.bincount(side)[side]) for side in (groups, people))
        score = 2 * precision * recall / (precision + recall)
        cell = f"{score:.3f}" + " (**under 0.98**)" * bool(name == "LFW" and score < 0.98)
        row(f"{name}: {len(paths):,}", people.max() + 1, len(set(groups)), f"{precision:.3f}", f"{recall:.3f}", cell)


if __name__ == "__main__":
    run_sections(__doc__, [accuracy, strangers, with_pcanet, backdrops, any_way_up, finding, grouping])
