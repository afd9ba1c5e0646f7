"""2DPCA (Yang, Zhang, Frangi and Yang, 2004), (2D)²PCA (Zhang and Zhou, 2005) and 2DPCA-L1 (Li et al., 2010)."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .primitives import Floats, flat, floats, principal_axes, with_positive_leaders


def _pair(n_components: Any) -> tuple[Any, Any]:
    return n_components if isinstance(n_components, tuple) else (n_components, n_components)


def _planes(images: Floats) -> Floats:
    """(N, channels, H, W)."""
    return np.moveaxis(images.reshape(*images.shape[:3], -1), 3, 1)


def _between(left: Floats, images: Floats, right: Floats) -> Floats:
    return floats(np.einsum("ph,nhw...,wq->npq...", left, images, right, optimize=True))


def _l1_axes(rows: Floats, count: int) -> tuple[Floats, Floats, float]:
    """Kwak's iteration, from the principal direction of what the earlier directions leave."""
    rest, axes = rows, []
    for _ in range(count):
        axis, before = principal_axes(rest, 1)[1][0], np.zeros(len(rest))
        while ((signs := np.where(rest @ axis < 0, -1, 1)) != before).any():
            axis, before = signs @ rest / np.linalg.norm(signs @ rest), signs
        axes.append(axis)
        rest = rest - np.outer(rest @ axis, axis)
    return np.sum((rows @ np.transpose(axes)) ** 2, axis=0), with_positive_leaders(floats(axes)), float(np.sum(rows**2))


@dataclass
class TwoDPCA:
    n_components: Any = None
    side: str = "right"
    max_iter: int = 0
    norm: str = "l2"

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        self.mean_face_ = floats(X).mean(axis=0)
        centred, (p, q) = _planes(floats(X) - self.mean_face_), _pair(self.n_components)

        # The right side is the PCA of all the images' rows, and the left that of all their columns.
        def of_rows(planes: Floats, amount: Any) -> tuple[Floats, Floats, float]:
            return (_l1_axes if self.norm == "l1" else principal_axes)(planes.reshape(-1, planes.shape[-1]), amount)

        left = None if self.side == "right" else of_rows(centred.mT, p)
        right = None if self.side == "left" else of_rows(centred, q)
        for _ in range(self.max_iter):
            assert left is not None and right is not None
            left = *of_rows(right[1] @ centred.mT, len(left[0]))[:2], left[2]
            right = *of_rows(left[1] @ centred, len(right[0]))[:2], right[2]
        self.left_ = None if left is None else left[1].T
        self.right_ = None if right is None else right[1].T

        def per_side(values: list[Any]) -> Any:
            return tuple(values) if self.side == "both" else values[0]

        used = [side for side in (left, right) if side is not None]
        self.n_components_ = per_side([len(squares) for squares, _, _ in used])
        self.explained_variance_ = per_side([squares / len(centred) for squares, _, _ in used])
        self.explained_variance_ratio_ = per_side([squares / total for squares, _, total in used])
        return self

    def _factors(self, n_components: Any = None) -> tuple[Floats, Floats]:
        (height, width), (p, q) = self.mean_face_.shape[:2], _pair(n_components)
        left = np.eye(height) if self.left_ is None else self.left_[:, :p]
        return left, np.eye(width) if self.right_ is None else self.right_[:, :q]

    def project(self, X: ArrayLike) -> Floats:
        L, R = self._factors()
        return _between(L.T, floats(X) - self.mean_face_, R)

    def transform(self, X: ArrayLike) -> Floats:
        return flat(self.project(X))

    def fit_transform(self, X: ArrayLike, y: object = None) -> Floats:
        return self.fit(X).transform(X)

    def inverse_transform(self, X: ArrayLike) -> Floats:
        L, R = self._factors()
        return floats(
            _between(L, floats(X).reshape(-1, L.shape[1], R.shape[1], *self.mean_face_.shape[2:]), R.T)
            + self.mean_face_
        )

    def reconstruct(self, X: ArrayLike, n_components: Any = None) -> Floats:
        L, R = self._factors(n_components)
        return floats(_between(L @ L.T, floats(X) - self.mean_face_, R @ R.T) + self.mean_face_)
