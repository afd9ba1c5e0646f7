"""Decompositions whose sums can be built batch by batch, and merged."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np

from .._base.estimator import clone
from .._base.frames import check_names
from .._base.stack import Stack
from .._base.sums import Side, Sums, accumulate
from .._base.types import Images, Shape
from .decomposition import Decomposed, Decomposition, Spectrum


class Streaming(Decomposition):
    #: The parameters that decide what is summed, and so cannot change between batches.
    _summed_with: tuple[str, ...]

    @abstractmethod
    def _sides(self, stack: Stack) -> list[Side]:
        """The scatter matrices to accumulate."""

    @abstractmethod
    def _solve(self, sums: Sums, shape: Shape, settings: dict[str, Any]) -> list[Any]: ...

    def partial_fit(self, X: Images, y: Any = None) -> Self:
        """Add a batch of any size. The eigenproblem is solved when a result is next asked for.

        A first batch of two dimensions is rows, so pass a single image as ``X[None]``.
        For 8-bit images the result has the same bits under any batching.
        """
        settings = self._settings()
        with self._lock:
            before = self._state
            stack = self._with_result_type(Stack(X)) if before is None else self._stack(X)
            if not stack.count:
                return self
            sides, earlier = self._sides(stack), None if before is None else self._continued_sums()
            if earlier is not None and earlier.sides != sides:
                raise ValueError("side has changed since the first batch: set it back, or start a new model")
            dtype = stack.dtype if before is None else np.promote_types(stack.dtype, before.dtype)
            state = _unsolved(stack.shape, dtype.name, accumulate(stack, sides, earlier), settings)
            self._assign(state, stack.names if before is None else self._names)
        return self

    def merge(self, other: Self) -> Self:
        """A new model, with this one's parameters, of the images that either has seen."""
        if type(other) is not type(self):
            raise TypeError(f"cannot merge {type(self).__name__} with {type(other).__name__}")
        merged: Self = clone(self)
        settings, parts = self._settings(), [model for model in (self, other) if model._state is not None]
        if not parts:
            return merged
        first, last = parts[0]._fitted, parts[-1]._fitted
        if first.shape != last.shape:
            raise ValueError(f"cannot merge models of images of shape {first.shape} and {last.shape}")
        for name in self._summed_with:
            if any(part._fitted.settings[name] != settings[name] for part in parts):
                raise ValueError(f"cannot merge models that differ in {name}")
        check_names(parts[0]._names, parts[-1]._names)
        merged._names = parts[0]._names
        sums = [part._continued_sums() for part in parts]
        dtype = np.promote_types(first.dtype, last.dtype).name
        merged._state = _unsolved(first.shape, dtype, sums[0].merge(sums[1]) if sums[1:] else sums[0], settings)
        return merged

    def _continued_sums(self, state: Decomposed | None = None) -> Sums:
        sums = (state or self._fitted).sums
        if sums is None:
            raise ValueError(
                "this model's fit kept no sums to continue from: build it with partial_fit, "
                'or fit it with solver="covariance"'
            )
        return sums

    @property
    def _spectra(self) -> list[Spectrum]:
        state = self._fitted
        if state.spectra is not None:
            return state.spectra
        # The current parameters count, so a wrong n_components can be mended without losing the sums.
        settings = self._settings()
        settings |= {name: state.settings[name] for name in self._summed_with}
        solved = self._solve(self._continued_sums(state), state.shape, settings)
        spectra = [Spectrum(*spectrum).with_vectors_as(state.dtype) for spectrum in solved]
        with self._lock:
            if self._state is state:
                self._state = state._replace(spectra=spectra, settings=settings)
        return spectra


def _unsolved(shape: Shape, dtype: str, sums: Sums, settings: dict[str, Any]) -> Decomposed:
    return Decomposed(shape, dtype, sums.images, sums.mean, None, sums, settings)
