"""Eigenfaces (Turk and Pentland, 1991)."""

from typing import Any, Self

import numpy as np

from .. import _core
from .._base import checks
from .._base.stack import Stack, empty
from .._base.sums import Side, Sums, pixel_sides
from .._base.types import Amount, Array, Images, Shape
from .decomposition import Spectrum
from .face_space import FaceSpace, residual_lengths, small_blocks
from .streaming import Streaming

#: Up to this many pixels the sums take at most 8 MB, so they are kept for a later partial_fit.
_SMALL_SUMS = 1024


class Eigenfaces(FaceSpace, Streaming):
    """Principal components of flattened images.

    Parameters
    ----------
    n_components
        A count, a fraction of the variance (the fewest components that reach it), None for the
        numerical rank, or ``"mle"`` for the count that the data make likeliest (Minka, 2000).
    whiten
        Scale the features to unit variance. A direction of zero variance gives zeros.
    standardize
        Divide each centred image by its own standard deviation over its pixels.
    skip
        Drop this many leading components, which mostly model the lighting. ``n_components`` counts
        those after them.
    solver
        ``"gram"`` (a thin SVD), ``"covariance"``, ``"passes"`` (no square matrix), or ``"auto"``.
    dtype
        The type of the results: float32, which is quicker, or float64. By default, float32 only for float32 input.

    Examples
    --------
    >>> images = np.random.default_rng(0).integers(0, 256, (20, 8, 6), dtype=np.uint8)
    >>> model = Eigenfaces(5).fit(images)
    >>> model.transform(images).shape, model.eigenfaces_.shape
    ((20, 5), (5, 8, 6))
    """

    _summed_with = ("standardize",)

    def __init__(
        self,
        n_components: Amount | str = None,
        *,
        whiten: bool = False,
        standardize: bool = False,
        skip: int = 0,
        solver: str = "auto",
        dtype: Any = None,
    ) -> None:
        self.n_components = n_components
        self.whiten = whiten
        self.standardize = standardize
        self.skip = skip
        self.solver = solver
        self.dtype = dtype

    def _settings(self) -> dict[str, Any]:
        checks.one_of("solver", self.solver, ("auto", "gram", "covariance", "passes"))
        return {
            "n_components": "mle" if str(self.n_components) == "mle" else checks.amount(self.n_components),
            "whiten": checks.flag("whiten", self.whiten),
            "standardize": checks.flag("standardize", self.standardize),
            "skip": checks.whole_number("skip", self.skip, least=0),
        }

    def fit(self, X: Images, y: Any = None) -> Self:
        """Learn from images of shape (N, H, W) or (N, D)."""
        settings, stack = self._settings(), Stack(X)
        is_single, stack = stack.dtype == np.float32, self._with_result_type(stack)
        if self.solver == "covariance":
            pixel_sides(stack.size)
        source, divisor, zero = (stack.narrowed(), 1, 0) if self.standardize else stack.as_scaled_bytes()
        mean, (variances, vectors, total), fields = _core.fit_eigenfaces(
            source,
            _to_solve(settings, stack.count, stack.size),
            settings["skip"],
            settings["standardize"],
            self.solver,
            is_single and stack.dtype == np.float32,
        )
        mean, spectrum = (mean - zero) / divisor, Spectrum(variances / divisor**2, vectors, total / divisor**2)
        kept = _with_rest(_kept(spectrum, settings, stack.count), stack, mean, settings)
        keeps_sums = self.solver == "covariance" or stack.size <= _SMALL_SUMS
        self._keep(stack, mean, [kept], Sums(*fields).rescaled(divisor, zero) if fields and keeps_sums else None)
        return self

    def _sides(self, stack: Stack) -> list[Side]:
        if self.standardize:
            raise ValueError(
                "standardize=True needs the final mean before the first product, so it cannot stream: "
                "pass a memmap, HDF5 or Zarr array to fit instead"
            )
        return pixel_sides(stack.size, copies=2 if self._state is None else 1)

    def _solve(self, sums: Sums, shape: Shape, settings: dict[str, Any]) -> list[Any]:
        solved = _core.solve_eigenfaces(sums, _to_solve(settings, sums.images, sums.first.size), settings["skip"])
        return [_kept(Spectrum(*solved), settings, sums.images)]

    def score_samples(self, X: Images) -> Array:
        """Each image's log-likelihood under probabilistic PCA, (N,). No D × D matrix is formed."""
        stack, (variances, noise) = self._stack(X), self._gaussian(needs_density=True)
        blocks = (self._decomposed(rows, np.dtype(float)) for rows in small_blocks(stack))
        scores = [_core.log_densities(*parts, variances.tolist(), noise, stack.size) for parts in blocks]
        return np.concatenate(scores).astype(stack.dtype)

    def score(self, X: Images, y: Any = None) -> float:
        """The images' mean log-likelihood."""
        return float(self.score_samples(X).mean(dtype=float))

    def get_covariance(self) -> Array:
        """The model's (D, D) covariance: the components' variances along them, and ``noise_variance_`` elsewhere."""
        variances, noise = self._gaussian()
        return self._along_and_across(variances, noise)

    def get_precision(self) -> Array:
        """The inverse of ``get_covariance()``."""
        variances, noise = self._gaussian(needs_density=True)
        return self._along_and_across(1 / variances, 1 / noise if noise else 0)

    def _gaussian(self, needs_density: bool = False) -> tuple[Array, float]:
        """The variances along the components, and the noise variance."""
        state, spectrum, noise = self._fitted, self._spectra[0], self.noise_variance_
        if state.settings["standardize"]:
            raise ValueError("with standardize=True the model is no Gaussian of the images, so it has no likelihood")
        variances = np.maximum(spectrum.variances, noise)
        if needs_density and not (variances[-1] and (noise or len(variances) == state.mean.size)):
            raise ValueError(
                "these components leave no variance for the noise, so the model has no density: keep fewer"
            )
        return variances, noise

    def _along_and_across(self, along: Array, across: float) -> Array:
        basis = self._spectra[0].vectors
        matrix = empty((basis.shape[1],) * 2, self._fitted.dtype)
        _core.expand(np.ascontiguousarray(basis.T * (along - across)), basis, np.zeros(len(matrix)), matrix)
        matrix.flat[:: len(matrix) + 1] += across
        return matrix

    @property
    def noise_variance_(self) -> float:
        """The mean of the min(N, D) − k variances that were not kept."""
        state, spectrum = self._fitted, self._spectra[0]
        others = min(state.images, state.mean.size) - len(spectrum.variances)
        is_rounding = spectrum.measured_rest is None and spectrum.rest < 1e-13 * spectrum.total
        return 0.0 if is_rounding or not others else spectrum.rest / others


def _to_solve(settings: dict[str, Any], count: int, size: int) -> Amount:
    amount: Amount | str = settings["n_components"]
    if not isinstance(amount, str):
        return amount
    if count < size or settings["skip"]:
        raise ValueError(
            f'n_components="mle" needs no skip, and as many images as pixels: got {count} of {size} pixels'
        )
    return None


def _kept(spectrum: Spectrum, settings: dict[str, Any], count: int) -> Spectrum:
    if settings["n_components"] != "mle":
        return spectrum.skipping(settings["skip"])
    variances, vectors = spectrum[:2]
    rank = _core.likeliest_rank(np.pad(variances, (0, vectors.shape[1] - len(variances))).tolist(), count)
    return Spectrum(variances[:rank], vectors[:rank].copy(), spectrum.total, 0.0, float(variances[rank:].sum()))


def _with_rest(spectrum: Spectrum, stack: Stack, mean: Array, settings: dict[str, Any]) -> Spectrum:
    """Beside a huge variance, the total less the kept ones has no digits left. Then the rest is measured."""
    is_truncated = settings["n_components"] not in (None, "mle") and spectrum.variances[-1] > 0
    if (
        not is_truncated
        or settings["standardize"]
        or len(spectrum.variances) >= min(stack.count - 1, stack.size)
        or spectrum.rest > 1e-6 * spectrum.total
    ):
        return spectrum
    rest = 0.0
    for rows in small_blocks(stack):
        features = _core.project(rows, mean, None, spectrum.vectors, False)
        rest += float(np.square(residual_lengths(rows, features, spectrum.vectors, mean, np.dtype(float))).sum()) / (
            stack.count - 1
        )
    # A product would wake OpenBLAS's threads, whose spinning then slows our own.
    rounding = (64 * np.finfo(float).eps) ** 2 * (spectrum.total + float(np.square(mean).sum()))
    return spectrum._replace(measured_rest=rest if rest > rounding else 0.0)
