"""Photographs from several cameras, also as poor pictures, and SFace's embeddings of their subjects."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import facepca_rs as fp
import numpy as np
from facepca_rs._base.types import Array
from facepca_rs.features.sface import FRAMING
from facepca_rs.photos.survey import plain_subjects, survey
from harness import data_folder
from PIL import Image, ImageDraw, ImageFilter
from sources import Draw

_PATHS = {"LFW": "photos/lfw", "Caltech": "photos/caltech", "Yale": "yale", "ORL": "orl"}
CLEAR = tuple(_PATHS)
#: Each is a part of LFW, made poor. The threshold was fitted with the first four.
POOR, UNSEEN_POOR = ("dim", "tiny", "masked", "sunglasses"), ("blurred", "grey and coarse")
#: Caltech's s07 and s22 look alike to the network, and the set has no labels of its own. "Caltech" lacks s22.
WHOLE_CALTECH = "Caltech, with s22"
#: People, and pictures of each.
SIZES = (1, 1), (1, 5), (3, 1), (3, 5), (10, 1), (20, 1), (20, 5), (100, 1), (1000, 1)


class Embedded(NamedTuple):
    #: Zeros where a picture has no subject, which is then nobody.
    embeddings: Array
    labels: Array


@functools.cache
def listed(name: str) -> tuple[Array, Array]:
    """Paths and labels."""
    if name in (*POOR, *UNSEEN_POOR):
        start = 0 if name in POOR else 3000
        return tuple(part[start : start + 1500] for part in listed("LFW"))
    faces = fp.load_faces(data_folder() / _PATHS[name.split(",")[0]], lazy=True, size=(8, 8))
    kept = (faces.labels != "s22") | (name != "Caltech")
    return np.array(faces.paths)[kept], np.char.add(f"{name.split(',')[0]} ", faces.labels[kept])


def made_poor(kind: str, path: str) -> Image.Image:
    picture = Image.open(path).convert("RGB")
    if kind == "dim":
        noise = np.random.default_rng(list(path[-12:].encode())).normal(6, 2.5, (*picture.size[::-1], 3))
        return Image.fromarray(np.clip(0.1 * np.asarray(picture) + noise, 0, 255).astype(np.uint8))
    if kind == "tiny":
        # Faces of about 16 pixels across.
        return picture.resize((42, 42), Image.Resampling.BILINEAR)
    if kind == "blurred":
        return picture.filter(ImageFilter.GaussianBlur(4))
    if kind == "grey and coarse":
        return picture.convert("L").reduce(4).quantize(8).convert("L").resize(picture.size, Image.Resampling.NEAREST)
    draw = ImageDraw.Draw(picture)
    for points in (face.landmarks for face in fp.find_faces(path)):
        gap = np.linalg.norm(points[0] - points[1])
        for x, y in points[:2] if kind == "sunglasses" else []:
            draw.ellipse((x - 0.48 * gap, y - 0.33 * gap, x + 0.48 * gap, y + 0.4 * gap), (15, 15, 15))
        for x, y in [points[3:].mean(axis=0)] if kind == "masked" else []:
            draw.ellipse((x - gap, y - 0.75 * gap, x + gap, y + 0.8 * gap), (150, 190, 220))
    return picture


@functools.cache
def embedded(name: str) -> Embedded:
    paths, labels = listed(name)
    read = functools.partial(made_poor, name) if name in (*POOR, *UNSEEN_POOR) else Image.open
    jobs = enumerate(functools.partial(read, path) for path in paths.tolist())
    crops, found = plain_subjects(survey(paths.tolist(), jobs, None, [FRAMING]), FRAMING)
    return Embedded((fp.SFace().fit_transform(crops) * found[:, None]).astype(np.float32), labels)


def draws_of(name: str, first: int = 0) -> Iterator[tuple[int, int, Draw]]:
    """Galleries of so many people with so many pictures each, of whom most have more pictures to be tried with."""
    embeddings, labels = embedded(name)
    _, people, counts = np.unique(labels, return_inverse=True, return_counts=True)
    usable = [np.flatnonzero((people == person) & embeddings.any(axis=1)) for person in range(len(counts))]
    for size, pictures in SIZES:
        pool = [person for person, own in enumerate(usable) if len(own) > pictures]
        for number in range(first, first + max(4, 60 // size)) if size + 4 <= len(pool) else []:
            random = np.random.default_rng([number, size, pictures])
            chosen = random.permutation(pool)[:size]
            gallery = np.concatenate([random.permutation(usable[person])[:pictures] for person in chosen])
            probes, strangers = (
                np.setdiff1d(np.flatnonzero(np.isin(people, chosen)), gallery),
                np.flatnonzero(~np.isin(people, chosen)),
            )
            yield size, pictures, Draw(gallery, probes, random.permutation(strangers)[:2000])
