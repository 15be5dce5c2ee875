"""Writing files so that a crash loses nothing and nothing is overwritten by accident."""

import codecs
import glob
import os
import secrets
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock
import platformdirs

from masklab.errors import BenchError, InputError, size_text

PathLike = str | os.PathLike[str]


def packaged(folder: str) -> Path:
    """`firmware` or `configs`: the checkout's own folder, or else the copy in the wheel."""
    package = Path(__file__).resolve().parent
    checkout = package.parent.parent
    return (checkout if (checkout / "crates" / "binding").is_dir() else package) / folder


def cache_folder() -> Path:
    return Path(os.environ.get("MASKLAB_CACHE") or platformdirs.user_cache_dir("masklab"))


def refuse_existing(path: Path, remedy: str = "Choose another name, or delete it.") -> None:
    if os.path.lexists(path):
        raise InputError(f"{path} already exists, and is left as it is. {remedy}")


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot make the folder {path}: {error.strerror}. Choose another place."
        ) from None


@contextmanager
def atomic(path: Path, *, replace: bool = False) -> Iterator[Path]:
    """Yield a scratch path that becomes `path`, whole, if the block succeeds."""
    if not replace:
        refuse_existing(path)
    make_folder(path.parent)
    scratch = path.with_name(f".{path.name}.{secrets.token_hex(4)}.part")
    try:
        yield scratch
        with scratch.open("r+b") as written:
            os.fsync(written.fileno())
        if replace:
            scratch.replace(path)
            return
        try:
            os.link(scratch, path)  # unlike a rename, fails if another process got there first
        except OSError:  # or this file system has no links
            refuse_existing(path)
            scratch.rename(path)
    except OSError as error:
        raise BenchError(
            f"Cannot write {path}: {error.strerror or error}. Nothing that was there is lost. "
            "Make room or choose another place, and try again."
        ) from None
    finally:
        scratch.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes, *, replace: bool = False) -> None:
    with atomic(path, replace=replace) as scratch:
        scratch.write_bytes(content)


@contextmanager
def exclusive(path: Path) -> Iterator[None]:
    """Keep other writers from `path`. The system frees the lock if the process dies."""
    path = path.resolve()
    make_folder(path.parent)
    lock = filelock.FileLock(path.with_name(f".{path.name}.lock"), timeout=0)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise InputError(
            f"Another process is writing {path}. Let it finish, or write elsewhere."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot write in {path.parent}: {error.strerror}.") from None
    try:
        # What a killed writer left half done.
        for scratch in path.parent.glob(f".{glob.escape(path.name)}.{'?' * 8}.part"):
            scratch.unlink(missing_ok=True)
        yield
    finally:
        lock.release()


def read_text(path: Path, limit: int = 1 << 20) -> str:
    """A small text file, however an editor encoded it."""
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if len(content) > limit:
        raise InputError(f"{path} is over {size_text(limit)}, too large for such a file.")
    is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = content.decode("utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeDecodeError:
        text = content.decode("cp1252", errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path).replace("\xa0", " "))
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f'{path} is not valid TOML: {error}. Write name = value, with text and hex in "quotes".'
        ) from None
