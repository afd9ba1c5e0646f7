"""The rule for names: the right people, or a refusal that shows how to choose."""

import re

import pytest
from facepca_rs.datasets.inventory import Inventory
from facepca_rs.datasets.layouts import checked_pattern, label_images
from facepca_rs.datasets.readings import grouping
from hypothesis import assume, given, settings
from hypothesis import strategies as st


def people_of(paths, person=None, beside=()):
    """In the order of the paths."""
    inventory = Inventory("set")
    for path in paths:
        inventory.add(path, tuple(path.split("/")), lambda: b"P5 1 1 255\na")
    for path in beside:
        inventory.add(path, tuple(path.split("/")), lambda: b"some text")
    found = dict(zip(*label_images(inventory, checked_pattern(person), is_archive=False), strict=True))
    return [found.get(path) for path in paths]


def offered(error):
    return re.findall(r"person='(.*?)' reads", str(error))


@pytest.mark.parametrize(
    ("files", "people"),
    [
        ("subject01.happy|subject01.gif|subject02.sad.png", "subject01|subject01|subject02"),
        ("ada.happy|ada.sad|bob.happy", "ada|ada|bob"),
        ("Ada_Lovelace_0001.jpg|Ada_Byron_0001.jpg|50_Cent_0001.jpg", "Ada_Lovelace|Ada_Byron|50_Cent"),
        ("ada.jpg|ada (2).JPG|ada - Copy (3).jpg|ada copy 2.png", "ada|ada|ada|ada"),
        ("ada.jpg|bob.jpg|Win_1.jpg", "ada|bob|Win"),
        ("ada1.jpg|ada2.jpg|bob1.jpg", "ada|ada|bob"),
        ("emp1.jpg|emp1 (2).jpg|emp2_01.jpg", "emp1|emp1|emp2"),
        ("s1_1.pgm|s1_2.pgm|s10_1.pgm|s2.pgm", "s1|s1|s10|s2"),
        ("a_1.png|a_2.png|b_1.png", "a|a|b"),
        ("1-01.jpg|1-02.jpg|2-01.jpg", "1|1|2"),
        ("User.1.1.jpg|User.1.2.jpg|User.2.1.jpg", "User.1|User.1|User.2"),
        ("M-001-01.bmp|M-002-01.bmp|W-001-01.bmp|W-002-01.bmp", "M-001|M-002|W-001|W-002"),
        ("yaleB01_P00A+000E+00.pgm|yaleB02_P00A-005E-10.pgm", "yaleB01|yaleB02"),
        ("ada_2020-01-02.jpg|ada_2020-03-04.jpg|bob.1.jpg", "ada|ada|bob"),
        ("J. R. Smith 1.jpg|李明_1.jpg|李2.jpg", "J. R. Smith|李明|李"),
        ("face.1.7.jpg|face.1.8.jpg|face.2.7.jpg", "face.1|face.1|face.2"),
        ("018_happy.pgm|018_sad.pgm|019_happy.pgm|019_sad.pgm", "018|018|019|019"),
        ("ada.1.1.jpg|ada.1.2.jpg|bob.2.1.jpg", "ada|ada|bob"),
        ("session1/ada_1.png|session2/ada_2.png|session2/bob_1.png", "ada|ada|bob"),
        ("day1/ada/1.png|day2/ada/1.png|day2/bob/1.png", "ada|ada|bob"),
        ("ada/left_1.png|ada/left_2.png|ada/right_1.png|bob/left_1.png|bob/left_2.png", "ada|ada|ada|bob|bob"),
        ("ada/IMG_1.png|ada/beach 1.png|ada/beach 2.png|bob/bob_1.png", "ada|ada|ada|bob"),
        ("2001/1.png|2002/1.png", "2001|2002"),
    ],
)
def test_one_plausible_reading(files, people):
    assert people_of(files.split("|")) == people.split("|")


@pytest.mark.parametrize(
    "files",
    [
        "1.jpg|2.jpg",
        "10.jpg|11.jpg|20.jpg",
        "IMG_0001.JPG|IMG_0002.JPG",
        "ada_1.jpg|DSC00012.JPG",
        "P1010001.JPG|P1010002.JPG",
        "20200101_120000.jpg|20200101_120001.jpg|20200102_120000.jpg|20200102_120001.jpg",
        "WhatsApp Image 2020-01-01 at 10.00.00.jpeg",
        "9f86d081a.jpg|2c26b46bc.jpg",
        "staff1.jpg|staff2.jpg",
        "20_0_170.jpg|20_1_171.jpg|21_0_172.jpg|20_0_173.jpg",
        "staff/cover.jpg|staff/ada/1.jpg|staff/bob/1.jpg|guests/cover.jpg|guests/cy/1.jpg",
        "staff_1_01.jpg|staff_2_01.jpg",
        "m01.jpg|m02.jpg|f01.jpg",
        "Ada_1.jpg|ada_2.jpg",
        "Ada Lane/1.jpg|ada  lane/2.jpg",
        "ada.jpg|ada_glasses.jpg|bob_hat.jpg|bob.jpg",
        "ada_happy.jpg|ada_sad.jpg",
        "ada_happy_1.jpg|ada_sad_1.jpg|bob_happy_1.jpg|bob_sad_1.jpg",
        "1_ada.jpg|2_ada.jpg|1_bob.jpg|2_bob.jpg",
        "lab/ada_1.png|lab/ada_2.png|lab/bob_1.png|lab/bob_2.png|home/cy_1.png|home/cy_2.png",
        "train/ada_1.png|test/ada_2.png",
    ],
)
def test_doubt_is_an_error(files):
    with pytest.raises(ValueError, match="person="):
        people_of(files.split("|"))


def test_the_error_shows_each_reading():
    paths = [
        f"{name}.{number}.{picture}.jpg" for name, number in (("ada", 1), ("ada", 2), ("bob", 3)) for picture in "12"
    ]
    with pytest.raises(ValueError, match=r"reads 2 \(this one as 'bob'\).*reads 3 \(this one as 'bob.3'\)") as refusal:
        people_of(paths)
    assert [len(set(people_of(paths, pattern))) for pattern in offered(refusal.value)] == [2, 3]


def test_one_person_beside_a_list_is_refused():
    assert people_of(["ada/1.jpg", "ada/2.jpg"], beside=["README.txt"]) == ["ada", "ada"]
    with pytest.raises(ValueError, match=r"load identity\.txt"):
        people_of(["aligned/1.jpg", "aligned/2.jpg"], beside=["identity.txt"])


def test_a_pattern_must_fit():
    paths = ["KA.HA1.1.tiff", "KA.SA1.2.tiff", "KL.HA1.3.tiff", "logo.png"]
    assert people_of(paths, r"^([A-Z]+)\.") == ["KA", "KA", "KL", None]
    for pattern, cause in (("^KA", "needs a group"), ("(", "not a regular expression"), ("^(KA)", "2 of 4 pictures")):
        with pytest.raises(ValueError, match=cause):
            people_of(paths, pattern)


@given(st.lists(st.text("aAsp019 _.-()é²/", min_size=1) | st.text(min_size=1), min_size=1, max_size=8, unique=True))
def test_any_names_give_people_or_a_clear_error(stems):
    paths = [re.sub("/+", "/", stem).lstrip("/") + "x"[: stem.endswith("/")] + ".jpg" for stem in stems]
    try:
        people = people_of(paths)
    except ValueError as error:
        assert re.search("person=|no images found", str(error))
    else:
        assert any(people) and "" not in people


@given(
    st.lists(
        st.tuples(st.sampled_from(["ada", "Bob_Ng", "Zoë", "李明", "s7"]), st.integers(0, 9999)),
        min_size=1,
        unique=True,
    ),
    st.sampled_from(["{}_{:04}.jpg", "{} ({}).JPG", "{}-{}.png", "{}.{}.pgm", "{} {}.jpeg"]),
)
def test_a_counter_is_never_part_of_the_name(pictures, pattern):
    assert people_of([pattern.format(*picture) for picture in pictures]) == [name for name, _ in pictures]


NAMES = ["ada", "bob", "cy", "di", "Eve", "Zoë"]
#: Each is given the person's number, the picture's, and the file's among all.
WHO = [
    lambda p, k, n: NAMES[p],
    lambda p, k, n: f"{NAMES[p]} {['Lane', 'Ng', 'Roy', 'Bell', 'Ito', 'Sá'][p]}",
    lambda p, k, n: f"{101 + p}",
    lambda p, k, n: f"{p + 1:03}",
    lambda p, k, n: f"subject{p + 1:02}",
    lambda p, k, n: f"face.{p + 1}",
    lambda p, k, n: f"{['student', 'teacher'][p % 2]}_{p}",
    lambda p, k, n: f"{NAMES[p]}.{p + 1}",
]
WHICH = [
    lambda p, k, n: f"{k + 1}",
    lambda p, k, n: f"{n:04}",
    lambda p, k, n: f"{13 * k + p}_{7 * k + 3}",
    lambda p, k, n: f"{k // 2}_{k % 2}",
    lambda p, k, n: ["happy", "sad", "wink", "normal", "sleepy", "glasses"][k],
    lambda p, k, n: f"{['left', 'right'][k % 2]}_{k}",
    lambda p, k, n: f"2024-03-{k + 10}",
    lambda p, k, n: f"IMG_{4000 + n}",
]
SCHEMES = ["{who}{sep}{which}", "{who}/{which}", "set/{who}/{who}{sep}{which}", "session{half}/{who}{sep}{which}"]
SCHEMES += ["{split}/{who}/{which}", "{group}/{who}/{which}", "{who}/day{half}/{which}", "{group}/{who}{sep}{which}"]


@settings(max_examples=settings().max_examples * 10)
@given(*map(st.sampled_from, (SCHEMES, WHO, WHICH, "_-. ")), st.integers(3, 6), st.integers(4, 6))
def test_generated_schemes_are_read_rightly_or_refused(scheme, who, which, sep, people, pictures):
    # "north/101_1.jpg" cannot be told from a person's folder of numbered films, which must load.
    assume(not (scheme == SCHEMES[-1] and who(0, 0, 0).isdigit()))
    paths, truth = [], []
    for n in range(people * pictures):
        p, k = divmod(n, pictures)
        parts = {"half": k % 2, "split": ["train", "test"][k % 2], "group": ["north", "south"][p % 2], "sep": sep}
        paths.append(scheme.format(who=who(p, k, n), which=which(p, k, n), **parts) + ".jpg")
        truth.append(p)
    try:
        assert grouping(people_of(paths)) == tuple(truth)
    except ValueError as error:
        assert "person=" in str(error) and scheme not in SCHEMES[1:3]
        for pattern in offered(error):
            assert any(people_of(paths, pattern))
