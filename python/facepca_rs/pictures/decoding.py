"""One picture, from a file's bytes, a Pillow image or an array, to an upright array on the scale 0…255."""

import io
import operator
from contextlib import AbstractContextManager
from typing import IO, Any

import numpy as np
from PIL import Image
from PIL.ImageFile import ImageFile

from .._base import limits
from .._base.errors import blaming
from .._base.stack import luma, refuse_none
from .._base.types import Array, Size
from .._base.upright import upright
from .formats import HEAD_BYTES, format_of, open_as

#: A file's bytes, a Pillow image, or an array of shape (H, W) or (H, W, channels).
Content = Any


def checked_size(size: Size | None) -> Size | None:
    """A caller's `size` argument as two positive ints."""
    if size is None:
        return None
    problem = f"size must be (height, width), two positive integers; got {size!r}"
    try:
        height, width = map(operator.index, size)
    except TypeError, ValueError:
        raise ValueError(problem) from None
    if height < 1 or width < 1:
        raise ValueError(problem)
    limits.check_pixels("size", height, width)
    return height, width


def decode(name: str, content: Content, size: Size | None = None, color: bool = False) -> Array:
    """Grey, as uint8 or, with more than 8 bits, float32; with ``color``, (H, W, 3) uint8."""
    # Shrink a JPEG while decoding, to no less than twice what is wanted.
    image = picture_of(name, content, color, least_side=size and 2 * max(size))
    return as_array(fit(image, size) if size else image)


def picture_of(name: str, content: Content, color: bool, least_side: int | None = None) -> Image.Image:
    """Upright. A JPEG file may come out smaller, but with no side below ``least_side``."""
    if not isinstance(content, bytes):
        with _reading(name):
            return upright(content if isinstance(content, Image.Image) else _from_array(content), color)
    image = open_image(name, io.BytesIO(content))
    with _reading(name):
        if image.format == "PPM":
            _check_netpbm_length(image, content)
        elif image.format in ("JPEG", "MPO"):
            image.draft("RGB" if color else "L", (least_side, least_side) if least_side else None)
        # One call to the decoder releases the GIL once, where 64 KiB blocks would fight for it.
        image.decodermaxblock = len(content)
        return upright(image, color)


def _from_array(picture: Any) -> Image.Image:
    refuse_none(picture)
    values = np.asarray(picture)
    values = values[..., 0] if values.shape[2:] == (1,) else values
    if (
        values.dtype.kind not in "buif"
        or not values.size
        or values.ndim < 2
        or values.shape[2:] not in ((), (3,), (4,))
    ):
        raise ValueError(f"expected numbers of shape (H, W) or (H, W, 3), got {values.dtype} of shape {values.shape}")
    values = _without_filler(values) if values.shape[2:] == (4,) else values
    if values.dtype == np.uint8 or (values.ndim == 2 and values.dtype in (np.uint16, np.bool_)):
        return Image.fromarray(values)
    white = 65535 if values.dtype == np.uint16 else 1 if values.dtype.kind in "bf" and values.max() <= 1 else 255
    if not (values.min() >= 0 and values.max() <= white):
        raise ValueError("its pixels are not within 0…1 or 0…255")
    if values.ndim == 2 and values.dtype.kind == "f":
        return Image.fromarray(values.astype(np.float32))
    return Image.fromarray((values * (255 / white)).round().astype(np.uint8))


def _without_filler(values: Array) -> Array:
    """A camera's fourth channel is of one level, and says nothing of transparency. A reversed frame has it first."""
    varies = [bool((values[..., channel] != values[0, 0, channel]).any()) for channel in range(4)]
    return values[..., :3] if not varies[3] else values[..., 1:] if varies == [False, True, True, True] else values


def open_image(name: str, file: IO[bytes]) -> ImageFile:
    """Read a header only."""
    head = file.read(HEAD_BYTES)
    image_format = format_of(head)
    if not head:
        raise ValueError(f"{name}: the file is empty")
    if image_format is None:
        raise ValueError(f"{name}: not an image in a format that can be read, such as JPEG, PNG or PGM")
    file.seek(0)
    with blaming(name, f"cannot read the {'HEIC ' * (image_format == 'HEIF')}image", Exception):
        image = open_as(image_format, file)
    limits.check_pixels(name, image.height, image.width)
    return image


def fitted_stack(name: str, images: Array, size: Size | None, color: bool) -> Array:
    """Grey or colour images in the wanted form, each scaled and cropped to ``size``, on the scale that they have."""
    if color != (images.ndim == 4):
        images = np.stack([images] * 3, axis=3) if color else luma(images)
    if size is None or size == images.shape[1:3]:
        return np.ascontiguousarray(images)
    shape = (len(images), *size, *images.shape[3:])
    limits.check_loaded_size(name, shape, images.itemsize, "give a smaller size")
    fitted = np.empty(shape, images.dtype)
    for index, *channel in np.ndindex(len(images), *images.shape[3:]):
        plane = images[index, :, :, *channel]
        fitted[index, :, :, *channel] = fit(
            Image.fromarray(plane if plane.dtype == np.uint8 else plane.astype("f4")), size
        )
    return fitted


def fit(image: Image.Image, size: Size) -> Image.Image:
    """Scale to cover `size` (height, width) and crop the centre."""
    if image.size == size[::-1]:
        return image
    from PIL import ImageOps

    # Pillow's bilinear filter averages when it shrinks and, unlike the sharper ones, never overshoots.
    return ImageOps.fit(image, size[::-1], Image.Resampling.BILINEAR)


def _reading(name: str) -> AbstractContextManager[None]:
    # Pillow's plugins raise a dozen unrelated types on damaged files.
    return blaming(name, "cannot read the image", Exception)


def _check_netpbm_length(image: ImageFile, content: bytes) -> None:
    """Pillow decodes a binary PGM that went through a line-end conversion, shifted, without a word."""
    decoder, _, offset, arguments = image.tile[0]
    if decoder == "ppm_plain":
        return
    if image.mode == "1":
        row_bytes = (image.width + 7) // 8
    elif image.mode == "RGB":
        two_bytes = decoder == "ppm" and isinstance(arguments, tuple) and arguments[-1] > 255
        row_bytes = image.width * (6 if two_bytes else 3)
    else:
        row_bytes = image.width * {"L": 1, "I": 2, "F": 4}[image.mode]
    excess = len(content) - offset - row_bytes * image.height
    if excess > 0:
        raise ValueError(
            f"it is {excess} byte(s) longer than its header says, as after a line-end conversion; get an undamaged copy"
        )
    if excess < 0:
        raise ValueError(f"it is truncated, {-excess} byte(s) shorter than its header says")


def as_array(image: Image.Image) -> Array:
    shape = (image.height, image.width, 3) if image.mode == "RGB" else (image.height, image.width)
    return np.frombuffer(image.tobytes(), np.float32 if image.mode == "F" else np.uint8).reshape(shape)
