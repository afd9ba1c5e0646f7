"""Pretrained weights: from the user's copy, the cache or the Hugging Face hub, and always checked by their hash."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from .._base.atomic import write_atomically
from .._base.extras import needs_extra

#: Seconds to wait for the hub to take the connection, and then for each part of its answer.
_PATIENCE = 3, 15


class Weights(NamedTuple):
    repository: str
    file: str
    sha256: str
    size: int
    #: The environment variable that names the user's copy, or its folder.
    variable: str

    @property
    def own_copy(self) -> str | None:
        return os.environ.get(self.variable) or None

    def read(self, copy: str | None = None) -> bytes:
        if copy := copy or self.own_copy:
            return self._from_copy(Path(copy).expanduser())
        cached = cache_folder() / self.file
        by_the_hubs_tools = f"hub/models--{self.repository.replace('/', '--')}/snapshots/*/{self.file}"
        for path in (cached, *_hub_home().glob(by_the_hubs_tools)):
            with suppress(OSError):
                if self._is_whole(content := self._start_of(path)):
                    return content
        keep_in_cache(cached, content := self._from_hub())
        return content

    def _is_whole(self, content: bytes) -> bool:
        return hashlib.sha256(content).hexdigest() == self.sha256

    def _start_of(self, path: Path) -> bytes:
        """A far larger file need not be read to be refused."""
        with path.open("rb") as file:
            return file.read(self.size + 1)

    def _from_copy(self, copy: Path) -> bytes:
        path = copy / self.file if copy.is_dir() else copy
        if not path.is_file():
            is_named = self.own_copy is not None and Path(self.own_copy).expanduser() == copy
            raise FileNotFoundError(
                f"{copy}: there is no {self.file} here" + f", where {self.variable} points" * is_named
            )
        if not self._is_whole(content := self._start_of(path)):
            raise ValueError(
                f"{path}: this is not {self.file}, or it is damaged: its SHA-256 is not {self.sha256}. "
                f"Get it again from {self._address}"
            )
        return content

    @property
    def _address(self) -> str:
        hub = os.environ.get("HF_ENDPOINT") or "https://huggingface.co"
        return f"{hub.rstrip('/')}/{self.repository}/resolve/main/{self.file}"

    def _from_hub(self) -> bytes:
        """One plain request. The hub's own client would also send the user's token and describe their machine."""
        with needs_extra("photos", "Fetching pretrained weights"):
            import requests

        if os.environ.get("HF_HUB_OFFLINE", "").upper() in ("1", "ON", "YES", "TRUE"):
            raise self._unavailable("HF_HUB_OFFLINE is set")
        try:
            with requests.get(
                self._address, headers={"User-Agent": "facepca_rs"}, timeout=_PATIENCE, stream=True
            ) as answer:
                if not answer.ok:
                    raise self._unavailable(f"the hub answered {answer.status_code}")
                content = bytearray()
                for part in answer.iter_content(1 << 16):
                    content += part
                    if len(content) > self.size:
                        break
        except requests.RequestException as error:
            raise self._unavailable(f"no connection to the hub: {type(error).__name__}") from error
        if not self._is_whole(bytes(content)):
            raise self._unavailable(f"what came does not have the SHA-256 {self.sha256}")
        return bytes(content)

    def _unavailable(self, cause: str) -> OSError:
        return OSError(
            f"cannot fetch {self.file} ({cause}). Download {self._address} "
            f"and set {self.variable} to the file's path or its folder"
        )


def _hub_home() -> Path:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "huggingface")
    return Path(os.path.expanduser(os.environ.get("HF_HOME") or usual))  # noqa: PTH111 - a user may have no home


def cache_folder() -> Path:
    """The place that the hub's conventions give to another library's files."""
    return _hub_home() / "assets/facepca_rs"


def keep_in_cache(path: Path, content: bytes) -> None:
    """A cache that cannot be written costs only time."""
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, [content])
