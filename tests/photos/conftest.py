"""Real photographs, and a model with one of each of four people."""

import copy

import facepca_rs as fp
import pytest
from PIL import Image

FOLDERS = {"ada": "s01", "bob": "s02", "cy": "s04", "di": "s05", "stranger": "s06", "other stranger": "s09"}


@pytest.fixture(scope="session")
def photo(data, networks):
    def opened(person, number=1):
        return (
            Image.open(sorted((data / "photos/caltech" / FOLDERS[person]).iterdir())[number]).convert("RGB").reduce(2)
        )

    return opened


@pytest.fixture(scope="session")
def head(photo):
    def cut(person, number=1, height=150):
        x, y, across, down = fp.find_faces(picture := photo(person, number))[0].box
        return picture.crop((x - 0.2 * across, y - 0.2 * down, x + 1.2 * across, y + 1.1 * down)).resize(
            (height * 5 // 6, height)
        )

    return cut


@pytest.fixture(scope="session")
def scene():
    def composed(*heads_and_places, size=(480, 240)):
        picture = Image.new("RGB", size, (90, 100, 110))
        for head, place in heads_and_places:
            picture.paste(head, place)
        return picture

    return composed


@pytest.fixture(scope="session")
def shared_model(photo):
    people = list(FOLDERS)[:4]
    return fp.PhotoRecognizer().fit([photo(person, 0) for person in people], people)


@pytest.fixture
def model(shared_model):
    return copy.copy(shared_model)


@pytest.fixture(scope="session")
def film(av):
    def write(path, pictures, rate=10):
        with av.open(path, "w") as container:
            stream = container.add_stream("libx264", rate, width=pictures[0].width, height=pictures[0].height)
            for picture in pictures:
                container.mux(stream.encode(av.VideoFrame.from_image(picture)))
            container.mux(stream.encode())
        return path

    return write
