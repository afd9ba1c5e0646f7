"""Remarks for the user that are no error, and users' own text made safe for a terminal."""

import logging
import unicodedata
from collections.abc import Sequence

#: Control characters, line breaks, undecodable bytes, and the marks that reorder a line.
_UNPRINTABLE = {"Cc", "Zl", "Zp", "Cs"}
_REORDERING = {"LRE", "RLE", "LRO", "RLO", "LRI", "RLI", "FSI", "PDF", "PDI"}

LOGGER = logging.getLogger("facepca_rs")


def note(message: str) -> None:
    """Python shows it on standard error, unless the program has set up logging."""
    LOGGER.warning("%s", harmless(message))


def harmless(value: object) -> str:
    """As text that cannot steer a terminal."""

    def is_safe(character: str) -> bool:
        return (
            unicodedata.category(character) not in _UNPRINTABLE
            and unicodedata.bidirectional(character) not in _REORDERING
        )

    text = str(value)
    return (
        text
        if text.isprintable() and text.isascii()
        else "".join(one if is_safe(one) else ascii(one)[1:-1] for one in text)
    )


def listed(names: Sequence[object], most: int) -> str:
    return ", ".join(map(str, [*names[:most], "..."] if names[most:] else names))
