"""The decomposition that a report shows, fitted at a bounded cost whatever the size of the data set."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from .. import plot
from .._base.stack import grey_stack
from .._base.types import Array
from ..datasets.faces import Faces
from ..features.eigenfaces import Eigenfaces
from ..features.twodpca import TwoDPCA
from ..plot._tiles import read_picture, shrunk

_MOST_PICTURES, _MOST_SIDE, _MOST_COMPONENTS, _EXAMPLES = 3000, 200, 100, 6
_MOST_2D_COMPONENTS = 30


class Overview:
    """Eigenfaces of evenly spaced pictures of a set, shrunk if they are large, and a few examples."""

    def __init__(self, faces: Faces[Any]) -> None:
        stack = grey_stack(faces.images)
        if stack.count < 2:
            raise ValueError(f"eigenfaces need at least 2 pictures, got {stack.count}")
        chosen = _spread(stack.count, _MOST_PICTURES)
        self.images = np.stack([shrunk(read_picture(stack, index), _MOST_SIDE) for index in chosen])
        self.is_reduced = self.images.shape != (stack.count, *stack.shape)
        # A photograph without a subject is a blank crop, and no face to learn from.
        if np.count_nonzero(are_faces := np.ptp(self.images, axis=(1, 2)) > 0) > 1:
            self.images, chosen = self.images[are_faces], chosen[are_faces]

        model = Eigenfaces(min(_MOST_COMPONENTS, len(chosen) - 1, self.images[0].size)).fit(self.images)
        # Copies among the pictures lower the rank, and a direction beyond it is no face.
        rank = int(np.count_nonzero(model.explained_variance_))
        self.eigenfaces = model if rank == model.n_components_ else Eigenfaces(rank).fit(self.images)

        labels = np.asarray(faces.labels)[chosen]
        firsts = np.sort(np.unique(labels, return_index=True)[1])
        examples = firsts[_spread(len(firsts), _EXAMPLES)]
        self.examples, self.labels = self.images[examples], labels[examples]

    def figures(self) -> dict[str, Figure]:
        return {
            "mean-face": plot.mean_face(self.eigenfaces),
            "eigenfaces": plot.eigenfaces(self.eigenfaces),
            "reconstructions": plot.reconstructions(self.eigenfaces, self.examples, labels=self.labels),
        }

    def twodpca_figures(self) -> dict[str, Figure]:
        model = TwoDPCA(min(_MOST_2D_COMPONENTS, self.images.shape[2])).fit(self.images)
        images, labels = self.examples[:2], self.labels[:2]
        return {
            "feature-images": plot.feature_images(model, images, labels=labels),
            "2dpca-reconstructions": plot.reconstructions(model, images, (2, 5, 10), labels=labels),
            "variance": plot.explained_variance({"eigenfaces": self.eigenfaces, "2DPCA": model}),
        }


def overview_figures(faces: Faces[Any]) -> dict[str, Figure]:
    """The figures "mean-face", "eigenfaces" and "reconstructions" (10 and 100 components) of a data set."""
    return Overview(faces).figures()


def _spread(count: int, most: int) -> Array:
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)
