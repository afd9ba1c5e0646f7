"""Drawn faces, for demonstrations and tests that need no download. They are nobody's."""

import numpy as np

from .._base.checks import whole_number
from .._base.types import Array
from .faces import Faces

#: The range of each trait that makes a person; lengths are in half-widths and half-heights of the picture.
_TRAITS = {
    "width": (0.62, 0.80),
    "height": (0.74, 0.88),
    "jaw": (0.0, 0.3),
    "skin": (0.55, 0.82),
    "hair": (0.05, 0.3),
    "hairline": (-0.62, -0.42),
    "parting": (-0.2, 0.2),
    "eye_gap": (0.24, 0.36),
    "eye_level": (-0.2, -0.08),
    "eye_size": (0.1, 0.15),
    "brow_gap": (0.1, 0.17),
    "brow_weight": (0.015, 0.04),
    "brow_slant": (-0.25, 0.25),
    "nose_length": (0.22, 0.36),
    "nose_width": (0.08, 0.15),
    "mouth_level": (0.4, 0.52),
    "mouth_width": (0.16, 0.26),
    "lips": (0.025, 0.05),
    "beard": (-1.0, 0.4),
}


def synthetic_faces(
    people: int = 20, pictures: int = 10, *, size: tuple[int, int] = (80, 64), seed: int = 0
) -> Faces[Array]:
    """A seeded set of drawn faces: the shape goes by person; light, pose and expression by picture."""
    height, width = (whole_number("size", side, least=8, most=4096) for side in size)
    images = np.empty((whole_number("people", people), whole_number("pictures", pictures), height, width), np.uint8)
    x, y = np.meshgrid(np.linspace(-1, 1, width), np.linspace(-1, 1, height))
    for person, own in enumerate(images):
        random = np.random.default_rng([seed, person])
        traits = {name: random.uniform(*limits) for name, limits in _TRAITS.items()}
        for image in own:
            image[:] = _photograph(traits, x, y, random)
    labels = np.repeat([f"synthetic-{person + 1:02}" for person in range(people)], pictures)
    paths = [f"{label}/{index % pictures + 1}" for index, label in enumerate(labels)]
    return Faces(images.reshape(-1, height, width), labels, paths)


def _photograph(traits: dict[str, float], x: Array, y: Array, random: np.random.Generator) -> Array:
    tilt, zoom, (right, down) = random.normal(0, 0.03), random.normal(1, 0.015), random.normal(0, 0.018, 2)
    face = _draw(
        traits,
        zoom * (x - tilt * y) + right,
        zoom * (y + tilt * x) + down,
        random.uniform(-0.4, 1),
        random.uniform(0.6, 1.1),
    )
    light = random.uniform(0.92, 1.08) + random.uniform(-0.2, 0.2) * x + random.uniform(-0.08, 0.08) * y
    pixels: Array = np.clip(255 * face * light + random.normal(0, 1.5, x.shape), 0, 255).round()
    return pixels


def _draw(t: dict[str, float], x: Array, y: Array, smile: float, openness: float) -> Array:
    def inside(margin: Array, softness: float) -> Array:
        return np.clip(0.5 + margin / softness, 0, 1)

    def oval(across: Array, down: Array, half_width: float, half_height: float, blur: float = 0.05) -> Array:
        return inside((1 - np.hypot(across / half_width, down / half_height)) * min(half_width, half_height), blur)

    def paint(cover: Array, tone: Array | float) -> None:
        canvas[:] += cover * (tone - canvas)

    canvas, side, eye_y, eye = np.full(x.shape, 0.42), np.abs(x), y - t["eye_level"], t["eye_size"]
    head = oval(x * (1 + t["jaw"] * np.maximum(y, 0) ** 2), y, t["width"], t["height"])
    skin = t["skin"] * (1 - 0.3 * (x / t["width"]) ** 2 - 0.12 * y**2)
    paint(oval(x, y - 1, 0.36, 0.6), 0.6 * t["skin"])
    paint(oval(x, y + 0.2, t["width"] + 0.08, t["height"] - 0.08), t["hair"])
    paint(head * inside(y - t["hairline"] - t["parting"] * x - 0.5 * x**2, 0.06), skin)
    paint(head * inside(y - 0.32 + 0.4 * x**2, 0.15) * max(t["beard"], 0), t["hair"])

    eye_x = side - t["eye_gap"]
    paint(0.3 * oval(eye_x, eye_y, 1.5 * eye, eye, blur=0.15), 0.4 * skin)
    lids = oval(eye_x, eye_y, eye, 0.42 * eye * openness, blur=0.03)
    paint(lids, 0.85)
    paint(lids * oval(eye_x, eye_y, 0.45 * eye, 0.38 * eye, blur=0.03), 0.08)
    brow_y = eye_y + t["brow_gap"] + 0.03 * openness - t["brow_slant"] * eye_x - 1.5 * eye_x**2
    paint(oval(eye_x, brow_y, 1.4 * eye, t["brow_weight"], blur=0.03), t["hair"])

    tip = eye_y - t["nose_length"]
    paint(0.35 * oval(x, tip + t["nose_length"] / 2, 0.05, t["nose_length"] / 1.7, blur=0.1), 1.25 * skin)
    paint(0.7 * oval(x, tip + 3 * x**2, t["nose_width"], 0.025), 0.4 * skin)
    mouth_y = y - t["mouth_level"] + smile * (1.3 * x**2 - 0.03)
    paint(oval(x, mouth_y, t["mouth_width"] + 0.03 * smile, t["lips"] + 0.015, blur=0.03), 0.62 * skin)
    paint(oval(x, mouth_y, t["mouth_width"], 0.012, blur=0.03), 0.12)
    return canvas
