"""The values that an argument may have: any bytes, numbers in a range, or what Python draws."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from masklab import user_code
from masklab.ciphers.base import Bytes
from masklab.errors import InputError
from masklab.targets.own.argument import Argument

Elements = NDArray[np.uint64]
#: A number in a range is drawn from so many random bytes, which leaves a bias below 2⁻³².
WIDE = 8
#: What seeds the generator that a user's function is given.
SEED_BYTES = 16


def elements(argument: Argument, rows: Bytes) -> Elements:
    return np.ascontiguousarray(rows).view(f"<u{argument.element_size}").astype(np.uint64)


def as_bytes(argument: Argument, numbers: Elements) -> Bytes:
    return np.ascontiguousarray(numbers, f"<u{argument.element_size}").view(np.uint8)


def modulo(numbers: Elements, bound: int) -> Elements:
    return numbers & np.uint64(bound - 1) if bound.bit_count() == 1 else numbers % np.uint64(bound)


def uniform(random: Bytes, bound: int) -> Elements:
    return modulo(np.ascontiguousarray(random).view("<u8"), bound)


def generators(random: Bytes) -> Iterable[np.random.Generator]:
    return (np.random.default_rng(int.from_bytes(row.tobytes())) for row in random)


def answers(argument: Argument, key: str, size: int, calls: Iterable[tuple[Any, ...]]) -> Bytes:
    """What the argument's Python function under that key returns, as a row for each call."""
    function, rows = user_code.kept(getattr(argument, key)), []
    for given in calls:
        try:
            answer = function(*given)
        except InputError as error:
            raise InputError(f"For the argument '{argument.label}': {error}") from error
        if not isinstance(answer, bytes | bytearray) or len(answer) != size:
            found = f"{len(answer)} bytes" if isinstance(answer, bytes) else f"{answer!r:.60}"
            raise argument.refusal(
                f"needs {size} bytes from {key}, which gave {found}. Mend that function"
            )
        rows.append(answer)
    return np.frombuffer(b"".join(rows), np.uint8).reshape(-1, size)


def random_bytes_for(argument: Argument) -> int:
    """What `drawn` takes for one value; 0 if any bytes are a value."""
    if argument.draw:
        return SEED_BYTES
    return WIDE * argument.bytes // argument.element_size if argument.bound else 0


def drawn(argument: Argument, random: Bytes) -> Bytes:
    if argument.draw:
        return answers(argument, "draw", argument.bytes, zip(generators(random)))
    return as_bytes(argument, uniform(random, argument.below or argument.modulus or 0))


def light(argument: Argument, rows: Bytes) -> Bytes:
    """Values in range with few bits set, from bytes that have either few or many."""
    bound = argument.below or argument.modulus or 0
    few = np.where(np.unpackbits(rows[..., None], axis=-1).sum(axis=-1) > 4, ~rows, rows)
    return as_bytes(
        argument, modulo(modulo(elements(argument, few), 1 << (bound - 1).bit_length()), bound)
    )


def require_in_range(argument: Argument, rows: Bytes) -> None:
    bound = argument.below or argument.modulus
    if bound and (largest := int(elements(argument, rows).max())) >= bound:
        raise argument.refusal(
            f"is given {largest}, and its elements are below {bound}. Write each with its lowest "
            "byte first"
        )
