"""The enrolled templates, with each one's label and source."""

from typing import Any, Self

import numpy as np

from .._base.types import Array
from ..scoring.base import Templates

#: The latest templates with their sources, and those before them. A chain grows without being copied.
type _Chain = tuple[Templates, Array, _Chain | None]


class Gallery:
    """Never changed: adding, renaming or removing gives a new one.

    Added templates are joined to the others only when all are next needed, so that enrolling one
    picture at a time does not copy the gallery each time.
    """

    def __init__(
        self,
        labels: Array,
        templates: Templates,
        sources: Array | None = None,
        *,
        fitted: int | None = None,
        earlier: _Chain | None = None,
    ) -> None:
        self.labels = labels
        self._parts = templates, np.full(len(templates), None) if sources is None else sources, earlier
        #: How many templates, at the start, came from the fit. The others were enrolled later.
        self.fitted = len(labels) if fitted is None else fitted

    def __getstate__(self) -> dict[str, Any]:
        # Pickling would recurse along the chain.
        return vars(self) | {"_parts": self._joined()}

    def __len__(self) -> int:
        return len(self.labels)

    def _joined(self) -> _Chain:
        link: _Chain | None = self._parts
        links = []
        while link is not None:
            links.append(link)
            link = link[2]
        if len(links) > 1:
            templates, sources, _ = zip(*reversed(links), strict=True)
            self._parts = Templates.joined(templates), np.concatenate(sources), None
        return self._parts

    @property
    def templates(self) -> Templates:
        return self._joined()[0]

    @property
    def sources(self) -> Array:
        """Each template's file, or None."""
        return self._joined()[1]

    def extended(self, labels: Array, templates: Templates, sources: Array | None = None) -> Self:
        labels = np.concatenate([self.labels, labels])
        return type(self)(labels, templates, sources, fitted=self.fitted, earlier=self._parts)

    def chosen(self, kept: Array) -> Self:
        fitted = int(np.count_nonzero(kept[: self.fitted]))
        return type(self)(_narrowest(self.labels[kept]), self.templates[kept], self.sources[kept], fitted=fitted)

    def renamed(self, old: Array, new: Array) -> Self:
        labels = _narrowest(np.where(self.labels == old, new, self.labels))
        return type(self)(labels, self.templates, self.sources, fitted=self.fitted)


def _narrowest(labels: Array) -> Array:
    """A text type is as wide as its longest label, which may be one that has gone."""
    return np.array(labels.tolist(), str) if labels.dtype.kind == "U" else labels
