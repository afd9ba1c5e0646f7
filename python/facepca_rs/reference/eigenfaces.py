"""Eigenfaces (Turk and Pentland, 1991)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from .primitives import Floats, flat, floats, principal_axes


@dataclass
class Eigenfaces:
    n_components: float | None = None
    whiten: bool = False
    standardize: bool = False
    skip: int = 0

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        self.mean_face_ = floats(X).mean(axis=0)
        self.mean_ = self.mean_face_.ravel()
        centred, _ = self._centred(X)
        squares, self.components_, total = principal_axes(centred, self.n_components, self.skip)
        self.n_components_ = len(squares)
        self.eigenfaces_ = self.components_.reshape(-1, *self.mean_face_.shape)
        self.singular_values_ = np.sqrt(squares)
        self.explained_variance_ = squares / (len(centred) - 1)
        self.explained_variance_ratio_ = squares / total
        others = min(centred.shape) - len(squares)
        self.noise_variance_ = (total - squares.sum()) / (len(centred) - 1) / others if others else 0.0
        return self

    def _centred(self, X: ArrayLike) -> tuple[Floats, Floats]:
        """The centred images, each divided by its scale, and those scales."""
        centred = flat(X) - self.mean_
        scales = np.ones((len(centred), 1))
        if self.standardize and centred.shape[1] > 1:
            deviations = centred.std(axis=1, ddof=1, keepdims=True)
            scales = np.where(deviations > 1e-14 * np.abs(flat(X)).max(), deviations, 1)
        return centred / scales, scales

    def transform(self, X: ArrayLike) -> Floats:
        features = self._centred(X)[0] @ self.components_.T
        deviations = np.sqrt(self.explained_variance_)
        return floats(features / np.where(deviations > 0, deviations, np.inf) if self.whiten else features)

    def fit_transform(self, X: ArrayLike, y: object = None) -> Floats:
        return self.fit(X).transform(X)

    def inverse_transform(self, X: ArrayLike) -> Floats:
        features = floats(X) * (np.sqrt(self.explained_variance_) if self.whiten else 1)
        return floats(features @ self.components_ + self.mean_).reshape(-1, *self.mean_face_.shape)

    def reconstruct(self, X: ArrayLike, n_components: int | None = None) -> Floats:
        (centred, scales), basis = self._centred(X), self.components_[:n_components]
        return floats(centred @ basis.T @ basis * scales + self.mean_).reshape(np.shape(X))

    def distance_from_face_space(self, X: ArrayLike) -> Floats:
        return floats(np.linalg.norm(flat(X) - flat(self.reconstruct(X)), axis=1))

    def get_covariance(self) -> Floats:
        above_noise = np.maximum(self.explained_variance_ - self.noise_variance_, 0)
        return floats(
            self.components_.T * above_noise @ self.components_ + self.noise_variance_ * np.eye(self.mean_.size)
        )

    def score_samples(self, X: ArrayLike) -> Floats:
        centred, covariance = flat(X) - self.mean_, self.get_covariance()
        squares = np.sum(centred * np.linalg.solve(covariance, centred.T).T, axis=1)
        return floats(-0.5 * (squares + np.linalg.slogdet(2 * np.pi * covariance)[1]))
