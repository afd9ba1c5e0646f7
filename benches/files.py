"""Data sets, model files and whole commands, beside Pillow and OpenCV.

The decoding loops are handed their list of files; `load_faces` also has to find, sort and label them.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import facepca_rs as fp
import numpy as np
from facepca_rs._base.types import Array
from harness import against, data_folder, duration, faces, heading, photographs, row, run_sections, timed
from PIL import Image, ImageOps

# Name, (width, height) and count: the sizes of LFW, of a webcam and of a phone.
PHOTOGRAPH_SETS = (("small", (250, 250), 1000), ("medium", (1280, 720), 100), ("large", (4032, 3024), 12))


def pillow_loop(paths: list[str]) -> Array:
    def read(path: str) -> Array:
        with Image.open(path) as image:
            return np.asarray(image if image.mode == "L" else image.convert("L"))

    return np.stack([read(path) for path in paths])


def opencv_loop(paths: list[str]) -> Array:
    return np.stack([np.asarray(cv2.imread(path, cv2.IMREAD_GRAYSCALE)) for path in paths])


def write_photographs(source: Path, folder: Path, size: tuple[int, int], count: int) -> None:
    """Colour JPEGs of four people, cut from one real photograph at different places."""
    with Image.open(source) as photograph:
        cuts = [ImageOps.fit(photograph, size, bleed=0.04 * person, centering=(person / 3, 0.5)) for person in range(4)]
    for number in range(count):
        person = folder / f"person{number % 4}"
        person.mkdir(parents=True, exist_ok=True)
        cuts[number % 4].save(person / f"{number}.jpg", quality=90)


def data_sets(data: Path, scratch: Path) -> Iterator[tuple[str, Path]]:
    yield "ORL, PGM", data / "orl"
    yield "Yale B, PGM", data / "yaleb"
    for name, size, count in PHOTOGRAPH_SETS:
        write_photographs(data / "formats/exif/Landscape_1.jpg", scratch / name, size, count)
        yield "Photographs, JPEG", scratch / name


def loading() -> None:
    heading("`load_faces`", "Data", "N × H × W", "Ours", "Pillow loop", "`cv2.imread` loop")
    with tempfile.TemporaryDirectory() as scratch:
        for name, folder in data_sets(data_folder(), Path(scratch)):
            ours, loaded = timed(partial(fp.load_faces, folder))
            pillow, opencv = (timed(partial(loop, loaded.paths)) for loop in (pillow_loop, opencv_loop))
            np.testing.assert_array_equal(loaded.images, opencv[1])
            # Pillow's loop takes a JPEG's grey from RGB, which rounds and clips; the other two take the luminance.
            assert np.abs(loaded.images[:4].astype(np.int16) - pillow[1][:4]).mean() < 0.5
            targets = (None, 1) if "JPEG" in name else (None, None)
            peers = (
                f"{duration(run[0])}, {against(run[0] / ours, target)}"
                for run, target in zip((pillow, opencv), targets, strict=True)
            )
            row(name, " × ".join(map(str, loaded.images.shape)), duration(ours), *peers)


def tables() -> None:
    heading("ORL as a CSV table of pixels", "Cells", "`load_faces`", "`numpy.loadtxt`")
    images = faces("orl").images
    with tempfile.TemporaryDirectory() as scratch:
        file, header = Path(scratch, "faces.csv"), ",".join(["label", *(f"p{at}" for at in range(images[0].size))])
        for kind, pixels in (("whole numbers", images), ("fractions", images / 255)):
            rows = np.column_stack([np.arange(400) // 10, pixels.reshape(400, -1)])
            np.savetxt(file, rows, "%.6g", ",", header=header, comments="")
            ours, loaded = timed(partial(fp.load_faces, file))
            seconds, values = timed(partial(np.loadtxt, file, delimiter=",", skiprows=1))
            np.testing.assert_array_equal(loaded.images.reshape(400, -1), values[:, 1:])
            row(kind, duration(ours), f"{duration(seconds)}, {against(seconds / ours, None)}")


def models() -> None:
    heading("A recognizer with 50 eigenfaces of ORL", "", "Ours", "`cv2.face`, YAML")
    orl = faces("orl")
    recognizer = fp.FaceRecognizer(fp.Eigenfaces(50)).fit(orl.images, orl.labels)
    peer = cv2.face.EigenFaceRecognizer_create(50)
    peer.train(list(orl.images), np.arange(400) // 10)
    with tempfile.TemporaryDirectory() as scratch:
        ours, theirs = Path(scratch, "model.safetensors"), Path(scratch, "model.yml")
        for work, calls in (
            ("Save", (partial(fp.save, recognizer, ours), partial(peer.write, str(theirs)))),
            ("Load", (partial(fp.load, ours), lambda: cv2.face.EigenFaceRecognizer_create().read(str(theirs)))),
        ):
            own, other = (timed(call)[0] for call in calls)
            row(work, duration(own), f"{duration(other)}, {against(other / own, 10)}")
        assert (fp.load(ours).predict(orl.images) == orl.labels).all()
        own, other = (path.stat().st_size / 1e6 for path in (ours, theirs))
        row("Size", f"{own:.1f} MB", f"{other:.1f} MB, {against(other / own, 3)}")


def commands() -> None:
    heading("Whole commands", "Command", "ORL", "Yale B")
    with tempfile.TemporaryDirectory() as scratch:

        def run(*arguments: object) -> tuple[float, bytes]:
            command = list(map(str, arguments))
            return timed(partial(subprocess.check_output, command, cwd=scratch, stderr=subprocess.DEVNULL), 1.5)

        def times(name: str) -> dict[str, float]:
            facepca, data, picture = (
                Path(sys.executable).with_name("facepca"),
                data_folder().resolve() / name,
                Path(faces(name).paths[0]).resolve(),
            )
            calls = {
                "info DATA": ["info", data],
                "evaluate DATA": ["evaluate", data],
                "sweep DATA --components 1-20": ["sweep", data, "--components", "1-20"],
                "report DATA": ["report", data, "-o", "report.html"],
                "reconstruct DATA IMAGE": ["reconstruct", data, picture, "-o", "rebuilt.png"],
                "train DATA": ["train", data, "-o", "model", "--overwrite"],
                "identify MODEL IMAGE": ["identify", "model", picture],
                "enroll MODEL NAME IMAGE": ["enroll", "model", "new", picture],
            }
            seconds = {f"facepca {call}": run(facepca, *arguments)[0] for call, arguments in calls.items()}
            assert json.loads(run(facepca, "identify", "model", picture, "--json")[1])[0]["distance"] < 1e-6
            return seconds | {'python -c "import numpy"': run(sys.executable, "-c", "import numpy")[0]}

        orl, yale = times("orl"), times("yaleb")
    for command in orl:
        row(f"`{command}`", duration(orl[command]), duration(yale[command]))
    ratio = orl["facepca identify MODEL IMAGE"] / orl['python -c "import numpy"']
    print(f"\nOn ORL, `identify` takes {ratio:.1f} times as long as importing NumPy.")


def growth() -> None:
    heading("Whole commands on LFW at 100 × 100, ten pictures a person", "Command", "400 pictures", "4,000 pictures")
    calls = (
        "train DATA -o model --overwrite --method fisherfaces",
        "evaluate DATA --method fisherfaces --pca-components 100 --shrinkage 0",
        "evaluate DATA --method 2dpca --norm l1 --components 10",
        "reconstruct DATA one.png -o out.png --components 50",
        "reconstruct DATA one.png -o out.png",
    )
    with tempfile.TemporaryDirectory() as scratch:
        Image.fromarray(photographs(4000, 100)[0]).save(Path(scratch, "one.png"))
        for count in (400, 4000):
            np.savez(
                Path(scratch, f"{count}.npz"), images=photographs(4000, 100)[:count], labels=np.arange(count) // 10
            )
        for call in calls:
            commands = (
                [sys.executable, "-m", "facepca_rs", *call.replace("DATA", f"{count}.npz").split()]
                for count in (400, 4000)
            )
            runs = (partial(subprocess.check_output, one, cwd=scratch, stderr=subprocess.DEVNULL) for one in commands)
            row(f"`facepca {call}`", *(duration(timed(run)[0]) for run in runs))


if __name__ == "__main__":
    run_sections(__doc__, [loading, tables, models, commands, growth])
