"""What the forms of PCA share: a mean, and spectra."""

import math
from abc import abstractmethod
from typing import Any, NamedTuple, Self

from .. import _core
from .._base.checks import amount, float_type
from .._base.fields import FLOATS, Fields, Record
from .._base.stack import Stack
from .._base.sums import Side, Sums
from .._base.types import Array, Images, Shape
from .base import Transformer


class Spectrum(NamedTuple):
    variances: Array
    #: One a row.
    vectors: Array
    total: float
    #: The part of the total that belongs to skipped directions.
    skipped: float = 0.0
    #: The variance in all directions but the kept ones, where it was measured because a difference would cancel.
    measured_rest: float | None = None

    @property
    def rest(self) -> float:
        return max(self.total - float(self.variances.sum()), 0) if self.measured_rest is None else self.measured_rest

    def skipping(self, count: int) -> Spectrum:
        return Spectrum(self.variances[count:], self.vectors[count:], self.total, float(self.variances[:count].sum()))

    def with_vectors_as(self, dtype: str) -> Spectrum:
        return self._replace(vectors=self.vectors.astype(dtype, copy=False))

    def record(self) -> Record:
        return {
            "variances": self.variances,
            "vectors": self.vectors,
            "total_variance": self.total,
            "skipped_variance": self.skipped,
            "measured_rest": self.measured_rest,
        }

    @classmethod
    def from_record(cls, record: Fields, length: int) -> Self:
        variances = record.array("variances", None)
        if not 0 < len(variances) <= length or variances.min() < 0:
            raise ValueError(f"there must be 1 to {length} variances, none below 0")
        vectors = record.array("vectors", len(variances), length, types=FLOATS)
        rest = None if record["measured_rest"] is None else record.size("measured_rest")
        return cls(variances, vectors, record.positive("total_variance"), record.size("skipped_variance"), rest)


class Decomposed(NamedTuple):
    shape: Shape
    dtype: str
    images: int
    mean: Array
    #: None until a result is asked of accumulated sums.
    spectra: list[Spectrum] | None
    #: None where the fit made none.
    sums: Sums | None
    #: The parameters that the spectra go with, whatever ``set_params`` has done since.
    settings: dict[str, Any]
    #: Of an iterated fit.
    iterations: int = 0
    #: Of a pursuit: the images' low-rank part and their sparse part.
    parts: tuple[Array, ...] = ()

    @classmethod
    def from_record(cls, record: Fields, shape: Shape, sides: list[Side], lengths: Shape, settings: Record) -> Self:
        size, images = math.prod(shape), record.whole("images")
        orders = {str(place): size // width if by_rows else width for place, (width, by_rows) in enumerate(sides)}

        def read_sums(sums: Fields) -> Sums:
            matrices = sums.items("second", len(sides))
            second = [matrices.array(place, order, order) for place, order in orders.items()]
            return Sums(images, sums.flag("exact"), sums.array("first", size), sides, second)

        sums, spectra = record.optional("sums", read_sums), None
        if record["spectra"] is not None or sums is None:
            parts = record.items("spectra", len(sides))
            spectra = [Spectrum.from_record(parts.part(at), length) for at, length in zip(orders, lengths, strict=True)]
        dtype, iterations = record.one_of("dtype", FLOATS), record.whole("iterations", least=0)
        return cls(shape, dtype, images, record.array("mean", size), spectra, sums, settings, iterations)


class Decomposition(Transformer[Decomposed]):
    #: The parameters that a fitted model needs to transform images.
    _recorded_settings: tuple[str, ...]
    dtype: Any

    @abstractmethod
    def _settings(self) -> dict[str, Any]:
        """The parameters, checked."""

    def _with_result_type(self, stack: Stack) -> Stack:
        if self.dtype is not None:
            stack.dtype = float_type(self.dtype)
        return stack

    def _stack(self, X: Images) -> Stack:
        return self._with_result_type(super()._stack(X))

    def _fit_for_recognition(self, stack: Stack, people: Array) -> Self:
        self._assign(self.fit(stack)._fitted._replace(sums=None, parts=()))
        return self

    def _record(self) -> Record:
        state, sums = self._fitted, self._fitted.sums
        return {
            "image_shape": list(state.shape),
            "dtype": state.dtype,
            "images": state.images,
            "mean": state.mean,
            "iterations": state.iterations,
            **{name: state.settings[name] for name in self._recorded_settings},
            "spectra": state.spectra and [spectrum.record() for spectrum in state.spectra],
            "sums": sums and {"exact": sums.exact, "first": sums.first, "second": sums.second},
        }

    def _keep(self, stack: Stack, mean: Array, spectra: list[Any], sums: Sums | None, **rest: Any) -> None:
        dtype = stack.dtype.name
        kept = [Spectrum(*spectrum).with_vectors_as(dtype) for spectrum in spectra]
        self._assign(
            Decomposed(stack.shape, dtype, stack.count, mean, kept, sums, self._settings(), **rest), stack.names
        )

    @property
    def _spectra(self) -> list[Spectrum]:
        spectra = self._fitted.spectra
        assert spectra is not None
        return spectra

    def _typed(self, values: Array) -> Array:
        return values.astype(self._fitted.dtype, copy=False)

    @property
    def mean_face_(self) -> Array:
        """The mean image, (H, W)."""
        return self._typed(self._fitted.mean).reshape(self._fitted.shape)

    @property
    def n_samples_seen_(self) -> int:
        return self._fitted.images


def leading(spectrum: Spectrum, n_components: Any) -> int:
    """How many of a spectrum's vectors a count, a fraction of the variance, or None means."""
    wanted, fitted = amount(n_components), len(spectrum.variances)
    if isinstance(wanted, float):
        total = spectrum.total - spectrum.skipped
        if (count := _core.fewest_reaching(spectrum.variances.tolist(), wanted, total)) is None:
            share = spectrum.variances.sum() / total
            raise ValueError(f"n_components={wanted} is more than the {share:.4f} of the variance fitted")
        return count
    if wanted is not None and wanted > fitted:
        raise ValueError(f"n_components={wanted} is more than the {fitted} fitted")
    return wanted or fitted
