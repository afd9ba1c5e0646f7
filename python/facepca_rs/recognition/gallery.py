"""The enrolled templates and their labels."""

from typing import Any, Self

import numpy as np

from .._base.estimator import aligned
from .._base.types import Array

#: The latest templates, and those before them. A chain grows without being copied, as a list of parts could not.
_Chain = tuple[Array, "_Chain | None"]


class Gallery:
    """Never changed: adding or removing gives a new one.

    Added templates are joined to the others only when all are next needed, so that enrolling one
    picture at a time does not copy the gallery each time.
    """

    def __init__(
        self, labels: Array, templates: Array, earlier: _Chain | None = None, *, fitted: int | None = None
    ) -> None:
        self.labels, self._parts = labels, (templates, earlier)
        #: How many templates, at the start, came from the fit. The others were enrolled later.
        self.fitted = len(labels) if fitted is None else fitted

    def __getstate__(self) -> dict[str, Any]:
        # Pickling would recurse along the chain.
        return vars(self) | {"_parts": (self.templates, None)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _parts=aligned(state["_parts"]))

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def templates(self) -> Array:
        """One a row."""
        templates, earlier = self._parts
        if earlier is not None:
            parts = [templates]
            while earlier is not None:
                part, earlier = earlier
                parts.append(part)
            templates = np.concatenate(parts[::-1])
            self._parts = templates, None
        return templates

    def extended(self, labels: Array, templates: Array) -> Self:
        templates = templates.astype(self._parts[0].dtype, copy=False)
        return type(self)(np.concatenate([self.labels, labels]), templates, self._parts, fitted=self.fitted)

    def without(self, label: Array) -> Self:
        kept = self.labels != label
        labels = self.labels[kept]
        # A text type is as wide as its longest label, which may be the one that goes.
        labels = np.array(labels.tolist(), str) if labels.dtype.kind == "U" else labels
        return type(self)(labels, self.templates[kept], fitted=int(np.count_nonzero(kept[: self.fitted])))
