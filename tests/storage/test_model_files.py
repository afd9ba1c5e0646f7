"""Saving and loading, and what happens when either goes wrong."""

import hashlib
import json
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import facepca_rs as fp
import numpy as np
import pytest
import safetensors
import safetensors.numpy
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.decomposition import PCA

FIXTURES = Path(__file__).parents[1] / "fixtures"
KEPT = sorted(FIXTURES.glob("format-*/*.safetensors"))
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX process controls")
MODELS = [
    fp.Eigenfaces(np.int64(5), whiten=True, standardize=True, skip=1),
    fp.TwoDPCA((3, 0.9), side="both"),
    fp.TwoDPCA(3, norm="l1"),
    fp.RobustPCA(4),
    fp.Fisherfaces(),
    fp.Fisherfaces(shrinkage=0, pca_components=5),
    fp.PCANet((2, 3), size=20),
    fp.FaceRecognizer(),
    fp.FaceRecognizer(fp.TwoDPCA(3, side="left"), average_per_person=True),
    fp.FaceRecognizer("fisherfaces", false_accept_rate=None),
]


def outputs(model, images):
    if isinstance(model, fp.PhotoRecognizer):
        found = [((0, 0, 9, 9), np.array([[3, 3], [7, 3], [5, 5], [3, 8], [7, 8]]))]
        return [model.set_params(finder=lambda pixels: found).identify(image)[0].distance for image in images]
    return model.identify(images).distances if isinstance(model, fp.FaceRecognizer) else model.transform(images)


@pytest.mark.parametrize("dtype", ["u1", "f4"])
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_a_loaded_model_gives_the_same_bits(drawn, model, dtype, tmp_path):
    images = drawn.images.astype(dtype)
    fp.save(model.fit(images[:96:2], drawn.labels[:96:2]), tmp_path / "a")
    loaded = fp.load(tmp_path / "a")
    assert repr(loaded) == repr(model).replace("np.int64(5)", "5")
    assert outputs(loaded, images).tobytes() == outputs(model, images).tobytes()
    fp.save(loaded, tmp_path / "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


@pytest.mark.parametrize("names", [["李", 'a"\\\n', "\udcff", "0" * 64], [3, -1, 2**50, 9]])
def test_a_loaded_recognizer_keeps_its_labels_and_enrols(drawn, names, tmp_path):
    original = fp.FaceRecognizer().fit(drawn.images[:24], np.repeat(names[:3], 8))
    fp.save(original, tmp_path / "m")
    loaded = fp.load(tmp_path / "m").enroll(drawn.images[24:32], names[3])
    assert loaded.identify(drawn.images[:32:8]).labels.tolist() == names
    assert loaded.threshold_ == original.enroll(drawn.images[24:32], names[3]).threshold_


@pytest.mark.parametrize("path", KEPT, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_files_of_every_released_format_open(path, request):
    recorded, model = np.load(path.parent / "recorded.npz"), fp.load(path)
    if path.stem == "sface":
        request.getfixturevalue("networks")
    # Format 1's PCANet recognizers had another distance, on which strangers from a new camera came near.
    if (path.parent.name, path.stem) != ("format-1", "recognizer"):
        np.testing.assert_allclose(outputs(model, recorded["images"]), recorded[path.stem], rtol=1e-4, atol=1e-6)
    if isinstance(model, fp.FaceRecognizer):
        found, named = model.identify(recorded["images"]), json.loads(recorded[f"{path.stem} labels"].item())
        assert all(then in (None, now) for then, now in zip(named, found.labels.tolist(), strict=True))
        assert model.enroll(recorded["images"][0], model.classes_[0]).identify(recorded["images"][0]).known.all()
    elif "partial" in path.stem:
        assert model.partial_fit(recorded["images"]).n_samples_seen_ == 36 + len(recorded["images"])


def test_format_3_keeps_sources_and_suspects():
    model = fp.load(FIXTURES / "format-3/recognizer.safetensors")
    assert (
        model.sources_[[0, -1]].tolist() == ["0/0.png", None]
        and ("stray.png", "synthetic-02", "synthetic-01") in model.suspects_
    )


def test_templates_of_other_weights_are_refused(tmp_path):
    def change(entry):
        entry["model"]["fitted"]["recognizer"]["fitted"]["features"]["fitted"]["weights_sha256"] = "0" * 64

    rewrite(FIXTURES / "format-3/sface.safetensors", tmp_path / "model", change)
    with pytest.raises(ValueError, match="other weights"):
        fp.load(tmp_path / "model")


def test_a_format_1_subspace_confirms_pairs_and_newcomers(tmp_path):
    def with_a_rate(entry):
        old = json.loads(
            safetensors.safe_open(FIXTURES / "format-1/recognizer.safetensors", "numpy").metadata()["facepca_rs"]
        )
        calibration = old["model"]["state"]["fields"]["calibration"]
        sample = {"tensor": "model.state.encoder.features.state.spectra.0.variances"}
        calibration["fields"] |= {"strangers": sample, "pairs": sample, "cohort": None}
        entry["model"]["state"]["fields"]["calibration"] = calibration

    # Its thresholds are far beyond any distance, so only the confirmation can refuse anyone.
    rewrite(FIXTURES / "format-1/recognizer-numbered.safetensors", tmp_path / "old", with_a_rate)
    fp.save(fp.load(tmp_path / "old"), tmp_path / "new")
    model, faces = fp.load(tmp_path / "new"), fp.synthetic_faces(20, 1, size=(12, 10)).images
    assert (model.distance(faces, faces[:, ::-1]) < model.pair_threshold_).all()
    assert model.verify(faces, faces).all() and not model.verify(faces, faces[:, ::-1]).any()
    assert model.enroll(faces[-1], 99).identify(faces[-1]).labels.tolist() == [99]


def test_a_format_1_gallery_gives_back_its_pictures_templates():
    model = fp.load(FIXTURES / "format-1/recognizer.safetensors")
    assert len(model.classes_) == 13 and model.labels_.tolist().count("Zoë") == 2
    # A new picture and an enrolled one of the first person, and between and after them two that are too unclear.
    found = model.identify(np.load(FIXTURES / "format-1/recorded.npz")["images"])
    assert found.labels.tolist() == ["synthetic-01", None, "synthetic-01", None] and found.distances[2] < 1e-9
    # Each of two maps has one half of a 2 × 2 grid over 16 × 13 pixels, counted with its mirror image.
    counts = (model._fitted.gallery.templates.vectors / 8.0) ** 2
    np.testing.assert_allclose(counts.reshape(-1, 2, 16).sum(axis=2), 2 * 16 * 7, rtol=0.02)


def test_every_truncation_and_bit_flip_is_refused(tmp_path):
    path = tmp_path / "model"
    fp.save(fp.Eigenfaces(1).fit([[0, 1, 2], [3, 1, 0]]), path)
    whole = path.read_bytes()
    flips = (
        whole[:at] + bytes([whole[at] ^ 1 << bit]) + whole[at + 1 :] for at in range(len(whole)) for bit in range(8)
    )
    for damaged in (*(whole[:end] for end in range(len(whole))), *flips, whole + b"\0"):
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match=r"model: .*damaged"):
            fp.load(path)


def rewrite(source, target, change):
    """A file with other metadata and a right checksum, made as docs/models.md describes."""
    with safetensors.safe_open(source, "numpy") as file:
        entry = json.loads(file.metadata()["facepca_rs"]) | {"sha256": "0" * 64}
    change(entry)
    content = safetensors.numpy.save(safetensors.numpy.load_file(source), {"facepca_rs": json.dumps(entry)})
    target.write_bytes(content.replace(b"0" * 64, hashlib.sha256(content).hexdigest().encode(), 1))


def test_foreign_and_newer_files_are_refused_with_the_reason(tmp_path):
    path = tmp_path / "model"
    for change, reason in (({"format": 4}, "newer release"), ({"model": {"estimator": "os.system"}}, "valid model")):
        rewrite(KEPT[0], path, lambda entry, change=change: entry.update(change))
        with pytest.raises(ValueError, match=reason):
            fp.load(path)
    for content in (b"\x80\x04K\x01.", safetensors.numpy.save({"weight": np.ones(3)})):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="not a facepca_rs model"):
            fp.load(path)


def test_features_of_an_enormous_shape_are_refused(tmp_path):
    def change(entry):
        features = entry["model"]["state"]["fields"]["encoder"]["fields"]["features"]
        features["state"]["fields"]["shape"]["tuple"][0] = 10**12

    rewrite(FIXTURES / "format-1/recognizer-numbered.safetensors", tmp_path / "model", change)
    with pytest.raises(ValueError, match="valid model"):
        fp.load(tmp_path / "model")


def places(tree):
    for key in tree if isinstance(tree, dict) else range(len(tree)):
        yield tree, key
        if isinstance(tree[key], (dict, list)):
            yield from places(tree[key])


@pytest.fixture(scope="module")
def written(drawn, tmp_path_factory):
    """A file of each kind in today's format."""
    folder, models = tmp_path_factory.mktemp("written"), [*MODELS, fp.FaceRecognizer("eigenfaces")]
    for number, model in enumerate(models):
        fp.save(model.fit(drawn.images[:24:2], drawn.labels[:24:2]), folder / str(number))
    fp.save(fp.load(FIXTURES / "format-2/photos.safetensors"), folder / "photos")
    fp.save(fp.TwoDPCA(2, side="both").partial_fit(drawn.images), folder / "partial")
    return sorted(folder.iterdir())


@settings(max_examples=settings().max_examples * 8)
@given(st.data())
def test_any_metadata_gives_a_working_model_or_a_clear_error(tmp_path_factory, written, data):
    source = data.draw(st.sampled_from([path for path in KEPT + written if path.stem != "sface"]))

    def change(entry):
        everywhere = list(places(entry["model"]))
        tree, key = data.draw(st.sampled_from(everywhere))
        others = st.sampled_from([json.loads(json.dumps(owner[name])) for owner, name in everywhere])
        tree[key] = data.draw(others | st.none() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=3))

    path = tmp_path_factory.getbasetemp() / "changed"
    rewrite(source, path, change)
    try:
        model = fp.load(path)
        images = np.random.default_rng(0).integers(0, 256, (2, *model.image_shape_))
        result = outputs(model, images)
        if isinstance(model, fp.FaceRecognizer):
            model.enroll(images, model.labels_[:1].repeat(2)).recalibrate(0.1).verify(*images)
        fp.save(model, path)
    except ValueError as error:
        assert str(error)
    else:
        assert len(result) == 2 and not np.isnan(result).any()


def test_what_cannot_be_saved_says_why(drawn, tmp_path):
    with pytest.raises(fp.NotFittedError):
        fp.save(fp.Eigenfaces(), tmp_path / "m")
    with pytest.raises(TypeError, match="cannot save a PCA"):
        fp.save(fp.FaceRecognizer(PCA(2)).fit(drawn.images, drawn.labels), tmp_path / "m")
    with pytest.raises(FileNotFoundError, match="nowhere"):
        fp.save(fp.load(KEPT[0]), tmp_path / "nowhere/m")
    assert not list(tmp_path.iterdir())


@posix
def test_a_save_keeps_links_and_permissions(tmp_path):
    model, path, link = fp.load(KEPT[0]), tmp_path / "m", tmp_path / "link"
    fp.save(model, path)
    (tmp_path / "plain").touch()
    assert path.stat().st_mode == (tmp_path / "plain").stat().st_mode
    path.chmod(0o600)
    link.symlink_to(path)
    fp.save(model, link)
    assert link.is_symlink() and path.stat().st_mode & 0o777 == 0o600


def test_a_save_waits_for_a_reader(tmp_path):
    fp.save(fp.Eigenfaces(1).fit([[0, 1], [3, 1]]), path := tmp_path / "m")
    reader = path.open("rb")
    threading.Timer(0.3, reader.close).start()
    fp.save(fp.Eigenfaces(1).fit([[0, 1, 2], [3, 1, 0]]), path)
    assert fp.load(path).n_features_in_ == 3


SAVER = """
import os, resource, signal, sys, numpy as np, facepca_rs as fp
model, save = fp.Eigenfaces(20).fit(np.random.default_rng(0).random((30, 20_000))), fp.save
"""


@posix
def test_a_full_disk_leaves_the_old_model(tmp_path):
    path = tmp_path / "m"
    path.write_bytes(KEPT[0].read_bytes())
    code = SAVER + "resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)); save(model, sys.argv[1])"
    assert "File too large" in subprocess.run([sys.executable, "-c", code, path], capture_output=True, text=True).stderr
    assert path.read_bytes() == KEPT[0].read_bytes() and list(tmp_path.iterdir()) == [path]


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on address space")
def test_a_save_needs_no_copy_of_the_model(tmp_path):
    code = """
import resource, sys, numpy as np, facepca_rs as fp
model, save, load = fp.Eigenfaces(50).fit(np.random.default_rng(0).random((60, 250_000))), fp.save, fp.load
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 20_000_000,) * 2)
save(model, sys.argv[1])
try:
    load(sys.argv[1])
except MemoryError:
    print("refused")
"""
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path / "m"], text=True) == "refused\n"
    assert fp.load(tmp_path / "m").components_.shape == (50, 250_000)


@posix
def test_a_hundred_killed_saves_leave_a_model_that_loads(tmp_path, random):
    forker = """
save(model, sys.argv[1])
for _ in sys.stdin:
    if (child := os.fork()) == 0:
        print(os.getpid(), flush=True)
        while True:
            save(model, sys.argv[1])
    os.waitpid(child, 0)
    print("dead", flush=True)
"""
    path, pipes = tmp_path / "m", {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", SAVER + forker, path], **pipes) as parent:
        for delay in random.uniform(0, 0.03, 100):
            print(file=parent.stdin, flush=True)
            child = int(parent.stdout.readline())
            time.sleep(delay)
            os.kill(child, 9)
            assert parent.stdout.readline() == "dead\n"
            assert fp.load(path).n_components_ == 20
