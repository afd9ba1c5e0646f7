"""The one rule that sets every threshold. docs/thresholds.md explains it; benches/calibration.py fits it."""

import math
from statistics import NormalDist
from typing import NamedTuple, Self

from .._base.types import Array

#: The default false-accept rate.
USUAL_RATE = 0.01
#: The usual spread of the logarithms of impostor distances, and how many people's measurements it counts as.
USUAL_SPREAD, USUAL_SPREAD_WEIGHT = 0.058, 12.0
#: That spread in a subspace of one dimension.
LINE_SPREAD = 1.0
#: Two pictures of one person count as one, if they are within this share of the distance between people.
NEAR_COPY = 0.35


class Prior(NamedTuple):
    """What features know of their distances before any has been measured."""

    #: Of the normal curve that gives the ceiling, if the distance has a fixed scale.
    mean: float = math.inf
    deviation: float = 0.0
    #: The least that genuine distances can make of a threshold, and the multiple of their median that counts.
    floor: float = 0.0
    genuine_margin: float = 1.0
    #: The spread of the logarithms of impostor distances.
    spread: float = USUAL_SPREAD

    @classmethod
    def of_subspace(cls, dimensions: int, rate: float) -> Self:
        """For a plain metric that nothing confirms. The fewer the dimensions, the nearer a stranger comes by chance."""
        spread = max(USUAL_SPREAD, LINE_SPREAD / math.sqrt(dimensions))
        # Strangers may then be as near as a person's own pictures.
        return cls(genuine_margin=math.exp(-spreads_below_median(rate) * spread), spread=spread)

    def ceiling(self, rate: float, people: int) -> float:
        """Each person is a chance of a false match. Half the rate is left for what the curve does not foresee."""
        return self.mean + self.deviation * NormalDist().inv_cdf(max(rate / (2 * people), 1e-300))


class Calibration(NamedTuple):
    """Distances that were measured in fits without some of the people. Each array ascends."""

    #: The people who were measured, and how many of them a fit had on average.
    people: int
    gallery_people: float
    #: A picture can be this far from itself.
    rounding: float
    #: From impostors to the nearest template, and between pictures of two people.
    impostors: Array
    pairs: Array
    #: From pictures to their own person's nearest.
    genuine: Array
    #: The templates that seemed misfiled, from which the scorer learnt nothing.
    set_aside: Array

    def threshold(self, rate: float, prior: Prior, people: int) -> float:
        """For a search among this many people."""
        return self._rule(
            self.impostors, rate / max(people / self.gallery_people, 1), prior, prior.ceiling(rate, people)
        )

    def pair_threshold(self, rate: float, prior: Prior) -> float:
        return self._rule(self.pairs, rate, prior, prior.ceiling(rate, 1))

    def _rule(self, impostors: Array, rate: float, prior: Prior, ceiling: float) -> float:
        genuine = _quantile(self.genuine, 0.5) if len(self.genuine) else 0
        threshold = max(prior.floor, prior.genuine_margin * genuine)
        if len(impostors):
            median, spread = log_bulk(impostors, self.rounding)
            spread += (prior.spread - spread) * USUAL_SPREAD_WEIGHT / (USUAL_SPREAD_WEIGHT + self.people)
            # A person is compared with each other one both ways, and once with their own pictures. Features without
            # a fixed scale have learnt those pictures, and so flatter them.
            own = 1 / (2 * self.people - 1) if genuine and math.isfinite(ceiling) else 0
            threshold = threshold**own * math.exp(median - spreads_below_median(rate) * spread) ** (1 - own)
        return max(self.rounding, min(threshold, ceiling))


def _quantile(ascending: Array, share: float) -> float:
    below, part = divmod(share * (len(ascending) - 1), 1)
    return float((1 - part) * ascending[int(below)] + part * ascending[int(below) + (part > 0)])


def log_bulk(ascending: Array, least: float) -> tuple[float, float]:
    """The median of their logarithms, and the spread that the lowest decile shows. A few slips move neither far."""
    decile, median = (math.log(max(_quantile(ascending, share), least)) for share in (0.1, 0.5))
    return median, (median - decile) / spreads_below_median(0.1)


def spreads_below_median(share: float) -> float:
    """Where this share of impostors lies. The nearest of many follow Weibull's law, so their logarithms Gumbel's."""
    return math.log(math.log(0.5) / math.log1p(-min(max(share, 1e-300), 0.999)))
