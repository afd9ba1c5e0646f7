"""PCANet (Chan, Jia, Gao, Lu, Zeng and Ma, 2015)."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from .. import _core
from .._base.checks import flag, whole_number
from .._base.fields import Fields, Record
from .._base.stack import Stack, empty
from .._base.types import Array, Images, Shape
from ..scoring.base import Scorer, Templates
from ..scoring.thresholds import Prior
from ..scoring.whitened import WhitenedScorer
from .base import Traits, Transformer
from .remembering import remembered

#: Each image gives thousands of patches, so more images than this do not change the filters.
_FILTER_IMAGES = 32
#: A byte template counts the features in eighths, which changes no error rate.
_STEPS = 8.0

_NOISE_FRAMES = 8
#: benches/calibration.py fits it.
PRIOR = Prior(mean=1.073, deviation=0.0671, floor=0.61)


class UnitCurve(NamedTuple):
    """The squared distance that counts as 1, by a picture's grain. Blurred pictures differ more by chance alone."""

    #: The mean squared distance, and the grain, of noise with the spectrum of photographs.
    unit: float
    grain: float
    #: The power of the grain with which such distances grow. It is 2 unless the histograms are sparse.
    power: float

    def __call__(self, grains: Array) -> Array:
        return np.asarray(self.unit * (np.maximum(grains, 1.0) / self.grain) ** self.power)

    @classmethod
    def of(cls, network: Network) -> Self:
        """Measured on fixed frames of noise."""
        shape = network.working_shape
        white = np.random.default_rng(0).standard_normal((_NOISE_FRAMES, *shape))
        frequencies = np.hypot(np.fft.fftfreq(shape[0])[:, None], np.fft.rfftfreq(shape[1]))
        pink = np.fft.irfft2(np.fft.rfft2(white) / np.maximum(frequencies, 1 / max(shape)), shape)
        vectors, grains = network._replace(shape=shape).byte_features(Stack(np.concatenate([white, pink])))
        white_grain, grain = np.maximum(grains.reshape(2, -1).mean(axis=1), 1).tolist()
        white_unit, unit = np.maximum(
            2 * vectors.reshape(2, _NOISE_FRAMES, -1).var(axis=1, ddof=1).sum(axis=1), 1
        ).tolist()
        # Pink noise follows faces more closely from one set of filters to another, but it overstates
        # what a small network sees of them. Then white noise, with some room, is the safer guide.
        unit = min(unit, 1.1 * white_unit * (grain / white_grain) ** 2)
        power = math.log(unit / white_unit, grain / white_grain) if grain > white_grain else 2.0
        return cls(unit, grain, min(max(power, 0.0), 2.0))

    @classmethod
    def from_record(cls, record: Fields) -> Self:
        curve = cls(record.positive("unit"), record.positive("grain"), record.size("power"))
        if not (1e-6 <= curve.unit < 1e15 and 1 <= curve.grain <= 255 and curve.power <= 2):
            raise ValueError(f"{curve} is out of range")
        return curve


class Network(NamedTuple):
    shape: Shape
    size: int
    patch_size: int
    mirror: bool
    cells: list[tuple[int, int]]
    #: Each stage's filters, one a row.
    filters: list[Array]
    #: Only a recognizer needs it.
    unit_curve: UnitCurve | None = None

    @property
    def geometry(self) -> tuple[int, int, int, int, bool]:
        return self.shape[0], self.shape[1], self.size, self.patch_size, self.mirror

    @property
    def _sizes(self) -> tuple[tuple[int, int], int]:
        return _core.pcanet_sizes(self.geometry, list(map(len, self.filters)), self.cells)

    @property
    def working_shape(self) -> tuple[int, int]:
        return self._sizes[0]

    @property
    def feature_count(self) -> int:
        return self._sizes[1]

    @property
    def steps(self) -> float:
        """What a feature of 1 is in a byte template. Only a code that fills a quarter of a cell is clipped."""
        largest_cell = (1 + self.mirror) * math.prod(self.working_shape) / min(map(math.prod, self.cells))
        return min(_STEPS, 256 / math.sqrt(largest_cell / 4))

    def byte_features(self, stack: Stack) -> tuple[Array, Array]:
        """Each image's features as bytes, and its grain: how coarse its texture is, on 0…255."""

        def encode(rows: Array) -> tuple[Array, Array]:
            vectors = empty((len(rows), self.feature_count), np.uint8)
            return vectors, _core.pcanet_templates(rows, self.geometry, self.filters, self.cells, self.steps, vectors)

        kind, filters = (self.geometry, tuple(self.cells)), tuple(stage.tobytes() for stage in self.filters)
        blocks = [remembered(kind, filters, rows, encode) for _, rows in stack.blocks()]
        vectors, grains = map(np.concatenate, zip(*blocks, strict=True)) if blocks[1:] else blocks[0]
        return vectors, np.rint(255 * np.sqrt(grains))

    def check_counts(self, n_filters: Sequence[int]) -> list[int]:
        if np.shape(n_filters) != (2,):
            raise ValueError(f"n_filters={n_filters!r} must be a pair, one count for each stage")
        limits = self.patch_size**2 - 1, 8
        return [whole_number("n_filters", count, most=most) for count, most in zip(n_filters, limits, strict=True)]

    def checked(self) -> Network:
        patch = whole_number("patch_size", self.patch_size, least=3, most=15)
        if patch % 2 == 0:
            raise ValueError(f"patch_size={patch} must be odd")
        if np.ndim(self.cells) != 2 or np.shape(self.cells)[1] != 2 or len(self.cells) > 8:
            raise ValueError(f"cells={self.cells!r} must be 1 to 8 pairs of (rows, columns)")
        cells = [
            (whole_number("cells", rows, most=32), whole_number("cells", across, most=32))
            for rows, across in self.cells
        ]
        size = whole_number("size", self.size, least=8, most=512)
        return self._replace(size=size, patch_size=patch, mirror=flag("mirror", self.mirror), cells=cells)


class PCANet(Transformer[Network]):
    """Histograms of the signs of two stages of PCA filters. They change little with the light.

    Parameters
    ----------
    n_filters
        The filters of the first and of the second stage, which has at most 8.
    patch_size
        The filters' side, an odd number.
    cells
        Grids, as (rows, columns), each of whose cells gives a histogram. Coarse ones tolerate head turns.
    size
        Images are resampled so that their longer side is this.
    mirror
        Count each image together with its mirror image, so a left turn matches a right turn.

    Examples
    --------
    >>> images = np.random.default_rng(0).integers(0, 256, (3, 40, 30), dtype=np.uint8)
    >>> PCANet().fit_transform(images).shape
    (3, 10752)
    """

    def __init__(
        self,
        n_filters: Sequence[int] = (12, 6),
        *,
        patch_size: int = 7,
        cells: Sequence[Sequence[int]] = ((4, 4), (4, 1), (2, 1)),
        size: int = 64,
        mirror: bool = True,
    ) -> None:
        self.n_filters = n_filters
        self.patch_size = patch_size
        self.cells = cells
        self.size = size
        self.mirror = mirror

    def fit(self, X: Images, y: Any = None) -> Self:
        """Learn the filters from up to 32 evenly spaced images of a stack of shape (N, H, W)."""
        stack, cells = Stack(X), self.cells
        shape = stack.require_images("PCANet")
        network = Network(shape, self.size, self.patch_size, self.mirror, cells, []).checked()  # type: ignore[arg-type]
        counts = network.check_counts(self.n_filters)
        taken = min(stack.count, _FILTER_IMAGES)
        rows = stack.subset(np.arange(taken) * stack.count // taken).read(0, taken)
        self._assign(network._replace(filters=list(_core.fit_pcanet(rows, network.geometry, counts))))
        return self

    def _transform_rows(self, rows: Array, dtype: np.dtype[Any]) -> Array:
        network = self._fitted
        features = empty((len(rows), self._n_features_out), dtype)
        _core.apply_pcanet(rows, network.geometry, network.filters, network.cells, features)
        return features

    @property
    def _n_features_out(self) -> int:
        return self._fitted.feature_count

    def _traits(self, metric: str | None = None, people: int = 0) -> Traits:
        metric = metric or "cosine"
        return Traits(metric, prior=PRIOR if metric == "cosine" else None, learns_people=False, needs_one_scale=False)

    def _fit_for_recognition(self, stack: Stack, people: Array) -> Self:
        network = self.fit(stack)._fitted
        self._assign(network._replace(unit_curve=UnitCurve.of(network)))
        return self

    def _templates(self, stack: Stack, metric: str) -> Templates:
        network = self._fitted
        if metric != "cosine":
            return Templates.plain(self._transform(stack, np.dtype(np.float32)))
        vectors, grains = network.byte_features(stack)
        return Templates(vectors, (network.unit_curve or UnitCurve.of(network))(grains))

    def _scorer(self, gallery: Templates, people: Array, metric: str) -> Scorer:
        return WhitenedScorer(gallery, people) if metric == "cosine" else super()._scorer(gallery, people, metric)

    def _for_photographs(self) -> Self:
        """Aligned faces line up well enough for finer cells than the default ones, which allow for loose crops."""
        return type(self)((8, 6), patch_size=5, cells=((8, 6), (4, 4), (4, 1)), size=80)

    def _record(self) -> Record:
        network = self._fitted
        return {
            "image_shape": list(network.shape),
            "size": network.size,
            "patch_size": network.patch_size,
            "mirror": network.mirror,
            "cells": list(map(list, network.cells)),
            "filters": network.filters,
            "unit_curve": network.unit_curve and network.unit_curve._asdict(),
        }

    def _state_from(self, record: Fields) -> Network:
        size, patch_size, mirror, cells = (record[name] for name in ("size", "patch_size", "mirror", "cells"))
        network = Network(record.image_shape((2,)), size, patch_size, mirror, cells, []).checked()
        filters = [record.items("filters", 2).array(stage, None, network.patch_size**2) for stage in "01"]
        network.check_counts(list(map(len, filters)))
        return network._replace(filters=filters, unit_curve=record.optional("unit_curve", UnitCurve.from_record))

    @property
    def filters_(self) -> tuple[Array, ...]:
        """Each stage's filters, (count, patch_size, patch_size)."""
        network = self._fitted
        return tuple(stage.reshape(-1, network.patch_size, network.patch_size) for stage in network.filters)
