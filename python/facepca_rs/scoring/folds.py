"""Fits that each leave out some of a gallery."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from .._base.progress import step
from .._base.types import Array

_FOLDS = 5


class Fold(NamedTuple):
    #: Which pictures serve as the gallery.
    learnt: Array
    probes: Array
    #: From the probes to every picture.
    table: Array


def leaving_out(groups: Array, probes: Array, table_of: Callable[[Array, Array], Array | None]) -> Iterator[Fold]:
    """Each fold leaves out a fifth of the groups, which are dealt in the order of the ``probes``.

    ``table_of`` takes a mask of the pictures to fit on, and the fold's probes. It gives None if those are too few.
    """
    in_order = groups[probes][np.sort(np.unique(groups[probes], return_index=True)[1])]
    count = min(_FOLDS, len(in_order)) if len(in_order) > 1 else 0
    for number in range(count):
        held = np.isin(groups, in_order[number::count])
        with step("Calibrating", number, count):
            table = table_of(~held, own := probes[held[probes]])
        if table is not None:
            yield Fold(~held, own, table)
