"""Fits beyond memory, in streams and on a cluster. Linux only; it writes 10 GB to the temporary folder."""

import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import facepca_rs as fp
import numpy as np
from facepca_rs._base.types import Array
from harness import against, crops, duration, faces, heading, row, run_sections, subspace_sine, timed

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


def cluster() -> None:
    import dask.array as da
    from distributed import Client, LocalCluster, wait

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
    with tempfile.TemporaryDirectory() as folder:
        options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": folder}
        with LocalCluster(n_workers=2, threads_per_worker=1, **options) as workers, Client(workers) as client:
            parts = client.scatter(np.split(rows, 20))
            chunked = da.concatenate([da.from_delayed(part, (10_000, 1024), np.uint8) for part in parts]).persist()
            wait(chunked)
            runs = {name: timed(partial(route, chunked)) for name, route in routes.items()}
    ours = next(iter(runs.values()))[0]
    for name, (seconds, components) in runs.items():
        ratio = f", {against(seconds / ours, 2)}" if seconds != ours else ""
        row(name, duration(seconds) + ratio, f"{subspace_sine(components, truth):.0e}")


if __name__ == "__main__":
    run_sections(__doc__, [beyond_memory, streaming, cluster])
