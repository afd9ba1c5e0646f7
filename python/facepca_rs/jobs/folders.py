"""A folder that a job fills with a subfolder for each person, and that it may fill again."""

import hashlib
import itertools
import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from .._base.atomic import write_atomically
from .._base.errors import blaming
from ..datasets.unlabelled import StrPath
from .outputs import Inputs, is_our_picture


def file_name(label: object) -> str:
    """A label may hold slashes or be "..", and must not lead out of the folder. Windows reserves some names."""
    forbidden = r'[\x00-\x1f<>:"/\\|?*%]|^\.|[. ]$|^(?=(?i:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)).'
    return re.sub(forbidden, lambda match: f"%{ord(match[0]):02X}", str(label)) or "%"


class OutputFolder:
    """A hidden list says which files we wrote, and from what. Only those are ever deleted, and only if unchanged."""

    def __init__(self, path: StrPath, job: str, inputs: Iterable[Path]) -> None:
        self.path, self._inputs = Path(path).expanduser(), Inputs(inputs)
        self._inputs.refuse(self.path)
        self._list, self._copies = self.path / f".facepca-{job}.json", job == "sort"
        #: For each source, its files below the folder with their checksums.
        self._written: dict[str, dict[str, str]] = defaultdict(dict)
        with (
            suppress(FileNotFoundError),
            blaming(self._list, "this list is damaged; delete it", (ValueError, TypeError, AttributeError)),
        ):
            self._written.update({source: dict(files) for source, files in json.loads(self._list.read_bytes()).items()})
        for name in itertools.chain.from_iterable(self._written.values()):
            self._inputs.refuse(self.path / name)
        self._new: set[str] = set()

    def __enter__(self) -> Self:
        self.path.mkdir(parents=True, exist_ok=True)
        return self

    def __exit__(self, *error: Any) -> None:
        write_atomically(
            self._list, [json.dumps({source: files for source, files in self._written.items() if files}).encode()]
        )

    def clear(self, roots: Iterable[Path] | None = None) -> None:
        """Deletes what earlier runs made from these files and folders, or from any."""
        wanted = None if roots is None else set(map(_key, roots))
        for source in list(self._written):
            if wanted is None or any(str(path) in wanted for path in (source, *Path(source).parents)):
                self.forget(Path(source))

    def forget(self, source: Path, subfolder: str | None = None) -> None:
        files = self._written.get(_key(source), {})
        for name in [name for name in files if subfolder in (None, Path(name).parts[0])]:
            path, checksum = self.path / name, files.pop(name)
            with suppress(OSError):
                # The list is a file that anyone may have edited, so it must not lead elsewhere.
                if path.resolve().is_relative_to(self.path.resolve()) and _checksum(path) == checksum:
                    path.unlink()
                    path.parent.rmdir()

    @contextmanager
    def writing(self, wanted: Path, source: Path) -> Iterator[Path]:
        """Gives a free path to write. Where that name is taken, also on a disk that ignores case, it gets a number."""
        numbered = (wanted.with_stem(f"{wanted.stem} ({number})") for number in itertools.count(2))
        name = next(filter(self._is_free, itertools.chain([wanted], numbered))).as_posix()
        self._inputs.refuse(target := self.path / name)
        self._new.add(name.casefold())
        target.parent.mkdir(parents=True, exist_ok=True)
        yield target
        self._written[_key(source)][name] = _checksum(target)

    def _is_free(self, name: Path) -> bool:
        """A picture that we drew may be replaced, but never a user's own, which a sorted copy is too."""
        path = self.path / name
        is_ours = not self._copies and path.is_file() and is_our_picture(path)
        return name.as_posix().casefold() not in self._new and (is_ours or not os.path.lexists(path))


def _key(source: Path) -> str:
    """Unlike the file's own real path, this tells two links to one file apart."""
    return str(source.resolve() if source.is_dir() else source.parent.resolve() / source.name)


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
