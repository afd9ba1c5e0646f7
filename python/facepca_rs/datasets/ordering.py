"""Natural order: 2 before 10, whatever the case."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from natsort import natsort_keygen, ns

_natural = natsort_keygen(alg=ns.IGNORECASE)


@lru_cache(maxsize=4096)  # Folder names and suffixes come up again and again.
def name_key(name: str) -> tuple[Any, str]:
    # The name itself settles "01" against "1", which would otherwise be left to the file system.
    return _natural(name), name


def path_key(parts: Sequence[str]) -> tuple[Any, ...]:
    # The suffix is compared last, so that "ada.jpg" comes before "ada (2).jpg".
    stem, _, suffix = parts[-1].rpartition(".")
    return [name_key(folder) for folder in parts[:-1]], name_key(stem or suffix), name_key(suffix)
