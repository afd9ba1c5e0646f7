"""From a sample of impostors' distances to a threshold."""

import numpy as np
import pytest
from facepca_rs.recognition.thresholds import Calibration, Prior, lower_quantile
from scipy import stats

FAMILIES = {
    "weibull": stats.weibull_min(20),
    "normal": stats.norm(1, 0.07),
    "lognormal": stats.lognorm(0.15),
    "gamma": stats.gamma(30),
    "logistic": stats.logistic(1, 0.04),
    "uniform": stats.uniform(0.7, 0.5),
    "chi": stats.chi(12),
}


@pytest.mark.parametrize("count", [60, 300, 3000])
@pytest.mark.parametrize("family", FAMILIES)
def test_the_rate_holds_for_samples_of_any_family(random, family, count):
    samples = FAMILIES[family].rvs((200, count), random_state=random)
    thresholds = [lower_quantile(sample, 0.01) for sample in samples]
    assert FAMILIES[family].cdf(thresholds).mean() < 0.015
    # Strictness has its price too. A hard lower edge, as the uniform has, costs most.
    assert np.mean(thresholds) > 0.75 * FAMILIES[family].ppf(0.01)


def test_look_alikes_tighten_the_threshold(random):
    """One impostor in fifty is much nearer than the bulk foresees."""
    samples = random.normal(np.where(random.random((200, 300)) < 0.02, 0.8, 1), 0.03)
    assert np.mean([np.mean(samples < lower_quantile(sample, 0.01)) for sample in samples]) < 0.015


def calibration(people, level):
    impostors = level * np.linspace(0.95, 1.3, 100)
    return Calibration(people, people, people, 1e-6, impostors, impostors, np.empty(0))


def test_the_prior_gives_way_to_measurements_without_a_cliff():
    prior, measured = Prior(1.0, 1.4), lower_quantile(calibration(1, 0.8).impostors, 0.01)
    found = np.array([calibration(count, 0.8).threshold(0.01, prior, np.arange(count)) for count in range(1, 150)])
    assert found[0] == 1 and found[-1] == pytest.approx(measured, rel=5e-3)
    assert (np.diff(found)[:10] < 0).all() and (np.abs(np.diff(found)) < (1 - measured) / 5).all()


def test_measurements_never_loosen_the_ceiling():
    assert calibration(50, 2).threshold(0.01, Prior(1.0, 1.4), np.arange(50)) == 1


def test_a_larger_gallery_tightens_the_threshold():
    small, large = (calibration(20, 0.8).threshold(0.01, Prior(1.0, 1.4), np.arange(count)) for count in (20, 200))
    assert large < small
