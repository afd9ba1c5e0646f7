import pytest
from facepca_rs.datasets.stems import people_from_names
from hypothesis import given
from hypothesis import strategies as st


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
        ("ada_2020-01-02.jpg|ada_2021-03-04.jpg|bob.1.jpg", "ada|ada|bob"),
        ("J. R. Smith 1.jpg|李明_1.jpg|李2.jpg", "J. R. Smith|李明|李"),
    ],
)
def test_people(files, people):
    assert people_from_names(files.split("|")) == people.split("|")


@pytest.mark.parametrize(
    "files",
    [
        "1.jpg|2.jpg",
        "IMG_0001.JPG|IMG_0002.JPG",
        "ada_1.jpg|DSC00012.JPG",
        "P1010001.JPG|P1010002.JPG",
        "20200101_120000.jpg|20200102_120000.jpg",
        "WhatsApp Image 2020-01-01 at 10.00.00.jpeg",
        "9f86d081a.jpg|2c26b46bc.jpg",
        "staff1.jpg|staff2.jpg",
        "staff_1_01.jpg|staff_2_01.jpg",
        "m01.jpg|m02.jpg|f01.jpg",
        "Ada_1.jpg|ada_2.jpg",
        "ada.jpg|ada_glasses.jpg|bob_hat.jpg|bob.jpg",
        "ada_happy_1.jpg|ada_sad_1.jpg|bob_happy_1.jpg|bob_sad_1.jpg",
    ],
)
def test_doubt_is_an_error(files):
    with pytest.raises(ValueError, match=r"could|does not say"):
        people_from_names(files.split("|"))


@given(st.lists(st.text("aAsp019 _.-()é²", min_size=1) | st.text(min_size=1), min_size=1, max_size=8))
def test_any_names_give_people_or_a_clear_error(stems):
    files = [f"{stem}.jpg" for stem in stems]
    try:
        people = people_from_names(files)
    except ValueError as error:
        assert "\n" not in str(error) and ("could" in str(error) or "does not say" in str(error))
    else:
        assert all(person and person in file for person, file in zip(people, files, strict=True))


@given(
    st.lists(st.tuples(st.sampled_from(["ada", "Bob_Ng", "Zoë", "李明", "s7"]), st.integers(0, 9999)), min_size=1),
    st.sampled_from(["{}_{:04}.jpg", "{} ({}).JPG", "{}-{}.png", "{}.{}.pgm", "{} {}.jpeg"]),
)
def test_a_counter_is_never_part_of_the_name(pictures, pattern):
    assert people_from_names([pattern.format(*picture) for picture in pictures]) == [p for p, _ in pictures]
