"""Sheets of captioned pictures."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from .._base.stack import Stack
from .._base.types import Array
from ._figure import FaceFigure, literal

#: Inches.
_GAP, _MARGIN, _TITLE, _LINE, _LEAST_WIDTH = 0.08, 0.15, 0.35, 0.16, 3.4
#: More pixels on a side than a tile can show.
_MOST_PIXELS = 400

type Levels = tuple[float, float]


class Tile(NamedTuple):
    picture: Array
    caption: str
    #: The values drawn as black and as white; None stretches this picture to full contrast.
    levels: Levels | None = None


def read_picture(stack: Stack, index: int) -> Array:
    return stack.read(index, index + 1).reshape(stack.require_images("a picture", colour=True))


def shared_levels(pictures: Iterable[Array]) -> Levels:
    """One grey scale for pictures that are to be compared, whatever the scale of their pixels."""
    ends = [(float(picture.min()), float(picture.max())) for picture in pictures]
    return min(low for low, _ in ends), max(high for _, high in ends)


def shrunk(picture: Array, most: int) -> Array:
    """The picture averaged over square blocks, so that neither side exceeds ``most``."""
    factor = math.ceil(max(picture.shape[:2]) / most)
    if factor == 1:
        return picture
    if picture.ndim == 3:
        return np.stack([shrunk(plane, most) for plane in np.moveaxis(picture, 2, 0)], axis=2)
    pixels = picture if picture.dtype == np.uint8 else picture.astype(np.float32)
    return np.asarray(Image.fromarray(pixels).reduce(factor))


def sheet(tiles: Sequence[Tile], title: str, *, columns: int, group: int = 0, side: float = 1.3) -> Figure:
    """Tiles in rows, each within ``side`` inches, with a wider gap after every ``group`` columns."""
    columns = max(1, min(columns, len(tiles)))
    shape = tiles[0].picture.shape[:2] if tiles else (1, 1)
    box_width, box_height = (side * max(length / max(shape), 0.8) for length in shape[::-1])
    lines = max((tile.caption.count("\n") + 1 for tile in tiles if tile.caption), default=0)
    row_height = box_height + lines * _LINE + 1.5 * _GAP
    lefts = [at * (box_width + _GAP) + at // (group or columns) * 2.5 * _GAP for at in range(columns)]
    used_width = lefts[-1] + box_width
    width = max(used_width + 2 * _MARGIN, _LEAST_WIDTH, 0.09 * len(title))
    height = _TITLE + math.ceil(len(tiles) / columns) * row_height + _MARGIN

    figure = FaceFigure(figsize=(width, height))
    figure.set_layout_engine("none")
    figure.suptitle(title, y=1 - 0.12 / height, fontsize=11)
    # One set of axes, measured in inches, is laid out far faster than one for each tile.
    axes = figure.add_axes((0, 0, 1, 1))
    for number, tile in enumerate(tiles):
        row, column = divmod(number, columns)
        middle, top = (width - used_width + box_width) / 2 + lefts[column], _TITLE + _GAP + row * row_height
        picture = shrunk(tile.picture, _MOST_PIXELS)
        scale = min(box_height / picture.shape[0], box_width / picture.shape[1])
        down, across = (scale * length for length in picture.shape[:2])
        black, white = tile.levels or shared_levels([picture])
        if picture.ndim == 3:
            # Matplotlib applies no levels to colour.
            picture = np.clip((picture - black) / (white - black or 1), 0, 1)
        axes.imshow(
            picture,
            cmap="gray",
            vmin=black,
            vmax=white,
            origin="upper",
            aspect="auto",
            extent=(middle - across / 2, middle + across / 2, top + box_height, top + box_height - down),
        )
        axes.text(middle, top + box_height + 0.04, tile.caption, ha="center", va="top", size=8, **literal())
    axes.set(xlim=(0, width), ylim=(height, 0))
    axes.set_axis_off()
    return figure
