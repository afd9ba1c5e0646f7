"""Replaces a file so that a crash or a full disk leaves the old one whole."""

import errno
import os
import shutil
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

#: Seconds to wait for a reader, such as another command or a virus scanner, to close the old file.
_PATIENCE = 10 if sys.platform == "win32" else 0


def write_atomically(path: Path, parts: Iterable[bytes | memoryview]) -> None:
    with replacing(path) as sibling, sibling.open("wb") as file:
        file.writelines(parts)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a sibling to write, and then renames it. A link is followed, and the owner and permissions are kept."""
    target = path.resolve()
    sibling = target.with_name(f".{target.name[:40]}.{os.urandom(6).hex()}.tmp")
    try:
        if target.exists() and not target.is_file():
            raise OSError(0, "this is not a regular file")
        check_writable(target)
        with sibling.open("xb") as file:
            if target.exists():
                _copy_owner(target, sibling)
                shutil.copymode(target, sibling)
            yield sibling
            os.fsync(file.fileno())
        _rename(sibling, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error
    finally:
        if sibling.exists():
            sibling.unlink()


def _rename(sibling: Path, target: Path) -> None:
    """Windows refuses to replace a file while anyone has it open."""
    deadline = time.monotonic() + _PATIENCE
    while True:
        try:
            sibling.replace(target)
            return
        except PermissionError:
            if time.monotonic() >= deadline:
                raise
            time.sleep(0.02)


def check_writable(path: Path) -> None:
    """A rename would replace a read-only file, as it asks only the folder. The mode counts for root too."""
    if path.exists() and not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
        raise PermissionError(errno.EACCES, "the file is read-only, so it is left as it is", str(path))


def _copy_owner(source: Path, target: Path) -> None:
    """As far as the system allows: only root may give a file away, but a member may keep its group."""
    if sys.platform != "win32":
        owner = source.stat()
        with suppress(PermissionError):
            os.chown(target, -1, owner.st_gid)
            os.chown(target, owner.st_uid, -1)
