"""Generated image stacks, and comparisons that hold for repeated eigenvalues too."""

import numpy as np
from hypothesis import strategies as st

DTYPES = ["u1", "u1", "u1", "i1", "u2", "i4", "i8", "f4", "f8", "f8", ">f8", ">u2"]
LAYOUTS = {
    "c": np.ascontiguousarray,
    "fortran": np.asfortranarray,
    "reversed": lambda images: images[::-1, :, ::-1].copy()[::-1, :, ::-1],
    "strided": lambda images: images.repeat(2, axis=1)[:, ::2],
    "list": list,
}

SHAPES = st.tuples(st.integers(8, 20), st.integers(4, 12), st.integers(4, 12))


def noise(shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


@st.composite
def stacks(draw, dtypes=DTYPES, most_images=40, most_side=12):
    """(N, H, W) images that are not all the same, of any rank, some of them duplicates."""
    count = draw(st.integers(2, most_images))
    height, width = draw(st.integers(1, most_side)), draw(st.integers(1, most_side))
    dtype, random = (
        np.dtype(draw(st.sampled_from(dtypes))),
        np.random.default_rng(draw(st.integers(0, 2**32))),
    )
    rank = draw(st.integers(1, count))
    if dtype.kind == "f":
        rows = random.normal(size=(count, rank)) @ random.normal(size=(rank, height * width))
        rows += draw(st.sampled_from([0, 100]))
    else:
        low, high = (
            max(np.iinfo(dtype).min, -999),
            min(np.iinfo(dtype).max, draw(st.sampled_from([255, 60000]))),
        )
        distinct = random.integers(low, high, (rank + 1, height * width), endpoint=True)
        distinct[:2, 0] = low, high
        rows = distinct[np.arange(count) % (rank + 1)]
    return rows.reshape(count, height, width).astype(dtype)


def layouts():
    return st.sampled_from(sorted(LAYOUTS)).map(LAYOUTS.get)


def result_type(images):
    return np.float32 if images.dtype == np.float32 else np.float64


def tolerance(images):
    return 1e-5 if images.dtype == np.float32 else 1e-10


def assert_close(actual, expected, tolerance, scale=None):
    """Equal to within a share of the largest expected value."""
    scale = np.abs(expected).max() if scale is None else scale
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * scale)


def assert_orthonormal(rows, tolerance):
    assert_close(rows @ rows.T, np.eye(len(rows)), tolerance)


def assert_leaders_positive(rows):
    assert (rows.max(axis=1) >= -rows.min(axis=1)).all()


def has_gap(spectrum, count):
    """Whether the first ``count`` directions form a well-defined subspace."""
    padded = np.append(spectrum, [0.0] * (count + 1))
    return count == 0 or padded[count - 1] - padded[count] > 1e-3 * padded[0]
