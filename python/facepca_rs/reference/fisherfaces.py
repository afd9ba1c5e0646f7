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
    pca_components: float | None = None

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self.mean_ = flat(X).mean(axis=0)
        centred, labels = flat(X) - self.mean_, np.asarray(y)
        _, basis, _ = principal_axes(centred, self.pca_components)
        if self.pca_components is None and not self.shrinkage:
            basis = basis[: len(centred) - len(np.unique(labels))]
        scores = centred @ basis.T
        own_means = np.array([scores[labels == label].mean(axis=0) for label in labels])
        within = (scores - own_means).T @ (scores - own_means) / (len(scores) - 1)
        span = centred.shape[1] if self.pca_components is None else len(basis)
        ridge = self.shrinkage * np.trace(within) / min(len(scores) - 1, span)
        whitening = np.linalg.inv(np.linalg.cholesky(within + ridge * np.eye(len(within))))
        squares, directions, total = principal_axes(own_means @ whitening.T, self.n_components)
        self.components_ = with_positive_leaders(directions @ whitening @ basis)
        if not self.shrinkage:
            self.components_ /= np.linalg.norm(self.components_, axis=1, keepdims=True)
        self.n_components_ = len(squares)
        self.explained_variance_ratio_ = squares / total
        return self

    def transform(self, X: ArrayLike) -> Floats:
        return floats((flat(X) - self.mean_) @ self.components_.T)

    def fit_transform(self, X: ArrayLike, y: ArrayLike) -> Floats:
        return self.fit(X, y).transform(X)

    def reconstruct(self, X: ArrayLike) -> Floats:
        basis = np.linalg.qr(self.components_.T)[0]
        return floats((flat(X) - self.mean_) @ basis @ basis.T + self.mean_).reshape(np.shape(X))
