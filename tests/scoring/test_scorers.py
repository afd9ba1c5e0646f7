"""The distances between templates, and which templates a scorer learns from."""

import numpy as np
import pytest
from facepca_rs import _core
from facepca_rs.features.sface import templates_of
from facepca_rs.reference.recognition import whitened_distances
from facepca_rs.scoring.base import Templates
from facepca_rs.scoring.embedding import EmbeddingScorer, qualities
from facepca_rs.scoring.metric import MetricScorer
from facepca_rs.scoring.whitened import WhitenedScorer
from hypothesis import assume, given
from hypothesis import strategies as st


@given(st.integers(1, 6), st.integers(1, 40), st.integers(2, 60), st.integers(1, 9), st.floats(0.3, 3))
def test_the_default_distance(people, count, length, asked, unit):
    random = np.random.default_rng([people, count, length])
    labels = np.unique(random.integers(people, size=count), return_inverse=True)[1]
    known = (random.integers(60, 140, (people, length))[labels] + random.integers(0, 100, (count, length))).astype("u1")
    # Strangers, copies and near copies.
    unknown = np.vstack([random.integers(60, 190, (asked, length), "u1"), known[:2], known[-2:] + 3])
    gallery, probes = (
        Templates(rows, 1400 * unit * length * random.uniform(0.5, 2, len(rows))) for rows in (known, unknown)
    )
    scorer = WhitenedScorer(gallery, labels)
    assume(len(scorer.sample) == count)
    expected = whitened_distances(known, gallery.units, labels, unknown, probes.units)
    np.testing.assert_allclose(scorer.table(probes), expected, rtol=1e-6, atol=1e-7)
    np.testing.assert_allclose(scorer.table(probes[:1]), expected[:1], rtol=1e-6, atol=1e-7)
    np.testing.assert_allclose(scorer.paired(probes, gallery[[0] * len(probes)]), expected[:, 0], rtol=1e-6, atol=1e-7)


def test_a_fold_gives_the_distances_of_a_scorer_that_never_saw_its_probes(random):
    people = np.arange(30) // 5
    rows = (random.integers(60, 140, (6, 50))[people] + random.integers(0, 100, (30, 50))).astype("u1")
    gallery, learnt = Templates(rows, np.full(30, 7e4)), people < 5
    without = WhitenedScorer(gallery[learnt], people[learnt])
    # A fold keeps the whole gallery's centring.
    whole = WhitenedScorer(gallery, people)
    without._settings = whole._settings
    without._learn(without._products)
    table = whole._held_out_table(learnt, np.flatnonzero(~learnt))
    np.testing.assert_allclose(table[:, learnt], without.table(gallery[~learnt]), rtol=1e-9)


@pytest.mark.parametrize("count", [1, 9])
def test_byte_products_do_not_wrap(count):
    templates = np.full((count, 70_000), 255, np.uint8)
    assert (_core.byte_products(templates, templates) == 70_000 * 255**2).all()
    assert (_core.paired_byte_products(templates, templates) == 70_000 * 255**2).all()


@pytest.mark.parametrize(("frames", "jitter", "sampled"), [(3, 0, 1), (3, 0.01, 3), (50, 0.01, 1), (50, 1, 50)])
def test_copies_and_bursts_are_sampled_once(random, frames, jitter, sampled):
    burst = random.normal(size=40) + random.normal(0, jitter, (frames, 40))
    people = np.r_[np.zeros(frames, int), np.arange(1, 9)]
    scorer = MetricScorer(Templates.plain(np.vstack([burst, random.normal(size=(8, 40))])), people, "euclidean")
    assert np.bincount(people[scorer.sample]).tolist() == [sampled] + [1] * 8
    assert np.sum(people[scorer.probes] == 0) == (1 if jitter < 1 else frames)


def test_a_slow_turn_of_the_head_is_not_one_picture(random):
    turn = np.linspace(0, 3, 100)[:, None] * random.normal(size=40)
    people = np.r_[np.zeros(100, int), np.arange(1, 9)]
    scorer = MetricScorer(Templates.plain(np.vstack([turn, random.normal(size=(8, 40))])), people, "euclidean")
    assert 3 <= np.sum(people[scorer.probes] == 0) <= 10


def test_pooled_views_lose_their_noise_and_keep_their_quality(random):
    face = random.normal(size=128)
    views = templates_of((0.5 * face + 0.5 * random.normal(size=(10, 128))).astype(np.float32))
    scorer = EmbeddingScorer(templates_of(2 * face[None].astype(np.float32)), np.zeros(1, int))
    assert scorer.table(scorer.pooled(views)) < scorer.table(views).min()
    assert qualities(scorer.pooled(views)) == pytest.approx(qualities(views).mean()) != 1
