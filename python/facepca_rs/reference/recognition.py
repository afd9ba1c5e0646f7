"""The default recognizer's distance, with a D × D whitening, as docs/distances.md gives it."""

import numpy as np
from numpy.typing import ArrayLike

from .primitives import Floats, floats


def whitened_distances(
    gallery: ArrayLike, units: ArrayLike, labels: ArrayLike, probes: ArrayLike, probe_units: ArrayLike
) -> Floats:
    """Between templates with these units, (probes, gallery), for a gallery without copies or slips."""
    known, people = floats(gallery), np.unique(labels, return_inverse=True)[1]
    means = np.array([known[people == person].mean(axis=0) for person in range(people.max() + 1)])
    residuals = known - means[people]
    scatter = residuals.T @ residuals
    ridge = max(1, 0.03 * np.trace(scatter) / np.clip(len(known) - 1, 1, known.shape[1]))
    values, vectors = np.linalg.eigh(scatter)
    whitening, centre = vectors * np.sqrt(ridge / (values + ridge)), (1 - len(means) ** -1.5) * means.mean(axis=0)
    counts = np.bincount(people)[people]
    within = np.bincount(people, (residuals**2).sum(axis=1))[people] / counts

    def direction_and_scale(template: Floats, own_unit: float) -> tuple[Floats, float]:
        whitened = (template - centre) @ whitening
        taken = np.minimum(0.37 * (1 - 1 / counts), 1.5 * within / own_unit)
        lost = max(0, np.max(taken - ((known - template) ** 2).sum(axis=1) / own_unit))
        usual = np.sqrt(0.545 - lost)
        ratio = max(np.linalg.norm(whitened) / np.sqrt(own_unit) / usual, 0.25)
        return whitened / np.linalg.norm(whitened), usual * max(ratio, np.sqrt(ratio)) / (1 - 1.15 * lost)

    enrolled = list(map(direction_and_scale, known, floats(units), strict=True))
    asked = map(direction_and_scale, floats(probes), floats(probe_units), strict=True)
    return np.array([[2 * (1 - p @ g) * s * t for g, t in enrolled] for p, s in asked])
