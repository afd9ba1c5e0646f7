"""Iterated two-sided PCA."""

import facepca_rs as fp
import numpy as np
import pytest
import zarr
from facepca_rs import reference
from hypothesis import given
from hypothesis import strategies as st
from strategies import SHAPES, assert_close, noise


@given(SHAPES, st.integers(0, 2**32), st.sampled_from([(), (3,)]), st.integers(1, 3))
def test_iterating_equals_the_reference(shape, seed, channels, rounds):
    images = noise((*shape, *channels), seed)
    model = fp.TwoDPCA((3, 2), side="both", max_iter=rounds).fit(images)
    expected = reference.TwoDPCA((3, 2), "both", model.n_iter_).fit(images)
    assert 1 <= model.n_iter_ <= rounds
    assert_close(model.reconstruct(images), expected.reconstruct(images), 1e-8)


def test_the_error_never_rises_and_the_iteration_stops(drawn):
    models = [fp.TwoDPCA((4, 3), side="both", max_iter=rounds).fit(drawn.images) for rounds in (0, 1, 2, 3, 500)]
    errors = [np.sum((model.reconstruct(drawn.images) - drawn.images) ** 2) for model in models]
    assert errors == sorted(errors, reverse=True) and errors[-1] < errors[0] and models[-1].n_iter_ < 500


def test_iterating_reads_lazy_sources_and_cannot_stream(drawn, tmp_path):
    model = fp.TwoDPCA((4, 3), side="both", max_iter=3)
    expected = model.fit(drawn.images).transform(drawn.images)
    fp.save(model.fit(zarr.array(drawn.images, chunks=(16, -1, -1))), tmp_path / "m")
    assert_close(fp.load(tmp_path / "m").transform(drawn.images), expected, 1e-10)
    with pytest.raises(ValueError, match="cannot stream"):
        fp.TwoDPCA(2, side="both", max_iter=1).partial_fit(drawn.images)
