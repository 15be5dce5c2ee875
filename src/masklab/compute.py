"""How much of this machine the native code may use."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from masklab.errors import InputError, size_text

MEMORY_LIMIT = 4 << 30


_is_alone: ContextVar[bool] = ContextVar("is_alone", default=True)


@contextmanager
def one_thread() -> Iterator[None]:
    token = _is_alone.set(False)
    try:
        yield
    finally:
        _is_alone.reset(token)


def threads() -> int:
    if not _is_alone.get():
        return 1
    wanted = os.environ.get("MASKLAB_THREADS", "").strip()
    if not wanted:
        affinity = getattr(os, "sched_getaffinity", None)
        return len(affinity(0)) if affinity else os.cpu_count() or 1
    if not wanted.isdecimal() or int(wanted) < 1:
        raise InputError(f"MASKLAB_THREADS is '{wanted}'. Set it to 1 or more, or unset it.")
    return int(wanted)


def native() -> tuple[int, bool]:
    """The thread count, and whether to keep to the portable path."""
    return threads(), os.environ.get("MASKLAB_PORTABLE", "0") not in ("", "0")


def require_memory(byte_count: int, task: str, remedy: str) -> None:
    if byte_count > MEMORY_LIMIT:
        raise InputError(
            f"{task} needs {size_text(byte_count)} of memory, and the limit is "
            f"{size_text(MEMORY_LIMIT)}. {remedy}"
        )
