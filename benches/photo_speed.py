"""From files to names, beside OpenCV with the same two networks."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import cv2
import facepca_rs as fp
import numpy as np
import onnx
from facepca_rs._base.types import Array
from facepca_rs.features.sface import templates_of
from facepca_rs.networks import sface, yunet
from facepca_rs.recognition.linkage import average_linkage
from harness import against, duration, heading, peak_memory, row, run_sections, timed
from photo_sources import embedded, listed
from PIL import Image
from videos import SCENE_FRAMES, assembled

#: The command line, which prints its peak memory in KB as it ends.
MEASURED_COMMAND = """
import atexit
atexit.register(lambda: print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]))
from facepca_rs.__main__ import run
run()
"""


class OpenCV:
    """As its tutorial has it, with its default score of 0.9, and one product for the search."""

    def __init__(self, folder: Path, paths: list[str], labels: Array) -> None:
        (folder / yunet.WEIGHTS.file).write_bytes(yunet.WEIGHTS.read())
        # OpenCV 5 refuses the file until its weights are no longer listed as inputs.
        del (model := onnx.load_from_string(sface.WEIGHTS.read())).graph.input[1:]
        onnx.save(model, folder / sface.WEIGHTS.file)
        cv2.setNumThreads(fp.get_num_threads())
        self.finder = cv2.FaceDetectorYN.create(str(folder / yunet.WEIGHTS.file), "", (320, 320))
        self.network = cv2.FaceRecognizerSF.create(str(folder / sface.WEIGHTS.file), "")
        found = [self.embeddings(cv2.imread(path))[:1] for path in paths]
        self.gallery, self.labels = np.concatenate(found), labels[[len(one) > 0 for one in found]]

    def embeddings(self, picture: Array) -> Array:
        if self.finder.getInputSize() != picture.shape[1::-1]:
            self.finder.setInputSize(picture.shape[1::-1])
        faces = self.finder.detect(picture)[1]
        rows = [
            self.network.feature(self.network.alignCrop(picture, face))[0] for face in ([] if faces is None else faces)
        ]
        return np.array([row / np.linalg.norm(row) for row in rows]).reshape(-1, 128)

    def nearest(self, picture: Array) -> list[Any]:
        return self.labels[(self.embeddings(picture) @ self.gallery.T).argmax(axis=1)].tolist()


def race(ours: Any, peer: Any, budget: float = 1.5) -> tuple[float, float, Any, Any]:
    """Each side's best of three medians, taken in turns."""
    runs = [(timed(ours, budget), timed(peer, budget)) for _ in range(3)]
    (our_time, our_result), (peer_time, peer_result) = (
        min(side, key=lambda run: run[0]) for side in zip(*runs, strict=True)
    )
    return our_time, peer_time, our_result, peer_result


def check(found: Iterable[list[Any]], labels: Array, least: float) -> None:
    assert np.mean([label in names for names, label in zip(found, labels, strict=True)]) >= least


def files_to_names() -> None:
    heading("From a file to names", "Pictures", "Work", "Ours", "OpenCV", "Faces: ours, OpenCV's")
    with tempfile.TemporaryDirectory() as scratch:
        for name, (paths, labels) in (("Caltech at 640 × 480", listed("Caltech")), ("LFW, 250 × 250", listed("LFW"))):
            _, firsts, counts = np.unique(labels, return_index=True, return_counts=True)
            firsts = firsts[counts >= 4][:50]
            probes, paths = np.r_[firsts + 1, firsts + 2, firsts + 3], paths.tolist()
            for at in np.r_[firsts, probes] if name.startswith("Caltech") else []:
                Image.open(paths[at]).resize((640, 480), box=(53, 0, 843, 592)).save(copy := f"{scratch}/{at}.jpg")
                paths[at] = copy
            known, files = [paths[at] for at in firsts], [paths[at] for at in probes]
            model, peer = fp.PhotoRecognizer().fit(known, labels[firsts]), OpenCV(Path(scratch), known, labels[firsts])
            calls = {
                ("In a batch, each", 1.5): lambda model=model, files=files: [
                    one.matches for one in fp.jobs.identify_files(model, files)
                ],
                ("One at a time", 1): lambda model=model, files=files: list(map(model.identify, files)),
            }
            for (work, target), call in calls.items():
                ours, theirs, found, nearest = race(
                    call, lambda peer=peer, files=files: [peer.nearest(cv2.imread(file)) for file in files]
                )
                check(([match.nearest for match in matches] for matches in found), labels[probes], 0.95)
                check(nearest, labels[probes], 0.85)
                faces = f"{sum(map(len, found))}, {sum(map(len, nearest))}"
                row(
                    name,
                    work,
                    duration(ours / len(files)),
                    f"{duration(theirs / len(files))}, {against(theirs / ours, target)}",
                    faces,
                )
            if name.startswith("Caltech"):
                large_and_whole(model, peer, files[0], labels[probes[0]], Path(scratch))


def large_and_whole(model: fp.PhotoRecognizer, peer: OpenCV, file: str, label: str, scratch: Path) -> None:
    enlarged = np.asarray(Image.open(file).resize((4032, 3024)), np.int16)
    # A phone's pixels have grain, which is most of what a decoder works on.
    grain = np.random.default_rng(0).integers(-4, 5, (*enlarged.shape[:2], 1))
    Image.fromarray((enlarged + grain).clip(0, 255).astype(np.uint8)).save(large := scratch / "large.jpg", quality=90)
    ours, theirs, found, nearest = race(
        lambda: model.identify(large), lambda: peer.nearest(cv2.imread(str(large), cv2.IMREAD_REDUCED_COLOR_4))
    )
    assert found[0].label == label
    row(
        "12 megapixels; OpenCV decodes a quarter of each side",
        "One at a time",
        duration(ours),
        f"{duration(theirs)}, {against(theirs / ours, None)}",
        f"{len(found)}, {len(nearest)}",
    )

    fp.save(model, scratch / "model")
    command = [sys.executable, "-m", "facepca_rs", "identify", scratch / "model", file]
    seconds, shown = timed(lambda: subprocess.check_output(command, text=True), 4)
    assert label in shown
    row(
        "Caltech at 640 × 480",
        "`facepca identify`, the whole command",
        duration(seconds) + " (**over 0.7 s**)" * (seconds > 0.7),
        "",
        "",
    )


def video() -> None:
    heading("Video of 640 × 480 with three faces", "Work", "Ours", "OpenCV on each frame")
    with tempfile.TemporaryDirectory() as scratch:
        for scenes in (6, 60):
            model, film = assembled("Caltech", path := Path(scratch, "film.mp4"), 100, 12, scenes)
            frames, present = (
                scenes * SCENE_FRAMES,
                {walker.label for scene in film for walker in scene} & set(model.classes_),
            )
            if scenes == 6:
                peer = OpenCV(Path(scratch), model.sources_.tolist(), model.labels_)

                def each_frame(peer: OpenCV = peer, path: Path = path) -> list[Any]:
                    capture = cv2.VideoCapture(str(path))
                    return [peer.nearest(capture.retrieve()[1]) for _ in iter(capture.grab, False)]

                ours, theirs, found, nearest = race(
                    lambda model=model, path=path: list(model.identify_video(path)), each_frame
                )
                assert {one.label for one in found} - {None} == present and len(nearest) == frames
                row(
                    "`identify_video`, a frame",
                    duration(ours / frames),
                    f"{duration(theirs / frames)}, {against(theirs / ours, 3)}",
                )
            fp.save(model, Path(scratch, "model"))
            start = time.perf_counter()
            command = [sys.executable, "-c", MEASURED_COMMAND, "identify", Path(scratch, "model"), path, "--json"]
            shown = subprocess.check_output(command, text=True, env=os.environ)
            rate = frames / (time.perf_counter() - start)
            assert shown.count('"frame"') >= 2 * frames
            row(
                f"`facepca identify`, {frames:,} frames",
                f"{rate:.0f} a second, {int(shown.split()[-1]) / 1e3:.0f} MB",
                "",
            )


def grouping() -> None:
    heading(
        "Grouping embeddings: LFW's, turned at random to make more people", "Faces", "Time", "Peak memory", "Groups"
    )
    vectors, random = templates_of(embedded("LFW").embeddings).in_own_units, np.random.default_rng(0)
    for count in (10_000, 100_000):
        turns = (np.linalg.qr(random.normal(size=(128, 128)))[0] for _ in range(-(-count // len(vectors))))
        faces = np.concatenate([vectors @ turn for turn in turns])[:count].astype(np.float32)
        seconds, groups = timed(lambda faces=faces: average_linkage(faces, 0.5))
        memory = peak_memory(lambda faces=faces: average_linkage(faces, 0.5))
        row(
            f"{count:,}",
            duration(seconds),
            f"{memory / 1e6:.0f} MB" + " (**over 2 GB**)" * (memory > 2e9),
            f"{groups.max() + 1:,}",
        )


if __name__ == "__main__":
    run_sections(__doc__, [files_to_names, video, grouping])
