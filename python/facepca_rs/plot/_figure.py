"""The figure that every plot is drawn on, and users' text in it."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any
from unicodedata import category

from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from rich.cells import cell_len

#: Matplotlib's own font has no Chinese, Japanese, Korean, Indic or Thai letters.
_WIDER_FONTS = (
    "Noto Sans CJK JP",
    "Noto Sans Devanagari",
    "Noto Sans Thai",
    "Arial Unicode MS",
    "Microsoft YaHei",
    "Malgun Gothic",
    "Nirmala UI",
)


@contextmanager
def _missing_glyphs_ignored() -> Iterator[None]:
    """Matplotlib warns for each letter that no font has, which the placeholder it draws shows already."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Glyph \d+ .*missing from|Matplotlib currently does not support")
        yield


class FaceFigure(Figure):
    def draw(self, renderer: Any) -> None:
        with _missing_glyphs_ignored():
            super().draw(renderer)

    def get_tightbbox(self, *args: Any, **kwargs: Any) -> Any:
        with _missing_glyphs_ignored():
            return super().get_tightbbox(*args, **kwargs)

    def _repr_png_(self) -> bytes:
        """Notebooks show a plain Figure only after pyplot has been used."""
        file = io.BytesIO()
        self.savefig(file, format="png")
        return file.getvalue()


@cache
def literal() -> dict[str, Any]:
    """Text properties under which a name is drawn as it is written, never as a formula."""
    installed = set(get_font_names())
    families = ["sans-serif", *(name for name in _WIDER_FONTS if name in installed)]
    return {"parse_math": False, "usetex": False, "fontfamily": families}


def shortened(name: object, width: int) -> str:
    """One line, at most ``width`` Latin letters wide. Names often differ at the end, so the middle goes."""
    # Controls, surrogates and non-characters cannot be drawn, and would make an SVG file invalid.
    text = "".join(" " if category(letter) in ("Cc", "Cs", "Cn") else letter for letter in str(name))
    if cell_len(text) <= width:
        return text
    kept = max(1, (width - 1) * len(text) // cell_len(text) // 2)
    return f"{text[:kept]}…{text[-kept:]}"
