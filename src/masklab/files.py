"""Writing files so that a crash loses nothing and nothing is overwritten by accident."""

import codecs
import errno
import glob
import os
import secrets
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock
import platformdirs

from masklab.errors import BenchError, InputError, size_text

PathLike = str | os.PathLike[str]
#: Far beyond any option, and well within what Python can print or turn into a float.
MAX_TOML_DEPTH, MAX_TOML_INTEGER_BITS = 16, 512


def packaged(folder: str) -> Path:
    """`firmware` or `configs`: the checkout's own folder, or else the copy in the wheel."""
    package = Path(__file__).resolve().parent
    checkout = package.parent.parent
    return (checkout if (checkout / "crates" / "binding").is_dir() else package) / folder


def cache_folder() -> Path:
    return Path(os.environ.get("MASKLAB_CACHE") or platformdirs.user_cache_dir("masklab"))


def expand_home(name: str) -> Path:
    """A path as a user wrote it in a file, where no shell has replaced its ~ or ~user."""
    if "\0" in name:
        raise InputError(f"{name!r} is no path, since it holds a NUL character. Remove that.")
    try:
        return Path(name).expanduser()
    except RuntimeError:
        raise InputError(
            f"Cannot find {name}: this machine knows no home folder {Path(name).parts[0]}. "
            "Write the path in full."
        ) from None


def lies_within(path: Path, folder: Path) -> bool:
    """Whether it really does, once symbolic links and `..` are followed."""
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))


def read_failure(error: OSError) -> str:
    """The cause and a remedy, for an error that the system gave on opening or reading a file."""
    remedies = {
        errno.EACCES: "Give this user the right to read it, and to enter its folders.",
        errno.EMFILE: "Name fewer files at once, or raise the limit with `ulimit -n`.",
        errno.EIO: "Check the disk or the network that it lies on.",
        errno.ESTALE: "Check the network that it lies on.",
        errno.ENOMEM: "Free some memory, and try again.",
    }
    number = error.errno or errno.EIO
    return f"{os.strerror(number)}. {remedies.get(number, 'Check the path.')}"


def refuse_existing(path: Path, remedy: str = "Choose another name, or delete it.") -> None:
    if os.path.lexists(path):
        raise InputError(f"{path} already exists, and is left as it is. {remedy}")


def _sync_folder(path: Path) -> None:
    """A new name survives a power cut only once the folder that lists it is on the disk."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except PermissionError:  # Windows opens no folder, and nobody opens a write-only one
        return
    try:
        os.fsync(descriptor)
    except OSError as error:
        # Some network file systems cannot sync a folder, and say so in these ways.
        if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.ENOSYS, errno.EBADF):
            raise
    finally:
        os.close(descriptor)


def make_folder(path: Path) -> None:
    try:
        new_folders = [folder for folder in (path, *path.parents) if not folder.exists()]
        path.mkdir(parents=True, exist_ok=True)
        for folder in new_folders:
            _sync_folder(folder.parent)
    except OSError as error:
        raise InputError(
            f"Cannot make the folder {path}: {error.strerror}. Choose another place."
        ) from None


@contextmanager
def atomic(path: Path, *, replace: bool = False, durable: bool = True) -> Iterator[Path]:
    """Yield a scratch path that becomes `path`, whole, if the block succeeds.

    A `durable` file is on the disk by then, and so survives a power cut.
    """
    if not replace:
        refuse_existing(path)
    make_folder(path.parent)
    scratch = path.with_name(f".{path.name}.{secrets.token_hex(4)}.part")
    try:
        yield scratch
        if durable:
            with scratch.open("r+b") as written:
                os.fsync(written.fileno())
        if replace:
            scratch.replace(path)
        else:
            _move_to_free_name(scratch, path)
        if durable:
            _sync_folder(path.parent)
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        raise BenchError(
            f"Cannot write {path}: {error.strerror or error}. Nothing that was there is lost. "
            f"{'Make room or choose' if is_full else 'Choose'} another place, and try again."
        ) from None
    finally:
        with suppress(OSError):  # it is gone, or what kept us from writing it has been reported
            scratch.unlink()


def _move_to_free_name(scratch: Path, path: Path) -> None:
    try:
        os.link(scratch, path)  # unlike a rename, fails if another process got there first
    except OSError:  # or this file system has no links
        refuse_existing(path)
        scratch.rename(path)
    else:
        scratch.unlink()


def write_atomically(path: Path, content: bytes, *, replace: bool = False) -> None:
    with atomic(path, replace=replace) as scratch:
        scratch.write_bytes(content)


def write_to_cache(path: Path, content: bytes) -> None:
    """Without waiting for the disk. Its readers must notice a damaged file, and make it anew."""
    with atomic(path, replace=True, durable=False) as scratch:
        scratch.write_bytes(content)


@contextmanager
def exclusive(path: Path) -> Iterator[None]:
    """Keep other writers from `path`. The system frees the lock if the process dies."""
    path = path.resolve()
    make_folder(path.parent)
    lock_file = path.with_name(f".{path.name}.lock")
    lock = filelock.FileLock(lock_file, timeout=0)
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
        # The file goes while we still hold it. Removed later, it could be the next writer's
        # already. A writer that opened it just before finds it unlinked, and filelock then
        # does not count the lock as won. Windows refuses, and filelock removes the file there.
        with suppress(OSError):
            lock_file.unlink()
        lock.release()


def read_text(path: Path, limit: int = 1 << 20) -> str:
    """A small text file, however an editor encoded it."""
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {read_failure(error)}") from None
    if len(content) > limit:
        raise InputError(f"{path} is over {size_text(limit)}, too large for such a file.")
    is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = content.decode("utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeDecodeError:
        text = content.decode("cp1252", errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")


def _require_modest(value: object, depth: int = 0) -> None:
    """Raises what the parser itself does on a value that is larger still."""
    if depth > MAX_TOML_DEPTH:
        raise RecursionError
    if isinstance(value, int) and value.bit_length() > MAX_TOML_INTEGER_BITS:
        raise ValueError
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            _require_modest(inner, depth + 1)


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path).replace("\xa0", " ")
    try:
        values = tomllib.loads(text)
        _require_modest(values)
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f'{path} is not valid TOML: {error}. Write name = value, with text and hex in "quotes".'
        ) from None
    except RecursionError:
        raise InputError(
            f"{path} nests lists or tables over {MAX_TOML_DEPTH} deep. No option takes that."
        ) from None
    except ValueError:
        raise InputError(
            f'{path} has a number too long for any option. If it is hex, write it in "quotes".'
        ) from None
    return values
