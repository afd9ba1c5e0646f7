"""What follows from genuine and impostor distances, and from a share of successes."""

from functools import cached_property

import numpy as np

from .._base.types import Array

#: The standard deviations that a 95 % interval reaches to either side.
Z95 = 1.959963984540054


def wilson_interval(share: float, count: int) -> tuple[float, float]:
    """At 95 %."""
    z = Z95
    half = z * (share * (1 - share) / count + (z / count / 2) ** 2) ** 0.5
    middle, scale = share + z * z / count / 2, 1 + z * z / count
    return min(max((middle - half) / scale, 0.0), share), max(min((middle + half) / scale, 1.0), share)


class VerificationCurves:
    genuine: Array
    impostor: Array

    @cached_property
    def roc(self) -> tuple[Array, Array, Array]:
        """False-accept rates, true-accept rates and their thresholds, for claims to be a given person."""
        if not len(self.impostor):
            raise ValueError("a ROC curve needs at least 2 enrolled people")
        thresholds = np.concatenate([[-np.inf], np.unique(np.concatenate([self.genuine, self.impostor]))])
        false, true = (
            np.searchsorted(np.sort(side), thresholds, "right") / len(side) for side in (self.impostor, self.genuine)
        )
        return false, true, thresholds

    @property
    def auc(self) -> float:
        false, true, _ = self.roc
        return float(np.trapezoid(true, false))

    @property
    def eer(self) -> float:
        """The equal error rate: where the ROC curve has as many false accepts as false rejects."""
        false, true, _ = self.roc
        return float(np.interp(1, false + true, false))

    @property
    def eer_interval(self) -> tuple[float, float]:
        """Wilson's 95 % interval on the scarcer kind of claim alone, so it errs on the wide side."""
        return wilson_interval(self.eer, min(self._independent_claims, len(self.impostor)))

    @property
    def _independent_claims(self) -> int:
        return len(self.genuine)
