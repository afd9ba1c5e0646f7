"""Fits beyond memory, in streams and on a cluster. Linux only; it writes 10 GB to the temporary folder."""

import multiprocessing
import resource
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import facepca_rs as fp
import numpy as np
from facepca_rs._base.types import Array
from harness import against, crops, duration, faces, heading, photographs, row, run_sections, subspace_sine, timed

CAP = 10**9


def write_images(path: Path, count: int, height: int, width: int) -> None:
    step, random = 50_000_000 // (height * width), np.random.default_rng(0)
    with path.open("wb") as file:
        for start in range(0, count, step):
            length = min(step, count - start)
            if (height, width) == faces("yaleb").images.shape[1:]:
                # No smaller window exists, so two faces are blended for a new image.
                a, b = faces("yaleb").images[random.integers(2414, size=(2, length))] // 2
                (a + b).tofile(file)
            else:
                crops(length, height, width, seed=start).tofile(file)


def residual(images: Array, mean: Array, basis: Array, variances: Array, divisor: int) -> float:
    """The largest |C v − λ v| / λ, by NumPy in blocks. The rows of the images' last axis are the samples."""
    product, step = np.zeros_like(basis), max(1, 4_000_000 // mean.size)
    for start in range(0, len(images), step):
        rows = (images[start : start + step] - mean).reshape(-1, len(basis))
        product += rows.T @ (rows @ basis)
    return float(np.max(np.linalg.norm(product / divisor - basis * variances, axis=0) / variances))


def fit_under_cap(model: fp.Eigenfaces | fp.TwoDPCA, path: Path, shape: tuple[int, int, int]) -> tuple[float, float]:
    # RLIMIT_DATA counts the process's own memory, and not the file's pages that the system may drop.
    resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))
    images = np.memmap(path, np.uint8, "r", shape=shape)
    start = time.perf_counter()
    model.fit(images)
    seconds = time.perf_counter() - start
    basis, divisor = (
        (model.right_, len(images)) if isinstance(model, fp.TwoDPCA) else (model.components_.T, len(images) - 1)
    )
    return seconds, residual(images, model.mean_face_, basis, model.explained_variance_, divisor)


def beyond_memory() -> None:
    heading("Fits of a mapped file under a 1 GB cap", "Model", "Images", "File", "Time", "Largest relative residual")
    for model, shape in (
        (fp.TwoDPCA(10), (971_000, 112, 92)),
        (fp.Eigenfaces(50), (2_000_000, 32, 32)),
        (fp.Eigenfaces(50), (20_000, 192, 168)),
    ):
        with (
            tempfile.TemporaryDirectory() as folder,
            ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process,
        ):
            write_images(path := Path(folder) / "images", *shape)
            seconds, error = process.submit(fit_under_cap, model, path, shape).result()
        assert error < 1e-9
        row(
            f"`{model}`",
            " × ".join(f"{side:,}" for side in shape),
            f"{np.prod(shape) / 1e9:.1f} GB",
            duration(seconds),
            f"{error:.0e}",
        )


def streaming() -> None:
    from sklearn.decomposition import IncrementalPCA

    heading("Streaming 200,000 × 1,024, 50 components", "Batch", "Ours, error", "`IncrementalPCA`, error")
    rows = crops(200_000, 32, 32).reshape(200_000, -1)
    truth = fp.Eigenfaces(50).fit(rows).components_

    def stream(kind: type, batch: int) -> Array:
        model = kind(50)
        for start in range(0, len(rows), batch):
            model.partial_fit(rows[start : start + batch])
        return model.components_

    for batch in (500, 5120):
        (ours, exact), (peer, rough) = (timed(partial(stream, kind, batch)) for kind in (fp.Eigenfaces, IncrementalPCA))
        assert (exact == truth).all()
        row(
            f"{batch:,}",
            f"{duration(ours)}, the same bits",
            f"{duration(peer)}, {against(peer / ours, 10)}, {subspace_sine(rough, truth):.0e}",
        )


@contextmanager
def on_two_workers(rows: Array, chunks: int, **limits: str) -> Iterator[Any]:
    import dask.array as da
    from distributed import Client, LocalCluster, wait

    with tempfile.TemporaryDirectory() as folder:
        options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": folder}
        with LocalCluster(n_workers=2, threads_per_worker=1, **options, **limits) as workers, Client(workers) as client:
            parts, shape = client.scatter(np.split(rows, chunks)), (len(rows) // chunks, rows.shape[1])
            chunked = da.concatenate([da.from_delayed(part, shape, np.uint8) for part in parts]).persist()
            wait(chunked)
            yield chunked


def cluster() -> None:
    import dask.array as da

    heading("200,000 × 1,024 in 20 chunks on two worker processes, 50 components", "Route", "Time", "Error")
    rows = crops(200_000, 32, 32).reshape(200_000, -1)
    truth = fp.Eigenfaces(50).fit(rows).components_

    def top(matrix: da.Array) -> Array:
        return np.linalg.eigh(matrix.compute())[1][:, :-51:-1].T

    def by_blocks(chunked: da.Array) -> Array:
        """One pass and one symmetric product a chunk: the best that we can write by hand."""

        def product(chunk: Array) -> Array:
            return ((floats := chunk.astype(float)).T @ floats)[None]

        products = chunked.map_blocks(product, new_axis=2, chunks=(1, 1024, 1024), dtype=float).sum(axis=0)
        mean = chunked.mean(axis=0)
        return top(products - len(chunked) * da.outer(mean, mean))

    routes = {
        "`facepca_rs.distributed.fit`": lambda chunked: fp.distributed.fit(fp.Eigenfaces(50), chunked).components_,
        "`map_blocks` with NumPy, then `eigh`": by_blocks,
        "`da.cov`, then `eigh`": lambda chunked: top(da.cov(chunked, rowvar=False)),
        "`da.linalg.svd`": lambda chunked: da.linalg.svd(chunked - chunked.mean(axis=0))[2][:50].compute(),
    }
    with on_two_workers(rows, 20) as chunked:
        runs = {name: timed(partial(route, chunked)) for name, route in routes.items()}
    ours = next(iter(runs.values()))[0]
    for name, (seconds, components) in runs.items():
        ratio = f", {against(seconds / ours, 2)}" if seconds != ours else ""
        row(name, duration(seconds) + ratio, f"{subspace_sine(components, truth):.0e}")


def many_large_images() -> None:
    import peers

    heading("Many large images", "Images", "k", "Ours", "Largest relative residual", "scikit-learn f32, error")
    for count, side in ((13_000, 250), (50_000, 128)):
        images = photographs(count, side)
        rows = images.reshape(count, -1)
        for k in (50, 150):
            ours, model = timed(partial(fp.Eigenfaces(k).fit, rows))
            seconds, rough = timed(partial(peers.sklearn_fit, rows, k, np.float32))
            error = residual(rows, model.mean_, model.components_.T, model.explained_variance_, count - 1)
            assert error < 1e-11
            peer = f"{duration(seconds)}, {against(seconds / ours, 2.5)}, {subspace_sine(rough, model.components_):.0e}"
            row(f"{count:,} × {side} × {side}", k, duration(ours), f"{error:.0e}", peer)


def large_cluster() -> None:
    import dask.array as da

    heading("13,000 × 250 × 250 on two workers of 2 GB each", "k", "Ours, error", "`svd_compressed` f32, error")
    rows = photographs(13_000, 250).reshape(13_000, -1)

    def compressed(chunked: da.Array, k: int) -> Array:
        # Its powers would overflow float32 on 0…255.
        floats = chunked * np.float32(1e-5)
        return da.linalg.svd_compressed(floats - floats.mean(axis=0), k, n_power_iter=4)[2].compute()

    for k in (50, 150):
        truth = fp.Eigenfaces(k).fit(rows).components_
        with on_two_workers(rows, 26, memory_limit="2 GB") as chunked:
            ours, model = timed(partial(fp.distributed.fit, fp.Eigenfaces(k), chunked))
            seconds, rough = timed(partial(compressed, chunked, k))
        error = subspace_sine(model.components_, truth)
        assert error < 1e-9
        peer = f"{duration(seconds)}, {against(seconds / ours, 2)}, {subspace_sine(rough, truth):.0e}"
        row(k, f"{duration(ours)}, {error:.0e}", peer)


if __name__ == "__main__":
    run_sections(__doc__, [beyond_memory, streaming, cluster, many_large_images, large_cluster])
