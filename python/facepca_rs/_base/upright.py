"""A Pillow image as upright pixels on 0…255. Files, Pillow images and arrays all come this way."""

from typing import Any

import numpy as np
from PIL import ExifTags, Image


def upright(image: Image.Image, color: bool = False) -> Image.Image:
    """In mode L, or F if it has more than 8 bits; with ``color``, in RGB."""
    _load(image)
    pixels = _deep_grey(image) if is_deep(image) else _opaque(image, "RGB" if color else "L")
    if color and pixels.mode == "F":
        pixels = Image.fromarray(np.asarray(pixels).round().astype(np.uint8)).convert("RGB")
    if (orientation := _orientation(image)) == 1:
        return pixels
    from PIL import ImageOps

    # Pillow also rewrites the metadata, which fails on some cameras' tags. So it gets this one tag alone.
    bare = pixels.copy()
    bare.info.clear()
    bare.getexif()[ExifTags.Base.Orientation] = orientation
    ImageOps.exif_transpose(bare, in_place=True)
    return bare


def is_deep(image: Image.Image) -> bool:
    """Whether the image has more than 8 bits a pixel, and so decodes to float32."""
    return image.mode.startswith(("I", "F"))


def _load(image: Any) -> None:
    """Any library may have told Pillow, for the whole process, to pad truncated files. So we watch for the end."""
    if not getattr(image, "tile", None) or image.fp is None:
        image.load()
        return
    # JPEG's own reader pads the file, and some plugins open another one as they load.
    read = image.load_read if image.format == "PNG" else lambda count: image.fp.read(count)

    def read_or_fail(count: int) -> bytes:
        try:
            block: bytes = read(count)
        except Exception as error:
            raise OSError("the file is truncated") from error
        if not block:
            raise OSError("the file is truncated")
        return block

    image.load_read = read_or_fail
    try:
        image.load()
    finally:
        del image.load_read


def _orientation(image: Image.Image) -> int:
    """Pillow turns a TIFF while loading it; the others keep their orientation in ``info``."""
    try:
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1) if image.info else 1
    except Exception:  # Tools that strip metadata may leave a block of zeros, and the pixels are whole.
        return 1
    return int(orientation) if orientation in range(2, 9) else 1


def _opaque(image: Image.Image, mode: str) -> Image.Image:
    if image.has_transparency_data:
        # Transparent pixels hold arbitrary colours. Show white through them, as a viewer does.
        colours = image.convert("RGBA")
        opaque = Image.new(mode, image.size, "white")
        opaque.paste(colours.convert(mode), mask=colours.getchannel("A"))
        return opaque
    if image.mode == "LAB" and mode == "L":
        return image.getchannel("L")
    return image if image.mode == mode else image.convert(mode)


def _deep_grey(image: Image.Image) -> Image.Image:
    values = np.asarray(image)
    tiff_tags = getattr(image, "tag_v2", {})
    if image.mode == "F":
        white = 1 if values.max() <= 1 else 255
    elif image.mode == "I" and image.format is None and values.max() <= 255:
        white = 255  # Made from an array of whole numbers.
    elif image.mode == "I" and tiff_tags:
        raise ValueError("signed and 32-bit integer pixels have no agreed white; save it with 8 or 16 bits")
    else:
        white = 2 ** tiff_tags.get(ExifTags.Base.BitsPerSample, (16,))[0] - 1
    if not (values.min() >= 0 and values.max() <= white):
        raise ValueError("its pixels are not within 0…1 or 0…255")
    grey = (values * np.float64(255 / white)).astype(np.float32)
    if tiff_tags.get(ExifTags.Base.PhotometricInterpretation) == 0:
        grey = 255 - grey  # "White is zero", which Pillow undoes only up to 8 bits.
    if "transparency" in image.info:
        grey[values == image.info["transparency"]] = 255
    return Image.fromarray(grey)
