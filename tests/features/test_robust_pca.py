"""Principal component pursuit."""

import facepca_rs as fp
import numpy as np
import pytest
from facepca_rs import plot, reference
from hypothesis import assume, given
from hypothesis import strategies as st
from strategies import assert_close, layouts, result_type, stacks


def planted(random, count, size, rank, share):
    low_rank = random.normal(size=(count, rank)) @ random.normal(size=(rank, size))
    return low_rank, np.where(random.random((count, size)) < share, random.choice([-20, 20], (count, size)), 0)


@given(stacks(most_side=25), layouts(), st.none() | st.floats(0.1, 1))
def test_the_parts_are_the_references(images, layout, sparsity):
    expected = reference.RobustPCA(sparsity=sparsity).fit(images)
    scale = np.abs(images.astype(float)).max()
    assume(np.ptp(expected.low_rank_, axis=0).max() > 1e-6 * scale)
    model = fp.RobustPCA(sparsity=sparsity).fit(layout(images))
    assert model.low_rank_.dtype == model.sparse_.dtype == model.components_.dtype == result_type(images)
    # Either may end a round sooner, and a round moves them by about the tolerance of the whole.
    assert_close(model.low_rank_, expected.low_rank_, 1e-6, np.linalg.norm(images.astype(float)))
    assert_close(model.sparse_, expected.sparse_, 1e-6, np.linalg.norm(images.astype(float)))
    assert abs(model.n_iter_ - expected.n_iter_) <= 1


@pytest.mark.parametrize(("count", "size"), [(120, 700), (700, 120), (150, 150)])
@pytest.mark.parametrize("scale", [1, 1e-100, 1e100])
def test_planted_parts_are_recovered(random, count, size, scale):
    low_rank, sparse = planted(random, count, size, 4, 0.05)
    model = fp.RobustPCA().fit(scale * (low_rank + sparse))
    assert_close(model.low_rank_ / scale, low_rank, 1e-4)
    np.testing.assert_array_equal(np.abs(model.sparse_ / scale) > 1e-3, sparse != 0)
    assert model.n_components_ == 4
    assert_close(model.reconstruct(scale * low_rank) / scale, low_rank, 1e-4)


def test_its_components_are_the_eigenfaces_of_the_low_rank_part(drawn):
    model = fp.RobustPCA(5).fit(drawn.images)
    plain = fp.Eigenfaces(5).fit(model.low_rank_)
    np.testing.assert_array_equal(model.eigenfaces_, plain.eigenfaces_)
    np.testing.assert_array_equal(model.transform(drawn.images), plain.transform(drawn.images))
    assert np.linalg.norm(model.low_rank_ + model.sparse_ - drawn.images) <= 1e-7 * np.linalg.norm(drawn.images)
    assert len(plot.separation(model, [3]).axes[0].images) == 3


def test_a_model_file_holds_both_parts_and_a_recognizer_neither(drawn, tmp_path):
    fp.save(model := fp.RobustPCA(sparsity=0.05).fit(drawn.images), tmp_path / "model")
    loaded = fp.load(tmp_path / "model")
    assert (loaded.get_params(), loaded.n_iter_) == (model.get_params(), model.n_iter_)
    for name in ("low_rank_", "sparse_", "components_"):
        np.testing.assert_array_equal(getattr(loaded, name), getattr(model, name), strict=True)
    fp.save(fp.FaceRecognizer("robustpca").fit(drawn.images, drawn.labels), tmp_path / "model")
    assert fp.load(tmp_path / "model").score(drawn.images, drawn.labels) == 1
    with pytest.raises(AttributeError, match="keeps no pictures"):
        _ = fp.load(tmp_path / "model").features_.low_rank_


@pytest.mark.parametrize(
    ("images", "options", "cause"),
    [
        (np.zeros((5, 4, 4)), {}, "no variance"),
        (np.ones((1, 4, 4)), {}, "at least 2"),
        (np.full((5, 4, 4), np.nan), {}, "NaN"),
        (np.eye(9), {"sparsity": 1e-3}, "all that varies is sparse"),
        (np.eye(9), {"sparsity": 0}, "above 0"),
    ],
)
def test_bad_input_names_its_cause(images, options, cause):
    with pytest.raises(ValueError, match=cause):
        fp.RobustPCA(**options).fit(images)


@pytest.mark.parametrize(
    ("model", "shape", "stage"),
    [(fp.RobustPCA(), (300, 100, 100), "Separating"), (fp.TwoDPCA(norm="l1"), (1000, 100, 100), "Finding components")],
)
def test_the_robust_forms_report_progress_and_can_be_stopped(random, model, shape, stage):
    def stop(reported, fraction):
        if reported == stage and 0 <= fraction < 1:
            raise KeyError(stage)

    with pytest.raises(KeyError), fp.progress(stop):
        model.fit(random.integers(0, 256, shape, np.uint8))
    assert not hasattr(model, "n_components_")


@pytest.mark.parametrize("model", [fp.RobustPCA(5), fp.TwoDPCA(5, norm="l1")])
def test_the_robust_forms_have_the_same_bits_on_any_threads(model):
    images, results = fp.synthetic_faces(12, 10).images, []
    try:
        for threads in (1, 3):
            fp.set_num_threads(threads)
            results.append(model.fit_transform(images))
    finally:
        fp.set_num_threads(None)
    np.testing.assert_array_equal(*results)
