"""Draws the manual's pictures into docs/images. It needs the plot extra, and ORL in FACEPCA_DATA.

Means, eigenfaces and curves are ORL's. Wherever one person would be seen, the faces are drawn ones.
"""

import os
import re
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

import facepca_rs as fp
import matplotlib
from facepca_rs import plot
from matplotlib.figure import Figure
from PIL import Image

DOCS, DATA = Path(__file__).resolve().parent, Path(os.environ["FACEPCA_DATA"]).resolve()
#: The pictures that the pages' own examples draw, and the names that they save them under.
SAVED_AS = {
    "spectrum": "spectrum",
    "scatter": "people",
    "sweep": "by-pictures",
    "accuracy": "by-components",
    "separation": "shadows",
    "occluded": "occluded",
}


def speed_ups() -> Figure:
    """The table that opens the page on performance."""
    opening = (DOCS / "performance.md").read_text("utf-8").split("\n## ")[0]
    rows = re.findall(r"^\| (.*) \| (.*) \| ([\d.]+)× \|$", opening, re.M)
    figure = Figure((9, 4.5), layout="constrained")
    axes = figure.add_subplot(xscale="log", xlim=(0.15, 50), xlabel="Times as fast as the peer")
    for work, peer, ratio in reversed(rows):
        colour = "tab:blue" if float(ratio) >= 1 else "tab:orange"
        bar = axes.barh(f"{work.replace('`', '')} ({peer})", float(ratio) - 1, left=1, color=colour)
        axes.bar_label(bar, [f"{ratio}×"], padding=3)
    ticks = [0.25, 0.5, 1, 2, 4, 8, 16]
    axes.set_xticks(ticks, [f"{tick}×" for tick in ticks])
    axes.minorticks_off()
    axes.axvline(1, color="black", linewidth=0.8)
    return figure


def figures() -> dict[str, Figure]:
    orl, drawn = fp.load_faces(DATA / "orl"), fp.synthetic_faces(60, 5)
    eigenfaces, twodpca = fp.Eigenfaces(200).fit(orl.images), fp.TwoDPCA(30).fit(orl.images)
    examples, drawn_twodpca = drawn.images[[0, 35, 70, 105]], fp.TwoDPCA(20).fit(drawn.images)

    methods = {
        method: fp.evaluate(fp.FaceRecognizer(method), orl.images, orl.labels, "random:5")
        for method in ("pcanet", "fisherfaces", "eigenfaces")
    }
    return {
        "eigenfaces": plot.eigenfaces(eigenfaces),
        "variance": plot.explained_variance(eigenfaces),
        "reconstructions": plot.reconstructions(fp.Eigenfaces(100).fit(drawn.images), examples, (3, 10, 100)),
        "feature-images": plot.feature_images(drawn_twodpca, examples[:2]),
        "2dpca-reconstructions": plot.reconstructions(drawn_twodpca, examples[:2], (2, 5, 20)),
        "reconstruction-error": plot.reconstruction_error({"eigenfaces": eigenfaces, "2DPCA": twodpca}, orl.images),
        "fisherfaces": plot.eigenfaces(fp.Fisherfaces().fit(orl.images, orl.labels), 7),
        "cmc": plot.cmc(methods),
        "roc": plot.roc(methods),
        "speed": speed_ups(),
    }


def run_examples() -> None:
    """In the current folder, where they save their figures."""
    shutil.copytree(DATA / "orl", "faces", copy_function=shutil.copyfile)
    for page in ("assignment.md", "robust.md"):
        exec("".join(re.findall(r"^```python\n(.*?)^```", (DOCS / page).read_text("utf-8"), re.S | re.M)), {})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder), matplotlib.rc_context({"savefig.dpi": 90}):
        run_examples()
        for name, figure in figures().items():
            figure.savefig(f"{name}.png")
            SAVED_AS[name] = name
        for name, saved in SAVED_AS.items():
            # A palette makes the files a third of the size.
            Image.open(f"{saved}.png").convert("RGB").quantize(128).save(DOCS / f"images/{name}.png", optimize=True)
