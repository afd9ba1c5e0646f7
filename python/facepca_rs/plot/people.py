"""Where each person's pictures lie among two components."""

from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .._base.checks import whole_number
from .._base.labels import as_labels
from .._base.types import Images
from ..features.face_space import FaceSpace
from ..features.fisherfaces import Fisherfaces
from ._chart import named_in_legend, panel
from ._inputs import features_of


def scatter(
    model: Any,
    images: Images,
    labels: Any,
    components: tuple[int, int] = (1, 2),
    *,
    most: int = 10,
    ax: Axes | None = None,
) -> Figure:
    """Two of the images' features, counted from 1. The first ``most`` people have colours, and the others are grey."""
    features = features_of(model, FaceSpace, Fisherfaces)
    if np.shape(components) != (2,):
        raise ValueError(f"components={components!r} must be a pair, such as (1, 2)")
    places = [whole_number("components", number, most=features.n_components_) - 1 for number in components]
    x, y = np.asarray(features.transform(images))[:, places].T
    labels, shares = as_labels(labels, len(x)), features.explained_variance_ratio_
    titles = [f"Component {place + 1} ({shares[place]:.1%})" for place in places]
    figure, axes = panel(ax, "Two components, by person", titles[0], titles[1], (6.2, 4.2))
    people = list(dict.fromkeys(labels.tolist()))[: whole_number("most", most)]
    others = ~np.isin(labels, people)
    axes.scatter(x[others], y[others], s=8, color="0.85")
    marks = [
        axes.scatter(x[labels == person], y[labels == person], s=20, marker=marker)
        for person, marker in zip(people, cycle("os^vDPX"))
    ]
    named_in_legend(axes, marks, people, loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    return figure
