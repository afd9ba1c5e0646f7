"""From impostors' distances and a prior, the largest distance at which a match is accepted."""

import math
from typing import NamedTuple

import numpy as np

from .._base.types import Array

#: With this many people, the measured impostors and the prior count the same: as a rule, and where they come
#: nearer than a prior from other cameras expects.
_EVEN_AT, _WARNING_EVEN_AT = 7, 5
#: The priors are for this many pictures a person.
USUAL_PICTURES = 5
#: Few people seldom include the look-alikes that make the tail. Up to this many, half the rate is aimed at.
_HALF_RATE_UP_TO = 20
#: Impostor distances below this share of their median are one person under two names, and are left out.
_MISTAKE = 0.4
#: A few look-alikes may tighten what the bulk of the impostors says by this factor at most.
_MOST_TIGHTENING = 0.85
#: Genuine distances below this share of impostors' come from a burst or copies, and say nothing of another day.
_BURST = 0.15
#: The power of the rate by which a prior for 1 % moves. benches/calibration.py measures it.
RATE_POWER = 0.045


class Prior(NamedTuple):
    """What is known before any impostor has been measured, at a rate of 1 %."""

    #: Strangers from any camera stay beyond this. Measurements can only tighten it.
    ceiling: float
    #: Where people's own pictures are unusually alike, so are strangers': accept this multiple of the genuine distance.
    genuine_margin: float
    #: The least that genuine distances can make of the prior.
    floor: float = 0.0


class Calibration(NamedTuple):
    #: The people who were measured.
    people: int
    #: The mean size of the galleries that impostors were measured against.
    gallery_people: float
    gallery_templates: float
    #: A picture can be this far from itself.
    rounding: float
    #: Ascending distances: from impostors to the nearest template; between pictures of two people; and, for few
    #: people, from a picture to its own person's nearest.
    impostors: Array
    pairs: Array
    genuine: Array

    def threshold(self, rate: float, prior: Prior, labels: Array) -> float:
        """For a search of a gallery with these labels, in which each person or picture is a chance of a false match."""
        load = max(len(np.unique(labels)) / self.gallery_people, len(labels) / self.gallery_templates, 1)
        return self._combine(self.impostors, rate, load, prior)

    def pair_threshold(self, rate: float, prior: Prior) -> float:
        return self._combine(self.pairs, rate, 1, prior)

    @property
    def _warning_weight(self) -> float:
        """Few impostors may lack the look-alikes, but those that came near are real, the more so in more pictures."""
        pictures = max(self.gallery_templates / self.gallery_people / USUAL_PICTURES, 1)
        odds = pictures * math.pow((self.people - 1) / (_WARNING_EVEN_AT - 1), 1.5)
        return odds / (1 + odds)

    def _combine(self, impostors: Array, rate: float, load: float, prior: Prior) -> float:
        caution = 1 + min(_HALF_RATE_UP_TO / self.people, 1) ** 2
        measured = lower_quantile(impostors, rate / (load * caution), self.rounding)
        apart = min(prior.ceiling, float(np.median(self.impostors)) if len(self.impostors) else math.inf)
        genuine = self.genuine[self.genuine > max(self.rounding, _BURST * apart if math.isfinite(apart) else 0)]
        from_genuine = prior.genuine_margin * float(np.quantile(genuine, 0.9)) if len(genuine) else math.inf
        at_rate = (_hazard(rate) / _hazard(0.01)) ** RATE_POWER
        expected = at_rate * min(prior.ceiling, max(from_genuine, prior.floor))
        if measured is None or math.isinf(expected):
            # With no evidence at all, only an enrolled picture itself is accepted.
            combined = measured or (expected if math.isfinite(expected) else 0)
        else:
            weight = evidence_weight(self.people)
            if measured < expected and math.isfinite(prior.ceiling):
                weight = max(weight, self._warning_weight)
            combined = expected ** (1 - weight) * measured**weight
        return max(self.rounding, min(combined, at_rate * prior.ceiling))


def evidence_weight(people: int) -> float:
    """How much the impostors count against the prior. With few people, their tail is mostly chance."""
    return (people - 1) ** 3 / ((people - 1) ** 3 + (_EVEN_AT - 1) ** 3)


def lower_quantile(distances: Array, share: float, rounding: float = 0.0) -> float | None:
    """The distance that this share of such impostors come within, or None if there are none.

    A small share rests on a few look-alikes, or on none. So it is read from a Weibull curve, which the
    minima of many positive values follow, through the sample's first decile and its median.
    """
    distances = distances[distances > rounding]
    if not len(distances):
        return None
    distances = distances[distances >= _MISTAKE * np.median(distances)]
    counted, decile, median = np.quantile(distances, [share, 0.1, 0.5]).tolist()
    if share >= 0.1 or share * len(distances) >= 10:
        return float(counted)
    power = math.log(_hazard(share) / _hazard(0.1)) / math.log(_hazard(0.1) / _hazard(0.5))
    fitted = decile * (decile / median) ** power
    return float(min(fitted, max(counted, _MOST_TIGHTENING * fitted)))


def _hazard(share: float) -> float:
    return -math.log1p(-min(max(share, 1e-300), 0.999))
