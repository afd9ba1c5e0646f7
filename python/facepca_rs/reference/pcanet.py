"""PCANet (Chan, Jia, Gao, Lu, Zeng and Ma, 2015)."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from .primitives import Floats, floats, principal_axes


def interpolation(old: int, new: int) -> Floats:
    gaps = np.abs(np.arange(old) + 0.5 - (np.arange(new)[:, None] + 0.5) * old / new)
    weights = np.maximum(0, 1 - gaps / max(old / new, 1))
    return floats(weights / weights.sum(axis=1, keepdims=True))


@dataclass
class PCANet:
    n_filters: tuple[int, int] = (12, 6)
    patch_size: int = 7
    cells: tuple[tuple[int, int], ...] = ((4, 4), (4, 1), (2, 1))
    size: int = 64
    mirror: bool = True

    def _views(self, image: Floats) -> list[Floats]:
        """The image at the working size, level and contrast and, if asked for, its mirror image."""
        down, across = (
            interpolation(old, max(1, int(old * self.size / max(image.shape) + 0.5))) for old in image.shape
        )
        resized = np.sqrt(down @ ((image - image.min()) / (np.ptp(image) or 1)) @ across.T)
        resized -= resized.mean()
        return [resized, resized[:, ::-1]] if self.mirror else [resized]

    def _patches(self, plane: Floats) -> Floats:
        windows = sliding_window_view(np.pad(plane, self.patch_size // 2), (self.patch_size,) * 2)
        patches = windows.reshape(*plane.shape, -1)
        return floats(patches - patches.mean(axis=2, keepdims=True))

    def _responses(self, plane: Floats, filters: Floats) -> Floats:
        return floats(np.moveaxis(self._patches(plane) @ filters.reshape(len(filters), -1).T, 2, 0))

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        images = floats(X)
        taken = min(len(images), 32)
        planes = [view for image in images[np.arange(taken) * len(images) // taken] for view in self._views(image)]
        stages: list[Floats] = []
        for count in self.n_filters:
            if stages:
                planes = [response for plane in planes for response in self._responses(plane, stages[0])]
            patches = np.vstack([np.vstack(list(self._patches(plane))) for plane in planes])
            stages.append(principal_axes(patches, count)[1].reshape(count, self.patch_size, -1))
        self.filters_ = tuple(stages)
        return self

    def _codes(self, plane: Floats) -> list[Any]:
        first, second = self.filters_
        signs = (self._responses(response, second) > 1e-9 for response in self._responses(plane, first))
        return [np.tensordot(2 ** np.arange(len(second)), bits, 1) for bits in signs]

    def grain(self, image: ArrayLike) -> float:
        """The share of neighbours with equal codes, less what a flat backdrop accounts for."""
        codes = np.array(self._codes(self._views(floats(image))[0]))
        near, far = (
            np.r_[(codes[:, lag:] == codes[:, :-lag]).ravel(), (codes[..., lag:] == codes[..., :-lag]).ravel()].mean()
            for lag in (1, max(2, self.size // 8))
        )
        return float(near * (1 - far) ** 6)

    def _counts(self, plane: Floats) -> Floats:
        second, histograms = self.filters_[1], []
        for codes in self._codes(plane):
            for down, across in self.cells:
                rows, columns = (
                    np.arange(n) * parts // n for n, parts in zip(codes.shape, (down, across), strict=True)
                )
                for row, column in np.ndindex(down, (across + 1) // 2 if self.mirror else across):
                    counts = np.bincount(codes[rows == row][:, columns == column].ravel(), minlength=2 ** len(second))
                    histograms.append(counts / 2 if self.mirror and 2 * column + 1 == across else counts)
        return floats(np.concatenate(histograms))

    def transform(self, X: ArrayLike) -> Floats:
        return floats(
            np.sqrt([np.sum([self._counts(view) for view in self._views(image)], axis=0) for image in floats(X)])
        )

    def fit_transform(self, X: ArrayLike, y: object = None) -> Floats:
        return self.fit(X).transform(X)
