"""Image files that stand in for an array."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .._base import progress
from .._base.types import Array, Size
from .._base.upright import is_deep
from .decoding import open_image
from .stacking import check_same_size, read_files


class LazyImages:
    """An (N, H, W) array-like that decodes the files that are indexed, and keeps none. It can be pickled."""

    def __init__(self, paths: Sequence[str], size: Size | None, color: bool) -> None:
        # Absolute, for workers that run in another folder.
        self._paths = [str(Path(path).absolute()) for path in paths]
        self._size, self._color, self.ndim = size, color, 4 if color else 3
        self.shape: tuple[int, ...] = (len(paths), *self._decode(self._paths[:1]).shape[1:])
        self.dtype: np.dtype[Any] = np.dtype(np.float32 if self._check_headers() and not color else np.uint8)

    def __len__(self) -> int:
        return len(self._paths)

    def __iter__(self) -> Iterator[Array]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, key: Any) -> Array:
        rows, *within = key if isinstance(key, tuple) and key else (key,)
        if rows is Ellipsis or rows is None:
            return np.asarray(self[:][key])
        chosen = self._choose(rows)
        if not chosen.size:
            images = np.empty((0, *self.shape[1:]), self.dtype)
        else:
            paths = [self._paths[index] for index in chosen.flat]
            images = self._decode(paths).astype(self.dtype, copy=False)
            check_same_size(paths[0], images.shape[1:], self._paths[0], self.shape[1:])
        if isinstance(rows, slice):
            return images[(slice(None), *within)]
        if not within:
            return images.reshape(*chosen.shape, *self.shape[1:])
        return images[(np.arange(chosen.size).reshape(chosen.shape), *within)]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("lazy images must be decoded into a new array")
        return np.asarray(self[:], dtype)

    def __repr__(self) -> str:
        return f"LazyImages(shape={self.shape}, dtype={self.dtype})"

    def _choose(self, rows: Any) -> Array:
        if isinstance(rows, slice | int | np.integer):  # These should not cost N steps.
            return np.asarray(range(len(self))[rows], dtype=np.intp)
        return np.asarray(np.arange(len(self))[rows])

    def _decode(self, paths: list[str]) -> Array:
        # Whoever walks through the images reports progress. A batch that did too would reset the bar.
        with progress.progress(lambda stage, fraction: None):
            return read_files(paths, self._size, self._color)

    def _check_headers(self) -> bool:
        """Refuse mixed sizes now, not hours into a fit, and say whether any file has more than 8 bits."""
        any_deep = False
        for done, path in enumerate(self._paths, start=1):
            with Path(path).open("rb") as file:
                image = open_image(path, file)
            any_deep |= is_deep(image)
            # Which side is the height is known only once the picture is turned upright.
            if self._size is None and sorted(image.size) != sorted(self.shape[1:3]):
                check_same_size(path, self._decode([path]).shape[1:], self._paths[0], self.shape[1:])
            if done % 256 == 0 or done == len(self):
                progress.report("Reading images", done / len(self))
        return any_deep
