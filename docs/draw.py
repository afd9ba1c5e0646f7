"""Draws the manual's pictures into docs/images. It needs the plot extra, and ORL in FACEPCA_DATA.

Means, eigenfaces and curves are ORL's. Wherever one person would be seen, the faces are drawn ones.
"""

import os
from io import BytesIO
from pathlib import Path

import facepca_rs as fp
from facepca_rs import plot
from matplotlib.figure import Figure
from PIL import Image


def figures() -> dict[str, Figure]:
    orl, drawn = fp.load_faces(Path(os.environ["FACEPCA_DATA"], "orl")), fp.synthetic_faces(60, 5)
    eigenfaces, twodpca = fp.Eigenfaces(200).fit(orl.images), fp.TwoDPCA(30).fit(orl.images)
    examples, drawn_twodpca = drawn.images[[0, 35, 70, 105]], fp.TwoDPCA(20).fit(drawn.images)

    def evaluated(protocol: str, **counts: list[int]) -> dict[str, fp.Evaluation]:
        return {
            method: fp.evaluate(fp.FaceRecognizer(method), orl.images, orl.labels, protocol, components=components)
            for method, components in counts.items()
        }

    by_components = evaluated("first:5", eigenfaces=[1, 2, 3, 5, 10, 20, 50, 100], **{"2dpca": [1, 2, 3, 5, 7, 10, 20]})
    methods = evaluated("random:5", pcanet=[], fisherfaces=[], eigenfaces=[])
    return {
        "eigenfaces": plot.eigenfaces(eigenfaces),
        "variance": plot.explained_variance(eigenfaces),
        "reconstructions": plot.reconstructions(fp.Eigenfaces(100).fit(drawn.images), examples, (3, 10, 100)),
        "feature-images": plot.feature_images(drawn_twodpca, examples[:2]),
        "2dpca-reconstructions": plot.reconstructions(drawn_twodpca, examples[:2], (2, 5, 20)),
        "reconstruction-error": plot.reconstruction_error({"eigenfaces": eigenfaces, "2DPCA": twodpca}, orl.images),
        "accuracy": plot.accuracy_by_components(by_components),
        "fisherfaces": plot.eigenfaces(fp.Fisherfaces().fit(orl.images, orl.labels), 7),
        "cmc": plot.cmc(methods),
        "roc": plot.roc(methods),
    }


if __name__ == "__main__":
    for name, figure in figures().items():
        figure.savefig(content := BytesIO(), format="png", dpi=90)
        # A palette makes the files a third of the size.
        Image.open(content).convert("RGB").quantize(128).save(
            Path(__file__).parent / f"images/{name}.png", optimize=True
        )
