"""Puts all probes' cosine distances on one scale, so that one threshold suits them all.

A sharp, well-lit picture is somewhat like some people and unlike others; a dark or turned one is
about equally unlike everyone, its own person included. The spread of a probe's distances to a fixed
cohort of people measures that.
"""

from typing import NamedTuple

import numpy as np

from .. import _core
from .._base.labels import numbered
from .._base.stack import Stack
from .._base.types import Array

_MOST_PEOPLE = 128
#: How much the typical spread counts beside a probe's own, which few people measure only roughly.
_TRUST_IN_TYPICAL = 1.5


def mean_templates(templates: Array, people: Array) -> Array:
    numbers = numbered(people)[1]
    chosen = numbers < _MOST_PEOPLE
    return _core.class_means(Stack(templates[chosen]), numbers[chosen].tolist()).astype(templates.dtype)


def spreads(means: Array, probes: Array) -> Array:
    """The variance of each probe's distances to the cohort, less the nearest, who may be its own person."""
    distances = _core.nearest(means, probes, len(means), "cosine", 0)[0]
    return np.asarray(distances[:, 1:].var(axis=1))


def rescaled(distances: Array, relative_spreads: Array) -> Array:
    """Stretches the part of each probe that is at right angles to the template. Order, 0 and 2 are kept."""
    stretch = (relative_spreads + _TRUST_IN_TYPICAL) / (1 + _TRUST_IN_TYPICAL)
    cosines, squared_sines = 1 - distances, np.maximum(distances * (2 - distances), 0)
    return np.asarray(1 - cosines / np.sqrt(cosines**2 + stretch[:, None] * squared_sines))


class Cohort(NamedTuple):
    means: Array
    #: The median spread of strangers.
    typical: float

    def rescale(self, distances: Array, probes: Array) -> Array:
        """``distances`` has a row for each probe."""
        return rescaled(distances, spreads(self.means, probes) / self.typical)
