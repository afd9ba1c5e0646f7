"""Robust PCA by principal component pursuit (Candès, Li, Ma and Wright, 2011)."""

import math
from typing import Any, Self

import numpy as np

from .. import _core
from .._base import checks
from .._base.fields import FLOATS, Fields, Record
from .._base.stack import Stack
from .._base.types import Amount, Array, Images
from .decomposition import Decomposed, Spectrum
from .face_space import FaceSpace


class RobustPCA(FaceSpace):
    """Splits images into a low-rank part and a sparse one, such as shadows, and finds the eigenfaces of the first.

    Parameters
    ----------
    n_components
        How many eigenfaces to keep: a count, a fraction of the variance, or None for all. It does not change the split.
    sparsity
        The weight λ of the sparse part: a larger one puts fewer pixels there. By default 1 / √max(N, D).
    dtype
        The type of the results. By default, float32 only for float32 input.

    Examples
    --------
    >>> images = np.arange(1.0, 41)[:, None, None] * np.ones((40, 8, 8))
    >>> images[3, 2, 2] += 100
    >>> float(RobustPCA().fit(images).sparse_[3, 2, 2].round(2))
    100.0
    """

    def __init__(self, n_components: Amount = None, *, sparsity: float | None = None, dtype: Any = None) -> None:
        self.n_components = n_components
        self.sparsity = sparsity
        self.dtype = dtype

    def _settings(self) -> dict[str, Any]:
        return {
            "n_components": checks.amount(self.n_components),
            "sparsity": None if self.sparsity is None else checks.positive("sparsity", self.sparsity),
            "whiten": False,
            "standardize": False,
        }

    def fit(self, X: Images, y: Any = None) -> Self:
        """Learn from images of shape (N, H, W) or (N, D). They are all held in memory."""
        settings, stack = self._settings(), self._with_result_type(Stack(X))
        rows, weight = stack.read(0, stack.count), settings["sparsity"] or max(stack.count, stack.size) ** -0.5
        is_tall = stack.count > stack.size
        *parts, rounds = _core.separate(np.ascontiguousarray(rows.T) if is_tall else rows, weight)
        low_rank, sparse = (np.ascontiguousarray(part.T) if is_tall else part for part in parts)
        try:
            mean, spectrum = _core.fit_low_rank(low_rank, settings["n_components"] or 1.0)
        except _core.InputError as error:
            if stack.count > 1 and not np.ptp(low_rank, axis=0).any() and np.ptp(rows, axis=0).any():
                raise _core.InputError(f"with sparsity={weight:.3g}, all that varies is sparse: raise it") from error
            raise
        kept = tuple(part.astype(stack.dtype, copy=False) for part in (low_rank, sparse))
        self._keep(stack, mean, [Spectrum(*spectrum)], None, iterations=rounds, parts=kept)
        return self

    def _record(self) -> Record:
        return super()._record() | {"parts": list(self._fitted.parts) or None}

    def _state_from(self, record: Fields) -> Decomposed:
        state = super()._state_from(record)
        if state.spectra is None:
            raise ValueError("a RobustPCA must have its components")
        if record["parts"] is None:
            return state
        parts, shape = record.items("parts", 2), (state.images, math.prod(state.shape))
        return state._replace(parts=tuple(parts.array(place, *shape, types=FLOATS) for place in "01"))

    def _part(self, place: int) -> Array:
        if not (state := self._fitted).parts:
            raise AttributeError("a recognizer keeps no pictures: fit a RobustPCA by itself to see their two parts")
        return state.parts[place].reshape(-1, *state.shape)

    @property
    def low_rank_(self) -> Array:
        """The fitted images without their outliers, in their shape."""
        return self._part(0)

    @property
    def sparse_(self) -> Array:
        """The outliers. With ``low_rank_`` they add up to the images, to within 1e-7 of those images' norm."""
        return self._part(1)

    @property
    def n_iter_(self) -> int:
        return self._fitted.iterations
