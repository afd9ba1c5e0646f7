"""Replaces a file so that a crash or a full disk leaves the old one whole."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path


def write_atomically(path: Path, parts: Iterable[bytes | memoryview]) -> None:
    """Write to a sibling, then rename it. A link is followed, and the old file's permissions are kept."""
    target = path.resolve()
    sibling = target.with_name(f".{target.name[:40]}.{os.urandom(6).hex()}.tmp")
    try:
        if target.exists() and not target.is_file():
            raise OSError(0, "this is not a regular file")
        with sibling.open("xb") as file:
            if target.exists():
                shutil.copymode(target, sibling)
            file.writelines(parts)
            file.flush()
            os.fsync(file.fileno())
        sibling.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        if sibling.exists():
            sibling.unlink()
