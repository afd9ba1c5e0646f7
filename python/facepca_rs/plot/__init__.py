"""Matplotlib figures of models and evaluations. None of them touches pyplot or needs a display."""

from .._base.extras import needs_extra

with needs_extra("plot", "plotting"):
    from .components import eigenfaces, feature_images, mean_face, reconstructions, separation
    from .curves import accuracy_by_components, cmc, det, explained_variance, reconstruction_error, roc, spectrum, sweep
    from .mistakes import confusion_matrix, misses
    from .people import scatter

__all__ = [
    "accuracy_by_components",
    "cmc",
    "confusion_matrix",
    "det",
    "eigenfaces",
    "explained_variance",
    "feature_images",
    "mean_face",
    "misses",
    "reconstruction_error",
    "reconstructions",
    "roc",
    "scatter",
    "separation",
    "spectrum",
    "sweep",
]
