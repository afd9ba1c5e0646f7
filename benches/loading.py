"""Time `load_faces` against plain loops of Pillow and OpenCV, and print a Markdown table.

Run with FACEPCA_DATA set to the folder that holds `orl`, `yaleb` and `formats/exif`. The loops are handed
their list of files; `load_faces` also has to find, sort and label them.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
from facepca_rs._threads import get_num_threads
from facepca_rs.io.decoding import Pixels
from facepca_rs.io.faces import load_faces
from PIL import Image, ImageOps

# Name, (width, height) and count: the sizes of LFW, of a webcam and of a phone.
PHOTOGRAPH_SETS = (("small", (250, 250), 1000), ("medium", (1280, 720), 100), ("large", (4032, 3024), 12))


def pillow_loop(paths: list[str]) -> Pixels:
    def read(path: str) -> Pixels:
        with Image.open(path) as image:
            return np.asarray(image if image.mode == "L" else image.convert("L"))

    return np.stack([read(path) for path in paths])


def opencv_loop(paths: list[str]) -> Pixels:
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


def best_times(calls: list[Callable[[], object]], repeats: int) -> list[float]:
    """The calls take turns, so that a busy moment does not fall on one of them alone."""
    best = [float("inf")] * len(calls)
    for _ in range(repeats):
        for index, call in enumerate(calls):
            start = time.perf_counter()
            call()
            best[index] = min(best[index], time.perf_counter() - start)
    return best


def measure(name: str, folder: Path, repeats: int) -> str:
    faces = load_faces(folder)
    np.testing.assert_array_equal(faces.images, opencv_loop(faces.paths))
    # Pillow's loop takes a JPEG's grey from RGB, which rounds and clips; the other two take the luminance.
    assert np.abs(faces.images[:4].astype(np.int16) - pillow_loop(faces.paths[:4])).mean() < 0.5
    ours, pillow, opencv = best_times(
        [lambda: load_faces(folder), lambda: pillow_loop(faces.paths), lambda: opencv_loop(faces.paths)],
        repeats,
    )
    shape = " × ".join(map(str, faces.images.shape))
    times = " | ".join(f"{seconds * 1000:.1f} ms" for seconds in (ours, pillow, opencv))
    return f"| {name} | {shape} | {times} | {ours / pillow:.2f} | {ours / opencv:.2f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=7)
    repeats = parser.parse_args().repeats
    if not (data := os.environ.get("FACEPCA_DATA")):
        parser.error("set FACEPCA_DATA to the folder of the face sets")
    print(f"Best of {repeats}, {get_num_threads()} threads. A ratio below 1 means that load_faces is faster.\n")
    print("| Data | N × H × W | load_faces | Pillow loop | cv2.imread loop | ÷ Pillow | ÷ OpenCV |")
    print("|---|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        for name, folder in data_sets(Path(data), Path(scratch)):
            print(measure(name, folder, repeats), flush=True)


if __name__ == "__main__":
    main()
