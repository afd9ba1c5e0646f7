"""Face sets from many cameras, at 64 × 64 unless their name says otherwise, and seeded draws of galleries from them."""

import functools
import io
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
#: Everyone of LFW, for galleries of hundreds.
CROWD = "LFW, everyone"
#: After a name and a plus, each of these gives that source as an odd camera would. The rule was fitted with the first.
ODD_CAMERAS, UNSEEN_CAMERAS = ("oval mask", "sunglasses", "dim"), ("mouth bar", "coarse JPEG", "frame", "16 pixels")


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
    if " + " in name:
        plain, camera = name.split(" + ")
        images = through(camera, source(plain).images)
        # Nothing is left of Yale B's darkest pictures in a coarse JPEG.
        shows = np.ptp(images, axis=(1, 2)) > 0
        return Source(images[shows], source(plain).labels[shows])
    if name.endswith(NARROW):
        images, labels = source(name.removesuffix(NARROW))
        return Source(np.array([Image.fromarray(image).resize((40, 64)) for image in images]), labels)
    if name in _FILES:
        faces = fp.load_faces(data_folder() / _FILES[name], size=SIZE)
    elif name in _AT_OWN_SIZE:
        faces = fp.load_faces(data_folder() / _AT_OWN_SIZE[name])
    elif name in _PHOTOGRAPHS:
        faces = fp.load_faces(data_folder() / _PHOTOGRAPHS[name], size=SIZE, find_faces=True)
    elif name == CROWD:
        faces = fp.load_faces(data_folder() / "photos/lfw", size=SIZE, find_faces=True)
        return _distinct("LFW", faces.images, faces.labels)
    elif name == LEFT_OUT:
        images, labels = source(CROWD)
        names, counts = np.unique(labels, return_counts=True)
        kept = np.isin(labels, np.setdiff1d(names[counts >= 6], source("LFW").labels))
        return Source(images[kept], labels[kept])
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


def through(camera: str, images: Array) -> Array:
    y, x = np.ogrid[-1 : 1 : 1j * images.shape[1], -1 : 1 : 1j * images.shape[2]]
    if camera == "dim":
        return np.clip(0.15 * images + np.random.default_rng(0).normal(8, 3, images.shape), 0, 255).round().astype("u1")
    if camera == "coarse JPEG":
        files = [io.BytesIO() for _ in images]
        for image, file in zip(images, files, strict=True):
            Image.fromarray(image).save(file, "JPEG", quality=8)
        return np.array([Image.open(file) for file in files])
    if camera == "16 pixels":
        return np.array([Image.fromarray(image).resize((16, 16)).resize(SIZE) for image in images])
    covered, level = {
        "oval mask": (x**2 + y**2 > 1, 0),
        "sunglasses": (((abs(x) - 0.42) / 0.36) ** 2 + ((y + 0.22) / 0.22) ** 2 < 1, 15),
        "mouth bar": ((y > 0.35) & (y < 0.75) & (abs(x) < 0.8), 200),
        "frame": (np.maximum(abs(x), abs(y)) > 0.8, 255),
    }[camera]
    return np.where(covered, np.uint8(level), images)


def jittered(image: Array, random: np.random.Generator) -> Array:
    """The next frame of a webcam."""
    moved = Image.fromarray(np.pad(image, 8, "edge")).rotate(
        random.normal(0, 1.5), Image.Resampling.BILINEAR, translate=tuple(random.normal(0, 0.8, 2))
    )
    return np.clip(np.asarray(moved)[8:-8, 8:-8] + random.normal(0, 1, image.shape), 0, 255).round().astype(np.uint8)


def draw(
    labels: Array, people: int | None, pictures: int, number: int, taken: Array | None = None, most: int = 150
) -> Draw:
    """Odd draws enrol each person's first pictures, and even ones random pictures.

    ``people=None`` enrols three quarters of them. The ``taken`` labels are enrolled from another source already.
    """
    random = np.random.default_rng([number, people or 0, pictures])
    free = np.flatnonzero(~np.isin(labels, [] if taken is None else taken))
    names, counts = np.unique(labels[free], return_counts=True)
    # Most people of the crowd have one picture.
    names = random.permutation(names[counts >= pictures] if np.median(counts) < 3 else names)
    chosen = names[: people or len(names) * 3 // 4]
    own = [np.flatnonzero(labels == name) for name in chosen]
    own = [indices if number % 2 else random.permutation(indices) for indices in own]
    probes, strangers = np.concatenate([indices[pictures:] for indices in own]), free[~np.isin(labels[free], chosen)]
    gallery = np.concatenate([indices[:pictures] for indices in own])
    return Draw(gallery, random.permutation(probes)[: 2 * most // 3], random.permutation(strangers)[:most])


def impostor_pairs(labels: Array, among: Array, count: int = 300) -> tuple[Array, Array]:
    first, second = np.random.default_rng(0).choice(among, (2, count))
    different = labels[first] != labels[second]
    return first[different], second[different]
