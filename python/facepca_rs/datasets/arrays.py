"""Files of named arrays: which variables are the faces and their labels. One reader serves all formats."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._base import limits
from .._base.errors import blaming
from .._base.types import Array, Shape, Size
from ..pictures.unflattening import evident_run_length, unflatten
from .written_labels import checked_labels, named_as_labels, tidied, words_of

_IMAGE_NAMES = {"fea", "x", "images", "faces", "data"}
#: These have a value for each picture too, and are never the person.
_OTHER_FACTS = {"age", "ages", "sex", "gender", "pose", "angle", "light", "session", "emotion", "expression", "index"}
_SIDE_NAMES = (("height", "width"), ("h", "w"), ("rows", "cols"), ("nrow", "ncol"))
#: Values on each side of an array's middle that show along which axis its pictures lie, and by what margin.
_SAMPLED, _CLEARLY_ROUGHER = 40, 1.5


class Variable(NamedTuple):
    """Only the variables that are used are read, so that no other can do harm."""

    shape: Shape
    itemsize: int
    #: None for one of a type that cannot be read.
    read: Callable[[], Array] | None

    @classmethod
    def of(cls, values: Array) -> Variable:
        return cls(values.shape, values.itemsize, lambda: values)

    @property
    def sides(self) -> Shape:
        return tuple(side for side in self.shape if side != 1)


UNREADABLE = Variable((), 0, None)
type Variables = dict[str, Variable]


def images_of(source: str, variables: Variables, *, is_matlab: bool, is_labelled: bool) -> tuple[Array, Array]:
    """Images, (N, H, W) or (N, H, W, 3), and labels, in the file's order."""
    with blaming(source):
        image_name, labels = _choose(variables, is_labelled)
    with blaming(f"{source}: variable {image_name!r}"):
        count = None if labels is None else len(labels)
        images = _as_images(_values(variables[image_name]), count, _stated_sides(variables), is_matlab)
    if labels is None or not is_labelled:
        return images, np.arange(len(images))
    if labels.dtype.kind != "U":
        return images, labels.astype(np.int64)
    with blaming(source):
        names = list(map(tidied, labels.tolist()))
        checked_labels(names, [f"picture {number + 1}" for number in range(len(names))])
    return images, np.array(names)


def _values(variable: Variable) -> Array:
    limits.check_loaded_size("its size", variable.shape, variable.itemsize, "split the file")
    assert variable.read is not None
    return variable.read()


def _choose(variables: Variables, is_labelled: bool) -> tuple[str, Array | None]:
    tables = [name for name, variable in variables.items() if len(variable.sides) >= 2]
    usual_tables = [name for name in tables if words_of(name.rpartition(".")[2]) & _IMAGE_NAMES]
    tables = usual_tables or tables
    vectors = {
        name: values
        for name, variable in variables.items()
        if variable.read and len(variable.sides) == 1 and not words_of(name) & _OTHER_FACTS
        if any(variable.sides[0] <= max(variables[table].shape) for table in tables)
        if (values := _as_labels(_values(variable))) is not None
    }

    def fitting(labels: dict[str, Array]) -> list[tuple[str, str]]:
        return [(table, name) for name in labels for table in tables if len(labels[name]) in variables[table].shape]

    if not (pairs := fitting(vectors)):
        # Some files give each person's number of pictures instead.
        longest = max((max(variables[table].shape) for table in tables), default=0)
        vectors = {
            name: np.repeat(np.arange(1, len(counts) + 1), counts.astype(np.int64))
            for name, counts in vectors.items()
            if counts.dtype.kind != "U" and counts.min() > 0 and counts.sum(dtype=float) <= longest
        }
        pairs = fitting(vectors)
    # A variable that cannot be read may be the real labels, unless another is better named for them.
    unreadable = [name for name, variable in variables.items() if variable.read is None]
    names = [*dict.fromkeys(name for _, name in pairs), *unreadable]
    names = [names[place] for place in named_as_labels([name.rpartition(".")[2] for name in names])] or names
    pairs = [pair for pair in pairs if pair[1] in names]
    if len({table for table, _ in pairs}) == 1:
        # "x_train" goes with "y_train".
        pairs = [pair for pair in pairs if words_of(pair[0]) & words_of(pair[1])] or pairs
    if len(pairs) == 1 and (named_as_labels([pairs[0][1]]) or set(unreadable).isdisjoint(names)):
        return pairs[0][0], vectors[pairs[0][1]]
    if len(tables) == 1 and not is_labelled:
        return tables[0], None
    problem = "several variables could be the images or the labels" if pairs else "no images with a label each"
    lists = [name for name, variable in variables.items() if len(variable.sides) == 1 and named_as_labels([name])]
    if len(tables) == len(lists) == 1 and not pairs and not unreadable:
        raise ValueError(
            f"there are {variables[lists[0]].sides[0]} labels in {lists[0]!r}, but not as many images in "
            f"{tables[0]!r} ({' × '.join(map(str, variables[tables[0]].sides))})"
        )
    listing = ", ".join(
        f"{name} ({' × '.join(map(str, variable.sides)) or 1 if variable.read else 'of a type that cannot be read'})"
        for name, variable in variables.items()
    )
    raise ValueError(f"{problem}; name them images and labels. The variables are: {listing or 'none'}")


def _as_labels(values: Array) -> Array | None:
    values = np.squeeze(values)
    if values.ndim != 1 or not values.size:
        return None
    if values.dtype.kind == "S":
        return np.strings.decode(values, "utf-8")
    is_whole = values.dtype.kind == "f" and np.all((values == np.round(values)) & (np.abs(values) <= 2**53))
    return values if is_whole or values.dtype.kind in "uiU" else None


def _stated_sides(variables: Variables) -> Size | None:
    scalars = {name.rpartition(".")[2].lower(): one for name, one in variables.items() if one.read and not one.sides}
    for names in _SIDE_NAMES:
        values = [_values(scalars[name]) for name in names if name in scalars]
        sides = [int(value.item()) for value in values if value.dtype.kind in "uif" and 1 <= value.item() < 2**31]
        if len(sides) == 2:
            return sides[0], sides[1]
    return None


def _as_images(values: Array, count: int | None, sides: Size | None, is_matlab: bool) -> Array:
    values = np.squeeze(values)
    if values.dtype.kind not in "buif" or not values.size or not np.isfinite(values).all():
        raise ValueError("it is empty, or holds NaN, infinity or something other than numbers")
    images = _narrowed(np.moveaxis(values, _image_axis(values, count, is_matlab), 0))
    if count not in (None, len(images)):
        raise ValueError(f"it holds {len(images)} images, but there are {count} labels")
    if images.ndim == 2:
        return unflatten(images, sides, is_column_major=is_matlab)
    if images.ndim == 3:
        return images
    if images.ndim == 4 and 3 in (images.shape[1], images.shape[3]):
        return images if images.shape[3] == 3 else np.moveaxis(images, 1, 3)
    raise ValueError(f"its shape {values.shape} is not that of grey or RGB images")


def _image_axis(values: Array, count: int | None, is_matlab: bool) -> int:
    """The first or the last. The pixels have their say before the count of labels, which may be wrong."""
    # By custom an image is a row of a matrix, and in MATLAB a page of a cube.
    ends = [0, values.ndim - 1][:: -1 if is_matlab and values.ndim > 2 else 1]
    evident = [end for end in ends if _parts_images(np.moveaxis(values, end, 0))] or ends
    return next((end for end in evident if values.shape[end] == count), evident[0])


def _parts_images(values: Array) -> bool:
    """Whether the first axis is seen to run from picture to picture."""
    if values.ndim == 2:
        return evident_run_length(values[:: -(-len(values) // _SAMPLED)]) is not None
    # Neighbours within a picture are more alike than one picture is to the next. Three colours need not be.
    middle = values[tuple(slice(max(0, side // 2 - _SAMPLED), side // 2 + _SAMPLED) for side in values.shape)]
    steps = [np.abs(np.diff(middle.astype(float), axis=axis)).mean() for axis in range(values.ndim)]
    spatial = [step for step, side in zip(steps[1:], values.shape[1:], strict=True) if side != 3 or values.ndim < 4]
    return bool(steps[0] > _CLEARLY_ROUGHER * max(spatial, default=np.inf)) and (len(values), values.ndim) != (3, 4)


def _narrowed(values: Array) -> Array:
    """uint8 where that loses nothing, since MATLAB users keep bytes as doubles; else floats."""
    if values.min() >= 0 and values.max() <= 255:
        as_bytes = values.astype(np.uint8, copy=False)
        if np.array_equal(as_bytes, values):
            return as_bytes
    return values.astype(np.result_type(values, np.float32), copy=False)
