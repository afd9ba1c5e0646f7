"""Walking a folder."""

import os
from functools import partial
from pathlib import Path

from ..pictures.formats import HEAD_BYTES
from .inventory import Inventory, is_hidden


def scan_folder(root: Path, is_lenient: bool = False) -> Inventory:
    """Every file below `root`. Links are followed, since data sets are often put together from them."""
    inventory = Inventory(str(root), is_lenient=is_lenient)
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
        own = (*parts, entry.name)
        try:
            if is_hidden(entry.name):
                inventory.skip(entry.path, "hidden or system file")
            elif entry.is_file():
                inventory.add(entry.path, own, partial(_read_head, entry.path))
            elif entry.is_dir():
                _scan(Path(entry.path), own, ancestors | {real}, inventory)
            elif not Path(entry.path).exists():
                inventory.add_dangling(entry.path, own, str(Path(entry.path).readlink()))
            else:
                inventory.skip(entry.path, "not a regular file")
        except OSError as error:
            inventory.add_unreadable(entry.path, own, error)


def _read_head(path: str) -> bytes:
    with Path(path).open("rb") as file:
        return file.read(HEAD_BYTES)
