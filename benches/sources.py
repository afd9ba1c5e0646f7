"""Face sets from many cameras, at 64 × 64 unless their name says otherwise, and seeded draws of galleries from them."""

import functools
from typing import NamedTuple

import facepca_rs as fp
import numpy as np
from facepca_rs._base.types import Array
from harness import data_folder
from PIL import Image, ImageFilter

SIZE = (64, 64)
_FILES = {"ORL": "orl", "Yale": "mat/Yale_64x64.mat", "Yale B": "yaleb", "Georgia Tech": "mat/GT.mat"}
_PHOTOGRAPHS = {"Caltech": "photos/caltech", "LFW": "photos/lfw_62_people.txt"}
_AT_OWN_SIZE = {"Yale B, 32 × 32": "mat/YaleB_32x32.mat", "Georgia Tech, 40 × 30": "mat/GT.mat"}
#: After a name, this gives that source at two thirds of its width.
NARROW = ", 64 × 40"
#: No constant or design was chosen with this one.
LEFT_OUT = "LFW, other people"
NAMES = (*_FILES, *_PHOTOGRAPHS, "ORL blurred", "ORL darkened", "ORL loose")


class Source(NamedTuple):
    images: Array
    #: Sources that are made from ORL share its labels. No others share any.
    labels: Array


class Draw(NamedTuple):
    """Indices of the pictures to enrol, of those people's other pictures, and of strangers' pictures."""

    gallery: Array
    probes: Array
    strangers: Array


def _distinct(name: str, images: Array, labels: Array) -> Source:
    kept = np.sort(np.unique(images.reshape(len(images), -1), axis=0, return_index=True)[1])
    return Source(images[kept].astype(np.uint8), np.array([f"{name} {label}" for label in labels[kept]]))


@functools.cache
def source(name: str) -> Source:
    if name.endswith(NARROW):
        images, labels = source(name.removesuffix(NARROW))
        return Source(np.array([Image.fromarray(image).resize((40, 64)) for image in images]), labels)
    if name in _FILES:
        faces = fp.load_faces(data_folder() / _FILES[name], size=SIZE)
    elif name in _AT_OWN_SIZE:
        faces = fp.load_faces(data_folder() / _AT_OWN_SIZE[name])
    elif name in _PHOTOGRAPHS:
        faces = fp.load_faces(data_folder() / _PHOTOGRAPHS[name], size=SIZE, find_faces=True)
    elif name == LEFT_OUT:
        faces = fp.load_faces(data_folder() / "photos/lfw", size=SIZE, find_faces=True)
        names, counts = np.unique(faces.labels, return_counts=True)
        others = [name for name in names[counts >= 6] if f"LFW {name}" not in source("LFW").labels]
        kept = np.isin(faces.labels, others)
        return _distinct("LFW", faces.images[kept], faces.labels[kept])
    else:
        return Source(_altered(name, source("ORL").images), source("ORL").labels)
    return _distinct(name, faces.images, faces.labels)


def _altered(name: str, images: Array) -> Array:
    if name == "ORL blurred":
        return np.array([Image.fromarray(image).filter(ImageFilter.GaussianBlur(1.5)) for image in images])
    if name == "ORL darkened":
        noise = np.random.default_rng(0).normal(0, 2, images.shape)
        return np.clip(0.3 * images.astype(float) ** 2 / 255 + noise, 0, 255).round().astype(np.uint8)
    whole = np.pad(fp.load_faces(data_folder() / "orl").images, ((0, 0), (14, 14), (24, 24)), mode="edge")
    return np.array([Image.fromarray(image).resize(SIZE, Image.Resampling.BILINEAR) for image in whole])


def draw(labels: Array, people: int | None, pictures: int, number: int, taken: Array | None = None) -> Draw:
    """Odd draws enrol each person's first pictures, and even ones random pictures.

    ``people=None`` enrols three quarters of them. The ``taken`` labels are enrolled from another source already.
    """
    random = np.random.default_rng([number, people or 0, pictures])
    free = np.flatnonzero(~np.isin(labels, [] if taken is None else taken))
    names = random.permutation(np.unique(labels[free]))
    chosen = names[: people or len(names) * 3 // 4]
    own = [np.flatnonzero(labels == name) for name in chosen]
    own = [indices if number % 2 else random.permutation(indices) for indices in own]
    probes, strangers = np.concatenate([indices[pictures:] for indices in own]), free[~np.isin(labels[free], chosen)]
    gallery = np.concatenate([indices[:pictures] for indices in own])
    return Draw(gallery, random.permutation(probes)[:100], random.permutation(strangers)[:150])


def impostor_pairs(labels: Array, among: Array, count: int = 300) -> tuple[Array, Array]:
    first, second = np.random.default_rng(0).choice(among, (2, count))
    different = labels[first] != labels[second]
    return first[different], second[different]
