"""Which files of a folder or an archive are faces, and why the others are passed over."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from ..pictures.formats import format_of, has_image_suffix
from ..pictures.naming import Skipped
from .ordering import path_key

CONTACT_SHEET = "contact-sheet.jpg"
_SYSTEM_NAMES = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information"})
_SET_ASIDE = re.compile(r"(.+?)(?:\.(?:bad|bak|old|orig)|~)", re.IGNORECASE)
# These start like a TIFF, and Pillow would give their thumbnail.
_CAMERA_RAW = (".arw", ".cr2", ".dng", ".nef", ".pef", ".srw")


class Found(NamedTuple):
    """An image: the path to show or open, and its folders and name below the data set's root."""

    path: str
    parts: tuple[str, ...]


@dataclass
class Inventory:
    root: str
    images: list[Found] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    #: What cannot be opened is listed as an image, whose reading then fails alone.
    is_lenient: bool = False

    def add(self, path: str, parts: tuple[str, ...], read_head: Callable[[], bytes]) -> bool:
        """Note a file, and say whether it is an image. `read_head` is called if the name does not tell."""
        if reason := _reason_to_skip(parts, read_head):
            self.skip(path, reason)
        else:
            self.images.append(Found(path, parts))
        return reason is None

    def add_dangling(self, path: str, parts: tuple[str, ...], target: str) -> None:
        """Note a link that leads nowhere. If it may stand for pictures, they must not just go missing."""
        is_other = "." in parts[-1] and not has_image_suffix(parts[-1]) and not has_image_suffix(target)
        if not (is_other or any(map(is_hidden, parts))):
            return self.add_unreadable(path, parts, FileNotFoundError(f"{path}: the link to {target} leads to no file"))
        return self.skip(path, "link that leads nowhere")

    def add_unreadable(self, path: str, parts: tuple[str, ...], error: OSError) -> None:
        if not self.is_lenient:
            raise error
        self.images.append(Found(path, parts))

    def skip(self, path: str, reason: str) -> None:
        self.skipped.append(Skipped(path, reason))

    def sorted_images(self) -> list[Found]:
        if not self.images:
            first = min(self.skipped, default=None)
            example = f" (passed over {len(self.skipped)}, such as {first.path}: {first.reason})" if first else ""
            raise ValueError(f"{self.root}: no images found{example}")
        return sorted(self.images, key=lambda image: path_key(image.parts))


def is_hidden(name: str) -> bool:
    return name in _SYSTEM_NAMES or (name.startswith(".") and name != "..")


def _reason_to_skip(parts: tuple[str, ...], read_head: Callable[[], bytes]) -> str | None:
    name = parts[-1]
    if any(map(is_hidden, parts)):
        return "hidden or system file"
    if name == CONTACT_SHEET:
        return "contact sheet"
    if has_image_suffix(name):
        # Whatever its content, so that a damaged picture is an error and does not just go missing.
        return "ambient-light frame with no face" if name.rpartition(".")[0].endswith("_Ambient") else None
    if (set_aside := _SET_ASIDE.fullmatch(name)) and has_image_suffix(set_aside[1]):
        return "marked as bad or as a backup"
    if name.lower().endswith(_CAMERA_RAW):
        return "camera raw file"
    return None if format_of(read_head()) else "not an image"
