"""Finds a font that has a name's letters."""

import functools
import os
from pathlib import Path

from PIL import ImageFont

from .._base.errors import blaming
from .._base.notes import note

_FOLDERS = (
    *("/usr/share/fonts", "/usr/local/share/fonts", "~/.local/share/fonts", "~/.fonts"),
    *("/System/Library/Fonts", "/Library/Fonts", "~/Library/Fonts"),
    *("$WINDIR/Fonts", "$LOCALAPPDATA/Microsoft/Windows/Fonts"),
)
#: These two draw a sign of their own for every letter that others lack.
_PLACEHOLDERS = ("lastresort", "adobeblank")


@functools.lru_cache(maxsize=256)
def font_for(text: str, size: int, preferred: str | None = None) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    path = _file_for(text, preferred)
    return ImageFont.load_default(size) if path is None else ImageFont.truetype(path, size)


def check_font(path: str) -> None:
    with blaming(path, "cannot read the font", OSError):
        ImageFont.truetype(path)


@functools.cache
def _file_for(text: str, preferred: str | None) -> str | None:
    """None for Pillow's own font, which has Latin letters only."""
    if preferred is None and text.isascii():
        return None
    for path in ([preferred] if preferred else []) + _installed():
        if _has_letters(path, text):
            return path
    if not text.isascii():
        note(f"No font was found that has the letters of {text}: install one, or give its file as font=.")
    return preferred


@functools.cache
def _installed() -> list[str]:
    """Plain styles first."""
    folders = (Path(os.path.expanduser(os.path.expandvars(folder))) for folder in _FOLDERS)  # noqa: PTH111 - a user may have no home
    files = [
        file
        for folder in folders
        for file in folder.rglob("*.[oOtT][tT][cCfF]")
        if not file.name.lower().startswith(_PLACEHOLDERS)
    ]
    styled = ("bold", "italic", "oblique", "serif", "mono", "light", "thin")
    return [
        str(file) for file in sorted(files, key=lambda file: (sum(word in file.name.lower() for word in styled), file))
    ]


def _has_letters(path: str, text: str) -> bool:
    """A font draws every letter that it lacks as it draws one that does not exist."""
    try:
        font = ImageFont.truetype(path, 16, layout_engine=ImageFont.Layout.BASIC)
        missing = bytes(font.getmask("\U0010fffe"))
        return all(
            bytes(font.getmask(letter)) != missing
            for letter in set(text)
            if letter.isprintable() and not letter.isspace()
        )
    except OSError:
        return False
