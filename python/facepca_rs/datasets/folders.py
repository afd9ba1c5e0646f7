"""Walking a folder."""

import os
from functools import partial
from pathlib import Path

from ..pictures.formats import HEAD_BYTES
from .inventory import Inventory, is_hidden


def scan_folder(root: Path) -> Inventory:
    """Every file below `root`. Links are followed, since data sets are often put together from them."""
    inventory = Inventory(str(root))
    _scan(root, (), frozenset(), inventory)
    return inventory


def _scan(folder: Path, parts: tuple[str, ...], ancestors: frozenset[Path], inventory: Inventory) -> None:
    real = folder.resolve()
    if real in ancestors:
        inventory.skip(str(folder), "link to a folder that contains it")
        return
    with os.scandir(folder) as listing:
        entries = list(listing)
    if parts and not entries:
        inventory.skip(str(folder), "empty folder")
    for entry in entries:
        if is_hidden(entry.name):
            inventory.skip(entry.path, "hidden or system file")
        elif entry.is_file():
            inventory.add(entry.path, (*parts, entry.name), partial(_read_head, entry.path))
        elif entry.is_dir():
            _scan(Path(entry.path), (*parts, entry.name), ancestors | {real}, inventory)
        elif not Path(entry.path).exists():
            inventory.add_dangling(entry.path, (*parts, entry.name), str(Path(entry.path).readlink()))
        else:
            inventory.skip(entry.path, "not a regular file")


def _read_head(path: str) -> bytes:
    with Path(path).open("rb") as file:
        return file.read(HEAD_BYTES)
