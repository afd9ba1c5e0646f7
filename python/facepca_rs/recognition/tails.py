"""From a sample of strangers' distances, the distance that only a small share of strangers come within."""

import numpy as np

from .._base.types import Array

#: The default features' distances differ little between face sets while they are not centred, as for few
#: people. One stranger in a hundred comes this near one picture; the distance falls by these powers of
#: the pictures a person and of the chances to match; and it is this share of the strangers' first quartile.
#: Measured on ORL, Yale, Yale B and Georgia Tech, and set near the strictest of them.
USUAL_DISTANCE, PER_PICTURE, PER_CHANCE, _OF_QUARTILE = 0.036, -0.19, -0.04, 0.83
#: Real look-alikes are nearer than a curve through the bulk foresees, by about this factor in the rate.
_CAUTION = 0.55
#: A few odd distances may tighten what the bulk says by this factor at most.
MOST_TIGHTENING = 0.85


def without_mistakes(distances: Array, rounding: float) -> Array:
    """The distances, ascending, less those so far below the rest that they are one person under two names."""
    distances = np.sort(distances[distances > rounding])
    if len(distances) < 3:
        return distances
    middle, high = np.quantile(distances, [0.5, 0.9])
    return distances[np.searchsorted(distances, middle * min((middle / high) ** 7, 0.7)) :]


def lower_quantile(ascending: Array, share: float, people: float) -> float:
    """The distance that this share of such a sample, of so many people, lies below; infinite for an empty one.

    A small share rests on a few look-alikes, or on none. So it is read from a Weibull curve, which
    the minima of many positive values follow, fitted to the middle of the sample.
    """
    count = len(ascending)
    if count < 2:
        return float(ascending[0]) * 0.5 if count else np.inf
    counted = float(np.quantile(ascending, share))
    if share * count >= 10 or share >= 0.5:
        return counted
    shares = np.linspace(0.1, 0.9, 17)
    slope, offset = np.polyfit(np.log(-np.log1p(-shares)), np.log(np.quantile(ascending, shares)), 1)
    # A curve through few points errs both ways, and erring loose costs more than erring strict saves.
    cautious = _CAUTION * share * min(1, count / 80) * min(1, people / 16)
    fitted = float(np.exp(offset) * (-np.log1p(-cautious)) ** slope)
    return float(np.clip(counted, MOST_TIGHTENING * fitted, fitted))


def adjusted_usual(usual: float, ascending: Array, people: int) -> float:
    """The 1 % distance where strangers are too few to have a tail: the more people, the more their bulk counts."""
    if not len(ascending):
        return usual
    quartile = float(np.quantile(ascending, 0.25))
    weight = (people - 1) / (people + 1)
    bulk = min(usual ** (1 - weight) * (_OF_QUARTILE * quartile) ** weight, 0.88 * quartile)
    return float(np.clip(0.95 * ascending[0], MOST_TIGHTENING * bulk, bulk))
