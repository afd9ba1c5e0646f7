"""Zip and tar archives, read in place."""

import posixpath
import tarfile
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from .._base import limits
from .._base.errors import blaming
from ..pictures.formats import HEAD_BYTES
from ..pictures.stacking import Job
from .inventory import Inventory

_ZIP_SUFFIXES = (".zip",)
_TAR_SUFFIXES = (".tar", ".tgz", ".tbz", ".tbz2", ".txz", ".tzst", ".gz", ".bz2", ".xz", ".zst")


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith(_ZIP_SUFFIXES + _TAR_SUFFIXES) or _starts_as_zip(path) or tarfile.is_tarfile(path)


@contextmanager
def open_archive(path: Path) -> Iterator[Archive]:
    is_zip = _starts_as_zip(path) or path.name.lower().endswith(_ZIP_SUFFIXES)
    with _reading(str(path)):
        # macOS and most Unix tools write UTF-8 names without setting the flag that says so.
        file = zipfile.ZipFile(path, metadata_encoding="utf-8") if is_zip else tarfile.open(path)  # noqa: SIM115
    with file:
        with _reading(str(path)):
            archive = _Zip(path, file) if isinstance(file, zipfile.ZipFile) else _Tar(path, file)
        yield archive


class Archive:
    """An open archive whose files have been listed. A file's path is the archive's, a slash and its name."""

    def __init__(self, path: Path) -> None:
        self.inventory = Inventory(str(path))
        self._members: dict[str, tuple[int, Callable[[int], bytes]]] = {}
        self._count = 0
        self._unpacked_bytes = 0

    def jobs(self, paths: Sequence[str]) -> Iterator[Job]:
        """The files in the order in which they are stored: a step back in a compressed tar starts it over."""
        last_offset, content = -1, b""
        for index in sorted(range(len(paths)), key=lambda index: self._members[paths[index]][0]):
            offset, read = self._members[paths[index]]
            if offset != last_offset:  # Links share their target's offset.
                with _reading(paths[index]):
                    last_offset, content = offset, read(limits.MAX_FILE_BYTES)
            yield index, partial(bytes, content)

    def _count_member(self, size: int) -> None:
        self._count += 1
        self._unpacked_bytes += size
        limits.check_archive(self.inventory.root, self._count, self._unpacked_bytes)

    def _add(self, name: str, size: int, offset: int, read: Callable[[int], bytes], head: Callable[[], bytes]) -> None:
        parts = tuple(part for part in name.replace("\\", "/").split("/") if part not in ("", "."))
        path = "/".join((self.inventory.root, *parts))
        if path in self._members:
            raise ValueError(f"{path}: the archive holds two files of this name")
        self._members[path] = offset, read
        if parts and self.inventory.add(path, parts, head):
            limits.check_file_size(path, size)


class _Zip(Archive):
    def __init__(self, path: Path, file: zipfile.ZipFile) -> None:
        super().__init__(path)
        self._file = file
        members = [member for member in file.infolist() if not member.filename.endswith(("/", "\\"))]
        for member in members:
            self._count_member(member.file_size)
            if member.flag_bits & 1:
                raise ValueError(f"{path}: the archive needs a password; unpack it first")
        for member in members:
            read = partial(self._read, member)
            self._add(member.filename, member.file_size, member.header_offset, read, partial(read, HEAD_BYTES))

    def _read(self, member: zipfile.ZipInfo, most: int) -> bytes:
        with self._file.open(member) as stream:
            # Asking for no more than the stated size keeps a member that lies about it from inflating.
            return stream.read(min(most, member.file_size + 1))


class _Tar(Archive):
    def __init__(self, path: Path, file: tarfile.TarFile) -> None:
        super().__init__(path)
        self._file = file
        files: dict[str, tuple[tarfile.TarInfo, bytes]] = {}
        links: dict[str, str] = {}
        for member in file:
            self._count_member(member.size)
            name = posixpath.normpath(member.name)
            if member.isfile():
                # A later copy replaces an earlier one, as when `tar --update` is unpacked.
                files[name] = member, self._read(member, HEAD_BYTES)
            elif member.islnk() or member.issym():
                folder = posixpath.dirname(name) if member.issym() else ""
                links[name] = posixpath.normpath(posixpath.join(folder, member.linkname))
        self._check_end()
        for name, target in {**links, **{name: name for name in files}}.items():
            if target not in files:
                self.inventory.add_dangling(f"{path}/{name}", tuple(name.split("/")), target)
                continue
            member, head = files[target]
            self._add(name, member.size, member.offset, partial(self._read, member), partial(bytes, head))

    def _read(self, member: tarfile.TarInfo, most: int) -> bytes:
        stream = self._file.extractfile(member)
        assert stream is not None
        with stream:
            return stream.read(min(most, member.size))

    def _check_end(self) -> None:
        """tarfile takes a cut or damaged header for the end, and stops short of gzip's checksum."""
        stream = self._file.fileobj
        assert stream is not None
        if stream.tell() != self._file.offset + tarfile.BLOCKSIZE:
            raise EOFError("it is truncated")
        while padding := stream.read(2**20):
            self._count_member(len(padding))
            if padding.strip(b"\0"):
                raise tarfile.ReadError("a file's header is damaged")


def _starts_as_zip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PK\x03\x04"


@contextmanager
def _reading(name: str) -> Iterator[None]:
    # Each compression has its own errors, and zipfile raises RuntimeError for one that Python was built without.
    with blaming(name, "cannot read the archive", Exception):
        try:
            yield
        except UnicodeDecodeError as error:
            raise ValueError("its file names are not UTF-8; unpack it first") from error
