"""How much of this machine the native code may use."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from masklab import _native
from masklab.errors import InputError, size_text

MEMORY_LIMIT = 4 << 30
CACHE_LINE_BYTES = 64
#: The values of MASKLAB_SIMD. Each level of vector instructions includes those before it.
SIMD_LEVELS = ("portable", "avx2", "avx512")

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


def host_simd_levels() -> tuple[str, ...]:
    """The levels that this processor has, lowest first. `avx512` stands for AVX-512 with VNNI."""
    return SIMD_LEVELS[: _native.host_simd_level() + 1]


def simd_cap() -> str:
    """The highest level that the environment allows. The processor may have less."""
    wanted = os.environ.get("MASKLAB_SIMD", "").strip() or SIMD_LEVELS[-1]
    if wanted not in SIMD_LEVELS:
        raise InputError(
            f"MASKLAB_SIMD is '{wanted}'. Set it to portable, avx2 or avx512, or unset it."
        )
    return wanted if os.environ.get("MASKLAB_PORTABLE", "0") in ("", "0") else "portable"


def native() -> tuple[int, int]:
    """For the statistics kernels: the thread count, and the index of the highest level allowed."""
    return threads(), SIMD_LEVELS.index(simd_cap())


def for_emulator() -> tuple[int, bool]:
    """The thread count, and whether to keep to the portable path. Its other path is AVX2."""
    return threads(), simd_cap() == "portable"


def zeros(shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """For the large sums of a kernel.

    They start at a cache line, so that no vector straddles two. And they get huge pages, which
    numpy 1 asks for in `empty` but not in `zeros`: small ones cost a fault every 4 KiB.
    """
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(size + CACHE_LINE_BYTES, np.uint8)
    memory.fill(0)
    start = -memory.ctypes.data % CACHE_LINE_BYTES
    return memory[start : start + size].view(dtype).reshape(shape)


def require_memory(byte_count: int, task: str, remedy: str) -> None:
    if byte_count > MEMORY_LIMIT:
        raise InputError(
            f"{task} needs {size_text(byte_count)} of memory, and the limit is "
            f"{size_text(MEMORY_LIMIT)}. {remedy}"
        )
