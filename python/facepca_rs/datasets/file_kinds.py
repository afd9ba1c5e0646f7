"""What a file is, by its content. One that is no data set is refused as what it is."""

import mimetypes
import re
from pathlib import Path
from typing import IO, Literal

from ..pictures.formats import HEAD_BYTES, format_of
from .archives import is_archive

type Kind = Literal["matlab", "hdf5", "npy", "npz", "archive", "text"]

_SPREADSHEETS = (".xlsx", ".xls", ".ods")
#: These are zip files inside, and may hold pictures.
_DOCUMENTS = (*_SPREADSHEETS, ".docx", ".pptx", ".odt", ".epub", ".whl", ".pt", ".pth", ".keras")
#: How other things start. Most are what a failed download leaves under the data's name.
_OTHERS = {
    rb"\Z": "an empty file; download or save it again",
    rb"(?i)<(?:!doctype html|html|head|body|!--)": "a web page (HTML), not the data; download the raw file",
    rb"<\?xml": "XML, perhaps a server's error message, and not a data set",
    rb'[\[\s]*\{\s*"': "JSON, perhaps a server's error message, and not a data set",
    rb"version https://git-lfs": "a Git LFS pointer, not the data; fetch that with git lfs pull",
    rb"(?i)40[34]:? (?:not found|forbidden)": "a server's error message, not the data; download it again",
    rb'(?s).{0,52}facepca_rs":': "a model file, not a data set",
    rb"\x80[\x02-\x05]": "a pickle, which can run code and is never read; save it with numpy.savez",
}


def kind_of(source: Path) -> Kind:
    suffix = source.suffix.lower()
    with source.open("rb") as file:
        head, is_hdf5 = file.read(HEAD_BYTES), _is_hdf5(file)
    if head.startswith(b"MATLAB ") or is_hdf5:
        return "matlab" if head.startswith(b"MATLAB ") or suffix == ".mat" else "hdf5"
    if head.startswith(b"\x93NUMPY"):
        return "npy"
    for start, what in _OTHERS.items():
        if re.match(start, head.removeprefix(b"\xef\xbb\xbf").lstrip()):
            raise ValueError(f"{source}: this is {what}")
    if suffix in (".mat", ".npz"):
        return "matlab" if suffix == ".mat" else "npz"
    if suffix not in _DOCUMENTS and is_archive(source):
        return "archive"
    _refuse_unless_text(source, head)
    return "text"


def _is_hdf5(file: IO[bytes]) -> bool:
    """The signature may follow a user block, of 512 bytes or a higher power of two."""
    for place in (0, *(2**power for power in range(9, file.seek(0, 2).bit_length()))):
        file.seek(place)
        if file.read(8) == b"\x89HDF\r\n\x1a\n":
            return True
    return False


def _refuse_unless_text(source: Path, head: bytes) -> None:
    if source.suffix.lower() in _SPREADSHEETS:
        raise ValueError(f"{source}: spreadsheets cannot be read; save the list as CSV in UTF-8")
    if format_of(head):
        raise ValueError(f"{source}: this is one image, not a data set; give the folder that holds the faces")
    # Text in UTF-16 has zeros too, and is told to become UTF-8 when it is read.
    if head.startswith(b"%PDF") or (b"\0" in head and head[:2] not in (b"\xff\xfe", b"\xfe\xff")):
        kind = mimetypes.guess_type(source)[0]
        what = f"a file of type {kind}" if kind else "a binary file"
        raise ValueError(
            f"{source}: this is {what}, not a data set; give a folder, an archive, a list or an array file"
        )
