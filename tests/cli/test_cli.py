"""The command line, as a shell sees it."""

import csv
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import facepca_rs as fp
import numpy as np
import pytest
from facepca_rs.cli import app
from PIL import Image

COMMAND = [sys.executable, "-m", "facepca_rs"]


@pytest.fixture
def folder(drawn, tmp_path, monkeypatch):
    """Fourteen people in `faces` and the others in `new`, inside a folder with an awkward name."""
    root = tmp_path / "мои лица 顔"
    for index, (image, label) in enumerate(zip(drawn.images, drawn.labels, strict=True)):
        person = root / ("faces" if index < 112 else "new") / label
        person.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(person / f"{index % 8 + 1}.png")
    monkeypatch.chdir(root)
    return root


def test_train_identify_enrol_remove(facepca, folder):
    assert facepca("train", folder / "faces", "-o", "m", "--json")["people"] == 14
    Image.open("faces/synthetic-03/2.png").resize((128, 160)).convert("RGB").save("large.jpg", quality=95)
    known, *strangers = facepca("identify", "m", "large.jpg", "new/synthetic-16", "--json")
    assert list(known) == ["path", "label", "nearest", "distance"] and known["label"] == "synthetic-03"
    assert [row["label"] for row in strangers] == [None] * 8

    facepca("enroll", "m", "Zoe\u0308", *(f"new/synthetic-16/{number}.png" for number in range(1, 7)))
    assert facepca("identify", "m", "new/synthetic-16/8.png", "--json")[0]["label"] == "Zoë"
    facepca("remove", "m", "Zoë")
    assert "(unknown)" in facepca("identify", "m", "new/synthetic-16/8.png").out
    assert facepca("info", "m", "--json")["people"] == facepca("info", "faces", "--json")["people"] == 14


def test_the_whole_round_on_orl(facepca, data, folder):
    shutil.copytree(data / "orl", "orl лица", ignore=shutil.ignore_patterns("s40"), copy_function=shutil.copyfile)
    facepca("train", "orl лица", "-o", "m")
    probe = data / "orl/s40/10.pgm"
    assert facepca("identify", "m", probe, "--json")[0]["label"] is None
    facepca("enroll", "m", "s40", *(data / f"orl/s40/{number}.pgm" for number in range(1, 6)))
    assert facepca("identify", "m", probe, "--json")[0]["label"] == "s40"
    facepca("remove", "m", "s40")
    assert facepca("report", "orl лица", "-o", "r.html", "--protocol", "first:5", "--json")["accuracy"] > 0.98


def test_leave_one_out_on_orl(facepca, data):
    assert (
        "98.25 %"
        in facepca(
            "evaluate", data / "orl", "--method", "2dpca", "--components", 3, "--metric", "yang", "--protocol", "loo"
        ).out
    )


def test_evaluate_compares_methods_as_the_library_does(facepca, folder, drawn):
    result = facepca(
        "evaluate",
        "faces",
        "--method",
        "eigenfaces,2d2pca",
        "--method",
        "pcanet",
        "--components",
        3,
        "--whiten",
        "--json",
    )
    expected = fp.evaluate(fp.FaceRecognizer(fp.Eigenfaces(3, whiten=True)), drawn.images[:112], drawn.labels[:112])
    assert result["accuracy"] == expected.accuracy
    assert [row["method"] for row in result["results"]] == ["eigenfaces", "2d2pca", "pcanet"]
    assert "Strangers named" in facepca("evaluate", "faces", "--protocol", "open:4", "--repeats", 1).out


def test_numbered_people_stay_numbers(facepca, folder):
    (folder / "list.txt").write_text("".join(f"faces/synthetic-0{n}/{i}.png;{n}\n" for n in (1, 2) for i in (1, 2)))
    facepca("train", "list.txt", "-o", "m")
    facepca("enroll", "m", "12", "new/synthetic-20")
    assert facepca("identify", "m", "new/synthetic-20/1.png", "--json")[0]["label"] == 12
    assert "are numbers" in facepca("enroll", "m", "x", "new/synthetic-19", status=1).err


def test_reconstruct_writes_originals_beside_reconstructions(facepca, folder, drawn):
    facepca("train", "faces", "-o", "m", "--method", "2dpca", "--components", 32)
    for source in ("m", "faces"):
        (row,) = facepca(
            "reconstruct",
            source,
            "faces/synthetic-01/1.png",
            "-o",
            "r.png",
            "--components",
            2,
            "--components",
            1.0,
            "--json",
        )
        original, rough, exact = np.hsplit(np.asarray(Image.open("r.png")), 3)
        assert row["rms_errors"][0] > 1 > row["rms_errors"][1]
        assert (original == drawn.images[0]).all() and (exact == original).all() and (rough != original).any()


def test_the_demo_needs_no_data_and_runs_again(facepca, folder):
    out = facepca("demo").out
    assert "Synthetic" in out and all(name in out for name in ("eigenfaces", "2d2pca", "fisherfaces", "pcanet"))
    assert len(facepca("demo", "faces", "--json")["files"]) == len(list((folder / "facepca-demo").iterdir())) == 4


@pytest.mark.parametrize(
    "arguments",
    [["train", "faces"], ["report", "faces"], ["reconstruct", "faces", "faces/synthetic-01/2.png"]],
    ids=lambda arguments: arguments[0],
)
def test_no_command_overwrites_a_foreign_file(facepca, folder, arguments):
    photograph = folder / "faces/synthetic-01/1.png"
    before = photograph.read_bytes()
    assert "left as it is" in facepca(*arguments, "-o", photograph, status=1).err
    assert photograph.read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "words", "status"),
    [
        (["evaluate", "nowhere"], "nowhere: no such", 1),
        (["evaluate", "faces", "--method", "x"], "eigenfaces, 2dpca", 2),
        (["enroll", "m", "faces/synthetic-01/1.png", "faces"], "is a file", 2),
        (["evaluate", "faces", "--method", "eigenfaces", "--components", "999"], "faces: n_components=999", 1),
        (["evaluate", "faces", "--components", "many"], "--components", 2),
        (["evaluate", "faces", "--size", "9"], "HEIGHTxWIDTH", 2),
        (["evaluate", "faces", "--size", "9x9", "--size", "8x8"], "more than once", 2),
        (["enroll", "m", "new/synthetic-15/", "new/synthetic-16/"], "folder of pictures", 2),
        (["evaluate", "faces", "--nonsense"], "--nonsense", 2),
        (["train", "faces", "-o", "nowhere/m"], "no folder", 1),
        (["identify", "nothing", "faces"], "nothing: No such file", 1),
        (["identify", "faces/synthetic-01/1.png", "faces"], "1.png: this is not a facepca_rs model", 1),
        (["remove", "nothing", "x"], "nothing: No such file", 1),
    ],
)
def test_an_error_is_one_line(facepca, folder, arguments, words, status):
    result = facepca(*arguments, status=status)
    assert words in result.err and result.err.count("\n") == 1 and not result.out


def test_a_missing_extra_says_what_to_install(folder):
    code = "import sys; sys.modules['matplotlib'] = None; from facepca_rs.cli import main; main()"
    result = subprocess.run([sys.executable, "-c", code, "demo"], capture_output=True, text=True)
    assert result.returncode == 1 and ".[plot]" in result.stderr and result.stderr.count("\n") == 1


def test_names_stay_text_in_the_terminal(facepca, folder):
    facepca("train", "faces", "-o", "m", "--method", "eigenfaces")
    out = (
        facepca("enroll", "m", "[red]x\x1b[2J", "new/synthetic-20").out
        + facepca("identify", "m", "new/synthetic-20").out
    )
    assert out.count("[red]x\\x1b[2J") == 17 and "\x1b" not in out


def test_enrolments_at_once_lose_nobody(facepca, folder):
    facepca("train", "faces", "-o", "m")
    names = [f"synthetic-{number}" for number in range(15, 21)]
    runs = [
        subprocess.Popen([*COMMAND, "enroll", "m", name, f"new/{name}"], stdout=subprocess.DEVNULL) for name in names
    ]
    assert [run.wait() for run in runs] == [0] * 6
    assert set(names) <= set(fp.load("m").classes_)


@pytest.mark.skipif(sys.platform != "linux", reason="needs a pseudo-terminal")
def test_progress_goes_to_standard_error_on_a_terminal_only(folder):
    arguments = [*COMMAND, "evaluate", "faces", "--protocol", "kfold:6", "--json"]
    assert subprocess.run(arguments, capture_output=True, check=True).stderr == b""
    reader, writer = os.openpty()
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=writer, env=os.environ | {"TERM": "xterm"}) as run:
        os.close(writer)
        shown = subprocess.run(["cat"], stdin=reader, capture_output=True).stdout
        assert b"Evaluating" in shown and json.loads(run.stdout.read())["accuracy"] > 0.9
    os.close(reader)


@pytest.mark.parametrize("name", ["Newcomer", "synthetic-01"])
def test_training_again_loses_no_enrolment(facepca, folder, name):
    facepca("train", "faces", "-o", "m")
    facepca("train", "faces", "-o", "m")
    facepca("enroll", "m", name, "new/synthetic-20")
    before = (folder / "m").read_bytes()
    assert name in facepca("train", "faces", "-o", "m", status=1).err and (folder / "m").read_bytes() == before
    assert facepca("train", "new", "-o", "m", "--overwrite", "--json")["people"] == 6


def test_a_name_is_no_path_and_no_respelling(facepca, folder, monkeypatch):
    facepca("train", "faces", "-o", "m")
    for name in ("Synthetic-01", "synthetic 01", " synthetic-01"):
        assert "'synthetic-01' is enrolled already" in facepca("enroll", "m", name, "new/synthetic-20", status=1).err
    monkeypatch.chdir("new")
    facepca("enroll", "../m", "synthetic-19", "synthetic-20", status=2)
    assert facepca("enroll", "../m", "synthetic-20", "synthetic-20", "--json")["people"] == 15


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX owners and modes")
def test_a_read_only_model_stays_and_a_shared_one_keeps_its_owner(facepca, folder):
    facepca("train", "faces", "-o", "m")
    model = folder / "m"
    if os.geteuid() == 0:
        os.chown(model, 4321, 4321)
    owner = model.stat().st_uid, model.stat().st_gid
    facepca("remove", "m", "synthetic-01")
    assert (model.stat().st_uid, model.stat().st_gid) == owner
    assert all(lock.stat().st_mode & 0o666 == 0o666 for lock in folder.glob(".m.lock"))
    model.chmod(0o444)
    before = model.read_bytes()
    for arguments in (["remove", "m", "synthetic-02"], ["train", "faces", "-o", "m", "--overwrite"]):
        assert "read-only" in facepca(*arguments, status=1).err
    assert model.read_bytes() == before


def test_removing_says_what_stays(facepca, folder):
    for method, stays in (("pcanet", False), ("eigenfaces", True)):
        facepca("train", "faces", "-o", method, "--method", method)
        assert ("features stay" in facepca("remove", method, "synthetic-01").err) == stays


def test_a_doubtful_layout_shows_the_option_that_settles_it(facepca, folder):
    for path in list(folder.glob("faces/*/*.png")):
        path.rename(
            folder / f"faces/{['ada', 'bob'][int(path.parent.name[-1]) % 2]}.1{path.parent.name[-2:]}.{path.name}"
        )
    patterns = re.findall(r"--person '(.*?)' reads (\d+)", facepca("evaluate", "faces", status=1).err)
    assert [count for _, count in patterns] == ["2", "14"]
    assert "Read 112 picture(s) of 14 people" in facepca("evaluate", "faces", "--person", patterns[1][0]).out


def test_scores_hold_every_trial_and_labels_stay_text(facepca, folder):
    (folder / "faces/synthetic-03").rename("faces/=1+1")
    options = ["--method", "eigenfaces,2dpca", "--protocol", "open:2", "--repeats", 3, "--scores", "trials.csv"]
    for _ in range(2):
        results = facepca("evaluate", "faces", *options, "--json")["results"]
    with (folder / "trials.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 2 * 3 * (11 * 6 + 3 * 8)
    assert {row["person"] for row in rows if "1+1" in row["picture"]} == {"'=1+1"}
    for result in results:
        correct = [int(row["correct"]) for row in rows if row["method"] == result["method"] and row["rank"]]
        assert np.mean(correct) == result["accuracy"]
    assert results[1]["against_first"]["difference"] == pytest.approx(results[1]["accuracy"] - results[0]["accuracy"])
    (folder / "mine.csv").write_text("a,b")
    assert "left as it is" in facepca("evaluate", "faces", "--scores", "mine.csv", status=1).err


def test_sweep(facepca, folder):
    rows = facepca("sweep", "faces", "--pictures", "2-3", "--components", "1-3,20", "--best", "--json")["results"]
    assert [(row["method"], row["pictures"]) for row in rows] == [
        (m, p) for m in ("eigenfaces", "2dpca") for p in (2, 3)
    ]
    same = ["--method", "eigenfaces", "--components", rows[0]["components"], "--protocol", "first:2", "--json"]
    assert facepca("evaluate", "faces", *same)["accuracy"] == rows[0]["accuracy"]
    shown = facepca("sweep", "faces", "--method", "2d2pca,fisherfaces", "--pictures", "2", "--components", "3,14")
    assert (
        "3x3" in shown.out
        and "fisherfaces cannot have so many components: with 2 picture(s) per person, 14" in shown.err
    )
    assert "range such as" in facepca("sweep", "faces", "--pictures", "5-1", status=2).err


@pytest.mark.parametrize("command", [command.callback.__name__ for command in app.registered_commands])
def test_help_names_values_by_their_meaning_and_the_manual_has_every_option(facepca, command):
    text = facepca(command, "--help").out
    assert "Arguments:" in text and not re.search(r"[<{]", text)
    manual = (Path(__file__).parents[2] / "docs/command-line.md").read_text(encoding="utf-8")
    assert f"`{command} " in manual and [flag for flag in re.findall(r"--[a-z-]+", text) if flag not in manual] == []


def test_reconstruct_suits_pictures_to_a_data_set_on_another_scale(facepca, folder, drawn):
    picture, errors = next(folder.glob("new/*/*")), []
    for scale in (1, 255):
        np.savez("set.npz", images=drawn.images[:100] / scale, labels=drawn.labels[:100])
        (found,) = facepca("reconstruct", "set.npz", picture, "-o", "out.png", "--components", 20, "--json")
        errors += found["rms_errors"]
    assert errors[1] == pytest.approx(errors[0])


def test_a_missing_argument_shows_the_usage_and_a_rate_is_checked(facepca, folder):
    assert "MODEL A B" in facepca("verify", "a.png", "b.png", status=2).err
    assert "0.01" in facepca("evaluate", "faces", "--false-accept-rate", 5, status=2).err


def test_a_misfiled_picture_is_named_listed_and_removed(facepca, folder, monkeypatch):
    shutil.copy("faces/synthetic-07/1.png", "faces/synthetic-03/stray.png")
    trained = facepca("train", "faces", "-o", "m")
    assert "Filed as synthetic-03, but like synthetic-07" in trained.err and "stray.png" in trained.err
    assert "as cropped faces" in trained.out and "--photos" in trained.out
    stray = str(folder / "faces/synthetic-03/stray.png")
    assert facepca("info", "m", "--json")["suspects"] == [
        {"source": stray, "label": "synthetic-03", "looks_like": "synthetic-07"}
    ]
    assert re.search(r"synthetic-03 .*stray.png +1 +synthetic-07", facepca("info", "m").out)

    monkeypatch.chdir("faces")
    Path("synthetic-03/stray.png").unlink()
    assert "no template came from" in facepca("remove", "../m", "--picture", "stray.png", status=1).err
    assert facepca("remove", "../m", "--picture", "synthetic-03/stray.png", "--json")["templates"] == 112
    assert b"stray" not in (folder / "m").read_bytes() and facepca("remove", "../m", status=2).err


def test_a_second_name_is_named_and_merged(facepca, folder):
    facepca("train", "faces", "-o", "m")
    facepca("enroll", "m", "Ada", *(f"new/synthetic-20/{number}.png" for number in range(1, 5)))
    again = facepca("enroll", "m", "Mrs Lane", *(f"new/synthetic-20/{number}.png" for number in range(5, 9)))
    assert "Filed as Mrs Lane, but like Ada" in again.err
    assert "'Ada' is enrolled already" in facepca("rename", "m", "Mrs Lane", "ada", status=1).err
    assert (
        "Merged" in facepca("rename", "m", "Mrs Lane", "Ada").out
        and "Renamed" in facepca("rename", "m", "Ada", "ADA").out
    )
    assert fp.load("m").labels_[112:].tolist() == ["ADA"] * 8 and fp.load("m").suspects_ == []


def test_a_model_of_crops_enrols_a_large_picture_only_when_told(facepca, folder):
    facepca("train", "faces", "-o", "m")
    Image.open("new/synthetic-20/1.png").resize((400, 500)).save("large.png")
    refusal = facepca("enroll", "m", "ada", "new/synthetic-20/2.png", "large.png", status=1).err
    assert "large.png" in refusal and "--cropped" in refusal and "ada" not in fp.load("m").classes_
    assert facepca("enroll", "m", "ada", "large.png", "--cropped", "--json")["people"] == 15


def test_train_lists_every_bad_file_and_identify_does_the_rest(facepca, folder):
    facepca("train", "faces", "-o", "m")
    bad = ["faces/synthetic-01/1.png", "faces/synthetic-09/3.png"]
    for path in map(Path, bad):
        path.write_bytes(path.read_bytes()[:100])
    refusal = facepca("train", "faces", "-o", "again", status=1).err
    assert all(str(Path(path)) in refusal for path in bad) and not Path("again").exists()
    entries = facepca("identify", "m", "faces", "missing.png", "--json", status=1)
    assert [Path(entry["path"]) for entry in entries if "error" in entry] == list(map(Path, [*bad, "missing.png"]))
    assert sum(entry.get("label") == Path(entry["path"]).parent.name for entry in entries) == 110


def test_identify_takes_a_threshold(facepca, folder):
    facepca("train", "faces", "-o", "m")
    assert all(entry["label"] for entry in facepca("identify", "m", "new", "--threshold", 9, "--json"))
    facepca("identify", "m", "new", "--threshold", 9, "--false-accept-rate", 0.1, status=2)


@pytest.mark.parametrize(
    "command", [["sweep", "--pictures", 3, "--components", 5], ["report", "-o", "r.html", "--components", 5]]
)
def test_every_method_option_works_in_every_command_that_fits(facepca, folder, command):
    options = ["--method", "eigenfaces", "--skip", 2, "--whiten", "--json"]
    protocol = [] if command[0] == "sweep" else ["--protocol", "first:3"]
    expected = facepca("evaluate", "faces", *options, "--components", 5, "--protocol", "first:3")["accuracy"]
    assert facepca(command[0], "faces", *command[1:], *protocol, *options)["results"][0]["accuracy"] == expected


@pytest.mark.skipif(os.name != "posix" or os.getuid(), reason="needs to make another user's file")
def test_another_users_lock_in_a_sticky_folder_keeps_nobody_out(drawn, facepca, tmp_path):
    tmp_path.chmod(0o1777)
    fp.save(fp.FaceRecognizer().fit(drawn.images[:16], drawn.labels[:16]), tmp_path / "model")
    (tmp_path / ".model.lock").touch()
    os.chown(tmp_path / ".model.lock", 1234, 1234)
    assert facepca("remove", tmp_path / "model", drawn.labels[0], "--json")["people"] == 1
