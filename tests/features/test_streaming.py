"""Batches, merges, lazy sources and Dask give the one-call result."""

import functools
import os
import pickle
import signal
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import dask.array as da
import facepca_rs as fp
import h5py
import numpy as np
import pytest
import zarr
from distributed import Client, LocalCluster
from facepca_rs._base import stack
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from sklearn.base import clone
from strategies import assert_close, stacks

MAKERS = [
    lambda: fp.Eigenfaces(1, solver="covariance"),
    lambda: fp.Eigenfaces(0.9, whiten=True, solver="covariance"),
    *(lambda side=side: fp.TwoDPCA(side=side) for side in ("left", "right", "both")),
]


def bits(model, images):
    return model.transform(images).tobytes(), model.mean_face_.tobytes(), np.hstack(model.explained_variance_).tobytes()


def fitted_three_ways(make, images, data):
    cuts = sorted(data.draw(st.sets(st.integers(1, len(images) - 1), max_size=6)))
    batches = np.split(images, cuts)
    streamed = functools.reduce(
        lambda model, batch: pickle.loads(pickle.dumps(model.partial_fit(batch))), batches, make()
    )
    parts = [make().partial_fit(batch) for batch in data.draw(st.permutations(batches))]
    while len(parts) > 1:
        parts.insert(data.draw(st.integers(0, len(parts) - 2)), parts.pop().merge(parts.pop()))
    chunked = da.from_array(images, chunks=(tuple(map(len, batches)), data.draw(st.sampled_from([-1, 3])), -1))
    return streamed, parts[0], fp.distributed.fit(make(), chunked)


@given(stacks(dtypes=["u1"]), st.sampled_from(MAKERS), st.data())
def test_bytes_give_the_same_bits_under_any_batching(images, make, data):
    expected = bits(make().fit(images), images)
    for model in fitted_three_ways(make, images, data):
        assert bits(model, images) == expected and model.n_samples_seen_ == len(images)


@given(
    stacks(dtypes=["f8", "i4"]),
    st.sampled_from([lambda: fp.Eigenfaces(1), lambda: fp.TwoDPCA(1, side="both")]),
    st.data(),
)
def test_floats_agree_under_any_batching(images, make, data):
    expected = make().fit(images)
    for model in fitted_three_ways(make, images, data):
        assert_close(np.hstack([model.explained_variance_]), np.hstack([expected.explained_variance_]), 1e-10)
        assert_close(model.mean_face_, expected.mean_face_, 1e-10, np.abs(images).max())


@pytest.fixture
def images(random):
    return (random.random((90, 9, 8)) * np.linspace(20, 255, 8)).astype(np.uint8)


@pytest.mark.parametrize("make", MAKERS)
def test_a_saved_half_continues(images, make, tmp_path):
    for half in (make().partial_fit(images[:1]), make().fit(images[:50])):
        fp.save(half, tmp_path / "half")
        assert bits(fp.load(tmp_path / "half").partial_fit(images[half.n_samples_seen_ :]), images) == bits(
            make().fit(images), images
        )


def test_solving_waits_and_a_wrong_count_can_be_mended(images):
    model = fp.Eigenfaces(60).partial_fit(images[:5])
    with pytest.raises(ValueError, match="limit is 5"):
        model.transform(images)
    assert model.set_params(n_components=3).n_components_ == 3
    assert model.set_params(n_components=60).partial_fit(images[5:]).n_components_ == 60


def test_merging_and_bad_batches_change_nothing(images):
    a, b = fp.TwoDPCA(2).partial_fit(images[:40]), fp.TwoDPCA(2).partial_fit(images[40:])
    before = bits(a, images)
    assert a.merge(b).n_samples_seen_ == 90 and a.merge(fp.TwoDPCA()).n_samples_seen_ == 40
    for batch, message in ((images * np.nan, "NaN"), (images * 1e200, "too large"), (images[:, :5], "shape")):
        with pytest.raises(ValueError, match=message):
            a.partial_fit(batch)
    for other in (fp.TwoDPCA(side="left").fit(images), fp.TwoDPCA().fit(images[:, :5]), fp.Eigenfaces().fit(images)):
        with pytest.raises((ValueError, TypeError), match="cannot merge"):
            a.merge(other)
    assert bits(a, images) == before and a.n_samples_seen_ == 40


def test_what_cannot_stream_says_what_to_do(images):
    with pytest.raises(MemoryError, match=r"8,000\.0 GB.*Eigenfaces\.fit"):
        fp.Eigenfaces(5).partial_fit(np.zeros((2, 1000, 1000), np.uint8))
    with pytest.raises(ValueError, match="cannot stream"):
        fp.Eigenfaces(standardize=True).partial_fit(images)
    with pytest.raises(ValueError, match='solver="covariance"'):
        fp.Eigenfaces().fit(images[:9]).partial_fit(images)


class Watched:
    """Passes slices on, and notes the longest."""

    def __init__(self, source):
        self.source, self.shape, self.dtype, self.longest = source, source.shape, source.dtype, 0

    def __getitem__(self, place):
        block = self.source[place]
        self.longest = max(self.longest, len(block))
        return block


def as_memmap(images, folder):
    np.save(folder / "x.npy", images)
    return np.load(folder / "x.npy", mmap_mode="r")


def as_folder(images, folder):
    for index, image in enumerate(images):
        (folder / f"p{index // 30}").mkdir(exist_ok=True)
        Image.fromarray(image).save(folder / f"p{index // 30}/{index}.png")
    return fp.load_faces(folder, lazy=True).images


SOURCES = {
    "memmap": as_memmap,
    "big-endian memmap": lambda images, folder: as_memmap(np.asfortranarray(images, ">f8"), folder),
    "hdf5": lambda images, folder: h5py.File(folder / "x.h5", "w").create_dataset("x", data=images, chunks=(4, 9, 8)),
    "zarr": lambda images, folder: zarr.create_array(folder / "x.zarr", data=images.astype("f8"), chunks=(7, 9, 8)),
    "folder": as_folder,
}


@pytest.mark.parametrize("kind", SOURCES)
def test_lazy_sources_are_read_in_blocks(images, kind, tmp_path, monkeypatch):
    source = SOURCES[kind](images, tmp_path)
    monkeypatch.setattr(stack, "BLOCK_BYTES", 25 * images[0].size * source.dtype.itemsize)
    makers = [
        lambda s=s, z=z: fp.Eigenfaces(5, solver=s, standardize=z)
        for s in ("gram", "covariance", "passes")
        for z in (False, True)
    ]
    watched = Watched(source)
    for make in (*makers, lambda: fp.TwoDPCA(3, side="both")):
        for lazy in (source, watched):
            model, expected = make().fit(lazy), make().fit(images)
            assert_close(model.transform(lazy), expected.transform(images), 1e-10)
            assert_close(model.reconstruct(lazy), expected.reconstruct(images), 1e-10)
    labels = np.arange(90) // 30
    assert_close(fp.Fisherfaces().fit_transform(watched, labels), fp.Fisherfaces().fit_transform(images, labels), 1e-10)
    assert watched.longest == 25
    assert fp.FaceRecognizer("eigenfaces").fit(source, labels).score(source, labels) == 1


def test_large_float_arrays_of_bytes_stay_exact(images, monkeypatch):
    monkeypatch.setattr(stack, "BLOCK_BYTES", 2000)
    for solver in ("gram", "covariance"):
        np.testing.assert_array_equal(
            *(fp.Eigenfaces(5, solver=solver).fit(X).singular_values_ for X in (images, images * 1.0))
        )


def test_a_failing_source_raises_its_own_error(images):
    class Failing(Watched):
        def __getitem__(self, place):
            raise OSError("the disk has gone")

    with pytest.raises(OSError, match="disk has gone"):
        fp.Eigenfaces(2).fit(Failing(images))


@pytest.mark.parametrize("dtype", ["u1", "u2", "f4", "f8"])
def test_contiguous_input_is_not_copied(random, dtype):
    images = (300 * random.random((4000, 20, 20))).astype(dtype)
    tracemalloc.start()
    for model in (fp.Eigenfaces(2), fp.TwoDPCA(1, side="both")):
        model.fit(images).transform(images)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < images.size / 4


def test_a_cluster_gives_the_same_bits_when_a_worker_is_killed(images, tmp_path):
    marker = tmp_path / "killed"

    def die_once(chunk, block_id=None):
        time.sleep(0.02)
        if block_id[0] == 9 and not marker.exists():
            marker.touch()
            os._exit(1)
        return chunk

    chunked = da.from_array(images, chunks=(5, -1, -1)).map_blocks(die_once, meta=images[:0])
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**options, local_directory=tmp_path) as cluster, Client(cluster):
        for make in MAKERS[1::3]:
            assert bits(fp.distributed.fit(make(), chunked), images) == bits(make().fit(images), images)
    assert marker.exists()


def test_dask_chunks_may_be_empty_or_of_unknown_length(images):
    chunked = da.from_array(images, chunks=(10, -1, -1))[da.arange(90, chunks=10) >= 25]
    assert bits(fp.distributed.fit(fp.TwoDPCA(2), chunked), images) == bits(fp.TwoDPCA(2).fit(images[25:]), images)


def test_threads_lose_no_batch(drawn):
    model = fp.TwoDPCA(3)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(model.partial_fit, np.split(drawn.images, 80)))
    np.testing.assert_array_equal(model.right_, fp.TwoDPCA(3).fit(drawn.images).right_)


@pytest.mark.parametrize("dtype", ["u1", "f4"])
@pytest.mark.parametrize(
    "model", [fp.Eigenfaces(5, skip=1, whiten=True), fp.Eigenfaces(0.5), fp.Eigenfaces()], ids=repr
)
def test_dask_fits_images_too_large_for_a_covariance(model, dtype):
    images = fp.synthetic_faces(9, 10, size=(400, 300)).images.astype(dtype)
    chunked = da.from_array(images, chunks=((70, 0, 1, 19), -1, -1))
    ours, expected = fp.distributed.fit(clone(model), chunked), clone(model).fit(images)
    assert (ours.n_samples_seen_, ours.n_components_) == (90, expected.n_components_)
    for name in ("eigenfaces_", "mean_face_", "explained_variance_ratio_"):
        assert getattr(ours, name).dtype == getattr(expected, name).dtype
        assert_close(getattr(ours, name), getattr(expected, name), 1e-9 if dtype == "u1" else 1e-4)


def test_passes_give_the_same_bits_when_a_worker_is_lost_between_them(drawn, tmp_path):
    chunked, killed = da.from_array(drawn.images, chunks=(20, -1, -1)), []
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**options, local_directory=tmp_path) as cluster, Client(cluster) as client:

        def kill_once(stage, fraction):
            if not killed:
                killed.append(min(client.run(os.getpid).values()))
                os.kill(killed[0], signal.SIGTERM if os.name == "nt" else signal.SIGKILL)

        with fp.progress(kill_once):
            model = fp.distributed.fit(fp.Eigenfaces(20, solver="passes"), chunked)
    assert killed
    np.testing.assert_array_equal(model.components_, fp.distributed.fit(clone(model), chunked).components_)
    assert_close(model.components_, fp.Eigenfaces(20).fit(drawn.images).components_, 1e-10)


@pytest.mark.parametrize("kind", ["faces", "noise", "sparse"])
def test_passes_in_few_digits_leave_no_residual(random, kind):
    rows = {
        "faces": fp.synthetic_faces(60, 10, size=(40, 32)).images.reshape(600, -1),
        "noise": random.integers(0, 256, (900, 700), np.uint8),
        "sparse": np.uint8(255) * (random.random((900, 700)) < 3 / np.arange(1, 701)),
    }[kind]
    model = fp.Eigenfaces(20, solver="passes").fit(rows)
    residuals = model.components_ @ np.cov(rows.T) / model.explained_variance_[:, None] - model.components_
    assert np.linalg.norm(residuals, axis=1).max() < 5e-12


def test_a_first_batch_of_two_dimensions_is_rows(drawn):
    model = fp.Eigenfaces(2).partial_fit(drawn.images[0])
    assert model.n_samples_seen_ == 40
    with pytest.raises(ValueError, match=r"if that was one image, pass it as X\[None\]"):
        model.partial_fit(drawn.images[1:3])
