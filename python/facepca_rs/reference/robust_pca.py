"""Principal component pursuit (Candès et al., 2011), by the inexact augmented Lagrangian method (Lin et al., 2010)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from .eigenfaces import Eigenfaces
from .primitives import Floats, flat, floats


def shrunk(values: Floats, by: float) -> Floats:
    return floats(np.sign(values) * np.maximum(np.abs(values) - by, 0))


@dataclass
class RobustPCA:
    n_components: float | None = None
    sparsity: float | None = None

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        M = flat(X)
        weight, spectral = self.sparsity or max(M.shape) ** -0.5, np.linalg.norm(M, 2)
        S, Y, penalty = np.zeros_like(M), M / max(spectral, np.abs(M).max() / weight), 1.25 / spectral
        self.n_iter_, is_last = 0, False
        while True:
            U, values, Vt = np.linalg.svd(M - S + Y / penalty, full_matrices=False)
            L = U * shrunk(values, 1 / penalty) @ Vt
            Y, penalty = Y + penalty * (M - L - S), 1.5 * penalty
            S = shrunk(M - L + Y / penalty, weight / penalty)
            self.n_iter_ += 1
            if is_last:
                break
            is_last = bool(np.linalg.norm(M - L - S) <= 1e-7 * np.linalg.norm(M))
        self.low_rank_, self.sparse_ = L.reshape(np.shape(X)), S.reshape(np.shape(X))
        self.eigenfaces = Eigenfaces(self.n_components).fit(self.low_rank_)
        return self

    def transform(self, X: ArrayLike) -> Floats:
        return self.eigenfaces.transform(X)

    def reconstruct(self, X: ArrayLike) -> Floats:
        return self.eigenfaces.reconstruct(X)
