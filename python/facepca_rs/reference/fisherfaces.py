"""Fisherfaces (Belhumeur, Hespanha and Kriegman, 1997): PCA, then LDA with a shrunk within-class scatter."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from .primitives import Floats, flat, floats, principal_axes, with_positive_leaders


@dataclass
class Fisherfaces:
    n_components: float | None = None
    shrinkage: float = 0.3

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self.mean_ = flat(X).mean(axis=0)
        centred, labels = flat(X) - self.mean_, np.asarray(y)
        _, basis, _ = principal_axes(centred, None)
        scores = centred @ basis.T
        own_means = np.array([scores[labels == label].mean(axis=0) for label in labels])
        within = (scores - own_means).T @ (scores - own_means) / (len(scores) - 1)
        ridge = self.shrinkage * np.trace(within) / min(len(scores) - 1, centred.shape[1])
        whitening = np.linalg.inv(np.linalg.cholesky(within + ridge * np.eye(len(within))))
        squares, directions, total = principal_axes(own_means @ whitening.T, self.n_components)
        self.components_ = with_positive_leaders(directions @ whitening @ basis)
        self.n_components_ = len(squares)
        self.explained_variance_ratio_ = squares / total
        return self

    def transform(self, X: ArrayLike) -> Floats:
        return floats((flat(X) - self.mean_) @ self.components_.T)

    def fit_transform(self, X: ArrayLike, y: ArrayLike) -> Floats:
        return self.fit(X, y).transform(X)
