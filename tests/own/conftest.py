import pytest

from support import own


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    return own.linked("toy.c", tmp_path_factory.mktemp("toy") / "toy.elf", "-O1", "-g")


@pytest.fixture(scope="session")
def image(tmp_path_factory):
    return own.image(tmp_path_factory.mktemp("image") / "image.elf")


@pytest.fixture(scope="session")
def f303(tmp_path_factory):
    return own.f303_image(tmp_path_factory.mktemp("f303") / "f303.elf")
