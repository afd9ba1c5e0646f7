"""The default recognizer's distance, with a D × D whitening, as docs/recognition.md gives it."""

import numpy as np
from numpy.typing import ArrayLike

from .primitives import Floats, floats


def whitened_distances(
    gallery: ArrayLike, labels: ArrayLike, probes: ArrayLike, yardstick: tuple[float, float, float]
) -> Floats:
    """Between byte templates, whose last value is the grain: (probes, gallery)."""
    known, people = floats(gallery)[:, :-1], np.unique(labels, return_inverse=True)[1]
    means = np.array([known[people == person].mean(axis=0) for person in range(people.max() + 1)])
    residuals = known - means[people]
    scatter = residuals.T @ residuals
    ridge = max(1, 0.03 * np.trace(scatter) / np.clip(len(known) - 1, 1, known.shape[1]))
    values, vectors = np.linalg.eigh(scatter)
    whitening, centre = vectors * np.sqrt(ridge / (values + ridge)), (1 - len(means) ** -1.5) * means.mean(axis=0)
    counts = np.bincount(people)[people]
    within = np.bincount(people, (residuals**2).sum(axis=1))[people] / counts

    def direction_and_scale(template: Floats, grain: float) -> tuple[Floats, float]:
        own_unit = yardstick[0] * (max(grain, 1) / yardstick[1]) ** yardstick[2]
        whitened = (template - centre) @ whitening
        taken = np.minimum(0.37 * (1 - 1 / counts), 1.5 * within / own_unit)
        lost = max(0, np.max(taken - ((known - template) ** 2).sum(axis=1) / own_unit))
        usual = np.sqrt(0.545 - lost)
        ratio = max(np.linalg.norm(whitened) / np.sqrt(own_unit) / usual, 0.25)
        return whitened / np.linalg.norm(whitened), usual * max(ratio, np.sqrt(ratio)) / (1 - 1.15 * lost)

    enrolled, asked = ([direction_and_scale(row[:-1], row[-1]) for row in floats(rows)] for rows in (gallery, probes))
    return np.array([[2 * (1 - p @ g) * s * t for g, t in enrolled] for p, s in asked])
