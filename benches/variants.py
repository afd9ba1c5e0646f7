"""Robust PCA, 2DPCA-L1 and Fisherfaces beside their peers, with every result checked."""

from functools import partial

import facepca_rs as fp
import numpy as np
import peers
import pyrpca
from facepca_rs._base.types import Array
from harness import against, duration, faces, heading, photographs, row, run_sections, subspace_sine, timed
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline


def pursuit() -> None:
    heading("`RobustPCA` of one Yale B person, 64 × 32,256", "Person", "Ours", "NumPy", "pyrpca", "Our objective ÷ its")
    yale = faces("yaleb")
    for person in ("yaleB01", "yaleB22"):
        rows = yale.images[yale.labels == person].reshape(64, -1)
        weight = rows.shape[1] ** -0.5

        def objective(low_rank: Array, rows: Array = rows, weight: float = weight) -> float:
            return np.linalg.norm(low_rank, "nuc") + weight * np.abs(rows - low_rank).sum()

        ours, model = timed(partial(fp.RobustPCA().fit, rows))
        numpy, low_rank = timed(partial(peers.numpy_pursuit, rows))
        library, (theirs, _) = timed(partial(pyrpca.rpca_pcp_ialm, rows.T.astype(float), weight, verbose=False))
        ratio = objective(model.low_rank_) / objective(theirs.T)
        assert np.abs(model.low_rank_ - low_rank).max() < 1e-3 and ratio < 1 + 1e-4
        cells = (f"{duration(peer)}, {against(peer / ours, target)}" for peer, target in ((numpy, 3), (library, 15)))
        row(person, duration(ours), *cells, f"{ratio:.5f}")


def l1() -> None:
    heading('`TwoDPCA(10, norm="l1")`', "Data", "Ours", "NumPy f64", "NumPy f32")
    for name, images in (("ORL", faces("orl").images), ("LFW 2,000 × 100 × 100", photographs(2000, 100))):
        ours, model = timed(partial(fp.TwoDPCA(10, norm="l1").fit, images))
        runs = [timed(partial(peers.numpy_l1, images, 10, dtype)) for dtype in (np.float64, np.float32)]
        assert subspace_sine(runs[0][1], model.right_.T) < 1e-9
        row(name, duration(ours), *(f"{duration(peer)}, {against(peer / ours, 3)}" for peer, _ in runs))


def fisherfaces() -> None:
    heading("Fisherfaces of 4,000 images of 100 people", "Size", "Settings", "Ours", "scikit-learn's PCA(150) and LDA")
    labels = np.arange(4000) // 40
    for side in (64, 100):
        rows = photographs(4000, side).reshape(4000, -1)
        exact = make_pipeline(fp.Eigenfaces(150), LinearDiscriminantAnalysis()).fit(rows, labels)
        peer = make_pipeline(PCA(150, copy=False), LinearDiscriminantAnalysis())
        seconds = timed(lambda peer=peer, rows=rows: peer.fit(rows.astype(np.float32), labels))[0]
        for options in ({"pca_components": 150, "shrinkage": 0}, {}):
            ours, model = timed(partial(fp.Fisherfaces(**options).fit, rows, labels))
            if options:
                truth = np.linalg.qr(exact[0].components_.T @ exact[1].scalings_)[0].T
                assert subspace_sine(model.components_, truth) < 1e-8
            row(f"{side} × {side}", f"`{model}`", duration(ours), f"{duration(seconds)}, {against(seconds / ours, 2)}")


if __name__ == "__main__":
    run_sections(__doc__, [pursuit, l1, fisherfaces])
