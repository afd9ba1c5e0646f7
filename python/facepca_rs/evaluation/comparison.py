"""Whether one method is better than another, on the same trials."""

from typing import NamedTuple

import numpy as np

from .._base.tables import Table
from .._base.types import Array
from .metrics import Z95
from .pairs import PairEvaluation
from .result import Evaluation


class Comparison(NamedTuple):
    #: The first accuracy minus the second, and its 95 % interval (Agresti and Min, 2005).
    difference: float
    interval: tuple[float, float]
    #: The chance of so large a difference, either way, between methods that are equally good.
    p_value: float
    #: The trials that only this method got right.
    only_first: int
    only_second: int

    def _table(self) -> Table:
        low, high = self.interval
        cells = [f"{100 * self.difference:+.1f}", f"{100 * low:+.1f} to {100 * high:+.1f}", f"{self.p_value:.2g}"]
        columns = ["Difference, points", "95 % interval", "p", "Only the first right", "Only the second right"]
        return Table(columns, [[*cells, self.only_first, self.only_second]])

    def __repr__(self) -> str:
        return self._table().text()

    def _repr_html_(self) -> str:
        return self._table().html()


def compare(a: Evaluation | PairEvaluation, b: Evaluation | PairEvaluation) -> Comparison:
    """A paired test of two evaluations that were made with the same images, protocol and seed.

    The trials of one image are not independent, so they count together. Where each image is tried once, this is
    McNemar's exact test.
    """
    if isinstance(a, Evaluation) and isinstance(b, Evaluation):
        are_paired = all(np.array_equal(getattr(a, name), getattr(b, name)) for name in ("labels", "folds", "probes"))
        images = np.unique(a.probes, return_inverse=True)[1]
    elif isinstance(a, PairEvaluation) and isinstance(b, PairEvaluation):
        are_paired, images = a.paths == b.paths, np.arange(len(a.paths))
    else:
        raise TypeError(f"expected two evaluations of one kind, got {type(a).__name__} and {type(b).__name__}")
    if not are_paired:
        raise ValueError("the evaluations have different trials: use the same images, protocol, repeats and seed")
    gains = a.correct.astype(int) - b.correct
    by_image = np.bincount(images, gains).astype(int)
    return Comparison(
        float(gains.mean()),
        _interval(by_image, np.bincount(images)),
        _sign_flip_test(by_image),
        int(np.sum(gains > 0)),
        int(np.sum(gains < 0)),
    )


def _interval(gains: Array, trials: Array) -> tuple[float, float]:
    # Half an image is added for each of the four outcomes, which keeps the interval honest when errors are few.
    usual = trials.mean()
    weights = np.r_[np.ones(len(gains)), 0.5, 0.5, 1]
    gains, trials = np.r_[gains, usual, -usual, 0], np.r_[trials, usual, usual, usual]
    middle = weights @ gains / (weights @ trials)
    half = Z95 * np.sqrt(weights @ (gains - middle * trials) ** 2) / (weights @ trials)
    return max(float(middle - half), -1.0), min(float(middle + half), 1.0)


def _sign_flip_test(gains: Array) -> float:
    """Between equal methods, each image's gain is as likely to be a loss. The Fourier transform sums over all signs."""
    total = int(np.abs(gains).sum())
    angles = -2j * np.pi * np.fft.rfftfreq(total + 1)
    spectrum = np.ones_like(angles)
    for size, count in zip(*np.unique(np.abs(gains), return_counts=True), strict=True):
        spectrum *= ((1 + np.exp(angles * size)) / 2) ** count
    lesser_side = (total - abs(int(gains.sum()))) // 2
    tail = np.fft.irfft(spectrum, total + 1)[: lesser_side + 1].sum()
    # Below this, the transform's rounding is all that is left.
    return float(np.clip(2 * tail, 1e-12, 1))
