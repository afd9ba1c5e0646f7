"""From a sample of impostors' distances to a threshold."""

import numpy as np
import pytest
from facepca_rs.scoring.thresholds import Calibration, Prior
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
NOTHING = np.empty(0)
USUAL = np.linspace(0.95, 1.3, 100)


def measured(impostors, people=100, genuine=NOTHING):
    return Calibration(people, people, 1e-6, np.sort(impostors), np.sort(impostors), genuine, NOTHING)


@pytest.mark.parametrize("count", [60, 300, 3000])
@pytest.mark.parametrize("family", FAMILIES)
def test_the_rate_holds_for_samples_of_any_family(random, family, count):
    samples = FAMILIES[family].rvs((200, count), random_state=random)
    thresholds = [measured(sample).threshold(0.01, Prior(), 100) for sample in samples]
    assert FAMILIES[family].cdf(thresholds).mean() < 0.015
    # Strictness has its price too. A hard lower edge, as the uniform has, costs most.
    assert np.mean(thresholds) > 0.75 * FAMILIES[family].ppf(0.01)


@pytest.mark.xfail(strict=True, reason="the rule reads the bulk alone")
def test_look_alikes_tighten_the_threshold(random):
    """One impostor in fifty is much nearer than the bulk foresees."""
    samples = random.normal(np.where(random.random((200, 300)) < 0.02, 0.8, 1), 0.03)
    assert np.mean([np.mean(samples < measured(sample).threshold(0.01, Prior(), 100)) for sample in samples]) < 0.015


def test_the_threshold_follows_the_camera_from_two_people_on():
    near, far = (measured(level * USUAL, 2).threshold(0.01, Prior(), 2) for level in (0.6, 1))
    assert near == pytest.approx(0.6 * far)


def test_a_few_very_near_impostors_hardly_move_it():
    clean, slipped = (measured(np.r_[USUAL, slips]).threshold(0.01, Prior(), 100) for slips in ([], [0, 0.1, 0.3]))
    assert clean > slipped > 0.97 * clean


def test_measurements_never_loosen_the_ceiling():
    prior = Prior(mean=1.0, deviation=0.1)
    assert measured(2 * USUAL).threshold(0.01, prior, 5) == pytest.approx(1 + 0.1 * stats.norm.ppf(0.001))


def test_a_larger_gallery_tightens_the_threshold():
    small, large = (measured(USUAL, 20).threshold(0.01, Prior(), people) for people in (20, 200))
    assert large < small


@pytest.mark.parametrize(("genuine", "expected"), [([], 0.6), ([0.2], 0.6), ([0.6, 0.7, 0.8], 0.7), ([2.0], 0.9)])
def test_without_impostors_the_genuine_distance_stands_in(genuine, expected):
    assert measured(NOTHING, 1, np.array(genuine)).threshold(0.01, Prior(0.9, floor=0.6), 1) == expected


@pytest.mark.parametrize("dimensions", [1, 2, 4])
def test_few_dimensions_let_no_more_strangers_in(random, dimensions):
    """Strangers lie anywhere, and as near to a template as the person's own pictures do."""
    genuine, strangers = np.sort(np.linalg.norm(random.normal(size=(2, 5000, dimensions)), axis=2))
    threshold = measured(NOTHING, 1, genuine).threshold(0.01, Prior.of_subspace(dimensions, 0.01), 1)
    assert np.mean(strangers <= threshold) < 0.02


@pytest.mark.parametrize("people", [2, 3, 50])
def test_own_pictures_count_for_less_the_more_people_there_are(people):
    prior = Prior(2.0, floor=0.1)
    near, far = (measured(USUAL, people, np.array([own])).threshold(0.01, prior, people) for own in (0.4, 0.8))
    assert far / near == pytest.approx(2 ** (1 / (2 * people - 1)))
