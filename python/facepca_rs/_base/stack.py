"""The one place where users' arrays become blocks that the core can borrow."""

import copy
import math
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from .. import _core
from .progress import report
from .types import Array, Images, Shape

#: Bytes read at a time from a file or another lazy source.
BLOCK_BYTES = 32 << 20

_UINT8, _FLOAT32, _FLOAT64 = np.dtype(np.uint8), np.dtype(np.float32), np.dtype(np.float64)
_LUMA = (19595, 38470, 7471)
#: The divisor and the zero of X / 255, X / 256 and X / 127.5 - 1.
_USUAL_SCALES = ((255, 0), (256, 0), (127.5, 127.5))
_BORROWED = {_UINT8, np.dtype(np.uint16), _FLOAT32, _FLOAT64}


class Stack:
    """Images that the core reads as C-contiguous (n, D) blocks.

    ``shape`` is one image's. ``model_shape``, the shape that a model was fitted on, lets a lone
    (H, W) image count as a stack of one, and makes any other size an error.
    """

    def __init__(self, images: Images, model_shape: Shape | None = None, owner: str = "the model") -> None:
        if isinstance(images, Stack):
            images, model_shape, frame = images._given, model_shape or images.shape, images.frame
        else:
            frame = images if hasattr(images, "columns") else None
        #: The data frame that these rows came as, if they did.
        self.frame: Any = frame
        source = images if type(images) is np.ndarray else _as_source(images)
        self.given_shape: Shape = tuple(source.shape)
        if self.given_shape == model_shape and len(model_shape) > 1:
            source = np.asarray(source[...])[None]
        if model_shape is not None and self.given_shape[:1] == (0,):
            # A fitted model gives an empty result for an empty batch, whose own shape says nothing.
            source, self.shape = np.empty((0, *model_shape), source.dtype), model_shape
        else:
            if model_shape is None:
                _refuse_lone_colour_image(tuple(source.shape))
            self.shape = _image_shape(tuple(source.shape))
        self.count: int = source.shape[0]
        self.size = math.prod(self.shape)
        if model_shape is not None and self.shape != model_shape:
            _check_fits(self.shape, model_shape, owner, self.given_shape)
            self.shape = max(model_shape, self.shape, key=len)

        self.holds_integers: bool = source.dtype.kind in "biu"
        self._in_memory = type(source) is np.ndarray
        self._stored = _stored_type(source.dtype)
        #: The type of results.
        self.dtype = _FLOAT32 if source.dtype.kind == "f" and source.dtype.itemsize == 4 else _FLOAT64
        self._given: Any = source
        self._source = source
        if self._in_memory:
            self._source, self.block = self._rows(source), self.count
            if self._source.dtype == source.dtype:
                self._given = self._source.reshape(source.shape)
        else:
            self.block = self._block_length()
        self._narrows: tuple[float, ...] = ()

    def _rows(self, block: Array) -> Array:
        rows = np.asarray(block, dtype=self._stored, order="C").reshape(-1, self.size)
        return rows if rows.flags.aligned else rows.copy()

    def _block_length(self) -> int:
        block = max(1, BLOCK_BYTES // (self.size * self._stored.itemsize))
        # A compressed chunk is unpacked whole, so read whole chunks where they are not much larger.
        chunk = (getattr(self._source, "chunks", None) or (1,))[0]
        if isinstance(chunk, int) and 0 < chunk <= 4 * block:
            return max(1, block // chunk) * chunk
        return block

    def narrowed(self) -> Self:
        """Read as bytes from now on if all pixels are whole numbers in 0..255: that route is exact."""
        self._narrow(1, 0)
        return self

    def as_scaled_bytes(self) -> tuple[Stack, float, float]:
        """A stack, of bytes if possible, with a divisor and a zero: these pixels are (its own − zero) / divisor."""
        if self._in_memory and not self._narrow(1, 0) and not self.holds_integers:
            for divisor, zero in _USUAL_SCALES:
                if (narrow := copy.copy(self))._narrow(divisor, zero):
                    return narrow, divisor, zero
        return self, 1, 0

    def _narrow(self, *scale: float) -> bool:
        if self._stored == _UINT8 or not self._in_memory:
            return self._stored == _UINT8
        block = max(1, BLOCK_BYTES // (2 * self.size))
        # A copy of up to 256 MB saves converting each block whenever it is read.
        if 16 * block >= self.count:
            if (narrow := _core.as_bytes(self._source, *scale)) is not None:
                self._source, self._stored = narrow, _UINT8
        elif all(
            _core.as_bytes(self._source[at : at + block], *scale) is not None for at in range(0, self.count, block)
        ):
            self._narrows, self.block = scale, block
        return self.extent()[3]

    def extent(self) -> tuple[int, int, int, bool]:
        return self.count, self.size, self.block, bool(self._narrows) or self._stored == _UINT8

    def read(self, start: int, stop: int) -> Array:
        block: Array = self._source[start:stop]
        if not self._in_memory:
            return self._rows(block)
        narrow = _core.as_bytes(block, *self._narrows) if self._narrows else None
        return block if narrow is None else narrow

    def blocks(self, most: int | None = None) -> Iterator[tuple[slice, Array]]:
        """Each block with its place in the stack; ``most`` limits a block's length."""
        step = max(1, min(self.block, most or self.block))
        for start in range(0, max(1, self.count), step):
            if start:
                report("Reading images", start / self.count)
            stop = min(start + step, self.count)
            yield slice(start, stop), self.read(start, stop)

    def subset(self, indices: Array) -> Stack:
        """These images, given in ascending order, in memory."""
        if self._in_memory:
            return Stack(self._given[indices], self.shape)
        # Slices are all that a lazy source is sure to offer, so read each run of neighbours as one.
        runs = np.split(indices, np.flatnonzero(np.diff(indices) != 1) + 1)
        return Stack(np.concatenate([np.asarray(self._given[run[0] : run[-1] + 1]) for run in runs]), self.shape)

    def require_images(self, user: str, colour: bool = False) -> Shape:
        if len(self.shape) == 3 and not colour:
            raise ValueError(f"{user} needs grey images of shape (N, H, W), got {self.given_shape}: use read_images")
        if len(self.shape) == 1:
            raise ValueError(
                f"{user} needs images of shape (N, H, W), got {self.given_shape}: "
                "pass one image as X[None], and flat rows as X.reshape(-1, H, W)"
            )
        return self.shape

    @property
    def names(self) -> Array | None:
        return names_of(self)


def names_of(images: Images) -> Array | None:
    """A data frame's column names, if all are text."""
    columns = list(getattr(images.frame if isinstance(images, Stack) else images, "columns", []))
    return np.array(columns, object) if columns and all(isinstance(name, str) for name in columns) else None


def grey_stack(images: Images, model_shape: Shape | None = None, owner: str = "the model") -> Stack:
    """A stack in which colour images have become their luma."""
    source: Any
    if isinstance(images, Stack):
        source = images._given if len(images.shape) == 3 else images
    else:
        source = images if hasattr(images, "columns") else _as_source(images)
    shape = tuple(getattr(source, "given_shape", source.shape))
    if shape[-1:] == (3,) and (len(shape) == 4 or (shape[:2] == model_shape and shape[1:] != model_shape)):
        source = luma(np.asarray(source[...]))
    return Stack(source, model_shape, owner)


def colour_stack(images: Images, model_shape: Shape | None = None, owner: str = "the model") -> Stack:
    """A stack in which grey images have three equal channels, and Pillow images keep their colours."""
    source = images._given if isinstance(images, Stack) else _as_source(images, colour=True)
    if (len(source.shape) == 3 and source.shape[2] != 3) or (model_shape and source.shape == model_shape[:2]):
        source = np.repeat(np.asarray(source[...])[..., None], 3, axis=-1)
    return Stack(source, model_shape, owner)


def luma(colours: Array) -> Array:
    """By ITU-R 601, with Pillow's weights, so that bytes come out as they do from a picture file."""
    if colours.dtype != np.uint8:
        return np.asarray(colours @ (np.array(_LUMA, np.result_type(colours, np.float32)) / 65536))
    weighted = sum(colours[..., channel] * np.uint32(weight) for channel, weight in enumerate(_LUMA))
    return np.asarray((weighted + 32768) >> 16, np.uint8)


def empty(shape: Shape, dtype: Any) -> Array:
    """Room for a result. Linux would grant more than it has, and kill the process as that is filled."""
    _core.ensure_memory(math.prod(shape) * np.dtype(dtype).itemsize)
    return np.empty(shape, dtype)


def _is_path(item: Any) -> bool:
    return isinstance(item, (str, bytes)) or hasattr(item, "__fspath__")


def refuse_none(picture: Any) -> None:
    if picture is None:
        raise ValueError("got None in place of a picture, as from a failed cv2.imread or camera read")


def _pixels(item: Any, colour: bool) -> Any:
    """A Pillow image's own array could lie on its side, or hold palette indices or colours."""
    refuse_none(item)
    if not hasattr(item, "getbands"):
        return item
    from .upright import upright

    return np.asarray(upright(item, colour))


def _as_source(images: Images, colour: bool = False) -> Any:
    """An array in memory, or the object itself if it is to be read in slices."""
    is_list = isinstance(images, (Iterator, list, tuple))
    images = [_pixels(item, colour) for item in images] if is_list else _pixels(images, colour)
    if _is_path(images) or (isinstance(images, list) and any(map(_is_path, images[:1]))):
        raise TypeError("expected images, got a path: use load_faces for a data set, or read_images for pictures")
    if hasattr(images, "images") and hasattr(images, "paths"):
        raise TypeError("expected images, got a data set: pass its .images")
    if hasattr(images, "toarray"):
        raise TypeError("sparse input is not supported: pass X.toarray()")
    if hasattr(images, "mask") and isinstance(images, np.ndarray) and np.ma.is_masked(images):
        raise ValueError("masked pixels are not supported: fill them first")
    sliceable = isinstance(getattr(images, "dtype", None), np.dtype) and hasattr(images, "__getitem__")
    if sliceable and (isinstance(images, np.memmap) or not isinstance(images, (np.ndarray, np.generic))):
        return images
    try:
        return np.asarray(images)
    except ValueError as error:
        raise ValueError(_describe_ragged(images) or str(error)) from error


def _describe_ragged(images: Any) -> str | None:
    first = np.shape(images[0])
    for index, image in enumerate(images):
        if np.shape(image) != first:
            return (
                f"the images differ in size: image 0 has shape {first} and image {index} has "
                f"{np.shape(image)}; resize them to one size"
            )
    return None


def _stored_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The type in which the core reads these values."""
    if dtype in _BORROWED:
        return dtype
    if dtype.kind == "c":
        raise ValueError("Complex data not supported: pixels must be real numbers")
    if dtype.kind not in "biufO":
        raise TypeError(f"pixels must be numbers, got dtype {dtype}")
    native = dtype.newbyteorder("=")
    return _UINT8 if dtype.kind == "b" else native if native in _BORROWED else _FLOAT64


def _refuse_lone_colour_image(shape: Shape) -> None:
    # Nobody's pictures are that tall and three pixels wide.
    if len(shape) == 3 and shape[2] in (3, 4) and min(shape[:2]) >= 48:
        raise ValueError(
            f"got shape {shape}, which looks like one colour image: pass a stack, (N, H, W, 3). "
            f"If these are grey images {shape[2]} pixels wide, pass X[..., None]"
        )


def _image_shape(shape: Shape) -> Shape:
    if len(shape) == 4 and shape[3] == 1:
        shape = shape[:3]
    if shape[:1] == (0,):
        raise ValueError(f"no images: got 0 samples (shape={shape})")
    if len(shape) == 4 and shape[3] != 3:
        raise ValueError(f"expected grey images, (N, H, W), or colour ones with 3 channels last, got {shape}")
    if len(shape) not in (2, 3, 4):
        raise ValueError(
            f"expected images of shape (N, H, W) or (N, D), got {shape}. "
            "Reshape your data, with X[None] for a single image"
        )
    if 0 in shape:
        raise ValueError(f"the images have 0 feature(s) (shape={shape}) while a minimum of 1 is required.")
    return shape[1:]


def _check_fits(shape: Shape, model_shape: Shape, owner: str, given: Shape) -> None:
    size, expected = math.prod(shape), math.prod(model_shape)
    if size == expected and len(shape) != len(model_shape) and 1 in (len(shape), len(model_shape)):
        return
    message = f"X has {size} features, but {owner} is expecting {expected} features as input"
    if len(model_shape) > 1:
        fix = "resize, as read_images(size=) does. For ordinary photographs, use PhotoRecognizer"
        if model_shape[:2] in (given[:2], given[1:3]):
            fix = "make both grey, or both colour"
        elif len(given) == 2 and given[1] < expected:
            fix = "resize, as read_images(size=) does. For features, use inverse_transform"
        message = f"got shape {given}, but {owner} is expecting images of {model_shape}, or {expected} features: {fix}"
    elif given[-1] == expected:
        message += (
            f". It read its first, 2-D input as rows of {expected} values; if that was one image, pass it as X[None]"
        )
    raise ValueError(message)
