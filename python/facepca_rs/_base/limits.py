"""How much the readers accept. Each limit is checked from headers, before the work that it bounds."""

import math

GIB = 2**30

# The largest phone cameras take 200 megapixels.
MAX_IMAGE_PIXELS = 250_000_000
MAX_FILE_BYTES = 2 * GIB
# All 202,599 aligned faces of CelebA take 7.3 GiB.
MAX_LOADED_BYTES = 16 * GIB
MAX_UNPACKED_BYTES = 64 * GIB
MAX_ARCHIVE_MEMBERS = 5_000_000


def check_pixels(name: str, height: int, width: int) -> None:
    if height * width > MAX_IMAGE_PIXELS:
        raise ValueError(f"{name}: {height} × {width} pixels is over the limit of {MAX_IMAGE_PIXELS:,}")


def check_file_size(name: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise ValueError(f"{name}: the file is over the limit of {MAX_FILE_BYTES / GIB:g} GiB")


def check_loaded_size(name: str, shape: tuple[int, ...], itemsize: int, advice: str) -> None:
    needed = math.prod(shape) * itemsize
    if needed > MAX_LOADED_BYTES:
        raise ValueError(
            f"{name}: {' × '.join(map(str, shape))} pixels take {needed / GIB:.1f} GiB, "
            f"over the limit of {MAX_LOADED_BYTES / GIB:g} GiB; {advice}"
        )


def check_archive(name: str, members: int, unpacked_bytes: int) -> None:
    if members > MAX_ARCHIVE_MEMBERS:
        raise ValueError(f"{name}: the archive is over the limit of {MAX_ARCHIVE_MEMBERS:,} files")
    if unpacked_bytes > MAX_UNPACKED_BYTES:
        raise ValueError(f"{name}: the archive unpacks to over the limit of {MAX_UNPACKED_BYTES / GIB:g} GiB")
