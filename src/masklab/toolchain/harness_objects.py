"""Keeps the compiled harness, which is most of the time that a build of users' sources takes."""

import io
import zipfile
from contextlib import suppress
from pathlib import Path

from masklab.errors import BenchError, InputError
from masklab.files import cache_folder, write_atomically

#: It holds the build's name, and so is another in each.
NAMED_OBJECT = "profiling.c.o"


def _archive(key: str) -> Path:
    return cache_folder() / "harness" / f"{key}.zip"


def restore(key: str, build: Path) -> bool:
    """False if there are none, or they are damaged."""
    try:
        with zipfile.ZipFile(_archive(key)) as archive:
            if archive.testzip():
                return False
            archive.extractall(build)
    except (OSError, zipfile.BadZipFile):
        return False
    return True


def keep(key: str, build: Path) -> None:
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for path in build.rglob("*.o"):
            if path.name != NAMED_OBJECT:
                archive.write(path, path.relative_to(build))
    with suppress(InputError, BenchError):  # storing the firmware tells of a cache that is full
        write_atomically(_archive(key), packed.getvalue(), replace=True)
