"""What a fitted model has learnt, as pictures."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from .._base.checks import whole_number, whole_numbers
from .._base.labels import as_labels
from .._base.stack import Stack
from .._base.types import Array, Images
from ..features.face_space import FaceSpace
from ..features.fisherfaces import Fisherfaces
from ..features.robust_pca import RobustPCA
from ..features.twodpca import TwoDPCA
from ._figure import shortened
from ._inputs import features_of
from ._tiles import Tile, read_picture, shared_levels, sheet

_COLUMNS = 8


def mean_face(model: Any) -> Figure:
    """The mean face of a fitted Eigenfaces, TwoDPCA or Fisherfaces, or of a recognizer that uses one."""
    features = features_of(model, FaceSpace, TwoDPCA, Fisherfaces)
    return sheet([Tile(_mean_picture(features), "")], "Mean face", columns=1, side=3)


def eigenfaces(model: Any, count: int = 15) -> Figure:
    """The mean face and the first ``count`` eigenfaces or Fisherfaces, each stretched to full contrast."""
    features = features_of(model, FaceSpace, Fisherfaces)
    mean, shown = _mean_picture(features), features.components_[: whole_number("count", count)]
    tiles = [Tile(mean, "mean")] + [
        Tile(component.reshape(mean.shape), f"{index + 1} ({features.explained_variance_ratio_[index]:.1%})")
        for index, component in enumerate(shown)
    ]
    name = "Fisherfaces" if isinstance(features, Fisherfaces) else "Eigenfaces"
    return sheet(tiles, f"{name}, with their share of the variance", columns=_COLUMNS)


def feature_images(model: Any, images: Images, count: int = 6, *, labels: Any = None, most: int = 3) -> Figure:
    """For the first ``most`` images: the 2DPCA feature matrix, and what each of ``count`` components adds."""
    features = features_of(model, TwoDPCA)
    count = min(whole_number("count", count), _fitted_count(features))
    originals, title = _originals(features, images, labels, most, "2DPCA feature images")
    tiles = []
    for original in originals:
        tiles += [original, Tile(features.project(original.picture)[0], "features")]
        before = features.mean_face_
        for number in range(1, count + 1):
            rebuilt = features.reconstruct(original.picture, number)
            tiles.append(Tile(rebuilt - before, f"component {number}"))
            before = rebuilt
    return sheet(tiles, title, columns=count + 2)


def reconstructions(
    model: Any, images: Images, components: int | Iterable[int] = (10, 100), *, labels: Any = None, most: int = 6
) -> Figure:
    """The first ``most`` images, each beside what the model rebuilds of it.

    A number of ``components`` above that fitted is lowered to it.
    """
    features = features_of(model, FaceSpace, TwoDPCA, Fisherfaces)
    counts = sorted({min(count, _fitted_count(features)) for count in whole_numbers("components", components)})
    if not counts:
        raise ValueError("components is empty: give at least one count")
    name = {"TwoDPCA": "2DPCA", "Fisherfaces": "Fisherfaces"}.get(type(features).__name__, "eigenfaces")
    originals, title = _originals(features, images, labels, most, f"Rebuilt with {name}")
    tiles = []
    for original in originals:
        tiles.append(original)
        for count in counts:
            caption = f"{count} component{'s' * (count > 1)}"
            tiles.append(Tile(features.reconstruct(original.picture, count), caption, original.levels))
    group = len(counts) + 1
    return sheet(tiles, title, columns=group * max(1, _COLUMNS // group), group=group)


def separation(model: RobustPCA, which: int | Iterable[int] = (0, 1)) -> Figure:
    """Some of the images that a RobustPCA was fitted on, each beside its low-rank part and its sparse part."""
    features, tiles = features_of(model, RobustPCA), []
    _mean_picture(features)
    for index in whole_numbers("which", which, least=0, most=features.n_samples_seen_ - 1):
        low_rank, sparse = features.low_rank_[index], features.sparse_[index]
        levels = shared_levels([image := low_rank + sparse])
        tiles += [Tile(image, f"image {index}", levels), Tile(low_rank, "low rank", levels), Tile(sparse, "sparse")]
    if not tiles:
        raise ValueError("which is empty: give at least one image's index")
    return sheet(tiles, "Robust PCA", columns=6, group=3)


def _mean_picture(features: Any) -> Array:
    shape = features._fitted.shape
    if len(shape) < 2:
        raise ValueError(f"this model was fitted on flat rows of {shape[0]} pixels: fit it on (N, H, W) images")
    return np.reshape(features._fitted.mean, shape)


def _fitted_count(features: Any) -> int:
    return int(np.min(features.n_components_))


def _originals(features: Any, images: Images, labels: Any, most: int, title: str) -> tuple[list[Tile], str]:
    """The images to show, and the title, which says so if there are more."""
    stack = Stack(images, _mean_picture(features).shape)
    names = ["original"] * stack.count if labels is None else as_labels(labels, stack.count)
    pictures = [read_picture(stack, index) for index in range(min(whole_number("most", most), stack.count))]
    levels = shared_levels(pictures)
    tiles = [Tile(picture, shortened(names[index], 16), levels) for index, picture in enumerate(pictures)]
    return tiles, title if len(tiles) == stack.count else f"{title}: the first {len(tiles)} of {stack.count:,}"
